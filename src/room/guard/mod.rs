//! Rules on a tool call before it runs: lets it pass, asks the person, or stops it.

mod backup;
mod decision;
mod edit;
mod git;
mod shell;
mod worktree;

pub use self::decision::{Decision, Gate, Objection, Unsaved};
pub use self::shell::ShellCall;
pub use self::worktree::OutOfWorktreeEdit;
use super::{ActiveSession, Room};

/// Guards one session's tool calls.
pub struct Guard<'a> {
    pub(super) room: &'a Room,
    pub(super) session: &'a ActiveSession<'a>,
}
