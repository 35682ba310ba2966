//! The parts of a move that the machines share with their notices and refusals.

use serde::{Deserialize, Serialize};

use super::SessionRef;
use crate::events::TurnKind;
use crate::sys::time::Timestamp;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Turn {
    pub by: SessionRef,
    pub verb: TurnKind,
    pub text: String,
}

/// What a discussion waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExpectedMove {
    ReplyOrConclude,
    AgreeOrReply,
    Propose,
    Critique,
    Plan,
    AgreeOrObject,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    pub by: SessionRef,
    pub goal: String,
    pub files: Vec<String>,
    pub at: Timestamp,
}

/// The person's last word on a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Settlement {
    Accept,
    Reopen,
    Drop,
}
