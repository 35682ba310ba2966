//! Putting things on the screen, reading them, and taking them off.

use std::fmt;
use std::path::{Path, PathBuf};

use super::Sharing;
use crate::context::{self, Intake, IntakeReader, Item, Matches, NewItem};
use crate::error::{Error, Result};
use crate::ids::ItemId;
use crate::notes::{self, Note, inbox};
use crate::room::ActiveSession;
use crate::sys::files;
use crate::{notices, text};

pub struct AddedItem {
    pub item: Item,
    /// False if the same content was there already.
    pub is_new: bool,
    pub redacted: usize,
}

/// `ctx-1 "err.log" (212 lines), with 2 secrets redacted`
impl fmt::Display for AddedItem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.redacted {
            0 => self.item.fmt(f),
            count => write!(f, "{}, with {} redacted", self.item, text::count(count, "secret")),
        }
    }
}

/// An item with its text and the notes pinned on it.
pub struct ItemContent {
    pub item: Item,
    pub text: String,
    pub pins: Vec<Note>,
    /// The room's copy of an image or a PDF.
    pub path: Option<PathBuf>,
}

impl<S> Sharing<'_, S> {
    pub fn screen(&self) -> Result<Vec<Item>> {
        context::index(&self.room.store)
    }

    /// Searches one item, or all.
    pub fn search_screen(&self, query: &str, only: Option<ItemId>) -> Result<Matches> {
        let items = match only {
            Some(id) => vec![self.fetch_item(id)?],
            None => self.screen()?,
        };
        // While a link is down, what is here is searched.
        let mut stubs = items.iter().filter(|item| item.is_stub && item.lines > 0);
        drop(stubs.try_for_each(|item| self.fetch_item(item.id).map(drop)));
        context::search(&self.room.store, &items, query)
    }

    pub fn read_item(&self, id: ItemId) -> Result<ItemContent> {
        let item = self.fetch_item(id)?;
        let (text, pins) =
            (context::text_of(&self.room.store, &item)?, notes::pinned_on(&self.room.store, id)?);
        Ok(ItemContent { path: item.attachment_in(&self.room.repo.room_dir()), item, text, pins })
    }
}

impl Sharing<'_, &ActiveSession<'_>> {
    /// Reads a file for the Plug, if it is in the session's checkout and not git-ignored. The Plug
    /// runs outside the agent's sandbox and permission prompts, so it must not be a way round them.
    pub fn read_checkout_file(&self, path: &Path, named: &str) -> Result<Intake> {
        let refusal = |reason: &str| {
            Error::new(format!("cannot share `{named}`: it {reason}"))
                .hint("pass what matters as `text`, or ask the user to run `huddle add`")
        };
        let file = self
            .room
            .repo
            .locate(&files::resolve(path))
            .filter(|file| file.checkout.id == self.session.checkout);
        let file = file.ok_or_else(|| refusal("is outside this checkout's files"))?;
        if !file.absolute().is_file() {
            return Err(refusal("is not a file"));
        }
        if !file.is_visible_to_git()? {
            return Err(refusal("is git-ignored"));
        }
        IntakeReader::new(&self.room.settings.limits).file(&file.absolute(), &file.path.to_string())
    }

    /// Adds all of the items or none, and sends the other sessions a one-line notice.
    pub fn add_to_screen(&self, items: &[NewItem]) -> Result<Vec<AddedItem>> {
        self.room.store.write(|tx| {
            let mut added = Vec::new();
            for new in items {
                let twin = context::find_duplicate(tx, new)?;
                let is_new = twin.is_none();
                added.push(AddedItem {
                    item: twin.map_or_else(|| context::add(tx, self.session.id, new), Ok)?,
                    is_new,
                    redacted: new.redacted,
                });
            }
            let news: Vec<&Item> =
                added.iter().filter(|added| added.is_new).map(|added| &added.item).collect();
            if news.is_empty() {
                return Ok(added);
            }
            let limit = self.room.settings.limits.screen_total;
            limit.check(
                context::total_bytes(tx)?,
                "the screen with this on it",
                "make room with `huddle ctx rm` or `huddle ctx clear`",
            )?;
            inbox::notify_all_but(tx, self.session.id, &notices::on_screen(self.session, &news))?;
            // Last, so that a refusal leaves no file behind.
            for (new, AddedItem { item, .. }) in
                items.iter().zip(&added).filter(|(_, added)| added.is_new)
            {
                if let Some((attachment, path)) =
                    new.attachment.as_ref().zip(item.attachment_in(&self.room.repo.room_dir()))
                {
                    files::replace_private(&path, &attachment.bytes)?;
                }
            }
            Ok(added)
        })
    }

    /// Takes these items off the screen, or with `None`, all.
    pub fn remove_from_screen(&self, ids: Option<&[ItemId]>) -> Result<Vec<Item>> {
        // Erased and not just deleted, since this is how a secret that the scan missed is removed.
        let removed = self.room.store.erase(|tx| {
            let items = match ids {
                Some(ids) => {
                    ids.iter().map(|id| context::require(tx, *id)).collect::<Result<_>>()?
                }
                None => context::index(tx)?,
            };
            items
                .iter()
                .try_for_each(|item| context::remove(tx, item.id, self.session.id))
                .map(|()| items)
        })?;
        for path in removed.iter().filter_map(|item| item.attachment_in(&self.room.repo.room_dir()))
        {
            files::if_present(fs_err::remove_file(path))?;
        }
        Ok(removed)
    }

    /// Puts the end of a command's output on the screen, with its secrets redacted.
    pub fn share_output(&self, output: &str, title: &str) -> Result<ItemId> {
        let reader = IntakeReader {
            tail: Some(SHARED_LINES),
            ..IntakeReader::new(&self.room.settings.limits)
        };
        let item =
            reader.stream(output.replace('\0', "").as_bytes())?.into_item(Some(title), false);
        Ok(self.add_to_screen(&[item])?.remove(0).item.id)
    }
}

/// How many of the last lines of a command's output go on the screen.
const SHARED_LINES: usize = 2_000;
