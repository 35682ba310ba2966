//! Claiming, releasing, and ruling on what two sessions both want.

mod conflicts;
mod expiry;
mod peers;
mod release;
mod renames;

use std::collections::HashSet;
use std::path::Path;

pub use self::conflicts::{Blocker, Overlap};
pub(super) use self::conflicts::{ClaimCheck, Overlaps, Wanted};
pub use self::peers::Peer;
use super::{ActiveSession, Room};
use crate::claims::rules::Override;
use crate::claims::{self, NewClaim, Origin, Target};
use crate::error::Result;
use crate::secrets;
use crate::store::Tx;

const REASON_WIDTH: usize = 160;

/// The room's claims.
pub struct Claims<'a, S = ()> {
    pub(super) room: &'a Room,
    pub(super) session: S,
}

pub struct ClaimRequest<'a> {
    pub targets: &'a [Target],
    pub reason: Option<&'a str>,
    /// Takes what idle sessions hold.
    pub take_over: bool,
}

pub enum ClaimOutcome {
    Granted { remarks: Vec<String> },
    Refused(Vec<Blocker>),
}

impl<S> Claims<'_, S> {
    /// Checks the words for paths and resources, with relative paths starting at `cwd`.
    pub fn targets(
        &self,
        paths: &[String],
        resources: &[String],
        cwd: &Path,
    ) -> Result<Vec<Target>> {
        let limit = self.room.settings.limits.paths_per_call;
        limit.check(
            paths.len() + resources.len(),
            "this call",
            "name a folder or a glob instead",
        )?;
        let paths = paths.iter().map(|word| Target::parse(word, cwd, &self.room.repo));
        let mut targets = paths
            .chain(resources.iter().map(|name| Target::resource(name)))
            .collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        targets.retain(|target| seen.insert(target.clone()));
        Ok(targets)
    }
}

impl Claims<'_, &ActiveSession<'_>> {
    /// Claims all of the targets, or none.
    pub fn claim(&self, request: &ClaimRequest<'_>) -> Result<ClaimOutcome> {
        let overriding = if request.take_over { Override::TakeOver } else { Override::None };
        self.check_and_decide(
            Wanted { overriding, ..Wanted::whole(request.targets) },
            |tx, check| {
                let blockers = check.blockers();
                if blockers.is_empty() {
                    return Ok(ClaimOutcome::Granted {
                        remarks: self.grant(tx, check, request, Origin::Explicit)?,
                    });
                }
                check.record_stop(tx)?;
                Ok(ClaimOutcome::Refused(blockers))
            },
        )
    }

    pub(super) fn grant(
        &self,
        tx: &Tx<'_>,
        check: &ClaimCheck<'_>,
        request: &ClaimRequest<'_>,
        origin: Origin,
    ) -> Result<Vec<String>> {
        let remarks = check.override_conflicts(tx)?;
        let reason = request.reason.and_then(|reason| secrets::headline(reason, REASON_WIDTH));
        for target in request.targets {
            if let Some(same) = check.own_claim_on(target).filter(|own| own.target == *target) {
                claims::supersede(tx, same)?;
            }
            let claim =
                NewClaim { session: self.session.id, target, origin, reason: reason.as_deref() };
            claims::add(tx, &claim, self.room.case)?;
        }
        Ok(remarks)
    }
}
