//! A file's or a session's unfinished work, as a patch.

use std::collections::BTreeMap;

use super::Recovery;
use super::changes::OwnedChange;
use crate::error::Result;
use crate::git::{Change, CommitId, ContentForm, FileSource};
use crate::ids::{SessionId, SessionName};
use crate::journal::{self, Detail, Snapshot};
use crate::sessions::Session;
use crate::text;

impl<S> Recovery<'_, S> {
    /// For each file, the hunks by which it differs from `HEAD`. Of a shared file, only those that
    /// are the given session's.
    pub fn diffs(&self, files: &[(&OwnedChange, SessionId)]) -> Result<Vec<String>> {
        let (limit, mut diffs) = (self.room.settings.limits.journal_file.value(), Vec::new());
        for same in
            files.chunk_by(|one, other| one.0.change.file.checkout == other.0.change.file.checkout)
        {
            let (paths, mut committed) =
                (same.iter().map(|it| &it.0.change.file.path), BTreeMap::new());
            same[0].0.change.file.checkout.read_files(
                FileSource::Head,
                paths,
                ContentForm::CheckedOut,
                limit,
                |path, file| {
                    committed.insert(path, Snapshot::from_git(file));
                },
            )?;
            for &(owned, session) in same {
                if let Some(weave) = owned
                    .work
                    .lines
                    .as_ref()
                    .map(|it| &it.weave)
                    .filter(|_| !owned.lines.is_empty())
                {
                    let mut sessions = Vec::from_iter(weave.foundations_of(&[session]));
                    let before = weave.view(&sessions);
                    sessions.push(session);
                    diffs.push(text::diff_bytes(&before, &weave.view(&sessions)));
                    continue;
                }
                let file = &owned.change.file;
                let (before, now) = (
                    committed.get(&file.path).cloned().unwrap_or_default(),
                    self.room.snapshot(file)?,
                );
                diffs.push(if before.is_whole() && now.is_whole() {
                    text::diff_bytes(before.bytes(), now.bytes())
                } else {
                    "(too large to journal or compare)".to_owned()
                });
            }
        }
        Ok(diffs)
    }

    /// A session's unfinished work: its attached branch's commits, and its uncommitted changes.
    /// Where it shares a branch, what has been committed to its files `since` then counts too.
    pub fn diff_of(&self, session: &Session, since: Option<&CommitId>) -> Result<String> {
        session.require_local()?;
        let (attached, mut parts) = (self.room.worktrees().worktree_of(session)?, Vec::new());
        if let Some(worktree) = &attached {
            let (history, tip) =
                (self.room.repo.here().history(), self.room.require_tip(&worktree.branch)?);
            let fork = history.fork_point(&tip, &self.room.require_tip(&worktree.target)?)?;
            parts.extend(fork.map(|fork| history.patch(&fork, &tip, &[])).transpose()?);
        } else if let Some((since, head)) = since.zip(self.room.repo.head(&session.checkout).commit)
        {
            let edited = journal::files_changed_by(&self.room.store, session.id)?;
            let paths: Vec<&str> = edited.iter().map(|(_, path)| path.as_str()).collect();
            let patch = (!paths.is_empty())
                .then(|| self.room.repo.here().history().patch(since, &head, &paths));
            // A rebase may have done away with the commit.
            parts.extend(patch.and_then(Result::ok));
        }
        let is_in_own_worktree =
            |it: &OwnedChange| attached.is_some() && it.change.file.checkout.id == session.checkout;
        let mut own = self.changes_in(Detail::Lines)?;
        own.retain(|it| is_in_own_worktree(it) || it.concerns(session) && !session.is_worker());
        own.iter_mut().filter(|it| is_in_own_worktree(it)).for_each(|it| it.lines.clear());
        let diffs = self.diffs(&own.iter().map(|it| (it, session.id)).collect::<Vec<_>>())?;
        for (owned @ OwnedChange { change: Change { file, .. }, owner, also, .. }, diff) in
            own.iter().zip(diffs)
        {
            let authors = also.iter().chain([&owner.name]).filter(|it| **it != session.name);
            let shared = match text::list(authors.map(SessionName::to_model), 8) {
                names if names.is_empty() || is_in_own_worktree(owned) => String::new(),
                names if owned.lines.is_empty() => format!("\t(with edits by {names})"),
                names => format!("\t(without the lines by {names})"),
            };
            parts.push(format!("--- a/{0}\n+++ b/{0}{shared}\n{diff}", file.path));
        }
        parts.retain(|part| !part.is_empty());
        Ok(parts.iter().map(|part| part.trim_end()).collect::<Vec<_>>().join("\n"))
    }
}
