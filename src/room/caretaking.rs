//! What keeps a room small and quick over the years, with no daemon to do it.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use super::{PATIENCE, Room};
use crate::error::Result;
use crate::git::Repo;
use crate::journal::retention;
use crate::settings;
use crate::upkeep::{self, Chore};

/// Work that is spared can keep the journal over its limits, so it is not looked at more often.
const TIDYING_INTERVAL: Duration = Duration::from_mins(10);

/// Starts a thread that does the chores for as long as this process lives. It also keeps the
/// database open, which spares each hook the cost of being the last to close it.
pub fn start_caretaker(cwd: PathBuf) {
    let radar = settings::radar_period().unwrap_or(Some(settings::RADAR_PERIOD));
    // A Plug that nobody has called makes no room.
    let open = move || Room::open(Repo::discover(&cwd).ok().filter(Room::exists)?, PATIENCE).ok();
    std::thread::spawn(move || {
        let mut kept = open();
        loop {
            std::thread::sleep(radar.unwrap_or(Duration::MAX).min(settings::RADAR_PERIOD));
            kept = kept.and_then(Room::refreshed).or_else(&open);
            // There is nobody to tell of a failure here. `radar` and `doctor` show it.
            if let Some(room) = &kept {
                drop(radar.map(|period| room.sweep_if_due(period)));
                drop((room.move_things_on(), room.tidy(), room.store.checkpoint()));
            }
        }
    });
}

impl Room {
    pub fn tidy(&self) -> Result<()> {
        if self.store.write(|tx| upkeep::take_if_due(tx, Chore::Journal, TIDYING_INTERVAL))? {
            self.trim_journal()?;
            self.store.write(|tx| upkeep::forget_history(tx, &self.settings.limits))?;
        }
        Ok(())
    }

    /// Drops what is over the journal's limits, sparing work that is still uncommitted.
    fn trim_journal(&self) -> Result<()> {
        let surplus = retention::surplus(&self.store, &self.settings.limits)?;
        let mut spared = HashSet::new();
        for checkout in self.repo.checkouts().iter().filter(|_| !surplus.is_empty()) {
            let paths: BTreeSet<_> = surplus
                .iter()
                .filter(|edit| edit.checkout == checkout.id)
                .map(|edit| &edit.path)
                .collect();
            for path in checkout.dirty(paths)? {
                spared.extend(
                    self.ownership().work(&checkout.at(path))?.edits.iter().map(|edit| edit.id),
                );
            }
        }
        self.store.write(|tx| retention::remove(tx, &surplus, &spared))
    }
}
