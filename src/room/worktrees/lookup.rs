//! Finds the worktree that a name, a session or the current folder stands for.

use super::Worktrees;
use super::status::BranchState;
use crate::error::{Error, Result};
use crate::git::Checkout;
use crate::sessions::{self, Session};
use crate::text;
use crate::worktree::{self, Worktree};

impl<S> Worktrees<'_, S> {
    /// The worktree with this name or branch, or the one that the session of this name is in.
    pub fn require_worktree(&self, word: &str) -> Result<Worktree> {
        if let Some(worktree) = worktree::named(&self.room.store, &word.parse()?)? {
            return Ok(worktree);
        }
        if let Some(session) = sessions::named(&self.room.store, word)?
            && let Some(worktree) = self.worktree_of(&session)?
        {
            return Ok(worktree);
        }
        let names: Vec<_> =
            worktree::all(&self.room.store)?.into_iter().map(|each| each.name).collect();
        let hint = if names.is_empty() {
            "there is none yet: make one with `huddle attach AGENT`".to_owned()
        } else {
            format!("choose from {}", text::list(names, 30))
        };
        Err(Error::new(format!("no attached worktree is called `{word}`")).hint(hint))
    }

    /// This checkout's worktree, or else the only one that has work.
    pub fn default_worktree(&self) -> Result<Worktree> {
        if let Some(here) = worktree::at(&self.room.store, &self.room.repo.here().root)? {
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
        let checkout = self.room.repo.checkout(&session.checkout);
        checkout.map_or(Ok(None), |checkout| worktree::at(&self.room.store, &checkout.root))
    }

    /// Whether a checkout is where attached work lands, or is an attached worktree itself. An
    /// attached session keeps out of those, but is free to make worktrees of its own.
    pub(in crate::room) fn is_reserved(&self, checkout: &Checkout) -> Result<bool> {
        Ok(*checkout == self.room.repo.leading_checkout()
            || worktree::at(&self.room.store, &checkout.root)?.is_some())
    }
}
