//! Who is waiting for whose claim, so that a wait that could never end is refused.

use rusqlite::params;

use super::{Claim, ClaimId};
use crate::error::Result;
use crate::ids::SessionId;
use crate::store::Tx;
use crate::sys::time::Timestamp;

/// Records that `session` waits for these claims and no others. The time limit is for waiters
/// that get killed.
pub fn set(tx: &Tx<'_>, session: SessionId, claims: &[ClaimId], until: Timestamp) -> Result<()> {
    // Writing the same rows again would wake every other waiter, who would then do the same.
    let sql = "SELECT claim, until FROM waits WHERE session = ?";
    let stored: Vec<(ClaimId, Timestamp)> = tx.rows(sql, [session], |row| row.try_into())?;
    if stored.iter().all(|(claim, end)| claims.contains(claim) && *end == until)
        && claims.iter().all(|claim| stored.contains(&(*claim, until)))
    {
        return Ok(());
    }
    clear(tx, session)?;
    for claim in claims {
        let sql = "INSERT OR IGNORE INTO waits (session, claim, until) VALUES (?, ?, ?)";
        tx.execute(sql, params![session, claim, until])?;
    }
    Ok(())
}

pub fn clear(tx: &Tx<'_>, session: SessionId) -> Result<()> {
    tx.execute("DELETE FROM waits WHERE session = ?", [session])?;
    Ok(())
}

/// The session's own claims that those whom it waits for are waiting for, however indirectly.
pub fn closing_a_cycle(tx: &Tx<'_>, session: SessionId) -> Result<Vec<Claim>> {
    tx.rows(
        "WITH RECURSIVE awaited (claim) AS (
             SELECT claim FROM waits WHERE session = ?1
             UNION
             SELECT waits.claim FROM awaited
             JOIN claims ON claims.id = awaited.claim
             JOIN waits ON waits.session = claims.session AND waits.until > ?2
         ) SELECT claims.* FROM awaited JOIN claims ON claims.id = awaited.claim
         WHERE claims.session = ?1",
        params![session, tx.now],
        Claim::from_row,
    )
}
