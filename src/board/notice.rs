//! What the board has to tell a session, before it is put into words.

use std::time::Duration;

use super::SessionRef;
use super::moves::{ExpectedMove, Offer, Settlement, Turn};
use crate::events::{EndReason, Excerpt, RemarkExcerpt};
use crate::ids::{DiscussionId, TaskId};

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BoardNotice {
    TasksAdded {
        by: SessionRef,
        tasks: Vec<TaskId>,
    },
    TasksReady {
        tasks: Vec<TaskId>,
    },
    /// Another session claimed this file of the task's while its owner did not hold it.
    FileLost {
        task: TaskId,
        holder: SessionRef,
        file: String,
    },
    ReturnedAsIdle {
        task: TaskId,
    },
    /// The owner's link was down for too long.
    ReturnedAsAway {
        task: TaskId,
    },
    Settled {
        task: TaskId,
        how: Settlement,
    },

    HelpOffered {
        task: TaskId,
        offer: Offer,
        time_to_decline: Duration,
    },
    HelpNotNeeded {
        task: TaskId,
    },
    PartGranted {
        whole: TaskId,
        part: TaskId,
    },
    PartTaken {
        by: SessionRef,
        whole: TaskId,
        part: TaskId,
    },

    CheckWanted {
        task: TaskId,
        owner: SessionRef,
        progress: u8,
    },
    ReviewWanted {
        task: TaskId,
        owner: SessionRef,
    },
    SkippedAsReviewer {
        task: TaskId,
    },
    Unreviewed {
        task: TaskId,
    },
    Checked {
        task: TaskId,
        by: SessionRef,
        remarks: Vec<RemarkExcerpt>,
    },
    Approved {
        task: TaskId,
        by: SessionRef,
        verified: Option<Excerpt>,
        remarks: Vec<RemarkExcerpt>,
    },
    SentBack {
        task: TaskId,
        by: SessionRef,
        round: u8,
        remarks: Vec<RemarkExcerpt>,
    },
    RoundsExhausted {
        task: TaskId,
    },

    AttemptRejected {
        task: TaskId,
        why: String,
    },
    ReturnedAsFailed {
        task: TaskId,
    },
    AttemptsExhausted {
        task: TaskId,
    },

    BrainstormTurn {
        discussion: DiscussionId,
        number: usize,
        turn: Turn,
        expected: ExpectedMove,
    },
    CouncilWaits {
        discussion: DiscussionId,
        topic: Excerpt,
        expected: ExpectedMove,
    },
    YourTurn {
        discussion: DiscussionId,
        expected: ExpectedMove,
    },
    QuestionAnswered {
        discussion: DiscussionId,
        answer: String,
    },
    QuestionLapsed {
        discussion: DiscussionId,
    },
    SkippedInCouncil {
        discussion: DiscussionId,
    },
    DiscussionEnded {
        discussion: DiscussionId,
        reason: EndReason,
    },
}

impl BoardNotice {
    /// The id of the task or discussion that waits for the session to act on this, if one does.
    pub fn call_from(&self) -> Option<String> {
        match self {
            Self::HelpOffered { task, .. }
            | Self::PartGranted { part: task, .. }
            | Self::CheckWanted { task, .. }
            | Self::ReviewWanted { task, .. }
            | Self::SentBack { task, .. }
            | Self::AttemptRejected { task, .. } => Some(task.to_string()),
            Self::BrainstormTurn { discussion, .. }
            | Self::CouncilWaits { discussion, .. }
            | Self::YourTurn { discussion, .. } => Some(discussion.to_string()),
            _ => None,
        }
    }
}
