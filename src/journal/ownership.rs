//! Looks up whose uncommitted work a file holds.
//!
//! Huddle is not told of commits, reverts or stashes, so this is worked out when it is needed,
//! from the journal and from what git has now. The rule itself is in [`super::authorship`].

use super::authorship::{GitVersions, UncommittedWork};
use super::{Edit, EditKind, Snapshot, pending_edits};
use crate::error::Result;
use crate::git::{ContentForm, Location, Repo};
use crate::ids::SessionId;
use crate::settings::Limit;
use crate::store::Db;
use crate::sys::digest::Digest;

pub struct Ownership<'a> {
    pub db: &'a Db,
    pub repo: &'a Repo,
    pub file_limit: Limit,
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
        let in_git = self.git_versions(file)?;
        let now = Snapshot::take(file, self.file_limit)?.version;
        in_git.work(&history, now, || file.last_clean())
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
        self.git_versions(file)?.work_erased_by(last, earlier, || file.last_clean())
    }

    fn changes(&self, file: &Location) -> Result<Vec<Edit>> {
        let mut history = super::history(self.db, file)?;
        history.retain(|edit| edit.kind != EditKind::Saved);
        Ok(history)
    }

    fn git_versions(&self, file: &Location) -> Result<GitVersions> {
        Ok(GitVersions {
            digests: [file.committed()?, file.committed_at(None, ContentForm::Blob)?]
                .map(|content| content.map(Digest::of)),
            head: self.repo.head(&file.checkout.id).commit,
        })
    }
}
