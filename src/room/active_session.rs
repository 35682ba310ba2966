//! The session on whose behalf the room acts.

use std::ops::Deref;

use super::Room;
use crate::agents::Speaker;
use crate::board::SessionRef;
use crate::error::Result;
use crate::ids::SessionId;
use crate::sessions::marks::{self, Mark};
use crate::sessions::{self, Session};

/// A [`Session`] that is acting in a room, for the length of one hook, Plug call or command.
///
/// A front end gets it by admitting a caller. It holds the session's row as it was then, which only
/// its own `turns()` update, so whatever depends on the row is checked again under the write lock.
pub struct ActiveSession<'a> {
    pub room: &'a Room,
    pub(super) inner: Session,
    /// Whether one of the session's subagents is the one acting.
    pub(super) is_subagent: bool,
}

impl Room {
    /// The person, who is always present, in the checkout that the room was opened from.
    pub fn person(&self) -> Result<ActiveSession<'_>> {
        let mut person = self.act_as(SessionId::PERSON)?;
        person.inner.checkout = self.repo.here().id.clone();
        Ok(person)
    }

    /// Acts for a session that is not the caller, as a run does for its workers.
    pub fn act_as(&self, id: SessionId) -> Result<ActiveSession<'_>> {
        self.activate(sessions::get(&self.store, id)?, &Speaker::Session)
    }

    pub(super) fn activate(
        &self,
        session: Session,
        speaker: &Speaker,
    ) -> Result<ActiveSession<'_>> {
        let is_subagent = match speaker {
            Speaker::Session => false,
            Speaker::Subagent(_) => true,
            Speaker::MakerOf(call) => {
                marks::has(&self.store, session.id, Mark::SubagentCall(call))?
            }
        };
        Ok(ActiveSession { room: self, inner: session, is_subagent })
    }
}

impl ActiveSession<'_> {
    pub fn to_ref(&self) -> SessionRef {
        SessionRef::from(&self.inner)
    }

    pub fn into_inner(self) -> Session {
        self.inner
    }
}

impl Deref for ActiveSession<'_> {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.inner
    }
}
