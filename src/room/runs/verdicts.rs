//! Keeps what the tests make of launches, and hands that to routing.

use super::Runs;
use crate::error::Result;
use crate::routing::Router;
use crate::routing::outcomes::{self, TestVerdict, VerifiedOutcome};
use crate::routing::scores::ScoreTable;
use crate::sys::time::Timestamp;
use crate::usage;
use crate::usage::budget::Balance;

impl<'a, S> Runs<'a, S> {
    pub fn record_verdict(&self, verdict: &TestVerdict<'_>) -> Result<()> {
        let room = self.room;
        // First, or it might be taken for one that only the room knows.
        let kept = outcomes::open(&room.environment)
            .and_then(|store| store.write(|tx| outcomes::add(tx, &room.repo, verdict)));
        room.store.write(|tx| usage::judge(tx, verdict.launch.id, verdict.has_passed)).and(kept)
    }

    /// Of every repository. It first adds those that only this room knows.
    pub fn refresh_outcomes(&self) -> Result<Vec<VerifiedOutcome>> {
        let room = self.room;
        let launches = usage::since(&room.store, Timestamp::default())?;
        let judged: Vec<_> = launches.iter().filter_map(TestVerdict::of_earlier).collect();
        if judged.is_empty() && !outcomes::exist(&room.environment) {
            return Ok(Vec::new());
        }
        let store = outcomes::open(&room.environment)?;
        store.write(|tx| judged.iter().try_for_each(|it| outcomes::add(tx, &room.repo, it)))?;
        outcomes::all(&store, Some(&room.repo))
    }

    pub fn router(&self, balance: Option<&Balance>) -> Result<Router<'a>> {
        Ok(Router {
            settings: &self.room.settings,
            scores: ScoreTable::load(&self.room.environment)?,
            outcomes: self.refresh_outcomes()?,
            budget: balance.map(Balance::left),
            explores: false,
        })
    }
}
