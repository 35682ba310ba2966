//! Takes one edit back out of a file that may have changed since, by three-way merge.

use similar::TextMerge;

use super::snapshot::FileMode;
use super::{Edit, Snapshot};
use crate::error::Result;
use crate::store::Db;

/// Why an edit cannot be taken back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UndoConflict {
    /// A later change is at or next to the same lines, the first of which is this.
    Lines(usize),
    /// The file has changed since, and the edit made it, removed it, or is not to lines of text.
    WholeFile,
    /// Part of it has been committed, and the rest cannot be told from that part.
    Committed,
    /// Some content that it takes was too large to journal.
    NotKept,
}

/// What the file would hold if `edit` had never been made.
pub fn take_back(db: &Db, edit: &Edit, now: &Snapshot) -> Result<Result<Snapshot, UndoConflict>> {
    let (before, after) = (Snapshot::load(db, edit.before)?, Snapshot::load(db, edit.after)?);
    Ok(if !before.is_whole() || !now.is_whole() {
        Err(UndoConflict::NotKept)
    } else if now.version == after.version || now.version == before.version {
        Ok(before)
    } else if after.is_whole() {
        merge(&after, now, &before)
    } else {
        Err(UndoConflict::NotKept)
    })
}

/// A file as it was committed when its edits began, and as it is now.
pub struct Committed {
    pub then: Option<Vec<u8>>,
    pub now: Option<Vec<u8>>,
}

/// Puts back into `undone` whatever was committed after the edits began, as by `git add -p`,
/// so that an undo never takes back committed lines.
pub fn keep_committed(
    Committed { then, now: committed }: Committed,
    now: &Snapshot,
    undone: Snapshot,
) -> Result<Snapshot, UndoConflict> {
    let mode_source = if undone.version.is_some() { &undone } else { now };
    let (then, committed) = (mode_source.with_content(then), mode_source.with_content(committed));
    if then.version == committed.version || undone.version == committed.version {
        Ok(undone)
    } else if undone.version == then.version {
        Ok(committed)
    } else {
        merge(&then, &undone, &committed).map_err(|_| UndoConflict::Committed)
    }
}

/// Whether `now` still has all that took `base` to `work`, if only between conflict markers.
pub fn keeps_work(base: &Snapshot, work: &Snapshot, now: &Snapshot) -> bool {
    let has_markers = || memchr::memmem::find(now.bytes(), b"<<<<<<< ").is_some();
    merge(base, now, work).map_or_else(|_| has_markers(), |merged| merged.bytes() == now.bytes())
}

pub fn merge(
    base: &Snapshot,
    ours: &Snapshot,
    theirs: &Snapshot,
) -> Result<Snapshot, UndoConflict> {
    let [Some((base_mode, base)), Some((our_mode, ours)), Some((their_mode, theirs))] =
        [base, ours, theirs].map(Snapshot::parts)
    else {
        return Err(UndoConflict::WholeFile);
    };
    let mode = if our_mode == base_mode { their_mode } else { our_mode };
    if [base_mode, our_mode, their_mode].contains(&FileMode::SYMLINK) {
        return Err(UndoConflict::WholeFile);
    }
    if base == theirs || base == ours {
        return Ok(Snapshot::of(mode, if base == theirs { ours } else { theirs }.to_vec()));
    }
    if [base, ours, theirs].iter().any(|content| content.contains(&0)) {
        return Err(UndoConflict::WholeFile);
    }
    let merged = TextMerge::from_lines(base, ours, theirs);
    if let Some(conflict) = merged.conflicts().next() {
        return Err(UndoConflict::Lines(conflict.ours_range().start + 1));
    }
    let mut content = Vec::new();
    merged.to_writer(&mut content).map_err(|_| UndoConflict::WholeFile)?;
    Ok(Snapshot::of(mode, content))
}
