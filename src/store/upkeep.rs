//! Chores that are done now and then, by whichever process comes by.

use std::time::Duration;

use rusqlite::params;

use super::{Db, Tx};
use crate::error::Result;
use crate::settings::Limits;
use crate::sys::digest::Digest;
use crate::sys::sql::sql_enum;

#[derive(Clone, Copy)]
pub enum Chore {
    Journal,
    Radar,
    /// Is listed in a room that an earlier version made, until the person runs `connect` again.
    Reconnect,
}
sql_enum!(Chore { Journal = "journal", Radar = "radar", Reconnect = "reconnect" });

pub fn is_listed(db: &Db, chore: Chore) -> Result<bool> {
    db.value("SELECT count(*) FROM upkeep WHERE chore = ?", [chore])
}

pub fn unlist(tx: &Tx<'_>, chore: Chore) -> Result<()> {
    tx.execute("DELETE FROM upkeep WHERE chore = ?", [chore]).map(drop)
}

/// Says whether it is time for the chore, and if so, counts it as done.
pub fn take_if_due(tx: &Tx<'_>, chore: Chore, interval: Duration) -> Result<bool> {
    // A time in the future means that the clock has been set back.
    let sql = "INSERT INTO upkeep (chore, at) VALUES (?1, ?2)
               ON CONFLICT DO UPDATE SET at = ?2 WHERE at <= ?3 OR at > ?2";
    Ok(tx.execute(sql, params![chore, tx.now, tx.now - interval])? > 0)
}

/// Whether the chore was last done on exactly this state of things.
pub fn has_seen(db: &Db, chore: Chore, state: Digest) -> Result<bool> {
    db.value("SELECT count(*) FROM upkeep WHERE chore = ? AND seen = ?", params![chore, state])
}

pub fn note_seen(tx: &Tx<'_>, chore: Chore, state: Digest) -> Result<()> {
    let sql = "INSERT INTO upkeep (chore, at, seen) VALUES (?1, ?2, ?3)
               ON CONFLICT DO UPDATE SET seen = ?3";
    tx.execute(sql, params![chore, tx.now, state]).map(drop)
}

/// Deletes the room's history from before its limit, but for what something newer still refers to.
pub fn forget_history(tx: &Tx<'_>, limits: &Limits) -> Result<()> {
    let oldest = tx.now - limits.history_age.duration();
    for statement in include_str!("forgetting.sql").split_terminator(";\n") {
        tx.execute(statement, [oldest])?;
    }
    Ok(())
}
