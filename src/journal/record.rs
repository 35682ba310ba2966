//! Writes the journal's rows. The contents that they name must be stored by then, as [`super::Blob`]s.

use rusqlite::params;

use super::{Edit, EditId, EditKind, FileVersion, Operation};
use crate::error::Result;
use crate::events::{self, Event};
use crate::git::{CheckoutId, Location, RepoPath};
use crate::ids::SessionId;
use crate::store::Tx;
use crate::sys::time::Timestamp;

pub fn record(
    tx: &Tx<'_>,
    operation: &Operation,
    file: &Location,
    before: Option<FileVersion>,
    after: Option<FileVersion>,
) -> Result<EditId> {
    let Operation { session, suspects, kind, source, at, head } = operation;
    let Location { checkout, path } = file;
    let suspects = (!suspects.is_empty()).then(|| serde_json::to_string(suspects)).transpose()?;
    let (before_mode, before_digest) = FileVersion::into_columns(before);
    let (after_mode, after_digest) = FileVersion::into_columns(after);
    if !checkout.id.is_main() {
        let sql = "INSERT INTO checkout_roots VALUES (?1, ?2) ON CONFLICT DO UPDATE SET root = ?2 WHERE root != ?2";
        tx.execute(sql, params![checkout.id, checkout.root.to_string_lossy()])?;
    }
    log(tx, *session, *kind, path)?;
    tx.insert(
        "INSERT INTO edits (session, suspects, kind, source, checkout, path, before_mode,
                            before_digest, after_mode, after_digest, at, head)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            session,
            suspects,
            kind,
            source,
            checkout.id,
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
    content: Option<FileVersion>,
) -> Result<()> {
    if content.is_some() {
        record(tx, &Operation::new(session, EditKind::Saved, at, None), file, content, content)?;
    }
    Ok(())
}

/// Gives a planned edit its real kind, now that the file has been written.
pub fn complete_plan(
    tx: &Tx<'_>,
    plan: EditId,
    by: SessionId,
    kind: EditKind,
    path: &RepoPath,
) -> Result<()> {
    tx.execute("UPDATE edits SET kind = ? WHERE id = ?", params![kind, plan])?;
    log(tx, by, kind, path)
}

pub fn drop_plan(tx: &Tx<'_>, plan: EditId) -> Result<()> {
    tx.execute("DELETE FROM edits WHERE id = ?", [plan]).map(drop)
}

pub fn mark_undone(tx: &Tx<'_>, edit: EditId, by: EditId) -> Result<()> {
    tx.execute("UPDATE edits SET undone_by = ? WHERE id = ?", [by, edit]).map(drop)
}

/// Makes an edit another's, on the word of `by`. The person's edits are only ever seen.
pub fn reassign(tx: &Tx<'_>, edit: &Edit, to: SessionId, by: SessionId) -> Result<()> {
    let kind = if to == SessionId::PERSON { EditKind::Seen } else { EditKind::Edit };
    let sql = "UPDATE edits SET session = ?, suspects = NULL, kind = ? WHERE id = ?";
    tx.execute(sql, params![to, kind, edit.id])?;
    super::file_lines::forget(tx, &edit.checkout, &edit.path)?;
    events::record(tx, by, &Event::Reassigned { path: edit.path.clone(), to })
}

/// Makes all of one session's edits another's. Those that are not in the files now go too, since a
/// stash or a reset can bring them back.
pub fn hand_over(tx: &Tx<'_>, from: SessionId, to: SessionId) -> Result<()> {
    tx.execute(
        "UPDATE edits SET suspects = (
             SELECT iif(count(*) > 1, json_group_array(heir), NULL)
             FROM (SELECT DISTINCT iif(value = ?1, ?2, value) AS heir FROM json_each(suspects))
         ) WHERE suspects IS NOT NULL",
        [from, to],
    )?;
    let files: Vec<(CheckoutId, RepoPath)> =
        tx.rows("SELECT DISTINCT checkout, path FROM edits WHERE session = ?", [from], |row| {
            row.try_into()
        })?;
    files.iter().try_for_each(|(checkout, path)| super::file_lines::forget(tx, checkout, path))?;
    tx.execute("UPDATE edits SET session = ? WHERE session = ?", [to, from]).map(drop)
}

fn log(tx: &Tx<'_>, session: SessionId, kind: EditKind, path: &RepoPath) -> Result<()> {
    let path = path.clone();
    let event = match kind {
        EditKind::Edit | EditKind::Noticed => Event::Edited { path },
        EditKind::Saved | EditKind::Seen => Event::Saved { path },
        EditKind::Undo => Event::Undid { path },
        EditKind::Restore => Event::Restored { path },
        EditKind::Planned => return Ok(()),
    };
    events::record(tx, session, &event)
}
