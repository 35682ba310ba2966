//! Runs the project's tests on the commit that would land.

use std::time::Duration;

use super::Worktrees;
use super::attached::Provisioned;
use super::land_merge::Candidate;
use super::land_queue::QueuePlace;
use super::land_reject::{LandingFailure, list_paths};
use super::land_request::{LandProgress, LandRequest, Verify};
use super::provision::replicate;
use crate::error::{Error, ErrorKind, Result};
use crate::git::{CommitId, Location, Refill, RepoPath};
use crate::landing::LandingStage;
use crate::landing::test_checkout::{self, TestCheckout};
use crate::landing::test_command::{self, TestCommand, TestCommandSource};
use crate::sys::files;
use crate::sys::job::Job;
use crate::worktree::provision::dependencies;
use crate::worktree::{self, Worktree, ports};

impl<S> Worktrees<'_, S> {
    pub(super) fn find_test_command(
        &self,
        candidate: &Candidate,
        verify: Verify<'_>,
        Worktree { target, .. }: &Worktree,
    ) -> Result<Option<TestCommand>> {
        let history = self.room.repo.here().history();
        let of_project = || {
            let base = history.tree_of(&candidate.base)?;
            test_command::find(&history, &base, &candidate.merge.tree, &self.room.environment)
        };
        let given = |command| Some(TestCommand { command, source: TestCommandSource::Flag });
        let found = match verify {
            Verify::Skip => return Ok(None),
            Verify::With(command) => given(command.to_owned()),
            Verify::Also(command) => {
                given(match of_project()?.filter(|it| it.command != command) {
                    Some(own) => format!("({}) && ({command})", own.command),
                    None => command.to_owned(),
                })
            }
            Verify::FromTargetBranch => of_project()?,
        };
        found.map(Some).ok_or_else(|| {
            Error::new("found no test command, and untested work does not land")
                .kind(ErrorKind::Rejected)
                .detail("nothing was changed")
                .hint(format!(
                    "give `--verify CMD`, commit `verify = \"CMD\"` in huddle.toml on {target}, \
                     or give `--no-verify`"
                ))
        })
    }

    pub(super) fn test_candidate(
        &self,
        tests: TestCommand,
        commit: &CommitId,
        request: &LandRequest<'_>,
        queued: &mut QueuePlace,
    ) -> Result<Result<(TestCommand, Duration), LandingFailure>> {
        self.set_stage(&mut queued.landing, LandingStage::Testing)?;
        let tell = request.on_progress;
        let test_checkout = TestCheckout::at(&self.room.repo, &self.room.environment, commit)?;
        let warnings = self.prepare_test_checkout(&test_checkout, request.worktree, commit)?;
        warnings.into_iter().map(LandProgress::Warning).for_each(tell);
        let port = ports::free(&self.room.store, &self.room.repo)?;
        let run = |command: &str| -> Result<Result<Duration, LandingFailure>> {
            let mut variables =
                dependencies::activation(&test_checkout.checkout, &self.room.environment);
            variables.extend(test_command::variables(port));
            let job = Job {
                command,
                folder: &test_checkout.checkout.root,
                variables: &variables,
                time_limit: request.time_limit,
                lock: Some(queued.lock.share()?),
            };
            let finished = job.run(request.cancel, &|line| tell(LandProgress::Output(line)))?;
            let (took, command) = (finished.took, command.to_owned());
            Ok(if finished.succeeded() {
                Ok(took)
            } else {
                Err(LandingFailure::Failed { command, finished })
            })
        };
        match self.room.settings.setup.as_deref() {
            Some(command) if worktree::is_trusted(&self.room.store, command)? => {
                let set_up = || {
                    tell(LandProgress::SettingUp { command });
                    Ok(self.without_links(&test_checkout.checkout, command, || run(command))?.err())
                };
                if let Some(failure) = test_checkout.set_up_once(
                    command,
                    &test_checkout.checkout.history().tree_of(commit)?,
                    set_up,
                )? {
                    return Ok(Err(failure));
                }
            }
            Some(command) => tell(LandProgress::Warning(
                Error::new(format!("skipped the setup command `{command}`: it has had no yes"))
                    .hint("`huddle attach` asks for one"),
            )),
            None => {}
        }
        tell(LandProgress::Testing { tests: &tests });
        let outcome = run(&tests.command)?;
        let mut rewritten = test_checkout.checkout.changes()?;
        rewritten.retain(|change| !change.is_new);
        if outcome.is_ok() && !rewritten.is_empty() {
            let files = list_paths(rewritten.iter().map(|change| &change.file.path));
            tell(LandProgress::Warning(
                Error::new(format!("the tests changed {files}, and those changes do not land"))
                    .hint("have the test command check, and not fix"),
            ));
        }
        Ok(outcome.map(|took| (tests, took)))
    }

    /// The next landing is tested with the main checkout's dependencies.
    pub(super) fn warn_of_new_dependencies(&self, request: &LandRequest<'_>, landed: &[RepoPath]) {
        let main = self.room.repo.leading_checkout();
        if dependencies::at_root(&main).next().is_some()
            && test_checkout::changes_dependencies(&main, landed)
        {
            (request.on_progress)(LandProgress::Warning(
                Error::new("this changes the project's dependencies").hint(format!(
                    "install them in `{}`, from where worktrees and tests get theirs",
                    main.root.display()
                )),
            ));
        }
    }

    /// Gives it submodules, copies, links, dependencies and hooks. Gives the warnings.
    fn prepare_test_checkout(
        &self,
        kept: &TestCheckout,
        worktree: &Worktree,
        commit: &CommitId,
    ) -> Result<Vec<Error>> {
        let warnings = self.room.repo.nest(&kept.checkout).fill(Refill::Overwrite)?;
        let mut provisioned = Provisioned { warnings, ..Provisioned::default() };
        let originals = self.dependencies_for(worktree, commit)?;
        kept.forget_other_dependencies(&originals)?;
        replicate(&originals, &kept.checkout, &mut provisioned)?;
        self.provision_afresh(kept)?;
        self.provide_hooks(&kept.checkout)?;
        Ok(provisioned.warnings)
    }

    /// The main checkout's. But a branch that changes the dependencies has installed them in its own
    /// worktree, which also stands in for whatever the main checkout lacks.
    fn dependencies_for(&self, worktree: &Worktree, commit: &CommitId) -> Result<Vec<Location>> {
        let main = self.dependencies_of(&self.room.repo.leading_checkout())?;
        let Some(checkout) = worktree.checkout(&self.room.repo) else { return Ok(main) };
        let mut own = self.dependencies_of(&checkout)?;
        own.retain(|folder| files::is_folder(&folder.absolute()));
        let base = self.room.require_tip(&worktree.target)?;
        let changed = checkout.history().differences(&base, commit)?;
        let changed: Vec<_> = changed.into_iter().map(|difference| difference.path).collect();
        let prefers_own = test_checkout::changes_dependencies(&checkout, &changed);
        let mut all = if prefers_own { [own, main] } else { [main, own] }.concat();
        all.sort_by(|one, other| one.path.cmp(&other.path));
        all.dedup_by(|later, first| later.path == first.path);
        Ok(all)
    }
}
