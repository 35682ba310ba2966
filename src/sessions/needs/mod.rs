//! Why a session cannot go on without the person.

mod awaited_command;
pub mod question;

use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use serde::{Deserialize, Serialize};

pub use self::awaited_command::AwaitedCommand;
use crate::ids::CallId;
use crate::secrets;
use crate::sys::process::Process;
use crate::sys::time::Timestamp;

/// The most characters in a need's detail.
const DETAIL_WIDTH: usize = 160;

/// All that a session and its subagents wait for, oldest first.
///
/// A hook adds a need when the agent stops for the person, and a later hook removes it. They are a
/// column of the session's row, so a hook with nothing to remove runs no query to learn that. An
/// ended session has none. Unread notes are not among them: the person's inbox has those.
#[derive(Clone, Debug, Default)]
pub struct OpenNeeds(pub Vec<OpenNeed>);

/// A need, with what it takes to tell that it is over. Stored as JSON, so the names here are part
/// of the room's format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenNeed {
    pub shown: NeedsYou,
    /// The subagent that waits, or `None` for the session itself.
    pub subagent: Option<String>,
    /// Of the tool call that waits, if the agent says which does.
    pub fingerprint: Option<CallId>,
    pub command: Option<AwaitedCommand>,
}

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

impl NeedsYou {
    /// `text` is the agent's own, and is redacted here.
    pub fn new(reason: NeedReason, since: Timestamp, text: Option<&str>) -> Self {
        Self { reason, since, detail: text.and_then(|text| secrets::headline(text, DETAIL_WIDTH)) }
    }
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

impl OpenNeeds {
    /// The oldest that is still unanswered. `host` is the agent's process.
    pub fn first(&self, host: Option<Process>) -> Option<&NeedsYou> {
        let is_running = |need: &OpenNeed| {
            need.command.as_ref().zip(host).is_some_and(|(command, host)| command.runs_under(host))
        };
        self.0.iter().find(|need| !is_running(need)).map(|need| &need.shown)
    }
}

impl ToSql for OpenNeeds {
    fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
        let json = (!self.0.is_empty()).then(|| serde_json::to_string(&self.0)).transpose();
        json.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?.to_sql(column)
    }
}

impl FromSql for OpenNeeds {
    /// Needs that cannot be read count as none, since the guard depends on the rest of the row.
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let read = value.as_str().ok().and_then(|json| serde_json::from_str(json).ok());
        Ok(Self(read.unwrap_or_default()))
    }
}
