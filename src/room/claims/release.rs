//! Letting go of claims: a session of its own, and the person of anyone's.

use std::collections::BTreeMap;

use super::Claims;
use crate::claims::{self, Claim, Target};
use crate::error::{Error, Result};
use crate::ids::SessionId;
use crate::notes::inbox;
use crate::notices;
use crate::room::ActiveSession;
use crate::sessions::{self, Session};
use crate::store::Tx;

impl Claims<'_, &ActiveSession<'_>> {
    /// Releases the claims within `targets`, or with no targets, all of one session's.
    ///
    /// A session releases only its own. The person may release anyone's: that of the `holder`
    /// they name, or whoever has the targets.
    pub fn release(
        &self,
        targets: &[Target],
        holder: Option<&str>,
    ) -> Result<Vec<(Session, Claim)>> {
        let named = holder
            .map(|name| self.room.sessions().require_present(name))
            .transpose()?
            .map(|holder| holder.id);
        let holder = match named {
            Some(other) if other != self.session.id && !self.session.is_person() => {
                return Err(Error::new("only the user can release another session's claims").hint(
                    "ask the holder with a note, or take an idle one's claim with `take_over`",
                ));
            }
            None if self.session.is_person() && !targets.is_empty() => None,
            named => Some(named.unwrap_or(self.session.id)),
        };
        self.room.store.write(|tx| {
            let mut chosen = BTreeMap::new();
            if let (Some(holder), []) = (holder, targets) {
                chosen.extend(
                    claims::held_by(tx, holder)?.into_iter().map(|claim| (claim.id, claim)),
                );
            }
            for target in targets {
                chosen.extend(
                    self.releasable(tx, target, holder)?.into_iter().map(|claim| (claim.id, claim)),
                );
            }
            self.release_all(tx, chosen.into_values().collect())
        })
    }

    /// The claims within `target` of `holder`, or of anyone. It is an error if there are none and
    /// yet the target stays claimed.
    fn releasable(
        &self,
        tx: &Tx<'_>,
        target: &Target,
        holder: Option<SessionId>,
    ) -> Result<Vec<Claim>> {
        let is_here = |claim: &Claim| claim.target.checkout() == target.checkout();
        let is_holders =
            |claim: &Claim| holder.map_or(is_here(claim), |holder| holder == claim.session);
        let (within, others): (Vec<_>, Vec<_>) = claims::overlapping(tx, target, self.room.case)?
            .into_iter()
            .partition(|claim| is_holders(claim) && target.includes(&claim.target, self.room.case));
        let Some(remaining) = others.into_iter().find(is_here).filter(|_| within.is_empty()) else {
            return Ok(within);
        };
        let (name, held) = (sessions::get(tx, remaining.session)?.name, &remaining.target);
        let refusal = if is_holders(&remaining) {
            Error::new(format!(
                "cannot release `{target}` alone: it is part of the claim on `{held}`"
            ))
            .hint(format!("release `{held}`, and claim again what is still needed"))
        } else {
            Error::new(format!("cannot release `{target}`: it is {name} that holds `{held}`"))
                .hint("ask the holder with a note")
        };
        Err(refusal.detail("nothing was released"))
    }

    pub(in crate::room) fn release_all(
        &self,
        tx: &Tx<'_>,
        claims: Vec<Claim>,
    ) -> Result<Vec<(Session, Claim)>> {
        let mut others: BTreeMap<SessionId, Vec<&Target>> = BTreeMap::new();
        for claim in &claims {
            claims::release(tx, claim, self.session.id)?;
            if claim.session != self.session.id {
                others.entry(claim.session).or_default().push(&claim.target);
            }
        }
        for (holder, targets) in others {
            inbox::notify(tx, holder, &notices::released_by_person(&targets))?;
        }
        claims.into_iter().map(|claim| Ok((sessions::get(tx, claim.session)?, claim))).collect()
    }
}
