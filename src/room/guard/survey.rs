//! Works out how an edit stands to the lines that others hold in its files.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::Guard;
use crate::claims::Target;
use crate::error::Result;
use crate::git::Location;
use crate::ids::SessionId;
use crate::journal::pending_edits::{self, EditApproval, PendingEdit};
use crate::journal::{self, EditId, FileLines, Snapshot};
use crate::lines::{self, LineRanges, Proposal, Writer};
use crate::room::Proposals;
use crate::room::claims::{ClaimCheck, Overlap, Overlaps};
use crate::store::{Db, Tx};

/// How long an edit waits for others that are under way in its files.
const PAUSE: Duration = Duration::from_millis(300);
const POLL: Duration = Duration::from_millis(10);
/// An edit that has been pending for longer waits for the person, or will never run.
const UNDER_WAY: Duration = Duration::from_secs(3);

/// The files of one call that others hold lines of. It is made without the write lock, and so is
/// checked under it.
#[derive(Default)]
pub(super) struct Survey {
    pub overlaps: Overlaps,
    pub files: Vec<SharedFile>,
}

pub(super) struct SharedFile {
    pub file: Location,
    progress: Progress,
    /// Absent if the edit counts as one of the whole file, or has needed no weave.
    pub lines: Option<FileLines>,
    /// Where each author's lines will be, this session's included.
    pub places: Vec<(SessionId, LineRanges)>,
}

/// The file's last edit, and others' pending ones.
type Progress = (Option<EditId>, Vec<i64>);

