//! Fetches the content of a teammate's screen item, when it is first wanted.

use super::Sharing;
use crate::context::{self, Format, Item, stubs};
use crate::error::{Error, Result};
use crate::ids::ItemId;
use crate::room::team_calls::unexpected;
use crate::sys::files;
use crate::team::requests::{Request, Response};
use crate::team::{self, members};

impl<S> Sharing<'_, S> {
    /// The item, once its content is in this room.
    pub(super) fn fetch_item(&self, id: ItemId) -> Result<Item> {
        let (db, limits) = (&self.room.store, &self.room.settings.limits);
        let item = context::require(db, id)?;
        if !item.is_stub {
            return Ok(item);
        }
        let source = match team::find(db)? {
            Some(team) if !team.is_host() => Some(team.host),
            _ => members::all(db)?.into_iter().find(|it| it.slot.has_made(id)).map(|it| it.name),
        };
        let source = source.ok_or_else(|| {
            Error::new(format!("{id} was never fetched, and whoever added it has left the team"))
                .hint(format!("take it off the screen with `huddle ctx rm {id}`"))
        })?;
        let (Response::Item { text }, parcel) = self.room.ask(&source, Request::Item(id), None)?
        else {
            return Err(unexpected());
        };
        let (what, instead) = (&id.to_string(), "ask for a part of it");
        limits.screen_text.check(text.len(), what, instead)?;
        let read = |path| files::read_up_to(fs_err::File::open(&path)?, limits.screen_file.value());
        let file = parcel.map(read).transpose()?.unwrap_or_default();
        limits.screen_file.check(file.len(), what, instead)?;
        // By its bytes, and not by what it was said to be.
        let format = Format::of(&file);
        db.write(|tx| {
            stubs::fill(tx, id, &text, format.map(|format| (format, file.len())))?;
            limits.screen_total.check(
                context::total_bytes(tx)?,
                "the screen",
                "make room on it",
            )?;
            let item = context::require(tx, id)?;
            let path = item.attachment_in(&self.room.repo.room_dir());
            path.map_or(Ok(()), |path| files::replace_private(&path, &file)).map(|()| item)
        })
    }
}
