//! Makes trees of one commit with some files of another.

use super::{Checkout, CommitId, Git, RepoPath, TempIndex, TreeId};
use crate::error::Result;
use crate::text;

impl Checkout {
    /// The commit that a name such as `v1.2` or `HEAD~3` means, if there is one.
    pub fn find_commit(&self, name: &str) -> Result<Option<CommitId>> {
        let arguments = ["--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")];
        Ok(Git::new(&self.root, "rev-parse").args(arguments).ask_line()?.map(CommitId))
    }

    /// The latest commits but for merges, newest first, each with its subject.
    pub fn plain_commits(&self, max: usize) -> Result<Vec<(CommitId, String)>> {
        let count = format!("--max-count={max}");
        self.history().subjects(&["--no-merges", &count, "HEAD"])
    }

    pub fn message_of(&self, commit: &CommitId) -> Result<String> {
        let arguments = ["--max-count=1", "--no-commit-header", "--format=%B", &commit.0, "--"];
        Ok(text::decode(&Git::new(&self.root, "rev-list").args(arguments).run()?))
    }

    /// `base`, with the files `on_disk` as they are here, and then some as another commit has them.
    /// One that the disk or that commit lacks is left out.
    pub fn overlay<'p>(
        &self,
        base: &CommitId,
        on_disk: impl Iterator<Item = &'p RepoPath>,
        from_commit: Option<(&CommitId, &[String])>,
    ) -> Result<TreeId> {
        let index = TempIndex::of(self, Some(base))?;
        index.add_from_disk(on_disk)?;
        if let Some((commit, paths)) = from_commit.filter(|(_, paths)| !paths.is_empty()) {
            let paths = paths.iter().map(String::as_str);
            index.git("reset").args(["--quiet", &commit.0]).paths(paths).run()?;
        }
        index.tree()
    }
}
