//! A stretch of the event log, and the things that its events name.

use super::Room;
use crate::context::{self, Item};
use crate::contract::{self, ContractVersion};
use crate::error::Result;
use crate::events::{self, LoggedEvent};
use crate::findings::{self, Finding};
use crate::ids::{FindingId, ItemId, NoteId, SessionId, SessionName};
use crate::notes::{self, Note};
use crate::sessions;
use crate::store::Db;
use crate::sys::time::Timestamp;

/// Of a longer stretch, only the newest are read.
const MAX_EVENTS: usize = 50_000;

/// Each lookup gives `None` for something that has since been removed.
pub struct EventHistory<'a> {
    /// Oldest first.
    pub events: Vec<LoggedEvent>,
    db: &'a Db,
}

impl Room {
    pub fn refresh_history(&self, start: Timestamp) -> Result<EventHistory<'_>> {
        self.board().apply_timeouts()?;
        Ok(EventHistory { events: events::since(&self.store, start, MAX_EVENTS)?, db: &self.store })
    }
}

impl EventHistory<'_> {
    pub fn session_name(&self, id: SessionId) -> Option<SessionName> {
        sessions::get(self.db, id).ok().map(|session| session.name)
    }

    pub fn note(&self, id: NoteId) -> Option<Note> {
        notes::require(self.db, id).ok()
    }

    pub fn contract(&self, version: u32) -> Option<ContractVersion> {
        contract::require(self.db, version).ok()
    }

    pub fn item(&self, id: ItemId) -> Option<Item> {
        context::require(self.db, id).ok()
    }

    pub fn finding(&self, id: FindingId) -> Option<Finding> {
        findings::require(self.db, id).ok()
    }
}
