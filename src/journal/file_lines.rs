//! Whose each line of a file is, and keeping that for the next lookup.

use std::collections::BTreeSet;

use rusqlite::params;

use super::EditId;
use crate::error::Result;
use crate::git::{CheckoutId, CommitId, Location, RepoPath};
use crate::ids::SessionId;
use crate::lines::{StoredWeave, Weave};
use crate::store::Tx;

/// Whose each line of a file's present content is.
pub struct FileLines {
    pub weave: Weave,
    /// If the file is still committed under another name.
    pub renamed: Option<Rename>,
    /// No earlier edit has a part in it.
    pub(super) first_edit: EditId,
    /// Its last edit and its commit, if keeping it would spare the next lookup some work.
    pub(super) to_keep: Option<(EditId, Option<CommitId>)>,
}

#[derive(Clone, Debug)]
pub struct Rename {
    pub from: RepoPath,
    pub by: SessionId,
}

impl FileLines {
    /// Those who have added or removed lines, or renamed the file.
    pub fn authors(&self) -> BTreeSet<SessionId> {
        self.weave.authors().into_iter().chain(self.renamed.as_ref().map(|it| it.by)).collect()
    }

    pub fn is_worth_keeping(&self) -> bool {
        self.to_keep.is_some()
    }

    pub fn keep(&self, tx: &Tx<'_>, file: &Location) -> Result<()> {
        let Some((last_edit, head)) = &self.to_keep else { return Ok(()) };
        let StoredWeave { runs, removed } = self.weave.store()?;
        let values =
            params![file.checkout.id, file.path, self.first_edit, last_edit, head, runs, removed];
        tx.execute("INSERT OR REPLACE INTO weaves VALUES (?, ?, ?, ?, ?, ?, ?)", values).map(drop)
    }
}

/// For a file whose edits have changed hands.
pub(super) fn forget(tx: &Tx<'_>, checkout: &CheckoutId, path: &RepoPath) -> Result<()> {
    tx.execute("DELETE FROM weaves WHERE checkout = ? AND path = ?", params![checkout, path])
        .map(drop)
}
