//! The last stretch of a run's task: it is done only once it has landed.
//!
//! ```text
//! Landing ──tests pass──► Done
//!    └──the first red run: back to its owner; the second: to the board; the third: Stuck
//! ```

use serde::{Deserialize, Serialize};

use super::task::{Task, TaskState};
use super::{Deed, Scene, SessionRef, excerpt};
use crate::git::CommitId;
use crate::ids::WorktreeName;
use crate::sys::digest::Digest;

pub const MAX_ATTEMPTS: u8 = 3;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Delivery {
    /// Where launched agents work on it. It outlasts each of them.
    pub worktree: Option<WorktreeName>,
    pub failed_attempts: u8,
    /// Why the last attempt failed.
    pub setback: Option<String>,
    /// If the last attempt failed because git would not commit it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit_refusal: Option<CommitRefusal>,
    /// What it landed as. None if it changed nothing.
    pub commit: Option<CommitId>,
}

/// A digest of git's reason for refusing a commit, by which the same refusal is known again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommitRefusal(String);

impl CommitRefusal {
    pub fn new(reason: &str) -> Self {
        Self(Digest::of(reason).short())
    }
}

#[derive(Clone, PartialEq, Eq)]
pub enum FailedAttempt {
    /// Its work does not merge, or does not pass.
    Rejected,
    /// Git, or one of its hooks, would not commit its work.
    CommitRefused(CommitRefusal),
    /// Its agent crashed, hung or gave up.
    Abandoned,
}

impl Task {
    /// Nobody has anything more against it.
    pub(super) fn pass(&mut self) {
        self.state = match self.owner().cloned() {
            Some(owner) if self.spec.run.is_some() => TaskState::Landing { owner },
            owner => TaskState::Done { owner },
        };
    }

    pub fn deliver(&mut self, commit: Option<CommitId>) {
        self.state = TaskState::Done { owner: self.owner().cloned() };
        (self.delivery.commit, self.delivery.setback) = (commit, None);
        self.delivery.commit_refusal = None;
    }

    pub fn suffer(
        &mut self,
        by: &SessionRef,
        setback: FailedAttempt,
        why: &str,
        scene: &mut Scene,
    ) {
        let is_abandoned = setback == FailedAttempt::Abandoned;
        self.delivery.failed_attempts += 1;
        self.delivery.commit_refusal = match setback {
            FailedAttempt::CommitRefused(refusal) => Some(refusal),
            FailedAttempt::Rejected | FailedAttempt::Abandoned => None,
        };
        (self.delivery.setback, self.approval) = (Some(why.to_owned()), None);
        let (id, attempts) = (self.id, self.delivery.failed_attempts);
        let headline = why.lines().next().unwrap_or_default();
        if attempts >= MAX_ATTEMPTS {
            self.state = TaskState::Stuck { owner: self.owner().cloned() };
            let text = format!("failed {id}'s last attempt: {}", excerpt(headline));
            scene.record(by, Deed::SentBack, text);
            scene.tell(by, format!("{id} has failed again, so the user decides. Leave it."));
        } else if attempts == 1 && !is_abandoned && self.owner().is_some() {
            (self.state, self.taken_at) = (TaskState::taken_by(by), Some(scene.now));
            scene.record(
                by,
                Deed::SentBack,
                format!("got {id} back to fix: {}", excerpt(headline)),
            );
            scene.call_on(
                by,
                id,
                format!("{id} did not land. Fix it, and hand it in again. {why}"),
            );
        } else {
            self.give_back(by, headline, scene);
            scene.tell(by, format!("{id} did not land, and is back on the board for another."));
        }
    }
}
