//! Workers that are out of a run, for good or until a usage limit resets.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use super::events::RunEvent;
use super::{Crew, Worker};
use crate::error::Result;
use crate::ids::SessionId;
use crate::room::{ActiveSession, Room};
use crate::sys::lock::locked;
use crate::sys::time::Timestamp;

const POLL: Duration = Duration::from_millis(100);

/// When each worker that is away comes back, if it does. A session leaves and returns under this
/// lock, so that the two cannot cross.
#[derive(Default)]
pub(super) struct Absences(Mutex<BTreeMap<SessionId, Option<Timestamp>>>);

impl Absences {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<SessionId, Option<Timestamp>>> {
        locked(&self.0)
    }
}

impl Crew<'_> {
    pub(super) fn is_away(&self, worker: &Worker) -> bool {
        self.absences.lock().contains_key(&worker.session.id)
    }

    pub(super) fn return_time(&self, worker: &Worker) -> Option<Timestamp> {
        *self.absences.lock().get(&worker.session.id)?
    }

    pub(super) fn send_away(&self, worker: &Worker, until: Option<Timestamp>) {
        self.absences.lock().insert(worker.session.id, until);
    }

    /// Sends a worker away, unless it is the last and somebody's limit will reset. Then it stays, and
    /// this gives the first such time.
    pub(super) fn send_away_unless_last(
        &self,
        worker: &Worker,
        until: Option<Timestamp>,
    ) -> Option<Timestamp> {
        let mut absences = self.absences.lock();
        let is_last = absences.len() + 1 == self.workers.len();
        let first = absences.values().flatten().copied().chain(until).min().filter(|_| is_last);
        if first.is_none() {
            absences.insert(worker.session.id, until);
        }
        first
    }

    /// Ends the session of a worker that is away, which passes its tasks and reviews on.
    pub(super) fn leave_if_away(&self, session: &ActiveSession<'_>) -> Result<()> {
        let absences = self.absences.lock();
        if absences.contains_key(&session.id) { session.sessions().leave() } else { Ok(()) }
    }

    /// Brings back those whose limit has reset.
    pub(super) fn recall_workers(&self, room: &Room) -> Result<()> {
        let mut absences = self.absences.lock();
        for Worker { session, choice, lock, .. } in &self.workers {
            if absences.get(&session.id).is_some_and(|it| it.is_some_and(|at| at <= room.now())) {
                room.runs().recall_worker(session.id, (choice.agent, lock), &self.home)?;
                absences.remove(&session.id);
            }
        }
        Ok(())
    }

    /// Says until when it waits, and waits.
    pub(super) fn wait_for_reset(&self, room: &Room, until: Timestamp) -> Result<()> {
        let wait = until.since(room.now());
        self.notify(RunEvent::WaitingForReset { until: room.local_time(until)?, wait });
        while room.now() < until {
            self.cancel.check()?;
            std::thread::sleep(POLL);
        }
        Ok(())
    }
}
