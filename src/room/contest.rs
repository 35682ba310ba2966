//! Applies the claim rules to what a session wants. Edits, claims and waits all come through here.

use std::collections::HashMap;

use super::{Member, notices};
use crate::claims::rules::{Clash, Holder, Insistence, Obstacle, Ruling};
use crate::claims::{self, Claim, NewClaim, Origin, Target};
use crate::error::Result;
use crate::events::{self, Event};
use crate::notes::inbox;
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
pub(super) struct Contest<'a> {
    member: &'a Member<'a>,
    rivals: Vec<Rival>,
    /// For each wanted thing that the session has already, the claim that covers it.
    own: HashMap<Target, Claim>,
}

struct Rival {
    wanted: Target,
    claim: Claim,
    holder: Session,
    ruling: Ruling,
}

impl Member<'_> {
    /// Clears away the claims on `wanted` that no longer count, then lets `decide` act on the
    /// rest under the write lock, so that no other session can come between.
    pub(super) fn contest<T>(
        &self,
        wanted: &[Target],
        insistence: Insistence,
        decide: impl Fn(&Tx<'_>, &Contest<'_>) -> Result<T>,
    ) -> Result<T> {
        // Mostly nobody else wants it, and one look is enough.
        let uncontested = self.store().write(|tx| {
            let contest = self.judge(tx, wanted, insistence)?;
            if contest.rivals.is_empty() {
                decide(tx, &contest).map(Ok)
            } else {
                Ok(Err(contest.rivals))
            }
        })?;
        let rivals = match uncontested {
            Ok(decided) => return Ok(decided),
            Err(rivals) => rivals,
        };
        let mut standing = Vec::new();
        for rival in rivals {
            if self.room.is_still_there(&rival.holder)? {
                standing.push(rival.claim);
            }
        }
        self.room.lapse_stale(&standing)?;
        self.store().write(|tx| decide(tx, &self.judge(tx, wanted, insistence)?))
    }

    pub(super) fn judge(
        &self,
        db: &Db,
        wanted: &[Target],
        insistence: Insistence,
    ) -> Result<Contest<'_>> {
        let case = self.room.case;
        let mut contest = Contest { member: self, rivals: Vec::new(), own: HashMap::new() };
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
                if claim.session != self.id() {
                    contest.rivals.extend(self.rival(db, wanted, claim, insistence)?);
                } else if covers {
                    contest.own.insert(wanted.clone(), claim);
                }
            }
        }
        Ok(contest)
    }

    fn rival(
        &self,
        db: &Db,
        wanted: &Target,
        claim: Claim,
        insistence: Insistence,
    ) -> Result<Option<Rival>> {
        let holder = sessions::get(db, claim.session)?;
        let subject = wanted.to_string();
        let marked = |mark| marks::has(db, self.id(), mark);
        let standing = if claim.target.checkout() != wanted.checkout() {
            if marked(Mark::Told { about: holder.id, topic: &subject })? {
                return Ok(None);
            }
            Holder::InAnotherCheckout
        } else if !holder.state.is_working() {
            Holder::Idle
        } else if sessions::launchers(db, self.id())?.contains(&holder.id) {
            Holder::Launcher
        } else {
            Holder::Working
        };
        let repeated = marked(Mark::Stopped { by: holder.id, doing: &subject })?
            || marked(Mark::TakingOver { from: holder.id })?;
        let insistence =
            insistence.max(if repeated { Insistence::Repeated } else { Insistence::None });
        let ruling = Clash { origin: claim.origin, holder: standing, insistence }.ruling();
        Ok(Some(Rival { wanted: wanted.clone(), claim, holder, ruling }))
    }
}

impl Contest<'_> {
    pub fn blockers(&self) -> Vec<Blocker> {
        let blocker = |Rival { wanted, claim, holder, ruling }: &Rival| match *ruling {
            Ruling::Stop(obstacle) => Some(Blocker {
                wanted: wanted.clone(),
                claim: claim.clone(),
                holder: holder.clone(),
                obstacle,
            }),
            _ => None,
        };
        self.rivals.iter().filter_map(blocker).collect()
    }

    /// Logs the stop, and remembers it where a repeat is to pass.
    pub fn record_stop(&self, tx: &Tx<'_>) -> Result<()> {
        for Blocker { wanted, holder, obstacle, .. } in self.blockers() {
            let target = wanted.to_string();
            if obstacle == Obstacle::IdleWork {
                marks::set(tx, self.member.id(), Mark::Stopped { by: holder.id, doing: &target })?;
            }
            events::record(tx, self.member.id(), &Event::Stopped { target, holder: holder.id })?;
        }
        Ok(())
    }

    /// Goes past every rival and tells each. Gives what the session itself should hear.
    pub fn prevail(&self, tx: &Tx<'_>) -> Result<Vec<String>> {
        let mut remarks = Vec::new();
        for rival in &self.rivals {
            match rival.ruling {
                Ruling::Lend => {}
                Ruling::Mention => remarks.extend(self.mention(tx, rival)?),
                Ruling::Move | Ruling::Stop(_) => self.take(tx, rival)?,
            }
        }
        Ok(remarks)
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
            session: self.member.id(),
            target: file,
            origin: Origin::Automatic,
            reason: None,
        };
        claims::add(tx, &claim, self.member.room.case)
    }

    fn mention(
        &self,
        tx: &Tx<'_>,
        Rival { wanted, claim, holder, .. }: &Rival,
    ) -> Result<Option<String>> {
        let session = &self.member.session;
        let topic = &wanted.to_string();
        if marks::set(tx, holder.id, Mark::Told { about: session.id, topic })? {
            inbox::notify(tx, holder.id, &notices::also_elsewhere(session, wanted))?;
        }
        let is_news = marks::set(tx, session.id, Mark::Told { about: holder.id, topic })?;
        Ok(is_news.then(|| notices::also_elsewhere(holder, &claim.target)))
    }

    fn take(&self, tx: &Tx<'_>, Rival { wanted, claim, holder, .. }: &Rival) -> Result<()> {
        let session = &self.member.session;
        // A wider claim stays, and the newer one takes only its own part out of it.
        let taken = if wanted.includes(&claim.target, self.member.room.case) {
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
