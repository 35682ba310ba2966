//! The guard around an edit: claim or stop before it, and journal it after.

use super::Guard;
use super::decision::{Decision, Gate};
use super::stale_write::WriteCheck;
use super::survey::{SharedFile, Survey};
use crate::claims::Target;
use crate::claims::rules::Obstacle;
use crate::error::Result;
use crate::events::{self, Event};
use crate::git::Location;
use crate::ids::CallId;
use crate::journal::pending_edits::{self, EditApproval, NewPendingEdit, ToolOutcome};
use crate::journal::{self, Blob, EditSource, Snapshot, commands, known_edits};
use crate::room::Proposals;
use crate::room::claims::{Blocker, Overlaps, Wanted};
use crate::sessions;
use crate::sessions::marks::{self, Mark};
use crate::store::Tx;
use crate::{contract, notices};

/// How often an edit is reviewed again because others have edited its files meanwhile.
const MAX_REVIEWS: usize = 3;

/// A tool call that is about to change files.
#[derive(Clone, Copy)]
pub struct EditCall<'a> {
    pub id: &'a CallId,
    pub proposals: &'a Proposals,
    pub can_ask: bool,
    /// Is told of the stop that must stand if the hook fails or runs out of time.
    pub fallback: &'a dyn Fn(&Decision),
}

/// The verdict on an edit, and what was learned on the way to it.
#[derive(Default)]
pub struct EditReview {
    pub decision: Decision,
    survey: Survey,
    pub(super) writes: WriteCheck,
}

