//! Who is in the room, and what they hold.

use super::ActiveSession;
use super::claims::Peer;
use crate::board::discussion::Discussion;
use crate::board::store;
use crate::board::task::Task;
use crate::context::Item;
use crate::contract::ContractVersion;
use crate::error::Result;
use crate::findings::{self, Finding};
use crate::landing;
use crate::worktree::Worktree;

/// All that a session should know on arrival.
pub struct Overview {
    pub peers: Vec<Peer>,
    pub claims_by_line: bool,
    pub contract: Option<ContractVersion>,
    pub screen: Vec<Item>,
    /// The attached worktree that the session is in, and why it last failed to land.
    pub worktree: Option<Worktree>,
    pub rejection: Option<String>,
    pub findings: Vec<Finding>,
    /// Those that are not over.
    pub tasks: Vec<Task>,
    pub discussions: Vec<Discussion>,
}

impl ActiveSession<'_> {
    pub fn overview(&self) -> Result<Overview> {
        let (room, db) = (self.room, &self.room.store);
        let contract = room
            .sharing()
            .refresh_contract()
            .unwrap_or_default()
            .filter(|version| !version.text.is_empty());
        room.board().apply_timeouts()?;
        let worktree = room.worktrees().worktree_of(self)?;
        let rejection = worktree.as_ref().map(|own| landing::rejection(db, &own.name));
        let owed = findings::owed_by(db, self.id)?;
        Ok(Overview {
            peers: room.claims().peers()?,
            claims_by_line: room.claims_by_line()?,
            contract,
            screen: room.sharing().screen()?,
            rejection: rejection.transpose()?.flatten(),
            worktree,
            tasks: store::unfinished(db)?,
            discussions: store::unfinished(db)?,
            findings: owed.into_iter().map(|(finding, _)| finding).collect(),
        })
    }
}
