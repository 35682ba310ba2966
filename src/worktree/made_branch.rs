//! Whether Huddle made a worktree's branch, and so may delete it.

use crate::error::Result;
use crate::ids::WorktreeName;
use crate::store::{Db, Tx};

pub fn record(tx: &Tx<'_>, worktree: &WorktreeName) -> Result<()> {
    tx.execute("UPDATE worktrees SET has_made_branch = 1 WHERE name = ?", [worktree]).map(drop)
}

pub fn is_recorded(db: &Db, worktree: &WorktreeName) -> Result<bool> {
    let sql =
        "SELECT count(*) FROM worktrees WHERE name = ? AND has_made_branch AND found_as IS NULL";
    db.value(sql, [worktree])
}
