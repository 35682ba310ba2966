//! Putting things on the screen, and reading them.

use super::{Member, Room, notices};
use crate::context::{self, Item, ItemId, Matches, NewItem};
use crate::error::Result;
use crate::notes::{self, Note, inbox};

pub struct Added {
    pub item: Item,
    /// False if the same content was there already.
    pub is_new: bool,
}

impl Room {
    pub fn screen(&self) -> Result<Vec<Item>> {
        context::index(&self.store)
    }

    /// Searches one item, or all.
    pub fn search_screen(&self, query: &str, only: Option<ItemId>) -> Result<Matches> {
        let items = match only {
            Some(id) => vec![context::require(&self.store, id)?],
            None => self.screen()?,
        };
        context::search(&self.store, &items, query)
    }

    /// An item, its text, and the notes that are pinned on it.
    pub fn read_item(&self, id: ItemId) -> Result<(Item, String, Vec<Note>)> {
        let item = context::require(&self.store, id)?;
        let text = context::text_of(&self.store, &item)?;
        Ok((item, text, notes::pinned_on(&self.store, id)?))
    }
}

impl Member<'_> {
    /// Adds all of the items or none, and has the others hear one line about them.
    pub fn add_to_screen(&self, items: &[NewItem]) -> Result<Vec<Added>> {
        self.store().write(|tx| {
            let mut added = Vec::new();
            for item in items {
                added.push(match context::twin_of(tx, item)? {
                    Some(item) => Added { item, is_new: false },
                    None => Added { item: context::add(tx, self.id(), item)?, is_new: true },
                });
            }
            let limit = self.room.settings.limits.screen_total;
            limit.check(context::total_bytes(tx)?, "the screen with this on it", "add less")?;
            let new: Vec<&Item> =
                added.iter().filter(|added| added.is_new).map(|added| &added.item).collect();
            if !new.is_empty() {
                inbox::notify_all_but(tx, self.id(), &notices::on_screen(&self.session, &new))?;
            }
            Ok(added)
        })
    }
}
