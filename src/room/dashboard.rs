//! The whole room at one moment, for a person to look at.

use super::claims::Peer;
use super::worktrees::BranchState;
use super::{ActiveSession, Room};
use crate::board::discussion::Discussion;
use crate::board::store;
use crate::board::task::Task;
use crate::context::Item;
use crate::error::Result;
use crate::events::{self, Stop};
use crate::findings::Finding;
use crate::landing::{self, Landing};
use crate::notes::{self, Note};
use crate::render::story::{self, Moment};
use crate::sys::time::Timestamp;

const MAX_RECENT: u32 = 50;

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

impl ActiveSession<'_> {
    pub fn dashboard(&self) -> Result<Dashboard> {
        let (room, db) = (self.room, &self.room.store);
        let mut findings = room.radar().unfixed_findings()?;
        findings.retain(|finding| finding.answer.is_none());
        Ok(Dashboard {
            peers: room.claims().peers()?,
            branches: room.worktrees().branches()?,
            stops: events::recent_stops(db, MAX_RECENT)?,
            notes: notes::recent(db, self.id, MAX_RECENT)?.into_iter().rev().collect(),
            unread: self.sharing().unread_notes()?,
            screen: room.sharing().screen()?.into_iter().rev().collect(),
            findings,
            tasks: room.board().refresh_tasks()?,
            discussions: store::unfinished(db)?,
            landings: landing::recent(db, MAX_RECENT)?,
        })
    }
}

impl Room {
    pub fn story(&self, start: Timestamp) -> Result<Vec<Moment>> {
        self.board().apply_timeouts()?;
        story::since(&self.store, start)
    }
}
