//! Who is in the room, and what they hold.

use super::Room;
use crate::claims::{self, Claim};
use crate::context::Item;
use crate::contract::Version;
use crate::error::Result;
use crate::sessions::Session;

pub struct Peer {
    pub session: Session,
    pub claims: Vec<Claim>,
}

/// All that a session should know on arrival.
pub struct Overview {
    pub peers: Vec<Peer>,
    pub contract: Option<Version>,
    pub screen: Vec<Item>,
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

    pub fn overview(&self) -> Result<Overview> {
        let contract =
            self.contract().unwrap_or_default().filter(|version| !version.text.is_empty());
        Ok(Overview { peers: self.peers()?, contract, screen: self.screen()? })
    }
}
