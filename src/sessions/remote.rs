//! The rows that stand for the sessions in teammates' clones.
//!
//! A teammate's person has one too. It is always ended, so that nothing waits for them.

use rusqlite::params;

use super::{Session, SessionState};
use crate::agents::SessionKey;
use crate::error::Result;
use crate::events::{self, Event};
use crate::ids::{SessionId, TeamName};
use crate::store::{Db, Tx};

/// Oldest first.
pub fn live(db: &Db) -> Result<Vec<Session>> {
    let sql = "SELECT * FROM sessions INDEXED BY live_sessions WHERE state != 'ended'
               AND key LIKE 'remote:%' ORDER BY id";
    db.rows(sql, [], Session::from_row)
}

/// One that is new stays ended until its member says that it is there.
pub fn find_or_add(tx: &Tx<'_>, name: &TeamName) -> Result<Session> {
    if let Some(known) = super::named(tx, &name.to_string())? {
        return Ok(known);
    }
    let key = SessionKey::Remote(name.to_string());
    let id = tx.insert(
        "INSERT INTO sessions (name, agent, key, state, checkout, joined_at, seen_at)
         VALUES (?1, ?2, ?3, 'ended', ?4, ?5, ?5)",
        params![name.to_string(), name.agent(), key, name.member.checkout(), tx.now],
    )?;
    super::get(tx, id)
}

pub fn arrive(tx: &Tx<'_>, id: SessionId, state: SessionState) -> Result<()> {
    let sql = "UPDATE sessions SET state = ?, joined_at = ? WHERE id = ?";
    tx.execute(sql, params![state, tx.now, id])?;
    events::record(tx, id, &Event::Joined)
}
