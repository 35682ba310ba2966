//! The journal: who changed which file, with its content before and after.

mod authorship;
pub mod commands;
mod file_stat;
mod merge;
mod ownership;
pub mod pending_edits;
pub mod retention;
mod snapshot;
pub mod watched_files;

use rusqlite::{Row, params};

pub use self::file_stat::FileStat;
pub use self::merge::{UndoConflict, keep_committed, take_back};
pub use self::ownership::Ownership;
pub use self::snapshot::{FileVersion, Snapshot};
use crate::error::Result;
use crate::events::{self, Event};
use crate::git::{CheckoutId, CommitId, Location, RepoPath};
use crate::ids::SessionId;
use crate::sessions::Session;
use crate::store::{Db, Tx};
use crate::sys::sql::{sql_enum, sql_newtype};
use crate::sys::time::Timestamp;

#[derive(Clone, Debug)]
pub struct Edit {
    pub id: EditId,
    pub session: SessionId,
    pub kind: EditKind,
    pub checkout: CheckoutId,
    pub path: RepoPath,
    pub before: Option<FileVersion>,
    pub after: Option<FileVersion>,
    /// When the edit was about to begin. All the files of one operation have the same time.
    pub at: Timestamp,
    /// The commit that was checked out then.
    pub head: Option<CommitId>,
    undone_by: Option<EditId>,
}

/// Later edits have greater ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EditId(i64);
sql_newtype!(EditId: rowid);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditKind {
    /// The session changed the file, which makes the file its own.
    Edit,
    /// Another session's file changed while this one ran a command. The file stays the other's.
    Noticed,
    /// No change: the content was saved ahead of something destructive.
    Saved,
    Undo,
    Restore,
}
sql_enum!(EditKind {
    Edit = "edit",
    Noticed = "noticed",
    Saved = "saved",
    Undo = "undo",
    Restore = "restore",
});

/// Who is changing files, how, and from when.
#[derive(Clone, Debug)]
pub struct Operation {
    pub session: SessionId,
    pub kind: EditKind,
    pub at: Timestamp,
    pub head: Option<CommitId>,
}

impl Edit {
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            session: row.get("session")?,
            kind: row.get("kind")?,
            checkout: row.get("checkout")?,
            path: row.get("path")?,
            before: FileVersion::from_columns(row, "before_mode", "before_digest")?,
            after: FileVersion::from_columns(row, "after_mode", "after_digest")?,
            at: row.get("at")?,
            head: row.get("head")?,
            undone_by: row.get("undone_by")?,
        })
    }
}

/// Records that a file went from `before`, whose content is stored already, to `after`.
pub fn record(
    tx: &Tx<'_>,
    operation: &Operation,
    file: &Location,
    before: Option<FileVersion>,
    after: &Snapshot,
) -> Result<EditId> {
    let Operation { session, kind, at, head } = operation;
    let (before_mode, before_digest) = FileVersion::into_columns(before);
    let (after_mode, after_digest) = FileVersion::into_columns(after.store(tx)?);
    let path = &file.path;
    events::record(
        tx,
        *session,
        &match kind {
            EditKind::Edit | EditKind::Noticed => Event::Edited { path: path.clone() },
            EditKind::Saved => Event::Saved { path: path.clone() },
            EditKind::Undo => Event::Undid { path: path.clone() },
            EditKind::Restore => Event::Restored { path: path.clone() },
        },
    )?;
    tx.insert(
        "INSERT INTO edits (session, kind, checkout, path, before_mode, before_digest,
                            after_mode, after_digest, at, head)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            session,
            kind,
            file.checkout.id,
            path,
            before_mode,
            before_digest,
            after_mode,
            after_digest,
            at,
            head
        ],
    )
}

/// Keeps a file's content, ahead of something that may destroy it.
pub fn save(
    tx: &Tx<'_>,
    session: SessionId,
    at: Timestamp,
    file: &Location,
    content: &Snapshot,
) -> Result<()> {
    if content.version.is_some() {
        record(
            tx,
            &Operation { session, kind: EditKind::Saved, at, head: None },
            file,
            content.version,
            content,
        )?;
    }
    Ok(())
}

pub fn mark_undone(tx: &Tx<'_>, edit: EditId, by: EditId) -> Result<()> {
    tx.execute("UPDATE edits SET undone_by = ? WHERE id = ?", [by, edit]).map(drop)
}

/// All that the journal has on a file, newest first.
pub fn history(db: &Db, file: &Location) -> Result<Vec<Edit>> {
    let sql = "SELECT * FROM edits WHERE checkout = ? AND path = ? ORDER BY id DESC";
    db.rows(sql, params![file.checkout.id, file.path], Edit::from_row)
}

/// The last change to a file.
pub fn latest(db: &Db, file: &Location) -> Result<Option<Edit>> {
    let sql = "SELECT * FROM edits WHERE checkout = ? AND path = ? AND kind != 'saved'
               ORDER BY id DESC LIMIT 1";
    db.row(sql, params![file.checkout.id, file.path], Edit::from_row)
}

/// The files that a session has ever changed.
pub fn files_changed_by(db: &Db, session: SessionId) -> Result<Vec<(CheckoutId, RepoPath)>> {
    let sql = "SELECT DISTINCT checkout, path FROM edits
               WHERE session = ? AND kind IN ('edit', 'noticed') ORDER BY 1, 2";
    db.rows(sql, [session], |row| row.try_into())
}

/// What the live sessions have edited in a checkout since they joined, oldest first.
pub fn by_live_sessions(db: &Db, checkout: &CheckoutId) -> Result<Vec<Edit>> {
    db.rows(
        "SELECT edits.* FROM edits JOIN sessions ON sessions.id = session
         WHERE edits.checkout = ? AND kind = 'edit' AND state != 'ended' AND at >= joined_at
         ORDER BY edits.id",
        [checkout],
        Edit::from_row,
    )
}

/// The last change to each file of a checkout, where that was made on this commit.
pub fn latest_on(db: &Db, checkout: &CheckoutId, head: Option<&CommitId>) -> Result<Vec<Edit>> {
    db.rows(
        "SELECT * FROM edits WHERE head IS ?2
         AND id IN (SELECT max(id) FROM edits WHERE checkout = ?1 AND kind != 'saved'
                    GROUP BY path)",
        params![checkout, head],
        Edit::from_row,
    )
}

/// The edits of the person's latest undo or restore.
pub fn last_recovery(db: &Db) -> Result<Vec<Edit>> {
    db.rows(
        "WITH recoveries AS (SELECT * FROM edits WHERE session = ? AND kind IN ('undo', 'restore'))
         SELECT * FROM recoveries WHERE at = (SELECT max(at) FROM recoveries)",
        [SessionId::PERSON],
        Edit::from_row,
    )
}

/// What was saved in a folder ahead of the latest destructive command that reached it.
pub fn last_save(db: &Db, folder: &Location) -> Result<Vec<Edit>> {
    db.rows(
        "WITH saves AS (
             SELECT * FROM edits WHERE kind = 'saved' AND session != 0 AND checkout = ?1
                 AND (?2 = '' OR path > ?2 || '/' AND path < ?2 || '0')
         ) SELECT * FROM saves WHERE at = (SELECT max(at) FROM saves) ORDER BY id",
        params![folder.checkout.id, folder.path],
        Edit::from_row,
    )
}

/// Why Huddle itself changes files.
#[derive(Clone, Copy)]
pub enum RewriteReason<'a> {
    /// Takes back this session's edits.
    Undo(&'a Session),
    Restore,
    /// Brings in work that the session did elsewhere.
    Adopt,
}
