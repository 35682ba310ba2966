//! `huddle sync`: pushes what has landed to the project's remote.

use super::Worktrees;
use super::land_request::{LandProgress, LandRequest};
use crate::error::{Error, Result};
use crate::git::{Branch, CommitId, RemoteBranch};
use crate::room::ActiveSession;
use crate::settings;
use crate::sys::files;

impl Worktrees<'_, &ActiveSession<'_>> {
    pub fn set_sync(&self, is_on: bool) -> Result<()> {
        if !self.session.is_person() {
            return Err(
                Error::new("only the user decides what is pushed").hint("ask them to run this")
            );
        }
        let file = settings::sync_file(&self.room.repo);
        if is_on {
            files::replace(&file, b"")
        } else {
            Ok(files::if_present(fs_err::remove_file(file)).map(drop)?)
        }
    }
}

impl<S> Worktrees<'_, S> {
    pub fn is_syncing(&self) -> bool {
        settings::sync_file(&self.room.repo).exists()
    }

    /// Where `git push` would take it.
    pub fn sync_target(&self, branch: &Branch) -> Result<RemoteBranch> {
        let remote = self.room.repo.leading_checkout().history().push_remote_of(branch, branch)?;
        let remote = remote.ok_or_else(|| {
            Error::new("there is no remote to push to")
                .hint("add one with `git remote add origin URL`")
        })?;
        Ok(RemoteBranch { remote, branch: branch.clone() })
    }

    /// The work has landed whether or not this goes well.
    pub(super) fn sync(&self, request: &LandRequest<'_>, commit: &CommitId) {
        if !self.is_syncing() {
            return;
        }
        let history = self.room.repo.leading_checkout().history();
        let target = &request.worktree.target;
        match self.sync_target(target).and_then(|to| history.push(commit, &to, None).map(|()| to)) {
            Ok(to) => (request.on_progress)(LandProgress::Synced(&to)),
            Err(error) => (request.on_progress)(LandProgress::Warning(
                Error {
                    message: format!(
                        "it has landed, but {target} was not pushed: {}",
                        error.message
                    ),
                    ..error
                }
                .hint(
                    "if the remote has commits that you lack, run `git pull`, and then `git push`",
                ),
            )),
        }
    }
}
