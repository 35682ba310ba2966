//! What the room does for a run: a `huddle join`, `race`, `run` or `eval`.
//!
//! A worker is a session whose agent Huddle launches. It lasts for a whole run, however often its
//! agent is launched, so the board and a council see one steady peer.

mod diffs;
mod launches;
mod merge;
mod scratch;
mod verdicts;

pub use self::diffs::ChangedText;
pub use self::merge::finish_merge;
pub use self::scratch::{Baseline, ScratchWork};
use super::Room;
use crate::agents::{Agent, Identity};
use crate::board::run::{Run, RunOptions, RunPhase};
use crate::board::{SessionRef, store};
use crate::error::{Error, Result};
use crate::git::{Branch, Checkout};
use crate::ids::SessionId;
use crate::sessions::{self, LifeLock, Session, SessionState};
use crate::store::Tx;
use crate::sys::lock::Lock;
use crate::usage;

/// The room's runs and their launches.
pub struct Runs<'a, S = ()> {
    pub(super) room: &'a Room,
    pub(super) session: S,
}

impl<S> Runs<'_, S> {
    /// Only one run goes on at a time, which also keeps a launched agent from starting another.
    pub fn lock_crew(&self) -> Result<Lock> {
        let lock = self.try_lock("crew")?.ok_or_else(|| {
            Error::new("another crew is running in this repository")
                .hint("wait for it, or stop it with Ctrl-C; `huddle view` shows what it is doing")
        })?;
        self.room.store.write(usage::stop_all)?;
        Ok(lock)
    }

    /// One question at a time is answered, beside any run.
    pub fn lock_question(&self) -> Result<Lock> {
        self.try_lock("question")?.ok_or_else(|| {
            Error::new("another question is being answered").hint("ask again once it has been")
        })
    }

    fn try_lock(&self, name: &str) -> Result<Option<Lock>> {
        Lock::try_acquire(&self.room.repo.room_dir(), name, std::time::Duration::from_millis(200))
    }

    pub fn begin_run(&self, terms: RunOptions, target: Branch, phase: RunPhase) -> Result<Run> {
        let (workers, council, trials) = Default::default();
        let run = |id| Run { id, options: terms, target, phase, workers, council, trials };
        self.room.store.write(|tx| store::create(tx, run))
    }

    pub fn save_run(&self, run: &Run) -> Result<()> {
        self.room.store.write(|tx| store::save(tx, run))
    }

    /// Oldest first, over or not.
    pub fn runs(&self) -> Result<Vec<Run>> {
        store::all(&self.room.store)
    }

    /// Gives an agent a session, which lasts as long as `lock`: one that it had in this run before,
    /// unless each of those is `in_use`.
    pub fn add_worker(
        &self,
        run: &mut Run,
        (agent, lock): (&dyn Agent, &LifeLock),
        in_use: &[SessionId],
        at: &Checkout,
    ) -> Result<SessionRef> {
        self.room.sessions().refresh_live()?;
        let identity = Identity::of_worker(agent, &lock.name());
        let is_free = |it: &&SessionRef| it.agent == identity.agent && !in_use.contains(&it.id);
        let earlier = run.workers.iter().find(is_free).map(|it| it.id);
        self.room.store.write(|tx| {
            let session = match earlier.and_then(|id| sessions::get(tx, id).ok()) {
                Some(session) => session,
                None => sessions::create(tx, &identity)?,
            };
            let worker = seat(tx, session, &identity, at)?;
            run.workers.retain(|it| Some(it.id) != earlier);
            run.workers.push(worker.clone());
            store::save(tx, run).map(|()| worker)
        })
    }

    /// Brings back a worker that has left for a while.
    pub fn recall_worker(
        &self,
        id: SessionId,
        (agent, lock): (&dyn Agent, &LifeLock),
        at: &Checkout,
    ) -> Result<()> {
        let identity = Identity::of_worker(agent, &lock.name());
        self.room.store.write(|tx| seat(tx, sessions::get(tx, id)?, &identity, at)).map(drop)
    }
}

fn seat(
    tx: &Tx<'_>,
    mut session: Session,
    identity: &Identity,
    at: &Checkout,
) -> Result<SessionRef> {
    sessions::revive(tx, &mut session, identity, &at.id)?;
    Ok(SessionRef::from(&sessions::update(tx, session.id, |it| it.state = SessionState::Idle)?))
}
