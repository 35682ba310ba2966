//! The last stretch of a run's task: it is done only once it has landed.
//!
//! ```text
//! Landing ──tests pass──► Done
//!    └──the first red run: back to its owner; the second: to the board; the third: Stuck
//! ```

use serde::{Deserialize, Serialize};

use super::{Task, TaskState, TaskStatus};
use crate::board::notice::BoardNotice;
use crate::board::{BoardContext, Effects, SessionRef, excerpt};
use crate::events::BoardEvent;
use crate::git::CommitId;
use crate::ids::WorktreeName;
use crate::sys::digest::Digest;

pub const MAX_ATTEMPTS: u8 = 3;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Delivery {
    /// Where workers work on it. It outlasts each of them.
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FailedAttempt {
    /// Its work does not merge, or does not pass.
    Rejected,
    /// Git, or one of its hooks, would not commit its work.
    CommitRefused(CommitRefusal),
    /// Its agent crashed, hung or gave up.
    Abandoned,
}

impl Task {
    /// Its work has landed.
    pub fn deliver(&mut self, by: &SessionRef, commit: Option<CommitId>, effects: &mut Effects) {
        effects.log(by, BoardEvent::TaskDelivered { task: self.id, commit: commit.clone() });
        self.state = TaskState::Done { owner: self.owner().cloned() };
        (self.delivery.commit, self.delivery.setback) = (commit, None);
        self.delivery.commit_refusal = None;
    }

    /// Counts a failed attempt against it, unless it has moved on meanwhile. The failure is its
    /// owner's, or the `reporter`'s if it has none.
    pub fn fail_attempt(
        &mut self,
        reporter: &SessionRef,
        failure: FailedAttempt,
        why: &str,
        context: &BoardContext,
        effects: &mut Effects,
    ) {
        if !matches!(self.status(), TaskStatus::Open | TaskStatus::Taken | TaskStatus::Landing) {
            return;
        }
        let is_abandoned = failure == FailedAttempt::Abandoned;
        self.delivery.failed_attempts += 1;
        self.delivery.commit_refusal = match failure {
            FailedAttempt::CommitRefused(refusal) => Some(refusal),
            FailedAttempt::Rejected | FailedAttempt::Abandoned => None,
        };
        (self.delivery.setback, self.approval) = (Some(why.to_owned()), None);
        let (task, attempts, owner) =
            (self.id, self.delivery.failed_attempts, self.owner().cloned());
        let by = &owner.as_ref().unwrap_or(reporter).clone();
        let headline = why.lines().next().unwrap_or_default();
        if attempts >= MAX_ATTEMPTS {
            self.state = TaskState::Stuck { owner };
            effects.log(by, BoardEvent::AttemptsExhausted { task, why: excerpt(headline) });
            effects.notify(by, BoardNotice::AttemptsExhausted { task });
        } else if attempts == 1 && !is_abandoned && owner.is_some() {
            self.hand_to(by, context);
            effects.log(by, BoardEvent::AttemptRejected { task, why: excerpt(headline) });
            effects.notify(by, BoardNotice::AttemptRejected { task, why: why.to_owned() });
        } else {
            self.give_back(by, headline, effects);
            effects.notify(by, BoardNotice::ReturnedAsFailed { task });
        }
    }
}
