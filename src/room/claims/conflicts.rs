//! Applies the claim rules to what a session wants. Edits, claims and waits all come through here.

use std::collections::{HashMap, HashSet};

use super::Claims;
use crate::claims::rules::{Clash, Holder, Obstacle, Override, Ruling};
use crate::claims::{self, Claim, NewClaim, Origin, Target};
use crate::error::Result;
use crate::events::{self, Event};
use crate::ids::SessionId;
use crate::lines::LineRanges;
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
    /// Present if the claim is by line.
    pub overlap: Option<Overlap>,
}

/// How an edit stands to another session's lines in its file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Overlap {
    None,
    /// It changes or removes these, or brings back what was removed there.
    Lines(LineRanges),
    /// The text that it would replace is not in the file, where the other session has these lines.
    /// It counts as an edit of the whole file, since the tool may match more loosely than Huddle.
    Misfit(LineRanges),
    /// What it does cannot be worked out.
    WholeFile,
}

pub(in crate::room) type Overlaps = HashMap<(Target, SessionId), Overlap>;

/// What a session is after.
#[derive(Clone, Copy)]
pub(in crate::room) struct Wanted<'a> {
    pub targets: &'a [Target],
    pub overriding: Override,
    /// Present if it wants only lines, and others' claims on theirs can stand beside its own.
    pub overlaps: Option<&'a Overlaps>,
}

impl<'a> Wanted<'a> {
    pub fn whole(targets: &'a [Target]) -> Self {
        Self { targets, overriding: Override::None, overlaps: None }
    }

    pub fn lines(targets: &'a [Target], overlaps: &'a Overlaps) -> Self {
        Self { overlaps: Some(overlaps), ..Self::whole(targets) }
    }
}

/// The other sessions' claims on what one session wants, each with its ruling.
pub(in crate::room) struct ClaimCheck<'a> {
    session: &'a ActiveSession<'a>,
    wants_lines: bool,
    conflicts: Vec<ConflictingClaim>,
    /// For each wanted thing that the session has already, the claim that covers it.
    own: HashMap<Target, Claim>,
}

struct ConflictingClaim {
    wanted: Target,
    claim: Claim,
    holder: Session,
    ruling: Ruling,
    overlap: Option<Overlap>,
}

