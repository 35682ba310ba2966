//! Finds the session that a caller is, and registers a new one.

use std::time::Duration;

use super::Sessions;
use crate::agents::{Caller, Identity, Lineage, SessionKey};
use crate::error::Result;
use crate::ids::SessionId;
use crate::notes::inbox;
use crate::room::ActiveSession;
use crate::sessions::{self, Session, SessionState, conversations};
use crate::store::{Db, Tx};
use crate::sys::process::Process;

/// "Last seen" is only ever shown, so it need not cost a write on every call.
const SEEN_RESOLUTION: Duration = Duration::from_secs(5);

/// The way that a call reached Huddle.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    Hook,
    Plug,
    Shell,
}

impl<'a, S> Sessions<'a, S> {
    /// Finds the caller's session. Whichever call comes first registers it, or revives it.
    /// `lineage` is slow to find out, and is asked for only then.
    pub fn admit(
        &self,
        caller: &Caller,
        channel: Channel,
        lineage: impl FnOnce() -> Lineage,
    ) -> Result<ActiveSession<'a>> {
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
            && session.seen_at + SEEN_RESOLUTION > self.room.now()
            && conversations::is_remembered(&self.room.store, session.id, identity)?
        {
            return self.room.activate(session.clone(), &caller.speaker);
        }
        let lineage = if known.is_some() { Lineage::default() } else { lineage() };
        let launched_by =
            if known.is_some() { None } else { self.launcher_of(identity, &lineage)? };
        let session = self.room.store.write(|tx| {
            let session = match sessions::find(tx, identity)? {
                Some(session) => session,
                None => self.register(tx, identity, &lineage, launched_by)?,
            };
            conversations::remember(tx, session.id, identity)?;
            sessions::update(tx, session.id, |it| (it.host, it.guarded) = facts(it))
        })?;
        self.room.activate(session, &caller.speaker)
    }

    /// As [`Self::admit`], for calls that must not bring a session into being.
    pub fn recognise(&self, caller: &Caller) -> Result<Option<ActiveSession<'a>>> {
        let (store, identity) = (&self.room.store, &caller.identity);
        let Some(session) = sessions::find(store, identity)? else { return Ok(None) };
        // A subagent that used no tool is first heard of at its end.
        if identity.transcript.as_ref().is_some_and(|it| it.subagent.is_some())
            && !conversations::is_remembered(store, session.id, identity)?
        {
            store.write(|tx| conversations::remember(tx, session.id, identity))?;
        }
        self.room.activate(session, &caller.speaker).map(Some)
    }

    /// The session in the innermost of these nested `shells`, or with none, the person.
    pub fn admit_from_shell(
        &self,
        shells: &[Caller],
        lineage: impl FnOnce() -> Lineage,
    ) -> Result<ActiveSession<'a>> {
        match self.innermost(shells)?.map(|(caller, _)| caller).or(shells.first()) {
            Some(caller) => self.admit(caller, Channel::Shell, lineage),
            None => self.room.person(),
        }
    }

    /// The caller's live session. On the way, it ends a dead one whose pid or conversation the
    /// caller has now.
    fn known_session(&self, identity: &Identity) -> Result<Option<Session>> {
        if let Some(session) = sessions::find(&self.room.store, identity)?
            && (identity.host.is_some() && identity.host == session.host
                || self.confirm_live(&session)?)
        {
            return Ok(Some(session));
        }
        if let Some(earlier) = sessions::of_conversation(&self.room.store, identity)? {
            self.confirm_live(&earlier)?;
        }
        Ok(None)
    }

    fn register(
        &self,
        tx: &Tx<'_>,
        identity: &Identity,
        lineage: &Lineage,
        launched_by: Option<SessionId>,
    ) -> Result<Session> {
        let resumed =
            sessions::of_conversation(tx, identity)?.filter(|it| it.state == SessionState::Ended);
        let known = sessions::awaiting_agent(tx, &identity.agent, &lineage.ancestors)?.or(resumed);
        let mut session = known.map_or_else(|| sessions::create(tx, identity), Ok)?;
        session.launched_by = launched_by;
        sessions::revive(tx, &mut session, identity, &self.room.repo.here().id)?;
        inbox::catch_up(tx, session.id)?;
        Ok(session)
    }

    /// The session from whose shell a newcomer was launched.
    fn launcher_of(&self, newcomer: &Identity, lineage: &Lineage) -> Result<Option<SessionId>> {
        let mut outer: Vec<&Caller> = lineage.shells.iter().collect();
        // A hook inherits the variables of its own agent's shell too.
        outer.retain(|caller| {
            caller.identity.key != newcomer.key
                && !matches!(caller.identity.key, SessionKey::Latest(_))
        });
        let by_variables = self.innermost(outer)?.map(|(_, session)| session);
        let candidates = by_variables.into_iter().chain(launchers_by_ancestry(
            &self.room.store,
            newcomer,
            &lineage.ancestors,
        )?);
        Ok(candidates.max_by_key(|session| session.joined_at).map(|session| session.id))
    }

    /// Of the sessions that nested shells' variables point to, the inner one joined last.
    fn innermost<'c>(
        &self,
        callers: impl IntoIterator<Item = &'c Caller>,
    ) -> Result<Option<(&'c Caller, Session)>> {
        let mut known = Vec::new();
        for caller in callers {
            known.extend(
                sessions::find(&self.room.store, &caller.identity)?
                    .map(|session| (caller, session)),
            );
        }
        Ok(known.into_iter().max_by_key(|(_, session)| session.joined_at))
    }
}

/// An agent overwrites the variables of an outer copy of itself, but not its own ancestry.
fn launchers_by_ancestry(
    db: &Db,
    newcomer: &Identity,
    ancestors: &[Process],
) -> Result<Vec<Session>> {
    // Past the newcomer's own process, and the shell that started it.
    let above = || ancestors.iter().skip_while(|process| Some(**process) != newcomer.host).skip(2);
    let mut outer = sessions::live(db)?;
    outer.retain(|session| {
        matches!(session.key, SessionKey::Pid(_))
            && above().any(|process| Some(*process) == session.host)
    });
    Ok(outer)
}
