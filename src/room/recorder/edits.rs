//! Journals the edits that a hook announced, once their tool call is over.

use super::Recorder;
use crate::error::Result;
use crate::git::Location;
use crate::journal::pending_edits::{self, EditApproval, PendingEdit, ToolOutcome};
use crate::store::Tx;

impl Recorder<'_> {
    /// Journals the pending edits that are over. `on_yes` is called, in the same transaction, for
    /// each that ran after the person was asked.
    pub(super) fn finish_edits(
        &self,
        is_over: impl Fn(&PendingEdit) -> bool,
        outcome: ToolOutcome,
        on_yes: impl Fn(&Tx<'_>, &Location) -> Result<()>,
    ) -> Result<()> {
        let (room, mut finished) = (self.room, Vec::new());
        for pending in pending_edits::of(&room.store, self.session.id)?.into_iter().filter(is_over)
        {
            let checkout = room.repo.checkout(&pending.checkout);
            let file = checkout.map(|checkout| checkout.at(pending.path.clone()));
            let found = file.and_then(|file| Some((room.snapshot(&file).ok()?, file)));
            finished.push((pending, found));
        }
        if finished.is_empty() {
            return Ok(());
        }
        room.store.write(|tx| {
            for (pending, found) in &finished {
                let Some((now, file)) = found else {
                    pending.cancel(tx)?;
                    continue;
                };
                pending.finish(tx, file, now, outcome)?;
                if pending.approval == EditApproval::Asked && outcome == ToolOutcome::Ran {
                    on_yes(tx, file)?;
                }
            }
            Ok(())
        })
    }
}
