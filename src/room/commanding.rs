//! The guard around a shell command: stop what would take others' work, and save what it would
//! destroy.

use std::collections::BTreeSet;
use std::path::Path;

use super::decision::{Decision, Gate, Objection, Threat, Unsaved};
use super::git_guard::Survey;
use super::{Member, notices};
use crate::agents::CallId;
use crate::error::Result;
use crate::events::{self, Event};
use crate::git::{Form, Location, RepoPath};
use crate::journal::commands::{self, Sequel};
use crate::journal::flights::{self, Clearance, NewFlight};
use crate::notes::inbox;
use crate::sessions::SessionId;
use crate::sessions::marks::{self, Mark};
use crate::shell::{Harm, Script, Tree};
use crate::time::Timestamp;
use crate::{files, journal, text};

/// Files are saved this many to a transaction, so that others get a turn, and so that a run that
/// is cut short keeps what it has saved.
const SAVED_AT_ONCE: usize = 50;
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
        let mut survey = Survey::of(self, &call.script.git, call.cwd)?;
        let notices = survey
            .objections
            .iter()
            .map(|objection| (objection.owner.id, notices::went_ahead(&self.session, objection)))
            .collect();
        let objections = self.standing(call.fingerprint, std::mem::take(&mut survey.objections))?;
        let gate = if objections.is_empty() {
            Gate::Open
        } else {
            Gate::on(self.room.settings.on_conflict, call.can_ask)
        };
        if gate != Gate::Open {
            self.record_stop(call.fingerprint, &objections)?;
        }
        if gate == Gate::Closed {
            return Ok(Decision { gate, objections, ..Decision::default() });
        }

        let (written, removed) = self.files_of(call.script)?;
        let at_risk = survey.discarded.iter().chain(&survey.stashed).chain(&removed).collect();
        let mut too_large = self.save(&at_risk, &survey.partly_staged)?;
        too_large.retain(|file| survey.discarded.contains(file) || removed.contains(file));
        if must_save && !too_large.is_empty() {
            return Ok(Unsaved::TooLarge(
                too_large.into_iter().map(|file| file.path.clone()).collect(),
            )
            .into());
        }

        let edit = if written.is_empty() {
            Decision::default()
        } else {
            self.before_edit(call.id, &written, call.can_ask)?
        };
        let decision = Decision { gate: gate.max(edit.gate), objections, ..edit };
        if decision.gate != Gate::Closed {
            let discarded: Vec<&Location> =
                survey.discarded.iter().filter(|file| !written.contains(file)).collect();
            self.follow(call, &discarded, notices, decision.gate)?;
        }
        Ok(decision)
    }

    /// The objections that the session has not got past by insisting.
    fn standing(&self, command: &str, objections: Vec<Objection>) -> Result<Vec<Objection>> {
        let mut standing = Vec::new();
        for objection in objections {
            let was_stopped = |doing| {
                marks::has(self.store(), self.id(), Mark::Stopped { by: objection.owner.id, doing })
            };
            let is_repeat = was_stopped(command)?
                || objection.threat == Threat::Work(Harm::Commit)
                    && was_stopped(COMMITTING_STAGED)?;
            if !(objection.yields && is_repeat) {
                standing.push(objection);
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
                events::record(
                    tx,
                    self.id(),
                    &Event::Stopped { target: text::list(files, 10), holder: owner.id },
                )?;
            }
            Ok(())
        })
    }

    /// The files that the command is seen to change, and the dirty ones that it removes.
    fn files_of(&self, script: &Script) -> Result<(Vec<Location>, BTreeSet<Location>)> {
        let repo = &self.room.repo;
        let mut written: BTreeSet<Location> =
            self.room.locate(&script.touches, Path::new("")).into_iter().collect();
        let mut removed = BTreeSet::new();
        let named: Vec<Location> = script
            .removed
            .iter()
            .filter_map(|file| repo.locate(&files::resolve_entry(file)))
            .collect();
        for checkout in named.iter().map(|file| &file.checkout).collect::<BTreeSet<_>>() {
            let paths =
                named.iter().filter(|file| file.checkout == *checkout).map(|file| &file.path);
            removed.extend(checkout.dirty(paths)?.into_iter().map(|path| checkout.at(path)));
        }
        for Tree { folder, is_removed, copied_to } in &script.trees {
            let Some(folder) = repo.locate(&files::resolve(folder)) else { continue };
            let dirty = folder
                .changes(&[".".to_owned()])?
                .into_iter()
                .map(|change| change.file)
                .collect::<Vec<_>>();
            let listed = folder.list(&["--cached", "--others", "--exclude-standard"])?;
            // In a very large folder only the dirty files are followed. Git has the others.
            let is_large = listed.len() > self.room.settings.limits.paths_per_call.most();
            let inside = if is_large {
                dirty.clone()
            } else {
                listed.into_iter().map(|(file, _)| file).collect()
            };
            let copy_of = |file: &Location| {
                repo.locate(&files::resolve_entry(
                    &copied_to.as_ref()?.join(file.path.below(&folder.path)?),
                ))
            };
            written.extend(inside.iter().filter_map(copy_of));
            if *is_removed {
                removed.extend(dirty.into_iter().filter(|_| copied_to.is_none()));
                // The folder stands in for files that are not listed, in case it is claimed as a whole.
                written.extend((is_large || inside.is_empty()).then_some(folder));
                written.extend(inside);
            }
        }
        Ok((written.into_iter().collect(), removed))
    }

    /// Journals files as they are, and gives back those that are too large for that.
    fn save<'f>(
        &self,
        files: &BTreeSet<&'f Location>,
        partly_staged: &BTreeSet<Location>,
    ) -> Result<Vec<&'f Location>> {
        let (at, mut too_large) = (Timestamp::now(), Vec::new());
        for batch in files.iter().collect::<Vec<_>>().chunks(SAVED_AT_ONCE) {
            let mut contents = Vec::new();
            for &&file in batch {
                let content = self.room.snapshot(file)?;
                too_large.extend((!content.is_whole()).then_some(file));
                let staged = if partly_staged.contains(file) {
                    file.staged(Form::CheckedOut)?
                } else {
                    None
                };
                contents.extend(staged.map(|staged| (file, content.with_content(Some(staged)))));
                contents.push((file, content));
            }
            self.store().write(|tx| {
                contents
                    .iter()
                    .try_for_each(|(file, content)| journal::save(tx, self.id(), at, file, content))
            })?;
        }
        Ok(too_large)
    }

    /// Sets up all that is to be done when the command is over.
    fn follow(
        &self,
        call: &ShellCall<'_>,
        discarded: &[&Location],
        mut notices: Vec<(SessionId, String)>,
        gate: Gate,
    ) -> Result<()> {
        let (repo, script) = (&self.room.repo, call.script);
        let here = repo.here();
        if script.is_opaque {
            self.sight_held_files()?;
        }
        if script.may_move_head {
            self.announce_head()?;
        }
        let stash =
            script.pushes_stash().then(|| here.at(RepoPath::default()).stash()).transpose()?;
        self.store().write(|tx| {
            for file in discarded {
                let (before, head) =
                    (&self.room.snapshot(file)?, repo.head(&file.checkout.id).commit);
                flights::begin(
                    tx,
                    &NewFlight {
                        session: self.id(),
                        call: call.id,
                        file,
                        clearance: Clearance::Cleared,
                        before,
                        head,
                    },
                )?;
            }
            if gate == Gate::Open {
                notices
                    .drain(..)
                    .try_for_each(|(owner, notice)| inbox::notify(tx, owner, &notice))?;
            }
            let sequel = Sequel {
                checkout: here.id.clone(),
                head: repo.head(&here.id).commit,
                is_watched: script.is_opaque,
                may_move_head: script.may_move_head,
                stash: stash.map(|stash| stash.into_iter().map(|entry| entry.commit).collect()),
                notices,
            };
            commands::begin(tx, self.id(), call.id, &sequel)
        })
    }
}
