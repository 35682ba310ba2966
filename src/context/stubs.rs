//! Teammates' items, which are listed at once and may get their content later.

use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Format, Item, lines};
use crate::error::Result;
use crate::events::{self, Event};
use crate::ids::{ItemId, SessionId};
use crate::store::Tx;
use crate::sys::digest::Digest;
use crate::sys::random;

/// All that a listing says of an item.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stub {
    pub id: ItemId,
    pub title: String,
    pub lines: u32,
    pub bytes: u32,
    pub format: Option<Format>,
}

impl From<&Item> for Stub {
    fn from(&Item { id, ref title, lines, bytes, format, .. }: &Item) -> Self {
        Self { id, title: title.clone(), lines, bytes, format }
    }
}

pub fn add(tx: &Tx<'_>, by: SessionId, stub: &Stub) -> Result<()> {
    let Stub { id, title, lines, bytes, format } = stub;
    // Not its content's, which two members may each have added.
    let digest = Digest::of(random::bytes::<16>()?);
    tx.execute(
        "INSERT INTO items (id, digest, title, lines, bytes, format, added_by, added_at, text, is_stub)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, '', 1)",
        params![id, digest, title, lines, bytes, format, by, tx.now],
    )?;
    events::record(tx, by, &Event::AddedItem { item: *id })
}

/// `attachment` is the format and the size of the file that the caller puts in place.
pub fn fill(
    tx: &Tx<'_>,
    id: ItemId,
    text: &str,
    attachment: Option<(Format, usize)>,
) -> Result<()> {
    let size = |size: usize| u32::try_from(size).unwrap_or(u32::MAX);
    let (format, bytes) = attachment.unzip();
    let sql =
        "UPDATE items SET text = ?, lines = ?, bytes = ?, format = ?, is_stub = 0 WHERE id = ?";
    let (lines, bytes) = (size(lines(text).count()), size(bytes.unwrap_or(text.len())));
    tx.execute(sql, params![text, lines, bytes, format, id]).map(drop)
}

/// For those of an earlier team, whose content can no longer be had.
pub fn drop_all(tx: &Tx<'_>) -> Result<()> {
    tx.execute("DELETE FROM items WHERE is_stub", []).map(drop)
}
