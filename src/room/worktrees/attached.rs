//! What `attach` gives back.

use crate::error::Error;
use crate::git::{Checkout, RepoPath};
use crate::worktree::Worktree;

pub struct Attached {
    pub worktree: Worktree,
    pub checkout: Checkout,
    pub is_new: bool,
    /// Whether the agent had to be connected first.
    pub has_connected: bool,
    pub provisioned: Provisioned,
}

#[derive(Default)]
pub struct Provisioned {
    pub copied: Vec<RepoPath>,
    pub linked: Vec<RepoPath>,
    pub warnings: Vec<Error>,
}
