//! Notices afterwards what could not be foreseen: a script's changes to held files, and a move
//! of `HEAD`.

use std::collections::{BTreeMap, BTreeSet};

use super::{Member, notices};
use crate::agents::CallId;
use crate::claims::{self, Claim, Origin, Pattern, Target};
use crate::digest::Digest;
use crate::error::Result;
use crate::git::{Checkout, Form, Location, RepoPath};
use crate::journal::commands::{self, Command};
use crate::journal::flights::{self, Outcome};
use crate::journal::sightings::{self, Stamp};
use crate::journal::{self, Kind, Operation, Snapshot, Version};
use crate::notes::inbox;
use crate::sessions::marks::{self, Mark};
use crate::sessions::{self, SessionId, heads};

/// How many files under claimed folders and globs are watched, and how many are looked through.
const MOST_WATCHED: usize = 1_000;
const MOST_WALKED: usize = 10_000;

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

    /// Follows up the session's shell commands that are over.
    pub(super) fn finish_commands(
        &self,
        is_over: impl Fn(&CallId) -> bool,
        outcome: Outcome,
    ) -> Result<()> {
        for command in
            commands::of(self.store(), self.id())?.iter().filter(|command| is_over(&command.call))
        {
            let sequel = &command.sequel;
            let checkout = self.room.repo.checkout(&sequel.checkout);
            let stash = sequel.stash.as_ref().zip(checkout.as_ref()).map(|(earlier, checkout)| {
                let entries = checkout.at(RepoPath::default()).stash().unwrap_or_default();
                entries
                    .into_iter()
                    .map(|entry| entry.commit)
                    .filter(|commit| !earlier.contains(commit))
                    .collect::<Vec<_>>()
            });
            let was_running = self.store().write(|tx| {
                for commit in stash.iter().flatten() {
                    marks::set(tx, self.id(), Mark::Stashed(commit))?;
                }
                if sequel.may_move_head {
                    heads::set(
                        tx,
                        self.id(),
                        &self.session.checkout,
                        &self.room.repo.head(&self.session.checkout),
                    )?;
                }
                let was_running = commands::end(tx, self.id(), &command.call)?;
                for (owner, notice) in
                    sequel.notices.iter().filter(|_| was_running && outcome == Outcome::Ran)
                {
                    inbox::notify(tx, *owner, notice)?;
                }
                Ok(was_running)
            })?;
            if let Some(checkout) = checkout.filter(|_| was_running && sequel.is_watched) {
                self.notice_changes(command, &checkout)?;
            }
        }
        Ok(())
    }

    fn notice_changes(&self, command: &Command, checkout: &Checkout) -> Result<()> {
        let mut by_holder: BTreeMap<SessionId, Vec<RepoPath>> = BTreeMap::new();
        for (path, sighting) in sightings::all_in(self.store(), &checkout.id)? {
            let file = checkout.at(path);
            let stamp = Stamp::of(&file);
            if stamp != sighting.stamp
                && let Some(holder) = self.notice_change(command, &file, stamp, sighting.version)?
            {
                by_holder.entry(holder).or_default().push(file.path);
            }
        }
        self.store().write(|tx| {
            for (holder, mut paths) in by_holder {
                paths.sort();
                inbox::notify(tx, holder, &notices::changed_under_you(&self.session, &paths))?;
                inbox::notify(
                    tx,
                    self.id(),
                    &notices::you_changed(&sessions::get(tx, holder)?, &paths),
                )?;
            }
            Ok(())
        })
    }

    /// Journals a change to one file, and gives the other session whose work it touched, if any.
    fn notice_change(
        &self,
        command: &Command,
        file: &Location,
        stamp: Stamp,
        seen: Option<Version>,
    ) -> Result<Option<SessionId>> {
        let db = self.store();
        let claims = claims::overlapping(db, &Target::file(file), self.room.case)?;
        let Some(claim) =
            claims.into_iter().find(|claim| claim.target.checkout() == Some(&file.checkout.id))
        else {
            return Ok(None);
        };
        let is_own = claim.session == self.id();
        // The holder may well be doing this itself, and will journal it then.
        let is_holder_busy =
            !is_own && commands::of(db, claim.session)?.iter().any(|other| other.sequel.is_watched);
        if is_holder_busy || !flights::on(db, file)?.is_empty() {
            return Ok(None);
        }
        let before = journal::latest(db, file)?
            .filter(|edit| edit.id > command.last_edit)
            .map_or(seen, |edit| edit.after);
        let now = self.room.snapshot(file)?;
        // What comes back from the stash is whose it was when it was saved.
        let has_come_back = journal::history(db, file)?
            .iter()
            .any(|edit| edit.kind == Kind::Saved && edit.after == now.version);
        let kind = if before == now.version || has_come_back {
            None
        } else {
            self.kind_of_change(command, &claim, file, before, &now)?
        };
        db.write(|tx| {
            if let Some(kind) = kind {
                let operation = Operation {
                    session: self.id(),
                    kind,
                    at: command.at,
                    head: command.sequel.head.clone(),
                };
                journal::record(tx, &operation, file, before, &now)?;
            }
            sightings::put(tx, file, stamp, &now)
        })?;
        Ok((kind == Some(Kind::Noticed)
            && self.room.is_still_there(&sessions::get(db, claim.session)?)?)
        .then_some(claim.session))
    }

    /// `None` for a change that only followed `HEAD`, as with `git pull`.
    fn kind_of_change(
        &self,
        command: &Command,
        claim: &Claim,
        file: &Location,
        before: Option<Version>,
        now: &Snapshot,
    ) -> Result<Option<Kind>> {
        let has_head_moved = self.room.repo.head(&file.checkout.id).commit != command.sequel.head;
        let is_own = claim.session == self.id();
        if is_own && !has_head_moved {
            return Ok(Some(Kind::Edit));
        }
        let digest = |version: Option<Version>| version.map(|version| version.digest);
        let was_clean = || {
            file.committed_at(command.sequel.head.as_ref(), Form::CheckedOut)
                .map(|content| content.map(Digest::of) == digest(before))
        };
        let is_automatic = claim.origin == Origin::Automatic;
        Ok(
            if has_head_moved
                && file.committed()?.map(Digest::of) == digest(now.version)
                && (is_own || was_clean()?)
            {
                None
            } else if is_own
                || is_automatic
                    && (was_clean()? || !file.checkout.ignored([&file.path])?.is_empty())
            {
                // An automatic claim on a clean or ignored file protects nothing.
                Some(Kind::Edit)
            } else {
                Some(Kind::Noticed)
            },
        )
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
