//! How far a landing, a run or a launch has come. Events hold these, so they are below the subjects.

use serde::{Deserialize, Serialize};

use crate::git::CommitId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LandingStage {
    Queued,
    Testing,
    Moving,
    Landed,
    /// Tested, and pushed for a pull request.
    Pushed,
    /// Sent to a team's host, whose verdict has yet to come.
    Sent,
    /// The branch has something to fix: a conflict, or red tests.
    Rejected,
    /// It was killed, or something other than the branch stood in the way.
    Abandoned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunPhase {
    Council,
    Plan,
    Build,
    Qa,
    /// Its goal is met, or it is a race, which cannot be resumed.
    Over,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LaunchOutcome {
    Running,
    Finished,
    /// It finished, and its work then passed the tests or did not.
    Passed,
    Failed,
    Crashed,
    Hung,
    SignedOut,
    RateLimited,
    OverBudget,
    /// By the person, or because a race was over.
    Stopped,
}

/// What has become of a branch that a member has sent to the host.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HostVerdict {
    /// It is rewritten by a squash or a rebase.
    Landed {
        commit: CommitId,
        is_tested: bool,
        is_rewritten: bool,
    },
    NotLanded {
        problem: String,
    },
}
