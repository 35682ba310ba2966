//! The last content seen in each held file, so that a change made by a script can be noticed by
//! its metadata alone, and what it replaced is at hand.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash as _, Hasher as _};

use rusqlite::params;

use super::{Snapshot, Version};
use crate::error::Result;
use crate::files::{self, FileId};
use crate::git::{CheckoutId, Location, RepoPath};
use crate::store::{Db, Tx, sql_newtype};

pub struct Sighting {
    pub stamp: Stamp,
    pub version: Option<Version>,
}

/// Changes whenever a file does. It is only ever a reason to read the file again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp(i64);
sql_newtype!(Stamp);

impl Stamp {
    pub fn of(file: &Location) -> Self {
        let mut hasher = DefaultHasher::new();
        if let Ok(metadata) = file.absolute().symlink_metadata() {
            (
                metadata.len(),
                metadata.modified().ok(),
                files::mode(&metadata),
                FileId::from(&metadata),
            )
                .hash(&mut hasher);
        }
        Self(hasher.finish().cast_signed())
    }
}

pub fn all_in(db: &Db, checkout: &CheckoutId) -> Result<HashMap<RepoPath, Sighting>> {
    let rows = db.rows("SELECT * FROM sightings WHERE checkout = ?", [checkout], |row| {
        Ok((
            row.get("path")?,
            Sighting {
                stamp: row.get("stamp")?,
                version: Version::from_columns(row, "mode", "digest")?,
            },
        ))
    });
    Ok(rows?.into_iter().collect())
}

/// The stamp must be from before the content was read.
pub fn put(tx: &Tx<'_>, file: &Location, stamp: Stamp, content: &Snapshot) -> Result<()> {
    let (mode, digest) = Version::into_columns(content.store(tx)?);
    let sql = "INSERT OR REPLACE INTO sightings (checkout, path, stamp, mode, digest)
               VALUES (?, ?, ?, ?, ?)";
    tx.execute(sql, params![file.checkout.id, file.path, stamp, mode, digest]).map(drop)
}

pub fn forget(tx: &Tx<'_>, checkout: &CheckoutId, path: &RepoPath) -> Result<()> {
    tx.execute("DELETE FROM sightings WHERE checkout = ? AND path = ?", params![checkout, path])
        .map(drop)
}
