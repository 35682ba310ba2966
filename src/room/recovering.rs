//! Undo and restore. Both journal what they replace first, so both can be undone.

use std::collections::{BTreeMap, BTreeSet};

use super::{Member, Room, notices};
use crate::claims::Target;
use crate::claims::rules::Insistence;
use crate::error::{Error, Result};
use crate::git::{Checkout, Form, Location, RepoPath};
use crate::journal::{self, Conflict, Edit, EditId, Kind, Operation, Snapshot, Version};
use crate::notes::inbox;
use crate::sessions::{self, Session, SessionId};
use crate::time::Timestamp;
use crate::{claims, text};

/// One file's next content.
pub struct Rewrite {
    pub file: Location,
    pub from: Snapshot,
    pub to: Snapshot,
    undoes: Vec<EditId>,
}

/// One of a file's distinct contents in the journal.
pub struct Kept {
    /// From 1, in the order in which they first appeared, so a restore renumbers none.
    pub number: usize,
    pub content: Snapshot,
    /// The first edit that it figures in, and its session.
    pub edit: Edit,
    pub session: Session,
    /// Whether that edit replaced it, as opposed to making or saving it.
    pub was_replaced: bool,
}

impl Room {
    /// A file's contents, the most recently journalled first.
    pub fn versions(&self, file: &Location) -> Result<Vec<Kept>> {
        let history = journal::history(&self.store, file)?;
        let appearances: Vec<(Version, &Edit)> = history
            .iter()
            .flat_map(|edit| {
                [edit.after, edit.before].into_iter().flatten().map(move |version| (version, edit))
            })
            .collect();
        let mut kept: Vec<Kept> = Vec::new();
        for &(version, edit) in appearances.iter().rev() {
            if kept.iter().all(|earlier| earlier.content.version != Some(version)) {
                kept.push(Kept {
                    number: kept.len() + 1,
                    content: Snapshot::load(&self.store, Some(version))?,
                    session: sessions::get(&self.store, edit.session)?,
                    was_replaced: edit.after != Some(version),
                    edit: edit.clone(),
                });
            }
        }
        kept.sort_by_key(|kept| {
            appearances.iter().position(|(version, _)| kept.content.version == Some(*version))
        });
        Ok(kept)
    }

    /// Plans to bring back a file's version `number`, or the newest that it does not hold now.
    /// For a folder, it plans to bring back all that has been lost in it.
    pub fn plan_restore(&self, target: &Location, number: Option<usize>) -> Result<Vec<Rewrite>> {
        self.live_sessions()?;
        let (path, versions) = (&target.path, self.versions(target)?);
        let mut wanted = Vec::new();
        if versions.is_empty() {
            for (path, version) in self.lost_in(target)? {
                wanted.push((target.checkout.at(path), Snapshot::load(&self.store, version)?));
            }
            if wanted.is_empty() {
                return Err(Error::new(format!("the journal has nothing for `{path}`"))
                    .detail("it keeps what sessions edited, and what their commands destroyed")
                    .hint("for a committed version, use `git restore`"));
            }
        } else {
            let (now, count) = (self.snapshot(target)?.version, versions.len());
            let chosen = versions.into_iter().find(|kept| {
                number.map_or(kept.content.version != now, |number| kept.number == number)
            });
            if let (None, Some(number)) = (&chosen, number) {
                return Err(Error::new(format!("`{path}` has no version {number}"))
                    .hint(format!("choose from 1 to {count}; `--list` shows them")));
            }
            wanted.extend(chosen.map(|kept| (target.clone(), kept.content)));
        }
        let mut rewrites = Vec::new();
        for (file, to) in wanted {
            let from = self.snapshot(&file)?;
            if from.version != to.version {
                rewrites.push(Rewrite { file, from, to, undoes: Vec::new() });
            }
        }
        Ok(rewrites)
    }

    /// What was saved in a folder ahead of the last destructive command, and sessions' edits that
    /// have been wiped out there since the last commit.
    fn lost_in(&self, folder: &Location) -> Result<BTreeMap<RepoPath, Option<Version>>> {
        let checkout = &folder.checkout;
        let mut wiped = journal::latest_on(
            &self.store,
            &checkout.id,
            self.repo.head(&checkout.id).commit.as_ref(),
        )?;
        wiped.retain(|edit| {
            edit.kind == Kind::Edit && edit.after.is_some() && folder.path.contains(&edit.path)
        });
        let paths = || wiped.iter().map(|edit| &edit.path);
        let present = &checkout.dirty(paths())? | &checkout.ignored(paths())?;
        wiped.retain(|edit| !present.contains(&edit.path));
        Ok(wiped
            .into_iter()
            .chain(journal::last_save(&self.store, folder)?)
            .map(|edit| (edit.path, edit.after))
            .collect())
    }

