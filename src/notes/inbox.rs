//! News that waits for a session's next hook or Plug call: notes, and Huddle's own notices.

use std::time::Duration;

use rusqlite::params;

use super::Note;
use crate::error::Result;
use crate::ids::{NoteId, SessionId, SessionName};
use crate::sessions::{self, SessionState};
use crate::store::{Db, Tx, numbering};

/// A note to everyone also reaches those who join this soon after it, since some sessions join
/// only at their first prompt.
const CATCH_UP_TIME: Duration = Duration::from_hours(1);
const CATCH_UP_NOTES: u32 = 5;
/// Teammates get the receipts of about this many of the latest notes.
const RECEIPT_SPAN: i64 = 50 * numbering::SLOTS;

pub struct Queued {
    id: i64,
    session: SessionId,
    call_from: Option<String>,
    pub news: News,
}

pub enum News {
    Note(Note),
    Notice(String),
}

/// Whether a note has been handed to one of those whom it is for.
pub struct Receipt {
    pub session: SessionName,
    pub state: SessionState,
    pub delivered: bool,
}

pub fn queue_note(tx: &Tx<'_>, session: SessionId, note: NoteId) -> Result<()> {
    tx.execute("INSERT INTO inbox (session, note) VALUES (?, ?)", params![session, note])?;
    Ok(())
}

/// Notices are written for models, so the person gets none. A teammate's session gets its own room's.
pub fn notify(tx: &Tx<'_>, session: SessionId, notice: &str) -> Result<()> {
    let sql = "INSERT INTO inbox (session, notice)
               SELECT id, ?2 FROM sessions WHERE id = ?1 AND id != 0 AND key NOT LIKE 'remote:%'";
    tx.execute(sql, params![session, notice]).map(drop)
}

/// A notice that waits for the session to act. Like a direct note, it extends a turn or wakes.
pub fn call_on(tx: &Tx<'_>, session: SessionId, from: &str, notice: &str) -> Result<()> {
    let sql = "INSERT INTO inbox (session, notice, call_from) VALUES (?, ?, ?)";
    tx.execute(sql, params![session, notice, from]).map(drop)
}

pub fn has_call(db: &Db, session: SessionId, from: &str) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT * FROM inbox WHERE session = ? AND call_from = ?)";
    db.value(sql, params![session, from])
}

/// Takes back the calls from a task or a discussion that no longer waits for the session.
pub fn withdraw_calls(tx: &Tx<'_>, session: SessionId, from: &str) -> Result<()> {
    let sql = "DELETE FROM inbox WHERE session = ? AND delivered_at IS NULL AND call_from = ?";
    tx.execute(sql, params![session, from]).map(drop)
}

/// Takes back a notice that is still waiting, because the session is told in another way.
pub fn withdraw(tx: &Tx<'_>, session: SessionId, notice: &str) -> Result<()> {
    let sql = "DELETE FROM inbox WHERE session = ? AND delivered_at IS NULL AND notice = ?";
    tx.execute(sql, params![session, notice]).map(drop)
}

pub fn notify_all_but(tx: &Tx<'_>, author: SessionId, notice: &str) -> Result<()> {
    let mut others = sessions::live(tx)?.into_iter().filter(|session| session.id != author);
    others.try_for_each(|session| notify(tx, session.id, notice))
}

/// Queues for a newcomer what those still present have lately said to everyone.
pub fn catch_up(tx: &Tx<'_>, session: SessionId) -> Result<()> {
    tx.execute(
        "INSERT INTO inbox (session, note)
         SELECT ?1, recent.id FROM (SELECT * FROM notes WHERE recipient IS NULL
         ORDER BY id DESC LIMIT ?2) recent
         JOIN sessions ON sessions.id = recent.sender AND sessions.state != 'ended'
         WHERE recent.sent_at > ?3 AND recent.sender != ?1
             AND NOT EXISTS (SELECT * FROM inbox WHERE note = recent.id AND session = ?1)
         ORDER BY recent.id",
        params![session, CATCH_UP_NOTES, tx.now - CATCH_UP_TIME],
    )?;
    Ok(())
}

