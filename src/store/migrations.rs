//! The schema's versions. `PRAGMA user_version` counts the steps that a room has taken.
//!
//! A released step never changes: add another.

use std::path::Path;

use super::{Db, FILE_NAME, Tx};
use crate::error::{Error, Result};
use crate::sys::files;

const STEPS: &[&str] = &[
    include_str!("schema/1-room.sql"),
    include_str!("schema/2-attach.sql"),
    include_str!("schema/3-team.sql"),
    include_str!("schema/4-crew.sql"),
    include_str!("schema/5-board.sql"),
    include_str!("schema/6-checkpoints.sql"),
    include_str!("schema/7-lines.sql"),
    include_str!("schema/8-needs-costs-prompts.sql"),
    include_str!("schema/9-branches.sql"),
    include_str!("schema/10-teams.sql"),
];

pub const ROOM: Schema = Schema { file_name: FILE_NAME, steps: STEPS };
/// Apart from the room's, so that no hook pays to read it or waits for its lock.
pub const COSTS: Schema =
    Schema { file_name: "costs.db", steps: &[include_str!("schema/costs-1.sql")] };
pub const RADAR: Schema =
    Schema { file_name: "cache.db", steps: &[include_str!("schema/radar-1.sql")] };
pub const OUTCOMES: Schema =
    Schema { file_name: "outcomes.db", steps: &[include_str!("schema/outcomes-1.sql")] };

/// One of Huddle's databases, and the steps that make it.
pub struct Schema {
    pub file_name: &'static str,
    steps: &'static [&'static str],
}

impl Schema {
    pub fn exists_in(&self, folder: &Path) -> bool {
        folder.join(self.file_name).exists()
    }

    pub fn delete_from(&self, folder: &Path) -> Result<()> {
        for name in self.file_names() {
            files::if_present(fs_err::remove_file(folder.join(name)))?;
        }
        Ok(())
    }

    /// The database is last, or a newcomer would pair its new one with the old log.
    pub(super) fn file_names(&self) -> [String; 4] {
        ["-shm", "-wal", "-journal", ""].map(|end| format!("{}{end}", self.file_name))
    }

    /// The steps that the database has yet to take.
    pub(super) fn pending(&self, db: &Db) -> Result<&'static [&'static str]> {
        let version: u32 = db.value("PRAGMA user_version", [])?;
        self.steps.get(version as usize..).ok_or_else(|| {
            Error::new("this room was written by a newer Huddle")
                .detail(format!(
                    "its schema is version {version} and this Huddle knows {}; the room \
                 was not touched",
                    self.steps.len()
                ))
                .hint("upgrade Huddle")
        })
    }

    pub(super) fn apply(&self, tx: &Tx<'_>) -> Result<()> {
        // Asked again under the write lock, because another process may have got here first.
        for step in self.pending(tx)? {
            tx.connection.execute_batch(step)?;
        }
        Ok(tx.connection.execute_batch(&format!("PRAGMA user_version = {}", self.steps.len()))?)
    }
}
