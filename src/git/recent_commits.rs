//! Asks git which files the latest commits of a checkout have touched.

use std::collections::BTreeMap;

use super::command::records;
use super::{Checkout, CommitId, Git, RepoPath};
use crate::error::Result;

/// Fewer commits than this show no habit.
const MIN_COMMITS: usize = 3;

impl Checkout {
    /// The newest commit since `base` that has changed the file, and its subject.
    pub fn last_commit_to(
        &self,
        path: &RepoPath,
        base: &CommitId,
    ) -> Result<Option<(CommitId, String)>> {
        let range = format!("{}..HEAD", base.0);
        let git = Git::new(&self.root, "rev-list")
            .args(["--max-count=1", "--no-commit-header", "--format=%H %s", &range])
            .paths([path.as_str()]);
        let line = git.ask_line()?.unwrap_or_default();
        Ok(line.split_once(' ').map(|(id, subject)| (CommitId(id.to_owned()), subject.to_owned())))
    }

    /// The files that most of the last `max` commits have changed, such as a changelog.
    pub fn often_changed(&self, max: usize) -> Result<Vec<RepoPath>> {
        // Neither a merge nor a first commit is a piece of work of its own.
        let options =
            ["--min-parents=1", "--max-parents=1", &format!("--max-count={max}"), "HEAD", "--"];
        let commits =
            Git::new(&self.root, "rev-list").args(options).ask_line()?.unwrap_or_default();
        let total = commits.lines().count();
        if total < MIN_COMMITS {
            return Ok(Vec::new());
        }
        let changed = Git::new(&self.root, "diff-tree")
            .args(["--stdin", "-r", "-z", "--name-only", "--no-commit-id", "--no-renames"])
            .input(commits + "\n")
            .run()?;
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        for path in records(&changed) {
            *counts.entry(path).or_default() += 1;
        }
        counts.retain(|_, count| *count >= MIN_COMMITS && *count * 2 > total);
        Ok(counts.into_keys().map(RepoPath::from_git).collect())
    }
}
