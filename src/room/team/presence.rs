//! Which sessions each clone has, and what they hold. A teammate's claims warn, and never stop.

use std::collections::{BTreeMap, HashMap};

use super::{Teams, not_allowed};
use crate::board::run::Run;
use crate::board::store;
use crate::claims::{self, NewClaim, Origin, Pattern, Target};
use crate::error::Result;
use crate::git::{CheckoutId, Repo, RepoPath};
use crate::ids::{MemberName, SessionId, TeamName};
use crate::notes::inbox;
use crate::sessions::marks::{self, Mark};
use crate::sessions::{self, Session, SessionState};
use crate::store::{Db, Tx};
use crate::team::protocol::PeerState;
use crate::team::{Team, members};
use crate::{notices, text};

const MAX_SESSIONS: usize = 64;
/// Of one session.
const MAX_FILES: usize = 200;
const MAX_RECEIPTS: usize = 200;
const TASK_WIDTH: usize = 160;

/// What git has said of each claimed path, so that it is asked only about a new one.
#[derive(Default)]
pub struct IgnoredFiles(HashMap<Target, bool>);

impl IgnoredFiles {
    /// Gives the patterns of the rest. Resources are left out too.
    fn leave_out(&mut self, repo: &Repo, targets: Vec<Target>) -> Result<Vec<Pattern>> {
        let mut unknown: BTreeMap<&CheckoutId, Vec<(&Target, &RepoPath)>> = BTreeMap::new();
        for target in targets.iter().filter(|it| !self.0.contains_key(it)) {
            if let Target::Paths { checkout, pattern } = target {
                unknown.entry(checkout).or_default().push((target, pattern.base()));
            }
        }
        for (id, paths) in unknown {
            let Some(checkout) = repo.checkout(id) else { continue };
            let ignored =
                checkout.ignored(paths.iter().map(|(_, path)| *path).filter(|it| !it.is_root()))?;
            self.0.extend(
                paths.into_iter().map(|(target, path)| (target.clone(), ignored.contains(path))),
            );
        }
        let shown = targets.into_iter().filter(|target| self.0.get(target) == Some(&false));
        Ok(shown
            .filter_map(
                |it| if let Target::Paths { pattern, .. } = it { Some(pattern) } else { None },
            )
            .collect())
    }
}

