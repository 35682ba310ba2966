//! Notes: messages from one session to another, or to everyone.

pub mod inbox;

use std::fmt;

use rusqlite::{Row, params};

use crate::error::{Error, Result};
use crate::events::{self, Event};
use crate::ids::{ItemId, NoteId, SessionId, SessionName};
use crate::sessions::{NeedReason, NeedsYou};
use crate::store::{Db, Tx, numbering};
use crate::sys::time::Timestamp;

/// Every query of notes reads from this, which adds the sessions' names.
macro_rules! select_notes {
    ($rest:literal) => {
        concat!(
            "SELECT notes.*, sender.name AS sender_name, recipient.name AS recipient_name FROM notes
             JOIN sessions sender ON sender.id = notes.sender
             LEFT JOIN sessions recipient ON recipient.id = notes.recipient ",
            $rest
        )
    };
}

#[derive(Clone, Debug)]
pub struct Note {
    pub id: NoteId,
    pub sender: SessionName,
    /// `None` for everyone.
    pub recipient: Option<SessionName>,
    pub reply_to: Option<NoteId>,
    pub pin: Option<Pin>,
    pub text: String,
    pub sent_at: Timestamp,
}

/// A place on the screen.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Pin {
    pub item: ItemId,
    pub line: Option<u32>,
}

pub struct NewNote<'a> {
    pub sender: SessionId,
    pub recipient: Option<SessionId>,
    pub reply_to: Option<NoteId>,
    pub pin: Option<Pin>,
    pub text: &'a str,
}

pub fn add(tx: &Tx<'_>, note: &NewNote<'_>) -> Result<NoteId> {
    add_as(tx, numbering::next_id(tx, "notes")?, note)
}

/// Adds and queues a note that Huddle writes in a session's name.
pub fn send(tx: &Tx<'_>, sender: SessionId, recipient: SessionId, text: &str) -> Result<()> {
    let note = NewNote { sender, recipient: Some(recipient), reply_to: None, pin: None, text };
    inbox::queue_note(tx, recipient, add(tx, &note)?)
}

/// A teammate's note comes with its id.
pub fn add_as(tx: &Tx<'_>, id: Option<NoteId>, note: &NewNote<'_>) -> Result<NoteId> {
    let NewNote { sender, recipient, reply_to, pin, text } = *note;
    let id = tx.insert(
        "INSERT INTO notes (id, sender, recipient, reply_to, item, line, text, sent_at)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            id,
            sender,
            recipient,
            reply_to,
            pin.map(|pin| pin.item),
            pin.and_then(|pin| pin.line),
            text,
            tx.now
        ],
    )?;
    events::record(tx, sender, &Event::SentNote { note: id })?;
    Ok(id)
}

pub fn find(db: &Db, id: NoteId) -> Result<Option<Note>> {
    db.row(select_notes!("WHERE notes.id = ?"), [id], Note::from_row)
}

pub fn require(db: &Db, id: NoteId) -> Result<Note> {
    find(db, id)?.ok_or_else(|| {
        Error::new(format!("there is no {id}")).hint("use the id in the note's label")
    })
}

/// The latest notes that a session sent or could hear, oldest first. The person sees them all.
pub fn recent(db: &Db, viewer: SessionId, max: u32) -> Result<Vec<Note>> {
    let sql = select_notes!(
        "WHERE ?1 = 0 OR notes.recipient IS NULL OR ?1 IN (notes.sender, notes.recipient)
         ORDER BY notes.id DESC LIMIT ?2"
    );
    let mut notes = db.rows(sql, params![viewer, max], Note::from_row)?;
    notes.reverse();
    Ok(notes)
}

/// The latest note from one session to another alone, if there is one from `since` on.
pub fn last_sent(
    db: &Db,
    sender: SessionId,
    recipient: SessionId,
    since: Timestamp,
) -> Result<Option<NoteId>> {
    let sql = "SELECT id FROM notes WHERE sender = ? AND recipient = ? AND sent_at >= ?
               ORDER BY id DESC LIMIT 1";
    db.row(sql, params![sender, recipient, since], |row| row.get(0))
}

/// The notes to the person that they have yet to read, oldest first.
pub fn unread_by_person(db: &Db) -> Result<Vec<Note>> {
    let sql = select_notes!(
        "JOIN inbox ON inbox.note = notes.id
         WHERE inbox.session = ?1 AND delivered_at IS NULL AND notes.recipient = ?1
         ORDER BY notes.id"
    );
    db.rows(sql, [SessionId::PERSON], Note::from_row)
}

/// The latest notes to a session whose senders have not heard from it since, oldest first.
pub fn unanswered_by(db: &Db, session: SessionId, since: Timestamp, max: u32) -> Result<Vec<Note>> {
    let sql = select_notes!(
        "WHERE notes.recipient = ?1 AND notes.sent_at >= ?2 AND NOT EXISTS (
             SELECT * FROM notes reply JOIN inbox ON inbox.note = notes.id AND inbox.session = ?1
             WHERE reply.sender = ?1 AND reply.recipient = notes.sender AND reply.id > notes.id
                 AND inbox.delivered_at IS NOT NULL
         ) ORDER BY notes.id DESC LIMIT ?3"
    );
    let mut notes = db.rows(sql, params![session, since, max], Note::from_row)?;
    notes.reverse();
    Ok(notes)
}

pub fn pinned_on(db: &Db, item: ItemId) -> Result<Vec<Note>> {
    db.rows(select_notes!("WHERE item = ? ORDER BY notes.id"), [item], Note::from_row)
}

impl Note {
    /// What its sender needs, for as long as the person has not read it.
    pub fn need(&self) -> NeedsYou {
        NeedsYou::new(NeedReason::Note, self.sent_at, Some(&self.text))
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let line = row.get("line")?;
        Ok(Self {
            id: row.get("id")?,
            sender: row.get("sender_name")?,
            recipient: row.get("recipient_name")?,
            reply_to: row.get("reply_to")?,
            pin: row.get::<_, Option<ItemId>>("item")?.map(|item| Pin { item, line }),
            text: row.get("text")?,
            sent_at: row.get("sent_at")?,
        })
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{} line {line}", self.item),
            None => self.item.fmt(f),
        }
    }
}
