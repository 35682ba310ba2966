//! Notices afterwards what could not be foreseen: a script's changes to held files, and a move
//! of `HEAD`.

use std::collections::{BTreeMap, BTreeSet};

use super::{Member, notices};
use crate::claims::{self, Claim, Origin, Pattern, Target};
use crate::digest::Digest;
use crate::error::Result;
use crate::git::{Checkout, CommitId, Form, Location, RepoPath};
use crate::journal::commands::{self, Command};
use crate::journal::flights;
use crate::journal::sightings::{self, Sighting, Stamp};
use crate::journal::{self, Kind, Operation, Version};
use crate::notes::inbox;
use crate::sessions::{self, SessionId, heads};

/// How many files under claimed folders and globs are watched, and how many are looked through.
const MOST_WATCHED: usize = 1_000;
const MOST_WALKED: usize = 10_000;

/// What a command did to one file.
struct Change<'a> {
    file: &'a Location,
    before: Option<Version>,
    now: Option<Version>,
    /// The commit that was checked out when the command began.
    head: Option<&'a CommitId>,
}

impl Member<'_> {
    /// Makes sure that the journal knows what each held file in this checkout holds now.
    pub(super) fn sight_held_files(&self) -> Result<()> {
        let here = self.room.repo.here();
        let mut known = sightings::all_in(self.store(), &here.id)?;
        let mut fresh = Vec::new();
        for file in self.held_files(here)? {
            let stamp = Stamp::of(&file);
            if known.remove(&file.path).is_none_or(|sighting| sighting.stamp != stamp) {
                fresh.push((stamp, file));
            }
        }
        self.store().write(|tx| {
            known.keys().try_for_each(|released| sightings::forget(tx, &here.id, released))?;
            fresh.iter().try_for_each(|(stamp, file)| {
                sightings::put(tx, file, *stamp, &self.room.snapshot(file)?)
            })
        })
    }

    fn held_files(&self, checkout: &Checkout) -> Result<BTreeSet<Location>> {
        let (mut files, mut wide) = (BTreeSet::new(), Vec::new());
        for claim in claims::all(self.store())?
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
                .take(MOST_WALKED)
                .filter(move |file| covers(&file.path))
        });
        files.extend(covered.take(MOST_WATCHED));
        Ok(files)
    }

    /// Journals what a command has done to held files, and tells both sides.
    pub(super) fn notice_changes(&self, command: &Command, checkout: &Checkout) -> Result<()> {
        let mut by_holder: BTreeMap<SessionId, Vec<RepoPath>> = BTreeMap::new();
        for (path, sighting) in sightings::all_in(self.store(), &checkout.id)? {
            let file = checkout.at(path);
            if let Some(holder) = self.notice_change(command, &file, &sighting)? {
                by_holder.entry(holder).or_default().push(file.path);
            }
        }
        for (holder, mut paths) in by_holder {
            let holder = sessions::get(self.store(), holder)?;
            if self.room.is_still_there(&holder)? {
                paths.sort();
                self.store().write(|tx| {
                    let to_holder = notices::changed_under_you(&self.session, &paths);
                    inbox::notify(tx, holder.id, &to_holder)?;
                    inbox::notify(tx, self.id(), &notices::you_changed(&holder, &paths))
                })?;
            }
        }
        Ok(())
    }

    /// Journals a change to one file, and gives the other session whose work it touched, if any.
    fn notice_change(
        &self,
        command: &Command,
        file: &Location,
        sighting: &Sighting,
    ) -> Result<Option<SessionId>> {
        let (db, stamp) = (self.store(), Stamp::of(file));
        if stamp == sighting.stamp {
            return Ok(None);
        }
        let Some(claim) = claims::on_file(db, file, self.room.case)? else { return Ok(None) };
        if self.may_be_anothers_doing(file, &claim)? {
            return Ok(None);
        }
        let meanwhile = journal::latest(db, file)?.filter(|edit| edit.id > command.last_edit);
        let before = meanwhile.map_or(sighting.version, |edit| edit.after);
        let now = self.room.snapshot(file)?;
        let change = Change { file, before, now: now.version, head: command.sequel.head.as_ref() };
        let kind = self.kind_of(&change, &claim)?;
        db.write(|tx| {
            if let Some(kind) = kind {
                let head = change.head.cloned();
                let operation = Operation { session: self.id(), kind, at: command.at, head };
                journal::record(tx, &operation, file, before, &now)?;
            }
            sightings::put(tx, file, stamp, &now)
        })?;
        Ok((kind == Some(Kind::Noticed)).then_some(claim.session))
    }

    /// Whether an edit in flight, or the holder's own command, will account for the file.
    fn may_be_anothers_doing(&self, file: &Location, claim: &Claim) -> Result<bool> {
        let holders_commands = commands::of(self.store(), claim.session)?;
        let is_holder_busy = holders_commands.iter().any(|command| command.sequel.is_watched);
        Ok(claim.session != self.id() && is_holder_busy
            || !flights::on(self.store(), file)?.is_empty())
    }

    /// How to journal a change, if it is anybody's work.
    fn kind_of(&self, change: &Change<'_>, claim: &Claim) -> Result<Option<Kind>> {
        let Change { file, before, now, head } = *change;
        // What comes back from the stash is whose it was when it was saved.
        let history = journal::history(self.store(), file)?;
        if before == now || history.iter().any(|edit| edit.kind == Kind::Saved && edit.after == now)
        {
            return Ok(None);
        }
        let is_own = claim.session == self.id();
        let has_head_moved = self.room.repo.head(&file.checkout.id).commit.as_ref() != head;
        // It only followed `HEAD`, as with `git pull`.
        if has_head_moved && change.leaves_it_clean()? && (is_own || change.found_it_clean()?) {
            return Ok(None);
        }
        if is_own {
            return Ok(Some(Kind::Edit));
        }
        let protects_nothing = claim.origin == Origin::Automatic
            && (change.found_it_clean()? || !file.checkout.ignored([&file.path])?.is_empty());
        Ok(Some(if protects_nothing { Kind::Edit } else { Kind::Noticed }))
    }

    /// Tells the session, once, if its checkout's branch or commit is not the one that it knew.
    pub(super) fn announce_head(&self) -> Result<()> {
        let checkout = &self.session.checkout;
        let head = self.room.repo.head(checkout);
        if heads::known(self.store(), self.id(), checkout)?.as_ref() == Some(&head) {
            return Ok(());
        }
        self.store().write(|tx| {
            if commands::of(tx, self.id())?.iter().any(|command| command.sequel.may_move_head) {
                return Ok(());
            }
            if let Some(known) =
                heads::known(tx, self.id(), checkout)?.filter(|known| *known != head)
            {
                inbox::notify(tx, self.id(), &notices::head_moved(&known, &head))?;
            }
            heads::set(tx, self.id(), checkout, &head)
        })
    }
}

impl Change<'_> {
    fn found_it_clean(&self) -> Result<bool> {
        self.is_as_committed(self.before, self.head)
    }

    fn leaves_it_clean(&self) -> Result<bool> {
        self.is_as_committed(self.now, None)
    }

    fn is_as_committed(&self, version: Option<Version>, commit: Option<&CommitId>) -> Result<bool> {
        let committed = self.file.committed_at(commit, Form::CheckedOut)?;
        Ok(committed.map(Digest::of) == version.map(|version| version.digest))
    }
}
