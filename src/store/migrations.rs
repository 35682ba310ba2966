//! The schema's versions. `PRAGMA user_version` counts the steps that a room has taken.
//!
//! A released step never changes: add another.

use super::{Db, Tx};
use crate::error::{Error, Result};

const STEPS: &[&str] = &[
    include_str!("schema/1-room.sql"),
    include_str!("schema/2-attach.sql"),
    include_str!("schema/3-team.sql"),
    include_str!("schema/4-crew.sql"),
    include_str!("schema/5-board.sql"),
    include_str!("schema/6-checkpoints.sql"),
    include_str!("schema/7-lines.sql"),
    include_str!("schema/8-needs.sql"),
];

/// The steps that this room has yet to take.
pub(super) fn pending(db: &Db) -> Result<&'static [&'static str]> {
    let version: u32 = db.value("PRAGMA user_version", [])?;
    STEPS.get(version as usize..).ok_or_else(|| {
        Error::new("this room was written by a newer Huddle")
            .detail(format!(
                "its schema is version {version} and this Huddle knows {}; the room \
                 was not touched",
                STEPS.len()
            ))
            .hint("upgrade Huddle")
    })
}

pub(super) fn apply(tx: &Tx<'_>) -> Result<()> {
    // Asked again under the write lock, because another process may have got here first.
    for step in pending(tx)? {
        tx.connection.execute_batch(step)?;
    }
    Ok(tx.connection.execute_batch(&format!("PRAGMA user_version = {}", STEPS.len()))?)
}
