//! Keeps a plain `git commit`, or a hook manager, from running hooks that would hide a working peer's files.

use super::Guard;
use super::decision::{HUDDLE_COMMIT, Objection};
use crate::error::Result;
use crate::sessions::{self, Session};
use crate::shell::{Script, Threat};
use crate::sys::files;

impl Guard<'_> {
    /// A peer with no work in the checkout yet counts too: it may edit while the hooks run, and
    /// then lose that when they put the files back.
    pub(super) fn objections_to_commit_hooks(
        &self,
        script: &Script,
        others: &[Session],
    ) -> Result<Vec<Objection>> {
        let (repo, db) = (&self.room.repo, &self.room.store);
        let commit =
            script.git.iter().find(|it| it.effect.is_commit()).filter(|_| script.runs_commit_hooks);
        let folder = script.hook_runner_folder.as_ref().or(commit.map(|action| &action.folder));
        let Some(folder) = folder.and_then(|folder| repo.locate(&files::resolve(folder))) else {
            return Ok(Vec::new());
        };
        let launchers = sessions::launchers(db, self.session.id)?;
        let is_at_risk = |it: &&Session| {
            it.checkout == folder.checkout.id
                && it.state.is_working()
                && !launchers.contains(&it.id)
        };
        let peers: Vec<&Session> = others.iter().filter(is_at_risk).collect();
        if peers.is_empty()
            || !folder.repository().is_root()
            || !self.room.claims_by_line()?
            || script.hook_runner_folder.is_none() && !folder.checkout.commit_sets_work_aside()?
        {
            return Ok(Vec::new());
        }
        // Only git itself can conclude a merge.
        let is_mid_operation = repo.operation_in(&folder.checkout).is_some();
        let objection = |owner: &Session| Objection {
            threat: Threat::CommitHooks,
            owner: owner.clone(),
            files: Vec::new(),
            yields: is_mid_operation,
            instead: (!is_mid_operation).then(|| HUDDLE_COMMIT.to_owned()),
        };
        Ok(peers.into_iter().map(objection).collect())
    }
}
