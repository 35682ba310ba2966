//! Journals the edits that a hook announced, once their tool call is over.

use super::Recorder;
use crate::error::Result;
use crate::git::Location;
use crate::journal::Blob;
use crate::journal::pending_edits::{self, EditApproval, PendingEdit, ToolOutcome};
use crate::store::Tx;

const BATCH_FILES: usize = 50;

impl Recorder<'_> {
    /// Journals the pending edits that are over. `on_yes` is called, in the same transaction, for
    /// each that ran after the person was asked.
    pub(super) fn finish_edits(
        &self,
        is_over: impl Fn(&PendingEdit) -> bool,
        outcome: ToolOutcome,
        on_yes: impl Fn(&Tx<'_>, &Location) -> Result<()>,
    ) -> Result<()> {
        let room = self.room;
        let mut over = pending_edits::of(&room.store, self.session.id)?;
        over.retain(is_over);
        for batch in over.chunks(BATCH_FILES) {
            let (mut files, mut blobs) = (Vec::new(), Vec::new());
            for pending in batch {
                let checkout = room.repo.checkout(&pending.checkout);
                let file = checkout.map(|checkout| checkout.at(pending.path.clone()));
                match file.and_then(|file| Some((room.snapshot(&file).ok()?, file))) {
                    Some((now, file)) => {
                        blobs.push(Blob::of(&room.store, &now, || Ok(pending.before(None)))?);
                        files.push(Some((file, now.version)));
                    }
                    None => files.push(None),
                }
            }
            room.write_with_blobs(&blobs, |tx| {
                for (pending, found) in batch.iter().zip(&files) {
                    let Some((file, now)) = found else {
                        pending.cancel(tx)?;
                        continue;
                    };
                    pending.finish(tx, file, *now, outcome)?;
                    if pending.approval == EditApproval::Asked && outcome == ToolOutcome::Ran {
                        on_yes(tx, file)?;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}
