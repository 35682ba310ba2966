//! Uncommitted work by session: listing it, showing it and committing it.

use std::collections::{BTreeSet, HashSet};

use super::Recovery;
use crate::error::Result;
use crate::git::Change;
use crate::ids::{SessionId, SessionName};
use crate::journal::Edit;
use crate::sessions::{self, Session};

/// A dirty file, and whose it is.
pub struct OwnedChange {
    pub change: Change,
    pub owner: Session,
    /// The others whose work is in it too.
    pub also: Vec<SessionName>,
    /// Whether any of its work came by a shell command.
    pub is_by_command: bool,
    /// The others whose it may just as well be. If there are any, `owner` is only the first of them.
    pub or_else: Vec<SessionName>,
}

impl OwnedChange {
    /// Whether any of the work in it is this session's, or may be.
    pub fn concerns(&self, session: &Session) -> bool {
        self.owner.id == session.id
            || self.also.iter().chain(&self.or_else).any(|it| *it == session.name)
    }
}

impl<S> Recovery<'_, S> {
    /// Every dirty file in every checkout.
    pub fn changes(&self) -> Result<Vec<OwnedChange>> {
        self.refresh()?;
        let (db, mut owned) = (&self.room.store, Vec::new());
        let names = |ids: BTreeSet<SessionId>, but: SessionId| -> Result<Vec<SessionName>> {
            ids.into_iter()
                .filter(|id| *id != but)
                .map(|id| Ok(sessions::get(db, id)?.name))
                .collect()
        };
        for checkout in self.room.repo.checkouts() {
            let mut changes = checkout.changes()?;
            // After `git rm --cached`, git lists a file as deleted and again as untracked.
            let mut listed = HashSet::new();
            changes.retain(|change| listed.insert(change.file.path.clone()));
            let work = self.room.ownership().work(changes.iter().map(|change| &change.file))?;
            for change in &changes {
                let work = &work[&change.file];
                let (last_editor, possible) = (work.owner(), work.possible_owners());
                let authors = if work.edits.is_empty() {
                    BTreeSet::new()
                } else {
                    &work.authors() - &possible
                };
                owned.push(OwnedChange {
                    change: change.clone(),
                    owner: sessions::get(db, last_editor)?,
                    also: names(authors, last_editor)?,
                    is_by_command: work.edits.iter().any(Edit::is_by_command),
                    or_else: names(possible, last_editor)?,
                });
            }
        }
        Ok(owned)
    }
}
