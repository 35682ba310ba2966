//! The attached worktrees, and how each one's work stands.

use super::{Member, Room};
use crate::connect::attached::WiredFiles;
use crate::error::{Error, Result};
use crate::git::{Branch, Change, Checkout, CommitId, Location};
use crate::landing;
use crate::sessions::{self, Session};
use crate::text;
use crate::worktree::{self, Worktree, furnishing};

pub struct BranchState {
    pub worktree: Worktree,
    /// `None` if its folder has been removed.
    pub checkout: Option<Checkout>,
    /// The subjects of the commits that its target lacks, newest first.
    pub ahead: Vec<String>,
    pub dirty: Vec<Change>,
    /// The live sessions in it.
    pub sessions: Vec<Session>,
    /// Whether an agent that `attach` started is running, session or not.
    pub has_agent: bool,
    /// Why its last landing was refused, if it was.
    pub rejection: Option<String>,
    /// What keeps its work from being counted, or landed.
    pub trouble: Option<&'static str>,
}

/// A file that an attached session has reached for in a checkout that is not its own.
pub struct Stray {
    pub file: Location,
    /// The same file in its own.
    pub own: Location,
}

impl BranchState {
    /// Work that could land, which a trial's cannot.
    pub fn has_work(&self) -> bool {
        !self.worktree.is_trial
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

impl Room {
    pub fn branches(&self) -> Result<Vec<BranchState>> {
        worktree::all(&self.store)?.into_iter().map(|each| self.branch_state(each)).collect()
    }

    pub fn branch_state(&self, worktree: Worktree) -> Result<BranchState> {
        let (history, checkout) = (self.repo.here().history(), worktree.checkout(&self.repo));
        let ahead = match (history.tip(&worktree.branch())?, history.tip(&worktree.target)?) {
            (Some(tip), Some(target)) => history.ahead(&tip, &target)?,
            _ => Vec::new(),
        };
        let trouble = match &checkout {
            _ if worktree.is_adrift(&self.repo) => Some("needs `git worktree repair`"),
            _ if history.tip(&worktree.target)?.is_none() => Some("its target branch is gone"),
            Some(own) if own.branch()? != Some(worktree.branch()) => Some("has left its branch"),
            _ => None,
        };
        Ok(BranchState {
            trouble,
            dirty: checkout
                .as_ref()
                .map_or(Ok(Vec::new()), |each| self.leftovers(&worktree, each))?,
            sessions: checkout.as_ref().map_or(Ok(Vec::new()), |each| self.sessions_in(each))?,
            has_agent: !worktree::running_agents(&self.store, &worktree.name)?.is_empty(),
            rejection: landing::rejection(&self.store, &worktree.name)?,
            ahead,
            checkout,
            worktree,
        })
    }

    /// The worktree with this name or branch, or the one that the session of this name is in.
    pub fn require_worktree(&self, word: &str) -> Result<Worktree> {
        if let Some(worktree) = worktree::named(&self.store, &word.parse()?)? {
            return Ok(worktree);
        }
        if let Some(session) = sessions::named(&self.store, word)?
            && let Some(worktree) = self.worktree_of(&session)?
        {
            return Ok(worktree);
        }
        let names: Vec<_> = worktree::all(&self.store)?.into_iter().map(|each| each.name).collect();
        let hint = if names.is_empty() {
            "there is none yet: make one with `huddle attach AGENT`".to_owned()
        } else {
            format!("choose from {}", text::list(names, 30))
        };
        Err(Error::new(format!("no attached worktree is called `{word}`")).hint(hint))
    }

    /// This checkout's worktree, or else the only one that has work.
    pub fn obvious_worktree(&self) -> Result<Worktree> {
        if let Some(here) = worktree::at(&self.store, &self.repo.here().root)? {
            return Ok(here);
        }
        let (mut busy, at_rest): (Vec<_>, Vec<_>) =
            self.branches()?.into_iter().partition(BranchState::has_work);
        let refusal = match (busy.len(), at_rest.len()) {
            (1, _) => return Ok(busy.remove(0).worktree),
            (0, 0) => Error::new("there is no attached branch to land")
                .hint("start one with `huddle attach AGENT`"),
            (0, _) => Error::new("no attached branch has work to land"),
            _ => Error::new("several attached branches have work")
                .hint(format!("name one, as in `huddle land {}`", busy[0].worktree.name)),
        };
        let lines =
            busy.iter().chain(&at_rest).map(|b| format!("{}: {}", b.worktree.name, b.work()));
        Err(lines.fold(refusal, Error::detail))
    }

    pub fn worktree_of(&self, session: &Session) -> Result<Option<Worktree>> {
        if session.checkout.is_main() {
            return Ok(None);
        }
        let checkout = self.repo.checkout(&session.checkout);
        checkout.map_or(Ok(None), |checkout| worktree::at(&self.store, &checkout.root))
    }

    pub(super) fn sessions_in(&self, checkout: &Checkout) -> Result<Vec<Session>> {
        let mut sessions = self.live_sessions()?;
        sessions.retain(|session| session.checkout == checkout.id);
        Ok(sessions)
    }

    pub(super) fn require_tip(&self, branch: &Branch) -> Result<CommitId> {
        self.repo.here().history().tip(branch)?.ok_or_else(|| {
            Error::new(format!("the branch `{branch}` no longer exists"))
                .hint(format!("bring it back with `git branch {branch} COMMIT`; or, if work should land on another, reopen the worktree from that one with `huddle attach`"))
        })
    }

    /// Whether a checkout is where attached work lands, or is an attached worktree itself. An
    /// attached session keeps out of those, but is free to make worktrees of its own.
    pub(super) fn is_spoken_for(&self, checkout: &Checkout) -> Result<bool> {
        Ok(*checkout == self.repo.leading_checkout()
            || worktree::at(&self.store, &checkout.root)?.is_some())
    }

    /// A test of whether a file in the worktree is one that Huddle put there.
    pub(super) fn is_huddles(&self, worktree: &Worktree) -> Result<impl Fn(&Location) -> bool> {
        let wired = WiredFiles::load(&self.repo)?;
        let given = furnishing::given(&self.store, &worktree.name)?;
        Ok(move |file: &Location| {
            given.contains_key(&file.path) || wired.is_link(file) || wired.own_part(file).is_some()
        })
    }

    /// The uncommitted changes, but for what Huddle has put there. A `.gitignore` can overrule
    /// the exclusion of those.
    fn leftovers(&self, worktree: &Worktree, checkout: &Checkout) -> Result<Vec<Change>> {
        let (is_huddles, mut changes) = (self.is_huddles(worktree)?, checkout.changes()?);
        changes.retain(|change| !(change.is_new && is_huddles(&change.file)));
        // After `git rm --cached`, git lists a file as deleted and again as untracked.
        changes.sort_by(|one, other| one.file.cmp(&other.file));
        changes.dedup_by(|one, other| one.file == other.file);
        Ok(changes)
    }
}

impl Member<'_> {
    pub(super) fn strays<'f>(
        &self,
        files: impl IntoIterator<Item = &'f Location>,
    ) -> Result<Vec<Stray>> {
        let mut strays = Vec::new();
        for file in files.into_iter().filter(|file| file.checkout.id != self.session.checkout) {
            let attached = self.room.worktree_of(&self.session)?;
            let Some(checkout) = attached.and_then(|own| own.checkout(&self.room.repo)) else {
                break;
            };
            let own = checkout.at(file.path.clone());
            let is_linked = crate::files::resolve(&own.absolute()) == file.absolute();
            if !is_linked && self.room.is_spoken_for(&file.checkout)? {
                strays.push(Stray { file: file.clone(), own });
            }
        }
        Ok(strays)
    }
}
