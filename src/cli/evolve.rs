//! `huddle evolve`

use std::path::PathBuf;

use serde::Serialize;

use super::crew::{CrewArgs, RunDisplay, guard_signals, open_room};
use super::json::CostJson;
use super::terminal::{STRONG, Terminal, paint};
use crate::crew::{
    Evolve, EvolveReport, EvolveRequest, JudgedRound, RoundVerdict, Score, ScorerRequest,
};
use crate::error::{Error, ErrorKind, Result};
use crate::ids::WorktreeName;
use crate::narration;
use crate::sys::cancel::CancelToken;

/// Have the crew improve a score in rounds, on a branch for you to land
#[derive(clap::Args)]
pub struct EvolveArgs {
    /// What to try, beside the lessons and any failing tests
    advice: Option<String>,
    /// Prints the score as its last line. It runs at the repository's root
    #[arg(long, value_name = "CMD", value_parser = super::land::command)]
    score: String,
    /// A file or a folder that no round may change [default: the scripts that CMD runs]
    #[arg(long, value_name = "PATH")]
    scorer: Vec<PathBuf>,
    /// Take a lower score as the better one
    #[arg(long)]
    lower: bool,
    /// How many rounds to run
    #[arg(long, value_name = "N", default_value = "3", value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    #[command(flatten)]
    flags: CrewArgs,
}

impl EvolveArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = open_room(terminal)?;
        let paths = self.scorer.iter().map(|path| super::locate(&room, path).map(|it| it.path));
        let request = EvolveRequest {
            scorer: ScorerRequest {
                command: self.score,
                paths: paths.collect::<Result<_>>()?,
                is_lower_better: self.lower,
            },
            advice: self.advice,
            rounds: self.rounds,
            assumes_yes: self.flags.launch.yes,
            choices: self.flags.into_choices()?,
        };
        let (display, cancel) = (RunDisplay::new(terminal), CancelToken::default());
        let evolve = Evolve::prepare(&room, request, &display, cancel.clone())?;
        guard_signals(&cancel)?;
        let report = evolve.run()?;
        drop(display);

        terminal.report(&EvolveJson::new(&report), describe(&report));
        if let Some(result) = &report.result {
            let (name, target, branch) = (&result.name, &result.target, &result.branch);
            terminal.hint(&format!(
                "read it with `git diff {target}...{branch}`, and land it with `huddle land {name}`"
            ));
        }
        report.problem.map_or(Ok(()), |cause| {
            let message = format!("the rounds have ended early: {}", cause.message);
            Err(Error { message, ..cause }.kind(ErrorKind::Reported))
        })
    }
}

fn describe(EvolveReport { start, best, rounds, result, cost, .. }: &EvolveReport) -> Vec<String> {
    let ending = match result {
        Some(result) => format!("The score went from {start} to {best}, on {}", result.branch),
        None => format!("No round is kept, and the score is still {start}"),
    };
    let rounds = rounds.iter().map(|round| format!("  {}", narration::round(round)));
    let ending = format!("{ending}. {}", narration::cost(cost));
    [paint(STRONG, "Result")].into_iter().chain(rounds).chain([ending]).collect()
}

#[derive(Serialize)]
struct EvolveJson<'a> {
    start: Score,
    best: Score,
    branch: Option<&'a str>,
    worktree: Option<&'a WorktreeName>,
    rounds: Vec<RoundJson<'a>>,
    problem: Option<&'a str>,
    total: CostJson,
}

#[derive(Serialize)]
struct RoundJson<'a> {
    run: String,
    verdict: &'static str,
    score: Option<Score>,
    commit: Option<&'a str>,
    reason: String,
}

impl<'a> EvolveJson<'a> {
    fn new(report: &'a EvolveReport) -> Self {
        let round = |JudgedRound { run, commit, verdict, .. }: &'a JudgedRound| {
            let (word, score) = match verdict {
                RoundVerdict::Kept(score) => ("kept", Some(*score)),
                RoundVerdict::Worse { score, .. } => ("worse", Some(*score)),
                RoundVerdict::Tampered(_) => ("tampered", None),
                RoundVerdict::Failed(_) => ("failed", None),
            };
            let commit = commit.as_ref().map(|it| it.0.as_str());
            RoundJson {
                run: run.to_string(),
                verdict: word,
                score,
                commit,
                reason: verdict.to_string(),
            }
        };
        Self {
            start: report.start,
            best: report.best,
            branch: report.result.as_ref().map(|it| it.branch.0.as_str()),
            worktree: report.result.as_ref().map(|it| &it.name),
            rounds: report.rounds.iter().map(round).collect(),
            problem: report.problem.as_ref().map(|it| it.message.as_str()),
            total: (&report.cost).into(),
        }
    }
}
