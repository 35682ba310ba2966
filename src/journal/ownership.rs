//! Whose uncommitted work a file holds.
//!
//! Huddle is not told of commits, reverts or stashes, so this is worked out when it is needed,
//! from the journal and from what git has now.

use std::collections::{BTreeSet, HashSet};

use super::{Edit, EditKind, FileVersion, Snapshot, pending_edits};
use crate::error::Result;
use crate::git::{CommitId, ContentForm, Location, Repo};
use crate::ids::SessionId;
use crate::settings::Limit;
use crate::store::Db;
use crate::sys::digest::Digest;

pub struct Ownership<'a> {
    pub db: &'a Db,
    pub repo: &'a Repo,
    pub file_limit: Limit,
}

/// What separates a file from its committed content.
#[derive(Default)]
pub struct UncommittedWork {
    /// The edits that are not committed, reverted or undone, newest first.
    pub edits: Vec<Edit>,
    /// Whether those edits account for all of it. If not, the rest is the person's.
    is_accounted_for: bool,
}

/// What git has for a file.
struct GitVersions<'a> {
    file: &'a Location,
    /// In each of its forms.
    committed: [Option<Digest>; 2],
    head: Option<CommitId>,
}

impl Ownership<'_> {
    /// Whose a dirty file is: its last editor's, or the person's if no session has work in it.
    pub fn owner(&self, file: &Location) -> Result<SessionId> {
        let (latest, being_edited) =
            (super::latest(self.db, file)?, pending_edits::on(self.db, file)?);
        if latest.is_none() && being_edited.is_empty() {
            return Ok(SessionId::PERSON);
        }
        let now = Snapshot::take(file, self.file_limit)?.version;
        // The usual cases, which need no git.
        if let Some(edit) = latest.filter(|edit| edit.kind == EditKind::Edit && edit.after == now) {
            return Ok(edit.session);
        }
        match being_edited.iter().find_map(|pending| pending.author_of(now)) {
            Some(session) => Ok(session),
            None => Ok(self.work(file)?.owner()),
        }
    }

    /// Whether any of a dirty file's uncommitted work is this session's.
    pub fn has_work_in(&self, session: SessionId, file: &Location) -> Result<bool> {
        Ok(self.owner(file)? == session || self.work(file)?.authors().contains(&session))
    }

    /// The work in a file that git shows as dirty, or ignores.
    pub fn work(&self, file: &Location) -> Result<UncommittedWork> {
        let history = self.changes(file)?;
        if history.is_empty() {
            return Ok(UncommittedWork::default());
        }
        self.baseline(file)?.work(&history, Snapshot::take(file, self.file_limit)?.version)
    }

    /// The work in a file that git shows as clean. There is some only if the last edit made it
    /// clean by wiping out a change, as `git restore` does, or `rm` of an untracked file.
    pub fn erased_work(&self, file: &Location) -> Result<UncommittedWork> {
        let history = self.changes(file)?;
        let (now, head) = (
            Snapshot::take(file, self.file_limit)?.version,
            self.repo.head(&file.checkout.id).commit,
        );
        let Some((last, earlier)) =
            history.split_first().filter(|(last, _)| last.after == now && last.head == head)
        else {
            return Ok(UncommittedWork::default());
        };
        let baseline = self.baseline(file)?;
        if baseline.is_committed(last.before) {
            return Ok(UncommittedWork::default());
        }
        let erased = baseline.work(earlier, last.before)?.edits;
        Ok(UncommittedWork::of([last].into_iter().chain(&erased), false))
    }

    fn changes(&self, file: &Location) -> Result<Vec<Edit>> {
        let mut history = super::history(self.db, file)?;
        history.retain(|edit| edit.kind != EditKind::Saved);
        Ok(history)
    }

    fn baseline<'f>(&self, file: &'f Location) -> Result<GitVersions<'f>> {
        Ok(GitVersions {
            file,
            committed: [file.committed()?, file.committed_at(None, ContentForm::Blob)?]
                .map(|content| content.map(Digest::of)),
            head: self.repo.head(&file.checkout.id).commit,
        })
    }
}

