//! Applies the claim rules to what a session wants. Edits, claims and waits all come through here.

use std::collections::{HashMap, HashSet};

use super::Claims;
use crate::claims::rules::{Clash, Holder, Obstacle, Override, Ruling};
use crate::claims::{self, Claim, NewClaim, Origin, Target};
use crate::error::Result;
use crate::events::{self, Event};
use crate::notes::inbox;
use crate::notices;
use crate::room::ActiveSession;
use crate::sessions::marks::{self, Mark};
use crate::sessions::{self, Session};
use crate::store::{Db, Tx};

/// Another session's claim that is in the way.
#[derive(Clone, Debug)]
pub struct Blocker {
    pub wanted: Target,
    pub claim: Claim,
    pub holder: Session,
    pub obstacle: Obstacle,
}

/// The other sessions' claims on what one session wants, each with its ruling.
pub(in crate::room) struct ClaimCheck<'a> {
    session: &'a ActiveSession<'a>,
    conflicts: Vec<ConflictingClaim>,
    /// For each wanted thing that the session has already, the claim that covers it.
    own: HashMap<Target, Claim>,
}

struct ConflictingClaim {
    wanted: Target,
    claim: Claim,
    holder: Session,
    ruling: Ruling,
}

impl<'a> Claims<'_, &'a ActiveSession<'a>> {
    /// Clears away the claims on `wanted` that no longer count, then lets `decide` act on the
    /// rest under the write lock, so that no other session can come between.
    pub(in crate::room) fn check_and_decide<T>(
        &self,
        wanted: &[Target],
        overriding: Override,
        decide: impl Fn(&Tx<'_>, &ClaimCheck<'_>) -> Result<T>,
    ) -> Result<T> {
        // Mostly nobody else wants it, and one look is enough.
        let unopposed = self.room.store.write(|tx| {
            let check = self.check(tx, wanted, overriding)?;
            if check.conflicts.is_empty() {
                decide(tx, &check).map(Ok)
            } else {
                Ok(Err(check.conflicts))
            }
        })?;
        let conflicts = match unopposed {
            Ok(decided) => return Ok(decided),
            Err(conflicts) => conflicts,
        };
        let mut standing = Vec::new();
        for conflict in conflicts {
            if self.room.sessions().confirm_live(&conflict.holder)? {
                standing.push(conflict.claim);
            }
        }
        self.expire_stale(&standing)?;
        self.room.store.write(|tx| decide(tx, &self.check(tx, wanted, overriding)?))
    }

    /// The claims that would stop the session now. It writes nothing, so it needs no lock.
    pub(in crate::room) fn blockers(&self, wanted: &[Target]) -> Result<Vec<Blocker>> {
        let mut blockers = self.check(&self.room.store, wanted, Override::None)?.blockers();
        let mut live = HashMap::new();
        blockers.retain(|Blocker { holder, .. }| {
            *live.entry(holder.id).or_insert_with(|| holder.is_live(&self.room.repo.room_dir()))
        });
        let claims: Vec<Claim> = blockers.iter().map(|blocker| blocker.claim.clone()).collect();
        let stale: HashSet<_> = self.stale(&claims).iter().map(|claim| claim.id).collect();
        blockers.retain(|blocker| !stale.contains(&blocker.claim.id));
        Ok(blockers)
    }

    pub(in crate::room) fn check(
        &self,
        db: &Db,
        wanted: &[Target],
        overriding: Override,
    ) -> Result<ClaimCheck<'a>> {
        let case = self.room.case;
        let mut check =
            ClaimCheck { session: self.session, conflicts: Vec::new(), own: HashMap::new() };
        for wanted in wanted {
            // One file can change hands while a wider claim stays, so the newest claim counts.
            let mut decided = false;
            for claim in claims::overlapping(db, wanted, case)? {
                let is_here = claim.target.checkout() == wanted.checkout();
                if is_here && decided {
                    continue;
                }
                let covers = is_here && claim.target.includes(wanted, case);
                decided |= covers;
                if claim.session != self.session.id {
                    check.conflicts.extend(self.conflict(db, wanted, claim, overriding)?);
                } else if covers {
                    check.own.insert(wanted.clone(), claim);
                }
            }
        }
        Ok(check)
    }

    fn conflict(
        &self,
        db: &Db,
        wanted: &Target,
        claim: Claim,
        overriding: Override,
    ) -> Result<Option<ConflictingClaim>> {
        let holder = sessions::get(db, claim.session)?;
        let subject = wanted.to_string();
        let marked = |mark| marks::has(db, self.session.id, mark);
        let standing = if claim.target.checkout() != wanted.checkout() {
            if marked(Mark::Told { about: holder.id, topic: &subject })? {
                return Ok(None);
            }
            Holder::InAnotherCheckout
        } else if !holder.state.is_working() {
            Holder::Idle
        } else if sessions::launchers(db, self.session.id)?.contains(&holder.id) {
            Holder::Launcher
        } else {
            Holder::Working
        };
        let repeated = marked(Mark::Stopped { by: holder.id, doing: &subject })?
            || marked(Mark::TakingOver { from: holder.id })?;
        let overriding = overriding.max(if repeated { Override::Repeated } else { Override::None });
        let ruling = Clash { origin: claim.origin, holder: standing, overriding }.ruling();
        Ok(Some(ConflictingClaim { wanted: wanted.clone(), claim, holder, ruling }))
    }
}

