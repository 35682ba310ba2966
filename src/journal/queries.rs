//! Reads the journal's rows.

use rusqlite::params;

use super::{Edit, EditId};
use crate::error::Result;
use crate::git::{Checkout, CheckoutId, CommitId, Location, RepoPath};
use crate::ids::SessionId;
use crate::store::Db;
use crate::sys::time::Timestamp;

/// All that the journal has on a file, newest first.
pub fn history(db: &Db, file: &Location) -> Result<Vec<Edit>> {
    let sql = "SELECT * FROM edits WHERE checkout = ? AND path = ? ORDER BY id DESC";
    db.rows(sql, params![file.checkout.id, file.path], Edit::from_row)
}

/// The changes to a file, newest first.
pub fn changes(db: &Db, file: &Location) -> Result<Vec<Edit>> {
    let mut edits = history(db, file)?;
    edits.retain(|edit| edit.kind.is_change());
    Ok(edits)
}

/// The changes to a file after an edit, oldest first.
pub fn changes_since(db: &Db, file: &Location, edit: EditId) -> Result<Vec<Edit>> {
    let sql = "SELECT * FROM edits WHERE checkout = ? AND path = ? AND id > ? ORDER BY id";
    let mut edits = db.rows(sql, params![file.checkout.id, file.path, edit], Edit::from_row)?;
    edits.retain(|edit| edit.kind.is_change());
    Ok(edits)
}

/// Whether a file was changed while this commit was checked out, no later than an edit.
pub fn was_edited_on(
    db: &Db,
    file: &Location,
    head: Option<&CommitId>,
    until: EditId,
) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT * FROM edits WHERE checkout = ? AND path = ? AND id <= ? AND head = ?)";
    db.value(sql, params![file.checkout.id, file.path, until, head])
}

/// Every path that the journal has anything on.
pub fn paths_in(db: &Db, checkout: &CheckoutId) -> Result<Vec<RepoPath>> {
    db.rows("SELECT DISTINCT path FROM edits WHERE checkout = ?", [checkout], |row| row.get(0))
}

/// The last row on a file, whether or not it is a change.
pub fn newest(db: &Db, file: &Location) -> Result<Option<Edit>> {
    let sql = "SELECT * FROM edits WHERE checkout = ? AND path = ? ORDER BY id DESC LIMIT 1";
    db.row(sql, params![file.checkout.id, file.path], Edit::from_row)
}

/// The last change to a file.
pub fn latest(db: &Db, file: &Location) -> Result<Option<Edit>> {
    let sql = "SELECT * FROM edits WHERE checkout = ? AND path = ?
               AND kind NOT IN ('saved', 'seen', 'planned') ORDER BY id DESC LIMIT 1";
    db.row(sql, params![file.checkout.id, file.path], Edit::from_row)
}

/// All that the journal has on the files in a folder, oldest first.
pub fn in_folder(db: &Db, folder: &Location) -> Result<Vec<Edit>> {
    // `0` is the character after `/`.
    let sql = "SELECT * FROM edits WHERE checkout = ?1
               AND (?2 = '' OR path > ?2 || '/' AND path < ?2 || '0') ORDER BY id";
    db.rows(sql, params![folder.checkout.id, folder.path], Edit::from_row)
}

pub fn last_id(db: &Db) -> Result<EditId> {
    db.value("SELECT coalesce(max(id), 0) FROM edits", [])
}

/// The files that edit tools, undos and restores have changed in a checkout since an edit.
pub fn edited_by_tools(db: &Db, checkout: &CheckoutId, since: EditId) -> Result<Vec<RepoPath>> {
    let sql =
        "SELECT path FROM edits NOT INDEXED WHERE id > ? AND checkout = ? AND source = 'tool'";
    db.rows(sql, params![since, checkout], |row| row.get(0))
}

/// The files that a session has ever changed, or may have.
pub fn files_changed_by(db: &Db, session: SessionId) -> Result<Vec<(CheckoutId, RepoPath)>> {
    let sql = "SELECT DISTINCT checkout, path FROM edits
               WHERE kind IN ('edit', 'noticed') AND (session = ?1
                   OR suspects IS NOT NULL AND ?1 IN (SELECT value FROM json_each(suspects)))
               ORDER BY 1, 2";
    db.rows(sql, [session], |row| row.try_into())
}

/// The edits from `since` on that are surely a session's and have not been undone, oldest first.
pub fn by_session(db: &Db, session: SessionId, since: Timestamp) -> Result<Vec<Edit>> {
    let sql = "SELECT * FROM edits WHERE session = ? AND at >= ? AND kind = 'edit'
               AND suspects IS NULL AND undone_by IS NULL ORDER BY id";
    db.rows(sql, params![session, since], Edit::from_row)
}

/// What the live sessions have edited in a checkout since they joined, oldest first.
pub fn by_live_sessions(db: &Db, checkout: &CheckoutId) -> Result<Vec<Edit>> {
    db.rows(
        "SELECT edits.* FROM edits JOIN sessions ON sessions.id = session
         WHERE edits.checkout = ? AND kind = 'edit' AND suspects IS NULL
             AND state != 'ended' AND at >= joined_at
         ORDER BY edits.id",
        [checkout],
        Edit::from_row,
    )
}

/// The edits of the person's latest undo or restore.
pub fn last_recovery(db: &Db) -> Result<Vec<Edit>> {
    db.rows(
        "WITH recoveries AS (SELECT * FROM edits WHERE session = ? AND kind IN ('undo', 'restore'))
         SELECT * FROM recoveries WHERE at = (SELECT at FROM recoveries ORDER BY id DESC LIMIT 1)",
        [SessionId::PERSON],
        Edit::from_row,
    )
}

/// The linked worktrees that the journal has anything on, each where it last was.
pub fn checkout_roots(db: &Db) -> Result<Vec<Checkout>> {
    db.rows("SELECT * FROM checkout_roots", [], |row| {
        Ok(Checkout { id: row.get("checkout")?, root: row.get::<_, String>("root")?.into() })
    })
}
