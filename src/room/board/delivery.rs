//! What a run does on the board for its workers: assigning, delivering and failing their tasks.

use super::Board;
use super::assign::TakeOutcome;
use crate::board::delivery::FailedAttempt;
use crate::board::task::{Task, TaskStatus};
use crate::error::Result;
use crate::git::CommitId;
use crate::ids::{RunId, TaskId, WorktreeName};
use crate::room::ActiveSession;
use crate::secrets;

impl<S> Board<'_, S> {
    pub fn tasks_of(&self, run: RunId) -> Result<Vec<Task>> {
        self.apply_timeouts()?;
        crate::board::store::tasks_of_run(&self.room.store, run)
    }
}

impl Board<'_, &ActiveSession<'_>> {
    /// Takes a task for a seat, if it is ready and shares no file with another that is under way.
    pub fn assign_task(&self, task: &Task, worktree: &WorktreeName) -> Result<Option<Task>> {
        let Ok(TakeOutcome::Taken(id)) = self.try_to_take(task, true) else { return Ok(None) };
        self.with_task(Some(id), |_, task, _| {
            task.delivery.worktree.get_or_insert_with(|| worktree.clone());
            Ok(())
        })
        .map(Some)
    }

    pub fn deliver_task(&self, id: TaskId, commit: Option<CommitId>) -> Result<Task> {
        self.with_task(Some(id), |_, task, _| {
            task.deliver(commit);
            Ok(())
        })
    }

    /// Counts a failed attempt against a task, unless the person has settled it meanwhile.
    pub fn record_failed_attempt(
        &self,
        id: TaskId,
        setback: FailedAttempt,
        why: &str,
    ) -> Result<Task> {
        self.with_task(Some(id), |_, task, scene| {
            if matches!(task.status(), TaskStatus::Open | TaskStatus::Taken | TaskStatus::Landing) {
                let owner = task.owner().cloned().unwrap_or_else(|| self.session.to_ref());
                task.suffer(&owner, setback, &secrets::scrub(why), scene);
            }
            Ok(())
        })
    }
}
