//! Which of a file's holders a command's change has hurt.

use std::cell::Cell;

use crate::claims::{Claim, Origin};
use crate::error::Result;
use crate::git::Location;
use crate::ids::SessionId;
use crate::journal::{FileVersion, Snapshot};
use crate::lines::{LineRanges, TouchedLine, Writer};
use crate::room::Room;

/// Each takes git, so in one checkpoint any further file counts as changed for all its holders.
const MAX_WOVEN_FILES: usize = 8;

/// How a change stands to the other sessions that hold its file.
#[derive(Default)]
pub(super) struct Encounter {
    pub hurt: Vec<SessionId>,
    /// Whether it has only changed the layout of their lines, or of the rest.
    pub is_formatting: bool,
    /// If it has hurt nobody: where the lines of each are, its own session's included.
    pub places: Vec<(SessionId, LineRanges)>,
}

pub(super) struct Holders<'a> {
    room: &'a Room,
    woven_files: Cell<usize>,
}

impl<'a> Holders<'a> {
    pub fn new(room: &'a Room) -> Self {
        Self { room, woven_files: Cell::new(0) }
    }

    /// `others` are the claims of sessions other than the command's.
    pub(super) fn encounter(
        &self,
        session: SessionId,
        file: &Location,
        (before, now): (Option<FileVersion>, &Snapshot),
        others: &[&Claim],
    ) -> Result<Encounter> {
        let holders: Vec<SessionId> = others.iter().map(|claim| claim.session).collect();
        let all_hurt = Encounter { hurt: holders.clone(), ..Encounter::default() };
        if others.first().is_none_or(|claim| claim.origin != Origin::Automatic)
            || self.woven_files.replace(self.woven_files.get() + 1) >= MAX_WOVEN_FILES
            || !self.room.claims_by_line()?
        {
            return Ok(all_hurt);
        }
        let lines =
            self.room.ownership().lines(file, &Snapshot::load(&self.room.store, before)?, &[])?;
        let Some((mut weave, content)) = lines.map(|it| it.weave).zip(now.version.and(now.lines()))
        else {
            return Ok(all_hurt);
        };
        let own_before = weave.view(&[session]);
        let laid_out = weave.clone().change(Writer::Tool(session), content);
        let touched = weave.change(Writer::Program(session), content);
        let among = |lines: &[TouchedLine]| -> Vec<SessionId> {
            holders
                .iter()
                .copied()
                .filter(|it| lines.iter().any(|line| line.author == *it))
                .collect()
        };
        let mut encounter = Encounter { hurt: among(&touched), ..Encounter::default() };
        if encounter.hurt.is_empty()
            && (!among(&laid_out).is_empty() || weave.view(&[session]) == own_before)
        {
            (encounter.hurt, encounter.is_formatting) = (holders, true);
        } else if encounter.hurt.is_empty() {
            let places = holders.iter().chain([&session]).map(|who| (*who, weave.lines_of(*who)));
            encounter.places = places.filter(|it| !it.1.is_empty()).collect();
        }
        Ok(encounter)
    }
}
