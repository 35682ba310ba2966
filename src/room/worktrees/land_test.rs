//! Runs the project's tests on the commit that would land.

use std::time::Duration;

use super::Worktrees;
use super::land_merge::Candidate;
use super::land_queue::QueuePlace;
use super::land_reject::{LandingFailure, list_paths};
use super::land_request::{LandProgress, LandRequest, Verify};
use crate::error::{Error, ErrorKind, Result};
use crate::git::CommitId;
use crate::landing::LandingStage;
use crate::landing::test_checkout::TestCheckout;
use crate::landing::test_command::{self, TestCommand, TestCommandSource};
use crate::sys::job::Job;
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
        self.provision_afresh(&test_checkout)?;
        let port = ports::free(&self.room.store, &self.room.repo)?;
        let run = |command: &str| -> Result<Result<Duration, LandingFailure>> {
            let job = Job {
                command,
                folder: &test_checkout.checkout.root,
                variables: &test_command::variables(port),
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
}
