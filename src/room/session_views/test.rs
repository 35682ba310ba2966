//! Runs the project's tests, or any command, on a view.

use std::path::Path;

use super::SessionViews;
use super::checkout::{ViewCheckout, setup_failure};
use super::view::{Share, View};
use crate::error::{Error, Result};
use crate::git::{CommitId, RepoPath, TreeId};
use crate::ids::SessionName;
use crate::landing::test_command::{self, TestCommand, TestCommandSource};
use crate::sessions;
use crate::sys::cancel::CancelToken;
use crate::sys::job::{FinishedJob, Job};
use crate::worktree::ports;
use crate::worktree::provision::dependencies;

pub struct TestRequest<'a> {
    pub session: &'a str,
    /// A shell command to run in place of the project's tests, and the folder to run it in.
    pub command: Option<(&'a str, &'a RepoPath)>,
    pub cancel: Option<&'a CancelToken>,
    pub on_progress: &'a dyn Fn(TestProgress<'_>),
}

pub enum TestProgress<'a> {
    Testing(&'a TestedView),
    Output(&'a str),
}

/// What is run, and on whose work.
pub struct TestedView {
    pub command: TestCommand,
    pub session: SessionName,
    /// The others whose work is in it too, since the session's rests on theirs.
    pub with: Vec<SessionName>,
    pub files: Vec<RepoPath>,
    pub tree: TreeId,
}

pub struct TestOutcome {
    pub tested: TestedView,
    pub finished: FinishedJob,
}

impl SessionViews<'_> {
    pub fn test(&self, request: &TestRequest<'_>) -> Result<TestOutcome> {
        let (room, tell) = (self.room, request.on_progress);
        let session = self.session.recovery().require_named(request.session).map_err(|error| {
            error.detail("a command goes after `--`, as in `huddle test -- pytest`")
        })?;
        room.require_writable()?;
        let (viewers, view) = self.with_foundations(&session)?;
        let command = match (request.command, &room.settings.verify) {
            (Some((command, _)), _) => {
                Some(TestCommand { command: command.into(), source: TestCommandSource::Flag })
            }
            (None, Some(command)) if !command.trim().is_empty() => {
                Some(TestCommand { command: command.clone(), source: TestCommandSource::Setting })
            }
            (None, _) => test_command::detect_in(&view.checkout.history(), &view.tree),
        };
        let tested = TestedView {
            command: command.ok_or_else(|| {
                Error::new("found no test command").hint("give one, as in `huddle test -- make check`, or set `verify = \"CMD\"` in huddle.toml")
            })?,
            session: session.name.clone(),
            with: viewers.with.iter().map(|id| Ok(sessions::get(&room.store, *id)?.name)).collect::<Result<_>>()?,
            files: view.share.files.iter().map(|it| it.change.file.path.clone()).collect(),
            tree: view.tree.clone(),
        };
        let place = self.take_checkout(&view)?;
        tell(TestProgress::Testing(&tested));
        let command = (tested.command.command.as_str(), request.command.map(|(_, folder)| folder));
        let on_line = &|line: &str| tell(TestProgress::Output(line));
        let finished = self.run_in(&place, &view, command, request.cancel, on_line)?;
        Ok(TestOutcome { tested, finished })
    }

    /// Runs a command on any tree, as on a view, with this checkout's dependencies.
    pub fn test_tree(
        &self,
        head: &CommitId,
        tree: TreeId,
        command: &str,
        cancel: &CancelToken,
    ) -> Result<FinishedJob> {
        let checkout = self.room.repo.here().clone();
        let view = View { checkout, head: Some(head.clone()), tree, share: Share::default() };
        self.run_in(&self.take_checkout(&view)?, &view, (command, None), Some(cancel), &|_| ())
    }

    /// As [`Self::test_tree`] on a commit's own tree, with nothing left over from earlier runs.
    pub fn run_afresh(
        &self,
        commit: &CommitId,
        command: &str,
        cancel: &CancelToken,
    ) -> Result<FinishedJob> {
        let checkout = self.room.repo.here().clone();
        let tree = checkout.history().tree_of(commit)?;
        let view = View { checkout, head: Some(commit.clone()), tree, share: Share::default() };
        self.run_in(
            &self.take_empty_checkout(&view)?,
            &view,
            (command, None),
            Some(cancel),
            &|_| (),
        )
    }

    fn run_in(
        &self,
        place: &ViewCheckout<'_>,
        view: &View,
        (command, folder): (&str, Option<&RepoPath>),
        cancel: Option<&CancelToken>,
        on_line: &dyn Fn(&str),
    ) -> Result<FinishedJob> {
        if let Some(setup) = self.prepare(place, view, on_line)? {
            return Err(setup_failure(&setup));
        }
        let (room, checkout) = (self.room, &place.private.checkout);
        let mut variables = dependencies::activation(checkout, &room.environment);
        variables.extend(test_command::variables(ports::free(&room.store, &room.repo)?));
        variables.extend(python_variables(&checkout.root));
        let job = Job {
            command,
            folder: &folder.map_or_else(|| checkout.root.clone(), |it| checkout.absolute(it)),
            variables: &variables,
            time_limit: room.settings.limits.command_time.duration(),
            lock: Some(place.lock.share()?),
        };
        job.run(cancel, on_line)
    }
}

/// A project that is installed as editable would be imported from the shared checkout. And Python
/// takes a file that is rewritten within a second, to the same size, for unchanged.
fn python_variables(root: &Path) -> Vec<(&'static str, String)> {
    let mut variables = vec![("PYTHONDONTWRITEBYTECODE", "1".to_owned())];
    if ["pyproject.toml", "setup.py"].iter().any(|name| root.join(name).exists()) {
        let separator = if cfg!(windows) { ';' } else { ':' };
        variables.push((
            "PYTHONPATH",
            format!("{}{separator}{}", root.join("src").display(), root.display()),
        ));
    }
    variables
}
