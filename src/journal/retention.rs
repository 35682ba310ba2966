//! Keeps the journal within its age and size, oldest first.

use std::collections::HashMap;

use rusqlite::params;

use super::{Edit, EditId};
use crate::error::Result;
use crate::settings::Limits;
use crate::store::{Db, Store, Tx};
use crate::sys::digest::Digest;
use crate::sys::time::Timestamp;

/// Removed in one transaction, which keeps each short.
const BATCH_EDITS: usize = 500;
const BATCH_BLOBS: usize = 20;

/// The edits that are too old, or for which the newer ones leave no room.
pub fn surplus(db: &Db, limits: &Limits) -> Result<Vec<Edit>> {
    let oldest = db.now() - limits.journal_age.duration();
    let sizes: Vec<(Digest, u32)> = db.rows(
        "SELECT digest, length(content) FROM blobs
 UNION ALL SELECT digest, length(content) FROM compressed_blobs",
        [],
        |row| row.try_into(),
    )?;
    let total: usize = sizes.iter().map(|(_, size)| *size as usize).sum();
    let first: Option<Timestamp> =
        db.row("SELECT at FROM edits ORDER BY id LIMIT 1", [], |row| row.get(0))?;
    if total <= limits.journal_total.value() && first.is_none_or(|first| first >= oldest) {
        return Ok(Vec::new());
    }
    let mut uncounted: HashMap<Digest, u32> = sizes.into_iter().collect();
    let mut kept_bytes = 0;
    let mut edits = db.rows("SELECT * FROM edits ORDER BY id DESC", [], Edit::from_row)?;
    edits.retain(|edit| {
        let versions = [edit.before, edit.after].into_iter().flatten();
        kept_bytes += versions
            .filter_map(|version| uncounted.remove(&version.digest))
            .map(|size| size as usize)
            .sum::<usize>();
        edit.at < oldest || kept_bytes > limits.journal_total.value()
    });
    Ok(edits)
}

/// Removes edits, and then the contents that nothing refers to.
pub fn remove(store: &Store, edits: &[Edit]) -> Result<()> {
    for batch in edits.chunks(BATCH_EDITS) {
        let delete =
            |tx: &Tx<'_>, edit: &Edit| tx.execute("DELETE FROM edits WHERE id = ?", [edit.id]);
        store.write(|tx| batch.iter().try_for_each(|edit| delete(tx, edit).map(drop)))?;
    }
    let last_edit = super::last_id(store)?;
    // Bases last, so that one goes along with the last content that needs it.
    let unused: Vec<Digest> = store.rows(
        "SELECT digest FROM (SELECT digest, base FROM compressed_blobs UNION ALL SELECT digest, NULL FROM blobs)
         WHERE digest IN (
             SELECT digest FROM blobs UNION SELECT digest FROM compressed_blobs
             EXCEPT SELECT before_digest FROM edits EXCEPT SELECT after_digest FROM edits
             EXCEPT SELECT digest FROM seen_files
         ) ORDER BY base IS NULL",
        [],
        |row| row.get(0),
    )?;
    for batch in unused.chunks(BATCH_BLOBS) {
        store.write(|tx| batch.iter().try_for_each(|it| remove_if_unused(tx, *it, last_edit)))?;
    }
    Ok(())
}

/// `digest` was unused when `since` was the journal's last edit.
fn remove_if_unused(tx: &Tx<'_>, digest: Digest, since: EditId) -> Result<()> {
    let is_used: bool = tx.value(
        "SELECT EXISTS (SELECT * FROM edits WHERE id > ?2 AND ?1 IN (before_digest, after_digest))
             OR EXISTS (SELECT * FROM flights WHERE before_digest = ?1)
             OR EXISTS (SELECT * FROM compressed_blobs WHERE base = ?1)",
        params![digest, since],
    )?;
    if !is_used {
        tx.execute("DELETE FROM blobs WHERE digest = ?", [digest])?;
        tx.execute("DELETE FROM compressed_blobs WHERE digest = ?", [digest])?;
    }
    Ok(())
}
