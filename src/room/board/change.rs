//! The one way that a task is changed: load it, make a move, save it, and act on what changed.

use super::review::mark_findings_fixed;
use super::{Board, tell_person, withdraw_stale_calls};
use crate::board::notice::BoardNotice;
use crate::board::task::{Task, TaskStatus};
use crate::board::{BoardContext, Effects, store};
use crate::claims::{self, Origin};
use crate::error::{Error, Result};
use crate::ids::TaskId;
use crate::notes::inbox;
use crate::room::ActiveSession;
use crate::store::{Db, Tx};
use crate::{sessions, text};

impl Board<'_, &ActiveSession<'_>> {
    /// Changes a task, by default the session's own. What a refusal has changed is kept too.
    pub(super) fn with_task(
        &self,
        id: Option<TaskId>,
        change: impl FnOnce(&Tx<'_>, &mut Task, &BoardContext, &mut Effects) -> Result<()>,
    ) -> Result<Task> {
        self.apply_timeouts()?;
        self.room.store.write(|tx| {
            self.with_effects(tx, self.session.id, |context, effects| {
                let mut task =
                    id.map_or_else(|| self.only_own_task(tx), |id| store::require(tx, id))?;
                let was = task.status();
                let outcome = change(tx, &mut task, context, effects);
                if outcome.is_ok() && task.offer().is_none() {
                    inbox::withdraw_calls(tx, self.session.id, &task.id.to_string())?;
                }
                self.save_task(tx, &task, was, context, effects)?;
                // Read again, for what it waits for now.
                Ok(outcome.and_then(|()| store::require(tx, task.id)))
            })
        })?
    }

    /// The task that is named, or else the only one under way that `fits`.
    pub(super) fn resolve_task_id(
        &self,
        named: Option<TaskId>,
        fits: impl FnMut(&Task) -> bool,
    ) -> Result<TaskId> {
        if let Some(id) = named {
            return Ok(id);
        }
        self.apply_timeouts()?;
        let mut tasks = store::tasks_under_way(&self.room.store)?;
        tasks.retain(fits);
        match &tasks[..] {
            [only] => Ok(only.id),
            _ => Err(Error::misuse("it is not clear which task").hint("give its `id`")),
        }
    }

    fn only_own_task(&self, db: &Db) -> Result<Task> {
        match &self.own_tasks(db)?[..] {
            [only] => Ok(only.clone()),
            [] => Err(Error::new("you are on no task")
                .hint("take one with action \"next\", or give an `id`")),
            several => {
                let ids = text::list(several.iter().map(|task| task.id), 8);
                Err(Error::new(format!("you are on {ids}"))
                    .hint("say which: call huddle_task with an `id`"))
            }
        }
    }
}

impl<S> Board<'_, S> {
    /// Saves a task, and does what follows from its having left the status that it `was` in.
    pub(super) fn save_task(
        &self,
        tx: &Tx<'_>,
        task: &Task,
        was: TaskStatus,
        context: &BoardContext,
        effects: &mut Effects,
    ) -> Result<()> {
        store::save(tx, task)?;
        withdraw_stale_calls(tx, task.id, &task.awaited(), context)?;
        match (task.status(), task.owner()) {
            (status, _) if status == was => Ok(()),
            // If it was handed in with `huddle_done`, its files were released then.
            (TaskStatus::Taken, Some(owner)) if context.is_present(owner) => {
                self.room.act_as(owner.id)?.board().reclaim_task_files(tx, effects)
            }
            (TaskStatus::Landing, Some(owner)) if !owner.is_worker && !context.has_workers() => {
                let id = task.id;
                let note = format!(
                    "{id} is ready. `huddle join --resume` lands it; if you see to that yourself, \
                     run `huddle board accept {id}`."
                );
                tell_person(tx, owner, &note)
            }
            _ if task.is_under_way() => Ok(()),
            _ => {
                self.release_task_files(tx, task, context, effects)?;
                if task.is_over() {
                    mark_findings_fixed(tx, task.id)?;
                }
                announce_ready(tx, task.id, context, effects)
            }
        }
    }

    pub(super) fn release_task_files(
        &self,
        tx: &Tx<'_>,
        task: &Task,
        context: &BoardContext,
        effects: &mut Effects,
    ) -> Result<()> {
        let label = task.id.to_string();
        let Some(owner) = task.owner().or(task.former_owners.last()) else { return Ok(()) };
        // Anyone else may have given the same reason for a claim of its own.
        for claim in claims::held_by(tx, owner.id)? {
            if claim.reason.as_ref() == Some(&label) {
                claims::release(tx, &claim, owner.id)?;
            }
        }
        if !context.is_present(owner) {
            return Ok(());
        }
        let session = self.room.act_as(owner.id)?;
        // Its edits from before it took the task hold those files too.
        let files = session.board().targets_of(&task.spec.files).unwrap_or_default();
        for claim in claims::held_by(tx, owner.id)? {
            let is_the_tasks = files.iter().any(|it| it.includes(&claim.target, self.room.case));
            if claim.origin == Origin::Automatic && is_the_tasks {
                claims::release(tx, &claim, owner.id)?;
            }
        }
        if session.task.as_ref().is_some_and(|it| it.starts_with(&format!("{label}:"))) {
            sessions::update(tx, owner.id, |it| (it.task, it.progress) = (None, None))?;
        }
        session.board().reclaim_task_files(tx, effects)
    }
}

/// Tells everyone what can be taken now that this task is open again, or over.
fn announce_ready(
    db: &Db,
    freed: TaskId,
    context: &BoardContext,
    effects: &mut Effects,
) -> Result<()> {
    let open = store::tasks_with_status(db, TaskStatus::Open)?;
    let affected = open.iter().filter(|task| task.id == freed || task.spec.after.contains(&freed));
    let tasks: Vec<_> = affected.filter(|task| task.is_ready()).map(|task| task.id).collect();
    if !tasks.is_empty() {
        effects.notify_all(&context.present, &BoardNotice::TasksReady { tasks });
    }
    Ok(())
}
