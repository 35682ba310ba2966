//! Rebases without a checkout, so that the result can be tested before anything moves.

use std::collections::BTreeSet;
use std::fs::File;

use super::command::fixed_programs_off;
use super::merging::AS_HUDDLE;
use super::{Branch, Checkout, CommitId, Git, History, Merge, RepoPath, TreeId};
use crate::error::Result;
use crate::text;

pub struct ListedCommit {
    pub id: CommitId,
    pub parents: Vec<CommitId>,
    pub subject: String,
}

/// The commit at which a rebase has stopped.
pub struct ReplayConflict<'a> {
    pub commit: &'a ListedCommit,
    pub files: BTreeSet<RepoPath>,
}

/// What `merge.ff` says of fast-forwards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FastForward {
    Allowed,
    Only,
    Never,
}

impl History {
    /// What `tip` has and the `known` lack, each before its parents.
    pub fn commits_of(&self, tip: &CommitId, known: &[&CommitId]) -> Result<Vec<ListedCommit>> {
        let options =
            ["--topo-order", "--no-commit-header", "--format=%H %P%x09%s", &tip.0, "--not"];
        let log = self.git("rev-list").args(options).args(known.iter().map(|it| &it.0)).run()?;
        let commit = |line: &str| {
            let (ids, subject) = line.split_once('\t')?;
            let mut ids = ids.split_whitespace().map(|id| CommitId(id.to_owned()));
            Some(ListedCommit {
                id: ids.next()?,
                parents: ids.collect(),
                subject: text::plain(subject),
            })
        };
        Ok(text::decode(&log).lines().filter_map(commit).collect())
    }

    /// What `theirs` has that neither `ours` nor `base` has, even as a copy. Merges are left out.
    pub fn only_in(
        &self,
        theirs: &CommitId,
        [ours, base]: [&CommitId; 2],
    ) -> Result<Vec<(CommitId, String)>> {
        let range = format!("{}...{}", ours.0, theirs.0);
        self.subjects(&["--cherry-pick", "--right-only", "--no-merges", &range, "--not", &base.0])
    }

    /// Makes `commits`, given as by [`Self::commits_of`], anew on top of `onto`. As `git rebase` does,
    /// it leaves out merges and those whose change is there already, and keeps those that were empty.
    pub fn replay<'c>(
        &self,
        commits: &'c [ListedCommit],
        onto: &CommitId,
    ) -> Result<Result<CommitId, ReplayConflict<'c>>> {
        let mut head = onto.clone();
        for commit in commits.iter().rev() {
            let [parent] = &commit.parents[..] else { continue };
            if *parent == head {
                head = commit.id.clone();
                continue;
            }
            let before = self.tree_of(&head)?;
            let Merge { tree, conflicts } =
                self.merge(&self.stand_in(&before, &[parent])?, &commit.id)?;
            if !conflicts.is_empty() {
                return Ok(Err(ReplayConflict { commit, files: conflicts }));
            }
            if tree != before || self.tree_of(&commit.id)? == self.tree_of(parent)? {
                head = self.copy(&commit.id, &tree, &head)?;
            }
        }
        Ok(Ok(head))
    }

    /// Merges as if `ours` had merged the commit `squashed`, whose changes it has under another id.
    pub fn merge_after(
        &self,
        ours: &CommitId,
        squashed: &CommitId,
        theirs: &CommitId,
    ) -> Result<Merge> {
        self.merge(&self.stand_in(&self.tree_of(ours)?, &[ours, squashed])?, theirs)
    }

    /// A stand-in for `tip` as it would be if its branch had gone on from `result`, which is what its
    /// commit `squashed` has become. `None` if the two conflict.
    pub fn as_if_on(
        &self,
        result: &CommitId,
        squashed: &CommitId,
        tip: &CommitId,
    ) -> Result<Option<CommitId>> {
        if tip == squashed {
            return Ok(Some(result.clone()));
        }
        let Merge { tree, conflicts } = self.merge_after(result, squashed, tip)?;
        conflicts.is_empty().then(|| self.stand_in(&tree, &[result])).transpose()
    }

    pub fn message_of(&self, commit: &CommitId) -> Result<String> {
        self.describe(commit, "%B")
    }

    pub fn fast_forward(&self) -> Result<FastForward> {
        let setting = self.git("config").args(["--type=bool-or-str", "merge.ff"]).ask_line()?;
        Ok(match setting.as_deref() {
            Some("only") => FastForward::Only,
            Some("false") => FastForward::Never,
            _ => FastForward::Allowed,
        })
    }

    /// Its commits are by the author of `original`.
    pub fn as_author_of(&self, original: &CommitId) -> Result<Self> {
        let names = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"];
        let author = self.describe(original, "%an%x00%ae%x00%aI")?;
        let author =
            names.into_iter().zip(author.split('\0')).map(|(name, it)| (name.into(), it.into()));
        Ok(Self {
            folder: self.folder.clone(),
            variables: self.variables.iter().cloned().chain(author).collect(),
        })
    }

    /// A commit with the author and the message of `original`.
    fn copy(&self, original: &CommitId, tree: &TreeId, parent: &CommitId) -> Result<CommitId> {
        self.as_author_of(original)?.commit(tree, &[parent], &(self.message_of(original)? + "\n"))
    }

    /// A commit whose parents choose a merge's base, which `merge-tree` takes no flag for before git 2.40.
    fn stand_in(&self, tree: &TreeId, parents: &[&CommitId]) -> Result<CommitId> {
        let git = self.git("commit-tree").envs(AS_HUDDLE.map(|(key, value)| (key, value.as_ref())));
        let parents = parents.iter().flat_map(|parent| ["-p", &parent.0]);
        git.args(parents).args(["-m", "Stand-in", &tree.0]).line().map(CommitId)
    }

    fn describe(&self, commit: &CommitId, format: &str) -> Result<String> {
        let format = format!("--format={format}");
        let options = ["--no-walk", "--no-commit-header", "--encoding=UTF-8", &format, &commit.0];
        self.git("rev-list").args(options).line()
    }
}

impl Checkout {
    /// Moves the branch that it is on, and its files. Git refuses if that would overwrite a change or,
    /// unlike with `reset --keep`, an ignored file. It holds `lock`, and finishes even if this process
    /// is killed.
    pub fn move_branch(
        &self,
        branch: &Branch,
        to: &CommitId,
        reason: &str,
        lock: File,
    ) -> Result<()> {
        let switch = Git::new(&self.root, "switch")
            .settings(&fixed_programs_off())
            .envs([("GIT_REFLOG_ACTION", reason.as_ref())])
            .args(["--quiet", "--no-overwrite-ignore", "--no-recurse-submodules", "--no-track"]);
        switch.args(["--force-create", &branch.0, &to.0]).shielded(lock).run().map(drop)
    }
}
