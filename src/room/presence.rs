//! Which session a caller is, and which sessions are still there.

use std::time::Duration;

use super::{Member, Room};
use crate::agents::{self, Caller, Identity, SessionKey, Speaker};
use crate::error::{Error, Result};
use crate::notes::inbox;
use crate::sessions::marks::{self, Mark};
use crate::sessions::{self, Session, SessionId, State};
use crate::store::{Db, Tx};
use crate::time::Timestamp;
use crate::{process, text};

/// "Last seen" is only ever shown, so it need not cost a write on every call.
const SEEN_RESOLUTION: Duration = Duration::from_secs(5);

/// The way that a call reached Huddle.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    Hook,
    Plug,
    Shell,
}

impl Room {
    /// Finds the caller's session. Whichever call comes first registers it, or revives it.
    pub fn admit(&self, caller: &Caller, channel: Channel) -> Result<Member<'_>> {
        let identity = &caller.identity;
        let known = self.known_session(identity)?;
        // A shell may be sandboxed, and what it sees of processes is then not to be trusted.
        let is_sure = channel != Channel::Shell && !matches!(identity.key, SessionKey::Latest(_));
        let facts = |session: &Session| {
            let host = identity.host.filter(|_| is_sure).or(session.host);
            (host, session.guarded || channel == Channel::Hook)
        };
        // Most calls change nothing, and take no lock.
        if let Some(session) = &known
            && facts(session) == (session.host, session.guarded)
            && session.seen_at + SEEN_RESOLUTION > Timestamp::now()
            && sessions::remembers_conversation(&self.store, session.id, identity)?
        {
            return self.member(session.clone(), &caller.speaker);
        }
        let launched_by = if known.is_some() { None } else { self.launcher_of(identity)? };
        let session = self.store.write(|tx| {
            let session = match sessions::find(tx, identity)? {
                Some(session) => session,
                None => self.register(tx, identity, launched_by)?,
            };
            sessions::remember_conversation(tx, session.id, identity)?;
            sessions::update(tx, session.id, |it| (it.host, it.guarded) = facts(it))
        })?;
        self.member(session, &caller.speaker)
    }

    /// As [`Self::admit`], for calls that must not bring a session into being.
    pub fn recognise(&self, caller: &Caller) -> Result<Option<Member<'_>>> {
        let session = sessions::find(&self.store, &caller.identity)?;
        session.map(|session| self.member(session, &caller.speaker)).transpose()
    }

    /// The session whose shell this process runs in, or else the person.
    pub fn admit_from_shell(&self) -> Result<Member<'_>> {
        let callers = agents::shell_callers();
        match self.innermost(&callers)?.map(|(caller, _)| caller).or(callers.first()) {
            Some(caller) => self.admit(caller, Channel::Shell),
            None => self.person(),
        }
    }

    /// The agents' live sessions, once those that have vanished are ended.
    pub fn live_sessions(&self) -> Result<Vec<Session>> {
        let mut live = Vec::new();
        for session in sessions::live(&self.store)? {
            if self.is_still_there(&session)? {
                live.push(session);
            }
        }
        Ok(live)
    }

    /// Whether a session is live. One that has vanished is ended on the spot.
    pub(super) fn is_still_there(&self, session: &Session) -> Result<bool> {
        if session.state == State::Ended {
            return Ok(false);
        }
        if session.has_vanished(&self.repo.room_dir()) {
            self.member(session.clone(), &Speaker::Session)?.leave()?;
            return Ok(false);
        }
        Ok(true)
    }

    /// The live session, or the person, that a name means.
    pub(super) fn require_present(&self, name: &str) -> Result<Session> {
        let problem = match sessions::named(&self.store, name)? {
            Some(session) if self.is_still_there(&session)? => return Ok(session),
            Some(session) => format!("{} has ended", session.name),
            None => {
                format!("nobody here is called `{}`", text::headline(name, 40).unwrap_or_default())
            }
        };
        let live = self.live_sessions()?;
        let names = live.iter().map(|session| session.name.as_str());
        Err(Error::new(problem).hint(if live.is_empty() {
            "no agent is open in this repository; open one first".to_owned()
        } else {
            format!("choose from {}", text::list(names.chain(["you"]), 30))
        }))
    }

    pub(super) fn member(&self, session: Session, speaker: &Speaker) -> Result<Member<'_>> {
        let is_subagent = match speaker {
            Speaker::Session => false,
            Speaker::Subagent(_) => true,
            Speaker::MakerOf(call) => {
                marks::has(&self.store, session.id, Mark::SubagentCall(call))?
            }
        };
        Ok(Member { room: self, session, is_subagent })
    }

    /// The caller's live session. On the way, it ends a dead one whose pid or conversation the
    /// caller has now.
    fn known_session(&self, identity: &Identity) -> Result<Option<Session>> {
        if let Some(session) = sessions::find(&self.store, identity)?
            && (identity.host.is_some() && identity.host == session.host
                || self.is_still_there(&session)?)
        {
            return Ok(Some(session));
        }
        if let Some(earlier) = sessions::of_conversation(&self.store, identity)? {
            self.is_still_there(&earlier)?;
        }
        Ok(None)
    }

    fn register(
        &self,
        tx: &Tx<'_>,
        identity: &Identity,
        launched_by: Option<SessionId>,
    ) -> Result<Session> {
        let mut session = match sessions::of_conversation(tx, identity)? {
            Some(resumed) if resumed.state == State::Ended => resumed,
            _ => sessions::create(tx, identity)?,
        };
        session.launched_by = launched_by;
        sessions::revive(tx, &mut session, identity, &self.repo.here().id)?;
        inbox::catch_up(tx, session.id)?;
        Ok(session)
    }

    /// The session from whose shell a newcomer was launched.
    fn launcher_of(&self, newcomer: &Identity) -> Result<Option<SessionId>> {
        let mut outer = agents::shell_callers();
        // A hook inherits the variables of its own agent's shell too.
        outer.retain(|caller| {
            caller.identity.key != newcomer.key
                && !matches!(caller.identity.key, SessionKey::Latest(_))
        });
        let by_variables = self.innermost(&outer)?.map(|(_, session)| session);
        let candidates =
            by_variables.into_iter().chain(launchers_by_ancestry(&self.store, newcomer)?);
        Ok(candidates.max_by_key(|session| session.joined_at).map(|session| session.id))
    }

    /// Of the sessions that nested shells' variables point to, the inner one joined last.
    fn innermost<'c>(&self, callers: &'c [Caller]) -> Result<Option<(&'c Caller, Session)>> {
        let mut known = Vec::new();
        for caller in callers {
            known.extend(
                sessions::find(&self.store, &caller.identity)?.map(|session| (caller, session)),
            );
        }
        Ok(known.into_iter().max_by_key(|(_, session)| session.joined_at))
    }
}

/// An agent overwrites the variables of an outer copy of itself, but not its own ancestry.
fn launchers_by_ancestry(db: &Db, newcomer: &Identity) -> Result<Vec<Session>> {
    let mut outer = sessions::live(db)?;
    outer.retain(|session| matches!(session.key, SessionKey::Pid(_)));
    if !outer.is_empty() {
        // Past the newcomer's own process, and the shell that started it.
        let ancestors = process::ancestors().map(|ancestor| Some(ancestor.process));
        let above: Vec<_> =
            ancestors.skip_while(|process| *process != newcomer.host).skip(2).collect();
        outer.retain(|session| above.contains(&session.host));
    }
    Ok(outer)
}
