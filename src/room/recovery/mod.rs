//! Uncommitted work by session: listing, committing, undoing and restoring it.

mod apply;
mod assign;
mod changes;
mod commit;
mod diff;
mod losses;
mod restore;
mod undo;

use std::collections::BTreeSet;

pub use self::apply::{Rewrite, restage};
pub use self::changes::OwnedChange;
pub use self::commit::CommitOutcome;
pub use self::restore::StoredVersion;
use super::{ActiveSession, Room};
use crate::error::{Error, ErrorKind, Result};
use crate::ids::{SessionId, SessionName};
use crate::sessions::{self, Session};
use crate::text;

/// The sessions' uncommitted work.
pub struct Recovery<'a, S = ()> {
    pub(super) room: &'a Room,
    pub(super) session: S,
}

impl<S> Recovery<'_, S> {
    /// Journals the last edits of sessions that have vanished, and what commands have done so far.
    fn refresh(&self) -> Result<()> {
        self.room.sessions().refresh_live()?;
        match self.room.checkpoints().catch_up() {
            // A sandbox may let a command read the room, and no more.
            Err(error) if error.kind == ErrorKind::RoomReadOnly => Ok(()),
            caught_up => caught_up,
        }
    }

    /// The session with this name, which may have ended.
    pub fn require_named(&self, name: &str) -> Result<Session> {
        if let Some(session) = sessions::named(&self.room.store, name)? {
            session.require_local()?;
            self.room.sessions().confirm_live(&session)?;
            return Ok(session);
        }
        let name = text::headline(name, 40).unwrap_or_default();
        Err(Error::new(format!("no session is called `{name}`")).hint(self.who_has_work()?))
    }

    pub fn who_has_work(&self) -> Result<String> {
        let changes = self.changes()?.into_iter();
        let authors: BTreeSet<SessionName> =
            changes.flat_map(|it| it.also.into_iter().chain([it.owner.name])).collect();
        Ok(match text::list(authors, 20) {
            names if names.is_empty() => "nobody has uncommitted work".to_owned(),
            names => format!("those with uncommitted work are {names}"),
        })
    }
}

impl Recovery<'_, &ActiveSession<'_>> {
    /// The named session. From an agent's shell that must be its own, or this would be a way
    /// round the guard.
    pub(super) fn require_own_or_any(&self, name: &str, verb: &str) -> Result<Session> {
        let session = self.require_named(name)?;
        if session.id != self.session.id && self.session.id != SessionId::PERSON {
            return Err(Error::new(format!(
                "only the user can {verb} {}'s work",
                session.name.to_model()
            ))
            .hint(format!(
                "ask the user to run this in their own terminal; your own name is {}",
                self.session.name
            )));
        }
        Ok(session)
    }
}
