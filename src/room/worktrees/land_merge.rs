//! Builds the commit that would land: a fast-forward, or else a merge commit.

use super::Worktrees;
use crate::error::Result;
use crate::git::{CommitId, History, Merge};
use crate::landing::TargetMove;
use crate::worktree::Worktree;

/// A branch as merged with its target at one moment.
pub(super) struct Candidate {
    pub base: CommitId,
    pub tip: CommitId,
    pub merge: Merge,
}

impl Candidate {
    /// The branch itself where it is up to date, and otherwise a merge commit.
    pub(super) fn commit(&self, history: &History, worktree: &Worktree) -> Result<TargetMove> {
        let to = if history.contains(&self.tip, &self.base)? {
            self.tip.clone()
        } else {
            let message = format!("Merge branch '{}' into {}\n", worktree.branch, worktree.target);
            history.commit(&self.merge.tree, &[&self.base, &self.tip], &message)?
        };
        Ok(TargetMove { from: self.base.clone(), to })
    }
}

impl<S> Worktrees<'_, S> {
    pub(super) fn candidate(&self, worktree: &Worktree) -> Result<Candidate> {
        let (base, tip) =
            (self.room.require_tip(&worktree.target)?, self.room.require_tip(&worktree.branch)?);
        Ok(Candidate { merge: self.room.repo.here().history().merge(&base, &tip)?, base, tip })
    }
}
