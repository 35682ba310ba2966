//! Who is in the room, and what each holds.

use super::Claims;
use crate::claims::{self, Claim};
use crate::error::Result;
use crate::sessions::Session;

pub struct Peer {
    pub session: Session,
    pub claims: Vec<Claim>,
}

impl<S> Claims<'_, S> {
    /// The live sessions, oldest first, and then the person if they hold anything.
    pub fn peers(&self) -> Result<Vec<Peer>> {
        let sessions = self
            .room
            .sessions()
            .refresh_live()?
            .into_iter()
            .chain([self.room.person()?.into_inner()]);
        self.expire_stale(&claims::all(&self.room.store)?)?;
        let mut peers = Vec::new();
        for session in sessions {
            let claims = claims::held_by(&self.room.store, session.id)?;
            if !session.is_person() || !claims.is_empty() {
                peers.push(Peer { session, claims });
            }
        }
        Ok(peers)
    }
}
