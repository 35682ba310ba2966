//! The words for a run's events and questions.

use std::collections::BTreeSet;

use crate::agents::{Agent, AgentModel};
use crate::board::task::delivery::MAX_ATTEMPTS;
use crate::board::task::{Task, TaskStatus};
use crate::board::{SessionRef, excerpt};
use crate::crew::{
    Activity, JudgedRound, Question, RoundVerdict, RunEvent, RunStage, Unavailable, WorkerFate,
};
use crate::error::Error;
use crate::render::board;
use crate::room::evals::ReadyCase;
use crate::routing::{Advice, TaskProfile};
use crate::settings::Dollars;
use crate::style::{CAUTION, GOOD, STRONG, paint};
use crate::sys::time;
use crate::{secrets, text};

const MAX_NAMED: usize = 8;

/// An event's words, and where on the display they go.
pub enum Wording<'a> {
    /// Printed as it is, at the margin.
    Heading(String),
    /// Shown only on request.
    Ranking(TaskProfile, &'a [Advice]),
    /// It needs no words of its own.
    Silence,
    News(String),
    /// Each line is a piece of news.
    NewsLines(String),
    Hint(String),
    Warning(Error),
    /// A warning that has its words already.
    Relayed(&'a Error),
    Busy(&'a SessionRef, String),
    Idle(&'a SessionRef),
    ToolCall(&'a SessionRef, &'a str),
}

pub fn question(question: Question<'_>) -> String {
    match question {
        Question::RunSetup => "Run it in each worktree?".to_owned(),
        Question::StartRun(goal) => {
            format!(
                "Start a run on {}?",
                text::in_quotes(&text::headline(goal, 40).unwrap_or_default())
            )
        }
        Question::BuildPlan => "Build this plan?".to_owned(),
        Question::StartEval => "Start?".to_owned(),
        Question::Land { task, target } => {
            format!("Land {} {} on {target}, if the tests pass?", task.id, board::title(task))
        }
    }
}

#[expect(clippy::too_many_lines, reason = "one arm for each event")]
pub fn event(event: RunEvent<'_>) -> Wording<'_> {
    use Wording::{Heading, Hint, News, NewsLines, Warning};
    let warning = |message: String| Warning(Error::new(message));
    match event {
        RunEvent::AgentLeftOut { agent, reason } => Warning(left_out(agent, reason)),
        RunEvent::AgentNeverRun { agent } => warning(format!(
            "Huddle launches {} by its documented flags, and has never been run with it",
            agent.title()
        )),
        RunEvent::AgentConnected { agent } => News(format!(
            "connected {} to this repository; `huddle disconnect` undoes that",
            agent.title()
        )),
        RunEvent::SetupCommandFound { command } => {
            Heading(format!("The project's setup command is:\n{}", text::block_quote(command)))
        }
        RunEvent::SetupNotOffered => {
            Warning(Error::new("the setup command will not be run").hint("to run it, give `--yes`"))
        }
        RunEvent::Started { run } => {
            let goal =
                text::in_quotes(&secrets::headline(&run.options.goal, 60).unwrap_or_default());
            Heading(format!("{} {goal}, on {}", paint(STRONG, run.id), run.target))
        }
        RunEvent::Estimated { agents, cost, budget } => {
            let limit = budget.map(|it| format!(", and stop at {it}")).unwrap_or_default();
            News(format!(
                "{} will work on it, likely for about {cost}{limit}",
                text::list(agents, MAX_NAMED)
            ))
        }
        RunEvent::UncommittedFilesLeftOut { count } => {
            let files = text::count(count, "uncommitted file");
            Hint(format!("the agents start from the last commit, without your {files}"))
        }
        RunEvent::StageBegan(stage) => Heading(paint(STRONG, stage_name(stage))),

        RunEvent::WorkerBusy { worker, activity } => {
            Wording::Busy(worker, self::activity(activity))
        }
        RunEvent::WorkerIdle { worker } => Wording::Idle(worker),
        RunEvent::ToolCalled { worker, call } => Wording::ToolCall(worker, call),
        RunEvent::ToolRefused { worker, reason } => News(format!(
            "{worker} was refused a call: {}",
            secrets::headline(reason, 200).unwrap_or_default()
        )),
        RunEvent::LaunchFailed { worker, outcome, why, fate } => {
            let fate = match fate {
                WorkerFate::Stays => String::new(),
                WorkerFate::AwayUntil(time) => format!(" until {} on {}", time.clock(), time.day()),
                WorkerFate::Dropped => ", and is dropped from this run".to_owned(),
            };
            Warning(Error::new(format!("{worker} {outcome}{fate}")).detail(why))
        }
        // Not news, which `--json` would leave out: the run would seem to hang.
        RunEvent::WaitingForReset { until, wait } => Warning(
            Error::new(format!(
                "waiting until {} on {}, {} from now",
                until.clock_with_seconds(),
                until.day(),
                time::in_words(wait.as_secs_f64())
            ))
            .hint("it then goes on by itself; Ctrl-C stops it, and `--resume` goes on later"),
        ),

        RunEvent::WaitingForCouncil(council) => {
            News(format!("{} is {}", council.id(), council.standing()))
        }
        RunEvent::WaitingForTask(task) => {
            News(format!("waiting for {}, which is {}", task.id, task.standing()))
        }

        RunEvent::CouncilEnded(council) => News(match council.outcome() {
            Ok(outcome) => format!("{} is concluded: {}", council.id(), excerpt(&outcome.approach)),
            Err(error) => error.message,
        }),
        RunEvent::NoPlanMade => News("no agent made a plan, so the goal is one task".to_owned()),
        RunEvent::Planned { tasks } => NewsLines(board::board(tasks)),
        RunEvent::ContractCommitted => News("the contract is committed".to_owned()),

        RunEvent::ReviewMissing { task, reviewer } => {
            warning(format!("{reviewer} gave no review of {task}"))
        }
        RunEvent::ReviewFailed { task, reviewer } => {
            let failures = text::list(&task.failures, 3);
            News(format!("{} failed {reviewer}'s review: {failures}", task.id))
        }
        RunEvent::AttemptFailed { task } => News(failed_attempt(task)),

        RunEvent::LandingBegan(_) => Wording::Silence,
        RunEvent::ConflictKeptOneSide { task, files } => {
            let files = text::list(files, MAX_NAMED);
            let problem = format!("{task} conflicted in {files}, and only one side is kept");
            Warning(Error::new(problem).hint("the other is in git's history"))
        }
        RunEvent::FindingOpen(finding) => {
            warning(format!("{} is open: {}", finding.id, finding.detail))
        }
        RunEvent::CachesCommitted { task, folders } => {
            let problem = format!("{task} commits {}", text::list(folders, MAX_NAMED));
            Warning(Error::new(problem).hint("if that is build output, add it to `.gitignore`"))
        }
        RunEvent::Testing { worktree, tests } => News(format!("testing {worktree} with {tests}")),
        RunEvent::Landed { task, commit: Some(commit) } => {
            News(format!("{task} landed as {}", commit.short()))
        }
        RunEvent::Landed { task, commit: None } => {
            News(format!("{task} is done, and changed nothing"))
        }
        RunEvent::LandingHeld { task, cause } => {
            News(format!("{task} cannot land yet: {}", cause.message))
        }

        RunEvent::QaTooQuick { worker } => News(format!(
            "{worker} found nothing, suspiciously quickly, so a second opinion follows"
        )),
        RunEvent::QaHasNoSecondOpinion => {
            Warning(Error::new("no second opinion could be had, so the first stands"))
        }
        RunEvent::QaIncomplete { worker } => {
            warning(format!("{worker} did not give a verdict on every item"))
        }
        RunEvent::QaEditedFiles { worker, files } => {
            let files = text::list(files, MAX_NAMED);
            warning(format!("{worker}'s pass does not count: it changed {files}"))
        }
        RunEvent::QaFailed { by, item, evidence } => {
            News(format!("{by} finds that {} is not met: {evidence}", excerpt(item)))
        }

        RunEvent::RacerOut { worker, cause } => Warning(Error {
            details: cause.details.clone(),
            hint: cause.hint.clone(),
            ..Error::new(format!("{worker} is out: {}", cause.message))
        }),
        RunEvent::Routed { task, ranking } => Wording::Ranking(task, ranking),
        RunEvent::Chosen { worker, choice, is_stronger } => News(format!(
            "{} {choice}, as {worker}",
            if is_stronger { "escalating to" } else { "using" }
        )),
        RunEvent::CheckFailed { attempt, attempts, why } => {
            News(format!("attempt {attempt} of {attempts} failed: {}", why.message))
        }

        RunEvent::EvalEstimated { cases, pairs } => Heading(estimate(cases, pairs)),
        RunEvent::CasePassesAlready(case) => Warning(
            Error::new(format!("{case} is left out: it passes with no work"))
                .hint("give it a `verify` that fails at its `base`"),
        ),
        RunEvent::TrialEnded { trial, outcome } => {
            News(format!("{} {outcome} on {}", trial.choice, trial.case))
        }

        RunEvent::Scored { score, scorer_paths, tests_pass } => Heading(format!(
            "The last commit scores {score}, and its tests {}. {}",
            if tests_pass { "pass" } else { "fail" },
            match text::list(scorer_paths, MAX_NAMED) {
                paths if paths.is_empty() =>
                    "The scorer runs no file of the repository.".to_owned(),
                paths => format!("No round may change {paths}"),
            }
        )),
        RunEvent::RoundBegan { number, of } => {
            Heading(paint(STRONG, format!("Round {number} of {of}")))
        }
        RunEvent::RoundJudged(judged) => Heading(round(judged)),

        RunEvent::Warning(warning) => Wording::Relayed(warning),
    }
}

/// A dropped round's commit is named, since no branch leads to it.
pub fn round(JudgedRound { number, commit, verdict, .. }: &JudgedRound) -> String {
    let (fate, commit) = match verdict {
        RoundVerdict::Kept(_) => (paint(GOOD, "kept"), None),
        _ => (paint(CAUTION, "dropped"), commit.as_ref().map(|it| format!(" ({})", it.short()))),
    };
    format!("Round {number} is {fate}{}: {verdict}", commit.unwrap_or_default())
}

/// The commands are shown because they come from the repository, and are about to be run.
fn estimate(cases: &[&ReadyCase], pairs: &[(AgentModel, usize, Dollars)]) -> String {
    let commands: BTreeSet<&str> = cases.iter().map(|it| it.case.verify.as_str()).collect();
    let mut lines = vec![format!("{}, judged by:", text::count(cases.len(), "case"))];
    lines.extend(commands.iter().map(|command| text::block_quote(&text::printable(command))));
    lines.extend(pairs.iter().map(|(choice, count, cost)| {
        format!("  {choice}: {}, about {cost}", text::count(*count, "trial"))
    }));
    lines.push(format!("Estimated cost: about {}", Dollars(pairs.iter().map(|it| it.2.0).sum())));
    lines.join("\n")
}

fn left_out(agent: &dyn Agent, reason: Unavailable) -> Error {
    let id = agent.id();
    let (why, fix) = match reason {
        Unavailable::NotInstalled if agent.speaks_acp() => {
            ("is not installed", format!("see `acp.{id}.command` in your settings"))
        }
        Unavailable::NotInstalled => ("is not installed", format!("run `huddle setup {id}`")),
        Unavailable::SignedOut => {
            ("is signed out", format!("run `{}`", agent.profile().sign_in.unwrap_or(id)))
        }
        Unavailable::NeedsAuto => {
            ("cannot be held to safe approvals", "give `--approvals auto`".to_owned())
        }
        Unavailable::NotAllowed => {
            ("has no model that the settings allow", format!("see `agents.{id}.only`"))
        }
    };
    Error::new(format!("{id} is left out: it {why}")).hint(fix)
}

fn stage_name(stage: RunStage) -> &'static str {
    match stage {
        RunStage::Council => "Council",
        RunStage::Plan => "Plan",
        RunStage::Build => "Build",
        RunStage::Qa => "QA",
        RunStage::Race => "Race",
    }
}

/// What follows "codex-1 is".
pub fn activity(activity: Activity<'_>) -> String {
    match activity {
        Activity::SettingUp => "setting up".to_owned(),
        Activity::InCouncil => "in council".to_owned(),
        Activity::Planning => "planning".to_owned(),
        Activity::Building(task) => format!("building {} {}", task.id, board::title(task)),
        Activity::Fixing(task) => format!("fixing {} {}", task.id, board::title(task)),
        Activity::Reviewing(task) => format!("reviewing {task}"),
        Activity::RunningTests => "running the tests".to_owned(),
        Activity::CheckingGoal => "checking the goal".to_owned(),
        Activity::Racing => "racing".to_owned(),
        Activity::Working => "working".to_owned(),
        Activity::OnCase(case) => format!("on {case}"),
        Activity::Answering => "answering".to_owned(),
        Activity::BeingTested => "being tested".to_owned(),
    }
}

fn failed_attempt(task: &Task) -> String {
    let (id, attempt) = (task.id, task.delivery.failed_attempts);
    let why = task.delivery.setback.as_deref().and_then(|why| why.lines().next());
    let next = match task.status() {
        TaskStatus::Taken => "its agent gets the failure",
        TaskStatus::Open => "it goes back on the board",
        _ => "it is stuck",
    };
    format!(
        "{id} failed attempt {attempt} of {MAX_ATTEMPTS}, so {next}: {}",
        why.unwrap_or_default()
    )
}
