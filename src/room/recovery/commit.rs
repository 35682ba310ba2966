//! Commits one session's whole files in place, as is done where claims are by file.

use std::collections::BTreeMap;

use super::Recovery;
use super::changes::OwnedChange;
use crate::error::{Error, Result};
use crate::events::{self, Event};
use crate::git::{Change, Checkout, CommitId, RepoPath};
use crate::notes::inbox;
use crate::notices;
use crate::room::ActiveSession;
use crate::sessions::marks::{self, Mark};
use crate::sessions::{Session, SessionState};

#[derive(Default)]
pub struct CommitOutcome {
    pub commit: Option<CommitId>,
    pub files: Vec<OwnedChange>,
    /// Files that hold some of the session's work, and belong to another or may do.
    pub left: Vec<OwnedChange>,
    pub changed_by_hooks: Vec<RepoPath>,
}

impl Recovery<'_, &ActiveSession<'_>> {
    /// Commits the files that belong to a session or to those `with` it, and no others.
    pub(in crate::room) fn commit_files(
        &self,
        session: &Session,
        with: &[Session],
        message: &str,
    ) -> Result<CommitOutcome> {
        with.iter().try_for_each(|other| {
            self.require_own_or_any(other.name.as_str(), "commit").map(drop)
        })?;
        let mut by_checkout: BTreeMap<Checkout, Vec<OwnedChange>> = BTreeMap::new();
        let mut left = Vec::new();
        for owned in self.changes()? {
            if with.iter().chain([session]).any(|it| it.id == owned.owner.id)
                && owned.or_else.is_empty()
            {
                by_checkout.entry(owned.change.file.checkout.clone()).or_default().push(owned);
            } else if owned.concerns(session) {
                left.push(owned);
            }
        }
        let here = by_checkout.remove_entry(self.room.repo.here());
        let Some((checkout, files)) =
            here.or_else(|| by_checkout.pop_first().filter(|_| by_checkout.is_empty()))
        else {
            if by_checkout.is_empty() {
                return Ok(CommitOutcome { left, ..CommitOutcome::default() });
            }
            return Err(Error::new(format!(
                "{} has changes in several other checkouts",
                session.name
            ))
            .hint("run this in the one to commit; `huddle changes` lists them"));
        };

        let changes: Vec<&Change> = files.iter().map(|owned| &owned.change).collect();
        checkout.commit(&changes, message, &[]).map_err(|error| {
            error.detail("nothing was committed").hint("fix what git reports and try again")
        })?;
        if session.id != self.session.id {
            let paths: Vec<_> = changes.iter().map(|change| &change.file.path).collect();
            self.room.store.write(|tx| {
                inbox::notify(tx, session.id, &notices::committed(self.session, &paths))
            })?;
        }
        let commit = checkout.head_commit()?;
        if let Some(commit) = &commit {
            self.room.store.write(|tx| {
                if session.state != SessionState::Ended && !session.is_person() {
                    marks::set(tx, session.id, Mark::Committed(commit))?;
                }
                events::record(tx, session.id, &Event::Committed { commit: commit.clone() })
            })?;
        }
        Ok(CommitOutcome { commit, files, left, ..CommitOutcome::default() })
    }
}
