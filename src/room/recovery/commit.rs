//! Commits one session's files, and leaves everyone else's as they are.

use std::collections::BTreeMap;

use super::Recovery;
use super::changes::OwnedChange;
use crate::error::{Error, Result};
use crate::git::{Change, Checkout, CommitId};
use crate::notes::inbox;
use crate::notices;
use crate::room::ActiveSession;
use crate::sessions::SessionState;
use crate::sessions::marks::{self, Mark};

pub struct CommitOutcome {
    pub commit: Option<CommitId>,
    pub files: Vec<OwnedChange>,
    /// Files that hold some of the session's work, and belong to another or may do.
    pub left: Vec<OwnedChange>,
}

impl Recovery<'_, &ActiveSession<'_>> {
    /// Commits the files that belong to a session, and no others.
    pub fn commit(&self, name: &str, message: &str) -> Result<CommitOutcome> {
        let session = self.require_own_or_any(name, "commit")?;
        let mut by_checkout: BTreeMap<Checkout, Vec<OwnedChange>> = BTreeMap::new();
        let mut left = Vec::new();
        for owned in self.changes()? {
            if owned.owner.id == session.id && owned.or_else.is_empty() {
                by_checkout.entry(owned.change.file.checkout.clone()).or_default().push(owned);
            } else if owned.concerns(&session) {
                left.push(owned);
            }
        }
        let here = by_checkout.remove_entry(self.room.repo.here());
        let Some((checkout, files)) =
            here.or_else(|| by_checkout.pop_first().filter(|_| by_checkout.is_empty()))
        else {
            if by_checkout.is_empty() {
                return Ok(CommitOutcome { commit: None, files: Vec::new(), left });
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
        if session.id != self.session.id {
            let paths: Vec<_> = changes.iter().map(|change| &change.file.path).collect();
            self.room
                .store
                .write(|tx| inbox::notify(tx, session.id, &notices::committed(&paths)))?;
        }
        let commit = self.room.repo.head(&checkout.id).commit;
        if let Some(commit) =
            commit.as_ref().filter(|_| session.state != SessionState::Ended && !session.is_person())
        {
            self.room.store.write(|tx| marks::set(tx, session.id, Mark::Committed(commit)))?;
        }
        Ok(CommitOutcome { commit, files, left })
    }
}
