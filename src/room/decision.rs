//! What the guard says of a tool call.

use super::{Blocker, Stray};
use crate::git::RepoPath;
use crate::sessions::Session;
use crate::settings::OnConflict;
use crate::shell::{Harm, StashUse};

#[derive(Default)]
pub struct Decision {
    pub gate: Gate,
    /// Claims in the way. With [`Gate::Open`], the `warn` setting has let the call past them.
    pub blockers: Vec<Blocker>,
    pub objections: Vec<Objection>,
    pub unsaved: Option<Unsaved>,
    pub strays: Vec<Stray>,
    /// What the session should hear, though nothing is in its way.
    pub remarks: Vec<String>,
}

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threat {
    Work(Harm),
    Switch,
    Stash(StashUse),
    /// Deleting the config that guards it.
    Wiring,
}

/// Why what a command would destroy is not in the journal. Repeating the command passes.
pub enum Unsaved {
    TooLarge(Vec<RepoPath>),
    TooSlow,
    Failed(String),
}

impl Gate {
    /// The gate for a clash.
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

impl From<Vec<Stray>> for Decision {
    fn from(strays: Vec<Stray>) -> Self {
        Self { gate: Gate::Closed, strays, ..Self::default() }
    }
}
