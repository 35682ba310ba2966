//! The queue of landings, and clearing up after one that was killed.

use std::time::Duration;

use super::landing::Progress;
use super::{Member, PATIENCE, Room};
use crate::error::Result;
use crate::landing::{self, Landing, Stage};
use crate::lock::Lock;
use crate::worktree::Worktree;

const POLL: Duration = Duration::from_millis(50);

/// A place in the queue.
pub(super) struct Ticket {
    pub landing: Landing,
    pub lock: Lock,
}

impl Member<'_> {
    pub(super) fn wait_for_turn(
        &self,
        worktree: &Worktree,
        on_progress: &dyn Fn(Progress<'_>),
    ) -> Result<Ticket> {
        // Locked before the row is seen, or the next in line would take this one for dead.
        let ticket = self.store().write(|tx| {
            let landing = landing::enqueue(tx, worktree, self.id())?;
            let lock = Lock::acquire(&self.room.repo.room_dir(), &landing.lock_name(), PATIENCE)?;
            Ok(Ticket { landing, lock })
        })?;
        let mut told = Vec::new();
        loop {
            self.room.settle_landings()?;
            let mut ahead = landing::unfinished(self.store())?;
            ahead.retain(|other| other.id < ticket.landing.id);
            let behind: Vec<String> =
                ahead.iter().map(|other| other.worktree.to_string()).collect();
            if behind.is_empty() {
                return Ok(ticket);
            }
            if behind != told {
                on_progress(Progress::Waiting { behind: &behind });
                told = behind;
            }
            std::thread::sleep(POLL);
        }
    }
}

impl Room {
    /// Ends the landings whose process has gone. One that was moving its target had passed its
    /// tests, so it is finished if that is still possible.
    pub fn settle_landings(&self) -> Result<()> {
        let room_dir = self.repo.room_dir();
        for seen in landing::unfinished(&self.store)? {
            let name = seen.lock_name();
            let Some(lock) = Lock::try_acquire(&room_dir, &name, Duration::ZERO)? else { continue };
            // Read again, because it may have finished just before its lock came free.
            let mut now = landing::unfinished(&self.store)?.into_iter();
            if let Some(landing) = now.find(|landing| landing.id == seen.id) {
                let mut ticket = Ticket { landing, lock };
                if !self.finish_moving(&mut ticket).unwrap_or(false) {
                    self.close(&mut ticket.landing, Stage::Abandoned, Some("interrupted".into()))?;
                }
            }
            Lock::discard(&room_dir, &name);
        }
        Ok(())
    }

    pub(super) fn advance_to(&self, landing: &mut Landing, stage: Stage) -> Result<()> {
        landing.stage = stage;
        self.store.write(|tx| landing::save(tx, landing))
    }

    pub(super) fn close(
        &self,
        landing: &mut Landing,
        stage: Stage,
        problem: Option<String>,
    ) -> Result<()> {
        landing.problem = problem;
        self.advance_to(landing, stage)?;
        Lock::discard(&self.repo.room_dir(), &landing.lock_name());
        Ok(())
    }
}
