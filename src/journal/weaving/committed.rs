//! The committed contents that a replay passes, each commit read once for all the files.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use super::replay::Replay;
use crate::error::Result;
use crate::git::{Checkout, CommitId, ContentForm, RepoPath};
use crate::ids::SessionId;
use crate::journal::{Edit, Snapshot};
use crate::settings::Limit;
use crate::sys::digest::Digest;

/// So few are read sooner than compared.
const FEW_COMMITS: usize = 2;

/// A file is given by its `names`: the present one, and then those that it had before.
pub(super) struct CommittedFiles<'a> {
    checkout: &'a Checkout,
    file_limit: Limit,
    expected: BTreeSet<RepoPath>,
    /// A file that a commit lacks has no version.
    by_commit: BTreeMap<Option<CommitId>, BTreeMap<RepoPath, Snapshot>>,
    filtered: OnceCell<BTreeSet<RepoPath>>,
}

impl<'a> CommittedFiles<'a> {
    pub fn new(checkout: &'a Checkout, file_limit: Limit) -> Self {
        Self {
            checkout,
            file_limit,
            expected: BTreeSet::new(),
            by_commit: BTreeMap::new(),
            filtered: OnceCell::new(),
        }
    }

    pub fn expect(&mut self, paths: impl IntoIterator<Item = RepoPath>) {
        self.expected.extend(paths);
    }

    /// The name under which the commit has the file, and its content there.
    pub fn find<'n>(
        &mut self,
        names: &'n [RepoPath],
        commit: Option<&CommitId>,
    ) -> Result<Option<(&'n RepoPath, &Snapshot)>> {
        let files = self.by_commit.entry(commit.cloned()).or_default();
        if !names.iter().all(|name| files.contains_key(name)) {
            let unread: Vec<&RepoPath> =
                self.expected.iter().chain(names).filter(|it| !files.contains_key(*it)).collect();
            files.extend(unread.iter().map(|path| ((*path).clone(), Snapshot::default())));
            let (form, limit) = (ContentForm::CheckedOut, self.file_limit.value());
            self.checkout.read_files(commit.into(), unread, form, limit, |path, file| {
                files.insert(path, Snapshot::from_git(file));
            })?;
        }
        Ok(names.iter().map(|name| (name, &files[name])).find(|(_, it)| it.version.is_some()))
    }

    pub fn digest(
        &mut self,
        names: &[RepoPath],
        commit: Option<&CommitId>,
    ) -> Result<Option<Digest>> {
        Ok(self.find(names, commit)?.and_then(|(_, content)| Some(content.version?.digest)))
    }

    /// Whether a clean filter makes of `content` what the commit has. If git cannot say, it does not.
    pub fn is_same(&self, names: &[RepoPath], commit: Option<&CommitId>, content: &[u8]) -> bool {
        let filtered = self
            .filtered
            .get_or_init(|| self.checkout.filtered(&self.expected).unwrap_or_default());
        let is_committed_as =
            |name| self.checkout.is_committed_as(commit, name, content).unwrap_or(false);
        names.iter().filter(|name| filtered.contains(*name)).any(is_committed_as)
    }

    /// Of several commits that have the file alike, makes all the edits name one, so that the work of a
    /// replay grows only with the commits of this file.
    pub fn skip_idle_commits(
        &self,
        names: &[RepoPath],
        head: Option<&CommitId>,
        edits: &mut [Edit],
    ) -> Result<()> {
        let distinct: BTreeSet<CommitId> =
            edits.iter().filter_map(|edit| edit.head.clone()).collect();
        if distinct.len() <= FEW_COMMITS {
            return Ok(());
        }
        let commits: Vec<&CommitId> = head.into_iter().chain(&distinct).collect();
        let blobs = self.checkout.blobs_in(&commits, names)?;
        let (mut first_with, mut stand_ins) = (BTreeMap::new(), BTreeMap::new());
        for (commit, blobs) in commits.iter().zip(blobs.chunks(names.len())) {
            stand_ins.insert(*commit, *first_with.entry(blobs).or_insert(*commit));
        }
        for commit in edits.iter_mut().filter_map(|edit| edit.head.as_mut()) {
            *commit = stand_ins.get(&*commit).map_or_else(|| commit.clone(), |it| (*it).clone());
        }
        Ok(())
    }

    pub fn rebase(
        &mut self,
        replay: &mut Replay<'_>,
        names: &[RepoPath],
        commit: Option<&CommitId>,
        likely: &[SessionId],
    ) -> Result<()> {
        let base =
            self.find(names, commit)?.and_then(|(_, it)| it.lines()).unwrap_or_default().to_vec();
        replay.weave.rebase(&base, likely, &|content| self.is_same(names, commit, content));
        replay.head = commit.cloned();
        Ok(())
    }
}
