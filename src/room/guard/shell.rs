//! The guard around a shell command: stop what would take others' work, and take a checkpoint
//! before the rest.
//!
//! It has two steps. The *review* reaches a verdict, and writes nothing. Only then is anything
//! saved, so a locked room or a slow disk cannot let through what should be stopped.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Guard;
use super::decision::{Decision, Gate, Halt, Objection};
use super::edit::{self, EditCall, EditReview};
use super::files::FileImpact;
use super::git::GitImpact;
use super::owners::Owners;
use super::stale_write::WriteCheck;
use crate::claims::Target;
use crate::error::Result;
use crate::git::{Checkout, Location};
use crate::ids::{CallId, SessionId};
use crate::journal::EditSource;
use crate::journal::commands::{self, AfterCommand, NamedPaths};
use crate::notes::inbox;
use crate::notices;
use crate::room::Proposals;
use crate::room::checkpoints::Scan;
use crate::room::claims::Wanted;
use crate::sessions::{self, FirstTry, Session, heads};
use crate::shell::Script;
use crate::sys::digest::Digest;
use crate::sys::files;

/// A command's files are announced one by one, as an edit's are, while they are this few and this
/// small. Beyond that, only its checkpoints follow them.
const MAX_ANNOUNCED_FILES: usize = 100;
const MAX_ANNOUNCED_BYTES: u64 = 16 << 20;

pub struct ShellCall<'a> {
    pub id: &'a CallId,
    pub text: &'a str,
    pub cwd: &'a Path,
    pub script: &'a Script,
    pub can_ask: bool,
    /// Is told, as things go on, the decision that must stand if the hook fails or runs out of time.
    pub fallback: &'a dyn Fn(&Decision),
}

/// The verdict on a command, and what was learned on the way to it.
pub struct CommandReview {
    decision: Decision,
    pub(super) files: FileImpact,
    writes: WriteCheck,
    /// What to tell the session if the command commits work of those who are not here to object.
    if_committed: Option<String>,
    /// All the objections, including those that the session has got past.
    objections: Vec<Objection>,
    /// The dirty files whose changes git would wipe out.
    pub(super) discarded: BTreeSet<Location>,
    /// Those of them whose staged content is another than that on disk.
    pub(super) partly_staged: BTreeSet<Location>,
    /// The checkouts that have been scanned already.
    pub(super) scans: Vec<Scan>,
    /// Whether it is stopped if what it would destroy cannot be saved.
    pub(super) must_save: bool,
}

impl ShellCall<'_> {
    /// Stands for the command's text, which may hold a secret and so is not stored.
    fn fingerprint(&self) -> String {
        Digest::of(self.text).short()
    }
}

