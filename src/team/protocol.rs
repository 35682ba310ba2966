//! What the links say to each other.
//!
//! Each side begins with its [`VERSION`]. The guest says [`Hello`], and the host answers with a
//! [`Welcome`] or a [`Goodbye`]. After that, three kinds of message go both ways:
//!
//! | Kind | After a break |
//! |---|---|
//! | A [`Fact`], from the sender's log | It goes on from the receiver's cursor, so each is taken in once |
//! | A state: presence, the roster, a record of the board, the branch | It is sent again whole |
//! | A request or its answer | The caller is told, and nothing is repeated |
//!
//! Nothing that has been decoded is trusted for that.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Slot;
use super::calls::RequestId;
use super::requests::{Request, RequestOutcome};
use crate::board::discussion::Discussion;
use crate::board::notice::BoardNotice;
use crate::board::task::Task;
use crate::claims::Pattern;
use crate::context::stubs::Stub;
use crate::error::{Error, Result};
use crate::events::{BoardEvent, Excerpt, HostVerdict, LogPlace};
use crate::git::{Branch, CommitId, RepoPath};
use crate::ids::{ItemId, MemberName, MemoryId, NoteId, TeamName, WorktreeName};
use crate::notes::Pin;
use crate::sessions::SessionState;
use crate::sys::json;
use crate::text;

/// Raise it with any change to a type that a [`Message`] holds.
pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// `{"version":1}` in every version.
    Version(u32),
    Hello(Hello),
    Welcome(Welcome),
    Goodbye(Goodbye),

    /// With no place in the log, it was there before the guest joined.
    Fact(Option<LogPlace>, Box<Fact>),
    /// All that was there before has been sent, and the log goes on from here.
    CaughtUp(LogPlace),

    Presence(MemberName, Vec<PeerState>),
    /// Every guest.
    Roster(Vec<RosterEntry>),
    Task(Box<Task>),
    Discussion(Box<Discussion>),
    /// Where the host's branch is.
    Branch(CommitId),

    Request(RequestId, Request),
    Answer(RequestId, RequestOutcome),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hello {
    Joining(Joining),
    /// With how much of the host's log it has.
    Back(Option<LogPlace>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Joining {
    pub code: String,
    /// What it would like to be called.
    pub name: MemberName,
    pub landmarks: Vec<CommitId>,
    /// The end of its log, before which nothing is shared.
    pub cursor: LogPlace,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Welcome {
    pub name: MemberName,
    pub slot: Slot,
    pub host: MemberName,
    pub branch: Branch,
    pub highest_id: i64,
    /// How much of the guest's log the host has.
    pub cursor: LogPlace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Goodbye {
    /// Or one that is used, burnt or out of date, which a stranger is not told.
    WrongCode,
    OtherProject,
    TeamIsFull,
    NotAMember,
    /// The sender's room has been put back from a backup, so its log and its ids may repeat.
    Restored,
    /// The sender has left the team. If that is the host, the team is over.
    Left,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fact {
    pub by: TeamName,
    /// How long ago it happened, since clocks may disagree.
    pub age: Duration,
    pub what: Happening,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Happening {
    /// With no `to`, it is for everyone.
    Note {
        id: NoteId,
        to: Option<TeamName>,
        reply_to: Option<NoteId>,
        pin: Option<Pin>,
        text: String,
    },
    /// A large one, an image and a PDF have no `text` here, and are fetched when they are read.
    Item {
        stub: Stub,
        text: Option<String>,
    },
    ItemRemoved(ItemId),
    Memory {
        id: MemoryId,
        decision: String,
        why: Option<String>,
        paths: Vec<Pattern>,
        replaces: Option<MemoryId>,
    },
    Forgot(MemoryId),
    CheckedIn {
        task: Excerpt,
    },
    Done {
        summary: String,
    },
    Edited(RepoPath),

    // Only the host tells of these.
    Contract {
        number: u32,
        reason: String,
        text: String,
    },
    Board(BoardEvent),
    /// For the session that the fact is `by`.
    Notice(BoardNotice),
    Landed(WorktreeName),
    /// On a branch that the receiver has sent.
    Verdict {
        name: WorktreeName,
        tip: CommitId,
        outcome: HostVerdict,
    },
}

/// All that teammates know of a session. A person's is ended, and has only what they have read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PeerState {
    pub name: TeamName,
    pub state: SessionState,
    pub is_guarded: bool,
    pub task: Option<String>,
    pub progress: Option<String>,
    pub files: Vec<Pattern>,
    /// The latest notes that it has been handed.
    pub has_read: Vec<NoteId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RosterEntry {
    pub name: MemberName,
    pub slot: Slot,
    pub is_linked: bool,
    pub is_trusted: bool,
}

impl Message {
    /// Every text in it is then plain.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let message: Self = serde_json::from_slice(bytes)?;
        json::map_parts(&message, |words: String| Ok(text::plain(&words)))
    }
}

/// Says which side has to upgrade.
pub fn require_same_version(theirs: u32, whose: &str) -> Result<()> {
    let (age, who) = match theirs.cmp(&VERSION) {
        std::cmp::Ordering::Equal => return Ok(()),
        std::cmp::Ordering::Less => ("an older", format!("{whose} must")),
        std::cmp::Ordering::Greater => ("a newer", "you must".to_owned()),
    };
    Err(Error::new(format!("{whose} has {age} Huddle, so {who} upgrade")).detail(format!(
        "that one speaks version {theirs} of the team protocol, and this one {VERSION}"
    )))
}
