//! Why a session cannot go on without the person.

use serde::{Deserialize, Serialize};

use crate::sys::time::Timestamp;

/// One thing that a session waits for the person to do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NeedsYou {
    pub reason: NeedReason,
    pub since: Timestamp,
    /// One redacted line: the command, the question or the note. It is for the person's eyes only.
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NeedReason {
    Permission,
    Question,
    Plan,
    UsageLimit,
    Note,
}

impl NeedReason {
    /// What follows the session's name: "claude-1 waits for permission".
    pub fn words(self) -> &'static str {
        match self {
            Self::Permission => "waits for permission",
            Self::Question => "asks a question",
            Self::Plan => "has a plan to approve",
            Self::UsageLimit => "has hit a usage limit",
            Self::Note => "has written to you",
        }
    }
}
