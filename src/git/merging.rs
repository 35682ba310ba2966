//! Merges and commits in a checkout, for an agent whose sandbox keeps it from running git.

use super::command::records;
use super::{Checkout, CommitId, Git, RepoPath};
use crate::error::{Error, Result};
use crate::text;

pub(super) const AS_HUDDLE: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "Huddle"),
    ("GIT_AUTHOR_EMAIL", "huddle@localhost"),
    ("GIT_COMMITTER_NAME", "Huddle"),
    ("GIT_COMMITTER_EMAIL", "huddle@localhost"),
];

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
        if self.merge_head()?.is_some() {
            Git::new(&self.root, "commit").args(["--all", "--no-edit", "--cleanup=strip"]).run()?;
        }
        Ok(())
    }

    /// The files that conflict in an unfinished merge, and are now just as one side had them.
    pub fn one_sided(&self) -> Result<Vec<RepoPath>> {
        let unresolved = self.unresolved()?;
        let mut one_sided = Vec::new();
        for side in self.head_commit()?.into_iter().chain(self.merge_head()?) {
            one_sided.extend(self.matching(&side, unresolved.clone())?);
        }
        Ok(one_sided)
    }

    /// Commits the index with none of the user's hooks or keys. Only for a branch that never lands.
    pub fn commit_as_huddle(&self, message: &str) -> Result<()> {
        let git = |subcommand| {
            Git::new(&self.root, subcommand)
                .envs(AS_HUDDLE.map(|(key, value)| (key, value.as_ref())))
        };
        let tree = git("write-tree").line()?;
        let commit = git("commit-tree").args(["-p", "HEAD", "-m", message, &tree]).line()?;
        git("update-ref").args(["HEAD", &commit]).run().map(drop)
    }

    fn merge_head(&self) -> Result<Option<CommitId>> {
        let git = Git::new(&self.root, "rev-parse").args(["-q", "--verify", "MERGE_HEAD"]);
        Ok(git.ask_line()?.map(CommitId))
    }

    /// The files of an unfinished merge that git could not merge, with markers or without.
    pub fn unresolved(&self) -> Result<Vec<RepoPath>> {
        let listed =
            Git::new(&self.root, "diff").args(["--name-only", "-z", "--diff-filter=U"]).run()?;
        Ok(records(&listed).map(RepoPath::from_git).collect())
    }
}
