//! Whose work a dirty file holds, as a verdict on a git command needs to know it.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::Result;
use crate::git::Location;
use crate::ids::SessionId;
use crate::journal::attribution::Attribution;
use crate::room::Room;

/// Looks each file up once, however many parts of a command reach it.
pub(super) struct Owners<'a> {
    room: &'a Room,
    /// The changes of commands that are still running, which the journal does not have yet.
    unsaved: BTreeMap<Location, Attribution>,
    known: BTreeMap<Location, FileOwners>,
}

pub(super) struct FileOwners {
    /// Whose the file is: one session, or where that is unsure, each that it may be.
    pub owners: BTreeSet<SessionId>,
    /// Whose work a commit of the whole file would take. Where claims are by file, the owners'.
    pub committers: BTreeSet<SessionId>,
    /// Everyone who has work in it.
    pub authors: BTreeSet<SessionId>,
}

impl<'a> Owners<'a> {
    pub fn new(room: &'a Room, unsaved: Vec<(Location, Attribution)>) -> Self {
        Self { room, unsaved: unsaved.into_iter().collect(), known: BTreeMap::new() }
    }

    pub fn of<'f>(&mut self, dirty: &'f [Location]) -> Result<Vec<(&'f Location, &FileOwners)>> {
        let by_line = self.room.claims_by_line()?;
        let unknown = dirty.iter().filter(|file| !self.known.contains_key(file));
        for (file, work) in self.room.ownership().work(unknown)? {
            let (mut owners, mut authors) = (work.possible_owners(), work.rightful_authors());
            if let Some(author) = self.unsaved.get(file) {
                owners.extend(author.suspects().iter().copied().chain([author.session()]));
            }
            authors.extend(&owners);
            let committers = if by_line && work.lines.is_some() {
                &work.authors() | &owners
            } else {
                owners.clone()
            };
            self.known.insert(file.clone(), FileOwners { owners, committers, authors });
        }
        Ok(dirty.iter().map(|file| (file, &self.known[file])).collect())
    }
}
