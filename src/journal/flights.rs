//! Edits in flight: announced by the hook before a tool, and not yet seen to have run.

use rusqlite::{Row, params};

use super::{EditId, Kind, Operation, Snapshot, Version};
use crate::agents::CallId;
use crate::error::Result;
use crate::git::{CheckoutId, CommitId, Location, RepoPath};
use crate::sessions::SessionId;
use crate::store::{Db, Tx, sql_enum};
use crate::time::Timestamp;

pub struct Flight {
    id: i64,
    pub session: SessionId,
    pub call: CallId,
    pub checkout: CheckoutId,
    pub path: RepoPath,
    pub clearance: Clearance,
    before: Option<Version>,
    last_edit: EditId,
    at: Timestamp,
    head: Option<CommitId>,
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
    pub head: Option<CommitId>,
}

pub fn begin(tx: &Tx<'_>, flight: &NewFlight<'_>) -> Result<()> {
    let NewFlight { session, call, file, clearance, before, head } = flight;
    let (mode, digest) = Version::into_columns(before.store(tx)?);
    tx.execute(
        "INSERT INTO flights (session, call, checkout, path, clearance, before_mode,
         before_digest, at, head, last_edit)
         SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?, coalesce(max(id), 0) FROM edits",
        params![session, call, file.checkout.id, file.path, clearance, mode, digest, tx.now, head],
    )?;
    Ok(())
}

pub fn of(db: &Db, session: SessionId) -> Result<Vec<Flight>> {
    db.rows("SELECT * FROM flights WHERE session = ? ORDER BY id", [session], Flight::from_row)
}

pub fn on(db: &Db, file: &Location) -> Result<Vec<Flight>> {
    db.rows(
        "SELECT * FROM flights WHERE checkout = ? AND path = ?",
        params![file.checkout.id, file.path],
        Flight::from_row,
    )
}

impl Flight {
    pub fn is_for(&self, file: &Location) -> bool {
        self.checkout == file.checkout.id && self.path == file.path
    }

    /// The flight's session, if the file's present content may be its doing.
    pub(super) fn author_of(&self, now: Option<Version>) -> Option<SessionId> {
        (self.clearance == Clearance::Cleared && self.before != now).then_some(self.session)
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
        let operation = Operation {
            session: self.session,
            kind: Kind::Edit,
            at: self.at,
            head: self.head.clone(),
        };
        super::record(tx, &operation, file, before, now).map(drop)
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
            head: row.get("head")?,
        })
    }
}
