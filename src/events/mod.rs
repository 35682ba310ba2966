//! The event log: what happened in the room, in order.
//!
//! An [`Event`] is appended in the transaction that makes its change, so the log is never ahead of
//! the room or behind it. `story` retells it, as does the feed in `view`.
//!
//! These changes are not logged:
//!
//! | What | Why not |
//! |---|---|
//! | Queueing, withdrawing and handing over news | Hooks do it all the time, and it follows from a change that is logged. `huddle_wait` wakes at any write, logged or not |
//! | Bookkeeping: when a session was last seen, its marks, conversations, HEAD, which claims it waits for, calls in progress, file sightings, chores, and whom a finding concerns | It changes at nearly every hook, and nobody retells it |
//! | What `attach` notes: pending launches, provided files and trusted commands; and a landing's place in the queue | The attaching and each later stage of the landing are logged |
//! | A launch's model and running totals | They change with each line of an agent's output. Its start and end are logged |
//! | A reviewer's or a member's first off-format answer | It is only a warning. Being skipped for a second is logged |
//! | Deleting old history, and giving up a record that cannot be read | They are upkeep of the database, and nothing that a session did |

mod board;
mod event;
mod excerpt;
mod stages;

use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

pub use self::board::{
    BoardEvent, EndReason, LegacyKind, RemarkExcerpt, Severity, SkipReason, TurnKind,
};
pub use self::event::Event;
pub use self::excerpt::{Excerpt, excerpt};
pub use self::stages::{HostVerdict, LandingStage, LaunchOutcome, RunPhase};
use crate::error::Result;
use crate::git::CheckoutId;
use crate::ids::{SessionId, SessionName};
use crate::store::{Db, Tx};
use crate::sys::time::Timestamp;

const SELECT: &str = "SELECT at, name, detail FROM events JOIN sessions ON sessions.id = session";

/// An event as it is read back, with when it happened and who did it.
#[derive(Debug)]
pub struct LoggedEvent {
    pub at: Timestamp,
    pub who: SessionName,
    pub event: Event,
}

/// A place in one room's log. Its time tells it from the same place in a room that has been put back
/// from a backup, and has gone on differently.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LogPlace(i64, Timestamp);

impl LoggedEvent {
    /// Whether both tell of one stopped call. That logs an event for each file and holder, in one
    /// transaction and so with one time.
    pub fn is_same_stop(&self, other: &Self) -> bool {
        self.is_stop() && other.is_stop() && self.who == other.who && self.at == other.at
    }

    fn is_stop(&self) -> bool {
        matches!(self.event, Event::Stopped { .. })
    }
}

pub fn record(tx: &Tx<'_>, session: SessionId, event: &Event) -> Result<()> {
    let sql = "INSERT INTO events (at, session, detail) VALUES (?, ?, ?)";
    tx.execute(sql, params![tx.now, session, serde_json::to_string(event)?]).map(drop)
}

/// The newest `max` events from `start` on, oldest first.
pub fn since(db: &Db, start: Timestamp, max: usize) -> Result<Vec<LoggedEvent>> {
    let sql = format!("{SELECT} WHERE at >= ? ORDER BY events.id DESC");
    let mut events = db.first_rows(&sql, [start], max, decode)?;
    events.reverse();
    Ok(events)
}

/// The next `max` events, each with its place. One that cannot be read has only that.
pub fn after(db: &Db, last: LogPlace, max: u32) -> Result<Vec<(LogPlace, Option<LoggedEvent>)>> {
    let sql =
        "SELECT at, name, detail, events.id FROM events JOIN sessions ON sessions.id = session
               WHERE events.id > ? ORDER BY events.id LIMIT ?";
    db.rows(sql, params![last.0, max], |row| Ok((LogPlace(row.get(3)?, row.get(0)?), decode(row)?)))
}

pub fn newest(db: &Db) -> Result<LogPlace> {
    let sql = "SELECT id, at FROM events ORDER BY id DESC LIMIT 1";
    Ok(db.row(sql, [], |row| Ok(LogPlace(row.get(0)?, row.get(1)?)))?.unwrap_or_default())
}

