//! Works out what each file would hold without one session's uncommitted edits.

use std::collections::BTreeMap;

use super::Recovery;
use super::apply::Rewrite;
use super::changes::OwnedChange;
use crate::error::{Error, Result};
use crate::git::{Checkout, CommitId, ContentForm, FileSource, Location, RepoPath};
use crate::ids::SessionId;
use crate::journal::{
    self, Committed, Detail, Edit, EditKind, FileLines, Rename, Snapshot, UndoConflict,
};
use crate::lines::Weave;
use crate::room::ActiveSession;
use crate::sessions::Session;

/// What there is to take back in one file.
struct Undoable {
    /// Newest first.
    edits: Vec<Edit>,
    /// Present where the file is shared, and the edits' lines may lie right beside others'.
    lines: Option<FileLines>,
}

type EditsByFile = BTreeMap<Location, Undoable>;

impl Recovery<'_, &ActiveSession<'_>> {
    /// Plans to take back a session's edits `within` these paths, or everywhere if there are none,
    /// keeping all other changes. Any conflict refuses the whole.
    pub fn plan_undo(&self, name: &str, within: &[Location]) -> Result<(Session, Vec<Rewrite>)> {
        let session = self.require_own_or_any(name, "undo")?;
        self.refresh()?;
        // The person's own edits are not journalled, but their undos and restores are.
        let undoable = if session.is_person() {
            self.last_recovery(within)?
        } else {
            self.uncommitted_edits(session.id, within)?
        };
        let mut committed = self.committed_meanwhile(&undoable)?;
        let (mut rewrites, mut conflicts) = (Vec::new(), Vec::new());
        for (file, Undoable { edits, lines }) in undoable {
            let from = self.room.snapshot(&file)?;
            let undoes = edits.iter().map(|edit| edit.id).collect();
            let by_edits =
                self.without(&edits, &from)?.and_then(|undone| match committed.remove(&file) {
                    Some(versions) => journal::keep_committed(versions, &from, undone),
                    None => Ok(undone),
                });
            let undone = match lines {
                // Only the edits can take back a formatter's changes, and a file's name or mode.
                Some(FileLines { weave, .. })
                    if by_edits.is_ok() && weave.formatters().contains(&session.id) =>
                {
                    by_edits
                }
                Some(FileLines { renamed: Some(Rename { by, .. }), .. }) if by == session.id => {
                    by_edits
                }
                Some(FileLines { weave, .. }) => {
                    without_lines(&weave, session.id, &from).map(|undone| match by_edits {
                        Ok(exact) if exact.bytes() == undone.bytes() => exact,
                        _ => undone,
                    })
                }
                None => by_edits,
            };
            match undone {
                Ok(to) if to.version == from.version => {}
                Ok(to) => rewrites.push(Rewrite { file, from, to, undoes }),
                Err(conflict) => conflicts.push(self.explain(&file, conflict)),
            }
        }
        if conflicts.is_empty() {
            return Ok((session, rewrites));
        }
        let refusal = Error::new(format!("cannot undo {}'s edits", session.name))
            .hint("name just the other files, or pick a version with `huddle restore PATH --list`");
        Err(conflicts.into_iter().fold(refusal, Error::detail).detail("nothing was changed"))
    }

    fn last_recovery(&self, within: &[Location]) -> Result<EditsByFile> {
        let edits = journal::last_recovery(&self.room.store)?.into_iter().filter_map(|edit| {
            let file = self.room.repo.checkout(&edit.checkout)?.at(edit.path.clone());
            is_within(&file, within).then(|| (file, Undoable { edits: vec![edit], lines: None }))
        });
        Ok(edits.collect())
    }

