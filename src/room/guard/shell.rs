//! The guard around a shell command: stop what would take others' work, and save what it would
//! destroy.

use std::path::{Path, PathBuf};

use super::Guard;
use super::backup::FileImpact;
use super::decision::{Decision, Gate, Objection, Unsaved};
use super::git::GitImpact;
use crate::error::Result;
use crate::events::{self, Event};
use crate::git::Location;
use crate::ids::CallId;
use crate::journal::commands::{self, AfterCommand};
use crate::journal::pending_edits::{self, EditApproval, NewPendingEdit};
use crate::notes::inbox;
use crate::sessions::marks::{self, Mark};
use crate::shell::{Harm, Script, Threat};
use crate::sys::files;
use crate::{notices, text};

/// What a session has been stopped from, once it has heard of an idle one's files at `git add`.
const COMMITTING_STAGED: &str = "committing what is staged";

pub struct ShellCall<'a> {
    pub id: &'a CallId,
    /// Stands for the command's text, which may hold a secret and so is not stored.
    pub fingerprint: &'a str,
    pub cwd: &'a Path,
    pub script: &'a Script,
    pub can_ask: bool,
}

impl Guard<'_> {
    /// Rules on a command. Before work that may outlast the hook, `if_cut_short` is given the
    /// decision that must then stand.
    pub fn before_command(
        &self,
        call: &ShellCall<'_>,
        if_cut_short: impl FnOnce(Decision),
    ) -> Result<Decision> {
        let locate = |folder: &PathBuf| self.room.repo.locate(&files::resolve(folder));
        let outside_worktree = self.outside_own_worktree(
            &call.script.git_folders.iter().filter_map(locate).collect::<Vec<_>>(),
        )?;
        if !outside_worktree.is_empty() {
            return Ok(outside_worktree.into());
        }
        if !call.script.is_destructive() {
            return self.decide(call, false);
        }
        // Marked first, so that the repeat passes however this attempt ends.
        let attempt = Mark::Unsaved(call.fingerprint);
        let is_first_try = self.room.store.write(|tx| marks::set(tx, self.session.id, attempt))?;
        if is_first_try {
            if_cut_short(Unsaved::TooSlow.into());
        }
        let decision = match self.decide(call, is_first_try) {
            Err(error) if is_first_try => Unsaved::Failed(error.message).into(),
            decided => decided?,
        };
        if decision.unsaved.is_none() && (is_first_try || decision.gate != Gate::Closed) {
            self.room.store.write(|tx| marks::clear(tx, self.session.id, attempt))?;
        }
        Ok(decision)
    }

    fn decide(&self, call: &ShellCall<'_>, must_save: bool) -> Result<Decision> {
        let git_impact = GitImpact::of(self.session, &call.script.git, call.cwd)?;

        let objections = self.not_overridden(call.fingerprint, &git_impact.objections)?;
        let mut gate = Gate::Open;
        if !objections.is_empty() {
            gate = Gate::on(self.room.settings.on_conflict, call.can_ask);
        }
        if gate != Gate::Open {
            self.record_stop(call.fingerprint, &objections)?;
        }
        if gate == Gate::Closed {
            return Ok(Decision { gate, objections, ..Decision::default() });
        }

        let file_impact = FileImpact::of(call.script, self.room)?;
        let too_large = self.back_up(&git_impact, &file_impact)?;
        if must_save && !too_large.is_empty() {
            return Ok(Unsaved::TooLarge(too_large).into());
        }

        let changed: Vec<Location> = file_impact.changed.iter().cloned().collect();
        let edit = self.before_edit(call.id, &changed, call.can_ask)?;
        let decision = Decision { gate: gate.max(edit.gate), objections, ..edit };
        if decision.gate != Gate::Closed {
            self.begin_discards(call.id, git_impact.discarded.difference(&file_impact.changed))?;
            self.begin_command(call, &git_impact.objections, decision.gate)?;
        }
        Ok(decision)
    }

    /// The objections that the session has not got past by insisting.
    fn not_overridden(&self, command: &str, objections: &[Objection]) -> Result<Vec<Objection>> {
        let mut standing = Vec::new();
        for objection in objections {
            let was_stopped = |doing| {
                marks::has(
                    &self.room.store,
                    self.session.id,
                    Mark::Stopped { by: objection.owner.id, doing },
                )
            };
            let is_repeat = was_stopped(command)?
                || objection.threat == Threat::Work(Harm::Commit)
                    && was_stopped(COMMITTING_STAGED)?;
            if !(objection.yields && is_repeat) {
                standing.push(objection.clone());
            }
        }
        Ok(standing)
    }

    fn record_stop(&self, command: &str, objections: &[Objection]) -> Result<()> {
        self.room.store.write(|tx| {
            for Objection { threat, owner, files, yields, .. } in objections {
                // Staging and then committing is one intention, and costs one stop.
                let follow_up = (*threat == Threat::Work(Harm::Stage)).then_some(COMMITTING_STAGED);
                for doing in [command].into_iter().chain(follow_up).filter(|_| *yields) {
                    marks::set(tx, self.session.id, Mark::Stopped { by: owner.id, doing })?;
                }
                let stop = Event::Stopped { target: text::list(files, 10), holder: owner.id };
                events::record(tx, self.session.id, &stop)?;
            }
            Ok(())
        })
    }

    /// What git discards is journalled as the session's edit, so that it can be undone.
    fn begin_discards<'f>(
        &self,
        call: &CallId,
        files: impl Iterator<Item = &'f Location>,
    ) -> Result<()> {
        let (session, approval) = (self.session.id, EditApproval::Cleared);
        self.room.store.write(|tx| {
            for file in files {
                let before = &self.room.snapshot(file)?;
                let head = self.room.repo.head(&file.checkout.id).commit;
                pending_edits::begin(
                    tx,
                    &NewPendingEdit { session, call, file, approval, before, head },
                )?;
            }
            Ok(())
        })
    }

    /// Sets up what is to be done when the command is over, and tells those whom it `overrides`.
    fn begin_command(
        &self,
        call: &ShellCall<'_>,
        overrides: &[Objection],
        gate: Gate,
    ) -> Result<()> {
        let (script, here) = (call.script, self.room.repo.here());
        let mut after = AfterCommand {
            checkout: here.id.clone(),
            head: self.room.repo.head(&here.id).commit,
            is_watched: script.is_opaque,
            may_move_head: script.may_move_head,
            ..AfterCommand::default()
        };
        if after.is_watched {
            self.session.recorder().watch_held_files()?;
        }
        if after.may_move_head {
            self.session.recorder().announce_head()?;
        }
        if script.pushes_stash() {
            after.stash = Some(here.stashed_commits()?);
        }
        self.room.store.write(|tx| {
            for objection in overrides {
                let notice = notices::went_ahead(self.session, objection.threat, &objection.files);
                match gate {
                    Gate::Open => inbox::notify(tx, objection.owner.id, &notice)?,
                    Gate::Ask | Gate::Closed => after.notices.push((objection.owner.id, notice)),
                }
            }
            commands::begin(tx, self.session.id, call.id, &after)
        })
    }
}
