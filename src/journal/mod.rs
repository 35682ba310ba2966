//! The journal: who changed which file, with its content before and after.

pub mod flights;
pub mod ownership;
mod snapshot;

use rusqlite::{Row, params};

pub use self::snapshot::{Snapshot, Version};
use crate::error::Result;
use crate::events::{self, Event};
use crate::git::Location;
use crate::sessions::SessionId;
use crate::store::{Db, Tx, sql_newtype};
use crate::time::Timestamp;

#[derive(Clone, Debug)]
pub struct Edit {
    pub id: EditId,
    pub session: SessionId,
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// When the edit was about to begin.
    pub at: Timestamp,
}

/// Later edits have greater ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EditId(i64);
sql_newtype!(EditId: rowid);

impl Edit {
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            session: row.get("session")?,
            before: Version::from_columns(row, "before_mode", "before_digest")?,
            after: Version::from_columns(row, "after_mode", "after_digest")?,
            at: row.get("at")?,
        })
    }
}

pub struct NewEdit<'a> {
    pub session: SessionId,
    pub file: &'a Location,
    pub before: Option<Version>,
    pub after: &'a Snapshot,
    pub at: Timestamp,
}

pub fn record(tx: &Tx<'_>, edit: &NewEdit<'_>) -> Result<()> {
    let NewEdit { session, file, at, .. } = *edit;
    let (before_mode, before_digest) = Version::into_columns(edit.before);
    let (after_mode, after_digest) = Version::into_columns(edit.after.store(tx)?);
    tx.execute(
        "INSERT INTO edits (session, checkout, path, before_mode, before_digest, after_mode, after_digest, at)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        params![session, file.checkout.id, file.path, before_mode, before_digest, after_mode, after_digest, at],
    )?;
    events::record(tx, session, &Event::Edited { path: &file.path })
}

/// The file's edits, newest first.
pub fn history(db: &Db, file: &Location) -> Result<Vec<Edit>> {
    let sql = "SELECT * FROM edits WHERE checkout = ? AND path = ? ORDER BY id DESC";
    db.rows(sql, params![file.checkout.id, file.path], Edit::from_row)
}

pub fn latest(db: &Db, file: &Location) -> Result<Option<Edit>> {
    let sql = "SELECT * FROM edits WHERE checkout = ? AND path = ? ORDER BY id DESC LIMIT 1";
    db.row(sql, params![file.checkout.id, file.path], Edit::from_row)
}
