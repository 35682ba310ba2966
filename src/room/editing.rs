//! The guard around an edit: claim or stop before it, and journal it after.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Decision, Gate, Member, Room, notices};
use crate::agents::{CallId, Touch};
use crate::claims::Target;
use crate::claims::rules::{Insistence, Obstacle};
use crate::error::Result;
use crate::git::Location;
use crate::journal::flights::{self, Clearance, Flight, NewFlight, Outcome};
use crate::sessions::marks::{self, Mark};
use crate::store::Tx;
use crate::{contract, files, journal, sessions};

impl Room {
    /// The files that a tool touches. Those outside the repository are none of Huddle's business.
    pub fn locate(&self, touches: &[Touch], cwd: &Path) -> Vec<Location> {
        let located = touches.iter().filter_map(|touch| self.repo.locate(&touch.resolve(cwd)));
        let distinct: BTreeSet<_> =
            located.filter(|file| !files::is_folder(&file.absolute())).collect();
        distinct.into_iter().collect()
    }
}

impl Member<'_> {
    /// Rules on a tool call that is about to change `files`: all of them, or none.
    pub fn before_edit(
        &self,
        call: &CallId,
        files: &[Location],
        can_ask: bool,
    ) -> Result<Decision> {
        if files.is_empty() {
            return Ok(Decision::default());
        }
        let strays = self.strays(files.iter().filter(|file| !is_contract(file)))?;
        if !strays.is_empty() {
            return Ok(strays.into());
        }
        self.land_edits(|flight| files.iter().any(|file| flight.is_for(file)), Outcome::Unknown)?;
        let snapshots =
            files.iter().map(|file| self.room.snapshot(file)).collect::<Result<Vec<_>>>()?;
        let wanted: Vec<Target> =
            files.iter().filter(|file| !is_contract(file)).map(Target::file).collect();

        let mut decision = self.contest(&wanted, Insistence::None, |tx, contest| {
            let blockers = contest.blockers();
            let needs_take_over =
                blockers.iter().any(|blocker| blocker.obstacle == Obstacle::IdleClaim);
            let gate = if blockers.is_empty() {
                Gate::Open
            } else {
                Gate::on(self.room.settings.on_conflict, can_ask && !needs_take_over)
            };
            let remarks = if gate == Gate::Open {
                contest.prevail(tx)?
            } else {
                contest.record_stop(tx).map(|()| Vec::new())?
            };
            for (file, before) in files.iter().zip(&snapshots).filter(|_| gate != Gate::Closed) {
                let target = Target::file(file);
                let is_contested =
                    gate == Gate::Ask && blockers.iter().any(|blocker| blocker.wanted == target);
                if !is_contested && self.claims_by_editing(file) {
                    contest.hold_for_edit(tx, &target)?;
                }
                let clearance = if is_contested { Clearance::Asked } else { Clearance::Cleared };
                let head = self.room.repo.head(&file.checkout.id).commit;
                flights::begin(
                    tx,
                    &NewFlight { session: self.id(), call, file, clearance, before, head },
                )?;
            }
            Ok(Decision { gate, blockers, remarks, ..Decision::default() })
        })?;

        for file in files.iter().filter(|_| decision.gate == Gate::Open) {
            decision.remarks.extend(self.work_left_in(file)?);
            let is_a_copy = is_contract(file) && file.checkout != self.room.repo.leading_checkout();
            decision.remarks.extend(is_a_copy.then(notices::contract_copy));
        }
        if decision.gate == Gate::Open {
            decision.remarks.extend(self.decisions_about(files)?);
        }
        Ok(decision)
    }

    /// Journals what these tool calls changed.
    pub fn after_tools(&self, calls: &[CallId], outcome: Outcome) -> Result<()> {
        self.land_edits(|flight| calls.contains(&flight.call), outcome)?;
        self.finish_commands(|call| calls.contains(call), outcome)
    }

    /// Journals what is still under way, for a session whose turn is over.
    pub(super) fn after_all_tools(&self) -> Result<()> {
        self.land_edits(|_| true, Outcome::Unknown)?;
        self.finish_commands(|_| true, Outcome::Unknown)
    }

    fn land_edits(&self, is_over: impl Fn(&Flight) -> bool, outcome: Outcome) -> Result<()> {
        let mut landing = Vec::new();
        for flight in flights::of(self.store(), self.id())?.into_iter().filter(is_over) {
            let file = self
                .room
                .repo
                .checkout(&flight.checkout)
                .map(|checkout| checkout.at(flight.path.clone()));
            let found = file.and_then(|file| Some((self.room.snapshot(&file).ok()?, file)));
            landing.push((flight, found));
        }
        if landing.is_empty() {
            return Ok(());
        }
        self.store().write(|tx| {
            for (flight, found) in &landing {
                let Some((now, file)) = found else {
                    flight.cancel(tx)?;
                    continue;
                };
                flight.land(tx, file, now, outcome)?;
                if flight.clearance == Clearance::Asked && outcome == Outcome::Ran {
                    self.take_with_consent(tx, file)?;
                }
            }
            Ok(())
        })
    }

    /// The edit has run, so the person said yes, and the claim moves.
    fn take_with_consent(&self, tx: &Tx<'_>, file: &Location) -> Result<()> {
        let wanted = [Target::file(file)];
        let contest = self.judge(tx, &wanted, Insistence::None)?;
        contest.prevail(tx)?;
        if self.claims_by_editing(file) { contest.hold_for_edit(tx, &wanted[0]) } else { Ok(()) }
    }

    /// Git-ignored files are claimed too, which spares each edit a run of git: such a claim
    /// lapses before anyone can see it or be stopped by it.
    fn claims_by_editing(&self, file: &Location) -> bool {
        !is_contract(file) && !self.room.settings.is_shared(&file.path)
    }

    /// Says, once, that a file holds the uncommitted work of a session that has ended.
    fn work_left_in(&self, file: &Location) -> Result<Option<String>> {
        let db = self.store();
        let Some(last) = journal::latest(db, file)?.filter(|edit| edit.session != self.id()) else {
            return Ok(None);
        };
        let editor = sessions::get(db, last.session)?;
        let told = Mark::Told { about: editor.id, topic: &format!("left {}", file.path) };
        let is_news = !self.room.is_still_there(&editor)?
            && !marks::has(db, self.id(), told)?
            && file.is_dirty().unwrap_or(false)
            && self.room.ownership().owner(file)? == editor.id
            && db.write(|tx| marks::set(tx, self.id(), told))?;
        Ok(is_news.then(|| notices::left_behind(&editor, &file.path)))
    }
}

fn is_contract(file: &Location) -> bool {
    file.path.as_str() == contract::FILE_NAME
}
