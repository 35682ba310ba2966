//! Checkpoints bring the journal up to date with a checkout, whatever has changed it.
//!
//! One is taken before and after each command that may write. It has two halves. The *scan* asks
//! git what is dirty and compares each file's stat with the last checkpoint's; it writes nothing.
//! The *save* reads the files that differ, works out who changed each, and journals them in short
//! transactions. Checkpoints may run at once: one that finds itself overtaken scans again.

mod authors;
mod change;
mod entry;
mod holders;
mod save;
mod scan;

use self::authors::Ending;
pub(super) use self::scan::Scan;
use super::Room;
use crate::error::Result;
use crate::git::{Checkout, Location};
use crate::journal::checkpoints;
use crate::journal::commands::{self, RunningCommand};
use crate::journal::pending_edits::ToolOutcome;

/// The checkouts' timelines.
pub struct Checkpoints<'a> {
    pub(super) room: &'a Room,
}

impl Checkpoints<'_> {
    /// Takes a checkpoint that is not at either end of a command.
    pub(super) fn take(&self, checkout: &Checkout) -> Result<()> {
        self.finish(self.scan(checkout)?, Ending::default(), &|_| false).map(drop)
    }

    /// Journals what running commands have changed so far, and what there was no time to read.
    pub(super) fn catch_up(&self) -> Result<()> {
        for checkout in self.room.repo.checkouts() {
            let db = &self.room.store;
            if !commands::running_in(db, &checkout.id)?.is_empty()
                || checkpoints::has_unread_work(db, &checkout.id)?
            {
                self.take(&checkout)?;
            }
        }
        Ok(())
    }

    /// Finishes the checkpoint before a command, which names or would destroy the files `at_risk`.
    /// Gives the files that there was no time to save.
    pub(super) fn before_command(
        &self,
        scan: Scan,
        at_risk: &dyn Fn(&Location) -> bool,
    ) -> Result<Vec<Location>> {
        self.finish(scan, Ending::default(), at_risk)
    }

    /// Takes the checkpoint after `commands`, which must still be listed as running.
    pub(super) fn after_commands(
        &self,
        checkout: &Checkout,
        commands: &[RunningCommand],
        outcome: ToolOutcome,
    ) -> Result<()> {
        let ending = Ending { commands, have_run: outcome == ToolOutcome::Ran };
        self.finish(self.scan(checkout)?, ending, &|_| false).map(drop)
    }

    fn finish(
        &self,
        mut scan: Scan,
        ending: Ending<'_>,
        at_risk: &dyn Fn(&Location) -> bool,
    ) -> Result<Vec<Location>> {
        let mut budget = save::TimeBudget::new(self.room);
        loop {
            if let Some(unread) = self.save(&scan, ending, at_risk, &budget)? {
                return Ok(unread);
            }
            budget.rounds_left -= 1;
            scan = self.scan_again(scan)?;
        }
    }
}
