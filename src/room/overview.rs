//! Who is in the room, and what they hold.

use super::ActiveSession;
use super::claims::Peer;
use super::team::TeamOverview;
use crate::board::discussion::Discussion;
use crate::board::store;
use crate::board::task::Task;
use crate::context::Item;
use crate::contract::ContractVersion;
use crate::error::Result;
use crate::findings::{self, Finding};
use crate::landing;
use crate::worktree::{self, Worktree};

/// All that a session should know on arrival.
pub struct Overview {
    pub peers: Vec<Peer>,
    pub claims_by_line: bool,
    pub contract: Option<ContractVersion>,
    pub screen: Vec<Item>,
    /// The attached worktree that the session is in, and why it last failed to land.
    pub worktree: Option<Worktree>,
    pub rejection: Option<String>,
    /// If it is in one that Huddle did not make, that and the dependencies that it lacks.
    pub unready: Option<(Worktree, Vec<&'static str>)>,
    pub findings: Vec<Finding>,
    /// Those that are not over.
    pub tasks: Vec<Task>,
    pub discussions: Vec<Discussion>,
    pub team: Option<TeamOverview>,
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
        let found = room.repo.checkout(&self.checkout).filter(|it| !it.id.is_main());
        let found = found.map(|it| worktree::at(db, &it.root)).transpose()?.flatten();
        let unready = found.map(|it| (room.worktrees().lacking_in(&it), it));
        let owed = findings::owed_by(db, self.id)?;
        Ok(Overview {
            peers: room.claims().peers()?,
            claims_by_line: room.claims_by_line()?,
            contract,
            screen: room.sharing().screen()?,
            rejection: rejection.transpose()?.flatten(),
            worktree,
            unready: unready
                .filter(|(lacking, _)| !lacking.is_empty())
                .map(|(lacking, it)| (it, lacking)),
            team: room.team().overview()?,
            tasks: store::unfinished(db)?,
            discussions: store::unfinished(db)?,
            findings: owed.into_iter().map(|(finding, _)| finding).collect(),
        })
    }
}
