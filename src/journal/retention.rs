//! Keeps the journal within its age and size, oldest first.

use std::collections::{HashMap, HashSet};

use super::{Edit, EditId};
use crate::error::Result;
use crate::settings::Limits;
use crate::store::{Db, Tx};
use crate::sys::digest::Digest;
use crate::sys::time::Timestamp;

/// The edits that are too old, or for which the newer ones leave no room.
pub fn surplus(db: &Db, limits: &Limits) -> Result<Vec<Edit>> {
    let oldest = db.now() - limits.journal_age.duration();
    let sizes: Vec<(Digest, u32)> =
        db.rows("SELECT digest, length(content) FROM blobs", [], |row| row.try_into())?;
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

/// Removes edits but for those `spared`, and then the content that nothing refers to.
pub fn remove(tx: &Tx<'_>, edits: &[Edit], spared: &HashSet<EditId>) -> Result<()> {
    for edit in edits.iter().filter(|edit| !spared.contains(&edit.id)) {
        tx.execute("DELETE FROM edits WHERE id = ?", [edit.id])?;
    }
    tx.execute(
        "DELETE FROM blobs WHERE digest IN (
             SELECT digest FROM blobs
             EXCEPT SELECT before_digest FROM edits EXCEPT SELECT after_digest FROM edits
             EXCEPT SELECT before_digest FROM flights EXCEPT SELECT digest FROM sightings
         )",
        [],
    )
    .map(drop)
}
