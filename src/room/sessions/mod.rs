//! Which session a caller is, which sessions are live, and how one leaves.

mod identity;

pub use self::identity::Channel;
use super::{ActiveSession, Room};
use crate::agents::Speaker;
use crate::error::{Error, Result};
use crate::git::Checkout;
use crate::notes::inbox;
use crate::sessions::{self, FirstTry, Listener, Session, SessionState, marks};
use crate::team::members;
use crate::{claims, text};

/// The sessions in the room.
pub struct Sessions<'a, S = ()> {
    pub(super) room: &'a Room,
    pub(super) session: S,
}

impl<S> Sessions<'_, S> {
    /// The agents' live sessions, once those that have vanished are ended.
    pub fn refresh_live(&self) -> Result<Vec<Session>> {
        let mut live = Vec::new();
        for session in sessions::live(&self.room.store)? {
            if self.confirm_live(&session)? {
                live.push(session);
            }
        }
        Ok(live)
    }

    /// As [`Self::refresh_live`], and then those in teammates' clones.
    pub(super) fn refresh_team(&self) -> Result<Vec<Session>> {
        Ok([self.refresh_live()?, sessions::remote::live(&self.room.store)?].concat())
    }

    /// As [`Self::refresh_live`], but it leaves those that have vanished, and so needs no lock.
    pub(super) fn live(&self) -> Result<Vec<Session>> {
        let mut live = sessions::live(&self.room.store)?;
        live.retain(|session| session.is_live(&self.room.repo.room_dir()));
        Ok(live)
    }

    /// Whether a session is live. One that has vanished is ended on the spot.
    pub(super) fn confirm_live(&self, session: &Session) -> Result<bool> {
        if session.state == SessionState::Ended {
            return Ok(false);
        }
        if session.has_vanished(&self.room.repo.room_dir()) {
            self.room.activate(session.clone(), &Speaker::Session)?.sessions().leave()?;
            return Ok(false);
        }
        Ok(true)
    }

    /// The live session in this clone, or the person, that a name means.
    pub(super) fn require_present(&self, name: &str) -> Result<Session> {
        let session = self.require_in_team(name)?;
        session.require_local().map(|()| session)
    }

    /// As [`Self::require_present`], in any clone of the team.
    pub(super) fn require_in_team(&self, name: &str) -> Result<Session> {
        let problem = match sessions::named(&self.room.store, name)? {
            Some(session) if self.confirm_live(&session)? => return Ok(session),
            Some(session) => format!("{} has ended", session.name),
            None => {
                format!("nobody here is called `{}`", text::headline(name, 40).unwrap_or_default())
            }
        };
        let live = self.refresh_team()?;
        let members = members::all(&self.room.store)?;
        let names =
            live.iter().map(|it| it.name.as_str()).chain(members.iter().map(|it| it.name.as_str()));
        Err(Error::new(problem).hint(if live.is_empty() && members.is_empty() {
            "no agent is open in this repository; open one first".to_owned()
        } else {
            format!("choose from {}", text::list(names.chain(["you"]), 30))
        }))
    }

    pub(super) fn in_checkout(&self, checkout: &Checkout) -> Result<Vec<Session>> {
        let mut sessions = self.refresh_live()?;
        sessions.retain(|session| session.checkout == checkout.id);
        Ok(sessions)
    }
}

impl Sessions<'_, &ActiveSession<'_>> {
    /// Ends the session, which frees all that it holds at once.
    pub fn leave(self) -> Result<()> {
        // A session must be able to end even where git fails.
        drop(self.session.recorder().finish_open_calls());
        FirstTry::forget_all(&self.room.repo.room_dir(), &self.session.name);
        self.room.store.write(|tx| {
            // It may have been resumed, in another process, since it was found to have vanished.
            if sessions::get(tx, self.session.id)?.joined_at != self.session.joined_at {
                return Ok(());
            }
            for claim in claims::held_by(tx, self.session.id)? {
                claims::release(tx, &claim, self.session.id)?;
            }
            marks::forget_all_of(tx, self.session.id)?;
            Listener::dismiss(&self.room.repo.room_dir(), &self.session.name);
            sessions::heads::forget(tx, self.session.id)?;
            inbox::drop_notices(tx, self.session.id)?;
            sessions::update(tx, self.session.id, |session| session.state = SessionState::Ended)
                .map(drop)
        })
    }
}
