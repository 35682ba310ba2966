//! Waking an idle session for a direct note, through its agent's own channel.
//!
//! What wakes it is always the same fixed nudge. The note itself comes by the hook on that
//! prompt, labelled like any other.

use std::process::Stdio;
use std::time::Duration;

use super::Sharing;
use crate::agents::{self, WakeChannel};
use crate::error::Result;
use crate::events::{self, Event};
use crate::notes::inbox;
use crate::room::ActiveSession;
use crate::sessions::marks::{self, Mark};
use crate::sessions::{self, Listener, MAX_EXTENSIONS, Session, SessionState};
use crate::settings::Settings;
use crate::store::Db;

const POLL: Duration = Duration::from_millis(500);

/// When a session will hear a note that has just been queued for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    NextToolCall,
    OnWaking,
    NextPrompt,
    /// It is in a teammate's clone, whose room hands the note over.
    OverTheLink,
    WhenTheLinkIsBack,
}

impl<S> Sharing<'_, S> {
    /// When a note would reach the session. Call this before queueing the note, since a listener
    /// may wake the session at once.
    pub(in crate::room) fn arrival(&self, session: &Session, is_direct: bool) -> Arrival {
        let has_channel = || match channel(session) {
            Some(WakeChannel::Listener) => {
                Listener::exists(&self.room.repo.room_dir(), &session.name)
            }
            Some(WakeChannel::Command(command)) => {
                self.room.environment.find_program(command.get_program()).is_some()
            }
            None => false,
        };
        if let Some(member) = session.checkout.other_clone() {
            match member.parse().and_then(|it| self.room.is_linked_to(&it)) {
                Ok(true) => Arrival::OverTheLink,
                _ => Arrival::WhenTheLinkIsBack,
            }
        } else if session.state.is_working() {
            Arrival::NextToolCall
        } else if is_direct
            && self.may_wake(&self.room.store, session).unwrap_or(false)
            && has_channel()
        {
            Arrival::OnWaking
        } else {
            Arrival::NextPrompt
        }
    }

    /// Nudges the sessions that are woken by a command. This starts an agent's program, so it is
    /// for hooks and the person's own commands, and never for the Plug.
    pub fn wake_by_command(&self) -> Result<()> {
        if !self.room.settings.wake {
            return Ok(());
        }
        for session in sessions::live(&self.room.store)? {
            if let Some(WakeChannel::Command(mut command)) = channel(&session)
                && self.should_wake(&self.room.store, &session)?
                && self.room.environment.find_program(command.get_program()).is_some()
                && self.room.sessions().confirm_live(&session)?
                && self.spend_wake(&session)?
            {
                // In a process group of its own, so that it survives an agent that kills what its
                // hooks started.
                #[cfg(unix)]
                std::os::unix::process::CommandExt::process_group(&mut command, 0);
                drop(
                    command
                        .stdin(Stdio::null())
                        .stdout(Stdio::null())
                        .stderr(Stdio::null())
                        .spawn(),
                );
            }
        }
        Ok(())
    }

    fn may_wake(&self, db: &Db, session: &Session) -> Result<bool> {
        let is_allowed =
            self.room.settings.wake && session.guarded && session.extensions < MAX_EXTENSIONS;
        Ok(is_allowed
            && session.state == SessionState::Idle
            && !marks::has(db, session.id, Mark::Nudged)?)
    }

    fn should_wake(&self, db: &Db, session: &Session) -> Result<bool> {
        Ok(self.may_wake(db, session)? && inbox::direct_notes(db, session.id)? > 0)
    }

    /// Spends one of the session's wakes, unless another process has just done so.
    fn spend_wake(&self, session: &Session) -> Result<bool> {
        self.room.store.write(|tx| {
            if !self.should_wake(tx, &sessions::get(tx, session.id)?)? {
                return Ok(false);
            }
            sessions::update(tx, session.id, |session| session.extensions += 1)?;
            events::record(tx, session.id, &Event::Woken)?;
            marks::set(tx, session.id, Mark::Nudged)
        })
    }
}

impl Sharing<'_, &ActiveSession<'_>> {
    /// Blocks until the session should be woken, and returns true. Returns false if waking is off,
    /// another listener is waiting, or the session or the room has gone.
    pub fn wait_for_wake(&self) -> Result<bool> {
        let room = self.room;
        // The agent starts a listener at the end of every turn, and one is enough.
        let listener = if room.settings.wake {
            Listener::become_one(&room.repo.room_dir(), &self.session.name)?
        } else {
            None
        };
        while listener.is_some() && room.store.is_current() {
            let session = sessions::get(&self.room.store, self.session.id)?;
            if !room.sessions().confirm_live(&session)? {
                break;
            }
            if self.should_wake(&self.room.store, &session)? {
                // The person may have switched waking off since this began.
                return Ok(Settings::load(&room.repo, &self.room.environment).wake
                    && self.spend_wake(&session)?);
            }
            std::thread::sleep(POLL);
        }
        Ok(false)
    }
}

fn channel(session: &Session) -> Option<WakeChannel> {
    agents::find(session.agent.as_str())?.wake_channel(&session.key)
}
