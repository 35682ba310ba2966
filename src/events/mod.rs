//! The event log. Every change to the room appends to it, in the transaction that makes the change.

use rusqlite::params;
use serde::Serialize;

use crate::board::Deed;
use crate::error::Result;
use crate::git::{Branch, CheckoutId, CommitId, RepoPath};
use crate::ids::{FindingId, ItemId, MemoryId, NoteId, SessionId, SessionName, WorktreeName};
use crate::landing::LandingStage;
use crate::store::{Db, Tx};
use crate::sys::time::Timestamp;

/// Stored as JSON, so the names here are part of the room's format.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Event<'a> {
    Joined,
    Working,
    Idle,
    Ended,
    CheckedIn {
        task: Option<&'a str>,
        progress: Option<&'a str>,
    },
    Done {
        summary: &'a str,
    },
    Claimed {
        target: String,
        explicit: bool,
    },
    Released {
        target: String,
        holder: SessionId,
    },
    Lapsed {
        target: String,
    },
    TookOver {
        target: String,
        holder: SessionId,
    },
    Stopped {
        target: String,
        holder: SessionId,
    },
    Edited {
        path: &'a RepoPath,
    },
    Saved {
        path: &'a RepoPath,
    },
    Undid {
        path: &'a RepoPath,
    },
    Restored {
        path: &'a RepoPath,
    },
    SentNote {
        note: NoteId,
    },
    AmendedContract {
        version: u32,
    },
    AddedItem {
        item: ItemId,
    },
    RemovedItem {
        item: ItemId,
    },
    Remembered {
        memory: MemoryId,
        replaces: Option<MemoryId>,
    },
    Forgot {
        memory: MemoryId,
    },
    Woken,
    Team {
        deed: Deed,
        text: &'a str,
    },
    Attached {
        worktree: &'a WorktreeName,
    },
    Detached {
        worktree: &'a WorktreeName,
    },
    Landing {
        worktree: &'a WorktreeName,
        target: &'a Branch,
        stage: LandingStage,
        commit: Option<&'a CommitId>,
        problem: Option<&'a str>,
    },
    Found {
        finding: FindingId,
    },
    Fixed {
        finding: FindingId,
    },
    Answered {
        finding: FindingId,
    },
    Ignored {
        finding: FindingId,
    },
}

pub fn record(tx: &Tx<'_>, session: SessionId, event: &Event<'_>) -> Result<()> {
    let detail = serde_json::to_string(event)?;
    tx.execute(
        "INSERT INTO events (at, session, detail) VALUES (?, ?, ?)",
        params![tx.now, session, detail],
    )?;
    Ok(())
}

/// The summary or task that a session in this checkout gave last, if that was after `since`.
pub fn last_words_in(db: &Db, checkout: &CheckoutId, since: Timestamp) -> Result<Option<String>> {
    db.row(
        "SELECT coalesce(detail ->> 'summary', detail ->> 'task') AS words FROM events
         WHERE session IN (SELECT id FROM sessions WHERE checkout = ?1 AND id != 0)
             AND words != '' AND at > ?2
         ORDER BY id DESC LIMIT 1",
        params![checkout, since],
        |row| row.get(0),
    )
}

/// A collision that was prevented.
#[derive(Clone, Debug)]
pub struct Stop {
    pub at: Timestamp,
    pub session: SessionName,
    pub holder: SessionName,
    pub target: String,
}

/// The latest stops, newest first.
pub fn recent_stops(db: &Db, max: u32) -> Result<Vec<Stop>> {
    const LOOKED_THROUGH: u32 = 10_000;
    db.rows(
        "SELECT at, stopped.name, holder.name, detail ->> 'target' FROM events
         JOIN sessions stopped ON stopped.id = session
         JOIN sessions holder ON holder.id = detail ->> 'holder'
         WHERE events.id > (SELECT max(id) FROM events) - ? AND detail ->> 'kind' = 'stopped'
         ORDER BY events.id DESC LIMIT ?",
        [LOOKED_THROUGH, max],
        |row| {
            let (at, session, holder, target) = row.try_into()?;
            Ok(Stop { at, session, holder, target })
        },
    )
}
