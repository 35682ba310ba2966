//! Shell commands that are running, with what to do when each is over.

use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::EditId;
use crate::error::Result;
use crate::git::{CheckoutId, CommitId};
use crate::ids::{CallId, SessionId};
use crate::store::{Db, Tx};
use crate::sys::time::Timestamp;

pub struct RunningCommand {
    pub call: CallId,
    pub at: Timestamp,
    /// The newest edit in the journal when it began.
    pub last_edit: EditId,
    pub after: AfterCommand,
}

/// Stored as JSON, so the names here are part of the room's format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AfterCommand {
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

pub fn begin(tx: &Tx<'_>, session: SessionId, call: &CallId, after: &AfterCommand) -> Result<()> {
    tx.execute(
        "INSERT OR REPLACE INTO commands (session, call, at, sequel, last_edit)
         SELECT ?, ?, ?, ?, coalesce(max(id), 0) FROM edits",
        params![session, call, tx.now, serde_json::to_string(after)?],
    )
    .map(drop)
}

pub fn of(db: &Db, session: SessionId) -> Result<Vec<RunningCommand>> {
    db.rows("SELECT * FROM commands WHERE session = ?", [session], |row| {
        let after = serde_json::from_str(&row.get::<_, String>("sequel")?).unwrap_or_default();
        Ok(RunningCommand {
            call: row.get("call")?,
            at: row.get("at")?,
            last_edit: row.get("last_edit")?,
            after,
        })
    })
}

/// Says whether the command was still running, so that only one process follows it up.
pub fn end(tx: &Tx<'_>, session: SessionId, call: &CallId) -> Result<bool> {
    Ok(tx.execute("DELETE FROM commands WHERE session = ? AND call = ?", params![session, call])?
        > 0)
}
