//! Rules on a tool call before it runs: lets it pass, asks the person, or stops it.

mod belongings;
mod commit_hooks;
mod decision;
mod edit;
mod failed_tests;
mod files;
mod git;
mod objections;
mod owners;
mod save;
mod shell;
mod stale_write;
mod survey;
mod worktree;

pub use self::decision::{Decision, Gate, Halt, Objection};
pub use self::edit::EditCall;
pub use self::shell::ShellCall;
pub use self::stale_write::StaleWrite;
pub use self::worktree::OutOfWorktreeEdit;
use super::{ActiveSession, Room};

/// Guards one session's tool calls.
pub struct Guard<'a> {
    pub(super) room: &'a Room,
    pub(super) session: &'a ActiveSession<'a>,
}
