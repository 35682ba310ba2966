//! `huddle race`

use std::borrow::Cow;
use std::path::PathBuf;

use serde::Serialize;

use super::add::AddArgs;
use super::crew::{CrewArgs, RunDisplay, guard_signals, open_room, warn_of_unknown_cost};
use super::json::{CostJson, launch_outcome};
use super::terminal::{BAD, GOOD, STRONG, Terminal, paint};
use crate::crew::{Race, RaceReport, RaceRequest, Racer, WinnerRule};
use crate::error::{ErrorKind, Result};
use crate::git::RepoPath;
use crate::ids::{AgentName, SessionName};
use crate::room::runs::ScratchWork;
use crate::sys::cancel::CancelToken;
use crate::text;
use crate::usage::{CostSummary, LaunchOutcome};

/// Give one task to several agents, and apply the work of one that passes the tests
#[derive(clap::Args)]
pub struct RaceArgs {
    /// What you want; each agent starts from your files as they are now
    task: String,
    /// A file for the agents to read, which goes on the screen as piped input does
    #[arg(long, value_name = "FILE")]
    with: Vec<PathBuf>,
    /// Which wins, of those that pass: `cheapest`, `fastest` or `first-pass`
    #[arg(long, value_name = "RULE", default_value = "cheapest")]
    select: WinnerRule,
    /// Keep every agent's worktree
    #[arg(long)]
    keep: bool,
    #[command(flatten)]
    flags: CrewArgs,
}

impl RaceArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = open_room(terminal)?;
        let share_items = || AddArgs::add_for_run(&self.with, &room, terminal);
        let request = RaceRequest {
            task: self.task,
            rule: self.select,
            keeps_worktrees: self.keep,
            run: self.flags.into_request(&share_items)?,
        };
        let (display, cancel) = (RunDisplay::new(terminal), CancelToken::default());
        let race = Race::prepare(&room, request, &display, cancel.clone())?;
        // Until now there was nothing to wind down, and Ctrl-C simply ended the process.
        guard_signals(&cancel)?;
        let report = race.run()?;
        drop(display);

        terminal.report(&RaceJson::new(&report), describe(&report));
        warn_of_unknown_cost(&room, &report.run, &report.cost, terminal);
        let winner = report.winner.map_err(|error| error.kind(ErrorKind::Reported))?;
        terminal.hint(&format!("`huddle undo {}` takes it back", report.racers[winner].session));
        Ok(())
    }
}

fn describe(report: &RaceReport) -> Vec<String> {
    let mut lines = vec![paint(STRONG, "Result")];
    lines.extend(report.racers.iter().flat_map(describe_racer));
    if let Ok(place) = report.winner {
        let Racer { session, files, .. } = &report.racers[place];
        lines.push(format!("{} {session}'s work: {}", paint(GOOD, "Applied"), list_work(files)));
    }
    lines
}

/// Deletions first, so that a long list does not hide them.
fn list_work(work: &ScratchWork) -> String {
    let (written, deleted): (Vec<_>, Vec<_>) =
        work.iter().partition(|(_, it)| it.version.is_some());
    let deleted = deleted.into_iter().map(|(path, _)| format!("{path} (deleted)"));
    text::list(deleted.chain(written.into_iter().map(|(path, _)| path.to_string())), 10)
}

fn describe_racer(racer: &Racer) -> Vec<String> {
    let outcome = match racer.launch.outcome {
        LaunchOutcome::Passed => paint(GOOD, LaunchOutcome::Passed),
        LaunchOutcome::Finished => paint(BAD, "made no change"),
        other => paint(BAD, other),
    };
    let (files, seconds) = (text::count(racer.files.len(), "file"), racer.took.as_secs());
    let mut lines = vec![format!(
        "  {}{} {outcome}: {files} in {seconds}s, cost {}",
        racer.session,
        racer.choice.model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default(),
        CostSummary::of([&racer.launch])
    )];
    lines.extend(
        text::block_quote(&text::last_lines(&racer.detail, 5))
            .lines()
            .map(|line| format!("    {line}")),
    );
    lines.extend(
        racer
            .is_kept
            .then(|| format!("    kept `{}`", text::plain(&racer.worktree.root.to_string_lossy()))),
    );
    lines
}

#[derive(Serialize)]
struct RaceJson<'a> {
    run: String,
    verify: &'a str,
    winner: Option<&'a SessionName>,
    problem: Option<&'a str>,
    racers: Vec<RacerJson<'a>>,
    total: CostJson,
}

#[derive(Serialize)]
struct RacerJson<'a> {
    session: &'a SessionName,
    agent: &'a AgentName,
    outcome: &'static str,
    detail: &'a str,
    files: Vec<&'a RepoPath>,
    seconds: f64,
    cost: Option<f64>,
    path: Option<Cow<'a, str>>,
    model: Option<&'a str>,
}

impl<'a> RaceJson<'a> {
    fn new(RaceReport { run, test_command, racers, winner, cost }: &'a RaceReport) -> Self {
        Self {
            run: run.id.to_string(),
            verify: test_command,
            winner: winner.as_ref().ok().map(|&place| &racers[place].session.name),
            problem: winner.as_ref().err().map(|error| error.message.as_str()),
            racers: racers.iter().map(RacerJson::new).collect(),
            total: cost.into(),
        }
    }
}

impl<'a> RacerJson<'a> {
    fn new(racer: &'a Racer) -> Self {
        Self {
            session: &racer.session.name,
            agent: &racer.session.agent,
            outcome: match racer.launch.outcome {
                LaunchOutcome::Finished => "no_change",
                outcome => launch_outcome(outcome),
            },
            detail: &racer.detail,
            files: racer.files.keys().collect(),
            seconds: racer.took.as_secs_f64(),
            cost: racer.launch.cost.map(|dollars| dollars.0),
            path: racer.is_kept.then(|| racer.worktree.root.to_string_lossy()),
            model: racer.launch.model.as_deref(),
        }
    }
}
