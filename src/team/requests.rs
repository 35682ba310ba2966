//! What one room asks of another and waits for, and the answers.

use serde::{Deserialize, Serialize};

use crate::board::discussion::DiscussionMove;
use crate::error::{Error, ErrorKind};
use crate::git::CommitId;
use crate::ids::{DiscussionId, ItemId, TaskId, TeamName, WorktreeName};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Board {
        by: TeamName,
        what: BoardRequest,
    },
    Amend {
        by: TeamName,
        old: Option<String>,
        new: String,
        why: String,
    },
    /// Its parcel is a bundle.
    Land {
        by: TeamName,
        name: WorktreeName,
        summary: Option<String>,
    },
    /// The commits of the host's branch, beyond those that the guest has.
    Branch {
        known: Vec<CommitId>,
    },
    /// The only one that the host asks of a guest.
    Item(ItemId),
}

/// The moves on the board that a guest can make. With no id, one is for the session's own task.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BoardRequest {
    Add(TaskWords),
    Edit(TaskId, TaskWords),
    Plan { pattern: String, goal: String },
    Take(Option<TaskId>),
    Progress { id: Option<TaskId>, percent: Option<u8>, note: String },
    Finish { id: Option<TaskId>, summary: String, items: Vec<ItemId> },
    GiveBack { id: Option<TaskId>, why: String },
    Review { id: Option<TaskId>, verified: String, remarks: Vec<String> },
    MissReview(TaskId),
    Offer { id: Option<TaskId>, goal: String, files: Vec<String> },
    AnswerOffer { id: Option<TaskId>, accepts: bool },
    Brainstorm { topic: String, with: Vec<TeamName> },
    Council { topic: String, with: Vec<TeamName> },
    Discuss(Option<DiscussionId>, DiscussionMove),
    MakeTasks(Option<DiscussionId>, Vec<String>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskWords {
    pub goal: String,
    pub files: Vec<String>,
    pub after: Vec<TaskId>,
    pub items: Vec<ItemId>,
}

/// The records that it names have been sent ahead of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    Tasks(Vec<TaskId>),
    /// For each open task, why it cannot be taken.
    NoneReady(Vec<String>),
    Discussion(DiscussionId),
    Amended {
        version: u32,
    },
    Received {
        lands_unasked: bool,
    },
    /// Its parcel is a bundle.
    Branch,
    /// Its parcel is the image or the PDF, if there is one.
    Item {
        text: String,
    },
}

/// An [`Error`], as it crosses the link.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    pub details: Vec<String>,
    pub hint: Option<String>,
    pub is_misuse: bool,
}

pub type RequestOutcome = Result<Response, Failure>;

impl From<Error> for Failure {
    fn from(Error { kind, message, details, hint, .. }: Error) -> Self {
        Self { message, details, hint, is_misuse: kind == ErrorKind::Misuse }
    }
}
