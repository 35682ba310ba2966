//! Edits in flight: announced by the hook before a tool, and not yet seen to have run.

use rusqlite::{Row, params};

use super::{EditId, NewEdit, Snapshot, Version};
use crate::agents::CallId;
use crate::error::Result;
use crate::git::{CheckoutId, Location, RepoPath};
use crate::sessions::SessionId;
use crate::store::{Db, Tx, sql_enum};
use crate::time::Timestamp;

pub struct Flight {
    id: i64,
    session: SessionId,
    pub call: CallId,
    pub checkout: CheckoutId,
    pub path: RepoPath,
    pub clearance: Clearance,
    before: Option<Version>,
    last_edit: EditId,
    at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clearance {
    /// Huddle had no objection.
    Cleared,
    /// Another session holds the file, and the person is being asked.
    Asked,
}
sql_enum!(Clearance { Cleared = "cleared", Asked = "asked" });

/// What the agent has said of the tool call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Ran,
    /// It may have run, failed or been refused.
    Unknown,
}

pub struct NewFlight<'a> {
    pub session: SessionId,
    pub call: &'a CallId,
    pub file: &'a Location,
    pub clearance: Clearance,
    pub before: &'a Snapshot,
}

pub fn begin(tx: &Tx<'_>, flight: &NewFlight<'_>) -> Result<()> {
    let NewFlight { session, call, file, clearance, before } = *flight;
    let (mode, digest) = Version::into_columns(before.store(tx)?);
    tx.execute(
        "INSERT INTO flights (session, call, checkout, path, clearance, before_mode, before_digest, at, last_edit)
         SELECT ?, ?, ?, ?, ?, ?, ?, ?, coalesce(max(id), 0) FROM edits",
        params![session, call, file.checkout.id, file.path, clearance, mode, digest, tx.now],
    )?;
    Ok(())
}

pub fn of(db: &Db, session: SessionId) -> Result<Vec<Flight>> {
    db.rows("SELECT * FROM flights WHERE session = ? ORDER BY id", [session], Flight::from_row)
}

pub fn is_under_way(db: &Db, session: SessionId, file: &Location) -> Result<bool> {
    let sql = "SELECT count(*) FROM flights WHERE session = ? AND checkout = ? AND path = ?";
    db.value(sql, params![session, file.checkout.id, file.path])
}

impl Flight {
    pub fn is_for(&self, file: &Location) -> bool {
        self.checkout == file.checkout.id && self.path == file.path
    }

    /// Ends the flight, and journals it if it changed the file.
    pub fn land(
        &self,
        tx: &Tx<'_>,
        file: &Location,
        now: &Snapshot,
        outcome: Outcome,
    ) -> Result<()> {
        if !self.cancel(tx)? {
            return Ok(());
        }
        let overtaker = super::latest(tx, file)?.filter(|edit| edit.id > self.last_edit);
        // Unless the agent says that the tool ran, a change may be the other session's doing.
        if outcome == Outcome::Unknown
            && (self.clearance == Clearance::Asked || overtaker.is_some())
        {
            return Ok(());
        }
        let before = overtaker.map_or(self.before, |edit| edit.after);
        if before == now.version {
            return Ok(());
        }
        super::record(tx, &NewEdit { session: self.session, file, before, after: now, at: self.at })
    }

    /// Ends the flight with no record. Says whether it was still under way.
    pub fn cancel(&self, tx: &Tx<'_>) -> Result<bool> {
        Ok(tx.execute("DELETE FROM flights WHERE id = ?", [self.id])? > 0)
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            session: row.get("session")?,
            call: row.get("call")?,
            checkout: row.get("checkout")?,
            path: row.get("path")?,
            clearance: row.get("clearance")?,
            before: Version::from_columns(row, "before_mode", "before_digest")?,
            last_edit: row.get("last_edit")?,
            at: row.get("at")?,
        })
    }
}
