//! Follows up shell commands once they are over: their changes, and what they have done in git.

use std::collections::BTreeSet;

use super::Recorder;
use crate::error::Result;
use crate::events::{self, Event};
use crate::git::CommitId;
use crate::journal::commands::{self, AfterCommand, RunningCommand};
use crate::journal::pending_edits::ToolOutcome;
use crate::notes::inbox;
use crate::sessions::heads;
use crate::sessions::marks::{self, Mark};

/// What a command has left in git that is now its session's.
#[derive(Default)]
struct Traces {
    stashed: Vec<CommitId>,
    committed: Vec<CommitId>,
    is_mid_operation: bool,
}

impl Recorder<'_> {
    pub(super) fn checkpoint_after(
        &self,
        over: &[RunningCommand],
        outcome: ToolOutcome,
    ) -> Result<()> {
        let reached: BTreeSet<_> = over.iter().flat_map(|it| &it.after.checkpointed).collect();
        for checkout in reached.into_iter().filter_map(|id| self.room.repo.checkout(id)) {
            self.room.checkpoints().after_commands(&checkout, over, outcome)?;
        }
        Ok(())
    }

    pub(super) fn end_command(&self, command: &RunningCommand, outcome: ToolOutcome) -> Result<()> {
        let (session, after) = (self.session, &command.after);
        let traces = if outcome == ToolOutcome::Ran {
            self.traces_in_git(after)?
        } else {
            Traces::default()
        };
        let head = after.may_move_head.then(|| self.room.repo.head(&session.checkout));
        self.room.store.write(|tx| {
            if !commands::end(tx, session.id, &command.call)? {
                return Ok(());
            }
            let made = traces
                .stashed
                .iter()
                .map(Mark::Stashed)
                .chain(traces.committed.iter().map(Mark::Committed));
            for mark in made {
                if marks::holder_of(tx, mark)?.is_none() {
                    marks::set(tx, session.id, mark)?;
                    if let Mark::Committed(commit) = mark {
                        events::record(
                            tx,
                            session.id,
                            &Event::Committed { commit: commit.clone() },
                        )?;
                    }
                }
            }
            let operation = Mark::BeganOperation(&after.checkout);
            if traces.is_mid_operation != after.was_mid_operation && outcome == ToolOutcome::Ran {
                marks::clear_for_all(tx, operation)?;
                traces
                    .is_mid_operation
                    .then(|| marks::set(tx, session.id, operation))
                    .transpose()?;
            }
            if let Some(head) = &head {
                heads::set(tx, session.id, &session.checkout, head)?;
            }
            for (owner, notice) in after.notices.iter().filter(|_| outcome == ToolOutcome::Ran) {
                inbox::notify(tx, *owner, notice)?;
            }
            if let Some(notice) =
                after.if_committed.as_ref().filter(|_| !traces.committed.is_empty())
            {
                inbox::notify(tx, session.id, notice)?;
            }
            Ok(())
        })
    }

    fn traces_in_git(&self, after: &AfterCommand) -> Result<Traces> {
        let (repo, mut traces) = (
            &self.room.repo,
            Traces { is_mid_operation: after.was_mid_operation, ..Traces::default() },
        );
        let Some(checkout) = repo.checkout(&after.checkout) else { return Ok(traces) };
        if let Some(earlier) = &after.stash {
            traces.stashed = checkout.stashed_commits().unwrap_or_default();
            traces.stashed.retain(|commit| !earlier.contains(commit));
        }
        // A script may run git too, but is not the likeliest cause while a peer is seen to.
        let is_peers_git =
            |it: &RunningCommand| it.session != self.session.id && it.after.may_move_head;
        if after.may_move_head
            || after.may_write_anything
                && !commands::running_in(&self.room.store, &checkout.id)?.iter().any(is_peers_git)
        {
            traces.is_mid_operation = repo.operation_in(&checkout).is_some();
            if repo.head(&checkout.id).commit != after.head {
                traces.committed =
                    repo.committed_since(&checkout.id, after.head.as_ref()).unwrap_or_default();
            }
        }
        Ok(traces)
    }
}
