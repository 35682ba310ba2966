//! `huddle bench`

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use super::table;
use super::terminal::{STRONG, Terminal, paint};
use crate::error::{ErrorKind, Result};
use crate::routing::TaskKind;
use crate::routing::leaderboard::{self, LeaderboardRow};
use crate::routing::outcomes::{self, VerifiedOutcome};
use crate::settings::{Dollars, Environment};
use crate::sys::time;
use crate::text;

const HEADINGS: [&str; 6] =
    ["agent and model", "passed", "rate", "95% interval", "cost per pass", "median time"];

/// Show how each agent and model has done on work that the tests have judged
#[derive(clap::Args)]
pub struct BenchArgs {
    /// Count only tasks of this kind
    #[arg(long, value_name = "KIND")]
    kind: Option<TaskKind>,
    /// How far back to start, such as `24h` or `30d` [default: all time]
    #[arg(long, value_name = "AGE", value_parser = time::parse_span)]
    since: Option<Duration>,
    /// A table for each `kind` or `month`
    #[arg(long, value_name = "WHAT")]
    by: Option<BenchGrouping>,
    /// Count all your repositories, from any folder
    #[arg(long)]
    all: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum BenchGrouping {
    Kind,
    Month,
}

impl BenchArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let environment = Environment::read();
        let outcomes = match super::open_room(terminal) {
            Ok(room) => room.runs().refresh_outcomes()?,
            Err(error) if !self.all || error.kind != ErrorKind::NoRepository => return Err(error),
            Err(_) if outcomes::exist(&environment) => {
                outcomes::all(&*outcomes::open(&environment)?, None)?
            }
            Err(_) => Vec::new(),
        };
        let start = self.since.map(|age| environment.clock.now() - age).unwrap_or_default();
        let is_counted = |it: &&VerifiedOutcome| {
            (self.all || it.is_here)
                && it.at >= start
                && self.kind.is_none_or(|kind| kind == it.task.kind)
        };
        let mut groups = BTreeMap::<Option<String>, Vec<_>>::new();
        for outcome in outcomes.iter().filter(is_counted) {
            let group = self.by.map(|by| match by {
                BenchGrouping::Kind => outcome.task.kind.to_string(),
                BenchGrouping::Month => outcome.at.utc_month(),
            });
            groups.entry(group).or_default().push(outcome);
        }
        let (mut lines, mut pairs) = (Vec::new(), Vec::new());
        for (group, outcomes) in &groups {
            let rows = leaderboard::rows(outcomes);
            lines.extend(group.iter().map(|name| paint(STRONG, name)));
            lines.extend(table::lines(HEADINGS, &rows.iter().map(cells).collect::<Vec<_>>()));
            pairs.extend(rows.iter().map(|row| PairJson::new(group.as_deref(), row)));
        }
        lines.extend(groups.is_empty().then(|| "No verified outcomes".to_owned()));
        terminal.report(&BenchJson { pairs }, lines);
        if groups.is_empty() {
            terminal.hint("they come from `huddle eval`, `run --heal`, `race` and `join`");
        }
        Ok(())
    }
}

fn cells(row: &LeaderboardRow<'_>) -> [String; 6] {
    let [low, high] = row.interval.map(table::percent);
    [
        text::plain(
            &row.model.map_or(row.agent.to_owned(), |model| format!("{}:{model}", row.agent)),
        ),
        format!("{} of {}", row.tally.passed, row.tally.attempts),
        table::percent(row.pass_rate),
        format!("{low} to {high}"),
        row.cost_per_pass.map_or("-".to_owned(), |cost| cost.to_string()),
        time::in_words(row.median_seconds),
    ]
}

#[derive(Serialize)]
struct BenchJson<'a> {
    pairs: Vec<PairJson<'a>>,
}

#[derive(Serialize)]
struct PairJson<'a> {
    group: Option<&'a str>,
    agent: &'a str,
    model: Option<&'a str>,
    attempts: u32,
    passed: u32,
    pass_rate: f64,
    interval: [f64; 2],
    cost_per_pass: Option<Dollars>,
    median_seconds: f64,
}

impl<'a> PairJson<'a> {
    fn new(group: Option<&'a str>, row: &LeaderboardRow<'a>) -> Self {
        Self {
            group,
            agent: row.agent,
            model: row.model,
            attempts: row.tally.attempts,
            passed: row.tally.passed,
            pass_rate: row.pass_rate,
            interval: row.interval,
            cost_per_pass: row.cost_per_pass,
            median_seconds: row.median_seconds,
        }
    }
}