impl UncommittedWork {
    /// Leaves out the edits that a later one among them has undone.
    fn of<'a>(newest_first: impl IntoIterator<Item = &'a Edit>, is_accounted_for: bool) -> Self {
        let mut standing = HashSet::new();
        let stands = |edit: &&Edit| {
            !edit.undone_by.is_some_and(|undo| standing.contains(&undo)) && standing.insert(edit.id)
        };
        Self { edits: newest_first.into_iter().filter(stands).cloned().collect(), is_accounted_for }
    }

    pub fn owner(&self) -> SessionId {
        let last = |kinds: &[EditKind]| self.edits.iter().find(|edit| kinds.contains(&edit.kind));
        last(&[EditKind::Edit, EditKind::Restore])
            .or(last(&[EditKind::Noticed]))
            .map_or(SessionId::PERSON, |edit| edit.session)
    }

    /// Everyone whose work is in the file.
    pub fn authors(&self) -> BTreeSet<SessionId> {
        let sessions =
            self.edits.iter().filter(|edit| edit.kind != EditKind::Undo).map(|edit| edit.session);
        sessions.chain((!self.is_accounted_for).then_some(SessionId::PERSON)).collect()
    }
}

impl GitVersions<'_> {
    fn work(&self, history: &[Edit], now: Option<FileVersion>) -> Result<UncommittedWork> {
        let lineage = self.lineage(history, now);
        if self.leads_from_committed(&lineage, now) {
            return Ok(UncommittedWork::of(lineage, true));
        }
        let clean_at = self.file.last_clean()?;
        let is_since_clean = |(newer, edit): &(usize, &Edit)| {
            let is_the_present = *newer == 0 && edit.after == now;
            is_the_present || edit.at >= clean_at && !self.is_committed(edit.after)
        };
        let recent = lineage.into_iter().enumerate().take_while(is_since_clean);
        Ok(UncommittedWork::of(recent.map(|(_, edit)| edit), false))
    }

    /// The edits behind the present content, newest first, back to one that found the file clean.
    fn lineage<'h>(&self, mut history: &'h [Edit], now: Option<FileVersion>) -> Vec<&'h Edit> {
        let (mut lineage, mut content) = (Vec::new(), now);
        while let Some((edit, older)) = history.split_first() {
            if let Some(detour) = self.detour(edit, older, content) {
                history = &older[detour..];
                continue;
            }
            lineage.push(edit);
            if self.is_committed(edit.before) {
                break;
            }
            (history, content) = (older, edit.before);
        }
        lineage
    }

    /// Content that has come back, from the stash or by an undo or a restore, is whose it was
    /// before. If `content` has, this gives how many of the `older` edits to skip as well.
    fn detour(&self, last: &Edit, older: &[Edit], content: Option<FileVersion>) -> Option<usize> {
        let maker_of = |content| {
            let made_it = |edit: &Edit| {
                edit.kind == EditKind::Edit && edit.after == content && edit.head == self.head
            };
            older.iter().position(made_it).filter(|_| !self.is_committed(content))
        };
        // A hand edit may have come on top of what an undo or a restore brought back.
        match last.kind {
            EditKind::Edit if last.after == content => None,
            EditKind::Undo if !self.is_committed(last.after) => {
                maker_of(content).or_else(|| older.iter().position(|edit| edit.after == last.after))
            }
            EditKind::Restore => maker_of(content).or_else(|| maker_of(last.after)),
            _ => maker_of(content),
        }
    }

    /// Whether the edits alone take the committed content to the present one.
    fn leads_from_committed(&self, lineage: &[&Edit], now: Option<FileVersion>) -> bool {
        let start = lineage
            .iter()
            .try_fold(now, |content, edit| (edit.after == content).then_some(edit.before));
        start.is_some_and(|start| self.is_committed(start))
    }

    fn is_committed(&self, version: Option<FileVersion>) -> bool {
        self.committed.contains(&version.map(|version| version.digest))
    }
}