impl Guard<'_> {
    pub fn review_command(&self, call: &ShellCall<'_>) -> Result<CommandReview> {
        let must_save = self.may_destroy(call.script) && self.first_try(call).begin();
        let unsaved = |why| if must_save { Decision::from(why) } else { Decision::default() };
        let mut others = Vec::new();
        if call.script.takes_work() {
            others = self.room.sessions().live()?;
            others.retain(|other| other.id != self.session.id);
        }
        (call.fallback)(&if others.is_empty() {
            unsaved(Halt::TooSlow)
        } else {
            Halt::Unchecked.into()
        });
        let review = self.review(call, others, must_save);
        match &review {
            Ok(CommandReview { decision, .. }) if !must_save => (call.fallback)(decision),
            Ok(CommandReview { decision, .. }) if decision.gate == Gate::Closed => {
                self.first_try(call).forget();
                (call.fallback)(decision);
            }
            Ok(_) => (call.fallback)(&Halt::TooSlow.into()),
            Err(error) => (call.fallback)(&unsaved(Halt::Failed(error.message.clone()))),
        }
        review
    }

    /// Acts on a review: records its stop, or else saves what is at risk and lets the command start.
    pub fn before_command(&self, call: &ShellCall<'_>, review: CommandReview) -> Result<Decision> {
        let (must_save, is_stopped) = (review.must_save, review.decision.gate == Gate::Closed);
        let decision = self.carry_out(call, review).inspect_err(|error| {
            if must_save && !is_stopped {
                (call.fallback)(&Halt::Failed(error.message.clone()).into());
            }
        })?;
        if decision.halt.is_none() && !is_stopped && (must_save || self.may_destroy(call.script)) {
            self.first_try(call).forget();
        }
        Ok(decision)
    }

    fn review(
        &self,
        call: &ShellCall<'_>,
        others: Vec<Session>,
        must_save: bool,
    ) -> Result<CommandReview> {
        let (room, script) = (self.room, call.script);
        let locate = |folder: &PathBuf| room.repo.locate(&files::resolve(folder));
        let git_folders: Vec<Location> = script.git_folders.iter().filter_map(locate).collect();
        let mut files = FileImpact::of(script, room)?;
        let acted_in = script.git.iter().filter_map(|action| locate(&action.folder));
        files.checkouts.extend(acted_in.chain(git_folders.iter().cloned()).map(|it| it.checkout));

        // A peer's script that is still running has work in files that the journal lacks as yet.
        let (mut scans, mut unsaved) = (Vec::new(), Vec::new());
        for checkout in
            files.checkouts.iter().filter(|_| !others.is_empty() && !script.git.is_empty())
        {
            let running = commands::running_in(&room.store, &checkout.id)?;
            if running.iter().any(|it| it.session != self.session.id && it.after.may_write_anything)
            {
                let scan = room.checkpoints().scan(checkout)?;
                unsaved.extend(room.checkpoints().authors_in(&scan)?);
                scans.push(scan);
            }
        }
        let mut beyond_files = self.objections_beyond_files(script, &others)?;
        beyond_files.extend(self.objections_to_commit_hooks(script, &others)?);
        let mut git =
            GitImpact::of(self.session, others, Owners::new(room, unsaved), &script.git, call.cwd)?;
        git.objections.extend(beyond_files);

        let outside_worktree = self.outside_own_worktree(&git_folders)?;
        let edit = EditCall {
            id: call.id,
            proposals: &files.changed,
            can_ask: call.can_ask,
            fallback: call.fallback,
        };
        let EditReview { mut decision, writes, .. } = self.review_edit(edit)?;
        if !outside_worktree.is_empty() {
            decision = outside_worktree.into();
        }
        decision.objections = self.not_overridden(&call.fingerprint(), &git.objections)?;
        if !decision.objections.is_empty() {
            decision.gate = decision.gate.max(Gate::on(room.settings.on_conflict, call.can_ask));
        }
        if let Some(halt) = self.halt_for(script)? {
            decision = halt.into();
        }
        let GitImpact { objections, discarded, partly_staged, swept, .. } = git;
        let swept =
            swept.into_iter().map(|(id, files)| Ok((sessions::get(&room.store, id)?, files)));
        let swept = swept.collect::<Result<Vec<_>>>()?;
        Ok(CommandReview {
            if_committed: (!swept.is_empty()).then(|| notices::committed_others_work(&swept)),
            writes,
            decision,
            files,
            objections,
            discarded,
            partly_staged,
            scans,
            must_save,
        })
    }

    fn carry_out(&self, call: &ShellCall<'_>, mut review: CommandReview) -> Result<Decision> {
        let mut verdict = std::mem::take(&mut review.decision);
        if verdict.gate == Gate::Closed {
            return self.record_command_stop(call, &verdict, &review.writes).map(|()| verdict);
        }
        if verdict.gate == Gate::Ask {
            self.room
                .store
                .write(|tx| self.record_objections(tx, &call.fingerprint(), &verdict.objections))?;
        }
        let checkpointed = self.checkouts_reached(call, &review.files);
        let saved = self.save_before(call, &checkpointed, &mut review)?;
        if let Some(unsaved) = saved.at_risk.filter(|_| review.must_save) {
            return Ok(unsaved.into());
        }

        let announced = self.files_to_announce(&review.files.changed)?;
        let edit = EditCall {
            id: call.id,
            proposals: &announced,
            can_ask: call.can_ask,
            fallback: &|_| (),
        };
        let edit = self.announce(edit, self.review_edit(edit)?, EditSource::Command)?;
        let git_gate = if verdict.objections.is_empty() { Gate::Open } else { verdict.gate };
        verdict = Decision {
            gate: git_gate.max(edit.gate),
            objections: verdict.objections,
            warning: saved.warning,
            ..edit
        };
        if verdict.gate != Gate::Closed {
            let script = call.script;
            let after = AfterCommand {
                checkout: self.room.repo.here().id.clone(),
                head: self.room.repo.head(&self.room.repo.here().id).commit,
                was_mid_operation: self.room.repo.operation_in(self.room.repo.here()).is_some(),
                checkpointed: checkpointed.into_iter().map(|checkout| checkout.id).collect(),
                may_write_anything: script.may_write_unnamed_files()
                    || announced.len() < review.files.changed.len(),
                names: NamedPaths::of(call.text, &self.room.repo.here().root),
                is_asked: verdict.gate == Gate::Ask,
                may_move_head: script.may_move_head,
                if_committed: review.if_committed,
                ..AfterCommand::default()
            };
            self.begin_command(call, after, &review.objections)?;
        }
        Ok(verdict)
    }

    /// In one transaction, since that is what makes its events one stop.
    fn record_command_stop(
        &self,
        call: &ShellCall<'_>,
        verdict: &Decision,
        writes: &WriteCheck,
    ) -> Result<()> {
        self.room.store.write(|tx| {
            if let Some(Halt::BranchChanged { to, .. }) = &verdict.halt {
                heads::set(tx, self.session.id, &self.session.checkout, to)?;
            }
            self.record_objections(tx, &call.fingerprint(), &verdict.objections)?;
            // Otherwise it has not been shown what its write lacks.
            let is_shown = verdict.halt.is_none() && verdict.outside_worktree.is_empty();
            is_shown.then(|| self.record_edit_verdict(tx, verdict, writes)).transpose().map(drop)
        })
    }

    /// The checkouts in which what changes while the command runs may be its doing.
    fn checkouts_reached(&self, call: &ShellCall<'_>, files: &FileImpact) -> BTreeSet<Checkout> {
        let (repo, script) = (&self.room.repo, call.script);
        if !script.may_write_unnamed_files() && files.changed.is_empty() {
            return BTreeSet::new();
        }
        let mut reached = files.checkouts.clone();
        if script.is_opaque {
            let is_named = |checkout: &Checkout| {
                let (here, root) = (&repo.here().root, &checkout.root);
                let shared = root.ancestors().find(|folder| here.starts_with(folder));
                // What any path from here to there has in it, be that absolute or relative.
                let own_part = shared.and_then(|shared| root.strip_prefix(shared).ok());
                match own_part.map(|part| part.to_string_lossy()).unwrap_or_default() {
                    part if part.is_empty() => has_path(
                        &call.text.replace(&*here.to_string_lossy(), ""),
                        &root.to_string_lossy(),
                    ),
                    part if root.starts_with(here) => has_path(call.text, &part),
                    part => has_path(call.text, &format!("/{part}")),
                }
            };
            reached.extend(
                repo.checkouts().into_iter().filter(|it| it == repo.here() || is_named(it)),
            );
        }
        reached
    }

    fn files_to_announce(&self, changed: &Proposals) -> Result<Proposals> {
        let size = |file: &Location| file.absolute().symlink_metadata().map_or(0, |it| it.len());
        if changed.len() <= MAX_ANNOUNCED_FILES
            && changed.keys().map(size).sum::<u64>() <= MAX_ANNOUNCED_BYTES
        {
            return Ok(changed.clone());
        }
        // Others' claims must still change hands.
        let check = self
            .session
            .claims()
            .check(&self.room.store, Wanted::whole(&edit::targets(changed.keys())))?;
        let disputed = check.disputed();
        Ok(changed
            .clone()
            .into_iter()
            .filter(|(file, _)| disputed.contains(&Target::file(file)))
            .collect())
    }

    /// Lists the command as running, and tells those whom it `overrides`.
    fn begin_command(
        &self,
        call: &ShellCall<'_>,
        mut after: AfterCommand,
        overrides: &[Objection],
    ) -> Result<()> {
        if after.may_move_head {
            self.session.recorder().announce_head()?;
        }
        if call.script.pushes_stash() {
            after.stash = Some(self.room.repo.here().stashed_commits()?);
        }
        let notice = |it: &Objection| {
            (it.owner.id, notices::went_ahead(self.session, &it.threat, &it.files))
        };
        let mut now: Vec<(SessionId, String)> = overrides.iter().map(notice).collect();
        if after.is_asked {
            after.notices = std::mem::take(&mut now);
        }
        self.room.store.write(|tx| {
            now.iter().try_for_each(|(owner, notice)| inbox::notify(tx, *owner, notice))?;
            commands::begin(tx, self.session.id, call.id, &after)
        })
    }

    /// Writing over a file counts only where the journal cannot keep that file.
    fn may_destroy(&self, script: &Script) -> bool {
        let limit = self.room.settings.limits.journal_file.value() as u64;
        script.is_destructive()
            || script
                .overwritten
                .iter()
                .any(|file| file.metadata().is_ok_and(|it| it.len() > limit))
    }

    /// What stops a command whoever else is here.
    fn halt_for(&self, script: &Script) -> Result<Option<Halt>> {
        if self.takes_journal(script) {
            return Ok(Some(Halt::TakesJournal));
        }
        let own = &self.session.checkout;
        let known = script.commits.then(|| heads::known(&self.room.store, self.session.id, own));
        let moved = known.transpose()?.flatten().map(|from| (from, self.room.repo.head(own)));
        Ok(moved
            .filter(|(from, to)| from.branch != to.branch)
            .map(|(from, to)| Halt::BranchChanged { from, to }))
    }

    fn first_try(&self, call: &ShellCall<'_>) -> FirstTry {
        FirstTry::of(&self.room.repo.room_dir(), &self.session.name, &call.fingerprint())
    }
}

/// Whether a command's text has this path in it, and not only a longer name that starts alike.
fn has_path(command: &str, path: &str) -> bool {
    let goes_on = |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || "-_".contains(c));
    command.match_indices(path).any(|(at, _)| !goes_on(&command[at + path.len()..]))
}
