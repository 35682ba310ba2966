//! Follows up a shell command once it is over: its stash, its move of `HEAD` and its changes.

use super::Recorder;
use crate::error::Result;
use crate::ids::CallId;
use crate::journal::commands::{self, AfterCommand, RunningCommand};
use crate::journal::pending_edits::ToolOutcome;
use crate::notes::inbox;
use crate::sessions::heads;
use crate::sessions::marks::{self, Mark};

impl Recorder<'_> {
    /// Follows up the session's shell commands that are over.
    pub(super) fn finish_commands(
        &self,
        is_over: impl Fn(&CallId) -> bool,
        outcome: ToolOutcome,
    ) -> Result<()> {
        let running = commands::of(&self.room.store, self.session.id)?;
        running
            .iter()
            .filter(|command| is_over(&command.call))
            .try_for_each(|command| self.finish_command(command, outcome))
    }

    fn finish_command(&self, command: &RunningCommand, outcome: ToolOutcome) -> Result<()> {
        let AfterCommand { is_watched, may_move_head, stash, notices, .. } = &command.after;
        let checkout = self.room.repo.checkout(&command.after.checkout);
        let mut pushed = Vec::new();
        if let (Some(earlier), Some(checkout)) = (stash, &checkout) {
            pushed = checkout.stashed_commits().unwrap_or_default();
            pushed.retain(|commit| !earlier.contains(commit));
        }
        let was_running = self.room.store.write(|tx| {
            if !commands::end(tx, self.session.id, &command.call)? {
                return Ok(false);
            }
            for commit in &pushed {
                marks::set(tx, self.session.id, Mark::Stashed(commit))?;
            }
            if *may_move_head {
                let own = &self.session.checkout;
                heads::set(tx, self.session.id, own, &self.room.repo.head(own))?;
            }
            for (owner, notice) in notices.iter().filter(|_| outcome == ToolOutcome::Ran) {
                inbox::notify(tx, *owner, notice)?;
            }
            Ok(true)
        })?;
        match checkout {
            Some(checkout) if was_running && *is_watched => {
                self.record_script_changes(command, &checkout)
            }
            _ => Ok(()),
        }
    }
}
