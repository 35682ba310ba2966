//! The guard around an edit: claim or stop before it, and journal it after.

use super::Guard;
use super::decision::{Decision, Gate};
use crate::claims::Target;
use crate::claims::rules::{Obstacle, Override};
use crate::error::Result;
use crate::git::Location;
use crate::ids::CallId;
use crate::journal;
use crate::journal::pending_edits::{self, EditApproval, NewPendingEdit, ToolOutcome};
use crate::sessions;
use crate::sessions::marks::{self, Mark};
use crate::store::Tx;
use crate::{contract, notices};

impl Guard<'_> {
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
        let outside_worktree =
            self.outside_own_worktree(files.iter().filter(|file| !is_contract(file)))?;
        if !outside_worktree.is_empty() {
            return Ok(outside_worktree.into());
        }
        self.session.recorder().finish_edits_of(files)?;
        let mut decision = self.claim_or_stop(call, files, can_ask)?;
        for file in files.iter().filter(|_| decision.gate == Gate::Open) {
            decision.remarks.extend(self.work_left_in(file)?);
            let is_a_copy = is_contract(file) && file.checkout != self.room.repo.leading_checkout();
            decision.remarks.extend(is_a_copy.then(notices::contract_copy));
        }
        if decision.gate == Gate::Open {
            decision.remarks.extend(self.session.sharing().decisions_about(files)?);
        }
        Ok(decision)
    }

    /// Journals what these tool calls changed.
    pub fn after_tools(&self, calls: &[CallId], outcome: ToolOutcome) -> Result<()> {
        self.session
            .recorder()
            .finish_calls(calls, outcome, |tx, file| self.take_with_consent(tx, file))
    }

    /// Unless the call is stopped, claims its files and keeps what each holds before it.
    fn claim_or_stop(&self, call: &CallId, files: &[Location], can_ask: bool) -> Result<Decision> {
        let (room, session) = (self.room, self.session.id);
        let snapshots = files.iter().map(|file| room.snapshot(file)).collect::<Result<Vec<_>>>()?;
        let wanted: Vec<Target> =
            files.iter().filter(|file| !is_contract(file)).map(Target::file).collect();
        self.session.claims().check_and_decide(&wanted, Override::None, |tx, check| {
            let blockers = check.blockers();
            let needs_take_over =
                blockers.iter().any(|blocker| blocker.obstacle == Obstacle::IdleClaim);
            let gate = if blockers.is_empty() {
                Gate::Open
            } else {
                Gate::on(room.settings.on_conflict, can_ask && !needs_take_over)
            };
            let remarks = if gate == Gate::Open {
                check.override_conflicts(tx)?
            } else {
                check.record_stop(tx).map(|()| Vec::new())?
            };
            for (file, before) in files.iter().zip(&snapshots).filter(|_| gate != Gate::Closed) {
                let target = Target::file(file);
                let is_asked =
                    gate == Gate::Ask && blockers.iter().any(|blocker| blocker.wanted == target);
                if !is_asked && self.claims_by_editing(file) {
                    check.hold_for_edit(tx, &target)?;
                }
                let approval = if is_asked { EditApproval::Asked } else { EditApproval::Cleared };
                let head = room.repo.head(&file.checkout.id).commit;
                let edit = NewPendingEdit { session, call, file, approval, before, head };
                pending_edits::begin(tx, &edit)?;
            }
            Ok(Decision { gate, blockers, remarks, ..Decision::default() })
        })
    }

    /// The edit has run, so the person said yes, and the claim moves.
    fn take_with_consent(&self, tx: &Tx<'_>, file: &Location) -> Result<()> {
        let wanted = [Target::file(file)];
        let check = self.session.claims().check(tx, &wanted, Override::None)?;
        check.override_conflicts(tx)?;
        if self.claims_by_editing(file) { check.hold_for_edit(tx, &wanted[0]) } else { Ok(()) }
    }

    /// Git-ignored files are claimed too, which spares each edit a run of git: such a claim
    /// lapses before anyone can see it or be stopped by it.
    fn claims_by_editing(&self, file: &Location) -> bool {
        !is_contract(file) && !self.room.settings.is_shared(&file.path)
    }

    /// Says, once, that a file holds the uncommitted work of a session that has ended.
    fn work_left_in(&self, file: &Location) -> Result<Option<String>> {
        let db = &self.room.store;
        let Some(last) = journal::latest(db, file)?.filter(|edit| edit.session != self.session.id)
        else {
            return Ok(None);
        };
        let editor = sessions::get(db, last.session)?;
        let told = Mark::Told { about: editor.id, topic: &format!("left {}", file.path) };
        let is_news = !self.room.sessions().confirm_live(&editor)?
            && !marks::has(db, self.session.id, told)?
            && file.is_dirty().unwrap_or(false)
            && self.room.ownership().owner(file)? == editor.id
            && db.write(|tx| marks::set(tx, self.session.id, told))?;
        Ok(is_news.then(|| notices::left_behind(&editor, &file.path)))
    }
}

fn is_contract(file: &Location) -> bool {
    file.path.as_str() == contract::FILE_NAME
}
