//! A file's or a session's unfinished work, as a patch.

use super::Recovery;
use super::changes::OwnedChange;
use crate::error::Result;
use crate::git::{Change, CommitId, Location};
use crate::ids::SessionName;
use crate::sessions::Session;
use crate::{journal, text};

impl<S> Recovery<'_, S> {
    /// The hunks by which a file differs from `HEAD`.
    pub fn diff(&self, file: &Location) -> Result<String> {
        let now = self.room.snapshot(file)?;
        Ok(if now.is_whole() {
            text::diff_bytes(&file.committed()?.unwrap_or_default(), now.bytes())
        } else {
            "(too large to journal or compare)".to_owned()
        })
    }

    /// A session's unfinished work: its attached branch's commits, and its uncommitted changes.
    /// Where it shares a branch, what has been committed to its files `since` then counts too.
    pub fn diff_of(&self, session: &Session, since: Option<&CommitId>) -> Result<String> {
        let (attached, mut parts) = (self.room.worktrees().worktree_of(session)?, Vec::new());
        if let Some(worktree) = &attached {
            let (history, tip) =
                (self.room.repo.here().history(), self.room.require_tip(&worktree.branch())?);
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
        for OwnedChange { change: Change { file, .. }, owner, also } in self.changes()? {
            let is_in_own_worktree = attached.is_some() && file.checkout.id == session.checkout;
            let is_own = owner.id == session.id || also.contains(&session.name);
            if is_in_own_worktree || is_own && !session.is_worker() {
                let authors = also.iter().chain([&owner.name]).filter(|it| **it != session.name);
                let shared = match text::list(authors.map(SessionName::to_model), 8) {
                    names if names.is_empty() || is_in_own_worktree => String::new(),
                    names => format!("\t(with edits by {names})"),
                };
                parts.push(format!(
                    "--- a/{0}\n+++ b/{0}{shared}\n{1}",
                    file.path,
                    self.diff(&file)?
                ));
            }
        }
        parts.retain(|part| !part.is_empty());
        Ok(parts.iter().map(|part| part.trim_end()).collect::<Vec<_>>().join("\n"))
    }
}