/// Whether this log has been there. Of what it has forgotten, it cannot tell otherwise.
pub fn has_passed(db: &Db, LogPlace(id, at): LogPlace) -> Result<bool> {
    let sql = "SELECT ?1 < coalesce((SELECT min(id) FROM events), 1)
               OR EXISTS (SELECT * FROM events WHERE id = ?1 AND at = ?2)";
    db.value(sql, params![id, at])
}

/// The stops among the latest events, oldest first.
pub fn recent_stops(db: &Db) -> Result<Vec<LoggedEvent>> {
    const LOOKED_THROUGH: u32 = 10_000;
    let sql =
        format!("{SELECT} WHERE events.id > (SELECT max(id) FROM events) - ? ORDER BY events.id");
    db.first_rows(&sql, [LOOKED_THROUGH], usize::MAX, |row| {
        Ok(decode(row)?.filter(LoggedEvent::is_stop))
    })
}

/// What a session said when it was last done, if that was from `since` on.
pub fn last_summary(db: &Db, session: SessionId, since: Timestamp) -> Result<Option<String>> {
    let sql = format!("{SELECT} WHERE session = ? AND at >= ? ORDER BY events.id DESC");
    let mut found = db.first_rows(&sql, params![session, since], 1, |row| {
        Ok(match decode(row)?.map(|logged| logged.event) {
            Some(Event::Done { summary }) => Some(summary),
            _ => None,
        })
    })?;
    Ok(found.pop())
}

/// When a session began its present task: when it was last done, or else when it last checked in
/// with one task in place of another. For its first task, that is the start of time.
pub fn task_start(db: &Db, session: SessionId) -> Result<Timestamp> {
    let sql = format!("{SELECT} WHERE session = ? ORDER BY events.id DESC");
    let mut present: Option<(String, Timestamp)> = None;
    let mut found = db.first_rows(&sql, [session], 1, |row| {
        let Some(LoggedEvent { at, event, .. }) = decode(row)? else { return Ok(None) };
        Ok(match event {
            Event::Done { .. } => Some(at),
            Event::CheckedIn { task: Some(task), .. } => {
                let later = present.replace((task.clone(), at));
                later.filter(|(later, _)| *later != task).map(|(_, start)| start)
            }
            _ => None,
        })
    })?;
    Ok(found.pop().unwrap_or_default())
}

/// The summary or task that a session in this checkout gave last, if that was after `since`.
pub fn last_words_in(db: &Db, checkout: &CheckoutId, since: Timestamp) -> Result<Option<String>> {
    let sql =
        format!("{SELECT} WHERE checkout = ? AND session != ? AND at > ? ORDER BY events.id DESC");
    let words = |logged: LoggedEvent| match logged.event {
        Event::Done { summary } => Some(summary),
        Event::CheckedIn { task, .. } => task,
        _ => None,
    };
    let mut found = db.first_rows(&sql, params![checkout, SessionId::PERSON, since], 1, |row| {
        Ok(decode(row)?.and_then(words).filter(|words| !words.is_empty()))
    })?;
    Ok(found.pop())
}

/// `None` for an event that cannot be read, which must not hide the others.
fn decode(row: &Row<'_>) -> rusqlite::Result<Option<LoggedEvent>> {
    let Ok(event) = serde_json::from_slice(row.get_ref(2)?.as_bytes()?) else { return Ok(None) };
    Ok(Some(LoggedEvent { at: row.get(0)?, who: row.get(1)?, event }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_event_in_the_stored_rooms_is_read_and_keeps_its_spelling() {
        let rooms = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rooms")).unwrap();
        let mut read = 0;
        for room in rooms {
            // A copy, since opening a database may write beside it.
            let copy = tempfile::NamedTempFile::new().unwrap();
            std::fs::copy(room.unwrap().path().join("room.db"), &copy).unwrap();
            let db = rusqlite::Connection::open(&copy).unwrap();
            let mut select = db.prepare("SELECT detail FROM events").unwrap();
            for stored in select.query_map([], |row| row.get::<_, String>(0)).unwrap() {
                let stored = stored.unwrap();
                let event: Event = serde_json::from_str(&stored).expect(&stored);
                let is_legacy = matches!(event, Event::LegacyBoard { .. });
                assert_eq!(serde_json::to_string(&event).ok(), (!is_legacy).then_some(stored));
                read += 1;
            }
        }
        assert!(read > 100, "only {read} events");
    }
}
