//! Journals what a session's tool calls have changed, once they are over.
//!
//! It stops nothing and claims nothing: that is the guard's job.

mod commands;
mod edits;
mod head;
mod script_changes;

use super::{ActiveSession, Room};
use crate::error::Result;
use crate::git::Location;
use crate::ids::CallId;
use crate::journal::pending_edits::{PendingEdit, ToolOutcome};
use crate::store::Tx;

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
        self.finish_edits(|pending| calls.contains(&pending.call), outcome, on_yes)?;
        self.finish_commands(|call| calls.contains(call), outcome)
    }

    /// Journals the calls whose end no hook has reported, for a session whose turn is over.
    pub(super) fn finish_open_calls(&self) -> Result<()> {
        self.finish_edits(|_| true, ToolOutcome::Unknown, |_, _| Ok(()))?;
        self.finish_commands(|_| true, ToolOutcome::Unknown)
    }

    /// Journals any earlier edit of these files whose end no hook has reported.
    pub(super) fn finish_edits_of(&self, files: &[Location]) -> Result<()> {
        let is_over = |pending: &PendingEdit| files.iter().any(|file| pending.is_for(file));
        self.finish_edits(is_over, ToolOutcome::Unknown, |_, _| Ok(()))
    }
}
