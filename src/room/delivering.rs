//! What a run does on the board and in the repository, for agents that cannot do it themselves.

use super::branches::BranchState;
use super::{Member, Room, Taking};
use crate::contract;
use crate::error::{Error, ErrorKind, Result};
use crate::git::{Branch, Checkout, CommitId, RepoPath};
use crate::team::delivery::Setback;
use crate::team::run::RunId;
use crate::team::task::{State, Task, TaskId};
use crate::worktree::WorktreeName;
use crate::{files, secrets, text};

impl Room {
    pub fn tasks_of(&self, run: RunId) -> Result<Vec<Task>> {
        let mut tasks = self.board()?;
        tasks.retain(|task| task.brief.run == Some(run));
        Ok(tasks)
    }

    /// Commits the contract on `target`, if it has changed, and nothing else.
    pub fn commit_contract(&self, target: &Branch) -> Result<bool> {
        let Some(checkout) = self.repo.checkout_of(target)? else { return Ok(false) };
        let file = checkout.at(RepoPath::from_git(contract::FILE_NAME));
        if checkout != self.repo.leading_checkout()
            && let Some(version) = self
                .contract()?
                .filter(|it| !it.text.is_empty() && !file.is_dirty().unwrap_or(true))
        {
            files::replace(&file.absolute(), version.text.as_bytes())?;
        }
        let changes = checkout.changes()?;
        let Some(change) = changes.iter().find(|change| change.file == file) else {
            return Ok(false);
        };
        checkout.commit(&[change], "Agree on the contract").map_err(|error| {
            error.detail("the contract is not committed").hint("fix what git reports")
        })?;
        Ok(true)
    }

    /// Brings a worktree's committed work up to date with its target. Gives the files that conflict.
    pub fn catch_up(&self, state: &BranchState, checkout: &Checkout) -> Result<Vec<RepoPath>> {
        if state.dirty.is_empty() && self.repo.operation_in(checkout).is_none() {
            checkout.merge_in(&self.require_tip(&state.worktree.target)?)?;
        }
        checkout.unresolved()
    }

    /// Commits a merge that [`Self::catch_up`] has left to an agent. Gives the files in which one
    /// side's change is dropped.
    pub fn finish_catching_up(checkout: &Checkout) -> Result<Vec<RepoPath>> {
        let one_sided = checkout.one_sided()?;
        match &checkout.conflict_markers()?[..] {
            [] => checkout.conclude_merge().map(|()| one_sided),
            files => {
                Err(Error::new(format!("conflict markers are left in {}", text::list(files, 10)))
                    .kind(ErrorKind::Rejected))
            }
        }
    }
}

impl Member<'_> {
    /// Takes a task for a seat, if it is ready and shares no file with another that is under way.
    pub fn be_given(&self, task: &Task, worktree: &WorktreeName) -> Result<Option<Task>> {
        let Ok(Taking::Taken(id)) = self.try_to_take(task, true) else { return Ok(None) };
        self.with_task(Some(id), |_, task, _| {
            task.delivery.worktree.get_or_insert_with(|| worktree.clone());
            Ok(())
        })
        .map(Some)
    }

    pub fn deliver_task(&self, id: TaskId, commit: Option<CommitId>) -> Result<Task> {
        self.with_task(Some(id), |_, task, _| {
            task.deliver(commit);
            Ok(())
        })
    }

    /// Counts a failed attempt against a task, unless the person has settled it meanwhile.
    pub fn set_task_back(&self, id: TaskId, setback: Setback, why: &str) -> Result<Task> {
        self.with_task(Some(id), |_, task, scene| {
            if matches!(task.state, State::Open | State::Taken | State::Landing) {
                let owner = task.owner.clone().unwrap_or_else(|| self.mate());
                task.suffer(&owner, setback, &secrets::scrub(why), scene);
            }
            Ok(())
        })
    }
}
