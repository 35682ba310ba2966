//! Working as a team: tasks and their reviews, discussions, and runs.
//!
//! A task and a discussion are state machines that know no database, clock or tool. Each move reads
//! a [`BoardContext`] and adds to [`Effects`], or gives a [`refusal::Refusal`]. The room carries
//! the effects out, [`store`] keeps the machines, and `notices::board` finds the words.

pub mod discussion;
pub mod moves;
pub mod notice;
pub mod openspec;
pub mod pattern;
pub mod plan;
pub mod refusal;
pub mod run;
mod standing;
pub mod store;
pub mod task;
#[cfg(test)]
mod testing;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::notice::BoardNotice;
pub use crate::events::excerpt;
use crate::events::{BoardEvent, SkipReason};
use crate::ids::{AgentName, SessionId, SessionName};
use crate::sessions::Session;
use crate::sys::time::Timestamp;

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

/// All that a machine may know of the room, at one moment.
pub struct BoardContext {
    pub now: Timestamp,
    /// The live sessions, those at work first.
    pub present: Vec<SessionRef>,
    /// Those of them whose turn is over, and since when.
    pub idle: Vec<(SessionId, Timestamp)>,
    pub rules: BoardRules,
}

#[derive(Clone, Copy)]
pub struct BoardRules {
    /// How long a peer may be silent when it is waited for.
    pub silence: Duration,
    /// How long an owner has to refuse a helper.
    pub pairing: Duration,
    pub max_turns: usize,
    pub has_buddy_checks: bool,
}

/// What the machines want done, in order.
#[derive(Default)]
pub struct Effects {
    /// Each with its doer.
    pub events: Vec<(SessionId, BoardEvent)>,
    /// Each with its recipient.
    pub notices: Vec<(SessionId, BoardNotice)>,
}

impl Effects {
    pub fn log(&mut self, by: &SessionRef, event: BoardEvent) {
        self.events.push((by.id, event));
    }

    pub fn notify(&mut self, to: &SessionRef, notice: BoardNotice) {
        self.notices.push((to.id, notice));
    }

    pub fn notify_all(&mut self, to: &[SessionRef], notice: &BoardNotice) {
        self.notices.extend(to.iter().map(|session| (session.id, notice.clone())));
    }
}

impl BoardContext {
    pub fn is_present(&self, session: &SessionRef) -> bool {
        session.id == SessionId::PERSON || self.present.iter().any(|it| it.id == session.id)
    }

    /// Whether a run is going on.
    pub fn has_workers(&self) -> bool {
        self.present.iter().any(|session| session.is_worker)
    }

    fn idle_since(&self, session: &SessionRef) -> Option<Timestamp> {
        self.idle.iter().find(|(id, _)| *id == session.id).map(|(_, since)| *since)
    }

    /// Why to stop waiting for a peer that was called on at `since`, if it is time to.
    fn reason_to_skip(&self, peer: &SessionRef, since: Timestamp) -> Option<SkipReason> {
        if !self.is_present(peer) {
            return Some(SkipReason::Gone);
        }
        (!peer.is_worker && since + self.rules.silence <= self.now).then_some(SkipReason::Silent)
    }

    /// Whether others are kept waiting by an owner that has been idle for too long.
    fn has_stalled(&self, owner: &SessionRef, taken_at: Timestamp) -> bool {
        let is_too_long = |since: Timestamp| since.max(taken_at) + self.rules.silence <= self.now;
        !owner.is_worker
            && self.present.len() > 1
            && self.idle_since(owner).is_some_and(is_too_long)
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
