//! What a run tells and asks whoever watches it. These are facts, and the watcher finds the words.

use std::collections::BTreeSet;
use std::time::Duration;

use super::scorer::{JudgedRound, Score};
use crate::agents::{Agent, AgentModel};
use crate::board::SessionRef;
use crate::board::discussion::Discussion;
use crate::board::run::{Run, Trial};
use crate::board::task::Task;
use crate::error::{Error, Result};
use crate::evals::CaseName;
use crate::findings::Finding;
use crate::git::{Branch, CommitId, RepoPath};
use crate::ids::{SessionName, TaskId, WorktreeName};
use crate::landing::test_command::TestCommand;
use crate::room::evals::ReadyCase;
use crate::routing::{Advice, TaskProfile};
use crate::settings::Dollars;
use crate::sys::cancel::CancelToken;
use crate::sys::time::LocalTime;
use crate::usage::LaunchOutcome;

/// Whoever watches a run. Any of the run's threads may call it.
pub trait RunObserver: Sync {
    /// Must not block, since the caller may be holding an agent to its budget.
    fn notify(&self, event: RunEvent<'_>);

    /// Whether there is anyone to answer a question. If not, every answer is a no.
    fn can_ask(&self) -> bool;

    /// Waits for a yes or a no, and fails once `cancel` is cancelled. One question is open at a
    /// time. Meanwhile the workers go on, and so do the events.
    fn ask(&self, question: Question<'_>, cancel: &CancelToken) -> Result<bool>;
}

#[derive(Clone, Copy)]
pub enum Question<'a> {
    /// May the command of [`RunEvent::SetupCommandFound`] run in each worktree?
    RunSetup,
    /// Are these words meant as a goal?
    StartRun(&'a str),
    /// May the tasks of [`RunEvent::Planned`] be built?
    BuildPlan,
    /// May the eval of [`RunEvent::EvalEstimated`] start?
    StartEval,
    /// May this task land, if its tests pass?
    Land { task: &'a Task, target: &'a Branch },
}

/// One thing that has happened in a run.
#[derive(Clone, Copy)]
pub enum RunEvent<'a> {
    AgentLeftOut { agent: &'a dyn Agent, reason: Unavailable },
    AgentNeverRun { agent: &'a dyn Agent },
    AgentConnected { agent: &'a dyn Agent },
    // The project has a setup command that has never had a yes.
    SetupCommandFound { command: &'a str },
    SetupNotOffered,
    Started { run: &'a Run },
    // The cost is a guess, and the budget what is left of the tightest.
    Estimated { agents: &'a [AgentModel], cost: Dollars, budget: Option<Dollars> },
    // The workers start from the last commit.
    UncommittedFilesLeftOut { count: usize },
    StageBegan(RunStage),

    WorkerBusy { worker: &'a SessionRef, activity: Activity<'a> },
    WorkerIdle { worker: &'a SessionRef },
    ToolCalled { worker: &'a SessionRef, call: &'a str },
    // In the words that the agent is given.
    ToolRefused { worker: &'a SessionRef, reason: &'a str },
    LaunchFailed { worker: &'a SessionRef, outcome: LaunchOutcome, why: &'a str, fate: WorkerFate },
    WaitingForReset { until: LocalTime, wait: Duration },

    // No worker has anything to do until the person, or a session opened by hand, has acted.
    WaitingForCouncil(&'a Discussion),
    WaitingForTask(&'a Task),

    CouncilEnded(&'a Discussion),
    NoPlanMade,
    Planned { tasks: &'a [Task] },
    ContractCommitted,

    ReviewMissing { task: TaskId, reviewer: &'a SessionRef },
    ReviewFailed { task: &'a Task, reviewer: &'a SessionRef },
    AttemptFailed { task: &'a Task },

    LandingBegan(&'a Task),
    ConflictKeptOneSide { task: TaskId, files: &'a [RepoPath] },
    FindingOpen(&'a Finding),
    CachesCommitted { task: TaskId, folders: &'a BTreeSet<RepoPath> },
    Testing { worktree: &'a WorktreeName, tests: &'a TestCommand },
    // With no commit, the task changed nothing.
    Landed { task: TaskId, commit: Option<&'a CommitId> },
    LandingHeld { task: TaskId, cause: &'a Error },

    QaTooQuick { worker: &'a SessionRef },
    QaHasNoSecondOpinion,
    QaIncomplete { worker: &'a SessionRef },
    QaEditedFiles { worker: &'a SessionRef, files: &'a BTreeSet<RepoPath> },
    QaFailed { by: &'a SessionName, item: &'a str, evidence: &'a str },

    RacerOut { worker: &'a SessionRef, cause: &'a Error },

    // The best first.
    Routed { task: TaskProfile, ranking: &'a [Advice] },
    Chosen { worker: &'a SessionRef, choice: &'a AgentModel, is_stronger: bool },
    CheckFailed { attempt: u8, attempts: u8, why: &'a Error },

    // With each pair's number of cases, and their likely cost.
    EvalEstimated { cases: &'a [&'a ReadyCase], pairs: &'a [(AgentModel, usize, Dollars)] },
    CasePassesAlready(&'a CaseName),
    TrialEnded { trial: &'a Trial, outcome: LaunchOutcome },

    // Of the starting commit.
    Scored { score: Score, scorer_paths: &'a [RepoPath], tests_pass: bool },
    RoundBegan { number: u16, of: u16 },
    RoundJudged(&'a JudgedRound),

    // From the room, which has its own words for it.
    Warning(&'a Error),
}

#[derive(Clone, Copy)]
pub enum RunStage {
    Council,
    Plan,
    Build,
    Qa,
    Race,
}

/// What a worker is busy with.
#[derive(Clone, Copy)]
pub enum Activity<'a> {
    SettingUp,
    InCouncil,
    Planning,
    Building(&'a Task),
    /// Building again, after a failed review or attempt.
    Fixing(&'a Task),
    Reviewing(TaskId),
    /// Running the tests on what has landed, before QA.
    RunningTests,
    CheckingGoal,
    Racing,
    /// On the task of a `huddle run`.
    Working,
    OnCase(&'a CaseName),
    Answering,
    /// Its work is under test.
    BeingTested,
}

/// Why an agent cannot take part.
#[derive(Clone, Copy)]
pub enum Unavailable {
    NotInstalled,
    SignedOut,
    /// It cannot be held to safe approvals.
    NeedsAuto,
    /// The settings allow none of its models.
    NotAllowed,
}

/// What becomes of a worker whose launch has failed.
#[derive(Clone, Copy)]
pub enum WorkerFate {
    Stays,
    AwayUntil(LocalTime),
    Dropped,
}