impl<'a> Claims<'_, &'a ActiveSession<'a>> {
    /// Clears away the claims on `wanted` that no longer count, then lets `decide` act on the
    /// rest under the write lock, so that no other session can come between.
    pub(in crate::room) fn check_and_decide<T>(
        &self,
        wanted: Wanted<'_>,
        decide: impl Fn(&Tx<'_>, &ClaimCheck<'_>) -> Result<T>,
    ) -> Result<T> {
        // Mostly nobody else wants it, and one look is enough.
        let unopposed = self.room.store.write(|tx| {
            let check = self.check(tx, wanted)?;
            if check.conflicts.iter().all(|conflict| conflict.ruling == Ruling::Share) {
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
        for conflict in conflicts.into_iter().filter(|conflict| conflict.ruling != Ruling::Share) {
            if self.room.sessions().confirm_live(&conflict.holder)? {
                standing.push(conflict.claim);
            }
        }
        self.expire_stale(&standing)?;
        self.room.store.write(|tx| decide(tx, &self.check(tx, wanted)?))
    }

    /// The claims that would stop the session now. It writes nothing, so it needs no lock.
    pub(in crate::room) fn blockers(&self, wanted: Wanted<'_>) -> Result<Vec<Blocker>> {
        Ok(self.standing_blockers(&self.check(&self.room.store, wanted)?))
    }

    /// Those of a check's blockers whose holder is live, and whose claim still protects anything.
    pub(in crate::room) fn standing_blockers(&self, check: &ClaimCheck<'_>) -> Vec<Blocker> {
        let mut blockers = check.blockers();
        let mut live = HashMap::new();
        blockers.retain(|Blocker { holder, .. }| {
            *live.entry(holder.id).or_insert_with(|| holder.is_live(&self.room.repo.room_dir()))
        });
        let claims: Vec<Claim> = blockers.iter().map(|blocker| blocker.claim.clone()).collect();
        let stale: HashSet<_> = self.stale(&claims).iter().map(|claim| claim.id).collect();
        blockers.retain(|blocker| !stale.contains(&blocker.claim.id));
        blockers
    }

    pub(in crate::room) fn check(&self, db: &Db, wanted: Wanted<'_>) -> Result<ClaimCheck<'a>> {
        let case = self.room.case;
        let mut check = ClaimCheck {
            session: self.session,
            wants_lines: wanted.overlaps.is_some(),
            conflicts: Vec::new(),
            own: HashMap::new(),
        };
        for target in wanted.targets {
            let claims = claims::overlapping(db, target, case)?;
            let is_contested = claims.iter().any(|claim| claim.session != self.session.id);
            let by_line = is_contested && self.room.claims_by_line()?;
            // One file can change hands while a wider claim stays, so the newest claim counts. Claims
            // by line all count, side by side.
            let mut newest_is_by_line = None;
            for claim in claims {
                let is_here = claim.target.checkout() == target.checkout();
                let is_by_line = by_line && is_here && claim.origin == Origin::Automatic;
                if is_here && newest_is_by_line.is_some_and(|newest| !(newest && is_by_line)) {
                    continue;
                }
                let covers = is_here && claim.target.includes(target, case);
                newest_is_by_line = newest_is_by_line.or(covers.then_some(is_by_line));
                if claim.session != self.session.id {
                    let overlap = is_by_line.then(|| {
                        let found =
                            wanted.overlaps.and_then(|it| it.get(&(target.clone(), claim.session)));
                        found.cloned().unwrap_or(Overlap::WholeFile)
                    });
                    check.conflicts.extend(self.conflict(
                        db,
                        target,
                        claim,
                        wanted.overriding,
                        overlap,
                    )?);
                } else if covers {
                    check.own.insert(target.clone(), claim);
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
        overlap: Option<Overlap>,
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
        let is_apart = overlap == Some(Overlap::None);
        let ruling =
            Clash { origin: claim.origin, holder: standing, overriding, is_apart }.ruling();
        Ok(Some(ConflictingClaim { wanted: wanted.clone(), claim, holder, ruling, overlap }))
    }
}

impl Blocker {
    /// Logs the stop, and remembers it for a repeat or a wait.
    pub(in crate::room) fn record_stop(&self, tx: &Tx<'_>, stopped: SessionId) -> Result<()> {
        let (target, holder) = (self.wanted.to_string(), self.holder.id);
        if self.obstacle == Obstacle::IdleWork {
            marks::set(tx, stopped, Mark::Stopped { by: holder, doing: &target })?;
        }
        if self.overlap.is_some() {
            marks::set(tx, stopped, Mark::Awaiting { holder, file: &target })?;
        }
        events::record(tx, stopped, &Event::Stopped { target, holder })
    }
}

impl ClaimCheck<'_> {
    pub fn blockers(&self) -> Vec<Blocker> {
        let blocker =
            |ConflictingClaim { wanted, claim, holder, ruling, overlap }: &ConflictingClaim| {
                match *ruling {
                    Ruling::Stop(obstacle) => Some(Blocker {
                        wanted: wanted.clone(),
                        claim: claim.clone(),
                        holder: holder.clone(),
                        obstacle,
                        overlap: overlap.clone(),
                    }),
                    _ => None,
                }
            };
        self.conflicts.iter().filter_map(blocker).collect()
    }

    pub fn record_stop(&self, tx: &Tx<'_>) -> Result<()> {
        self.blockers().iter().try_for_each(|blocker| blocker.record_stop(tx, self.session.id))
    }

    /// The other sessions that hold lines of each wanted file.
    pub fn line_holders(&self) -> impl Iterator<Item = (&Target, &Session)> {
        self.conflicts.iter().filter(|it| it.overlap.is_some()).map(|it| (&it.wanted, &it.holder))
    }

    /// Goes past every conflicting claim, and tells its holder.
    /// Gives what the session itself should hear.
    pub fn override_conflicts(&self, tx: &Tx<'_>) -> Result<Vec<String>> {
        let mut remarks = Vec::new();
        for conflict in &self.conflicts {
            match conflict.ruling {
                Ruling::Lend | Ruling::Share => {}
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
        ConflictingClaim { wanted, claim, holder, overlap, .. }: &ConflictingClaim,
    ) -> Result<()> {
        let session = &self.session;
        // A wider claim stays, and the newer one takes only its own part out of it. A claim by line
        // lapses by itself if no lines are left to it.
        let stays = self.wants_lines && overlap.is_some();
        let taken = if !stays && wanted.includes(&claim.target, self.session.room.case) {
            claims::supersede(tx, claim)?;
            &claim.target
        } else {
            wanted
        };
        if !holder.state.is_working() {
            marks::set(tx, session.id, Mark::TakingOver { from: holder.id })?;
        }
        let lines = if let Some(Overlap::Lines(lines)) = overlap { Some(lines) } else { None };
        inbox::notify(tx, holder.id, &notices::taken_over(session, taken, lines))?;
        events::record(
            tx,
            session.id,
            &Event::TookOver { target: taken.to_string(), holder: holder.id },
        )
    }
}
