//! Putting tasks on the board, changing them, and reading them.

use super::{Member, Room};
use crate::claims::Target;
use crate::contract::Version;
use crate::error::{Error, Result};
use crate::store::Tx;
use crate::team::plan::Step;
use crate::team::run::{Phase, Run};
use crate::team::task::{self, Brief, State, Task, TaskId};
use crate::team::{Deed, Mate, Scene, pattern, shelf};
use crate::{context, secrets, sessions, text, worktree};

const MOST_RUNNING: usize = 500;
/// Or launched agents could keep each other busy for ever.
const MOST_OF_A_RUN: usize = 50;

/// All that its next owner or its reviewer needs.
pub struct Dossier {
    pub task: Task,
    /// The tasks that it comes after.
    pub earlier: Vec<Task>,
    pub contract: Option<Version>,
    /// The goal of its run.
    pub mission: Option<String>,
    /// The work of its owner, and of each before that.
    pub diffs: Vec<(Mate, String)>,
}

impl Room {
    /// Oldest first, finished or not.
    pub fn board(&self) -> Result<Vec<Task>> {
        self.move_things_on()?;
        shelf::all(&self.store)
    }

    pub fn task(&self, id: TaskId) -> Result<Task> {
        self.move_things_on()?;
        shelf::require(&self.store, id)
    }

    pub fn dossier(&self, id: TaskId) -> Result<Dossier> {
        let board = self.board()?;
        let task: Task = shelf::require(&self.store, id)?;
        let mut diffs: Vec<(Mate, String)> = Vec::new();
        let crews = task.delivery.worktree.as_ref().map(|name| worktree::named(&self.store, name));
        let crews = crews.transpose()?.flatten().and_then(|it| it.checkout(&self.repo));
        for mate in task.owner.iter().chain(task.former_owners.iter().rev()) {
            if let Ok(mut session) = sessions::get(&self.store, mate.id)
                && diffs
                    .iter()
                    .all(|(listed, _)| listed != mate && !(listed.is_seat && mate.is_seat))
            {
                // Seats come and go, and their work is in the task's own worktree.
                match &crews {
                    Some(checkout) if mate.is_seat => session.checkout = checkout.id.clone(),
                    None if mate.is_seat => continue,
                    _ => {}
                }
                let diff = secrets::scrub(&self.diff_of(&session, task.start.as_ref())?);
                diffs.extend((!diff.is_empty()).then(|| (mate.clone(), diff)));
            }
        }
        Ok(Dossier {
            earlier: board.into_iter().filter(|it| task.brief.after.contains(&it.id)).collect(),
            contract: self.contract().unwrap_or_default().filter(|it| !it.text.is_empty()),
            mission: task
                .brief
                .run
                .and_then(|id| shelf::require::<Run>(&self.store, id).ok())
                .map(|run| secrets::scrub(&run.terms.goal)),
            task,
            diffs,
        })
    }

    /// Paths as a task keeps them: from the root, so that they hold in any checkout.
    pub fn task_files(&self, words: &[String], cwd: &std::path::Path) -> Result<Vec<String>> {
        Ok(self.targets(words, &[], cwd)?.iter().map(Target::to_string).collect())
    }
}

impl Member<'_> {
    pub fn add_task(&self, brief: Brief) -> Result<Task> {
        Ok(self.add_tasks(&[Step { brief, ..Step::default() }])?.remove(0))
    }

    /// Expands a pattern into tasks.
    pub fn plan(&self, pattern: &str, goal: &str) -> Result<Vec<Task>> {
        require_goal(goal)?;
        self.add_tasks(&pattern::require(&self.room.repo, pattern)?.expand(goal))
    }

    pub fn add_tasks(&self, steps: &[Step]) -> Result<Vec<Task>> {
        let (room, by) = (self.room, self.mate());
        self.store().write(|tx| room.in_scene(tx, by.id, |scene| add_steps(tx, &by, steps, scene)))
    }

    /// Replaces the parts of an open task's brief that are given.
    pub fn edit_task(&self, id: TaskId, change: &Brief) -> Result<Task> {
        self.with_task(Some(id), |tx, task, scene| {
            if task.state != State::Open {
                return Err(Error::new(format!(
                    "{id} cannot be changed: it is {}",
                    task.standing()
                )));
            }
            if let Some(way) = task::cycle(id, &change.after, &shelf::all(tx)?) {
                let way: Vec<_> = way.iter().map(ToString::to_string).collect();
                return Err(Error::new(format!("that would be a cycle: {}", way.join(" after ")))
                    .hint("leave one of those dependencies out"));
            }
            let mut brief = task.brief.clone();
            brief.goal = given(change.goal.clone(), String::is_empty).unwrap_or(brief.goal);
            brief.files = given(change.files.clone(), Vec::is_empty).unwrap_or(brief.files);
            brief.after = given(change.after.clone(), Vec::is_empty).unwrap_or(brief.after);
            brief.items = given(change.items.clone(), Vec::is_empty).unwrap_or(brief.items);
            check_links(tx, &brief)?;
            task.brief = brief;
            scene.record(&self.mate(), Deed::Planned, format!("changed {id}"));
            Ok(())
        })
    }

    /// Accepts, reopens or drops a task, over the head of whoever has it.
    pub fn settle_task(&self, id: TaskId, state: State) -> Result<Task> {
        if !self.session.is_person() {
            return Err(Error::new("only the user can do that").hint("use the huddle_task tool"));
        }
        self.with_task(Some(id), |_, task, scene| {
            task.settle(&self.mate(), state, scene);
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

fn check_links(tx: &Tx<'_>, brief: &Brief) -> Result<()> {
    require_goal(&brief.goal)?;
    brief.after.iter().try_for_each(|id| shelf::require::<Task>(tx, *id).map(drop))?;
    brief.items.iter().try_for_each(|id| context::require(tx, *id).map(drop))
}

pub(super) fn add_steps(
    tx: &Tx<'_>,
    by: &Mate,
    steps: &[Step],
    scene: &mut Scene,
) -> Result<Vec<Task>> {
    let mut added: Vec<Task> = Vec::new();
    if shelf::running::<Task>(tx)?.len() + steps.len() > MOST_RUNNING {
        return Err(Error::new(format!("the board holds {MOST_RUNNING} unfinished tasks at most"))
            .hint("finish or drop some"));
    }
    let run = shelf::running::<Run>(tx)?.into_iter().find(|run| run.seats.contains(by));
    if let Some(run) = &run {
        let own =
            shelf::all::<Task>(tx)?.iter().filter(|task| task.brief.run == Some(run.id)).count();
        if run.phase == Phase::Qa || own + steps.len() > MOST_OF_A_RUN {
            return Err(Error::new(format!("{} takes no more tasks", run.id))
                .hint("say what is missing in your closing words"));
        }
    }
    for Step { brief, after, apart_from } in steps {
        let mut brief = brief.clone();
        brief.run = brief.run.or(run.as_ref().map(|run| run.id));
        brief.after.extend(after.iter().map(|&place| added[place].id));
        brief.apart_from.extend(apart_from.iter().map(|&place| added[place].id));
        check_links(tx, &brief)?;
        let task = Task::new(shelf::reserve::<Task>(tx)?, brief, by, scene);
        shelf::save(tx, &task)?;
        added.push(task);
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
