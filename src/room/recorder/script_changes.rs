//! Notices afterwards what could not be foreseen: a script's changes to held files, and a move
//! of `HEAD`.

use std::collections::{BTreeMap, BTreeSet};

use super::Recorder;
use crate::claims::{self, Claim, Origin, Pattern, Target};
use crate::error::Result;
use crate::git::{Checkout, CommitId, ContentForm, Location, RepoPath};
use crate::ids::SessionId;
use crate::journal::commands::{self, RunningCommand};
use crate::journal::watched_files::{self, WatchedFile};
use crate::journal::{self, EditKind, FileStat, FileVersion, Operation, pending_edits};
use crate::notes::inbox;
use crate::sys::digest::Digest;
use crate::{notices, sessions};

/// How many files under claimed folders and globs are watched, and how many are looked through.
const MAX_WATCHED: usize = 1_000;
const MAX_WALKED: usize = 10_000;

/// What a command did to one file.
struct Change<'a> {
    file: &'a Location,
    before: Option<FileVersion>,
    now: Option<FileVersion>,
    /// The commit that was checked out when the command began.
    head: Option<&'a CommitId>,
}

impl Recorder<'_> {
    /// Makes sure that the journal knows what each held file in this checkout holds now.
    pub(in crate::room) fn watch_held_files(&self) -> Result<()> {
        let here = self.room.repo.here();
        let mut known = watched_files::all_in(&self.room.store, &here.id)?;
        let mut fresh = Vec::new();
        for file in self.held_files(here)? {
            let stat = FileStat::of(&file);
            if known.remove(&file.path).is_none_or(|watched| watched.stat != stat) {
                fresh.push((stat, file));
            }
        }
        self.room.store.write(|tx| {
            known.keys().try_for_each(|released| watched_files::forget(tx, &here.id, released))?;
            fresh.iter().try_for_each(|(stat, file)| {
                watched_files::put(tx, file, *stat, &self.room.snapshot(file)?)
            })
        })
    }

    fn held_files(&self, checkout: &Checkout) -> Result<BTreeSet<Location>> {
        let (mut files, mut wide) = (BTreeSet::new(), Vec::new());
        for claim in claims::all(&self.room.store)?
            .into_iter()
            .filter(|claim| claim.target.checkout() == Some(&checkout.id))
        {
            match claim.target {
                Target::Paths { pattern: Pattern::File(path), .. } => {
                    files.insert(checkout.at(path));
                }
                Target::Paths { pattern, .. } => wide.push(pattern),
                Target::Resource(_) => {}
            }
        }
        let covered = wide.iter().flat_map(|pattern| {
            let covers = pattern.matcher(self.room.case);
            checkout
                .at(pattern.base().clone())
                .walk()
                .take(MAX_WALKED)
                .filter(move |file| covers(&file.path))
        });
        files.extend(covered.take(MAX_WATCHED));
        Ok(files)
    }

    /// Journals what a command has done to held files, and tells both sides.
    pub(super) fn record_script_changes(
        &self,
        command: &RunningCommand,
        checkout: &Checkout,
    ) -> Result<()> {
        let mut by_holder: BTreeMap<SessionId, Vec<RepoPath>> = BTreeMap::new();
        for (path, watched) in watched_files::all_in(&self.room.store, &checkout.id)? {
            let file = checkout.at(path);
            if let Some(holder) = self.record_script_change(command, &file, &watched)? {
                by_holder.entry(holder).or_default().push(file.path);
            }
        }
        for (holder, mut paths) in by_holder {
            let holder = sessions::get(&self.room.store, holder)?;
            if holder.is_live(&self.room.repo.room_dir()) {
                paths.sort();
                self.room.store.write(|tx| {
                    let to_holder = notices::changed_under_you(self.session, &paths);
                    inbox::notify(tx, holder.id, &to_holder)?;
                    inbox::notify(tx, self.session.id, &notices::you_changed(&holder, &paths))
                })?;
            }
        }
        Ok(())
    }

    /// Journals a change to one file, and gives the other session whose work it touched, if any.
    fn record_script_change(
        &self,
        command: &RunningCommand,
        file: &Location,
        watched: &WatchedFile,
    ) -> Result<Option<SessionId>> {
        let (db, stat) = (&self.room.store, FileStat::of(file));
        if stat == watched.stat {
            return Ok(None);
        }
        let Some(claim) = claims::on_file(db, file, self.room.case)? else { return Ok(None) };
        if self.may_be_anothers_doing(file, &claim)? {
            return Ok(None);
        }
        let meanwhile = journal::latest(db, file)?.filter(|edit| edit.id > command.last_edit);
        let before = meanwhile.map_or(watched.version, |edit| edit.after);
        let now = self.room.snapshot(file)?;
        let change = Change { file, before, now: now.version, head: command.after.head.as_ref() };
        let kind = self.kind_of(&change, &claim)?;
        db.write(|tx| {
            if let Some(kind) = kind {
                let head = change.head.cloned();
                let operation = Operation { session: self.session.id, kind, at: command.at, head };
                journal::record(tx, &operation, file, before, &now)?;
            }
            watched_files::put(tx, file, stat, &now)
        })?;
        Ok((kind == Some(EditKind::Noticed)).then_some(claim.session))
    }

    /// Whether a pending edit, or the holder's own command, will account for the file.
    fn may_be_anothers_doing(&self, file: &Location, claim: &Claim) -> Result<bool> {
        let holders_commands = commands::of(&self.room.store, claim.session)?;
        let is_holder_busy = holders_commands.iter().any(|command| command.after.is_watched);
        Ok(claim.session != self.session.id && is_holder_busy
            || !pending_edits::on(&self.room.store, file)?.is_empty())
    }

    /// How to journal a change, if it is anybody's work.
    fn kind_of(&self, change: &Change<'_>, claim: &Claim) -> Result<Option<EditKind>> {
        let Change { file, before, now, head } = *change;
        // What comes back from the stash is whose it was when it was saved.
        let history = journal::history(&self.room.store, file)?;
        if before == now
            || history.iter().any(|edit| edit.kind == EditKind::Saved && edit.after == now)
        {
            return Ok(None);
        }
        let is_own = claim.session == self.session.id;
        let has_head_moved = self.room.repo.head(&file.checkout.id).commit.as_ref() != head;
        // It only followed `HEAD`, as with `git pull`.
        if has_head_moved && change.leaves_it_clean()? && (is_own || change.found_it_clean()?) {
            return Ok(None);
        }
        if is_own {
            return Ok(Some(EditKind::Edit));
        }
        let protects_nothing = claim.origin == Origin::Automatic
            && (change.found_it_clean()? || !file.checkout.ignored([&file.path])?.is_empty());
        Ok(Some(if protects_nothing { EditKind::Edit } else { EditKind::Noticed }))
    }
}

impl Change<'_> {
    fn found_it_clean(&self) -> Result<bool> {
        self.is_as_committed(self.before, self.head)
    }

    fn leaves_it_clean(&self) -> Result<bool> {
        self.is_as_committed(self.now, None)
    }

    fn is_as_committed(
        &self,
        version: Option<FileVersion>,
        commit: Option<&CommitId>,
    ) -> Result<bool> {
        let committed = self.file.committed_at(commit, ContentForm::CheckedOut)?;
        Ok(committed.map(Digest::of) == version.map(|version| version.digest))
    }
}
