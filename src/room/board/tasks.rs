//! Putting tasks on the board, changing them, and reading them.

use super::Board;
use crate::board::moves::Settlement;
use crate::board::notice::BoardNotice;
use crate::board::plan::PlanStep;
use crate::board::run::{Run, RunPhase};
use crate::board::task::{self, Task, TaskSpec, TaskStatus};
use crate::board::{BoardContext, Effects, SessionRef, pattern, store};
use crate::claims::Target;
use crate::error::{Error, Result};
use crate::events::BoardEvent;
use crate::ids::{ItemId, RunId, TaskId};
use crate::room::{ActiveSession, CleanText};
use crate::store::Tx;
use crate::team::requests::{BoardRequest, TaskWords};

const MAX_UNFINISHED: usize = 500;
/// Or workers could keep each other busy for ever.
const MAX_TASKS_PER_RUN: usize = 50;

/// A task as somebody asks for it.
#[derive(Default)]
pub struct TaskDraft {
    pub goal: CleanText,
    /// From [`Board::task_files`].
    pub files: Vec<String>,
    pub after: Vec<TaskId>,
    pub items: Vec<ItemId>,
    /// A worker's task is a part of its run without this.
    pub run: Option<RunId>,
}

impl From<TaskDraft> for TaskWords {
    fn from(TaskDraft { goal, files, after, items, .. }: TaskDraft) -> Self {
        Self { goal: goal.into(), files, after, items }
    }
}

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
    pub fn add_task(&self, draft: TaskDraft) -> Result<Task> {
        if draft.run.is_none() && self.is_for_host(None::<TaskId>)? {
            return self.forward_for_task(BoardRequest::Add(draft.into()));
        }
        let TaskDraft { goal, files, after, items, run } = draft;
        let spec = TaskSpec { goal: goal.into(), files, after, items, run, ..TaskSpec::default() };
        Ok(self.add_tasks(&[PlanStep { spec, ..PlanStep::default() }])?.remove(0))
    }

    /// Expands a pattern into tasks, as parts of `run` if one is given.
    pub fn plan(&self, pattern: &str, goal: &CleanText, run: Option<RunId>) -> Result<Vec<Task>> {
        require_goal(goal)?;
        if run.is_none() && self.is_for_host(None::<TaskId>)? {
            let (pattern, goal) = (pattern.to_owned(), goal.to_string());
            return self.forward_for_tasks(BoardRequest::Plan { pattern, goal });
        }
        let mut steps =
            pattern::require(&self.room.repo, &self.room.environment, pattern)?.expand(goal);
        for step in &mut steps {
            step.spec.run = run;
        }
        self.add_tasks(&steps)
    }

    /// Replaces an open task's goal, files, earlier tasks and items, each if it is given.
    pub fn edit_task(&self, id: TaskId, draft: TaskDraft) -> Result<Task> {
        if self.is_for_host(Some(id))? {
            return self.forward_for_task(BoardRequest::Edit(id, draft.into()));
        }
        self.with_task(Some(id), |tx, task, _, effects| {
            if task.status() != TaskStatus::Open {
                return Err(Error::new(format!(
                    "{id} cannot be changed: it is {}",
                    task.standing()
                )));
            }
            if let Some(way) = task::cycle(id, &draft.after, &store::all(tx)?) {
                let way: Vec<_> = way.iter().map(ToString::to_string).collect();
                return Err(Error::new(format!("that would be a cycle: {}", way.join(" after ")))
                    .hint("leave one of those dependencies out"));
            }
            let mut spec = task.spec.clone();
            spec.goal = given(draft.goal.into(), String::is_empty).unwrap_or(spec.goal);
            spec.files = given(draft.files, Vec::is_empty).unwrap_or(spec.files);
            spec.after = given(draft.after, Vec::is_empty).unwrap_or(spec.after);
            spec.items = given(draft.items, Vec::is_empty).unwrap_or(spec.items);
            check_links(tx, &spec)?;
            task.spec = spec;
            effects.log(&self.session.to_ref(), BoardEvent::TaskEdited { task: id });
            Ok(())
        })
    }

    /// Accepts, reopens or drops a task, over the head of whoever has it.
    pub fn settle_task(&self, id: TaskId, how: Settlement) -> Result<Task> {
        if !self.session.is_person() {
            return Err(Error::new("only the user can do that").hint("use the huddle_task tool"));
        }
        self.require_not_a_copy(id)?;
        self.with_task(Some(id), |_, task, _, effects| {
            task.settle(&self.session.to_ref(), how, effects);
            Ok(())
        })
    }

    fn add_tasks(&self, steps: &[PlanStep]) -> Result<Vec<Task>> {
        let by = self.session.to_ref();
        self.room.store.write(|tx| {
            self.with_effects(tx, by.id, |context, effects| {
                add_and_announce(tx, &by, steps, context, effects)
            })
        })
    }
}

pub fn require_goal(goal: &str) -> Result<()> {
    if goal.trim().is_empty() {
        return Err(Error::misuse("the goal is empty").hint("say what is to be done"));
    }
    Ok(())
}

pub(super) fn add_and_announce(
    tx: &Tx<'_>,
    by: &SessionRef,
    steps: &[PlanStep],
    context: &BoardContext,
    effects: &mut Effects,
) -> Result<Vec<Task>> {
    let added = add_steps(tx, by, steps, effects)?;
    let tasks = added.iter().map(|task| task.id).collect();
    effects.notify_all(&context.present, &BoardNotice::TasksAdded { by: by.clone(), tasks });
    Ok(added)
}

pub(super) fn add_steps(
    tx: &Tx<'_>,
    by: &SessionRef,
    steps: &[PlanStep],
    effects: &mut Effects,
) -> Result<Vec<Task>> {
    if store::unfinished_task_ids(tx)?.len() + steps.len() > MAX_UNFINISHED {
        return Err(Error::new(format!(
            "the board holds {MAX_UNFINISHED} unfinished tasks at most"
        ))
        .hint("finish or drop some"));
    }
    let run = store::unfinished::<Run>(tx)?.into_iter().find(|run| run.workers.contains(by));
    if run.as_ref().is_some_and(|run| !run.options.kind.has_tasks()) {
        return Err(Error::new("nobody would take this task").hint("do all of the work yourself"));
    }
    if let Some(run) = &run {
        let total = store::task_ids_of_run(tx, run.id)?.len() + steps.len();
        if run.phase == RunPhase::Qa || total > MAX_TASKS_PER_RUN {
            return Err(Error::new(format!("{} takes no more tasks", run.id))
                .hint("say what is missing in your closing words"));
        }
    }
    let mut added: Vec<Task> = Vec::new();
    for PlanStep { spec, after, apart_from } in steps {
        let mut spec = spec.clone();
        spec.run = spec.run.or(run.as_ref().map(|run| run.id));
        spec.after.extend(after.iter().map(|&place| added[place].id));
        spec.apart_from.extend(apart_from.iter().map(|&place| added[place].id));
        check_links(tx, &spec)?;
        added.push(store::create(tx, |id| Task::new(id, spec, by, effects))?);
    }
    Ok(added)
}

fn check_links(tx: &Tx<'_>, spec: &TaskSpec) -> Result<()> {
    require_goal(&spec.goal)?;
    spec.after.iter().try_for_each(|id| store::require::<Task>(tx, *id).map(drop))?;
    spec.items.iter().try_for_each(|id| crate::context::require(tx, *id).map(drop))
}

fn given<T>(value: T, is_empty: fn(&T) -> bool) -> Option<T> {
    (!is_empty(&value)).then_some(value)
}
