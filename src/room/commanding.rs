//! The guard around a shell command: stop what would take others' work, and save what it would
//! destroy.

use std::path::{Path, PathBuf};

use super::decision::{Decision, Gate, Objection, Threat, Unsaved};
use super::git_guard::Survey;
use super::saving::Footprint;
use super::{Member, notices};
use crate::agents::CallId;
use crate::error::Result;
use crate::events::{self, Event};
use crate::git::Location;
use crate::journal::commands::{self, Command, Sequel};
use crate::journal::flights::{self, Clearance, NewFlight, Outcome};
use crate::notes::inbox;
use crate::sessions::heads;
use crate::sessions::marks::{self, Mark};
use crate::shell::{Harm, Script};
use crate::{files, text};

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

impl Member<'_> {
    /// Rules on a command. Before work that may outlast the hook, `if_cut_short` is given the
    /// decision that must then stand.
    pub fn before_command(
        &self,
        call: &ShellCall<'_>,
        if_cut_short: impl FnOnce(Decision),
    ) -> Result<Decision> {
        let locate = |folder: &PathBuf| self.room.repo.locate(&files::resolve(folder));
        let strays =
            self.strays(&call.script.git_folders.iter().filter_map(locate).collect::<Vec<_>>())?;
        if !strays.is_empty() {
            return Ok(strays.into());
        }
        if !call.script.is_destructive() {
            return self.rule_on(call, false);
        }
        // Marked first, so that the repeat passes however this attempt ends.
        let attempt = Mark::Unsaved(call.fingerprint);
        let is_first_try = self.store().write(|tx| marks::set(tx, self.id(), attempt))?;
        if is_first_try {
            if_cut_short(Unsaved::TooSlow.into());
        }
        let decision = match self.rule_on(call, is_first_try) {
            Err(error) if is_first_try => Unsaved::Failed(error.message).into(),
            decided => decided?,
        };
        if decision.unsaved.is_none() && (is_first_try || decision.gate != Gate::Closed) {
            self.store().write(|tx| marks::clear(tx, self.id(), attempt))?;
        }
        Ok(decision)
    }

    fn rule_on(&self, call: &ShellCall<'_>, must_save: bool) -> Result<Decision> {
        let survey = Survey::of(self, &call.script.git, call.cwd)?;

        let objections = self.standing(call.fingerprint, &survey.objections)?;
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

        let footprint = Footprint::of(call.script, self.room)?;
        let too_large = self.save(&survey, &footprint)?;
        if must_save && !too_large.is_empty() {
            return Ok(Unsaved::TooLarge(too_large).into());
        }

        let changed: Vec<Location> = footprint.changed.iter().cloned().collect();
        let edit = self.before_edit(call.id, &changed, call.can_ask)?;
        let decision = Decision { gate: gate.max(edit.gate), objections, ..edit };
        if decision.gate != Gate::Closed {
            self.announce_discards(call.id, survey.discarded.difference(&footprint.changed))?;
            self.begin_command(call, &survey.objections, decision.gate)?;
        }
        Ok(decision)
    }

    /// The objections that the session has not got past by insisting.
    fn standing(&self, command: &str, objections: &[Objection]) -> Result<Vec<Objection>> {
        let mut standing = Vec::new();
        for objection in objections {
            let was_stopped = |doing| {
                marks::has(self.store(), self.id(), Mark::Stopped { by: objection.owner.id, doing })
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
        self.store().write(|tx| {
            for Objection { threat, owner, files, yields, .. } in objections {
                // Staging and then committing is one intention, and costs one stop.
                let follow_up = (*threat == Threat::Work(Harm::Stage)).then_some(COMMITTING_STAGED);
                for doing in [command].into_iter().chain(follow_up).filter(|_| *yields) {
                    marks::set(tx, self.id(), Mark::Stopped { by: owner.id, doing })?;
                }
                let stop = Event::Stopped { target: text::list(files, 10), holder: owner.id };
                events::record(tx, self.id(), &stop)?;
            }
            Ok(())
        })
    }

    /// What git discards is journalled as the session's edit, so that it can be undone.
    fn announce_discards<'f>(
        &self,
        call: &CallId,
        files: impl Iterator<Item = &'f Location>,
    ) -> Result<()> {
        let (session, clearance) = (self.id(), Clearance::Cleared);
        self.store().write(|tx| {
            for file in files {
                let before = &self.room.snapshot(file)?;
                let head = self.room.repo.head(&file.checkout.id).commit;
                flights::begin(tx, &NewFlight { session, call, file, clearance, before, head })?;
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
        let mut sequel = Sequel {
            checkout: here.id.clone(),
            head: self.room.repo.head(&here.id).commit,
            is_watched: script.is_opaque,
            may_move_head: script.may_move_head,
            ..Sequel::default()
        };
        if sequel.is_watched {
            self.sight_held_files()?;
        }
        if sequel.may_move_head {
            self.announce_head()?;
        }
        if script.pushes_stash() {
            sequel.stash = Some(here.stashed_commits()?);
        }
        self.store().write(|tx| {
            for objection in overrides {
                let notice = notices::went_ahead(&self.session, objection);
                match gate {
                    Gate::Open => inbox::notify(tx, objection.owner.id, &notice)?,
                    Gate::Ask | Gate::Closed => sequel.notices.push((objection.owner.id, notice)),
                }
            }
            commands::begin(tx, self.id(), call.id, &sequel)
        })
    }

    /// Follows up the session's shell commands that are over.
    pub(super) fn finish_commands(
        &self,
        is_over: impl Fn(&CallId) -> bool,
        outcome: Outcome,
    ) -> Result<()> {
        let running = commands::of(self.store(), self.id())?;
        running
            .iter()
            .filter(|command| is_over(&command.call))
            .try_for_each(|command| self.finish_command(command, outcome))
    }

    fn finish_command(&self, command: &Command, outcome: Outcome) -> Result<()> {
        let Sequel { is_watched, may_move_head, stash, notices, .. } = &command.sequel;
        let checkout = self.room.repo.checkout(&command.sequel.checkout);
        let mut pushed = Vec::new();
        if let (Some(earlier), Some(checkout)) = (stash, &checkout) {
            pushed = checkout.stashed_commits().unwrap_or_default();
            pushed.retain(|commit| !earlier.contains(commit));
        }
        let was_running = self.store().write(|tx| {
            if !commands::end(tx, self.id(), &command.call)? {
                return Ok(false);
            }
            for commit in &pushed {
                marks::set(tx, self.id(), Mark::Stashed(commit))?;
            }
            if *may_move_head {
                let own = &self.session.checkout;
                heads::set(tx, self.id(), own, &self.room.repo.head(own))?;
            }
            for (owner, notice) in notices.iter().filter(|_| outcome == Outcome::Ran) {
                inbox::notify(tx, *owner, notice)?;
            }
            Ok(true)
        })?;
        match checkout {
            Some(checkout) if was_running && *is_watched => self.notice_changes(command, &checkout),
            _ => Ok(()),
        }
    }
}