    /// A session's uncommitted edits by file, newest first. The person's are those of their last
    /// undo or restore, since their own edits are not journalled.
    fn undoable(
        &self,
        session: SessionId,
        within: &[Location],
    ) -> Result<BTreeMap<Location, Vec<Edit>>> {
        let is_chosen = |file: &Location| {
            within.is_empty()
                || within.iter().any(|chosen| {
                    chosen.checkout == file.checkout && chosen.path.contains(&file.path)
                })
        };
        if session == SessionId::PERSON {
            let located = journal::last_recovery(&self.store)?.into_iter().filter_map(|edit| {
                Some((self.repo.checkout(&edit.checkout)?.at(edit.path.clone()), vec![edit]))
            });
            return Ok(located.filter(|(file, _)| is_chosen(file)).collect());
        }
        let mut by_checkout: BTreeMap<Checkout, Vec<RepoPath>> = BTreeMap::new();
        for (checkout, path) in journal::files_changed_by(&self.store, session)? {
            if let Some(file) =
                self.repo.checkout(&checkout).map(|checkout| checkout.at(path)).filter(is_chosen)
            {
                by_checkout.entry(file.checkout).or_default().push(file.path);
            }
        }
        let mut undoable = BTreeMap::new();
        for (checkout, paths) in by_checkout {
            let (dirty, ignored) = (checkout.dirty(&paths)?, checkout.ignored(&paths)?);
            for file in paths.into_iter().map(|path| checkout.at(path)) {
                // No commit ever settles an ignored file's edits, so it is undone only by name.
                let mut work = match (dirty.contains(&file.path), ignored.contains(&file.path)) {
                    (false, true) if !within.contains(&file) => continue,
                    (false, false) => self.ownership().erased_work(&file)?,
                    _ => self.ownership().work(&file)?,
                };
                work.edits.retain(|edit| edit.session == session && edit.kind != Kind::Undo);
                undoable.insert(file, work.edits);
            }
        }
        Ok(undoable)
    }
}

impl Member<'_> {
    /// Plans to take back a session's uncommitted edits, keeping all other changes. Any conflict
    /// refuses the whole.
    pub fn plan_undo(&self, name: &str, within: &[Location]) -> Result<(Session, Vec<Rewrite>)> {
        let session = self.require_own_or_any(name, "undo")?;
        let (mut rewrites, mut conflicts) = (Vec::new(), Vec::new());
        for (file, edits) in self.room.undoable(session.id, within)? {
            let from = self.room.snapshot(&file)?;
            let mut outcome = Ok(from.clone());
            for edit in &edits {
                if let Ok(so_far) = &outcome {
                    outcome = journal::take_back(self.store(), edit, so_far)?;
                }
            }
            let has_head_moved =
                |oldest: &&Edit| oldest.head != self.room.repo.head(&file.checkout.id).commit;
            if let (Ok(undone), Some(oldest)) = (&outcome, edits.last().filter(has_head_moved)) {
                outcome = journal::keep_committed(&file, oldest, &from, undone.clone())?;
            }
            match outcome {
                Ok(to) if to.version == from.version => {}
                Ok(to) => rewrites.push(Rewrite {
                    file,
                    from,
                    to,
                    undoes: edits.iter().map(|edit| edit.id).collect(),
                }),
                Err(conflict) => conflicts.push(self.explain(&file, conflict)),
            }
        }
        if conflicts.is_empty() {
            return Ok((session, rewrites));
        }
        let refusal = conflicts
            .into_iter()
            .fold(Error::new(format!("cannot undo {}'s edits", session.name)), Error::detail);
        Err(refusal
            .detail("nothing was changed")
            .hint("name just the other files, or pick a version with `huddle restore PATH --list`"))
    }

    /// Makes all of the rewrites or none. `kind` is [`Kind::Undo`] or [`Kind::Restore`].
    pub fn rewrite(
        &self,
        rewrites: &[Rewrite],
        kind: Kind,
        undone: Option<&Session>,
    ) -> Result<()> {
        self.check_rewrites(rewrites, kind)?;
        let at = Timestamp::now();
        // A transaction of its own, so that what is replaced is safe before any file changes.
        self.store().write(|tx| {
            rewrites.iter().try_for_each(|Rewrite { file, from, .. }| {
                journal::save(tx, SessionId::PERSON, at, file, from)
            })
        })?;

        self.store().write(|tx| {
            let mut told: BTreeMap<SessionId, Vec<&RepoPath>> = BTreeMap::new();
            for Rewrite { file, from, to, undoes } in rewrites {
                if self.room.snapshot(file)?.version != from.version {
                    return Err(Error::new(format!("`{}` changed meanwhile", file.path))
                        .detail("nothing was changed")
                        .hint("run the command again"));
                }
                let operation = Operation {
                    session: self.id(),
                    kind,
                    at,
                    head: self.room.repo.head(&file.checkout.id).commit,
                };
                let id = journal::record(tx, &operation, file, from.version, to)?;
                undoes.iter().try_for_each(|edit| journal::mark_undone(tx, *edit, id))?;
                let holder = claims::overlapping(tx, &Target::file(file), self.room.case)?
                    .first()
                    .map(|claim| claim.session);
                let concerned: BTreeSet<_> =
                    holder.into_iter().chain(undone.map(|session| session.id)).collect();
                concerned
                    .into_iter()
                    .filter(|session| *session != self.id())
                    .for_each(|session| told.entry(session).or_default().push(&file.path));
            }
            for (session, paths) in told {
                inbox::notify(tx, session, &notices::rewritten(&self.session, undone, &paths))?;
            }
            write_all(rewrites)
        })
    }

    fn check_rewrites(&self, rewrites: &[Rewrite], kind: Kind) -> Result<()> {
        if let Some(Rewrite { file, .. }) =
            rewrites.iter().find(|rewrite| !rewrite.from.is_whole() || !rewrite.to.is_whole())
        {
            return Err(Error::new(self.explain(file, Conflict::NotKept))
                .detail("nothing was changed")
                .hint("if it is the present file that is too large, move it aside; `--list` shows what was kept"));
        }
        if kind == Kind::Restore && !self.session.is_person() {
            let wanted: Vec<Target> =
                rewrites.iter().map(|rewrite| Target::file(&rewrite.file)).collect();
            if let Some(blocker) =
                self.contest(&wanted, Insistence::None, |_, contest| Ok(contest.blockers().pop()))?
            {
                return Err(Error::new(format!(
                    "{} holds `{}`",
                    blocker.holder.name.to_model(),
                    blocker.wanted
                ))
                .hint("ask the holder or the user to restore it"));
            }
        }
        Ok(())
    }

    fn explain(&self, file: &Location, conflict: Conflict) -> String {
        let path = &file.path;
        match conflict {
            Conflict::Lines(line) => format!("`{path}`: a later change at line {line} conflicts"),
            Conflict::WholeFile => format!(
                "`{path}`: it has changed since, and the conflict is not one of lines to merge"
            ),
            Conflict::Committed => format!(
                "`{path}`: part of the edit has been committed, and the rest conflicts with it"
            ),
            Conflict::NotKept => format!(
                "`{path}` is or was too large to journal (over {})",
                self.room.settings.limits.journal_file
            ),
        }
    }
}

