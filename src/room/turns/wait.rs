//! Waiting for a claim to be released, or for news.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::Duration;

use super::Turns;
use super::holders::{Freed, Holdup};
use crate::claims::rules::Obstacle;
use crate::claims::{Claim, Origin, Target, waits};
use crate::error::Result;
use crate::events::{self, Event};
use crate::room::claims::{Blocker, ClaimRequest, Overlap, Overlaps, Wanted};
use crate::sessions::marks;
use crate::sys::time::Timestamp;

const POLL: Duration = Duration::from_millis(25);
/// A commit or a crash frees a file without a word to the room, so it is looked for this often.
const RECHECK: Duration = Duration::from_secs(1);

pub enum WaitOutcome {
    Claimed {
        remarks: Vec<String>,
        freed: Vec<Freed>,
    },
    /// News came, or the time ran out. These still hold what was wanted, if anything was.
    Unfinished {
        holdups: Vec<Holdup>,
        has_news: bool,
    },
    /// Only idle sessions' work is in the way, and an idle session releases nothing.
    Futile(Vec<Blocker>),
    /// Those in the way are themselves waiting for these claims of the session's.
    Deadlock {
        blockers: Vec<Blocker>,
        awaited: Vec<Claim>,
    },
}

impl Turns<'_, '_> {
    /// Claims `targets` as soon as they are free. News ends the wait too.
    pub fn wait(
        &self,
        targets: &[Target],
        limit: Duration,
        is_cancelled: impl Fn() -> bool,
    ) -> Result<WaitOutcome> {
        let until = self.room.now() + limit;
        let is_over = || self.room.now() >= until || is_cancelled();
        let (mut met, mut has_begun) = (BTreeMap::new(), false);
        let mut waited = loop {
            self.room.board().apply_timeouts()?;
            let seen = self.room.revision()?;
            // Before the try, which clears away the claims that a commit has ended.
            met.extend(self.others_claims_on(targets)?.into_iter().map(|claim| (claim.id, claim)));
            match self.try_to_claim(targets, until)? {
                WaitOutcome::Unfinished { has_news: false, .. } if !is_over() => {}
                waited => break waited,
            }
            if !std::mem::replace(&mut has_begun, true) {
                self.room
                    .store
                    .write(|tx| events::record(tx, self.session.id, &Event::WaitBegan))?;
            }
            self.room.wait_for_change(seen, RECHECK, || {
                std::thread::sleep(POLL);
                if is_over() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
            if is_cancelled() {
                break WaitOutcome::Unfinished { holdups: Vec::new(), has_news: false };
            }
        };
        self.room.store.write(|tx| {
            has_begun
                .then(|| events::record(tx, self.session.id, &Event::WaitEnded))
                .transpose()?;
            waits::clear(tx, self.session.id)
        })?;
        if let WaitOutcome::Claimed { freed, .. } = &mut waited {
            // The claim stands, so failing to explain it must not fail the call.
            *freed = self.explain_freed(met.into_values()).unwrap_or_default();
        }
        Ok(waited)
    }

    /// Those who hold other lines of a file than the ones that have stopped the session.
    fn bystanders(&self, targets: &[Target]) -> Result<Overlaps> {
        let (db, mut bystanders) = (&self.room.store, Overlaps::new());
        for (target, holder) in
            self.session.claims().check(db, Wanted::whole(targets))?.line_holders()
        {
            let awaited = marks::awaited(db, self.session.id, &target.to_string())?;
            if !awaited.is_empty() && !awaited.contains(&holder.id) {
                bystanders.insert((target.clone(), holder.id), Overlap::None);
            }
        }
        Ok(bystanders)
    }

    fn try_to_claim(&self, targets: &[Target], until: Timestamp) -> Result<WaitOutcome> {
        let has_news = self.session.sharing().has_news()?;
        if targets.is_empty() {
            return Ok(WaitOutcome::Unfinished { holdups: Vec::new(), has_news });
        }
        let bystanders = self.bystanders(targets)?;
        let (wanted, origin) = if bystanders.is_empty() {
            (Wanted::whole(targets), Origin::Awaited)
        } else {
            (Wanted::lines(targets, &bystanders), Origin::Automatic)
        };
        self.session.claims().check_and_decide(wanted, |tx, check| {
            let blockers = check.blockers();
            if blockers.is_empty() {
                let request = ClaimRequest { targets, reason: None, take_over: false };
                return Ok(WaitOutcome::Claimed {
                    remarks: self.session.claims().grant(tx, check, &request, origin)?,
                    freed: Vec::new(),
                });
            }
            if blockers.iter().all(|blocker| blocker.obstacle == Obstacle::IdleWork) {
                check.record_stop(tx)?;
                return Ok(WaitOutcome::Futile(blockers));
            }
            let claims: Vec<_> = blockers.iter().map(|blocker| blocker.claim.id).collect();
            waits::set(tx, self.session.id, &claims, until)?;
            let awaited = waits::closing_a_cycle(tx, self.session.id)?;
            if awaited.is_empty() {
                return Ok(WaitOutcome::Unfinished {
                    holdups: self.holdups(tx, blockers)?,
                    has_news,
                });
            }
            // In this transaction, so that only the wait that closed the cycle gives up.
            waits::clear(tx, self.session.id)?;
            Ok(WaitOutcome::Deadlock { blockers, awaited })
        })
    }
}
