//! Writes the journal's rows. The contents that they name must be stored by then, as [`super::Blob`]s.

use std::collections::BTreeSet;

use rusqlite::params;

use super::{Edit, EditId, EditKind, FileVersion, Operation, UncommittedWork};
use crate::error::Result;
use crate::events::{self, Event};
use crate::git::{Location, RepoPath};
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

/// Makes one session's part in a file's uncommitted work another's.
pub fn hand_over(
    tx: &Tx<'_>,
    file: &Location,
    work: &UncommittedWork,
    from: SessionId,
    to: SessionId,
) -> Result<()> {
    let lines = work.lines.as_ref();
    let oldest = work.edits.iter().map(|edit| edit.id).chain(lines.map(|it| it.first_edit)).min();
    let Some(oldest) = oldest else { return Ok(()) };
    let old_name = lines.and_then(|it| it.renamed.as_ref()).map(|it| it.from.clone());
    let heir = |session: SessionId| if session == from { to } else { session };
    for file in [file.clone()].into_iter().chain(old_name.map(|path| file.checkout.at(path))) {
        for edit in super::changes(tx, &file)?.iter().take_while(|edit| edit.id >= oldest) {
            let suspects: BTreeSet<SessionId> = edit.suspects.iter().copied().map(heir).collect();
            let suspects = (suspects.len() > 1).then(|| serde_json::to_string(&suspects));
            let sql = "UPDATE edits SET session = ?, suspects = ? WHERE id = ?";
            tx.execute(sql, params![heir(edit.session), suspects.transpose()?, edit.id])?;
        }
        super::file_lines::forget(tx, &file.checkout.id, &file.path)?;
    }
    Ok(())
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
