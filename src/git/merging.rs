//! Merges and commits in a checkout, for an agent whose sandbox keeps it from running git.

use super::command::records;
use super::{Checkout, CommitId, Git, RepoPath};
use crate::error::{Error, Result};
use crate::text;

impl Checkout {
    /// Refuses if git does not know who would be committing.
    pub fn require_identity(&self) -> Result<()> {
        let identity = Git::new(&self.root, "var").args(["GIT_AUTHOR_IDENT"]).ask()?;
        identity.map(drop).ok_or_else(|| {
            Error::new("git does not know who you are, so nothing could be committed")
                .hint("set `user.name` and `user.email` with `git config`")
        })
    }

    /// Conflicts are left in the files, and the merge is then unfinished.
    pub fn merge_in(&self, commit: &CommitId) -> Result<()> {
        let options = ["--quiet", "--no-edit", "--ff", "--no-autostash"];
        match Git::new(&self.root, "merge").args(options).args([&commit.0]).run() {
            Err(error) if self.unresolved()?.is_empty() => Err(error),
            _ => Ok(()),
        }
    }

    /// The files that an unfinished merge has left conflict markers in, and that still have them.
    pub fn conflict_markers(&self) -> Result<Vec<RepoPath>> {
        let mut unresolved = self.unresolved()?;
        unresolved.retain(|path| {
            let content = std::fs::read(self.at(path.clone()).absolute()).unwrap_or_default();
            text::decode(&content).lines().any(|line| line.starts_with("<<<<<<< "))
        });
        Ok(unresolved)
    }

    /// Commits an unfinished merge, with the tracked files as they are on disk.
    pub fn conclude_merge(&self) -> Result<()> {
        let is_merging = Git::new(&self.root, "rev-parse").args(["-q", "--verify", "MERGE_HEAD"]);
        if is_merging.ask()?.is_some() {
            Git::new(&self.root, "commit").args(["--all", "--no-edit", "--cleanup=strip"]).run()?;
        }
        Ok(())
    }

    /// The files of an unfinished merge that git could not merge, with markers or without.
    pub fn unresolved(&self) -> Result<Vec<RepoPath>> {
        let listed =
            Git::new(&self.root, "diff").args(["--name-only", "-z", "--diff-filter=U"]).run()?;
        Ok(records(&listed).map(RepoPath::from_git).collect())
    }
}
