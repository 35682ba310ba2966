//! Who is in the room, and what they hold.

use super::{Member, Room};
use crate::claims::{self, Claim};
use crate::context::Item;
use crate::contract::Version;
use crate::error::Result;
use crate::findings::{self, Finding};
use crate::landing;
use crate::sessions::Session;
use crate::team::discussion::Discussion;
use crate::team::shelf;
use crate::team::task::Task;
use crate::worktree::Worktree;

pub struct Peer {
    pub session: Session,
    pub claims: Vec<Claim>,
}

/// All that a session should know on arrival.
pub struct Overview {
    pub peers: Vec<Peer>,
    pub contract: Option<Version>,
    pub screen: Vec<Item>,
    /// The attached worktree that the session is in, and why it last failed to land.
    pub worktree: Option<Worktree>,
    pub rejection: Option<String>,
    pub findings: Vec<Finding>,
    /// Those that are not over.
    pub tasks: Vec<Task>,
    pub discussions: Vec<Discussion>,
}

impl Room {
    /// The live sessions, oldest first, and then the person if they hold anything.
    pub fn peers(&self) -> Result<Vec<Peer>> {
        let sessions = self.live_sessions()?.into_iter().chain([self.person()?.session]);
        self.lapse_stale(&claims::all(&self.store)?)?;
        let mut peers = Vec::new();
        for session in sessions {
            let claims = claims::held_by(&self.store, session.id)?;
            if !session.is_person() || !claims.is_empty() {
                peers.push(Peer { session, claims });
            }
        }
        Ok(peers)
    }
}

impl Member<'_> {
    pub fn overview(&self) -> Result<Overview> {
        let (room, db) = (self.room, self.store());
        let contract =
            room.contract().unwrap_or_default().filter(|version| !version.text.is_empty());
        room.move_things_on()?;
        let worktree = room.worktree_of(&self.session)?;
        let rejection = worktree.as_ref().map(|own| landing::rejection(db, &own.name));
        let owed = findings::owed_by(db, self.id())?;
        Ok(Overview {
            peers: room.peers()?,
            contract,
            screen: room.screen()?,
            rejection: rejection.transpose()?.flatten(),
            worktree,
            tasks: shelf::running(db)?,
            discussions: shelf::running(db)?,
            findings: owed.into_iter().map(|(finding, _)| finding).collect(),
        })
    }
}
