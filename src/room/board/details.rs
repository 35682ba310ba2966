//! Gathers what a task's next owner or its reviewer needs to know.

use super::Board;
use crate::board::run::Run;
use crate::board::task::Task;
use crate::board::{SessionRef, store};
use crate::contract::ContractVersion;
use crate::error::Result;
use crate::ids::TaskId;
use crate::{secrets, sessions, worktree};

/// All that its next owner or its reviewer needs.
pub struct TaskDetails {
    pub task: Task,
    /// The tasks that it comes after.
    pub earlier: Vec<Task>,
    pub contract: Option<ContractVersion>,
    /// The goal of its run.
    pub run_goal: Option<String>,
    /// The work of its owner, and of each before that.
    pub diffs: Vec<(SessionRef, String)>,
}

impl<S> Board<'_, S> {
    pub fn task_details(&self, id: TaskId) -> Result<TaskDetails> {
        let task = self.refresh_task(id)?;
        let mut diffs: Vec<(SessionRef, String)> = Vec::new();
        let workers_checkout =
            task.delivery.worktree.as_ref().map(|name| worktree::named(&self.room.store, name));
        let workers_checkout =
            workers_checkout.transpose()?.flatten().and_then(|it| it.checkout(&self.room.repo));
        for owner in task.owner().into_iter().chain(task.former_owners.iter().rev()) {
            if let Ok(mut session) = sessions::get(&self.room.store, owner.id)
                && !session.is_remote()
                && diffs
                    .iter()
                    .all(|(listed, _)| listed != owner && !(listed.is_worker && owner.is_worker))
            {
                // Workers come and go, and their work is in the task's own worktree.
                match &workers_checkout {
                    Some(checkout) if owner.is_worker => session.checkout = checkout.id.clone(),
                    None if owner.is_worker => continue,
                    _ => {}
                }
                let diff =
                    secrets::scrub(&self.room.recovery().diff_of(&session, task.start.as_ref())?);
                diffs.extend((!diff.is_empty()).then(|| (owner.clone(), diff)));
            }
        }
        Ok(TaskDetails {
            earlier: store::these_tasks(&self.room.store, &task.spec.after)?,
            contract: self
                .room
                .sharing()
                .refresh_contract()
                .unwrap_or_default()
                .filter(|it| !it.text.is_empty()),
            run_goal: task
                .spec
                .run
                .and_then(|id| store::require::<Run>(&self.room.store, id).ok())
                .map(|run| secrets::scrub(&run.options.goal)),
            task,
            diffs,
        })
    }
}
