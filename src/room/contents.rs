//! How the room's folders read files' contents and put them in the journal.

use super::Room;
use crate::error::Result;
use crate::git::Location;
use crate::ids::SessionId;
use crate::journal::{self, Blob, Ownership, Snapshot};
use crate::store::Tx;

impl Room {
    /// What a file holds now.
    pub fn snapshot(&self, file: &Location) -> Result<Snapshot> {
        Snapshot::take(file, self.settings.limits.journal_file)
    }

    /// Stores `blobs` and makes a change that refers to them. Any that would make that transaction
    /// long go ahead, in transactions of their own.
    pub(super) fn write_with_blobs<T>(
        &self,
        mut blobs: &[Blob],
        change: impl FnOnce(&Tx<'_>) -> Result<T>,
    ) -> Result<T> {
        let store = |tx: &Tx<'_>, batch: &[Blob]| batch.iter().try_for_each(|blob| blob.store(tx));
        loop {
            let (batch, rest) = blobs.split_at(Blob::batch_length(blobs));
            if rest.is_empty() {
                return self.store.write(|tx| store(tx, batch).and_then(|()| change(tx)));
            }
            self.store.write(|tx| store(tx, batch))?;
            blobs = rest;
        }
    }

    /// A file's content, ready to be stored beside the last that the journal has of it.
    pub(super) fn blob_of(&self, file: &Location, content: &Snapshot) -> Result<Blob> {
        Blob::of(&self.store, content, || {
            Ok(journal::newest(&self.store, file)?.and_then(|it| it.after.or(it.before)))
        })
    }

    /// Keeps whose each line of a shared file is, for the next hook. `committed` are the sessions
    /// whose view has just become `HEAD`.
    pub(super) fn keep_lines(&self, file: &Location, committed: &[SessionId]) -> Result<()> {
        match self.ownership().lines(file, &self.snapshot(file)?, committed)? {
            Some(lines) if lines.is_worth_keeping() => self.store.write(|tx| lines.keep(tx, file)),
            _ => Ok(()),
        }
    }

    pub(super) fn ownership(&self) -> Ownership<'_> {
        Ownership {
            db: &self.store,
            repo: &self.repo,
            file_limit: self.settings.limits.journal_file,
        }
    }
}
