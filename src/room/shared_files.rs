//! Tells two sessions, once, that they are in the same file.

use super::Room;
use crate::error::Result;
use crate::git::Location;
use crate::ids::SessionId;
use crate::lines::LineRanges;
use crate::notes::inbox;
use crate::notices;
use crate::sessions::marks::{self, Mark};
use crate::sessions::{self, Session};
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
        let (topic, mut remarks) = (&topic_of(file), Vec::new());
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
                let newcomer = sessions::get(tx, newcomer)?;
                inbox::notify(tx, other.id, &introduction(tx, &other, &newcomer, file, &own)?)?;
                remarks.push(introduction(tx, &newcomer, &other, file, lines)?);
            }
        }
        Ok(remarks)
    }

    /// Whether [`Self::introduce`] would have nothing to say.
    pub(super) fn has_met(
        &self,
        session: SessionId,
        others: &[SessionId],
        file: &Location,
    ) -> Result<bool> {
        let topic = &topic_of(file);
        others.iter().try_fold(true, |has_met, &about| {
            Ok(has_met && marks::has(&self.store, session, Mark::Told { about, topic })?)
        })
    }
}

fn topic_of(file: &Location) -> String {
    format!("sharing {}", file.path)
}

fn introduction(
    tx: &Tx<'_>,
    listener: &Session,
    other: &Session,
    file: &Location,
    lines: &LineRanges,
) -> Result<String> {
    let place = notices::shares_file(other, &file.path, lines);
    let topic = &format!("how to share, on {}", other.task.as_deref().unwrap_or_default());
    let is_new = marks::set(tx, listener.id, Mark::Told { about: other.id, topic })?;
    Ok(if is_new { format!("{place} {}", notices::how_to_share(other)) } else { place })
}
