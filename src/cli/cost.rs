//! `huddle cost`: totals the tokens, time and cost of the agents' launches.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;

use super::json::{CostJson, TokensJson, launch_outcome};
use super::terminal::{FAINT, STRONG, Terminal, paint};
use crate::error::Result;
use crate::ids::AgentName;
use crate::settings::TaskKind;
use crate::sys::time::{self, Timestamp};
use crate::text;
use crate::usage::{CostSummary, Launch, prices};

/// Show what the agents that Huddle launched have used, and what that cost
#[derive(clap::Args)]
pub struct CostArgs {
    /// How far back to start, such as `90m`, `24h` or `7d`
    #[arg(long, value_name = "AGE", default_value = "30d", value_parser = time::parse_span)]
    since: Duration,
    /// A row for each `day`, `agent` or `run`
    #[arg(long, value_name = "WHAT", default_value = "agent")]
    by: Grouping,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Grouping {
    Day,
    Agent,
    Run,
}

impl CostArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let (all, runs) =
            (room.runs().launches_since(room.now() - self.since)?, room.runs().runs()?);
        let key = |launch: &Launch| match self.by {
            Grouping::Day => launch.day.clone(),
            Grouping::Agent => launch.agent.to_string(),
            Grouping::Run => launch.run.to_string(),
        };
        let mut seen = BTreeSet::new();
        let names = all.iter().map(key).filter(|name| seen.insert(name.clone()));
        let groups: Vec<(String, CostSummary)> = names
            .map(|name| (name.clone(), CostSummary::of(all.iter().filter(|it| key(it) == name))))
            .collect();
        let total = CostSummary::of(&all);

        let heads = ["", "launches", "tokens", "time", "cost"];
        let mut lines = vec![paint(FAINT, row(heads.map(str::to_owned)))];
        for (name, summary) in &groups {
            let goal = runs
                .iter()
                .find(|run| run.id.to_string() == *name)
                .and_then(|run| text::headline(&run.options.goal, 30));
            lines.push(
                row(cells(name, summary))
                    + &goal.map(|goal| format!("  {}", text::in_quotes(&goal))).unwrap_or_default(),
            );
        }
        lines.push(paint(STRONG, row(cells("total", &total))));
        if all.is_empty() {
            lines = vec!["No agent was launched in this time. Only `huddle join` and `huddle race` are counted".to_owned()];
        }
        let groups = groups.iter().map(|(name, summary)| GroupJson { cost: summary.into(), name });
        let json = UsageJson {
            groups: groups.collect(),
            total: (&total).into(),
            launches: all.iter().map(Into::into).collect(),
            prices_of: &prices::TABLE.date,
        };
        terminal.report(&json, lines);
        if total.estimated > 0 {
            terminal.hint(&format!(
                "\"about\" is tokens times your `prices`, or those of {}",
                prices::TABLE.date
            ));
        }
        let unpriced = all.iter().filter(|it| it.cost.is_none() && it.tokens.total() > 0);
        let unpriced: BTreeSet<&str> =
            unpriced.filter_map(|launch| launch.model.as_deref()).collect();
        if !unpriced.is_empty() {
            terminal.hint(&format!(
                "there is no price for {}; add it under `prices` in the settings",
                text::list(unpriced, 5)
            ));
        }
        Ok(())
    }
}

/// `1 launch`, `2 launches`.
pub(super) fn launches(summary: &CostSummary) -> String {
    format!("{} launch{}", summary.launches, if summary.launches == 1 { "" } else { "es" })
}

fn cells(name: &str, summary: &CostSummary) -> [String; 5] {
    let time = format!("{}:{:02}", summary.seconds / 60, summary.seconds % 60);
    [
        name.to_owned(),
        summary.launches.to_string(),
        Some(summary.tokens.total())
            .filter(|&it| it > 0)
            .map_or("unknown".into(), |it| it.to_string()),
        time,
        summary.to_string(),
    ]
}

fn row([name, launches, tokens, time, cost]: [String; 5]) -> String {
    format!("{name:10} {launches:>8} {tokens:>11} {time:>7}  {cost}")
}

#[derive(Serialize)]
struct UsageJson<'a> {
    groups: Vec<GroupJson<'a>>,
    total: CostJson,
    launches: Vec<LaunchJson<'a>>,
    prices_of: &'a str,
}

#[derive(Serialize)]
struct GroupJson<'a> {
    #[serde(flatten)]
    cost: CostJson,
    name: &'a str,
}

#[derive(Serialize)]
struct LaunchJson<'a> {
    run: String,
    task: Option<String>,
    agent: &'a AgentName,
    model: Option<&'a str>,
    kind: &'static str,
    tokens: TokensJson,
    seconds: f64,
    outcome: &'static str,
    cost: Option<f64>,
    estimated: bool,
    at: Timestamp,
}

impl<'a> From<&'a Launch> for LaunchJson<'a> {
    fn from(launch: &'a Launch) -> Self {
        let kind = match launch.kind {
            TaskKind::Code => "code",
            TaskKind::Frontend => "frontend",
            TaskKind::Tests => "tests",
            TaskKind::Docs => "docs",
            TaskKind::Research => "research",
            TaskKind::Planning => "planning",
            TaskKind::Review => "review",
            TaskKind::Qa => "qa",
        };
        Self {
            run: launch.run.to_string(),
            task: launch.task.map(|id| id.to_string()),
            agent: &launch.agent,
            model: launch.model.as_deref(),
            kind,
            tokens: launch.tokens.into(),
            seconds: launch.seen_at.since(launch.started_at).as_secs_f64(),
            outcome: launch_outcome(launch.outcome),
            cost: launch.cost.map(|dollars| dollars.0),
            estimated: launch.is_estimate,
            at: launch.started_at,
        }
    }
}
