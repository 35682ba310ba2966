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
    /// Shared folders, and dependencies whose files are links.
    pub linked: Vec<RepoPath>,
    /// Dependencies whose files are copy-on-write clones.
    pub cloned: Vec<RepoPath>,
    /// The files that git's hooks need.
    pub hooks: Vec<RepoPath>,
    pub warnings: Vec<Error>,
}
