//! The whole room at one moment, for a person to look at.

use super::ActiveSession;
use super::claims::Peer;
use super::stops::Stop;
use super::worktrees::BranchState;
use crate::board::discussion::Discussion;
use crate::board::store;
use crate::board::task::Task;
use crate::context::Item;
use crate::error::Result;
use crate::findings::Finding;
use crate::landing::{self, Landing};
use crate::notes::{self, Note};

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
            stops: Stop::recent(db, MAX_RECENT as usize)?,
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