    fn uncommitted_edits(&self, session: SessionId, within: &[Location]) -> Result<EditsByFile> {
        let mut by_checkout: BTreeMap<Checkout, Vec<RepoPath>> = BTreeMap::new();
        for (checkout, path) in journal::files_changed_by(&self.room.store, session)? {
            let file = self.room.repo.checkout(&checkout).map(|checkout| checkout.at(path));
            if let Some(Location { checkout, path }) = file.filter(|file| is_within(file, within)) {
                by_checkout.entry(checkout).or_default().push(path);
            }
        }
        let renamed = self.renamed_since(
            session,
            by_checkout.iter().flat_map(|(it, paths)| paths.iter().map(|path| it.at(path.clone()))),
        )?;
        for (from, to) in renamed {
            by_checkout
                .entry(from.checkout.clone())
                .and_modify(|paths| paths.retain(|path| *path != from.path));
            by_checkout.entry(to.checkout).or_default().push(to.path);
        }
        let (ownership, mut by_file) = (self.room.ownership(), EditsByFile::new());
        for (checkout, paths) in by_checkout {
            let (dirty, ignored) = (checkout.dirty(&paths)?, checkout.ignored(&paths)?);
            let (mut present, mut erased) = (Vec::new(), Vec::new());
            for file in paths.into_iter().map(|path| checkout.at(path)) {
                match (dirty.contains(&file.path), ignored.contains(&file.path)) {
                    // No commit ever settles an ignored file's edits, so it is undone only by name.
                    (false, true) if !within.contains(&file) => {}
                    (false, false) => erased.push(file),
                    _ => present.push(file),
                }
            }
            for (file, mut work) in ownership
                .work_in(&present, Detail::Lines)?
                .into_iter()
                .chain(ownership.erased_work(&erased)?)
            {
                // Nor is an edit that may be another's.
                let is_own = |edit: &Edit| match edit.suspects[..] {
                    [] => edit.session == session,
                    _ => edit.suspects.contains(&session) && within.contains(file),
                };
                let is_sure = work.edits.iter().all(|edit| !edit.suspects.contains(&session));
                let lines =
                    work.lines.filter(|it| is_sure && it.weave.authors().contains(&session));
                work.edits.retain(|edit| is_own(edit) && edit.kind != EditKind::Undo);
                by_file.insert(file.clone(), Undoable { edits: work.edits, lines });
            }
        }
        Ok(by_file)
    }

    /// Those of the files that somebody else has renamed, each with its new name.
    fn renamed_since(
        &self,
        session: SessionId,
        files: impl Iterator<Item = Location>,
    ) -> Result<Vec<(Location, Location)>> {
        let gone: Vec<Location> =
            files.filter(|file| file.absolute().symlink_metadata().is_err()).collect();
        let changes = if gone.is_empty() { Vec::new() } else { self.changes()? };
        let renamed = |OwnedChange { change, work, .. }: OwnedChange| {
            let rename = work.lines?.renamed.filter(|it| it.by != session)?;
            Some((change.file.checkout.at(rename.from), change.file))
                .filter(|(from, _)| gone.contains(from))
        };
        Ok(changes.into_iter().filter_map(renamed).collect())
    }

    fn without(&self, edits: &[Edit], now: &Snapshot) -> Result<Result<Snapshot, UndoConflict>> {
        let mut content = now.clone();
        for edit in edits {
            match journal::take_back(&self.room.store, edit, &content)? {
                Ok(earlier) => content = earlier,
                conflict => return Ok(conflict),
            }
        }
        Ok(Ok(content))
    }

    /// For each file whose edits began on an earlier commit, what that had and what `HEAD` has.
    fn committed_meanwhile(&self, undoable: &EditsByFile) -> Result<BTreeMap<Location, Committed>> {
        let mut by_start: BTreeMap<(&Checkout, Option<&CommitId>), Vec<&RepoPath>> =
            BTreeMap::new();
        for (file, oldest) in
            undoable.iter().filter_map(|(file, it)| Some((file, it.edits.last()?)))
        {
            by_start.entry((&file.checkout, oldest.head.as_ref())).or_default().push(&file.path);
        }
        by_start.retain(|(checkout, start), _| {
            *start != self.room.repo.head(&checkout.id).commit.as_ref()
        });
        let mut committed = BTreeMap::new();
        for ((checkout, start), paths) in by_start {
            let read = |revision| {
                checkout.contents(revision, paths.iter().copied(), ContentForm::CheckedOut)
            };
            let mut then =
                start.map(|start| read(FileSource::Commit(start))).transpose()?.unwrap_or_default();
            let mut now = read(FileSource::Head)?;
            for path in paths {
                committed.insert(
                    checkout.at(path.clone()),
                    Committed { then: then.remove(path), now: now.remove(path) },
                );
            }
        }
        Ok(committed)
    }

    fn explain(&self, file: &Location, conflict: UndoConflict) -> String {
        let reason = match conflict {
            UndoConflict::Lines(line) => &format!("a later change at line {line} conflicts"),
            UndoConflict::WholeFile => "a later change conflicts, and it cannot be merged by lines",
            UndoConflict::Committed => {
                "part of the edit is committed, and the rest conflicts with it"
            }
            UndoConflict::NotKept => return self.too_large(file),
        };
        format!("`{}`: {reason}", file.path)
    }
}

/// Others' lines within the session's own stay. One that has taken the place of its own is a conflict.
fn without_lines(
    weave: &Weave,
    session: SessionId,
    now: &Snapshot,
) -> Result<Snapshot, UndoConflict> {
    match weave.first_overwritten_line_of(session) {
        Some(line) => Err(UndoConflict::Lines(line)),
        None => Ok(now.with_content(Some(weave.without(session)))),
    }
}

fn is_within(file: &Location, chosen: &[Location]) -> bool {
    chosen.is_empty() || chosen.iter().any(|chosen| chosen.contains(file))
}
