//! The commits and merges that a run makes for its workers, who are told to leave git alone.

use super::Runs;
use crate::error::{Error, ErrorKind, Result};
use crate::git::{Branch, Checkout, Refill, RepoPath};
use crate::room::worktrees::BranchState;
use crate::sys::files;
use crate::{contract, text};

impl<S> Runs<'_, S> {
    /// Commits the contract on `target`, if it has changed, and nothing else.
    pub fn commit_contract(&self, target: &Branch) -> Result<bool> {
        let Some(checkout) = self.room.repo.checkout_of(target)? else { return Ok(false) };
        let file = checkout.at(RepoPath::from_git(contract::FILE_NAME));
        if checkout != self.room.repo.leading_checkout()
            && let Some(version) = self
                .room
                .sharing()
                .refresh_contract()?
                .filter(|it| !it.text.is_empty() && !file.is_dirty().unwrap_or(true))
        {
            files::replace(&file.absolute(), version.text.as_bytes())?;
        }
        let changes = checkout.changes()?;
        let Some(change) = changes.iter().find(|change| change.file == file) else {
            return Ok(false);
        };
        // The second is for a hook that wants Conventional Commits.
        let commit = |message| checkout.commit(&[change], message, &[]);
        commit("Agree on the contract")
            .or_else(|_| commit("docs: agree on the contract"))
            .map_err(|error| {
                error.detail("the contract is not committed").hint("fix what git reports")
            })?;
        Ok(true)
    }

    /// Brings a worktree's committed work up to date with its target. Gives the files that conflict.
    pub fn merge_target(&self, state: &BranchState, checkout: &Checkout) -> Result<Vec<RepoPath>> {
        if state.dirty.is_empty() && self.room.repo.operation_in(checkout).is_none() {
            checkout.merge_in(&self.room.require_tip(&state.worktree.target)?)?;
            self.room.repo.nest(checkout).fill(Refill::Leave)?;
        }
        checkout.unresolved()
    }
}

/// Commits a merge that [`Runs::merge_target`] has left to an agent. Gives the files in which one
/// side's change is dropped.
pub fn finish_merge(checkout: &Checkout) -> Result<Vec<RepoPath>> {
    let one_sided = checkout.one_sided()?;
    match &checkout.conflict_markers()?[..] {
        [] => checkout.conclude_merge().map(|()| one_sided),
        files => Err(Error::new(format!("conflict markers are left in {}", text::list(files, 10)))
            .kind(ErrorKind::Rejected)),
    }
}
