//! Uncommitted work by session: listing it, showing it and committing it.

use std::collections::{BTreeSet, HashSet};

use super::Recovery;
use crate::error::Result;
use crate::git::{Change, RepoPath};
use crate::ids::{SessionId, SessionName};
use crate::journal::{self, Detail, UncommittedWork};
use crate::lines::LineRanges;
use crate::sessions::{self, Session};

/// A dirty file, and whose it is.
pub struct OwnedChange {
    pub change: Change,
    pub owner: Session,
    /// The others whose work is in it too.
    pub also: Vec<SessionName>,
    /// Whether any of its work came by a shell command.
    pub is_by_command: bool,
    /// The others whose it may just as well be. If there are any, `owner` is only the first of them.
    pub or_else: Vec<SessionName>,
    pub work: UncommittedWork,
    /// Where each author's lines are, if it has several.
    pub lines: Vec<(Session, LineRanges)>,
}

impl OwnedChange {
    pub fn renamed_from(&self) -> Option<&RepoPath> {
        Some(&self.work.lines.as_ref()?.renamed.as_ref()?.from)
    }

    /// Whether any of the work in it is this session's, or may be.
    pub fn concerns(&self, session: &Session) -> bool {
        self.owner.id == session.id
            || self.also.iter().chain(&self.or_else).any(|it| *it == session.name)
    }
}

impl<S> Recovery<'_, S> {
    /// Every dirty file in every checkout.
    pub fn changes(&self) -> Result<Vec<OwnedChange>> {
        self.changes_in(Detail::Authors)
    }

    pub fn changes_in(&self, detail: Detail) -> Result<Vec<OwnedChange>> {
        self.refresh()?;
        let (db, mut owned) = (&self.room.store, Vec::new());
        let by_line = self.room.claims_by_line()?;
        let names = |ids: BTreeSet<SessionId>, but: SessionId| -> Result<Vec<SessionName>> {
            ids.into_iter()
                .filter(|id| *id != but)
                .map(|id| Ok(sessions::get(db, id)?.name))
                .collect()
        };
        for checkout in self.room.repo.checkouts() {
            let mut changes = checkout.changes()?;
            // After `git rm --cached`, git lists a file as deleted and again as untracked.
            let mut listed = HashSet::new();
            changes.retain(|change| listed.insert(change.file.path.clone()));
            let mut work =
                self.room.ownership().work_in(changes.iter().map(|change| &change.file), detail)?;
            let renames = work.values().filter_map(|it| it.lines.as_ref()?.renamed.clone());
            let renames: BTreeSet<RepoPath> = renames.map(|it| it.from).collect();
            for change in &changes {
                let work = work.remove(&change.file).unwrap_or_default();
                let mut lines = Vec::new();
                if let Some(woven) =
                    work.lines.as_ref().filter(|it| by_line && it.authors().len() > 1)
                {
                    for author in woven.authors() {
                        lines.push((sessions::get(db, author)?, woven.weave.lines_of(author)));
                    }
                }
                let (mut last_editor, mut possible) = (work.owner(), work.possible_owners());
                if by_line
                    && possible.len() == 1
                    && !work.edits.is_empty()
                    && work.version.is_none()
                {
                    let removal =
                        journal::latest(db, &change.file)?.filter(|it| it.after.is_none());
                    last_editor = removal.map_or(SessionId::PERSON, |it| it.session);
                    possible = [last_editor].into();
                }
                let authors = if work.edits.is_empty() && work.lines.is_none()
                    || by_line && renames.contains(&change.file.path)
                {
                    BTreeSet::new()
                } else {
                    &work.authors() - &possible
                };
                owned.push(OwnedChange {
                    change: change.clone(),
                    owner: sessions::get(db, last_editor)?,
                    also: names(authors, last_editor)?,
                    is_by_command: work.is_by_command(),
                    or_else: names(possible, last_editor)?,
                    work,
                    lines,
                });
            }
        }
        Ok(owned)
    }
}
