//! What keeps a room small and quick over the years, with no daemon to do it.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use super::{BUSY_TIMEOUT, Room};
use crate::error::Result;
use crate::git::Repo;
use crate::journal::{self, retention};
use crate::settings::{self, Environment};
use crate::store::upkeep::{self, Chore};

/// Work that is spared can keep the journal over its limits, so it is not looked at more often.
const TIDYING_INTERVAL: Duration = Duration::from_mins(10);

/// Starts a thread that does the chores for as long as this process lives. It also keeps the
/// database open, which spares each hook the cost of being the last to close it.
pub fn spawn(cwd: PathBuf, environment: Environment) {
    let radar = environment.radar_period().unwrap_or(Some(settings::RADAR_PERIOD));
    let open = move || {
        // A Plug that nobody has called makes no room.
        let repo = Repo::discover(&cwd).ok().filter(Room::exists)?;
        Room::open(repo, environment.clone(), BUSY_TIMEOUT).ok()
    };
    std::thread::spawn(move || {
        let mut kept = open();
        loop {
            std::thread::sleep(radar.unwrap_or(Duration::MAX).min(settings::RADAR_PERIOD));
            kept = kept.and_then(Room::refreshed).or_else(&open);
            // There is nobody to tell of a failure here. `radar` and `doctor` show it.
            if let Some(room) = &kept {
                room.revive_link();
                room.worktrees().discover_and_wire();
                drop(radar.map(|period| room.radar().sweep_if_due(period)));
                drop((room.board().apply_timeouts(), tidy(room), room.store.checkpoint()));
            }
        }
    });
}

/// Trims the journal and the history to their limits, unless that was done a short while ago.
pub fn tidy(room: &Room) -> Result<()> {
    if room.store.write(|tx| upkeep::take_if_due(tx, Chore::Journal, TIDYING_INTERVAL))? {
        trim_journal(room)?;
        room.store.write(|tx| upkeep::forget_history(tx, &room.settings.limits))?;
    }
    Ok(())
}

/// Drops what is over the journal's limits, sparing work that is still uncommitted.
fn trim_journal(room: &Room) -> Result<()> {
    let mut surplus = retention::surplus(&room.store, &room.settings.limits)?;
    let mut spared = HashSet::new();
    for checkout in room.repo.checkouts() {
        let paths: BTreeSet<_> = surplus
            .iter()
            .filter(|edit| edit.checkout == checkout.id)
            .map(|edit| &edit.path)
            .collect();
        let dirty: Vec<_> =
            checkout.dirty(paths)?.into_iter().map(|path| checkout.at(path)).collect();
        let work = room.ownership().work(&dirty)?;
        spared.extend(work.values().flat_map(|work| &work.edits).map(|edit| edit.id));
        for file in &dirty {
            // A checkpoint does not save a file again until it changes.
            spared.extend(journal::newest(&room.store, file)?.map(|edit| edit.id));
        }
    }
    surplus.retain(|edit| !spared.contains(&edit.id));
    retention::remove(&room.store, &surplus)
}
