//! Working as a team: tasks and their reviews, and discussions.
//!
//! Each is a state machine that knows no database, clock or tool. It is handed the [`Scene`], and
//! writes into it what should be logged and who should be told, so anything can drive it.

pub mod brainstorm;
pub mod council;
pub mod delivery;
pub mod discussion;
pub mod openspec;
pub mod pattern;
pub mod plan;
pub mod review;
pub mod run;
pub mod store;
pub mod task;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::ids::{AgentName, SessionId, SessionName};
use crate::sessions::Session;
use crate::sys::time::Timestamp;
use crate::text;

/// A session, as a task or a discussion remembers it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionRef {
    pub id: SessionId,
    pub name: SessionName,
    pub agent: AgentName,
    /// Huddle launches it whenever it is waited for, so it needs neither news nor a timer.
    #[serde(default, rename = "is_seat")]
    pub is_worker: bool,
}

/// The room as a machine sees it at one moment, and what the machine wants done.
pub struct Scene {
    pub now: Timestamp,
    /// The live sessions, those at work first.
    pub present: Vec<SessionRef>,
    /// Those of them whose turn is over, and since when.
    pub idle: Vec<(SessionId, Timestamp)>,
    pub rules: BoardRules,
    pub log: Vec<Entry>,
    pub news: Vec<BoardNotice>,
}

#[derive(Clone, Copy)]
pub struct BoardRules {
    /// How long a peer may be silent when it is waited for.
    pub silence: Duration,
    /// How long an owner has to refuse a helper.
    pub pairing: Duration,
    pub most_turns: usize,
    pub has_buddy_checks: bool,
}

pub struct Entry {
    pub by: SessionId,
    pub deed: Deed,
    /// What was done, without its doer: `took task-1`.
    pub text: String,
}

/// Stored in the event log, so the names here are part of the room's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deed {
    Planned,
    Took,
    Progressed,
    Paired,
    Finished,
    Reviewed,
    SentBack,
    Returned,
    Skipped,
    Spoke,
    Adopted,
    Asked,
    Concluded,
    Ended,
}

pub struct BoardNotice {
    pub to: SessionId,
    pub text: String,
    /// The task or discussion that waits for the session to act on this, if one does.
    pub call_from: Option<String>,
}

impl Scene {
    pub fn record(&mut self, by: &SessionRef, deed: Deed, text: String) {
        self.log.push(Entry { by: by.id, deed, text });
    }

    pub fn tell(&mut self, to: &SessionRef, text: String) {
        self.news.push(BoardNotice { to: to.id, text, call_from: None });
    }

    pub fn call_on(&mut self, to: &SessionRef, from: impl std::fmt::Display, text: String) {
        self.news.push(BoardNotice { to: to.id, text, call_from: Some(from.to_string()) });
    }

    pub fn has(&self, mate: &SessionRef) -> bool {
        mate.id == SessionId::PERSON || self.present.iter().any(|it| it.id == mate.id)
    }

    /// Whether a run is going on.
    pub fn has_seats(&self) -> bool {
        self.present.iter().any(|mate| mate.is_worker)
    }

    /// Why a peer that has been waited for `since` then is waited for no longer, if it is not.
    pub fn absence(&self, mate: &SessionRef, since: Timestamp) -> Option<&'static str> {
        if self.has(mate) {
            (!mate.is_worker && since + self.rules.silence <= self.now).then_some("was silent")
        } else {
            Some("has gone")
        }
    }

    /// Whether others are kept waiting by a peer that has done nothing for too long.
    pub fn has_stalled(&self, mate: &SessionRef, since: Timestamp) -> bool {
        let has_rested = |(id, at): &(SessionId, Timestamp)| {
            *id == mate.id && since.max(*at) + self.rules.silence <= self.now
        };
        !mate.is_worker && self.present.len() > 1 && self.idle.iter().any(has_rested)
    }
}

impl From<&Session> for SessionRef {
    fn from(session: &Session) -> Self {
        Self {
            id: session.id,
            name: session.name.clone(),
            agent: session.agent.clone(),
            is_worker: session.is_worker(),
        }
    }
}

impl std::fmt::Display for SessionRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name.to_model())
    }
}

/// Somebody's words, short and in quotes, for use inside a sentence of Huddle's.
pub fn excerpt(words: &str) -> String {
    text::in_quotes(&text::headline(&words.trim().replace('\n', " / "), 300).unwrap_or_default())
}
