//! Putting tasks on the board, changing them, and reading them.

use super::Board;
use crate::board::plan::PlanStep;
use crate::board::run::{Run, RunPhase};
use crate::board::task::{self, Settlement, Task, TaskSpec, TaskStatus};
use crate::board::{Deed, Scene, SessionRef, pattern, store};
use crate::claims::Target;
use crate::error::{Error, Result};
use crate::ids::TaskId;
use crate::room::ActiveSession;
use crate::store::Tx;
use crate::{context, text};

const MAX_RUNNING: usize = 500;
/// Or launched agents could keep each other busy for ever.
const MAX_TASKS_PER_RUN: usize = 50;

impl<S> Board<'_, S> {
    /// Oldest first, finished or not.
    pub fn refresh_tasks(&self) -> Result<Vec<Task>> {
        self.apply_timeouts()?;
        store::all(&self.room.store)
    }

    pub fn refresh_task(&self, id: TaskId) -> Result<Task> {
        self.apply_timeouts()?;
        store::require(&self.room.store, id)
    }

    /// Paths as a task keeps them: from the root, so that they hold in any checkout.
    pub fn task_files(&self, words: &[String], cwd: &std::path::Path) -> Result<Vec<String>> {
        Ok(self.room.claims().targets(words, &[], cwd)?.iter().map(Target::to_string).collect())
    }
}

impl Board<'_, &ActiveSession<'_>> {
    pub fn add_task(&self, spec: TaskSpec) -> Result<Task> {
        Ok(self.add_tasks(&[PlanStep { spec, ..PlanStep::default() }])?.remove(0))
    }

    /// Expands a pattern into tasks.
    pub fn plan(&self, pattern: &str, goal: &str) -> Result<Vec<Task>> {
        require_goal(goal)?;
        self.add_tasks(
            &pattern::require(&self.room.repo, &self.room.environment, pattern)?.expand(goal),
        )
    }

    pub fn add_tasks(&self, steps: &[PlanStep]) -> Result<Vec<Task>> {
        let by = self.session.to_ref();
        self.room
            .store
            .write(|tx| self.in_scene(tx, by.id, |scene| add_steps(tx, &by, steps, scene)))
    }

    /// Replaces the parts of an open task's spec that are given.
    pub fn edit_task(&self, id: TaskId, change: &TaskSpec) -> Result<Task> {
        self.with_task(Some(id), |tx, task, scene| {
            if task.status() != TaskStatus::Open {
                return Err(Error::new(format!(
                    "{id} cannot be changed: it is {}",
                    task.standing()
                )));
            }
            if let Some(way) = task::cycle(id, &change.after, &store::all(tx)?) {
                let way: Vec<_> = way.iter().map(ToString::to_string).collect();
                return Err(Error::new(format!("that would be a cycle: {}", way.join(" after ")))
                    .hint("leave one of those dependencies out"));
            }
            let mut spec = task.spec.clone();
            spec.goal = given(change.goal.clone(), String::is_empty).unwrap_or(spec.goal);
            spec.files = given(change.files.clone(), Vec::is_empty).unwrap_or(spec.files);
            spec.after = given(change.after.clone(), Vec::is_empty).unwrap_or(spec.after);
            spec.items = given(change.items.clone(), Vec::is_empty).unwrap_or(spec.items);
            check_links(tx, &spec)?;
            task.spec = spec;
            scene.record(&self.session.to_ref(), Deed::Planned, format!("changed {id}"));
            Ok(())
        })
    }

    /// Accepts, reopens or drops a task, over the head of whoever has it.
    pub fn settle_task(&self, id: TaskId, how: Settlement) -> Result<Task> {
        if !self.session.is_person() {
            return Err(Error::new("only the user can do that").hint("use the huddle_task tool"));
        }
        self.with_task(Some(id), |_, task, scene| {
            task.settle(&self.session.to_ref(), how, scene);
            Ok(())
        })
    }
}

fn given<T>(value: T, is_empty: fn(&T) -> bool) -> Option<T> {
    (!is_empty(&value)).then_some(value)
}

pub fn require_goal(goal: &str) -> Result<()> {
    if goal.trim().is_empty() {
        return Err(Error::misuse("the goal is empty").hint("say what is to be done"));
    }
    Ok(())
}

fn check_links(tx: &Tx<'_>, spec: &TaskSpec) -> Result<()> {
    require_goal(&spec.goal)?;
    spec.after.iter().try_for_each(|id| store::require::<Task>(tx, *id).map(drop))?;
    spec.items.iter().try_for_each(|id| context::require(tx, *id).map(drop))
}

pub(super) fn add_steps(
    tx: &Tx<'_>,
    by: &SessionRef,
    steps: &[PlanStep],
    scene: &mut Scene,
) -> Result<Vec<Task>> {
    let mut added: Vec<Task> = Vec::new();
    if store::unfinished_task_ids(tx)?.len() + steps.len() > MAX_RUNNING {
        return Err(Error::new(format!("the board holds {MAX_RUNNING} unfinished tasks at most"))
            .hint("finish or drop some"));
    }
    let run = store::unfinished::<Run>(tx)?.into_iter().find(|run| run.workers.contains(by));
    if let Some(run) = &run {
        let own = store::task_ids_of_run(tx, run.id)?.len();
        if run.phase == RunPhase::Qa || own + steps.len() > MAX_TASKS_PER_RUN {
            return Err(Error::new(format!("{} takes no more tasks", run.id))
                .hint("say what is missing in your closing words"));
        }
    }
    for PlanStep { spec, after, apart_from } in steps {
        let mut spec = spec.clone();
        spec.run = spec.run.or(run.as_ref().map(|run| run.id));
        spec.after.extend(after.iter().map(|&place| added[place].id));
        spec.apart_from.extend(apart_from.iter().map(|&place| added[place].id));
        check_links(tx, &spec)?;
        added.push(store::create(tx, |id| Task::new(id, spec, by, scene))?);
    }
    let ids = text::list(added.iter().map(|task| task.id), 10);
    for mate in scene.present.clone() {
        scene.tell(
            &mate,
            format!("{by} put {ids} on the board. huddle_task(action: \"next\") takes one."),
        );
    }
    Ok(added)
}
