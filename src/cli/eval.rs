//! `huddle eval`

use std::num::NonZeroUsize;

use serde::Serialize;

use super::crew::{
    CrewArgs, RunDisplay, guard_signals, open_room, unfinished, warn_of_unknown_cost,
};
use super::json::{CostJson, launch_outcome};
use super::table;
use super::terminal::{STRONG, Terminal, paint};
use crate::agents::AgentModel;
use crate::board::run::Trial;
use crate::crew::{Eval, EvalReport, EvalRequest};
use crate::error::{Error, ErrorKind, Result};
use crate::evals::{self, CaseName};
use crate::room::Room;
use crate::room::evals::HistoryRequest;
use crate::settings::{Dollars, ModelName};
use crate::sys::cancel::CancelToken;
use crate::sys::time;
use crate::text;
use crate::usage::{CostSummary, Launch, LaunchOutcome};

/// Try agents and models on the cases in `.huddle/evals`, or make cases from your commits
#[derive(clap::Args)]
pub struct EvalArgs {
    /// The cases to run [default: all]
    #[arg(value_name = "CASE")]
    cases: Vec<String>,
    /// Launch nothing, and make this many cases from commits that changed both code and tests
    #[arg(long, value_name = "N", conflicts_with_all = ["cases", "resume", "agents", "budget", "approvals"])]
    from_history: Option<NonZeroUsize>,
    /// Go on with the last eval that was stopped
    #[arg(long, conflicts_with = "cases")]
    resume: bool,
    #[command(flatten)]
    flags: CrewArgs,
}

impl EvalArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = open_room(terminal)?;
        match (self.from_history, &self.flags.launch.choices.verify) {
            (Some(count), verify) => {
                return make_cases(&room, count.get(), verify.as_deref(), terminal);
            }
            (None, Some(_)) => {
                return Err(Error::misuse("each case has its own `verify`")
                    .hint("change it in the case's file; `--verify` goes with `--from-history`"));
            }
            (None, None) => {}
        }
        let share_nothing = || Ok(Vec::new());
        let request = EvalRequest {
            cases: self.cases.iter().map(|word| CaseName::typed(word)).collect(),
            resumes: self.resume,
            run: self.flags.into_request(&share_nothing)?,
        };
        let (display, cancel) = (RunDisplay::new(terminal), CancelToken::default());
        let eval = Eval::prepare(&room, request, &display, cancel.clone())?;
        guard_signals(&cancel)?;
        let report = eval.run()?;
        drop(display);

        let cost = CostSummary::of(&report.launches);
        terminal.report(&EvalJson::new(&report, &cost), describe(&report, &cost));
        warn_of_unknown_cost(&room, &report.run, &cost, terminal);
        if let Some(cause) = report.problem {
            return Err(unfinished(
                "the eval is not finished",
                cause,
                "`huddle eval --resume` goes on",
            ));
        } else if report.run.trials.is_empty() {
            return Err(Error::new("no case could be run").kind(ErrorKind::Reported));
        }
        terminal.hint("`huddle bench` counts these with the rest, and routing now goes by them");
        Ok(())
    }
}

fn make_cases(room: &Room, count: usize, verify: Option<&str>, terminal: &Terminal) -> Result<()> {
    let cancel = CancelToken::default();
    guard_signals(&cancel)?;
    let last_miss = std::cell::RefCell::new(Vec::new());
    let made = room.evals().make_from_history(&HistoryRequest {
        count,
        verify,
        cancel: &cancel,
        on_commit: &|commit, subject, miss| {
            let verdict = miss.map_or("fails before, passes after", |why| &why.message);
            let subject = text::in_quotes(&text::headline(subject, 50).unwrap_or_default());
            terminal.tell([format!("  {} {subject}: {}", commit.short(), text::plain(verdict))]);
            if let Some(why) = miss {
                last_miss.replace([std::slice::from_ref(&why.message), &why.details].concat());
            }
        },
    })?;
    if made.is_empty() {
        let error = Error::new("no commit makes a new case")
            .detail("a case needs a commit that changes both tests and code, and a test command");
        return Err(last_miss.take().into_iter().fold(error, Error::detail).hint(
            "see that the tests pass here, or give a command that runs them with `--verify`",
        ));
    }
    let lines = made.iter().map(|name| format!("{}/{name}.toml", evals::FOLDER));
    terminal.report(&MadeJson { cases: &made }, lines);
    if made.len() < count {
        terminal.warn(&[Error::new(format!("found only {} of {count}", made.len()))]);
    }
    terminal
        .hint("a commit's message may say too little: read the prompts, then run `huddle eval`");
    Ok(())
}

/// Each trial, with its launch.
fn results(report: &EvalReport) -> impl Iterator<Item = (&Trial, &Launch)> {
    let launch_of = |trial: &Trial| report.launches.iter().find(|it| it.id == trial.launch);
    report.run.trials.iter().filter_map(move |trial| Some((trial, launch_of(trial)?)))
}

fn describe(report: &EvalReport, cost: &CostSummary) -> Vec<String> {
    let mut choices: Vec<&AgentModel> = Vec::new();
    for Trial { choice, .. } in &report.run.trials {
        choices.extend((!choices.contains(&choice)).then_some(choice));
    }
    let row = |choice: &AgentModel| {
        let own: Vec<_> = results(report).filter(|(trial, _)| trial.choice == *choice).collect();
        let missed = own.iter().filter(|(_, launch)| launch.outcome != LaunchOutcome::Passed);
        let (passed, cost) =
            (own.len() - missed.clone().count(), CostSummary::of(own.iter().map(|it| it.1)));
        [
            choice.to_string(),
            format!("{passed} of {}", own.len()),
            cost.to_string(),
            time::in_words(std::time::Duration::from_secs(cost.seconds).as_secs_f64()),
            text::list(missed.map(|(trial, _)| &trial.case), 3),
        ]
    };
    let rows: Vec<_> = choices.into_iter().map(row).collect();
    let mut lines = vec![paint(STRONG, "Result")];
    if !rows.is_empty() {
        lines.extend(table::lines(["agent and model", "passed", "cost", "time", "missed"], &rows));
    }
    lines.push(format!("{}. {}", report.run.id, crate::narration::cost(cost)));
    lines
}

#[derive(Serialize)]
struct MadeJson<'a> {
    cases: &'a [CaseName],
}

#[derive(Serialize)]
struct EvalJson<'a> {
    run: String,
    problem: Option<&'a str>,
    trials: Vec<TrialJson<'a>>,
    passing_already: &'a [CaseName],
    total: CostJson,
}

#[derive(Serialize)]
struct TrialJson<'a> {
    case: &'a CaseName,
    agent: &'static str,
    model: Option<&'a ModelName>,
    outcome: &'static str,
    seconds: f64,
    cost: Option<Dollars>,
}

impl<'a> EvalJson<'a> {
    fn new(report: &'a EvalReport, cost: &CostSummary) -> Self {
        let trials = results(report).map(|(trial, launch)| TrialJson {
            case: &trial.case,
            agent: trial.choice.agent.id(),
            model: trial.choice.model.as_ref(),
            outcome: launch_outcome(launch.outcome),
            seconds: launch.seen_at.since(launch.started_at).as_secs_f64(),
            cost: launch.cost,
        });
        Self {
            run: report.run.id.to_string(),
            problem: report.problem.as_ref().map(|it| it.message.as_str()),
            trials: trials.collect(),
            passing_already: &report.passing_already,
            total: cost.into(),
        }
    }
}
