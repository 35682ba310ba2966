//! Keeps a checkout's work under refs that are no branches, so that `git push --all` leaves them.

use super::merging::AS_HUDDLE;
use super::modules::Module;
use super::{Checkout, CommitId, Git, History, RepoPath, TempIndex};
use crate::error::Result;

pub const SAVED_REFS: &str = "refs/huddle/discarded";

/// Where git notes the changes that it has set aside for an unfinished operation.
const AUTOSTASHES: [&str; 2] = ["rebase-merge/autostash", "rebase-apply/autostash"];

/// A checkout's state, as commits that no ref leads to yet.
pub struct CapturedWork {
    pub head: Option<CommitId>,
    /// The index, where it differs from `head`.
    pub staged: Option<CommitId>,
    /// The files on disk, where they differ from `head`.
    pub files: Option<CommitId>,
    pub autostash: Option<CommitId>,
}

impl CapturedWork {
    pub fn named(&self) -> impl Iterator<Item = (String, CommitId)> {
        let Self { head, staged, files, autostash } = self;
        [("head", head), ("staged", staged), ("files", files), ("autostash", autostash)]
            .into_iter()
            .filter_map(|(name, commit)| Some((name.to_owned(), commit.clone()?)))
    }
}

impl Checkout {
    /// Runs none of the user's hooks, and changes neither the index nor a file.
    pub fn capture(&self, dirty: &[RepoPath], module: &Module) -> Result<CapturedWork> {
        let (head, history) = (self.head_commit()?, self.history());
        let committed = head.as_ref().map(|head| history.tree_of(head)).transpose()?;
        let commit = |tree: Option<String>, message: &str| {
            let differs = |tree: &String| committed.as_ref().is_none_or(|it| it.0 != *tree);
            let git = Git::new(&self.root, "commit-tree")
                .envs(AS_HUDDLE.map(|(key, value)| (key, value.as_ref())))
                .args(head.iter().flat_map(|head| ["-p", &head.0]));
            let made = tree.filter(differs).map(|tree| git.args(["-m", message, &tree]).line());
            made.transpose().map(|id| id.map(CommitId))
        };
        let index = TempIndex::of(self, head.as_ref())?;
        index.add_from_disk(dirty.iter())?;
        let files = commit(Some(index.tree()?.0), "Uncommitted files")?;
        // An index with conflicts has no tree. Their sides are in commits, and the result is on disk.
        let staged = commit(Git::new(&self.root, "write-tree").ask_line()?, "Staged files")?;
        let noted = |file: &&str| std::fs::read_to_string(module.git_dir.join(file)).ok();
        let autostash = AUTOSTASHES.iter().find_map(noted);
        let autostash =
            history.resolve(autostash.as_deref().map_or("MERGE_AUTOSTASH", str::trim))?;
        Ok(CapturedWork { head, staged, files, autostash })
    }
}

impl History {
    pub fn has_refs_under(&self, prefix: &str) -> Result<bool> {
        Ok(!self.git("for-each-ref").args(["--count=1", prefix]).run()?.is_empty())
    }

    pub fn keep_as(&self, reference: &str, commit: &CommitId) -> Result<()> {
        self.git("update-ref").args([reference, &commit.0]).run().map(drop)
    }

    /// The subjects of the commits that lead to this one and that no branch, tag or remote has.
    pub fn on_no_branch(&self, commit: &CommitId) -> Result<Vec<String>> {
        let selection = [&commit.0, "--not", "--branches", "--tags", "--remotes"];
        Ok(self.subjects(&selection)?.into_iter().map(|(_, subject)| subject).collect())
    }
}

impl Module {
    /// Brings commits of `source` here, each as a ref of its name under `prefix`.
    pub fn save(&self, source: &Self, prefix: &str, tips: &[(String, CommitId)]) -> Result<()> {
        if !self.exists() && !tips.is_empty() {
            self.copy_from(source)?;
        }
        tips.iter()
            .try_for_each(|(name, id)| self.fetch(source, &format!("+{}:{prefix}/{name}", id.0)))
    }
}
