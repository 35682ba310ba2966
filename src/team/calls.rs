//! The queue through which a room's processes ask something of another room, and get the answer.
//!
//! Whoever asks adds a row, waits, and removes it. The link sends each row once.

use std::path::PathBuf;

use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::requests::{Request, RequestOutcome};
use crate::error::Result;
use crate::ids::MemberName;
use crate::store::{Db, Tx};
use crate::sys::sql::{sql_json, sql_newtype};
use crate::sys::time::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RequestId(i64);
sql_newtype!(RequestId: rowid);

#[derive(Serialize, Deserialize)]
pub struct OutgoingCall {
    pub request: Request,
    /// A file that goes with it.
    pub parcel: Option<PathBuf>,
    /// When its caller gives up. One that is killed leaves its row, which must not be sent later.
    pub send_by: Timestamp,
}
sql_json!(OutgoingCall);

#[derive(Serialize, Deserialize)]
pub struct CallEnd {
    /// `None` if the link broke first, so that it may or may not have been done.
    pub outcome: Option<RequestOutcome>,
    /// A file that has come with it, and that is the caller's to delete.
    pub parcel: Option<PathBuf>,
}
sql_json!(CallEnd);

pub fn add(tx: &Tx<'_>, to: &MemberName, call: &OutgoingCall) -> Result<RequestId> {
    tx.insert("INSERT INTO calls (member, request) VALUES (?, ?)", params![to, call])
}

pub fn any_unsent(db: &Db, to: &MemberName) -> Result<bool> {
    db.value("SELECT count(*) FROM calls WHERE member = ? AND NOT is_sent", [to])
}

/// Oldest first. They count as sent from now on.
pub fn take_unsent(tx: &Tx<'_>, to: &MemberName) -> Result<Vec<(RequestId, OutgoingCall)>> {
    let sql = "SELECT id, request FROM calls WHERE member = ? AND NOT is_sent ORDER BY id";
    let unsent: Vec<(RequestId, OutgoingCall)> = tx.rows(sql, [to], |row| row.try_into())?;
    tx.execute("UPDATE calls SET is_sent = 1 WHERE member = ?", [to])?;
    let (due, abandoned): (Vec<_>, _) =
        unsent.into_iter().partition(|(_, it)| tx.now <= it.send_by);
    abandoned.iter().try_for_each(|(id, _)| remove(tx, *id))?;
    Ok(due)
}

/// Says whether anyone was waiting for that member's answer.
pub fn end(tx: &Tx<'_>, id: RequestId, from: &MemberName, end: &CallEnd) -> Result<bool> {
    let sql =
        "UPDATE calls SET reply = ? WHERE id = ? AND member = ? AND is_sent AND reply IS NULL";
    Ok(tx.execute(sql, params![end, id, from])? > 0)
}

/// No answer will come to those that were sent over a link that has broken.
pub fn break_off(tx: &Tx<'_>, to: &MemberName) -> Result<()> {
    let sql = "UPDATE calls SET reply = ? WHERE member = ? AND is_sent AND reply IS NULL";
    tx.execute(sql, params![CallEnd { outcome: None, parcel: None }, to]).map(drop)
}

/// Whether it has been sent, and how it has ended. `None` if it has been dropped unsent.
pub fn progress(db: &Db, id: RequestId) -> Result<Option<(bool, Option<CallEnd>)>> {
    db.row("SELECT is_sent, reply FROM calls WHERE id = ?", [id], |row| row.try_into())
}

pub fn remove(tx: &Tx<'_>, id: RequestId) -> Result<()> {
    tx.execute("DELETE FROM calls WHERE id = ?", [id]).map(drop)
}
