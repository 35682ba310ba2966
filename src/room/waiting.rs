//! Waiting for a claim to be released, or for news.

use std::time::{Duration, Instant};

use super::{Blocker, ClaimRequest, Member};
use crate::claims::rules::{Insistence, Obstacle};
use crate::claims::{Claim, Origin, Target, waits};
use crate::error::Result;
use crate::events;
use crate::time::Timestamp;

const POLL: Duration = Duration::from_millis(25);
/// A commit or a crash frees a file without a word to the room, so it is looked for this often.
const RECHECK: Duration = Duration::from_secs(1);

pub enum Waited {
    Claimed {
        remarks: Vec<String>,
    },
    /// News came, or the time ran out. These still hold what was wanted, if anything was.
    Unfinished {
        blockers: Vec<Blocker>,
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

impl Member<'_> {
    /// Claims `targets` as soon as they are free. News ends the wait too.
    pub fn wait(
        &self,
        targets: &[Target],
        limit: Duration,
        is_cancelled: impl Fn() -> bool,
    ) -> Result<Waited> {
        let until = Timestamp::now() + limit;
        let is_over = || Timestamp::now() >= until || is_cancelled();
        let waited = loop {
            self.room.move_things_on()?;
            let seen = events::latest(self.store())?;
            match self.try_to_claim(targets, until)? {
                Waited::Unfinished { has_news: false, .. } if !is_over() => {}
                waited => break waited,
            }
            let tried = Instant::now();
            while !is_over() && tried.elapsed() < RECHECK && events::latest(self.store())? == seen {
                std::thread::sleep(POLL);
            }
            if is_cancelled() {
                break Waited::Unfinished { blockers: Vec::new(), has_news: false };
            }
        };
        self.store().write(|tx| waits::clear(tx, self.id()))?;
        Ok(waited)
    }

    fn try_to_claim(&self, targets: &[Target], until: Timestamp) -> Result<Waited> {
        let has_news = self.has_news()?;
        if targets.is_empty() {
            return Ok(Waited::Unfinished { blockers: Vec::new(), has_news });
        }
        self.contest(targets, Insistence::None, |tx, contest| {
            let blockers = contest.blockers();
            if blockers.is_empty() {
                let request = ClaimRequest { targets, reason: None, take_over: false };
                return Ok(Waited::Claimed {
                    remarks: self.grant(tx, contest, &request, Origin::Awaited)?,
                });
            }
            if blockers.iter().all(|blocker| blocker.obstacle == Obstacle::IdleWork) {
                contest.record_stop(tx)?;
                return Ok(Waited::Futile(blockers));
            }
            let claims: Vec<_> = blockers.iter().map(|blocker| blocker.claim.id).collect();
            waits::set(tx, self.id(), &claims, until)?;
            let awaited = waits::closing_a_cycle(tx, self.id())?;
            if awaited.is_empty() {
                return Ok(Waited::Unfinished { blockers, has_news });
            }
            // In this transaction, so that only the wait that closed the cycle gives up.
            waits::clear(tx, self.id())?;
            Ok(Waited::Deadlock { blockers, awaited })
        })
    }
}