impl<S> Teams<'_, S> {
    pub fn own_presence(&self, team: &Team, ignored: &mut IgnoredFiles) -> Result<Vec<PeerState>> {
        let (db, mut live) = (&self.room.store, self.room.sessions().refresh_live()?);
        // The host would wait for the workers of a guest's own run, as for any session.
        if !team.is_host() && live.iter().any(Session::is_worker) {
            let mut runs = store::all::<Run>(db)?;
            runs.retain(|run| run.options.works_for_host);
            live.retain(|it| {
                !it.is_worker() || runs.iter().any(|run| run.workers.contains(&it.into()))
            });
        }
        let state_of = |session: Session| {
            let mut targets: Vec<_> =
                claims::held_by(db, session.id)?.into_iter().map(|it| it.target).collect();
            targets.truncate(MAX_FILES);
            Ok(PeerState {
                name: team.name_of(&session.name)?,
                state: session.state,
                is_guarded: session.guarded,
                task: session.task,
                progress: session.progress,
                files: ignored.leave_out(&self.room.repo, targets)?,
                has_read: inbox::lately_read(db, session.id)?,
            })
        };
        let mut states =
            live.into_iter().take(MAX_SESSIONS - 1).map(state_of).collect::<Result<Vec<_>>>()?;
        let (name, has_read) =
            (TeamName::person_of(&team.name), inbox::lately_read(db, SessionId::PERSON)?);
        let (state, is_guarded, task, progress, files) =
            (SessionState::Ended, false, None, None, Vec::new());
        states.push(PeerState { name, state, is_guarded, task, progress, files, has_read });
        Ok(states)
    }

    /// Makes a member's sessions here what it says that they are. Gives what is fit to pass on.
    pub fn take_presence(
        &self,
        member: &MemberName,
        mut states: Vec<PeerState>,
    ) -> Result<Vec<PeerState>> {
        let is_its_own = |it: &PeerState| {
            it.name.member == *member && it.name.is_person() == (it.state == SessionState::Ended)
        };
        if states.len() > MAX_SESSIONS || !states.iter().all(is_its_own) {
            return Err(not_allowed());
        }
        for state in &mut states {
            for words in [&mut state.task, &mut state.progress] {
                *words = words.as_deref().and_then(|it| text::headline(it, TASK_WIDTH));
            }
            state.has_read.truncate(MAX_RECEIPTS);
            state.files.truncate(MAX_FILES);
            state.files.retain(Pattern::is_well_formed);
        }
        self.room.store.write(|tx| {
            if members::find(tx, member)?.is_none() {
                return Ok(());
            }
            let mut gone = sessions_of(tx, member)?;
            for state in &states {
                let session = sessions::remote::find_or_add(tx, &state.name)?;
                gone.retain(|it| it.id != session.id);
                self.update_session(tx, session, state)?;
            }
            gone.iter().try_for_each(|session| end(tx, session))
        })?;
        Ok(states)
    }

    /// Ends the sessions of those whose link has been down for too long, and gives their names.
    pub fn expire_absent(&self) -> Result<Vec<MemberName>> {
        let (db, limit) = (&self.room.store, self.room.settings.limits.absence.duration());
        let mut absent = members::all(db)?;
        absent.retain(|member| !member.is_linked && member.since + limit <= self.room.now());
        for member in &absent {
            if !sessions_of(db, &member.name)?.is_empty() {
                db.write(|tx| end_sessions_of(tx, &member.name))?;
            }
        }
        self.room.board().apply_timeouts()?;
        Ok(absent.into_iter().map(|member| member.name).collect())
    }

    fn update_session(&self, tx: &Tx<'_>, known: Session, state: &PeerState) -> Result<()> {
        state.has_read.iter().try_for_each(|note| inbox::mark_read(tx, known.id, *note))?;
        if state.name.is_person() {
            return Ok(());
        }
        if known.state == SessionState::Ended {
            sessions::remote::arrive(tx, known.id, state.state)?;
        }
        let now = (state.state, state.is_guarded, state.task.clone(), state.progress.clone());
        let mut session = known.clone();
        if now != (known.state, known.guarded, known.task, known.progress) {
            session = sessions::update(tx, known.id, |it| {
                (it.state, it.guarded, it.task, it.progress) = now;
            })?;
        }

        let target = |it: &Pattern| Target::Paths {
            checkout: session.checkout.clone(),
            pattern: it.clone(),
        };
        let mut new: Vec<Target> = state.files.iter().map(target).collect();
        for claim in claims::held_by(tx, session.id)? {
            match new.iter().position(|it| *it == claim.target) {
                Some(place) => drop(new.remove(place)),
                None => claims::supersede(tx, &claim)?,
            }
        }
        new.iter().try_for_each(|target| self.add_claim(tx, &session, target))
    }

    /// Its own room has told the teammate's session of whoever here was known to be in the file.
    fn add_claim(&self, tx: &Tx<'_>, session: &Session, target: &Target) -> Result<()> {
        let (case, topic) = (self.room.case, &target.to_string());
        for claim in claims::overlapping(tx, target, case)? {
            let is_here = claim.target.checkout().is_some_and(|it| it.other_clone().is_none());
            if is_here && marks::set(tx, claim.session, Mark::Told { about: session.id, topic })? {
                inbox::notify(tx, claim.session, &notices::also_elsewhere(session, target))?;
            }
        }
        // As an explicit one, it lasts until its own room says that it is over.
        let origin = Origin::Explicit;
        claims::add(tx, &NewClaim { session: session.id, target, origin, reason: None }, case)
    }
}

pub(super) fn end_sessions_of(tx: &Tx<'_>, member: &MemberName) -> Result<()> {
    sessions_of(tx, member)?.iter().try_for_each(|session| end(tx, session))
}

fn sessions_of(db: &Db, member: &MemberName) -> Result<Vec<Session>> {
    let mut live = sessions::remote::live(db)?;
    live.retain(|session| session.checkout == member.checkout());
    Ok(live)
}

fn end(tx: &Tx<'_>, session: &Session) -> Result<()> {
    claims::held_by(tx, session.id)?.iter().try_for_each(|claim| claims::supersede(tx, claim))?;
    marks::forget_all_of(tx, session.id)?;
    sessions::update(tx, session.id, |it| it.state = SessionState::Ended).map(drop)
}