impl Guard<'_> {
    pub(super) fn survey(&self, proposals: &Proposals, check: &ClaimCheck<'_>) -> Result<Survey> {
        let (mut survey, until) = (Survey::default(), Instant::now() + PAUSE);
        let held: BTreeSet<SessionId> = check.line_holders().map(|(_, holder)| holder.id).collect();
        for (file, proposal) in proposals.iter().filter(|_| !held.is_empty()) {
            let target = Target::file(file);
            let holders = check.line_holders().filter(|(it, _)| **it == target).map(|it| it.1.id);
            let holders: Vec<SessionId> = holders.collect();
            if holders.is_empty() || *proposal == Proposal::Unknown {
                continue;
            }
            self.wait_for_edits_of(file, until)?;
            let (shared, overlaps) = self.survey_file(file, proposal, &holders)?;
            survey
                .overlaps
                .extend(holders.iter().map(|holder| (target.clone(), *holder)).zip(overlaps));
            survey.files.push(shared);
        }
        Ok(survey)
    }

    /// Whether somebody has come into one of the files, or edited it, since the survey.
    pub(super) fn is_outdated(
        &self,
        survey: &Survey,
        tx: &Tx<'_>,
        proposals: &Proposals,
        check: &ClaimCheck<'_>,
    ) -> Result<bool> {
        let is_known = |target: &Target| {
            proposals
                .iter()
                .any(|(file, it)| *it != Proposal::Unknown && Target::file(file) == *target)
        };
        for (target, holder) in check.line_holders() {
            if !survey.overlaps.contains_key(&(target.clone(), holder.id)) && is_known(target) {
                return Ok(true);
            }
        }
        for SharedFile { file, progress, .. } in &survey.files {
            if self.progress(tx, file)? != *progress {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Gives an overlap for each of the `holders`.
    fn survey_file(
        &self,
        file: &Location,
        proposal: &Proposal,
        holders: &[SessionId],
    ) -> Result<(SharedFile, Vec<Overlap>)> {
        let (db, me) = (&self.room.store, self.session.id);
        let mut shared = SharedFile {
            file: file.clone(),
            progress: self.progress(db, file)?,
            lines: None,
            places: Vec::new(),
        };
        let now = self.room.snapshot(file)?;
        // Whatever is appended, it only adds lines.
        let stand_in =
            (*proposal == Proposal::Append(None)).then(|| Proposal::Append(Some("\n".into())));
        let outcome = stand_in
            .as_ref()
            .unwrap_or(proposal)
            .outcome(now.bytes())
            .filter(|it| lines::is_text(it));
        let Some(outcome) = outcome else {
            return Ok((shared, self.misfits(file, &now, proposal, holders)?));
        };
        // Most edits are far from the others' lines, and are by one who has met them before.
        if let Some(head) = self.room.repo.head(&file.checkout.id).commit
            && shared.progress.1.is_empty()
            && self.room.has_met(me, holders, file)?
            && journal::is_far_from_others(db, (file, &head), me, (&now, &outcome))?
        {
            return Ok((shared, vec![Overlap::None; holders.len()]));
        }
        shared.lines = self.room.ownership().lines(file, &now, &[])?;
        let Some(lines) = &shared.lines else {
            return Ok((shared, vec![Overlap::WholeFile; holders.len()]));
        };
        let mut next = lines.weave.clone();
        let touched = next.change(Writer::Tool(me), &outcome);
        let (pending, mut overlaps) = (self.others_pending(db, file)?, Vec::new());
        for &holder in holders {
            let numbers = touched.iter().filter(|it| it.author == holder).map(|it| it.number);
            let mut overlap = Some(numbers.collect::<LineRanges>())
                .filter(|it| !it.is_empty())
                .map(Overlap::Lines);
            for edit in pending.iter().filter(|edit| edit.session == holder) {
                overlap = overlap.or_else(|| overlap_with_pending(edit, &now, &outcome));
            }
            overlaps.push(overlap.unwrap_or(Overlap::None));
        }
        let is_there = |(who, lines): &(SessionId, LineRanges)| {
            *who == me || !lines.is_empty() || pending.iter().any(|edit| edit.session == *who)
        };
        shared.places = holders
            .iter()
            .chain([&me])
            .map(|who| (*who, next.lines_of(*who)))
            .filter(is_there)
            .collect();
        Ok((shared, overlaps))
    }

    /// For an edit that cannot be worked out. Most often a holder has changed the very lines that it
    /// names, since the session read them.
    fn misfits(
        &self,
        file: &Location,
        now: &Snapshot,
        proposal: &Proposal,
        holders: &[SessionId],
    ) -> Result<Vec<Overlap>> {
        let names_text = matches!(proposal, Proposal::Replace(_) | Proposal::Patch(_));
        let lines = if names_text && str::from_utf8(now.bytes()).is_ok() {
            self.room.ownership().lines(file, now, &[])?
        } else {
            None
        };
        let overlap = |holder: &SessionId| {
            let held = lines.as_ref().map(|it| it.weave.lines_of(*holder));
            held.filter(|it| !it.is_empty()).map_or(Overlap::WholeFile, Overlap::Misfit)
        };
        Ok(holders.iter().map(overlap).collect())
    }

    fn wait_for_edits_of(&self, file: &Location, until: Instant) -> Result<()> {
        let is_under_way = |edit: &PendingEdit| self.room.now().since(edit.at) < UNDER_WAY;
        while Instant::now() < until
            && self.others_pending(&self.room.store, file)?.iter().any(is_under_way)
        {
            std::thread::sleep(POLL);
        }
        Ok(())
    }

    fn others_pending(&self, db: &Db, file: &Location) -> Result<Vec<PendingEdit>> {
        let mut pending = pending_edits::on(db, file)?;
        pending.retain(|edit| {
            edit.session != self.session.id && edit.approval == EditApproval::Cleared
        });
        Ok(pending)
    }

    fn progress(&self, db: &Db, file: &Location) -> Result<Progress> {
        let last = journal::latest(db, file)?.filter(|edit| edit.session != self.session.id);
        Ok((
            last.map(|edit| edit.id),
            self.others_pending(db, file)?.iter().map(|edit| edit.id).collect(),
        ))
    }
}

/// The lines that an edit which has yet to run is about to change too.
fn overlap_with_pending(pending: &PendingEdit, now: &Snapshot, outcome: &[u8]) -> Option<Overlap> {
    let theirs = match &pending.proposal {
        Proposal::Unknown => return Some(Overlap::WholeFile),
        Proposal::Append(_) => return None,
        // It has run, so the weave has its lines.
        _ if pending.before(None) != now.version => return None,
        proposal => proposal.outcome(now.bytes()),
    };
    let Some(theirs) = theirs else { return Some(Overlap::WholeFile) };
    Some(lines::changed_by_both(now.bytes(), outcome, &theirs))
        .filter(|it| !it.is_empty())
        .map(Overlap::Lines)
}