impl Guard<'_> {
    /// Whether claims stop an edit. It writes nothing, so it has an answer while the room is locked.
    pub fn review_edit(&self, call: EditCall<'_>) -> Result<EditReview> {
        let outside_worktree =
            self.outside_own_worktree(call.proposals.keys().filter(|file| !is_contract(file)))?;
        if !outside_worktree.is_empty() {
            return Ok(EditReview { decision: outside_worktree.into(), ..EditReview::default() });
        }
        let (claims, db, targets) =
            (self.session.claims(), &self.room.store, &targets(call.proposals.keys()));
        let mut check = claims.check(db, Wanted::whole(targets))?;
        if check.line_holders().next().is_some() {
            (call.fallback)(&self.decide(check.blockers(), &WriteCheck::default(), call.can_ask));
        }
        let survey = self.survey(call.proposals, &check)?;
        if !survey.overlaps.is_empty() {
            check = claims.check(db, Wanted::lines(targets, &survey.overlaps))?;
        }
        let writes = self.check_writes(call.proposals, &survey)?;
        let decision = self.decide(claims.standing_blockers(&check), &writes, call.can_ask);
        Ok(EditReview { decision, survey, writes })
    }

    /// Rules on an edit, and claims its files: all of them, or none.
    pub fn before_edit(&self, call: EditCall<'_>, review: EditReview) -> Result<Decision> {
        if review.decision.outside_worktree.is_empty() {
            self.announce(call, review, EditSource::Tool)
        } else {
            Ok(review.decision)
        }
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

    pub(super) fn announce(
        &self,
        call: EditCall<'_>,
        mut review: EditReview,
        source: EditSource,
    ) -> Result<Decision> {
        let files = &call.proposals.keys().cloned().collect::<Vec<_>>();
        if files.is_empty() {
            return Ok(Decision::default());
        }
        self.session.recorder().finish_edits_of(files)?;
        let mut reviews_left = MAX_REVIEWS;
        let mut decision = loop {
            let mut before = Vec::new();
            for file in files {
                let content = self.room.snapshot(file)?;
                self.catch_up(file, &content, &review.survey)?;
                before.push(self.room.blob_of(file, &content)?);
            }
            if let Some(decision) =
                self.claim_or_stop(call, &review, source, &before, reviews_left > 0)?
            {
                break decision;
            }
            (review, reviews_left) = (self.review_edit(call)?, reviews_left - 1);
            (call.fallback)(&review.decision);
        };
        if decision.gate == Gate::Open {
            for file in files {
                decision.remarks.extend(self.work_left_in(file)?);
                let is_a_copy = is_contract(file)
                    && (file.checkout != self.room.repo.leading_checkout()
                        || self.room.is_guest()?);
                decision.remarks.extend(is_a_copy.then(notices::contract_copy));
            }
            decision.remarks.extend(self.session.sharing().decisions_about(files)?);
        }
        Ok(decision)
    }

    /// Journals what others have done to the file and no hook has yet seen. This edit would hide it.
    fn catch_up(&self, file: &Location, now: &Snapshot, survey: &Survey) -> Result<()> {
        let db = &self.room.store;
        if survey.files.iter().any(|shared| shared.file == *file) {
            self.session.recorder().finish_others_edits(file, now)?;
        }
        let newest = journal::newest(db, file)?;
        if commands::running_in(db, &file.checkout.id)?.iter().any(|it| it.after.may_write_anything)
            && newest.as_ref().is_none_or(|newest| newest.after != now.version)
        {
            self.room.checkpoints().take(&file.checkout)?;
        }
        self.session.claims().follow_rename(file, now, newest.as_ref())
    }

    /// Unless the call is stopped, claims its files and keeps what each holds `before` it. Gives `None`
    /// if it `may_retry`, and the review is out of date.
    fn claim_or_stop(
        &self,
        call: EditCall<'_>,
        EditReview { survey, writes, .. }: &EditReview,
        source: EditSource,
        before: &[Blob],
        may_retry: bool,
    ) -> Result<Option<Decision>> {
        let (room, session) = (self.room, self.session.id);
        let heads: Vec<_> =
            call.proposals.keys().map(|it| room.repo.head(&it.checkout.id).commit).collect();
        let (blobs, more_blobs) = before.split_at(Blob::batch_length(before));
        if !more_blobs.is_empty() {
            room.write_with_blobs(more_blobs, |_| Ok(()))?;
        }
        let targets = targets(call.proposals.keys());
        self.session.claims().check_and_decide(
            Wanted::lines(&targets, &survey.overlaps),
            |tx, check| {
                if may_retry && self.is_outdated(survey, tx, call.proposals, check)? {
                    return Ok(None);
                }
                let mut decision = self.decide(check.blockers(), writes, call.can_ask);
                self.record_edit_verdict(tx, &decision, writes)?;
                if decision.gate == Gate::Closed {
                    return Ok(Some(decision));
                }
                if decision.gate == Gate::Open {
                    decision.remarks = check.override_conflicts(tx)?;
                }
                blobs.iter().try_for_each(|blob| blob.store(tx))?;
                for (((file, proposal), before), head) in
                    call.proposals.iter().zip(before).zip(&heads)
                {
                    let target = Target::file(file);
                    let is_asked = decision.gate == Gate::Ask
                        && decision.blockers.iter().any(|blocker| blocker.wanted == target);
                    if !is_asked && room.claims_by_editing(file) {
                        check.hold_for_edit(tx, &target)?;
                    }
                    let approval =
                        if is_asked { EditApproval::Asked } else { EditApproval::Cleared };
                    let (call, before, head) = (call.id, before.version, head.as_ref());
                    let edit = NewPendingEdit {
                        session,
                        call,
                        file,
                        source,
                        approval,
                        proposal,
                        before,
                        head,
                    };
                    pending_edits::begin(tx, &edit)?;
                }
                for SharedFile { file, lines, places, .. } in &survey.files {
                    pending_edits::mark_shared(tx, file)?;
                    lines.iter().try_for_each(|lines| lines.keep(tx, file))?;
                    if decision.blockers.is_empty() {
                        decision.remarks.extend(room.introduce(tx, session, file, places)?);
                    }
                }
                Ok(Some(decision))
            },
        )
    }

    fn decide(&self, blockers: Vec<Blocker>, writes: &WriteCheck, can_ask: bool) -> Decision {
        let gate = match &writes.stale[..] {
            [_, ..] if blockers.is_empty() => Gate::on(self.room.settings.on_conflict, false),
            _ => self.gate_for(&blockers, can_ask),
        };
        Decision { gate, blockers, stale_writes: writes.stale.clone(), ..Decision::default() }
    }

    /// Logs any stop. A stale write is stopped only once, unless a claim would stop it again anyway.
    pub(super) fn record_edit_verdict(
        &self,
        tx: &Tx<'_>,
        decision: &Decision,
        writes: &WriteCheck,
    ) -> Result<()> {
        let me = self.session.id;
        if decision.gate != Gate::Open {
            decision.blockers.iter().try_for_each(|blocker| blocker.record_stop(tx, me))?;
            for stale in decision.stale_writes.iter().filter(|_| decision.blockers.is_empty()) {
                events::record(
                    tx,
                    me,
                    &Event::Stopped { target: stale.path.to_string(), holder: stale.author_id },
                )?;
            }
        }
        if decision.gate == Gate::Open
            || decision.blockers.iter().all(|it| it.obstacle == Obstacle::IdleWork)
        {
            writes
                .checked
                .iter()
                .try_for_each(|(file, edit)| known_edits::set(tx, me, file, *edit))?;
        }
        Ok(())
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
        let check = self.session.claims().check(tx, Wanted::lines(&wanted, &Overlaps::new()))?;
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
pub(super) fn targets<'a>(files: impl Iterator<Item = &'a Location>) -> Vec<Target> {
    files.filter(|file| !is_contract(file)).map(Target::file).collect()
}
