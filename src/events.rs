//! The event log. Every change to the room appends to it, in the transaction that makes the change.

use rusqlite::params;
use serde::Serialize;

use crate::context::ItemId;
use crate::error::Result;
use crate::git::RepoPath;
use crate::memory::MemoryId;
use crate::notes::NoteId;
use crate::sessions::SessionId;
use crate::store::{Db, Tx};

/// Stored as JSON, so the names here are part of the room's format.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Event<'a> {
    Joined,
    Working,
    Idle,
    Ended,
    CheckedIn { task: Option<&'a str>, progress: Option<&'a str> },
    Done { summary: &'a str },
    Claimed { target: String, explicit: bool },
    Released { target: String, holder: SessionId },
    Lapsed { target: String },
    TookOver { target: String, holder: SessionId },
    Stopped { target: String, holder: SessionId },
    Edited { path: &'a RepoPath },
    Saved { path: &'a RepoPath },
    Undid { path: &'a RepoPath },
    Restored { path: &'a RepoPath },
    SentNote { note: NoteId },
    AmendedContract { version: u32 },
    AddedItem { item: ItemId },
    RemovedItem { item: ItemId },
    Remembered { memory: MemoryId, replaces: Option<MemoryId> },
    Forgot { memory: MemoryId },
    Woken,
}

pub fn record(tx: &Tx<'_>, session: SessionId, event: &Event<'_>) -> Result<()> {
    let detail = serde_json::to_string(event)?;
    tx.execute(
        "INSERT INTO events (at, session, detail) VALUES (?, ?, ?)",
        params![tx.now, session, detail],
    )?;
    Ok(())
}

/// A number that grows whenever the room changes.
pub fn latest(db: &Db) -> Result<i64> {
    db.value("SELECT coalesce(max(id), 0) FROM events", [])
}
