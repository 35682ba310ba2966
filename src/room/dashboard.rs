//! The whole room at one moment, for a person to look at.

use super::{BranchState, Member, Peer, Room};
use crate::context::Item;
use crate::error::Result;
use crate::events::{self, Stop};
use crate::findings::Finding;
use crate::landing::{self, Landing};
use crate::notes::{self, Note};
use crate::story::{self, Moment};
use crate::team::discussion::Discussion;
use crate::team::shelf;
use crate::team::task::Task;
use crate::time::Timestamp;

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
    /// These two are oldest first.
    pub tasks: Vec<Task>,
    pub discussions: Vec<Discussion>,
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
            tasks: room.board()?,
            discussions: shelf::running(db)?,
            landings: landing::recent(db, MOST_RECENT)?,
        })
    }
}

impl Room {
    pub fn story(&self, start: Timestamp) -> Result<Vec<Moment>> {
        self.move_things_on()?;
        story::since(&self.store, start)
    }

    /// A number that grows whenever the room changes. It costs next to nothing to ask.
    pub fn revision(&self) -> Result<i64> {
        events::latest(&self.store)
    }
}
