//! What the last checkpoint of each checkout saw, so that the next reads only what has changed.

use std::collections::HashMap;

use rusqlite::{Row, params};

use super::{EditId, FileStat, FileVersion};
use crate::error::Result;
use crate::git::{CheckoutId, CommitId, RepoPath};
use crate::ids::SessionId;
use crate::store::{Db, Tx};

/// Where a checkout stood at one point of its timeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    pub head: Option<CommitId>,
    /// The newest edit in the journal then.
    pub last_edit: EditId,
    pub stash_entries: u32,
    /// `hidden` holds for as long as git's index has this stat.
    pub index: FileStat,
    /// The files that git has been told not to look at, and so does not list as dirty.
    pub hidden: Vec<RepoPath>,
}

/// A file that was dirty at the last checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SeenFile {
    pub stat: FileStat,
    /// What it held when it was last read.
    pub content: KnownContent,
    /// Who has changed it since, if there was no time to read it again.
    pub unread_by: Option<SessionId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KnownContent {
    /// Whatever `HEAD` had, which needs no copy.
    Committed,
    Journalled(Option<FileVersion>),
}

pub fn last(db: &Db, checkout: &CheckoutId) -> Result<Option<Checkpoint>> {
    db.row("SELECT * FROM checkpoints WHERE checkout = ?", [checkout], |row| {
        Ok(Checkpoint {
            head: row.get("head")?,
            last_edit: row.get("last_edit")?,
            stash_entries: row.get("stash_entries")?,
            index: row.get("index_stat")?,
            hidden: serde_json::from_str(row.get_ref("hidden")?.as_str()?).unwrap_or_default(),
        })
    })
}

pub fn put(tx: &Tx<'_>, checkout: &CheckoutId, checkpoint: &Checkpoint) -> Result<()> {
    let Checkpoint { head, last_edit, stash_entries, index, hidden } = checkpoint;
    tx.execute(
        "INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?, ?)",
        params![checkout, head, last_edit, stash_entries, index, serde_json::to_string(hidden)?],
    )
    .map(drop)
}

pub fn seen_files(db: &Db, checkout: &CheckoutId) -> Result<HashMap<RepoPath, SeenFile>> {
    let sql = "SELECT stat, was_clean, mode, digest, unread_by, path FROM seen_files
               WHERE checkout = ?";
    let rows = db.rows(sql, [checkout], |row| Ok((row.get(5)?, SeenFile::from_row(row)?)))?;
    Ok(rows.into_iter().collect())
}

pub fn seen_file(db: &Db, checkout: &CheckoutId, path: &RepoPath) -> Result<Option<SeenFile>> {
    let sql = "SELECT stat, was_clean, mode, digest, unread_by FROM seen_files
               WHERE checkout = ? AND path = ?";
    db.row(sql, params![checkout, path], SeenFile::from_row)
}

/// Whether a session has changed files that there has been no time to read.
pub fn has_unread_work(db: &Db, checkout: &CheckoutId) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT * FROM seen_files WHERE checkout = ? AND unread_by != ?)";
    db.value(sql, params![checkout, SessionId::PERSON])
}

/// With `None`, forgets a file that is clean again.
pub fn set_seen(
    tx: &Tx<'_>,
    checkout: &CheckoutId,
    path: &RepoPath,
    seen: Option<SeenFile>,
) -> Result<()> {
    let Some(SeenFile { stat, content, unread_by }) = seen else {
        let sql = "DELETE FROM seen_files WHERE checkout = ? AND path = ?";
        return tx.execute(sql, params![checkout, path]).map(drop);
    };
    let (was_clean, (mode, digest)) = match content {
        KnownContent::Committed => (true, (None, None)),
        KnownContent::Journalled(version) => (false, FileVersion::into_columns(version)),
    };
    tx.execute(
        "INSERT OR REPLACE INTO seen_files VALUES (?, ?, ?, ?, ?, ?, ?)",
        params![checkout, path, stat, was_clean, mode, digest, unread_by],
    )
    .map(drop)
}

impl SeenFile {
    /// What the file holds, if it still has this `stat` and has been read.
    pub fn version_at(self, stat: FileStat) -> Option<KnownContent> {
        (self.stat == stat && self.unread_by.is_none()).then_some(self.content)
    }

    // By position, since every checkpoint reads every row.
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let version = Option::zip(row.get(2)?, row.get(3)?);
        let content = if row.get(1)? {
            KnownContent::Committed
        } else {
            KnownContent::Journalled(version.map(|(mode, digest)| FileVersion { mode, digest }))
        };
        Ok(Self { stat: row.get(0)?, content, unread_by: row.get(4)? })
    }
}
