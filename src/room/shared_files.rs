//! Tells two sessions, once, that they are in the same file.

use super::Room;
use crate::error::Result;
use crate::git::Location;
use crate::ids::SessionId;
use crate::lines::LineRanges;
use crate::notes::inbox;
use crate::notices;
use crate::sessions;
use crate::sessions::marks::{self, Mark};
use crate::store::Tx;

impl Room {
    /// `places` has the lines of the `newcomer`, and of each of the others. Gives what the newcomer
    /// should hear.
    pub(super) fn introduce(
        &self,
        tx: &Tx<'_>,
        newcomer: SessionId,
        file: &Location,
        places: &[(SessionId, LineRanges)],
    ) -> Result<Vec<String>> {
        let (topic, mut remarks) = (&format!("sharing {}", file.path), Vec::new());
        let own = places
            .iter()
            .find(|(who, _)| *who == newcomer)
            .map(|it| it.1.clone())
            .unwrap_or_default();
        for (other, lines) in places.iter().filter(|(who, _)| *who != newcomer) {
            if !marks::set(tx, newcomer, Mark::Told { about: *other, topic })? {
                continue;
            }
            let other = sessions::get(tx, *other)?;
            if other.is_live(&self.repo.room_dir()) {
                marks::set(tx, other.id, Mark::Told { about: newcomer, topic })?;
                inbox::notify(
                    tx,
                    other.id,
                    &notices::shares_file(&sessions::get(tx, newcomer)?, &file.path, &own),
                )?;
                remarks.push(notices::shares_file(&other, &file.path, lines));
            }
        }
        Ok(remarks)
    }
}
