//! The one way that a task is changed: load it, apply a step, save it, and act on what changed.

use super::review::findings_of;
use super::{Board, call_off, tell_person};
use crate::board::Scene;
use crate::board::store;
use crate::board::task::{Task, TaskStatus};
use crate::claims::{self, Origin};
use crate::error::{Error, Result};
use crate::ids::TaskId;
use crate::notes::inbox;
use crate::room::ActiveSession;
use crate::store::Tx;
use crate::{findings, sessions, text};

impl Board<'_, &ActiveSession<'_>> {
    /// Changes a task, by default the session's own. What a refusal has changed is kept too.
    pub(super) fn with_task(
        &self,
        id: Option<TaskId>,
        change: impl FnOnce(&Tx<'_>, &mut Task, &mut Scene) -> Result<()>,
    ) -> Result<Task> {
        self.apply_timeouts()?;
        self.room.store.write(|tx| {
            self.in_scene(tx, self.session.id, |scene| {
                let mut task = match (id, &self.own_tasks(tx)?[..]) {
                    (Some(id), _) => store::require(tx, id)?,
                    (None, [only]) => only.clone(),
                    (None, []) => {
                        return Err(Error::new("you are on no task")
                            .hint("take one with action \"next\", or give an `id`"));
                    }
                    (None, several) => {
                        let ids = text::list(several.iter().map(|task| task.id), 8);
                        return Err(Error::new(format!("you are on {ids}"))
                            .hint("say which: call huddle_task with an `id`"));
                    }
                };
                let was = task.status();
                let outcome = change(tx, &mut task, scene);
                if outcome.is_ok() && task.offer().is_none() {
                    inbox::withdraw_calls(tx, self.session.id, &task.id.to_string())?;
                }
                self.save_task(tx, &task, was, scene)?;
                // Read again, for what it waits for now.
                Ok(outcome.and_then(|()| store::require(tx, task.id)))
            })
        })?
    }

    /// The task that is named, or else the only one that `fits`.
    pub(super) fn resolve_task_id(
        &self,
        named: Option<TaskId>,
        fits: impl FnMut(&Task) -> bool,
    ) -> Result<TaskId> {
        if let Some(id) = named {
            return Ok(id);
        }
        match &self.refresh_tasks()?.into_iter().filter(fits).collect::<Vec<_>>()[..] {
            [only] => Ok(only.id),
            _ => Err(Error::misuse("it is not clear which task").hint("give its `id`")),
        }
    }
}

impl<S> Board<'_, S> {
    /// Saves a task. If it has just left its owner's hands for good, its files are freed, and the
    /// others hear what can now be taken.
    pub(super) fn save_task(
        &self,
        tx: &Tx<'_>,
        task: &Task,
        was: TaskStatus,
        scene: &mut Scene,
    ) -> Result<()> {
        store::save(tx, task)?;
        call_off(tx, task.id, &task.awaited(), scene)?;
        if let (TaskStatus::InReview | TaskStatus::Landing, TaskStatus::Taken, Some(owner)) =
            (was, task.status(), task.owner())
            && scene.has(owner)
        {
            // `huddle_done` has released them, if that is how it was handed in.
            self.room.act_as(owner.id)?.board().reclaim_task_files(tx, scene)?;
        }
        if let (TaskStatus::Landing, Some(owner)) = (task.status(), task.owner())
            && was != TaskStatus::Landing
            && !owner.is_worker
            && !scene.has_seats()
        {
            let id = task.id;
            tell_person(
                tx,
                owner,
                &format!(
                    "{id} is ready. `huddle join --resume` lands it; if you see to that yourself, run `huddle board accept {id}`."
                ),
            )?;
        }
        if task.status() == was || task.is_under_way() {
            return Ok(());
        }
        let label = task.id.to_string();
        for claim in claims::all(tx)?.iter().filter(|claim| claim.reason.as_ref() == Some(&label)) {
            claims::release(tx, claim, claim.session)?;
        }
        if let Some(owner) = task.owner().or(task.former_owners.last()).filter(|it| scene.has(it)) {
            let session = self.room.act_as(owner.id)?;
            // Its edits from before it took the task hold those files too.
            let files = session.board().targets_of(&task.spec.files).unwrap_or_default();
            for claim in
                claims::held_by(tx, owner.id)?.iter().filter(|it| it.origin == Origin::Automatic)
            {
                if files.iter().any(|file| file.includes(&claim.target, self.room.case)) {
                    claims::release(tx, claim, owner.id)?;
                }
            }
            if session.task.as_ref().is_some_and(|it| it.starts_with(&format!("{label}:"))) {
                sessions::update(tx, owner.id, |it| (it.task, it.progress) = (None, None))?;
            }
            session.board().reclaim_task_files(tx, scene)?;
        }
        if task.is_over() {
            findings_of(tx, task.id)?.iter().try_for_each(|it| findings::mark_fixed(tx, it.id))?;
        }
        let running = store::tasks_with_status(tx, TaskStatus::Open)?;
        let is_freed =
            |it: &&Task| (it.id == task.id || it.spec.after.contains(&task.id)) && it.is_ready();
        let ready = text::list(running.iter().filter(is_freed).map(|it| it.id), 10);
        for mate in scene.present.clone().iter().filter(|_| !ready.is_empty()) {
            scene.tell(mate, format!("Ready on the board: {ready}."));
        }
        Ok(())
    }
}
