//! What the guard says of a tool call.

use super::stale_write::StaleWrite;
use super::worktree::OutOfWorktreeEdit;
use crate::git::{Head, RepoPath};
use crate::room::claims::Blocker;
use crate::sessions::Session;
use crate::settings::OnConflict;
use crate::shell::Threat;

pub(super) const HUDDLE_COMMIT: &str = "huddle commit -m MESSAGE";

#[derive(Clone, Default)]
pub struct Decision {
    pub gate: Gate,
    /// Claims in the way. With [`Gate::Open`], the `warn` setting has let the call past them.
    pub blockers: Vec<Blocker>,
    pub stale_writes: Vec<StaleWrite>,
    pub objections: Vec<Objection>,
    pub halt: Option<Halt>,
    pub outside_worktree: Vec<OutOfWorktreeEdit>,
    /// What the session should hear, though nothing is in its way.
    pub remarks: Vec<String>,
    /// What the person should hear.
    pub warning: Option<String>,
}

/// Whether the call may run, from the most lenient to the strictest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gate {
    #[default]
    Open,
    /// The person decides.
    Ask,
    Closed,
}

/// What a command would do to another live session.
#[derive(Clone)]
pub struct Objection {
    pub threat: Threat,
    pub owner: Session,
    pub files: Vec<RepoPath>,
    /// Whether repeating the command passes, as it does where the owner is idle.
    pub yields: bool,
    /// A narrower command that passes.
    pub instead: Option<String>,
}

/// Why a command is stopped though it is in nobody's way.
#[derive(Clone)]
pub enum Halt {
    /// There was no time to find out whose work it would take.
    Unchecked,
    /// It would delete the room, and the journal with it.
    TakesJournal,
    /// It would commit on a branch that the session does not know it is on. A repeat passes.
    BranchChanged {
        from: Head,
        to: Head,
    },
    /// What it would destroy could not be saved, for one of these three reasons. A repeat passes.
    TooLarge(Vec<RepoPath>),
    TooSlow,
    Failed(String),
}

impl Gate {
    /// What the `on_conflict` setting makes of a clash.
    pub(super) fn on(setting: OnConflict, can_ask: bool) -> Self {
        match setting {
            OnConflict::Warn => Self::Open,
            OnConflict::Ask if can_ask => Self::Ask,
            OnConflict::Ask | OnConflict::Deny => Self::Closed,
        }
    }
}

impl From<Halt> for Decision {
    fn from(halt: Halt) -> Self {
        Self { gate: Gate::Closed, halt: Some(halt), ..Self::default() }
    }
}

impl From<Vec<OutOfWorktreeEdit>> for Decision {
    fn from(outside_worktree: Vec<OutOfWorktreeEdit>) -> Self {
        Self { gate: Gate::Closed, outside_worktree, ..Self::default() }
    }
}
