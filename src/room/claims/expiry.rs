//! Ends automatic claims that no longer protect anything. It takes git to tell, so this is done
//! only on a clash or a listing.

use std::collections::BTreeMap;

use super::Claims;
use crate::claims::{self, Claim, Origin, Target};
use crate::error::Result;
use crate::git::{Checkout, CheckoutId, RepoPath};
use crate::journal::pending_edits;

impl<S> Claims<'_, S> {
    pub(super) fn expire_stale(&self, claims: &[Claim]) -> Result<()> {
        let mut by_checkout: BTreeMap<&CheckoutId, Vec<(&Claim, &RepoPath)>> = BTreeMap::new();
        for claim in claims {
            if let (Origin::Automatic, Target::Paths { checkout, pattern }) =
                (claim.origin, &claim.target)
            {
                by_checkout.entry(checkout).or_default().push((claim, pattern.base()));
            }
        }
        let mut stale = Vec::new();
        for (checkout, claims) in by_checkout {
            match self.room.repo.checkout(checkout) {
                // If git cannot answer, the claims stand.
                Some(checkout) => {
                    stale.extend(self.stale_in(&checkout, &claims).unwrap_or_default());
                }
                None => stale.extend(claims.iter().map(|(claim, _)| *claim)),
            }
        }
        if stale.is_empty() {
            return Ok(());
        }
        self.room.store.write(|tx| stale.iter().try_for_each(|claim| claims::lapse(tx, claim)))
    }

    fn stale_in<'c>(
        &self,
        checkout: &Checkout,
        claims: &[(&'c Claim, &RepoPath)],
    ) -> Result<Vec<&'c Claim>> {
        let (mut being_edited, mut at_rest) = (Vec::new(), Vec::new());
        for &(claim, path) in claims {
            let is_being_edited = pending_edits::on(&self.room.store, &checkout.at(path.clone()))?
                .iter()
                .any(|pending| pending.session == claim.session);
            if is_being_edited { &mut being_edited } else { &mut at_rest }.push((claim, path));
        }
        let ignored = checkout.ignored(being_edited.iter().map(|(_, path)| *path))?;
        let dirty = checkout.dirty(at_rest.iter().map(|(_, path)| *path))?;

        being_edited.retain(|(_, path)| ignored.contains(*path));
        let mut stale: Vec<&Claim> = being_edited.into_iter().map(|(claim, _)| claim).collect();
        for (claim, path) in at_rest {
            if !dirty.contains(path)
                || !self.room.ownership().has_work_in(claim.session, &checkout.at(path.clone()))?
            {
                stale.push(claim);
            }
        }
        Ok(stale)
    }
}
