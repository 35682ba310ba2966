//! The ids and names by which one part of the room refers to another.
//!
//! They are apart from what they name, so that an event or a note can mention a task without
//! importing the board.

mod members;
mod names;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use self::members::{MemberName, TeamName};
pub use self::names::{AgentName, SessionName, WorktreeName};
use crate::error::{Error, Result};
use crate::sys::digest::Digest;
use crate::sys::sql::sql_newtype;

/// Declares an id that is shown with a prefix, such as `task-3`.
macro_rules! shown_id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(i64);
        sql_newtype!($name: rowid);

        impl $name {
            pub const PREFIX: &str = $prefix;
        }

        impl From<$name> for i64 {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&format!("{}{}", Self::PREFIX, self.0))
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(word: &str) -> Result<Self> {
                parse_id(word, Self::PREFIX).map(Self)
            }
        }
    };
}

shown_id! {
    /// A task on the board.
    TaskId, "task-"
}
shown_id! {
    /// A brainstorm or a council.
    DiscussionId, "talk-"
}
shown_id! {
    /// One `huddle join` or `huddle race`.
    RunId, "run-"
}
shown_id! {
    /// A note from one session to others.
    NoteId, "note-"
}
shown_id! {
    /// An item on the screen.
    ItemId, "ctx-"
}
shown_id! {
    /// A problem that the radar or a reviewer has found.
    FindingId, "finding-"
}
shown_id! {
    /// A decision or a lesson in memory.
    MemoryId, "mem-"
}

/// Reads a row's id as it is shown, such as `ctx-3`, or as a bare number.
fn parse_id(word: &str, prefix: &str) -> Result<i64> {
    word.trim().trim_start_matches(prefix).parse().map_err(|_| {
        Error::misuse(format!("`{word}` is not an id of that kind"))
            .hint(format!("ids look like `{prefix}1`"))
    })
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, serde::Deserialize,
)]
pub struct SessionId(i64);
sql_newtype!(SessionId: rowid);

impl fmt::Display for LandingId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "landing-{}", self.0)
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl SessionId {
    pub const PERSON: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LandingId(i64);
sql_newtype!(LandingId: rowid);

/// One run of a worker's agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchId(i64);
sql_newtype!(LaunchId: rowid);

/// One visit to the prompt, or one thread in an editor.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ChatId(pub String);

const WITHOUT_END: &str = "without-end:";

/// The agent's id for one tool call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct CallId(pub String);
sql_newtype!(CallId);

impl CallId {
    /// For an agent that gives none: the hooks before and after a call see the same input.
    pub fn of(tool: &str, input: &serde_json::Value) -> Self {
        Self(Digest::of(format!("{tool}{input}")).short())
    }

    /// For a command whose end the agent does not report.
    pub fn without_end(&self) -> Self {
        Self(format!("{WITHOUT_END}{}", self.0))
    }

    pub fn is_without_end(&self) -> bool {
        self.0.starts_with(WITHOUT_END)
    }

    /// Stands for whichever call of the Plug a hook announced last.
    pub fn unnamed() -> Self {
        Self::default()
    }
}
