//! Where a task or a discussion stands, in the few words that listings and refusals share.

use super::discussion::Discussion;
use super::task::delivery::MAX_ATTEMPTS;
use super::task::review::Approval;
use super::task::{Task, TaskState};
use crate::text;

impl Task {
    /// `taken by codex-1, at 40%`
    pub fn standing(&self) -> String {
        let by = self.owner().map(|owner| format!(" by {}", owner.name)).unwrap_or_default();
        let rounds = self.rounds;
        match &self.state {
            TaskState::Open => "open".to_owned(),
            TaskState::Taken { .. } if rounds > 0 => format!("being fixed{by}, round {rounds}"),
            TaskState::Taken { .. } => format!("taken{by}, at {}%", self.progress),
            TaskState::InReview { request, .. } => {
                format!("in review with {}", request.reviewer.name)
            }
            TaskState::Landing { .. } => "waiting to land".to_owned(),
            TaskState::Done { .. } => match &self.approval {
                Some(Approval { by: reviewer, is_shallow }) => {
                    let shallow = if *is_shallow { " (shallow)" } else { "" };
                    format!("done{by}, approved by {}{shallow}", reviewer.name)
                }
                None if self.spec.skips_review => format!("done{by}"),
                None => format!("done{by}, not reviewed"),
            },
            TaskState::Stuck { .. } if self.delivery.failed_attempts >= MAX_ATTEMPTS => {
                format!("stuck after {MAX_ATTEMPTS} attempts")
            }
            TaskState::Stuck { .. } => format!("stuck after {rounds} fix rounds"),
            TaskState::Dropped { .. } => "dropped".to_owned(),
        }
    }
}

impl Discussion {
    /// `waiting for codex-1`
    pub fn standing(&self) -> String {
        match &self.state.ending {
            Some(ending) => ending.word().to_owned(),
            None if self.state.question.is_some() => "waiting for the user's answer".to_owned(),
            None => format!("waiting for {}", text::list(self.awaited(), 8)),
        }
    }
}
