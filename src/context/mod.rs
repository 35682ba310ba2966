//! The screen: logs, images and PDFs that the person shares once and every session can read.

mod format;
mod intake;
mod logs;
mod pages;
pub mod pdf;
mod search;
pub mod stubs;

use std::fmt;
use std::path::{Path, PathBuf};

use rusqlite::{Row, params};

pub use self::format::Format;
pub use self::intake::{Intake, IntakeReader};
pub use self::logs::{first_error, shows_failure};
pub use self::pages::{Line, Page, lines};
pub use self::search::{Matches, search};
use crate::error::{Error, Result};
use crate::events::{self, Event};
use crate::ids::{ItemId, SessionId, SessionName};
use crate::store::{Db, Tx, numbering};
use crate::sys::digest::Digest;
use crate::sys::time::Timestamp;
use crate::text;

macro_rules! select_items {
    ($rest:literal) => {
        concat!(
            "SELECT items.id, title, lines, bytes, format, name, added_at, is_stub FROM items
             JOIN sessions ON sessions.id = added_by ",
            $rest
        )
    };
}

/// A log, an image or a PDF on the screen, without its content.
///
/// It is read as an [`Intake`], has its secrets removed to become a [`NewItem`], and is stored by
/// [`add`]. It never changes after that, and stays until somebody removes it. Adding the same
/// content again gives the existing item. [`text_of`] reads its text, and an image or a PDF is a
/// file at [`Item::attachment_in`].
#[derive(Clone, Debug)]
pub struct Item {
    pub id: ItemId,
    pub title: String,
    pub lines: u32,
    pub bytes: u32,
    /// `None` for plain text.
    pub format: Option<Format>,
    pub added_by: SessionName,
    pub added_at: Timestamp,
    /// Whether its content has yet to be fetched from a teammate.
    pub is_stub: bool,
}

/// An item that is ready to store. Only [`Intake::into_item`] makes one, so all text has been
/// scanned for secrets.
pub struct NewItem {
    title: String,
    text: String,
    pub attachment: Option<Attachment>,
    /// How many secrets were taken out.
    pub redacted: usize,
}

/// An image or a PDF.
pub struct Attachment {
    format: Format,
    pub bytes: Vec<u8>,
}

impl NewItem {
    fn content(&self) -> &[u8] {
        self.attachment.as_ref().map_or(self.text.as_bytes(), |attachment| &attachment.bytes)
    }
}

/// Adds the item's row. Its attachment is for the caller to put at [`Item::attachment_in`].
pub fn add(tx: &Tx<'_>, by: SessionId, item: &NewItem) -> Result<Item> {
    let size = |size: usize| u32::try_from(size).unwrap_or(u32::MAX);
    let (content, format) =
        (item.content(), item.attachment.as_ref().map(|attachment| attachment.format));
    let id = tx.insert(
        "INSERT INTO items (id, digest, title, lines, bytes, format, added_by, added_at, text)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            numbering::next_id::<ItemId>(tx, "items")?,
            Digest::of(content),
            item.title,
            size(lines(&item.text).count()),
            size(content.len()),
            format,
            by,
            tx.now,
            item.text
        ],
    )?;
    events::record(tx, by, &Event::AddedItem { item: id })?;
    require(tx, id)
}

pub fn remove(tx: &Tx<'_>, id: ItemId, by: SessionId) -> Result<()> {
    tx.execute("DELETE FROM items WHERE id = ?", [id])?;
    events::record(tx, by, &Event::RemovedItem { item: id })
}

/// The item that holds the same content already.
pub fn find_duplicate(db: &Db, item: &NewItem) -> Result<Option<Item>> {
    db.row(select_items!("WHERE digest = ?"), [Digest::of(item.content())], Item::from_row)
}

/// Every item, oldest first.
pub fn index(db: &Db) -> Result<Vec<Item>> {
    db.rows(select_items!("ORDER BY items.id"), [], Item::from_row)
}

pub fn find(db: &Db, id: ItemId) -> Result<Option<Item>> {
    db.row(select_items!("WHERE items.id = ?"), [id], Item::from_row)
}

pub fn require(db: &Db, id: ItemId) -> Result<Item> {
    if let Some(item) = find(db, id)? {
        return Ok(item);
    }
    let hint = match text::list(index(db)?.iter().rev().map(|item| item.id), 10) {
        ids if ids.is_empty() => {
            "the screen is empty; `huddle add FILE` puts something on it".to_owned()
        }
        ids => format!("choose from {ids}"),
    };
    Err(Error::new(format!("{id} is not on the screen")).hint(hint))
}

pub fn text_of(db: &Db, item: &Item) -> Result<String> {
    db.value("SELECT text FROM items WHERE id = ?", [item.id])
}

pub fn total_bytes(db: &Db) -> Result<usize> {
    let total: i64 = db.value("SELECT coalesce(sum(bytes), 0) FROM items WHERE NOT is_stub", [])?;
    Ok(usize::try_from(total).unwrap_or(usize::MAX))
}

impl Item {
    /// Where the room keeps an image's or a PDF's file.
    pub fn attachment_in(&self, room_dir: &Path) -> Option<PathBuf> {
        Some(room_dir.join("screen").join(format!("{}.{}", self.id, self.format?.extension())))
    }

    /// `212 lines`, `image`, or `PDF, 40 lines`.
    pub fn extent(&self) -> String {
        let lines = (self.lines > 0).then(|| text::count(self.lines as usize, "line"));
        self.format
            .map(|format| format.noun().to_owned())
            .into_iter()
            .chain(lines)
            .collect::<Vec<_>>()
            .join(", ")
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            title: row.get("title")?,
            lines: row.get("lines")?,
            bytes: row.get("bytes")?,
            format: row.get("format")?,
            added_by: row.get("name")?,
            added_at: row.get("added_at")?,
            is_stub: row.get("is_stub")?,
        })
    }
}

/// `ctx-1 "err.log" (212 lines)`
impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ({})", self.id, text::in_quotes(&self.title), self.extent())
    }
}
