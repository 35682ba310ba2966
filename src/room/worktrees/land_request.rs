//! What a landing is asked for, what it reports on the way, and what it returns.

use std::time::Duration;

use crate::error::Error;
use crate::git::{CommitId, ListedCommit, RemoteBranch, RepoPath};
use crate::landing::test_command::TestCommand;
use crate::settings::LandStyle;
use crate::sys::cancel::CancelToken;
use crate::worktree::Worktree;

pub struct LandRequest<'a> {
    pub worktree: &'a Worktree,
    pub verify: Verify<'a>,
    pub time_limit: Duration,
    /// `None` leaves it to the settings.
    pub style: Option<LandStyle>,
    /// For a squash or a merge commit. By default, what the session said of its work.
    pub message: Option<&'a str>,
    /// Pushes the branch, and leaves the target where it is.
    pub pull_request: Option<&'a PullRequestRoute>,
    /// Whether the person has said yes to what was doubtful.
    pub is_sure: bool,
    /// Stops its setup command and its tests.
    pub cancel: Option<&'a CancelToken>,
    pub on_progress: &'a dyn Fn(LandProgress<'_>),
}

/// Where a pull request's branch is pushed, and what it is to be merged into.
pub struct PullRequestRoute {
    pub head: RemoteBranch,
    pub base: RemoteBranch,
    /// As just fetched. `None` if the remote has no other branch at all.
    pub base_tip: Option<CommitId>,
}

#[derive(Clone, Copy)]
pub enum Verify<'a> {
    FromTargetBranch,
    With(&'a str),
    Skip,
    /// The project's tests, if it has any, and then this command.
    Also(&'a str),
}

pub enum LandProgress<'a> {
    Waiting {
        behind: &'a [String],
    },
    SettingUp {
        command: &'a str,
    },
    Testing {
        tests: &'a TestCommand,
    },
    /// `commits` are all that the remote's target lacks, newest first.
    Pushing {
        to: &'a RemoteBranch,
        commits: &'a [ListedCommit],
        rewrites: bool,
    },
    /// The target has been pushed, as `huddle sync` asks.
    Synced(&'a RemoteBranch),
    Output(&'a str),
    TargetMoved,
    Warning(Error),
}

pub struct Landed {
    /// What the target moved to, or would have.
    pub commit: CommitId,
    /// The subjects of the branch's commits, newest first.
    pub commits: Vec<String>,
    pub style: LandStyle,
    pub files: Vec<RepoPath>,
    /// The tests that it passed, and how long that took.
    pub tested: Option<(TestCommand, Duration)>,
}
