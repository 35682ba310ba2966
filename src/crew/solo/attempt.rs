//! One launch of a `huddle run`, in the checkout, on a branch or in a copy.

use super::SoloProgress;
use std::collections::BTreeSet;

use crate::crew::events::Activity;
use crate::crew::launch::{LaunchRequest, LaunchResult, Launcher, Workplace};
use crate::crew::prompts::Prompts;
use crate::crew::worktree_name;
use crate::error::Result;
use crate::git::RepoPath;
use crate::settings::LaunchKind;
use crate::worktree::Worktree;

impl SoloProgress<'_> {
    /// One launch, and the files that have changed during it.
    pub(super) fn attempt(
        &self,
        setback: Option<&str>,
        resumes: Option<String>,
    ) -> Result<(LaunchResult, BTreeSet<RepoPath>)> {
        let (crew, room, worker) = (&self.crew, self.room, self.worker());
        let launch = |launcher: &Launcher<'_>| {
            let tests = crew.run.options.verify.as_deref();
            let prompt = Prompts::new(launcher)?.solo(self.branch.is_some(), tests, setback);
            let request = LaunchRequest::new(Activity::Working, prompt, LaunchKind::Code);
            launcher.launch_patiently(&LaunchRequest { may_edit: true, resumes, ..request })
        };
        let workplace = match &self.branch {
            Some((worktree, _)) => Workplace::Task(worktree.name.clone()),
            None if worker.choice.agent.hooks().is_some() => Workplace::Here,
            None => return self.attempt_in_a_copy(launch),
        };
        let launcher = Launcher::enter(crew, worker, room, workplace)?;
        launcher.set_up()?;
        let before = room.runs().baseline(&launcher.checkout)?;
        Ok((launch(&launcher)?, before.changed()?))
    }

    /// Leaves out those whose change a hook has credited, to this worker or to anyone else.
    pub(super) fn keep_track_of(&mut self, mut changed: BTreeSet<RepoPath>) -> Result<()> {
        if self.worker().choice.agent.hooks().is_some() {
            for credited in self.room.recovery().changes()? {
                changed.remove(&credited.change.file.path);
            }
        }
        self.changed.extend(changed);
        Ok(())
    }

    /// That of the last launch, if the run was killed or its work could not be applied.
    pub(super) fn unapplied_copy(&self) -> Result<Option<Worktree>> {
        let number = self.room.runs().launches_of(self.crew.run.id)?.len();
        let name = worktree_name(&self.crew.run, format!("copy-{number}"))?;
        Ok(self.room.worktrees().require_worktree(name.as_str()).ok())
    }

    /// An agent with no hooks could overwrite others' work, and could not be undone. So it works in a
    /// copy, and Huddle makes its edits.
    fn attempt_in_a_copy(
        &self,
        launch: impl FnOnce(&Launcher<'_>) -> Result<LaunchResult>,
    ) -> Result<(LaunchResult, BTreeSet<RepoPath>)> {
        let (crew, room) = (&self.crew, self.room);
        // Each launch has its own, since one whose work could not be applied is kept.
        let number = room.runs().launches_of(crew.run.id)?.len() + 1;
        let name = worktree_name(&crew.run, format!("copy-{number}"))?;
        room.person()?.runs().discard_named(&name)?;
        let start = room.runs().baseline(room.repo.here())?;
        let (result, work, worktree) =
            Launcher::visit(crew, self.worker(), room, Workplace::Scratch(name), |launcher| {
                let copy = launcher.copy_persons_changes()?;
                let result = launch(launcher);
                Ok((result, room.runs().work_since(&copy)?, launcher.require_worktree()?.clone()))
            })?;
        let session = room.act_as(self.worker().session.id)?;
        if !work.is_empty() {
            session.runs().apply((&work, &worktree), &start, &crew.run.target)?;
        }
        crew.warn_if_failed(session.runs().discard(&worktree));
        Ok((result?, work.into_keys().collect()))
    }
}
