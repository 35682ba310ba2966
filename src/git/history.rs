//! Asks git about commits and branches, and merges them without any checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use super::command::records;
use super::{Checkout, CommitId, Git, RepoPath, Variables};
use crate::error::{Error, Result};
use crate::sys::path_text;
use crate::sys::sql::sql_newtype;
use crate::sys::time::Timestamp;
use crate::text;

const SUBMODULE_MODE: &str = "160000";

/// A repository's commits and refs, which are the same from every checkout.
pub struct History {
    pub(super) folder: PathBuf,
    pub(super) variables: Vec<(String, OsString)>,
}

/// A local branch, without `refs/heads/`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, serde::Deserialize)]
pub struct Branch(pub String);
sql_newtype!(Branch);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TreeId(pub(super) String);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, serde::Deserialize)]
pub struct BlobId(pub(super) String);

/// Where there are `conflicts`, the tree has those files with conflict markers in them.
pub struct Merge {
    pub tree: TreeId,
    pub conflicts: BTreeSet<RepoPath>,
}

/// A path that differs between two commits.
pub struct Difference {
    pub path: RepoPath,
    pub is_added: bool,
    pub is_submodule: bool,
}

impl Checkout {
    pub fn history(&self) -> History {
        History { folder: self.root.clone(), variables: Vec::new() }
    }
}

impl History {
    /// For the hooks that its commands run.
    pub fn with_variables(mut self, variables: &Variables) -> Self {
        self.variables
            .extend(variables.iter().map(|(name, value)| ((*name).to_owned(), value.into())));
        self
    }

    pub fn tip(&self, branch: &Branch) -> Result<Option<CommitId>> {
        let git = self.git("rev-parse").args(["--verify", "--quiet", &branch.reference()]);
        Ok(git.ask_line()?.map(CommitId))
    }

    /// The newest commit that both descend from.
    pub fn fork_point(&self, one: &CommitId, other: &CommitId) -> Result<Option<CommitId>> {
        Ok(self.git("merge-base").args([&one.0, &other.0]).ask_line()?.map(CommitId))
    }

    pub fn contains(&self, descendant: &CommitId, ancestor: &CommitId) -> Result<bool> {
        Ok(self.fork_point(descendant, ancestor)?.as_ref() == Some(ancestor))
    }

    /// The subjects of the commits that `tip` has and `base` lacks, newest first.
    pub fn ahead(&self, tip: &CommitId, base: &CommitId) -> Result<Vec<String>> {
        let range = format!("{}..{}", base.0, tip.0);
        let log =
            self.git("rev-list").args(["--no-commit-header", "--format=-%s", &range]).run()?;
        let subject = |line: &str| text::plain(line.strip_prefix('-').unwrap_or(line));
        Ok(text::decode(&log).lines().map(subject).collect())
    }

    /// The commits of `HEAD` that were made from `start` on, oldest first and without merges.
    pub fn subjects_since(&self, start: Timestamp) -> Result<Vec<(CommitId, String)>> {
        let since = format!("--max-age={}", start.since(Timestamp::default()).as_secs());
        self.subjects(&["--no-merges", "--reverse", &since, "HEAD"])
    }

