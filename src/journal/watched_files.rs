//! The last content seen in each held file, so that a change made by a script can be noticed by
//! its metadata alone, and what it replaced is at hand.

use std::collections::HashMap;

use rusqlite::params;

use super::{FileStat, FileVersion, Snapshot};
use crate::error::Result;
use crate::git::{CheckoutId, Location, RepoPath};
use crate::store::{Db, Tx};

pub struct WatchedFile {
    pub stat: FileStat,
    pub version: Option<FileVersion>,
}

pub fn all_in(db: &Db, checkout: &CheckoutId) -> Result<HashMap<RepoPath, WatchedFile>> {
    let rows = db.rows("SELECT * FROM sightings WHERE checkout = ?", [checkout], |row| {
        Ok((
            row.get("path")?,
            WatchedFile {
                stat: row.get("stamp")?,
                version: FileVersion::from_columns(row, "mode", "digest")?,
            },
        ))
    });
    Ok(rows?.into_iter().collect())
}

/// `stat` must be from before the content was read, or a change in between would be missed.
pub fn put(tx: &Tx<'_>, file: &Location, stat: FileStat, content: &Snapshot) -> Result<()> {
    let (mode, digest) = FileVersion::into_columns(content.store(tx)?);
    let sql = "INSERT OR REPLACE INTO sightings (checkout, path, stamp, mode, digest)
               VALUES (?, ?, ?, ?, ?)";
    tx.execute(sql, params![file.checkout.id, file.path, stat, mode, digest]).map(drop)
}

pub fn forget(tx: &Tx<'_>, checkout: &CheckoutId, path: &RepoPath) -> Result<()> {
    tx.execute("DELETE FROM sightings WHERE checkout = ? AND path = ?", params![checkout, path])
        .map(drop)
}
