//! A room at a glance, for the list of all repositories.

use std::cmp::Reverse;

use super::Room;
use super::claims::Peer;
use crate::error::Result;
use crate::ids::SessionId;
use crate::notes::{self, inbox};
use crate::sessions::{NeedsYou, Session};

/// What can be said of a room by reading alone: with no git, and without its write lock.
#[derive(Default)]
pub struct RoomSummary {
    /// The agents' live sessions, oldest first.
    pub sessions: Vec<SessionSummary>,
    /// How many notes are waiting for the person.
    pub unread: u32,
}

pub struct SessionSummary {
    pub session: Session,
    pub needs_you: Option<NeedsYou>,
}

impl Room {
    pub fn summary(&self) -> Result<RoomSummary> {
        let unread = inbox::direct_notes(&self.store, SessionId::PERSON)?;
        let notes = if unread > 0 { notes::unread_by_person(&self.store)? } else { Vec::new() };
        let sessions = self
            .sessions()
            .live()?
            .into_iter()
            .map(|session| SessionSummary { needs_you: Peer::need_of(&session, &notes), session });
        Ok(RoomSummary { sessions: sessions.collect(), unread })
    }
}

impl RoomSummary {
    /// Who needs the person, the longest wait first.
    pub fn needs(&self) -> Vec<(&Session, &NeedsYou)> {
        let needs =
            self.sessions.iter().filter_map(|it| Some((&it.session, it.needs_you.as_ref()?)));
        let mut needs: Vec<_> = needs.collect();
        needs.sort_by_key(|(_, need)| need.since);
        needs
    }

    /// The greater it is, the sooner the person should look.
    pub fn urgency(&self) -> impl Ord + use<> {
        let longest_wait = self.needs().first().map(|(_, need)| Reverse(need.since));
        let is_working = self.sessions.iter().any(|it| it.session.state.is_working());
        (longest_wait, self.unread > 0, is_working, !self.sessions.is_empty())
    }
}
