//! What a run does on the board for its workers: assigning, delivering and failing their tasks.

use super::Board;
use super::assign::SharedFiles;
use crate::board::store;
use crate::board::task::Task;
use crate::board::task::delivery::FailedAttempt;
use crate::error::Result;
use crate::git::CommitId;
use crate::ids::{RunId, TaskId, WorktreeName};
use crate::room::{ActiveSession, CleanText};

impl<S> Board<'_, S> {
    pub fn tasks_of(&self, run: RunId) -> Result<Vec<Task>> {
        self.apply_timeouts()?;
        store::tasks_of_run(&self.room.store, run)
    }
}

impl Board<'_, &ActiveSession<'_>> {
    /// Takes a task for a worker. `None` if it is not ready, or shares a file with another that is
    /// under way. A task that has a worktree already keeps it.
    pub fn assign_task(&self, task: &Task, worktree: &WorktreeName) -> Result<Option<Task>> {
        let taken_or_not_ready = self.try_to_take(task, SharedFiles::Avoid, |task| {
            task.delivery.worktree.get_or_insert_with(|| worktree.clone());
        })?;
        Ok(taken_or_not_ready.ok())
    }

    pub fn deliver_task(&self, id: TaskId, commit: Option<CommitId>) -> Result<Task> {
        self.with_task(Some(id), |_, task, _, effects| {
            task.deliver(&self.session.to_ref(), commit, effects);
            Ok(())
        })
    }

    /// Counts a failed attempt against a task, unless the person has settled it meanwhile.
    pub fn record_failed_attempt(
        &self,
        id: TaskId,
        failure: FailedAttempt,
        why: &CleanText,
    ) -> Result<Task> {
        self.with_task(Some(id), |_, task, context, effects| {
            task.fail_attempt(&self.session.to_ref(), failure, why, context, effects);
            Ok(())
        })
    }
}
