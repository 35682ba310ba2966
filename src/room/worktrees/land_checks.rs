//! The checks that can refuse a landing before any test runs.

use super::Worktrees;
use super::land_request::{PullRequestRoute, Verify};
use super::land_submodules::require_committable;
use super::status::BranchState;
use crate::connect::attached::WiredFiles;
use crate::error::{Error, Result};
use crate::git::{RepoPath, TreeId};
use crate::landing::{TargetMove, test_command};
use crate::room::ActiveSession;
use crate::worktree::Worktree;

impl Worktrees<'_, &ActiveSession<'_>> {
    /// Makes the checks early, so that the person is not asked questions about a landing that will
    /// be refused.
    pub fn check_landable(
        &self,
        state: &BranchState,
        verify: Verify<'_>,
        route: Option<&PullRequestRoute>,
    ) -> Result<()> {
        self.check_sendable(state)?;
        // A project's first tests may be among the uncommitted files.
        let has_new_tests =
            state.dirty.iter().any(|it| it.is_new && test_command::is_sign(&it.file.path));
        if state.has_work() && !has_new_tests {
            self.find_test_command(
                &self.candidate(&state.worktree, route)?,
                verify,
                &state.worktree,
            )?;
        }
        Ok(())
    }

    /// Those of the checks that hold wherever it is to land.
    pub fn check_sendable(&self, state: &BranchState) -> Result<()> {
        let BranchState { worktree, checkout, dirty, .. } = state;
        let (repo, branch) = (&self.room.repo, worktree.branch.clone());
        worktree.require_intact(repo)?;
        if branch == worktree.target {
            return Err(Error::new(format!(
                "`{}` is on {branch}, which is where work lands",
                worktree.name
            ))
            .hint("make a branch there with `git switch -c NAME`, or use `huddle commit`"));
        }
        if worktree.is_scratch {
            let (name, place) = (&worktree.name, worktree.root.display());
            return Err(Error::new(format!(
                "`{name}` is a run's throw-away worktree, and does not land"
            ))
            .detail("a race's begins with a copy of your uncommitted work")
            .hint(format!(
                "copy what you want from `{place}`; `git status` there lists the agent's edits"
            )));
        }
        if let Some(checkout) = checkout {
            let place = checkout.root.display();
            if let Some(operation) = repo.operation_in(checkout) {
                return Err(Error::new(format!("{operation} is unfinished in `{place}`"))
                    .hint("finish or abort it, and land again"));
            }
            if worktree.is_attached() && checkout.branch()?.as_ref() != Some(&branch) {
                return Err(Error::new(format!("`{place}` is no longer on {branch}"))
                    .hint(format!("bring its work onto that branch, and `git switch {branch}`")));
            }
        }
        require_committable(dirty)
    }

    /// What comes of asking for these tests. Unless the person allows it, an agent cannot get round
    /// the project's, by giving none or a command of its own.
    pub fn allowed<'v>(&self, asked: Verify<'v>) -> Result<Verify<'v>> {
        match asked {
            _ if self.session.is_person() || self.room.settings.agents_may_skip_tests => Ok(asked),
            Verify::Skip => Err(Error::new("only the user can land with `--no-verify`")
                .detail("nothing was changed")
                .hint("leave it out, or ask them to land it; `agents_may_skip_tests` in their own settings allows it")),
            Verify::With(command) => Ok(Verify::Also(command)),
            _ => Ok(asked),
        }
    }
}

impl<S> Worktrees<'_, S> {
    /// The files that a landing changes. Refuses a repository that is no submodule, and any file that
    /// Huddle put in the worktree.
    pub(super) fn check_content(
        &self,
        target_move: &TargetMove,
        tree: &TreeId,
        worktree: &Worktree,
    ) -> Result<Vec<RepoPath>> {
        let (history, wired) =
            (self.room.repo.here().history(), WiredFiles::load(&self.room.repo)?);
        let differences = history.differences(&target_move.from, &target_move.to)?;
        let copies = self.files_to_copy()?;
        for difference in &differences {
            let path = &difference.path;
            if difference.is_submodule {
                self.require_described(path, &target_move.to)?;
            }
            let is_provided = difference.is_added
                && (copies.iter().any(|copy| copy.path == *path)
                    || wired
                        .is_provided(path, || history.text_at(tree, path.as_str()).ok().flatten()));
            if is_provided {
                let place = worktree.root.display();
                return Err(Error::new(format!(
                    "the branch commits `{path}`, which Huddle put there"
                ))
                .detail("it is for this machine alone; nothing was landed")
                .hint(format!("in `{place}`, run `git rm --cached {path}` and commit")));
            }
        }
        Ok(differences.into_iter().map(|difference| difference.path).collect())
    }
}