/// Brings the index along where it held just what was replaced, so that the next commit does
/// not bring that back. Gives the files of which something else is staged.
pub fn restage(rewrites: &[Rewrite]) -> Result<Vec<&RepoPath>> {
    let mut still_staged = Vec::new();
    for checkout in rewrites.iter().map(|rewrite| &rewrite.file.checkout).collect::<BTreeSet<_>>() {
        let staged: BTreeSet<Location> = checkout
            .changes()?
            .into_iter()
            .filter(|change| change.is_staged)
            .map(|change| change.file)
            .collect();
        let mut following = Vec::new();
        for Rewrite { file, from, .. } in
            rewrites.iter().filter(|rewrite| staged.contains(&rewrite.file))
        {
            let replaced = from.version.map(|_| from.bytes());
            let is_replaced = file.staged(Form::Blob)?.as_deref() == replaced
                || file.staged(Form::CheckedOut)?.as_deref() == replaced;
            if is_replaced { &mut following } else { &mut still_staged }.push(&file.path);
        }
        if !following.is_empty() && checkout.stage(following.iter().copied()).is_err() {
            still_staged.extend(following);
        }
    }
    Ok(still_staged)
}

fn write_all(rewrites: &[Rewrite]) -> Result<()> {
    // Removals first, in case a file is to take a folder's place, or the reverse.
    let (removals, writes): (Vec<&Rewrite>, Vec<&Rewrite>) =
        rewrites.iter().partition(|rewrite| rewrite.to.version.is_none());
    let ordered = [removals, writes].concat();
    for (done, rewrite) in ordered.iter().enumerate() {
        if let Err(error) = rewrite.to.write_to(&rewrite.file) {
            let stuck: Vec<_> = ordered[..done]
                .iter()
                .rev()
                .filter(|undo| undo.from.write_to(&undo.file).is_err())
                .map(|undo| &undo.file.path)
                .collect();
            return Err(error.detail(match stuck.len() {
                0 => "nothing was changed".to_owned(),
                _ => format!("`huddle restore` brings back {}", text::list(stuck, 10)),
            }));
        }
    }
    Ok(())
}
