//! Makes and removes worktrees, and moves the branches that they have checked out.

use std::fs::File;
use std::path::Path;

use super::{Branch, Checkout, CommitId, ContentForm, FileSource, Git, Repo, RepoPath};
use crate::error::{Error, Result};

/// The files by which git remembers an unfinished operation, and what to call it.
const OPERATIONS: &[(&str, &str)] = &[
    ("rebase-merge", "a rebase"),
    ("rebase-apply", "a rebase or `git am`"),
    ("MERGE_HEAD", "a merge"),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
    ("sequencer", "a cherry-pick or revert"),
    ("BISECT_START", "a bisect"),
];

/// These name the branch that an operation has left, and will return to.
const SUSPENDED_BRANCH: &[&str] =
    &["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];

/// What a new worktree has checked out.
#[derive(Clone, Copy)]
pub enum WorktreeStart<'a> {
    NewBranch(&'a Branch, &'a CommitId),
    Existing(&'a Branch),
    Detached(&'a CommitId),
}

impl Repo {
    /// `path` must be resolved, and must not exist.
    pub fn add_worktree(&self, path: &Path, start: WorktreeStart<'_>) -> Result<Checkout> {
        // Git may still list one here whose folder has been deleted.
        self.worktree().args(["remove".as_ref(), path.as_os_str()]).ask()?;
        let (options, start): (&[&str], _) = match start {
            WorktreeStart::NewBranch(branch, commit) => {
                (&["--no-track", "-b", &branch.0], &commit.0)
            }
            WorktreeStart::Existing(branch) => (&[], &branch.0),
            WorktreeStart::Detached(commit) => (&["--detach"], &commit.0),
        };
        self.worktree().args(["add", "--quiet"]).args(options).args([path]).args([start]).run()?;
        self.own_checkout_at(path)
            .ok_or_else(|| Error::new(format!("git made no worktree at `{}`", path.display())))
    }

    /// Git refuses if there are changes, but deletes ignored files without a word.
    pub fn remove_worktree(&self, path: &Path) -> Result<()> {
        self.remove_worktree_with(&[], path)
    }

    /// As [`Self::remove_worktree`], changes and all.
    pub fn discard_worktree(&self, path: &Path) -> Result<()> {
        self.remove_worktree_with(&["--force"], path)
    }

    fn remove_worktree_with(&self, options: &[&str], path: &Path) -> Result<()> {
        let remove = self.worktree().args(["remove"]).args(options).args([path]);
        if path.exists() { remove.run().map(drop) } else { remove.ask().map(drop) }
    }

    /// The operation, such as `a rebase`, that is unfinished in a checkout.
    pub fn operation_in(&self, checkout: &Checkout) -> Option<&'static str> {
        let git_dir = self.git_dir(&checkout.id);
        OPERATIONS.iter().find(|(file, _)| git_dir.join(file).exists()).map(|(_, name)| *name)
    }

    /// The checkout that is on this branch, or has only left it for a rebase or a bisect.
    pub fn checkout_of(&self, branch: &Branch) -> Result<Option<Checkout>> {
        for checkout in self.checkouts() {
            let names_it = |file: &&str| {
                std::fs::read_to_string(self.git_dir(&checkout.id).join(file)).is_ok_and(|name| {
                    [&branch.0, &branch.reference()].iter().any(|n| *n == name.trim())
                })
            };
            if SUSPENDED_BRANCH.iter().any(names_it) || checkout.branch()?.as_ref() == Some(branch)
            {
                return Ok(Some(checkout));
            }
        }
        Ok(None)
    }

    /// Moves a branch forward, and the files of the checkout that is on it. Git refuses if that
    /// would overwrite anything. It holds `lock`, and finishes even if this process is killed.
    pub fn advance(
        &self,
        branch: &Branch,
        [from, to]: [&CommitId; 2],
        reason: &str,
        lock: File,
    ) -> Result<()> {
        let git = match self.checkout_of(branch)? {
            Some(checkout) => Git::new(&checkout.root, "merge")
                .envs([("GIT_REFLOG_ACTION", reason.as_ref())])
                .args(["--quiet", "--ff-only", "--no-squash", "--no-autostash"])
                .args(["--no-overwrite-ignore", &to.0]),
            None => Git::new(self.common_dir(), "update-ref").args([
                "-m",
                reason,
                &branch.reference(),
                &to.0,
                &from.0,
            ]),
        };
        git.shielded(lock).run().map(drop)
    }

    fn worktree(&self) -> Git {
        Git::new(&self.leading_checkout().root, "worktree")
    }
}

impl Checkout {
    /// `None` when detached.
    pub fn branch(&self) -> Result<Option<Branch>> {
        let name = Git::new(&self.root, "symbolic-ref").args(["--quiet", "HEAD"]).ask_line()?;
        Ok(name.and_then(|name| Some(Branch(name.strip_prefix("refs/heads/")?.to_owned()))))
    }

    /// `None` before the first commit.
    pub fn head_commit(&self) -> Result<Option<CommitId>> {
        let git = Git::new(&self.root, "rev-parse").args(["--verify", "--quiet", "HEAD"]);
        Ok(git.ask_line()?.map(CommitId))
    }

    /// Makes the files exactly a commit's, but for those that git ignores. Only for a checkout in
    /// which nobody works.
    pub fn overwrite_with(&self, commit: &CommitId) -> Result<()> {
        let options = ["--quiet", "--detach", "--discard-changes"];
        Git::new(&self.root, "switch").args(options).args([&commit.0]).run()?;
        Git::new(&self.root, "clean").args(["-ffdq"]).run().map(drop)
    }

    /// The submodules that have been checked out here.
    pub fn populated_submodules(&self) -> Result<Vec<RepoPath>> {
        let staged = Git::new(&self.root, "ls-files").args(["-z", "--stage"]).run()?;
        let path_of = |record: String| {
            Some(RepoPath::from_git(record.strip_prefix("160000 ")?.split_once('\t')?.1))
        };
        let is_populated = |path: &RepoPath| self.absolute(path).join(".git").exists();
        Ok(super::command::records(&staged).filter_map(path_of).filter(is_populated).collect())
    }

    /// The edited files that git has been told not to look at, with `update-index`.
    pub fn hidden_edits(&self) -> Result<Vec<RepoPath>> {
        let mut hidden = self.hidden_files()?;
        let Some(head) = self.head_commit()? else { return Ok(hidden) };
        let unchanged = self.matching(&head, hidden.clone())?;
        hidden.retain(|path| !unchanged.contains(path));
        Ok(hidden)
    }

    /// Those of `paths` that are on disk as `commit` has them, or missing from both.
    pub fn matching(&self, commit: &CommitId, mut paths: Vec<RepoPath>) -> Result<Vec<RepoPath>> {
        let committed =
            self.contents(FileSource::Commit(commit), &paths, ContentForm::CheckedOut)?;
        paths
            .retain(|path| committed.get(path) == std::fs::read(self.absolute(path)).ok().as_ref());
        Ok(paths)
    }
}
