//! The person's latest prompts to a session, kept in case its work is handed to another.

use rusqlite::params;

use crate::error::Result;
use crate::ids::SessionId;
use crate::store::{Db, Tx};
use crate::{secrets, text};

/// Small enough for a prompt to reach a model in one notice.
const MAX_BYTES: usize = 3_500;
/// A session's oldest prompts go once it has more than this. Each counts 100 more, for its label.
const MAX_TOTAL_BYTES: u32 = 12_000;
/// How much past the cut is scanned, since half a secret would not be recognised.
const SCAN_MARGIN: usize = 8_000;

/// A prompt as it may be stored: redacted, and cut short.
pub struct Prompt(String);

impl Prompt {
    /// `None` if it is blank.
    pub fn new(typed: &str) -> Option<Self> {
        let scrubbed = secrets::scrub(text::cut(typed.trim(), MAX_BYTES + SCAN_MARGIN));
        let kept = text::cut(&scrubbed, MAX_BYTES);
        let mark = if kept.len() < scrubbed.len() { " […]" } else { "" };
        (!kept.trim().is_empty()).then(|| Self(format!("{kept}{mark}")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

pub fn add(tx: &Tx<'_>, session: SessionId, prompt: &Prompt) -> Result<()> {
    tx.execute("INSERT INTO prompts (session, text) VALUES (?, ?)", params![session, prompt.0])?;
    tx.execute(
        "DELETE FROM prompts WHERE id IN (SELECT id FROM (
             SELECT id, sum(octet_length(text) + 100) OVER (ORDER BY id DESC) AS total
             FROM prompts WHERE session = ?
         ) WHERE total > ?)",
        params![session, MAX_TOTAL_BYTES],
    )
    .map(drop)
}

/// Oldest first.
pub fn of(db: &Db, session: SessionId) -> Result<Vec<Prompt>> {
    let sql = "SELECT text FROM prompts WHERE session = ? ORDER BY id";
    db.rows(sql, [session], |row| row.get(0).map(Prompt))
}

pub fn forget(tx: &Tx<'_>, session: SessionId) -> Result<()> {
    tx.execute("DELETE FROM prompts WHERE session = ?", [session]).map(drop)
}
