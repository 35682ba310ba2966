//! Claiming on purpose, and letting go.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::contest::Contest;
use super::{Blocker, Member, Room, notices};
use crate::claims::rules::Insistence;
use crate::claims::{self, Claim, NewClaim, Origin, Target};
use crate::error::{Error, Result};
use crate::events::{self, Event};
use crate::findings::Finding;
use crate::notes::inbox;
use crate::secrets;
use crate::sessions::{self, Session, SessionId};
use crate::store::Tx;
use crate::team::task::Task;

const REASON_WIDTH: usize = 160;

pub struct ClaimRequest<'a> {
    pub targets: &'a [Target],
    pub reason: Option<&'a str>,
    /// Takes what idle sessions hold.
    pub take_over: bool,
}

pub enum Claiming {
    Granted { remarks: Vec<String> },
    Refused(Vec<Blocker>),
}

pub struct Done {
    pub released: Vec<(Session, Claim)>,
    pub ignored: Vec<Finding>,
    /// The task on the board that this has handed in.
    pub task: Option<Task>,
}

impl Room {
    /// Checks the words for paths and resources, with relative paths starting at `cwd`.
    pub fn targets(
        &self,
        paths: &[String],
        resources: &[String],
        cwd: &Path,
    ) -> Result<Vec<Target>> {
        let limit = self.settings.limits.paths_per_call;
        limit.check(
            paths.len() + resources.len(),
            "this call",
            "name a folder or a glob instead",
        )?;
        let paths = paths.iter().map(|word| Target::parse(word, cwd, &self.repo));
        let mut targets = paths
            .chain(resources.iter().map(|name| Target::resource(name)))
            .collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        targets.retain(|target| seen.insert(target.clone()));
        Ok(targets)
    }
}

impl Member<'_> {
    /// Claims all of the targets, or none.
    pub fn claim(&self, request: &ClaimRequest<'_>) -> Result<Claiming> {
        let insistence = if request.take_over { Insistence::TakeOver } else { Insistence::None };
        self.contest(request.targets, insistence, |tx, contest| {
            let blockers = contest.blockers();
            if blockers.is_empty() {
                return Ok(Claiming::Granted {
                    remarks: self.grant(tx, contest, request, Origin::Explicit)?,
                });
            }
            contest.record_stop(tx)?;
            Ok(Claiming::Refused(blockers))
        })
    }

    pub(super) fn grant(
        &self,
        tx: &Tx<'_>,
        contest: &Contest<'_>,
        request: &ClaimRequest<'_>,
        origin: Origin,
    ) -> Result<Vec<String>> {
        let remarks = contest.prevail(tx)?;
        let reason = request.reason.and_then(|reason| secrets::headline(reason, REASON_WIDTH));
        for target in request.targets {
            if let Some(same) = contest.own_claim_on(target).filter(|own| own.target == *target) {
                claims::supersede(tx, same)?;
            }
            let claim = NewClaim { session: self.id(), target, origin, reason: reason.as_deref() };
            claims::add(tx, &claim, self.room.case)?;
        }
        Ok(remarks)
    }

    /// Releases the claims within `targets`, or with no targets, all of one session's.
    ///
    /// A session releases only its own. The person may release anyone's: that of the `holder`
    /// they name, or whoever has the targets.
    pub fn release(
        &self,
        targets: &[Target],
        holder: Option<&str>,
    ) -> Result<Vec<(Session, Claim)>> {
        let named =
            holder.map(|name| self.room.require_present(name)).transpose()?.map(|holder| holder.id);
        let holder = match named {
            Some(other) if other != self.id() && !self.session.is_person() => {
                return Err(Error::new("only the user can release another session's claims").hint(
                    "ask the holder with a note, or take an idle one's claim with `take_over`",
                ));
            }
            None if self.session.is_person() && !targets.is_empty() => None,
            named => Some(named.unwrap_or(self.id())),
        };
        self.store().write(|tx| {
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
            self.let_go(tx, chosen.into_values().collect())
        })
    }

    /// Ends the task: releases everything, and tells the others.
    pub fn finish(&self, summary: &str) -> Result<Done> {
        self.room.settings.limits.note.check(summary.len(), "the summary", "shorten it")?;
        let (summary, ignored) = (&secrets::scrub(summary), self.account_for_findings()?);
        let task = self.finish_own_task(summary)?;
        self.store().write(|tx| {
            sessions::update(tx, self.id(), |session| {
                (session.task, session.progress) = (None, None);
            })?;
            events::record(tx, self.id(), &Event::Done { summary })?;
            inbox::notify_all_but(tx, self.id(), &notices::finished(&self.session, summary))?;
            Ok(Done { released: self.let_go(tx, claims::held_by(tx, self.id())?)?, ignored, task })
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

    fn let_go(&self, tx: &Tx<'_>, claims: Vec<Claim>) -> Result<Vec<(Session, Claim)>> {
        let mut others: BTreeMap<SessionId, Vec<&Target>> = BTreeMap::new();
        for claim in &claims {
            claims::release(tx, claim, self.id())?;
            if claim.session != self.id() {
                others.entry(claim.session).or_default().push(&claim.target);
            }
        }
        for (holder, targets) in others {
            inbox::notify(tx, holder, &notices::released_by_person(&targets))?;
        }
        claims.into_iter().map(|claim| Ok((sessions::get(tx, claim.session)?, claim))).collect()
    }
}
