//! What the guard says of a tool call.

use super::worktree::OutOfWorktreeEdit;
use crate::git::RepoPath;
use crate::room::claims::Blocker;
use crate::sessions::Session;
use crate::settings::OnConflict;
use crate::shell::Threat;

#[derive(Default)]
pub struct Decision {
    pub gate: Gate,
    /// Claims in the way. With [`Gate::Open`], the `warn` setting has let the call past them.
    pub blockers: Vec<Blocker>,
    pub objections: Vec<Objection>,
    pub unsaved: Option<Unsaved>,
    pub outside_worktree: Vec<OutOfWorktreeEdit>,
    /// What the session should hear, though nothing is in its way.
    pub remarks: Vec<String>,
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

/// What a git command would do to another live session.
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

/// Why what a command would destroy is not in the journal. Repeating the command passes.
pub enum Unsaved {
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

impl From<Unsaved> for Decision {
    fn from(unsaved: Unsaved) -> Self {
        Self { gate: Gate::Closed, unsaved: Some(unsaved), ..Self::default() }
    }
}

impl From<Vec<OutOfWorktreeEdit>> for Decision {
    fn from(outside_worktree: Vec<OutOfWorktreeEdit>) -> Self {
        Self { gate: Gate::Closed, outside_worktree, ..Self::default() }
    }
}
