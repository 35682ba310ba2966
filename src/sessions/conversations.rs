//! The agents' own ids for what each session has run, and where the transcripts are.

use std::path::PathBuf;

use rusqlite::params;

use crate::agents::Identity;
use crate::error::Result;
use crate::ids::{AgentName, SessionId, SessionName};
use crate::store::{Db, Tx};
use crate::sys::time::Timestamp;

/// A conversation, or a subagent's part of one, whose transcript a hook has named. A worker has
/// none: its launches report their own usage.
pub struct Conversation {
    pub agent: AgentName,
    /// The session that last ran it.
    pub session: SessionName,
    pub transcript: PathBuf,
    /// Whatever is older than this in its transcript was done before the room knew of it.
    pub first_seen: Timestamp,
}

/// Oldest first, so that a conversation comes before its forks.
pub fn with_transcripts(db: &Db) -> Result<Vec<Conversation>> {
    let sql = "SELECT c.agent, name, transcript, first_seen
               FROM conversations c JOIN sessions s ON s.id = c.session
               WHERE transcript IS NOT NULL ORDER BY first_seen, s.id";
    db.rows(sql, [], |row| {
        let (agent, session, transcript, first_seen): (_, _, String, _) = row.try_into()?;
        Ok(Conversation { agent, session, transcript: transcript.into(), first_seen })
    })
}

/// Whether [`remember`] would change nothing.
pub fn is_remembered(db: &Db, session: SessionId, identity: &Identity) -> Result<bool> {
    let Some((id, transcript)) = id_and_transcript(identity) else { return Ok(true) };
    let sql = "SELECT count(*) FROM conversations WHERE agent = ?1 AND id = ?2 AND session = ?3
               AND (?4 IS NULL OR transcript = ?4)";
    db.value(sql, params![identity.agent, id, session, transcript])
}

pub fn remember(tx: &Tx<'_>, session: SessionId, identity: &Identity) -> Result<()> {
    let Some((id, transcript)) = id_and_transcript(identity) else { return Ok(()) };
    let sql = "INSERT INTO conversations VALUES (?1, ?2, ?3, ?4, ?5)
               ON CONFLICT DO UPDATE SET session = ?3, transcript = coalesce(?4, transcript)
               WHERE session != ?3 OR transcript IS NOT coalesce(?4, transcript)";
    tx.execute(sql, params![identity.agent, id, session, transcript, tx.now]).map(drop)
}

/// A subagent with a transcript of its own has a row of its own.
fn id_and_transcript(identity: &Identity) -> Option<(&str, Option<&str>)> {
    let (conversation, named) = (identity.conversation.as_deref()?, identity.transcript.as_ref());
    let id = named.and_then(|it| it.subagent.as_deref()).unwrap_or(conversation);
    Some((id, named.map(|it| it.path.as_str())))
}
