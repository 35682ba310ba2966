//! `huddle race`

use std::path::PathBuf;

use serde_json::{Value, json};

use super::add::AddArgs;
use super::crew::{self as shared, CrewArgs, RunDisplay};
use super::terminal::{BAD, GOOD, STRONG, Terminal, paint};
use crate::board::run::{RunOptions, RunPhase};
use crate::crew::race::{Racer, Rules, Select, Standings};
use crate::error::{Error, ErrorKind, Result};
use crate::room::runs::ScratchWork;
use crate::sys::job::interruption;
use crate::usage::{CostSummary, LaunchOutcome};
use crate::{crew, text};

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
    select: Select,
    /// Keep every agent's worktree
    #[arg(long)]
    keep: bool,
    #[command(flatten)]
    flags: CrewArgs,
}

impl RaceArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let (room, _lock) = CrewArgs::open(terminal)?;
        shared::check_goal(&self.task, &room)?;
        let mut terms = RunOptions { goal: self.task, ..RunOptions::default() };
        self.flags.amend(&mut terms);
        let branch = room.repo.here().branch()?;
        let branch = branch
            .ok_or_else(|| Error::new("HEAD is detached").hint("switch to a branch first"))?;
        let stage = RunDisplay::new(terminal);
        let recruits = crew::recruit(&terms.agents, &stage)?;
        terms.items = AddArgs::add_for_run(&self.with, &room, terminal)?;
        self.flags.settle_setup(&room, terminal)?;
        let start = &room.runs().baseline(room.repo.here())?;
        let test_command =
            &terms.verify.take().or(start.test_command(&room.environment)?).ok_or_else(|| {
                Error::new("found no test command, so nothing could decide the race")
                    .hint("give `--verify CMD`")
            })?;
        terms.verify = Some(test_command.clone());
        let run = room.runs().begin_run(terms, branch, RunPhase::Over)?;

        interruption::catch()?;
        let rules = Rules { start, test_command, select: self.select, keeps_worktrees: self.keep };
        let Standings { racers, winner } =
            crew::race::race(&room, run.clone(), recruits, &rules, &stage)?;
        drop(stage);
        let (bill, applied) = (
            CostSummary::of(racers.iter().map(|it| &it.launch)),
            winner.as_ref().ok().map(|&place| &racers[place]),
        );
        let mut lines = vec![paint(STRONG, "Result")];
        lines.extend(racers.iter().flat_map(describe));
        lines.extend(applied.map(|it| {
            format!("{} {}'s work: {}", paint(GOOD, "Applied"), it.mate, list_work(&it.files))
        }));
        let facts = json!({
            "run": run.id.to_string(),
            "verify": test_command,
            "winner": applied.map(|racer| &racer.mate.name),
            "problem": winner.as_ref().err().map(|error| &error.message),
            "racers": racers.iter().map(facts).collect::<Vec<_>>(),
            "total": bill,
        });
        terminal.report(&facts, lines);
        shared::warn_of_unknown_cost(&room, &run, &bill, terminal);
        let winner = &racers[winner.map_err(|error| error.kind(ErrorKind::Reported))?];
        terminal.hint(&format!("`huddle undo {}` takes it back", winner.mate));
        Ok(())
    }
}

/// Deletions first, so that a long list does not hide them.
fn list_work(work: &ScratchWork) -> String {
    let (written, deleted): (Vec<_>, Vec<_>) =
        work.iter().partition(|(_, it)| it.version.is_some());
    let deleted = deleted.into_iter().map(|(path, _)| format!("{path} (deleted)"));
    text::list(deleted.chain(written.into_iter().map(|(path, _)| path.to_string())), 10)
}

fn describe(racer: &Racer) -> Vec<String> {
    let outcome = match racer.launch.outcome {
        LaunchOutcome::Passed => paint(GOOD, LaunchOutcome::Passed),
        LaunchOutcome::Finished => paint(BAD, "made no change"),
        other => paint(BAD, other),
    };
    let (files, seconds) = (text::count(racer.files.len(), "file"), racer.took.as_secs());
    let mut lines = vec![format!(
        "  {} {outcome}: {files} in {seconds}s, cost {}",
        racer.mate,
        CostSummary::of([&racer.launch])
    )];
    lines.extend(
        text::block_quote(&text::last_lines(&racer.detail, 5))
            .lines()
            .map(|line| format!("    {line}")),
    );
    lines.extend(racer.is_kept.then(|| {
        format!("    kept `{}`", text::plain(&racer.place.worktree.root.to_string_lossy()))
    }));
    lines
}

fn facts(racer: &Racer) -> Value {
    let outcome = racer.launch.outcome;
    json!({
        "session": racer.mate.name,
        "agent": racer.mate.agent,
        "outcome": if outcome == LaunchOutcome::Finished { json!("no_change") } else { json!(outcome) },
        "detail": racer.detail,
        "files": racer.files.keys().collect::<Vec<_>>(),
        "seconds": racer.took.as_secs_f64(),
        "cost": racer.launch.cost,
        "path": racer.is_kept.then(|| racer.place.worktree.root.to_string_lossy()),
    })
}
