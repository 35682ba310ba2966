//! Stopped calls, put together again from the event log for `story` and `view`.

use crate::error::Result;
use crate::events::{self, Event, LoggedEvent};
use crate::ids::SessionName;
use crate::sessions;
use crate::store::Db;
use crate::sys::time::Timestamp;

/// One call that was stopped, and so one collision prevented, however much was in its way.
#[derive(Clone, Debug)]
pub struct Stop {
    pub at: Timestamp,
    pub session: SessionName,
    /// Neither list is empty, or has a repeat.
    pub holders: Vec<SessionName>,
    pub targets: Vec<String>,
}

impl Stop {
    /// The latest, newest first.
    pub(super) fn recent(db: &Db, max: usize) -> Result<Vec<Self>> {
        let events = events::recent_stops(db)?;
        let calls = events.chunk_by(LoggedEvent::is_same_stop).rev();
        Ok(calls.filter_map(|call| Self::of(call, db)).take(max).collect())
    }

    /// From the events of one call. `None` if they are not stops, or a holder has been removed.
    pub(super) fn of(events: &[LoggedEvent], db: &Db) -> Option<Self> {
        let (mut holders, mut targets) = (Vec::new(), Vec::new());
        for logged in events {
            let Event::Stopped { target, holder } = &logged.event else { return None };
            holders.push(*holder);
            targets.push(target.clone());
        }
        holders.sort();
        holders.dedup();
        targets.sort();
        targets.dedup();
        let names = holders.into_iter().map(|id| Some(sessions::get(db, id).ok()?.name));
        let LoggedEvent { at, who, .. } = events.first()?;
        Some(Self {
            at: *at,
            session: who.clone(),
            holders: names.collect::<Option<_>>()?,
            targets,
        })
    }
}
