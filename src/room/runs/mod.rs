//! What the room does for a run of `huddle join` or `huddle race`.
//!
//! A worker is a session whose agent Huddle launches. It lasts for a whole run, however often its
//! agent is launched, so the board and a council see one steady peer.

mod launches;
mod merge;
mod scratch;

pub use self::merge::finish_merge;
pub use self::scratch::{Baseline, ScratchWork};
use super::Room;
use crate::agents::{Agent, Identity};
use crate::board::run::{Run, RunOptions, RunPhase};
use crate::board::{SessionRef, store};
use crate::error::{Error, Result};
use crate::git::{Branch, Checkout};
use crate::sessions::{self, LifeLock, SessionState};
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
        let lock = Lock::try_acquire(
            &self.room.repo.room_dir(),
            "crew",
            std::time::Duration::from_millis(200),
        )?;
        let lock = lock.ok_or_else(|| {
            Error::new("another `huddle join` or `huddle race` is running in this repository")
                .hint("wait for it, or stop it with Ctrl-C; `huddle view` shows what it is doing")
        })?;
        self.room.store.write(usage::stop_all)?;
        Ok(lock)
    }

    pub fn begin_run(&self, terms: RunOptions, target: Branch, phase: RunPhase) -> Result<Run> {
        let run =
            |id| Run { id, options: terms, target, phase, workers: Vec::new(), council: None };
        self.room.store.write(|tx| store::create(tx, run))
    }

    pub fn save_run(&self, run: &Run) -> Result<()> {
        self.room.store.write(|tx| store::save(tx, run))
    }

    /// Oldest first, over or not.
    pub fn runs(&self) -> Result<Vec<Run>> {
        store::all(&self.room.store)
    }

    /// Gives an agent a session, which lasts as long as `lock`: the one that it had in this run
    /// before, if it had one.
    pub fn add_worker(
        &self,
        run: &mut Run,
        agent: &dyn Agent,
        lock: &LifeLock,
        at: &Checkout,
    ) -> Result<SessionRef> {
        self.room.sessions().refresh_live()?;
        let identity = Identity::of_worker(agent, &lock.name());
        let earlier = run.workers.iter().find(|seat| seat.agent == identity.agent).map(|it| it.id);
        self.room.store.write(|tx| {
            let mut session = match earlier.and_then(|id| sessions::get(tx, id).ok()) {
                Some(session) => session,
                None => sessions::create(tx, &identity)?,
            };
            sessions::revive(tx, &mut session, &identity, &at.id)?;
            let mate = SessionRef::from(&sessions::update(tx, session.id, |it| {
                it.state = SessionState::Idle;
            })?);
            run.workers.retain(|seat| seat.agent != mate.agent);
            run.workers.push(mate.clone());
            store::save(tx, run).map(|()| mate)
        })
    }
}
