//! The branches that a team's members have sent to the host. Each has a worktree's row, and no folder.

use rusqlite::params;

use crate::error::Result;
use crate::git::CommitId;
use crate::ids::WorktreeName;
use crate::store::{Db, Tx};

pub fn record(
    tx: &Tx<'_>,
    name: &WorktreeName,
    tip: &CommitId,
    summary: Option<&str>,
) -> Result<()> {
    let sql = "UPDATE worktrees SET awaited_tip = ?, summary = ? WHERE name = ?";
    tx.execute(sql, params![tip, summary, name]).map(drop)
}

/// Those that have had no verdict, oldest first.
pub fn waiting(db: &Db) -> Result<Vec<(WorktreeName, CommitId)>> {
    let sql = "SELECT name, awaited_tip FROM worktrees WHERE awaited_tip NOT NULL ORDER BY rowid";
    db.rows(sql, [], |row| row.try_into())
}

/// It goes on waiting if another commit has been sent since.
pub fn stop_waiting(tx: &Tx<'_>, name: &WorktreeName, tip: &CommitId) -> Result<()> {
    let sql = "UPDATE worktrees SET awaited_tip = NULL WHERE name = ? AND awaited_tip = ?";
    tx.execute(sql, params![name, tip]).map(drop)
}

pub fn summary(db: &Db, name: &WorktreeName) -> Result<Option<String>> {
    db.value("SELECT max(summary) FROM worktrees WHERE name = ?", [name])
}
