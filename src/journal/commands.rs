//! Shell commands that are running, with what to do when each is over.

use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::EditId;
use crate::agents::CallId;
use crate::error::Result;
use crate::git::{CheckoutId, CommitId};
use crate::sessions::SessionId;
use crate::store::{Db, Tx};
use crate::time::Timestamp;

pub struct Command {
    pub call: CallId,
    pub at: Timestamp,
    /// The newest edit in the journal when it began.
    pub last_edit: EditId,
    pub sequel: Sequel,
}

/// Stored as JSON, so the names here are part of the room's format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Sequel {
    pub checkout: CheckoutId,
    pub head: Option<CommitId>,
    /// Look for changes to held files.
    pub is_watched: bool,
    /// A move of `HEAD` is the session's own doing.
    pub may_move_head: bool,
    /// The stash as it was, if the command may add to it.
    pub stash: Option<Vec<CommitId>>,
    /// What to tell whom if it runs, which depends on the person's answer.
    pub notices: Vec<(SessionId, String)>,
}

pub fn begin(tx: &Tx<'_>, session: SessionId, call: &CallId, sequel: &Sequel) -> Result<()> {
    tx.execute(
        "INSERT OR REPLACE INTO commands (session, call, at, sequel, last_edit)
         SELECT ?, ?, ?, ?, coalesce(max(id), 0) FROM edits",
        params![session, call, tx.now, serde_json::to_string(sequel)?],
    )
    .map(drop)
}

pub fn of(db: &Db, session: SessionId) -> Result<Vec<Command>> {
    db.rows("SELECT * FROM commands WHERE session = ?", [session], |row| {
        let sequel = serde_json::from_str(&row.get::<_, String>("sequel")?).unwrap_or_default();
        Ok(Command {
            call: row.get("call")?,
            at: row.get("at")?,
            last_edit: row.get("last_edit")?,
            sequel,
        })
    })
}

/// Says whether the command was still running, so that only one process follows it up.
pub fn end(tx: &Tx<'_>, session: SessionId, call: &CallId) -> Result<bool> {
    Ok(tx.execute("DELETE FROM commands WHERE session = ? AND call = ?", params![session, call])?
        > 0)
}
