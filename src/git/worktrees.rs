//! Makes and removes worktrees, and moves the branches that they have checked out.

use std::fs::File;
use std::path::Path;

use super::modules::Module;
use super::{Branch, Checkout, CommitId, ContentForm, FileSource, Git, Repo, RepoPath};
use crate::error::{Error, Result};
use crate::sys::files;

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

/// What filters keep in the git directory, and look for in each worktree's own.
const FILTER_FOLDERS: &[&str] = &["git-crypt"];

/// What a new worktree has checked out.
#[derive(Clone, Copy)]
pub enum WorktreeStart<'a> {
    Branch(&'a Branch),
    Detached(&'a CommitId),
}

impl Repo {
    /// `path` must be resolved, and must not exist. If the files cannot be checked out, nothing is
    /// left. The hook is for the caller to run, with [`Checkout::run_post_checkout_hook`].
    pub fn add_worktree(&self, path: &Path, start: WorktreeStart<'_>) -> Result<Checkout> {
        if !path.exists() {
            self.forget_deleted_worktree(path)?;
        }
        let (options, start): (&[&str], _) = match start {
            WorktreeStart::Branch(branch) => (&[], &branch.0),
            WorktreeStart::Detached(commit) => (&["--detach"], &commit.0),
        };
        let add = self.worktree().args(["add", "--quiet", "--no-checkout"]).args(options);
        add.args([path]).args([start]).run()?;
        let checkout = self
            .own_checkout_at(path)
            .ok_or_else(|| Error::new(format!("git made no worktree at `{}`", path.display())))?;
        let filled = self.lend_filter_folders(&self.git_dir(&checkout.id)).and_then(|()| {
            Git::new(path, "reset").args(["--hard", "--quiet", "--no-recurse-submodules"]).run()
        });
        if let Err(error) = filled {
            self.discard_worktree(path)?;
            return Err(Error { message: "git could not check the files out".into(), ..error });
        }
        Ok(checkout)
    }

    /// A link, so that `git-crypt lock` takes the key from every checkout.
    fn lend_filter_folders(&self, git_dir: &Path) -> Result<()> {
        let main = self.git_dir(&self.leading_checkout().id);
        for name in FILTER_FOLDERS.iter().filter(|name| main.join(name).is_dir()) {
            let folder = files::resolve(&main.join(name));
            files::replace_with_link(&git_dir.join(name), folder.as_os_str().as_encoded_bytes())?;
        }
        Ok(())
    }

    /// Git refuses if there are changes or submodules, but deletes ignored files without a word.
    pub fn remove_worktree(&self, path: &Path) -> Result<()> {
        self.remove_worktree_with(&[], path)
    }

    /// As [`Self::remove_worktree`], changes and all.
    pub fn discard_worktree(&self, path: &Path) -> Result<()> {
        self.remove_worktree_with(&["--force"], path)
    }

    fn remove_worktree_with(&self, options: &[&str], path: &Path) -> Result<()> {
        if !path.exists() {
            return self.forget_deleted_worktree(path);
        }
        self.worktree().args(["remove"]).args(options).args([path]).run().map(drop)
    }

    /// Git may still list a worktree whose folder has been deleted. Its submodules' repositories go
    /// with that entry, and its branch may need their commits.
    pub fn forget_deleted_worktree(&self, path: &Path) -> Result<()> {
        let home = Module { git_dir: self.git_dir(&self.leading_checkout().id) };
        let entries = std::fs::read_dir(self.common_dir().join("worktrees"));
        for git_dir in entries.into_iter().flatten().flatten().map(|entry| entry.path()) {
            let dot_git = std::fs::read_to_string(git_dir.join("gitdir")).unwrap_or_default();
            if files::resolve(&git_dir.join(dot_git.trim_end())).parent() != Some(path) {
                continue;
            }
            for (module, home) in (Module { git_dir }).all_inner(&home) {
                for (_, commit) in module.tips_missing_from(&home)? {
                    home.take(&commit, &module)?;
                }
            }
        }
        self.worktree().args(["remove".as_ref(), path.as_os_str()]).ask().map(drop)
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
        let options = ["--quiet", "--detach", "--discard-changes", "--no-recurse-submodules"];
        Git::new(&self.root, "switch").args(options).args([&commit.0]).run()?;
        Git::new(&self.root, "clean").args(["-ffdq"]).run().map(drop)
    }

    /// Runs the hook as `git worktree add` would have.
    pub fn run_post_checkout_hook(&self) -> Result<()> {
        let Some(CommitId(head)) = self.head_commit()? else { return Ok(()) };
        let hook = Git::new(&self.root, "hook").args(["run", "--ignore-missing", "post-checkout"]);
        let ran = hook.args(["--", &"0".repeat(head.len()), &head, "1"]).run();
        ran.map(drop).map_err(|it| Error { message: "the post-checkout hook failed".into(), ..it })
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
