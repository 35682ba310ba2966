//! The queue of landings, and clearing up after one that was killed.

use std::time::Duration;

use super::Worktrees;
use super::land_request::LandProgress;
use crate::error::Result;
use crate::landing::{self, Landing, LandingStage};
use crate::room::{ActiveSession, BUSY_TIMEOUT};
use crate::sys::lock::Lock;
use crate::worktree::Worktree;

const POLL: Duration = Duration::from_millis(50);

/// A landing in the queue, with the lock that shows that its process is alive.
pub(super) struct QueuePlace {
    pub landing: Landing,
    pub lock: Lock,
}

impl Worktrees<'_, &ActiveSession<'_>> {
    pub(super) fn wait_for_turn(
        &self,
        worktree: &Worktree,
        on_progress: &dyn Fn(LandProgress<'_>),
    ) -> Result<QueuePlace> {
        // Take the lock before the row is committed, or the next in line would think that this
        // landing had been killed.
        let queued = self.room.store.write(|tx| {
            let landing = landing::enqueue(tx, worktree, self.session.id)?;
            let lock =
                Lock::acquire(&self.room.repo.room_dir(), &landing.lock_name(), BUSY_TIMEOUT)?;
            Ok(QueuePlace { landing, lock })
        })?;
        let mut told = Vec::new();
        loop {
            self.finish_interrupted_landings()?;
            let mut ahead = landing::unfinished(&self.room.store)?;
            ahead.retain(|other| other.id < queued.landing.id);
            let behind: Vec<String> =
                ahead.iter().map(|other| other.worktree.to_string()).collect();
            if behind.is_empty() {
                return Ok(queued);
            }
            if behind != told {
                on_progress(LandProgress::Waiting { behind: &behind });
                told = behind;
            }
            std::thread::sleep(POLL);
        }
    }
}

impl<S> Worktrees<'_, S> {
    /// Ends the landings whose process has gone. One that was moving its target had passed its
    /// tests, so it is finished if that is still possible.
    pub fn finish_interrupted_landings(&self) -> Result<()> {
        let room_dir = self.room.repo.room_dir();
        for seen in landing::unfinished(&self.room.store)? {
            let name = seen.lock_name();
            let Some(lock) = Lock::try_acquire(&room_dir, &name, Duration::ZERO)? else { continue };
            // Read again, because it may have finished just before its lock came free.
            let mut now = landing::unfinished(&self.room.store)?.into_iter();
            if let Some(landing) = now.find(|landing| landing.id == seen.id) {
                let mut queued = QueuePlace { landing, lock };
                if !self.finish_moving(&mut queued).unwrap_or(false) {
                    self.close_landing(
                        &mut queued.landing,
                        LandingStage::Abandoned,
                        Some("interrupted".into()),
                    )?;
                }
            }
            Lock::discard(&room_dir, &name);
        }
        Ok(())
    }

    pub(super) fn set_stage(&self, landing: &mut Landing, stage: LandingStage) -> Result<()> {
        landing.stage = stage;
        self.room.store.write(|tx| landing::save(tx, landing))
    }

    pub(super) fn close_landing(
        &self,
        landing: &mut Landing,
        stage: LandingStage,
        problem: Option<String>,
    ) -> Result<()> {
        landing.problem = problem;
        self.set_stage(landing, stage)?;
        Lock::discard(&self.room.repo.room_dir(), &landing.lock_name());
        Ok(())
    }
}