impl ClaimCheck<'_> {
    pub fn blockers(&self) -> Vec<Blocker> {
        let blocker =
            |ConflictingClaim { wanted, claim, holder, ruling }: &ConflictingClaim| match *ruling {
                Ruling::Stop(obstacle) => Some(Blocker {
                    wanted: wanted.clone(),
                    claim: claim.clone(),
                    holder: holder.clone(),
                    obstacle,
                }),
                _ => None,
            };
        self.conflicts.iter().filter_map(blocker).collect()
    }

    /// Logs the stop, and remembers it where a repeat is to pass.
    pub fn record_stop(&self, tx: &Tx<'_>) -> Result<()> {
        for Blocker { wanted, holder, obstacle, .. } in self.blockers() {
            let target = wanted.to_string();
            if obstacle == Obstacle::IdleWork {
                marks::set(tx, self.session.id, Mark::Stopped { by: holder.id, doing: &target })?;
            }
            events::record(tx, self.session.id, &Event::Stopped { target, holder: holder.id })?;
        }
        Ok(())
    }

    /// Goes past every conflicting claim, and tells its holder.
    /// Gives what the session itself should hear.
    pub fn override_conflicts(&self, tx: &Tx<'_>) -> Result<Vec<String>> {
        let mut remarks = Vec::new();
        for conflict in &self.conflicts {
            match conflict.ruling {
                Ruling::Lend => {}
                Ruling::Mention => remarks.extend(self.mention(tx, conflict)?),
                Ruling::Move | Ruling::Stop(_) => self.take(tx, conflict)?,
            }
        }
        Ok(remarks)
    }

    /// The wanted things that another session has claimed.
    pub fn disputed(&self) -> HashSet<&Target> {
        self.conflicts.iter().map(|conflict| &conflict.wanted).collect()
    }

    pub fn own_claim_on(&self, wanted: &Target) -> Option<&Claim> {
        self.own.get(wanted)
    }

    /// Has the session hold a file that it is editing.
    pub fn hold_for_edit(&self, tx: &Tx<'_>, file: &Target) -> Result<()> {
        if let Some(own) = self.own_claim_on(file) {
            return claims::renew(tx, own);
        }
        let claim = NewClaim {
            session: self.session.id,
            target: file,
            origin: Origin::Automatic,
            reason: None,
        };
        claims::add(tx, &claim, self.session.room.case)
    }

    fn mention(
        &self,
        tx: &Tx<'_>,
        ConflictingClaim { wanted, claim, holder, .. }: &ConflictingClaim,
    ) -> Result<Option<String>> {
        let session = &self.session;
        let topic = &wanted.to_string();
        if marks::set(tx, holder.id, Mark::Told { about: session.id, topic })? {
            inbox::notify(tx, holder.id, &notices::also_elsewhere(session, wanted))?;
        }
        let is_news = marks::set(tx, session.id, Mark::Told { about: holder.id, topic })?;
        Ok(is_news.then(|| notices::also_elsewhere(holder, &claim.target)))
    }

    fn take(
        &self,
        tx: &Tx<'_>,
        ConflictingClaim { wanted, claim, holder, .. }: &ConflictingClaim,
    ) -> Result<()> {
        let session = &self.session;
        // A wider claim stays, and the newer one takes only its own part out of it.
        let taken = if wanted.includes(&claim.target, self.session.room.case) {
            claims::supersede(tx, claim)?;
            &claim.target
        } else {
            wanted
        };
        if !holder.state.is_working() {
            marks::set(tx, session.id, Mark::TakingOver { from: holder.id })?;
        }
        inbox::notify(tx, holder.id, &notices::taken_over(session, taken))?;
        events::record(
            tx,
            session.id,
            &Event::TookOver { target: taken.to_string(), holder: holder.id },
        )
    }
}