    /// Leaves out those that git no longer has.
    pub fn subjects_of<'c>(
        &self,
        commits: impl Iterator<Item = &'c CommitId>,
    ) -> Result<Vec<(CommitId, String)>> {
        let ids: Vec<&str> = commits.map(|commit| commit.0.as_str()).collect();
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        self.subjects(&[&["--no-walk", "--ignore-missing"], &ids[..]].concat())
    }

    pub(super) fn subjects(&self, selection: &[&str]) -> Result<Vec<(CommitId, String)>> {
        let format = ["--no-commit-header", "--format=%H %s"];
        let log = self.git("rev-list").args(format).args(selection).args(["--"]).ask()?;
        let commit = |line: &str| {
            let (id, subject) = line.split_once(' ')?;
            Some((CommitId(id.to_owned()), text::plain(subject)))
        };
        Ok(text::decode(&log.unwrap_or_default()).lines().filter_map(commit).collect())
    }

    /// Whether any ref under `namespace`, such as `refs/remotes`, leads to the commit.
    pub fn is_kept_in(&self, namespace: &str, commit: &CommitId) -> Result<bool> {
        let arguments = ["--count=1", "--contains", &commit.0, namespace];
        Ok(!self.git("for-each-ref").args(arguments).run()?.is_empty())
    }

    /// A moved file counts under both of its names.
    pub fn differences(&self, from: &CommitId, to: &CommitId) -> Result<Vec<Difference>> {
        let raw = self.git("diff-tree").args(["-r", "-z", "--no-renames", &from.0, &to.0]).run()?;
        let records: Vec<String> = records(&raw).collect();
        // `:<old mode> <new mode> <old id> <new id> <letter>`, and then the path.
        let difference = |[about, path]: &[String; 2]| Difference {
            path: RepoPath::from_git(path),
            is_added: about.ends_with('A'),
            is_submodule: about.split(' ').nth(1) == Some(SUBMODULE_MODE),
        };
        Ok(records.as_chunks().0.iter().map(difference).collect())
    }

    /// Whether `from` has any file that `to` lacks.
    pub fn loses_files(&self, from: &TreeId, to: &TreeId) -> Result<bool> {
        let options = ["-r", "--name-only", "--no-renames", "--diff-filter=D"];
        Ok(!self.git("diff-tree").args(options).args([&from.0, &to.0]).run()?.is_empty())
    }

    /// Of these paths, or with none, of all.
    pub fn patch(&self, from: &CommitId, to: &CommitId, paths: &[&str]) -> Result<String> {
        let diff = self.git("diff-tree").args(["-r", "--patch", "-M", &from.0, &to.0]);
        let patch = diff.paths(paths.iter().copied()).run()?;
        Ok(text::decode(&patch))
    }

    pub fn merge(&self, ours: &CommitId, theirs: &CommitId) -> Result<Merge> {
        let options = ["--write-tree", "-z", "--name-only", "--no-messages"];
        // It exits 1 for a conflict and for a fault alike, so the tree's id tells them apart.
        let output = self.git("merge-tree").args(options).args([&ours.0, &theirs.0]).output()?;
        let mut records = records(&output.stdout);
        let tree = records.next().map(TreeId).ok_or_else(|| {
            Error::new("`git merge-tree` failed")
                .detail(text::decode(&output.stderr).trim())
                .hint("Huddle needs git 2.38 or later, and branches with a commit in common")
        })?;
        Ok(Merge { tree, conflicts: records.map(RepoPath::from_git).collect() })
    }

    /// Makes a commit that no ref leads to yet.
    pub fn commit(&self, tree: &TreeId, parents: &[&CommitId], message: &str) -> Result<CommitId> {
        let signs = self.git("config").args(["--bool", "commit.gpgSign"]).ask_line()?;
        let git = self
            .git("commit-tree")
            .args(signs.filter(|signs| signs == "true").map(|_| "-S"))
            .args(parents.iter().flat_map(|parent| ["-p", &parent.0]));
        git.args([&tree.0]).input(message).line().map(CommitId)
    }

    pub fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        self.git("rev-parse").args([format!("{}^{{tree}}", commit.0)]).line().map(TreeId)
    }

    /// The tree's regular files.
    pub fn files(&self, tree: &TreeId) -> Result<BTreeMap<RepoPath, BlobId>> {
        let listed = self.git("ls-tree").args(["-r", "-z", &tree.0]).run()?;
        // `<mode> blob <id>`, a tab and the path.
        let file = |record: String| {
            let (about, path) = record.strip_prefix("100")?.split_once('\t')?;
            Some((RepoPath::from_git(path), BlobId(about.rsplit(' ').next()?.to_owned())))
        };
        Ok(records(&listed).filter_map(file).collect())
    }

    pub fn text(&self, blob: &BlobId) -> Result<String> {
        Ok(text::decode(&self.git("cat-file").args(["blob", &blob.0]).run()?))
    }

    pub fn text_at(&self, tree: &TreeId, path: &str) -> Result<Option<String>> {
        let object = path_text::to_os(&format!("{}:{path}", tree.0));
        let blob = self.git("cat-file").args(["blob".into(), object]).ask()?;
        Ok(blob.as_deref().map(text::decode))
    }

    /// Deletes a branch, unless it has moved from `tip`.
    pub fn delete(&self, branch: &Branch, tip: &CommitId) -> Result<()> {
        self.git("update-ref").args(["-d", &branch.reference(), &tip.0]).run().map(drop)
    }

    pub(super) fn git(&self, subcommand: &'static str) -> Git {
        self.git_in(&self.folder, subcommand)
    }

    pub(super) fn git_in(&self, folder: &std::path::Path, subcommand: &'static str) -> Git {
        let variables = self.variables.iter().map(|(name, value)| (name.as_str(), &**value));
        Git::new(folder, subcommand).envs(variables)
    }
}

impl Branch {
    pub(super) fn reference(&self) -> String {
        format!("refs/heads/{}", self.0)
    }
}

impl fmt::Display for Branch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&text::spelled_out(&self.0))
    }
}
