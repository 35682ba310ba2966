//! The guard around an edit: claim or stop before it, and journal it after.

use super::Guard;
use super::decision::{Decision, Gate};
use crate::claims::Target;
use crate::claims::rules::{Obstacle, Override};
use crate::error::Result;
use crate::git::Location;
use crate::ids::CallId;
use crate::journal::pending_edits::{self, EditApproval, NewPendingEdit, ToolOutcome};
use crate::journal::{self, Blob, EditSource, FileVersion, commands};
use crate::room::claims::Blocker;
use crate::sessions;
use crate::sessions::marks::{self, Mark};
use crate::store::Tx;
use crate::{contract, notices};

/// A tool call that is about to change files.
#[derive(Clone, Copy)]
pub struct EditCall<'a> {
    pub id: &'a CallId,
    pub files: &'a [Location],
    pub can_ask: bool,
}

impl Guard<'_> {
    /// Whether claims stop an edit. It writes nothing, so it has an answer while the room is locked.
    pub fn review_edit(&self, call: EditCall<'_>) -> Result<Decision> {
        let outside_worktree =
            self.outside_own_worktree(call.files.iter().filter(|file| !is_contract(file)))?;
        if !outside_worktree.is_empty() {
            return Ok(outside_worktree.into());
        }
        let blockers = self.session.claims().blockers(&targets(call.files))?;
        Ok(Decision {
            gate: self.gate_for(&blockers, call.can_ask),
            blockers,
            ..Decision::default()
        })
    }

    /// Rules on an edit, and claims its files: all of them, or none.
    pub fn before_edit(&self, call: EditCall<'_>) -> Result<Decision> {
        let outside_worktree =
            self.outside_own_worktree(call.files.iter().filter(|file| !is_contract(file)))?;
        if !outside_worktree.is_empty() {
            return Ok(outside_worktree.into());
        }
        self.announce(call, EditSource::Tool)
    }

    /// Journals what these tool calls changed.
    pub fn after_tools(&self, calls: &[CallId], outcome: ToolOutcome) -> Result<()> {
        let on_yes = |tx: &Tx<'_>, file: &Location| self.take_with_consent(tx, file);
        self.session.recorder().finish_calls(calls, outcome, on_yes)
    }

    /// Journals the commands whose end the agent never reports, now that they must be over.
    pub fn after_unreported_commands(&self) -> Result<()> {
        let running = commands::of(&self.room.store, self.session.id)?.into_iter();
        let calls: Vec<CallId> = running.map(|it| it.call).filter(CallId::is_without_end).collect();
        if calls.is_empty() { Ok(()) } else { self.after_tools(&calls, ToolOutcome::Ran) }
    }

    pub(super) fn announce(&self, call: EditCall<'_>, source: EditSource) -> Result<Decision> {
        let files = call.files;
        if files.is_empty() {
            return Ok(Decision::default());
        }
        self.session.recorder().finish_edits_of(files)?;
        let mut before = Vec::new();
        for file in files {
            let content = self.room.snapshot(file)?;
            self.catch_up_with_commands(file, content.version)?;
            before.push(self.room.blob_of(file, &content)?);
        }
        let mut decision = self.claim_or_stop(call, source, &before)?;
        if decision.gate == Gate::Open {
            for file in files {
                decision.remarks.extend(self.work_left_in(file)?);
                let is_a_copy =
                    is_contract(file) && file.checkout != self.room.repo.leading_checkout();
                decision.remarks.extend(is_a_copy.then(notices::contract_copy));
            }
            decision.remarks.extend(self.session.sharing().decisions_about(files)?);
        }
        Ok(decision)
    }

    /// A command that is still running may have changed the file. This edit would hide that.
    fn catch_up_with_commands(&self, file: &Location, now: Option<FileVersion>) -> Result<()> {
        let db = &self.room.store;
        if commands::running_in(db, &file.checkout.id)?.iter().any(|it| it.after.may_write_anything)
            && journal::newest(db, file)?.is_none_or(|newest| newest.after != now)
        {
            self.room.checkpoints().take(&file.checkout)?;
        }
        Ok(())
    }

    /// Unless the call is stopped, claims its files and keeps what each holds `before` it.
    fn claim_or_stop(
        &self,
        call: EditCall<'_>,
        source: EditSource,
        before: &[Blob],
    ) -> Result<Decision> {
        let (room, session) = (self.room, self.session.id);
        let heads: Vec<_> =
            call.files.iter().map(|it| room.repo.head(&it.checkout.id).commit).collect();
        let (blobs, more_blobs) = before.split_at(Blob::batch_length(before));
        if !more_blobs.is_empty() {
            room.write_with_blobs(more_blobs, |_| Ok(()))?;
        }
        self.session.claims().check_and_decide(&targets(call.files), Override::None, |tx, check| {
            let blockers = check.blockers();
            let gate = self.gate_for(&blockers, call.can_ask);
            let remarks = if gate == Gate::Open {
                check.override_conflicts(tx)?
            } else {
                check.record_stop(tx).map(|()| Vec::new())?
            };
            if gate == Gate::Closed {
                return Ok(Decision { gate, blockers, ..Decision::default() });
            }
            blobs.iter().try_for_each(|blob| blob.store(tx))?;
            for ((file, before), head) in call.files.iter().zip(before).zip(&heads) {
                let target = Target::file(file);
                let is_asked =
                    gate == Gate::Ask && blockers.iter().any(|blocker| blocker.wanted == target);
                if !is_asked && room.claims_by_editing(file) {
                    check.hold_for_edit(tx, &target)?;
                }
                let approval = if is_asked { EditApproval::Asked } else { EditApproval::Cleared };
                let (call, before, head) = (call.id, before.version, head.as_ref());
                let edit = NewPendingEdit { session, call, file, source, approval, before, head };
                pending_edits::begin(tx, &edit)?;
            }
            Ok(Decision { gate, blockers, remarks, ..Decision::default() })
        })
    }

    fn gate_for(&self, blockers: &[Blocker], can_ask: bool) -> Gate {
        if blockers.is_empty() {
            return Gate::Open;
        }
        let needs_take_over = blockers.iter().any(|it| it.obstacle == Obstacle::IdleClaim);
        Gate::on(self.room.settings.on_conflict, can_ask && !needs_take_over)
    }

    /// The edit has run, so the person said yes, and the claim moves.
    fn take_with_consent(&self, tx: &Tx<'_>, file: &Location) -> Result<()> {
        let wanted = [Target::file(file)];
        let check = self.session.claims().check(tx, &wanted, Override::None)?;
        check.override_conflicts(tx)?;
        if self.room.claims_by_editing(file) { check.hold_for_edit(tx, &wanted[0]) } else { Ok(()) }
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
            && self.room.ownership().work([file])?[file].owner() == editor.id
            && db.write(|tx| marks::set(tx, self.session.id, told))?;
        Ok(is_news.then(|| notices::left_behind(&editor, &file.path)))
    }
}

fn is_contract(file: &Location) -> bool {
    file.path.as_str() == contract::FILE_NAME
}

/// Anyone may edit the contract's file, so it is not among them.
pub(super) fn targets(files: &[Location]) -> Vec<Target> {
    files.iter().filter(|file| !is_contract(file)).map(Target::file).collect()
}
