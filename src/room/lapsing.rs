//! Ends automatic claims that no longer protect anything. It takes git to tell, so this is done
//! only on a clash or a listing.

use std::collections::BTreeMap;

use super::Room;
use crate::claims::{self, Claim, Origin, Target};
use crate::error::Result;
use crate::git::{Checkout, CheckoutId, RepoPath};
use crate::journal::flights;

impl Room {
    pub(super) fn lapse_stale(&self, claims: &[Claim]) -> Result<()> {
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
            match self.repo.checkout(checkout) {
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
        self.store.write(|tx| stale.iter().try_for_each(|claim| claims::lapse(tx, claim)))
    }

    fn stale_in<'c>(
        &self,
        checkout: &Checkout,
        claims: &[(&'c Claim, &RepoPath)],
    ) -> Result<Vec<&'c Claim>> {
        let (mut in_flight, mut at_rest) = (Vec::new(), Vec::new());
        for &(claim, path) in claims {
            let is_in_flight = flights::on(&self.store, &checkout.at(path.clone()))?
                .iter()
                .any(|flight| flight.session == claim.session);
            if is_in_flight { &mut in_flight } else { &mut at_rest }.push((claim, path));
        }
        let ignored = checkout.ignored(in_flight.iter().map(|(_, path)| *path))?;
        let dirty = checkout.dirty(at_rest.iter().map(|(_, path)| *path))?;

        in_flight.retain(|(_, path)| ignored.contains(*path));
        let mut stale: Vec<&Claim> = in_flight.into_iter().map(|(claim, _)| claim).collect();
        for (claim, path) in at_rest {
            if !dirty.contains(path)
                || !self.ownership().has_work_in(claim.session, &checkout.at(path.clone()))?
            {
                stale.push(claim);
            }
        }
        Ok(stale)
    }
}
