//! Journals what a session's tool calls have changed, once they are over.
//!
//! It stops nothing: that is the guard's job.

mod commands;
mod edits;
mod head;
mod overlap;

use super::{ActiveSession, Room};
use crate::error::Result;
use crate::git::Location;
use crate::ids::{CallId, SessionId};
use crate::journal::pending_edits::{self, PendingEdit, ToolOutcome};
use crate::sessions::marks::{self, Mark};
use crate::store::{Db, Tx};
use crate::{claims, journal};

/// Journals one session's tool calls.
pub struct Recorder<'a> {
    pub(super) room: &'a Room,
    pub(super) session: &'a ActiveSession<'a>,
}

impl Recorder<'_> {
    /// Journals what these tool calls changed. `on_yes` gets each file that was edited after the
    /// person was asked.
    pub(super) fn finish_calls(
        &self,
        calls: &[CallId],
        outcome: ToolOutcome,
        on_yes: impl Fn(&Tx<'_>, &Location) -> Result<()>,
    ) -> Result<()> {
        self.finish(|call| calls.contains(call), outcome, on_yes)
    }

    /// Journals the calls whose end no hook has reported, for a session whose turn is over.
    pub(super) fn finish_open_calls(&self) -> Result<()> {
        self.finish(|_| true, ToolOutcome::Unknown, |_, _| Ok(()))
    }

    /// Journals any earlier edit of these files whose end no hook has reported.
    pub(super) fn finish_edits_of(&self, files: &[Location]) -> Result<()> {
        let is_over = |pending: &PendingEdit| files.iter().any(|file| pending.is_for(file));
        self.finish_edits(is_over, ToolOutcome::Unknown, |_, _| Ok(()))
    }

    fn finish(
        &self,
        is_over: impl Fn(&CallId) -> bool,
        outcome: ToolOutcome,
        on_yes: impl Fn(&Tx<'_>, &Location) -> Result<()>,
    ) -> Result<()> {
        let mut over = journal::commands::of(&self.room.store, self.session.id)?;
        over.retain(|command| is_over(&command.call));
        let mut shared = pending_edits::of(&self.room.store, self.session.id)?;
        let has_edits = shared.iter().any(|pending| is_over(&pending.call));
        shared.retain(|pending| pending.is_shared && is_over(&pending.call));
        let locate =
            |it: &PendingEdit| Some(self.room.repo.checkout(&it.checkout)?.at(it.path.clone()));
        let shared: Vec<_> =
            shared.iter().filter_map(|pending| Some((pending, locate(pending)?))).collect();
        for (pending, file) in &shared {
            self.untangle(pending, file, outcome)?;
        }
        // The checkpoint goes first, while the commands' announced edits still say whose they are.
        // Should it fail, the commands end all the same, or they would be blamed for later changes.
        let checkpointed = self.checkpoint_after(&over, outcome);
        if has_edits {
            self.finish_edits(|pending| is_over(&pending.call), outcome, on_yes)?;
        }
        over.iter().try_for_each(|command| self.end_command(command, outcome))?;
        shared.iter().try_for_each(|(_, file)| self.room.keep_lines(file, &[]))?;
        if has_edits || !over.is_empty() {
            self.follow_handoff()?;
        }
        checkpointed
    }

    /// What a call writes is part of the work, even if that was handed over while the call waited.
    fn follow_handoff(&self) -> Result<()> {
        let from = self.session.id;
        let Some(to) = marks::successor_mid_call(&self.room.store, from)? else { return Ok(()) };
        self.room.store.write(|tx| {
            journal::hand_over(tx, from, to)?;
            claims::hand_over(tx, from, to)?;
            marks::hand_over(tx, from, to)?;
            if !has_open_calls(tx, from)? {
                marks::clear(tx, from, Mark::HandedOverMidCall { to })?;
            }
            Ok(())
        })
    }
}

/// Whether a hook has announced an edit or a command of the session's that is not yet over.
pub(super) fn has_open_calls(db: &Db, session: SessionId) -> Result<bool> {
    let has_edit = !pending_edits::of(db, session)?.is_empty();
    Ok(has_edit || !journal::commands::of(db, session)?.is_empty())
}
