//! Uncommitted work by session: listing it, showing it and committing it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{Member, Room, notices};
use crate::error::{Error, Result};
use crate::git::{Change, Checkout, CommitId, Location};
use crate::notes::inbox;
use crate::sessions::{self, Session, SessionId, SessionName};
use crate::{journal, text};

/// A dirty file, and whose it is.
pub struct OwnedChange {
    pub change: Change,
    pub owner: Session,
    /// The others whose work is in it too.
    pub also: Vec<SessionName>,
}

pub struct Committed {
    pub commit: Option<CommitId>,
    pub files: Vec<OwnedChange>,
    /// Files that hold some of the session's work, and belong to another.
    pub left: Vec<OwnedChange>,
}

impl Room {
    /// Every dirty file in every checkout.
    pub fn changes(&self) -> Result<Vec<OwnedChange>> {
        // Ending the sessions that have vanished journals their last edits.
        self.live_sessions()?;
        let mut owned = Vec::new();
        for checkout in self.repo.checkouts() {
            let mut changes = checkout.changes()?;
            // After `git rm --cached`, git lists a file as deleted and again as untracked.
            let mut listed = HashSet::new();
            changes.retain(|change| listed.insert(change.file.clone()));
            for change in changes {
                let last = self.ownership().owner(&change.file)?;
                let work = self.ownership().work(&change.file)?;
                let others = work
                    .authors()
                    .into_iter()
                    .filter(|author| *author != last && !work.edits.is_empty());
                let also = others
                    .map(|author| Ok(sessions::get(&self.store, author)?.name))
                    .collect::<Result<_>>()?;
                owned.push(OwnedChange { change, owner: sessions::get(&self.store, last)?, also });
            }
        }
        Ok(owned)
    }

    /// The hunks by which a file differs from `HEAD`.
    pub fn diff(&self, file: &Location) -> Result<String> {
        let now = self.snapshot(file)?;
        Ok(if now.is_whole() {
            text::diff_bytes(&file.committed()?.unwrap_or_default(), now.bytes())
        } else {
            "(too large to journal or compare)".to_owned()
        })
    }

    /// A session's unfinished work: its attached branch's commits, and its uncommitted changes.
    /// Where it shares a branch, what has been committed to its files `since` then counts too.
    pub fn diff_of(&self, session: &Session, since: Option<&CommitId>) -> Result<String> {
        let (attached, mut parts) = (self.worktree_of(session)?, Vec::new());
        if let Some(worktree) = &attached {
            let (history, tip) =
                (self.repo.here().history(), self.require_tip(&worktree.branch())?);
            let fork = history.fork_point(&tip, &self.require_tip(&worktree.target)?)?;
            parts.extend(fork.map(|fork| history.patch(&fork, &tip, &[])).transpose()?);
        } else if let Some((since, head)) = since.zip(self.repo.head(&session.checkout).commit) {
            let edited = journal::files_changed_by(&self.store, session.id)?;
            let paths: Vec<&str> = edited.iter().map(|(_, path)| path.as_str()).collect();
            let patch =
                (!paths.is_empty()).then(|| self.repo.here().history().patch(since, &head, &paths));
            // A rebase may have done away with the commit.
            parts.extend(patch.and_then(Result::ok));
        }
        for OwnedChange { change: Change { file, .. }, owner, also } in self.changes()? {
            let is_in_own_worktree = attached.is_some() && file.checkout.id == session.checkout;
            let is_own = owner.id == session.id || also.contains(&session.name);
            if is_in_own_worktree || is_own && !session.is_seat() {
                let authors = also.iter().chain([&owner.name]).filter(|it| **it != session.name);
                let shared = match text::list(authors.map(SessionName::to_model), 8) {
                    names if names.is_empty() || is_in_own_worktree => String::new(),
                    names => format!("\t(with edits by {names})"),
                };
                parts.push(format!(
                    "--- a/{0}\n+++ b/{0}{shared}\n{1}",
                    file.path,
                    self.diff(&file)?
                ));
            }
        }
        parts.retain(|part| !part.is_empty());
        Ok(parts.iter().map(|part| part.trim_end()).collect::<Vec<_>>().join("\n"))
    }

    /// The session with this name, which may have ended.
    pub fn require_named(&self, name: &str) -> Result<Session> {
        if let Some(session) = sessions::named(&self.store, name)? {
            self.is_still_there(&session)?;
            return Ok(session);
        }
        let owners: BTreeSet<SessionName> =
            self.changes()?.into_iter().map(|owned| owned.owner.name).collect();
        let hint = if owners.is_empty() {
            "nobody has uncommitted work".to_owned()
        } else {
            format!("those with uncommitted work are {}", text::list(owners, 20))
        };
        Err(Error::new(format!(
            "no session is called `{}`",
            text::headline(name, 40).unwrap_or_default()
        ))
        .hint(hint))
    }
}

impl Member<'_> {
    /// Commits the files that belong to a session, and no others.
    pub fn commit(&self, name: &str, message: &str) -> Result<Committed> {
        let session = self.require_own_or_any(name, "commit")?;
        let mut by_checkout: BTreeMap<Checkout, Vec<OwnedChange>> = BTreeMap::new();
        let mut left = Vec::new();
        for owned in self.room.changes()? {
            if owned.owner.id == session.id {
                by_checkout.entry(owned.change.file.checkout.clone()).or_default().push(owned);
            } else if owned.also.contains(&session.name) {
                left.push(owned);
            }
        }
        let here = by_checkout.remove_entry(self.room.repo.here());
        let Some((checkout, files)) =
            here.or_else(|| by_checkout.pop_first().filter(|_| by_checkout.is_empty()))
        else {
            if by_checkout.is_empty() {
                return Ok(Committed { commit: None, files: Vec::new(), left });
            }
            return Err(Error::new(format!(
                "{} has changes in several other checkouts",
                session.name
            ))
            .hint("run this in the one to commit; `huddle changes` lists them"));
        };

        let changes: Vec<&Change> = files.iter().map(|owned| &owned.change).collect();
        checkout.commit(&changes, message).map_err(|error| {
            error.detail("nothing was committed").hint("fix what git reports and try again")
        })?;
        if session.id != self.id() {
            let paths: Vec<_> = changes.iter().map(|change| &change.file.path).collect();
            self.store().write(|tx| inbox::notify(tx, session.id, &notices::committed(&paths)))?;
        }
        Ok(Committed { commit: self.room.repo.head(&checkout.id).commit, files, left })
    }

    /// The named session. From an agent's shell that must be its own, or this would be a way
    /// round the guard.
    pub(super) fn require_own_or_any(&self, name: &str, verb: &str) -> Result<Session> {
        let session = self.room.require_named(name)?;
        if session.id != self.id() && self.id() != SessionId::PERSON {
            return Err(Error::new(format!(
                "only the user can {verb} {}'s work",
                session.name.to_model()
            ))
            .hint(format!(
                "ask the user to run this in their own terminal; your own name is {}",
                self.session.name
            )));
        }
        Ok(session)
    }
}
