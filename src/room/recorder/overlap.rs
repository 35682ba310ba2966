//! Sorts out edits of one file that have overlapped in time.
//!
//! When such an edit ends, the file may hold another's lines too, or lack some: a tool writes the
//! whole file, from what it read. What each edit said that it would do tells them apart.

use std::time::Duration;

use super::Recorder;
use crate::error::Result;
use crate::git::Location;
use crate::journal::pending_edits::{self, EditApproval, PendingEdit, ToolOutcome};
use crate::journal::{self, EditSource, Snapshot};
use crate::lines::{self, Proposal};
use crate::notes::inbox;
use crate::notices;
use crate::sys::lock::Lock;

const LOCK_TIMEOUT: Duration = Duration::from_millis(400);

impl Recorder<'_> {
    /// Journals others' pending edits of a file that have plainly run, before a new one builds on them.
    pub(in crate::room) fn finish_others_edits(
        &self,
        file: &Location,
        now: &Snapshot,
    ) -> Result<()> {
        let db = &self.room.store;
        let pending = pending_edits::on(db, file)?;
        let [edit] = &pending[..] else { return Ok(()) };
        let before = edit.before(journal::latest(db, file)?.as_ref());
        let outcome = edit.proposal.outcome(Snapshot::load(db, before)?.bytes());
        if edit.approval == EditApproval::Cleared
            && before != now.version
            && outcome.is_some_and(|it| lines::same_lines(&it, now.bytes()))
        {
            let blob = [self.room.blob_of(file, now)?];
            self.room.write_with_blobs(&blob, |tx| {
                edit.finish(tx, file, now.version, ToolOutcome::Ran)
            })?;
        }
        Ok(())
    }

    /// While another edit is pending, this one is journalled as just what it proposed. The last to
    /// end is left to the usual rule, once any lines that were lost are back.
    pub(super) fn untangle(
        &self,
        edit: &PendingEdit,
        file: &Location,
        outcome: ToolOutcome,
    ) -> Result<()> {
        let (room, db) = (self.room, &self.room.store);
        let is_alone = || -> Result<bool> {
            let is_others = |it: &PendingEdit| {
                it.session != edit.session && it.approval == EditApproval::Cleared
            };
            Ok(!pending_edits::on(db, file)?.iter().any(is_others))
        };
        if is_alone()? && journal::changes_since(db, file, edit.last_edit)?.is_empty() {
            return Ok(());
        }
        let _one_at_a_time = Lock::try_acquire(&room.repo.room_dir(), "overlap", LOCK_TIMEOUT)?;
        let meanwhile = journal::changes_since(db, file, edit.last_edit)?;
        if meanwhile.iter().any(|it| it.session == edit.session)
            || !pending_edits::on(db, file)?.iter().any(|it| it.id == edit.id)
        {
            return Ok(());
        }
        let (start, last) = (
            Snapshot::load(db, edit.before(None))?,
            Snapshot::load(db, edit.before(meanwhile.last()))?,
        );
        let now = room.snapshot(file)?;
        let Some(own) = edit.proposal.outcome(start.bytes()) else { return Ok(()) };
        let Ok(on_top) = lines::merge(start.bytes(), last.bytes(), &own) else { return Ok(()) };
        let is_now = |content: &[u8]| lines::same_lines(content, now.bytes());
        // A command has "run" even if it failed before its write.
        let has_run = outcome == ToolOutcome::Ran
            && (edit.source == EditSource::Tool || now.version != last.version);

        if !is_alone()? {
            let after = if is_now(&on_top) { now.clone() } else { now.with_content(Some(on_top)) };
            let is_done =
                (has_run || after.version == now.version) && after.version != last.version;
            return room.write_with_blobs(&[room.blob_of(file, &after)?], |tx| {
                if edit.cancel(tx)? && is_done {
                    journal::record(tx, &edit.operation(), file, last.version, after.version)?;
                }
                Ok(())
            });
        }
        let has_overwritten = is_now(&own);
        let was_overwritten = now.version == last.version
            && (matches!(edit.proposal, Proposal::Write(_))
                || edit.proposal.outcome(now.bytes()).is_some());
        if has_run
            && now.lines().is_some()
            && (has_overwritten || was_overwritten)
            && !is_now(&on_top)
        {
            now.with_content(Some(on_top)).write_to(file)?;
            db.write(|tx| inbox::notify(tx, edit.session, &notices::merged_back(&file.path)))?;
        }
        Ok(())
    }
}
