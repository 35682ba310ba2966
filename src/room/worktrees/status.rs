//! The worktrees, and how each one's work stands.

use super::Worktrees;
use crate::connect::attached::WiredFiles;
use crate::error::Result;
use crate::git::{Change, Checkout, CommitId, ListedCommit, Location};
use crate::sessions::Session;
use crate::worktree::{self, Worktree, provision};
use crate::{landing, team, text};

/// A worktree's work and sessions at one moment. It is read afresh from git and the room each time.
pub struct BranchState {
    pub worktree: Worktree,
    /// `None` if its folder has been removed.
    pub checkout: Option<Checkout>,
    /// The subjects of the commits that its target lacks, newest first.
    pub ahead: Vec<String>,
    pub dirty: Vec<Change>,
    /// The live sessions in it.
    pub sessions: Vec<Session>,
    /// Whether an agent that `attach` started is running, even if it has no session yet.
    pub has_agent: bool,
    /// Why its last landing was refused, if it was.
    pub rejection: Option<String>,
    /// A fault in its git state, which keeps its work from being counted or landed.
    pub trouble: Option<&'static str>,
}

impl BranchState {
    /// Work that could land, which a scratch worktree's cannot.
    pub fn has_work(&self) -> bool {
        !self.worktree.is_scratch
            && self.worktree.branch != self.worktree.target
            && (!self.ahead.is_empty() || !self.dirty.is_empty() || self.trouble.is_some())
    }

    /// `2 commits ahead of main, 1 uncommitted file`
    pub fn work(&self) -> String {
        let target = &self.worktree.target;
        let ahead = format!("{} ahead of {target}", text::count(self.ahead.len(), "commit"));
        let dirty = text::count(self.dirty.len(), "uncommitted file");
        match (self.ahead.len(), self.dirty.len()) {
            _ if let Some(trouble) = self.trouble => trouble.to_owned(),
            (0, 0) => format!("nothing to land on {target}"),
            (_, 0) => ahead,
            (0, _) => dirty,
            _ => format!("{ahead}, {dirty}"),
        }
    }
}

impl<S> Worktrees<'_, S> {
    pub fn branches(&self) -> Result<Vec<BranchState>> {
        // A room that cannot be written still lists those that it knows.
        drop(self.room.discover_worktrees());
        let all = worktree::all(&self.room.store)?.into_iter().map(|each| self.branch_state(each));
        let mut all = all.collect::<Result<Vec<_>>>()?;
        all.retain(|state| state.worktree.sender().is_none() || state.has_work());
        Ok(all)
    }

    pub fn branch_state(&self, worktree: Worktree) -> Result<BranchState> {
        let (history, checkout) =
            (self.room.repo.here().history(), worktree.checkout(&self.room.repo));
        let ahead = match (worktree.tip(&self.room.repo)?, self.landing_place(&worktree)?) {
            (Some(tip), Some(base)) => self.unlanded_commits(&worktree, &tip, &base)?,
            _ => Vec::new(),
        };
        let ahead = ahead.into_iter().map(|commit| commit.subject).collect();
        let trouble = match &checkout {
            _ if worktree.needs_repair(&self.room.repo) => Some("needs `git worktree repair`"),
            _ if history.tip(&worktree.target)?.is_none() => Some("its target branch is gone"),
            _ if !worktree.is_attached() => None,
            Some(own) if own.branch()? != Some(worktree.branch.clone()) => {
                Some("has left its branch")
            }
            _ => None,
        };
        let is_sent_anew = worktree.sender().is_some()
            && worktree::received::waiting(&self.room.store)?
                .iter()
                .any(|(it, _)| *it == worktree.name);
        Ok(BranchState {
            trouble,
            dirty: checkout
                .as_ref()
                .map_or(Ok(Vec::new()), |each| self.uncommitted_in(&worktree, each))?,
            sessions: checkout
                .as_ref()
                .map_or(Ok(Vec::new()), |each| self.room.sessions().in_checkout(each))?,
            has_agent: !worktree::running_agents(&self.room.store, &worktree.name)?.is_empty(),
            rejection: landing::rejection(&self.room.store, &worktree.name)?
                .filter(|_| !is_sent_anew),
            ahead,
            checkout,
            worktree,
        })
    }

    /// Each before its parents.
    pub(super) fn unlanded_commits(
        &self,
        worktree: &Worktree,
        tip: &CommitId,
        base: &CommitId,
    ) -> Result<Vec<ListedCommit>> {
        let history = self.room.repo.here().history();
        let squashed = worktree::squashed(&self.room.store, &history, &worktree.name, [tip, base])?;
        history
            .commits_of(tip, &squashed.iter().map(|it| &it.tip).chain([base]).collect::<Vec<_>>())
    }

    /// The tip of the branch on which a worktree's work counts as landed. On a guest, that is the
    /// host's, once the worktree has landed there.
    pub(super) fn landing_place(&self, worktree: &Worktree) -> Result<Option<CommitId>> {
        let (db, history) = (&self.room.store, self.room.repo.leading_checkout().history());
        let last = landing::last_verdict(db, &worktree.name)?.map(|it| it.target);
        let hosts = team::find(db)?.filter(|it| !it.is_host()).map(|it| it.local_branch());
        history
            .tip(last.filter(|it| Some(it) == hosts.as_ref()).as_ref().unwrap_or(&worktree.target))
    }

    /// A test of whether a file in the worktree is one that Huddle put there.
    pub(super) fn provided_files_filter(
        &self,
        worktree: &Worktree,
    ) -> Result<impl Fn(&Location) -> bool> {
        let wired = WiredFiles::load(&self.room.repo)?;
        let given = provision::given(&self.room.store, &worktree.name)?;
        Ok(move |file: &Location| {
            given.contains_key(&file.path)
                || wired.is_link(file)
                || wired.user_content(file).is_some()
        })
    }

    /// The uncommitted changes, without the files that Huddle put there. Those are excluded from
    /// git, but a `.gitignore` can override that.
    fn uncommitted_in(&self, worktree: &Worktree, checkout: &Checkout) -> Result<Vec<Change>> {
        let (is_provided, mut changes) =
            (self.provided_files_filter(worktree)?, checkout.changes()?);
        changes.retain(|change| !(change.is_new && is_provided(&change.file)));
        // After `git rm --cached`, git lists a file as deleted and again as untracked.
        changes.sort_by(|one, other| one.file.cmp(&other.file));
        changes.dedup_by(|one, other| one.file == other.file);
        Ok(changes)
    }
}
