//! The whole room at one moment, for a person to look at.

use super::{BranchState, Member, Peer, Room};
use crate::context::Item;
use crate::error::Result;
use crate::events::{self, Stop};
use crate::findings::Finding;
use crate::landing::{self, Landing};
use crate::notes::{self, Note};

const MOST_RECENT: u32 = 50;

/// Its histories are newest first.
#[derive(Default)]
pub struct Dashboard {
    pub peers: Vec<Peer>,
    pub branches: Vec<BranchState>,
    pub stops: Vec<Stop>,
    pub notes: Vec<Note>,
    /// How many notes are waiting for the viewer.
    pub unread: u32,
    pub screen: Vec<Item>,
    /// The open ones.
    pub findings: Vec<Finding>,
    pub landings: Vec<Landing>,
}

impl Member<'_> {
    pub fn dashboard(&self) -> Result<Dashboard> {
        let (room, db) = (self.room, self.store());
        let mut findings = room.findings()?;
        findings.retain(|finding| finding.answer.is_none());
        Ok(Dashboard {
            peers: room.peers()?,
            branches: room.branches()?,
            stops: events::recent_stops(db, MOST_RECENT)?,
            notes: notes::recent(db, self.id(), MOST_RECENT)?.into_iter().rev().collect(),
            unread: self.unread_notes()?,
            screen: room.screen()?.into_iter().rev().collect(),
            findings,
            landings: landing::recent(db, MOST_RECENT)?,
        })
    }
}

impl Room {
    /// A number that grows whenever the room changes. It costs next to nothing to ask.
    pub fn revision(&self) -> Result<i64> {
        events::latest(&self.store)
    }
}
