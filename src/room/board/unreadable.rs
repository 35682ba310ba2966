//! Finding the tasks, discussions and runs that cannot be read, and giving them up.

use super::Board;
use crate::board::store::{self, Unreadable};
use crate::error::Result;

impl<S> Board<'_, S> {
    pub fn unreadable_records(&self) -> Result<Vec<Unreadable>> {
        store::unreadable(&self.room.store)
    }

    /// Ends those that are unfinished, so that nothing waits for them, and gives those.
    pub fn give_up_unreadable_records(&self) -> Result<Vec<Unreadable>> {
        self.room.store.write(|tx| {
            let mut records = store::unreadable(tx)?;
            records.retain(|record| !record.has_ended);
            records.iter().try_for_each(|record| store::give_up(tx, record))?;
            Ok(records)
        })
    }
}
