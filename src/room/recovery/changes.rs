//! Uncommitted work by session: listing it, showing it and committing it.

use std::collections::HashSet;

use super::Recovery;
use crate::error::Result;
use crate::git::Change;
use crate::ids::SessionName;
use crate::sessions::{self, Session};

/// A dirty file, and whose it is.
pub struct OwnedChange {
    pub change: Change,
    pub owner: Session,
    /// The others whose work is in it too.
    pub also: Vec<SessionName>,
}

impl<S> Recovery<'_, S> {
    /// Every dirty file in every checkout.
    pub fn changes(&self) -> Result<Vec<OwnedChange>> {
        // Ending the sessions that have vanished journals their last edits.
        self.room.sessions().refresh_live()?;
        let mut owned = Vec::new();
        for checkout in self.room.repo.checkouts() {
            let mut changes = checkout.changes()?;
            // After `git rm --cached`, git lists a file as deleted and again as untracked.
            let mut listed = HashSet::new();
            changes.retain(|change| listed.insert(change.file.clone()));
            for change in changes {
                let last = self.room.ownership().owner(&change.file)?;
                let work = self.room.ownership().work(&change.file)?;
                let others = work
                    .authors()
                    .into_iter()
                    .filter(|author| *author != last && !work.edits.is_empty());
                let also = others
                    .map(|author| Ok(sessions::get(&self.room.store, author)?.name))
                    .collect::<Result<_>>()?;
                owned.push(OwnedChange {
                    change,
                    owner: sessions::get(&self.room.store, last)?,
                    also,
                });
            }
        }
        Ok(owned)
    }
}
