//! The radar's clock. Every Plug has one, and whichever finds a sweep due does it.

use std::path::PathBuf;

use crate::error::Result;
use crate::git::Repo;
use crate::room::{self, Room};
use crate::{settings, store};

pub(super) fn start(cwd: PathBuf) {
    let Some(period) = settings::radar_period().unwrap_or(Some(settings::RADAR_PERIOD)) else {
        return;
    };
    let sweep = move || -> Result<()> {
        let repo = Repo::discover(&cwd)?;
        // A Plug that nobody has called makes no room.
        if repo.room_dir().join(store::FILE_NAME).exists() {
            Room::open(repo, room::PATIENCE)?.sweep_if_due(period)?;
        }
        Ok(())
    };
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(period);
            // There is nobody to tell of a failure here. `huddle radar` shows it.
            drop(sweep());
        }
    });
}
