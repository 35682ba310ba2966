//! Ends automatic claims that no longer protect anything. It takes git to tell, so this is done
//! only on a clash or a listing.

use std::collections::BTreeMap;

use super::Claims;
use crate::claims::{self, Claim, Origin, Target};
use crate::error::Result;
use crate::git::{Checkout, CheckoutId, RepoPath};
use crate::journal::pending_edits;
use crate::sessions;

/// Ended to a transaction, which keeps each short.
const BATCH_CLAIMS: usize = 200;

impl<S> Claims<'_, S> {
    pub(super) fn expire_stale(&self, claims: &[Claim]) -> Result<()> {
        for batch in self.stale(claims).chunks(BATCH_CLAIMS) {
            self.room.store.write(|tx| batch.iter().try_for_each(|it| claims::lapse(tx, it)))?;
        }
        Ok(())
    }

    pub(super) fn stale<'c>(&self, claims: &'c [Claim]) -> Vec<&'c Claim> {
        let mut by_checkout: BTreeMap<&CheckoutId, Vec<(&Claim, &RepoPath)>> = BTreeMap::new();
        for claim in claims {
            if let (Origin::Automatic, Target::Paths { checkout, pattern }) =
                (claim.origin, &claim.target)
            {
                by_checkout.entry(checkout).or_default().push((claim, pattern.base()));
            }
        }
        let stale_in = |(checkout, claims): (_, Vec<_>)| match self.room.repo.checkout(checkout) {
            // If git cannot answer, the claims stand.
            Some(checkout) => self.stale_in(&checkout, claims).unwrap_or_default(),
            None => claims.into_iter().map(|(claim, _)| claim).collect(),
        };
        by_checkout.into_iter().flat_map(stale_in).collect()
    }

    fn stale_in<'c>(
        &self,
        checkout: &Checkout,
        claims: Vec<(&'c Claim, &RepoPath)>,
    ) -> Result<Vec<&'c Claim>> {
        let pending = pending_edits::in_checkout(&self.room.store, &checkout.id)?;
        let (being_edited, at_rest): (Vec<_>, Vec<_>) =
            claims.into_iter().partition(|(claim, path)| {
                pending.iter().any(|edit| edit.session == claim.session && edit.path == **path)
            });
        let ignored = checkout.ignored(being_edited.iter().map(|(_, path)| *path))?;
        let mut stale: Vec<&Claim> = being_edited
            .iter()
            .filter(|(_, path)| ignored.contains(*path))
            .map(|it| it.0)
            .collect();

        let dirty = checkout.dirty(at_rest.iter().map(|(_, path)| *path))?;
        let (ownership, mut doubtful) = (self.room.ownership(), Vec::new());
        for (claim, path) in at_rest {
            let file = checkout.at(path.clone());
            if !dirty.contains(path) {
                stale.push(claim);
            } else if ownership.last_writer(&file)? != Some(claim.session) {
                doubtful.push((claim, file));
            }
        }
        let work = ownership.work(doubtful.iter().map(|(_, file)| file))?;
        let by_line = self.room.claims_by_line()?;
        for (claim, file) in &doubtful {
            let (work, holder) = (&work[file], claim.session);
            // What a session that it has launched writes over its lines is written for it.
            let has_work = if by_line
                && !sessions::launchers(&self.room.store, work.owner())?.contains(&holder)
            {
                work.has_lines_of(holder)
            } else {
                work.authors().contains(&holder)
            };
            stale.extend((!has_work).then_some(claim));
        }
        Ok(stale)
    }
}
