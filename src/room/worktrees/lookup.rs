//! Finds the worktree that a name, a session or the current folder stands for.

use std::path::Path;

use super::Worktrees;
use super::status::BranchState;
use crate::error::{Error, Result};
use crate::git::Checkout;
use crate::ids::WorktreeName;
use crate::sessions::{self, Session};
use crate::sys::files;
use crate::text;
use crate::worktree::{self, Worktree};

impl<S> Worktrees<'_, S> {
    /// The worktree with this name or branch, or the one that the session of this name is in.
    pub fn require_worktree(&self, word: &str) -> Result<Worktree> {
        let (all, name) = (worktree::all(&self.room.store)?, word.parse::<WorktreeName>().ok());
        let on_branch = || all.iter().find(|it| !it.is_detached && it.branch.0 == word);
        let by_name = || all.iter().find(|it| Some(&it.name) == name.as_ref());
        let session = sessions::named(&self.room.store, word)?;
        let place = session.and_then(|session| self.room.repo.checkout(&session.checkout));
        let place = place.map_or_else(|| files::resolve(Path::new(word)), |it| it.root);
        let at_place = || all.iter().find(|it| it.root == place);
        let exact = all.iter().find(|it| it.name.as_str() == word);
        if let Some(worktree) = exact.or_else(on_branch).or_else(by_name).or_else(at_place) {
            return Ok(worktree.clone());
        }
        let names: Vec<_> = all.iter().map(|each| &each.name).collect();
        let hint = if names.is_empty() {
            "there is none yet: make one with `huddle attach AGENT`".to_owned()
        } else {
            format!("choose from {}", text::list(names, 30))
        };
        let word = text::headline(word, 80).unwrap_or_default();
        Err(Error::new(format!("no worktree is called `{word}`")).hint(hint))
    }

    /// This checkout's worktree, or else the only attached one that has work.
    pub fn default_worktree(&self) -> Result<Worktree> {
        if let Some(here) = worktree::at(&self.room.store, &self.room.repo.here().root)? {
            return Ok(here);
        }
        let (busy, at_rest): (Vec<_>, Vec<_>) =
            self.branches()?.into_iter().partition(BranchState::has_work);
        let attached: Vec<_> = busy
            .iter()
            .map(|it| &it.worktree)
            .filter(|it| it.is_attached() && it.sender().is_none())
            .collect();
        let refusal = match (busy.len(), at_rest.len()) {
            _ if let [only] = attached[..] => return Ok(only.clone()),
            (0, 0) => Error::new("there is no attached branch to land")
                .hint("start one with `huddle attach AGENT`"),
            (0, _) => Error::new("no attached branch has work to land"),
            _ if attached.is_empty() => Error::new(
                "a teammate's branch, or a worktree that Huddle did not make, lands only by name",
            )
            .hint(format!("name it, as in `huddle land {}`", busy[0].worktree.name)),
            _ => Error::new("several attached branches have work").hint(format!(
                "name one, as in `huddle land {}`, or give `--all`",
                attached[0].name
            )),
        };
        let lines =
            busy.iter().chain(&at_rest).map(|b| format!("{}: {}", b.worktree.name, b.work()));
        Err(lines.fold(refusal, Error::detail))
    }

    /// The attached one that a session is in.
    pub fn worktree_of(&self, session: &Session) -> Result<Option<Worktree>> {
        if session.checkout.is_main() {
            return Ok(None);
        }
        let checkout = self.room.repo.checkout(&session.checkout);
        checkout.map_or(Ok(None), |checkout| self.attached_at(&checkout))
    }

    pub(in crate::room) fn attached_at(&self, checkout: &Checkout) -> Result<Option<Worktree>> {
        Ok(worktree::at(&self.room.store, &checkout.root)?.filter(Worktree::is_attached))
    }

    /// Whether a checkout is where attached work lands, or is an attached worktree itself. An
    /// attached session keeps out of those, but is free to make worktrees of its own.
    pub(in crate::room) fn is_reserved(&self, checkout: &Checkout) -> Result<bool> {
        Ok(*checkout == self.room.repo.leading_checkout() || self.attached_at(checkout)?.is_some())
    }
}