/// What is waiting, oldest first.
pub fn queued(db: &Db, session: SessionId) -> Result<Vec<Queued>> {
    let sql = "SELECT id, note, notice, call_from FROM inbox
               WHERE session = ? AND delivered_at IS NULL ORDER BY id";
    let rows: Vec<(i64, Option<NoteId>, Option<String>, _)> =
        db.rows(sql, [session], |row| row.try_into())?;
    rows.into_iter()
        .map(|(id, note, notice, call_from)| {
            let news = match note {
                Some(note) => News::Note(super::require(db, note)?),
                None => News::Notice(notice.unwrap_or_default()),
            };
            Ok(Queued { id, session, call_from, news })
        })
        .collect()
}

pub fn has_news(db: &Db, session: SessionId) -> Result<bool> {
    db.value(
        "SELECT EXISTS (SELECT * FROM inbox WHERE session = ? AND delivered_at IS NULL)",
        [session],
    )
}

/// How many notes addressed to this session alone, and calls on it, are waiting.
pub fn direct_notes(db: &Db, session: SessionId) -> Result<u32> {
    db.value(
        "SELECT count(*) FROM inbox LEFT JOIN notes ON notes.id = inbox.note
         WHERE session = ?1 AND delivered_at IS NULL AND (recipient = ?1 OR call_from IS NOT NULL)",
        [session],
    )
}

/// A note's row stays as its receipt. A notice has served its purpose.
pub fn hand_over(tx: &Tx<'_>, queued: &Queued) -> Result<()> {
    match queued.news {
        News::Note(_) => tx.execute(
            "UPDATE inbox SET delivered_at = ? WHERE id = ?",
            params![tx.now, queued.id],
        )?,
        News::Notice(_) => tx.execute("DELETE FROM inbox WHERE id = ?", [queued.id])?,
    };
    Ok(())
}

/// Undoes [`hand_over`].
pub fn put_back(tx: &Tx<'_>, queued: &Queued) -> Result<()> {
    match &queued.news {
        News::Note(_) => {
            tx.execute("UPDATE inbox SET delivered_at = NULL WHERE id = ?", [queued.id])?
        }
        News::Notice(notice) => tx.execute(
            "INSERT INTO inbox (session, notice, call_from) VALUES (?, ?, ?)",
            params![queued.session, notice, queued.call_from],
        )?,
    };
    Ok(())
}

/// Notices would be stale by the time that an ended session is resumed. Notes keep waiting.
pub fn drop_notices(tx: &Tx<'_>, session: SessionId) -> Result<()> {
    tx.execute(
        "DELETE FROM inbox WHERE session = ? AND delivered_at IS NULL AND note IS NULL",
        [session],
    )?;
    Ok(())
}

pub fn receipts(db: &Db, note: NoteId) -> Result<Vec<Receipt>> {
    db.rows(
        "SELECT name, state, delivered_at IS NOT NULL FROM inbox
         JOIN sessions ON sessions.id = inbox.session
         WHERE note = ? ORDER BY sessions.id",
        [note],
        |row| Ok(Receipt { session: row.get(0)?, state: row.get(1)?, delivered: row.get(2)? }),
    )
}

/// The latest notes that a session has been handed.
pub fn lately_read(db: &Db, session: SessionId) -> Result<Vec<NoteId>> {
    let sql = "SELECT note FROM inbox INDEXED BY receipts
               WHERE note > (SELECT max(id) FROM notes) - ?2 AND session = ?1 AND delivered_at NOT NULL
               ORDER BY note";
    db.rows(sql, params![session, RECEIPT_SPAN], |row| row.get(0))
}

/// For a teammate's session, whose own room has handed the note over.
pub fn mark_read(tx: &Tx<'_>, session: SessionId, note: NoteId) -> Result<()> {
    let sql =
        "UPDATE inbox SET delivered_at = ? WHERE note = ? AND session = ? AND delivered_at IS NULL";
    tx.execute(sql, params![tx.now, note, session]).map(drop)
}
