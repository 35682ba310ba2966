//! Which edits of a file a session may not have seen: those since its turn began, until it has been
//! shown them or has written a whole file that has them.

use rusqlite::params;

use super::{Edit, EditId};
use crate::error::Result;
use crate::git::Location;
use crate::ids::SessionId;
use crate::store::{Db, Tx};

/// Oldest first, from the first that is another session's.
pub fn unseen_by(db: &Db, session: SessionId, file: &Location) -> Result<Vec<Edit>> {
    let sql = "SELECT max(turn_edit, coalesce(edit, 0)) FROM sessions
               LEFT JOIN known_edits AS known ON session = id AND known.checkout = ?2 AND path = ?3
               WHERE id = ?1";
    let mut edits = super::changes_since(
        db,
        file,
        db.value(sql, params![session, file.checkout.id, file.path])?,
    )?;
    let is_anothers = |edit: &Edit| ![session, SessionId::PERSON].contains(&edit.session);
    edits.drain(..edits.iter().position(is_anothers).unwrap_or(edits.len()));
    Ok(edits)
}

pub fn set(tx: &Tx<'_>, session: SessionId, file: &Location, edit: EditId) -> Result<()> {
    let values = params![session, file.checkout.id, file.path, edit];
    tx.execute("INSERT OR REPLACE INTO known_edits VALUES (?, ?, ?, ?)", values).map(drop)
}
