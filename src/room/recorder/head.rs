//! Tells a session that `HEAD` has moved under it.

use super::Recorder;
use crate::error::Result;
use crate::journal::commands;
use crate::notes::inbox;
use crate::notices;
use crate::sessions::heads;

impl Recorder<'_> {
    /// Tells the session, once, if its checkout's branch or commit is not the one that it knew.
    pub(in crate::room) fn announce_head(&self) -> Result<()> {
        let checkout = &self.session.checkout;
        let head = self.room.repo.head(checkout);
        if heads::known(&self.room.store, self.session.id, checkout)?.as_ref() == Some(&head) {
            return Ok(());
        }
        self.room.store.write(|tx| {
            if commands::of(tx, self.session.id)?.iter().any(|command| command.after.may_move_head)
            {
                return Ok(());
            }
            if let Some(known) =
                heads::known(tx, self.session.id, checkout)?.filter(|known| *known != head)
            {
                inbox::notify(tx, self.session.id, &notices::head_moved(&known, &head))?;
            }
            heads::set(tx, self.session.id, checkout, &head)
        })
    }
}
