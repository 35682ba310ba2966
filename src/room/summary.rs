//! A room at a glance, for the list of all repositories.

use super::Room;
use crate::error::Result;
use crate::ids::SessionId;
use crate::notes::inbox;
use crate::sessions::Session;

/// What can be said of a room by reading alone: with no git, and without its write lock.
#[derive(Default)]
pub struct RoomSummary {
    /// The agents' live sessions, oldest first.
    pub sessions: Vec<Session>,
    /// How many notes are waiting for the person.
    pub unread: u32,
}

impl Room {
    pub fn summary(&self) -> Result<RoomSummary> {
        Ok(RoomSummary {
            sessions: self.sessions().live()?,
            unread: inbox::direct_notes(&self.store, SessionId::PERSON)?,
        })
    }
}

impl RoomSummary {
    /// The greater it is, the sooner the person should look.
    pub fn urgency(&self) -> impl Ord + use<> {
        let is_working = self.sessions.iter().any(|session| session.state.is_working());
        (self.unread > 0, is_working, !self.sessions.is_empty())
    }
}
