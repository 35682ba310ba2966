//! What a landing is asked for, what it reports on the way, and what it returns.

use std::time::Duration;

use crate::error::Error;
use crate::git::{CommitId, RepoPath};
use crate::landing::test_command::TestCommand;
use crate::sys::cancel::CancelToken;
use crate::worktree::Worktree;

pub struct LandRequest<'a> {
    pub worktree: &'a Worktree,
    pub verify: Verify<'a>,
    pub time_limit: Duration,
    /// Pushes the branch to this remote, and leaves the target where it is.
    pub push_to: Option<&'a str>,
    /// Stops its setup command and its tests.
    pub cancel: Option<&'a CancelToken>,
    pub on_progress: &'a dyn Fn(LandProgress<'_>),
}

#[derive(Clone, Copy)]
pub enum Verify<'a> {
    FromTargetBranch,
    With(&'a str),
    Skip,
}

pub enum LandProgress<'a> {
    Waiting { behind: &'a [String] },
    SettingUp { command: &'a str },
    Testing { tests: &'a TestCommand },
    Output(&'a str),
    TargetMoved,
    Warning(Error),
}

pub struct Landed {
    /// What the target moved to, or would have.
    pub commit: CommitId,
    /// The subjects of the branch's commits, newest first.
    pub commits: Vec<String>,
    pub files: Vec<RepoPath>,
    /// The tests that it passed, and how long that took.
    pub tested: Option<(TestCommand, Duration)>,
}
