//! Seats: sessions whose agent Huddle launches, once for each errand. A seat lasts for a whole run,
//! so the board and a council see one steady peer.

use super::{Member, Room};
use crate::agents::{Agent, Identity, Speaker};
use crate::error::{Error, Result};
use crate::git::{Branch, Checkout};
use crate::lock::Lock;
use crate::sessions::{self, LifeLock, SessionId, State};
use crate::team::run::{Phase, Run, Terms};
use crate::team::{Mate, shelf};
use crate::{claims, usage};

impl Room {
    /// Only one run goes on at a time, which also keeps a launched agent from starting another.
    pub fn lock_crew(&self) -> Result<Lock> {
        let lock = Lock::try_acquire(
            &self.repo.room_dir(),
            "crew",
            std::time::Duration::from_millis(200),
        )?;
        let lock = lock.ok_or_else(|| {
            Error::new("another `huddle join` or `huddle race` is running in this repository")
                .hint("wait for it, or stop it with Ctrl-C; `huddle view` shows what it is doing")
        })?;
        self.store.write(usage::stop_all)?;
        Ok(lock)
    }

    pub fn begin_run(&self, terms: Terms, target: Branch, phase: Phase) -> Result<Run> {
        self.store.write(|tx| {
            let id = shelf::reserve::<Run>(tx)?;
            let run = Run { id, terms, target, phase, seats: Vec::new(), council: None };
            shelf::save(tx, &run).map(|()| run)
        })
    }

    pub fn save_run(&self, run: &Run) -> Result<()> {
        self.store.write(|tx| shelf::save(tx, run))
    }

    /// Oldest first, over or not.
    pub fn runs(&self) -> Result<Vec<Run>> {
        shelf::all(&self.store)
    }

    /// Gives an agent a session, which lasts as long as `lock`: the one that it had in this run
    /// before, if it had one.
    pub fn seat(
        &self,
        run: &mut Run,
        agent: &dyn Agent,
        lock: &LifeLock,
        at: &Checkout,
    ) -> Result<Mate> {
        self.live_sessions()?;
        let identity = Identity::of_seat(agent, &lock.name());
        let earlier = run.seats.iter().find(|seat| seat.agent == identity.agent).map(|it| it.id);
        self.store.write(|tx| {
            let mut session = match earlier.and_then(|id| sessions::get(tx, id).ok()) {
                Some(session) => session,
                None => sessions::create(tx, &identity)?,
            };
            sessions::revive(tx, &mut session, &identity, &at.id)?;
            let mate = Mate::from(&sessions::update(tx, session.id, |it| it.state = State::Idle)?);
            run.seats.retain(|seat| seat.agent != mate.agent);
            run.seats.push(mate.clone());
            shelf::save(tx, run).map(|()| mate)
        })
    }

    pub fn member_with(&self, id: SessionId) -> Result<Member<'_>> {
        self.member(sessions::get(&self.store, id)?, &Speaker::Session)
    }
}

impl Member<'_> {
    /// Takes a seat to another checkout, where it holds the files of its tasks and nothing else.
    pub fn move_to(&mut self, checkout: &Checkout) -> Result<()> {
        self.go_idle()?;
        self.session = self.store().write(|tx| {
            for claim in claims::held_by(tx, self.id())? {
                claims::release(tx, &claim, self.id())?;
            }
            sessions::update(tx, self.id(), |it| it.checkout = checkout.id.clone())
        })?;
        self.store().write(|tx| self.room.in_scene(tx, self.id(), |scene| self.reclaim(tx, scene)))
    }

    /// A seat outlasts its agent's process.
    pub fn exit(mut self) -> Result<()> {
        if self.session.is_seat() { self.go_idle() } else { self.leave() }
    }
}
