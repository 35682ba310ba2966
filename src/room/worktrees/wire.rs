//! Wires the worktrees that the person or another tool has made.

use std::time::Duration;

use super::{LOCK, Worktrees};
use crate::connect::{self, attached};
use crate::error::Result;
use crate::git::Checkout;
use crate::sys::lock::Lock;
use crate::worktree;

impl<S> Worktrees<'_, S> {
    /// Finds them, and wires each once. No Plug tool may call this, since those write only
    /// the room. A failure is left for the next time, and `status` says what is unwired.
    pub fn discover_and_wire(&self) {
        let wire = || -> Result<()> {
            let (repo, store) = (&self.room.repo, &self.room.store);
            self.room.discover_worktrees()?;
            let unwired = worktree::unwired(store)?;
            if !unwired.is_empty()
                && let Some(_lock) = Lock::try_acquire(&repo.room_dir(), LOCK, Duration::ZERO)?
            {
                for worktree in unwired {
                    let Some(checkout) = worktree.checkout(repo) else { continue };
                    if self.room.has_time_for(&checkout) && self.wire(&checkout).is_ok() {
                        store.write(|tx| worktree::mark_wired(tx, &worktree.name))?;
                    }
                }
            }
            Ok(())
        };
        drop(wire());
    }

    /// Where nothing is connected, Huddle has no leave to add any file.
    fn wire(&self, checkout: &Checkout) -> Result<()> {
        if !connect::connected(&self.room.repo)?.is_empty() {
            attached::wire_found(&self.room.repo, checkout)?;
            self.provide_hooks(checkout)?;
        }
        Ok(())
    }
}
