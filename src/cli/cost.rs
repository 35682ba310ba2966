//! `huddle cost`

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::terminal::{FAINT, STRONG, Terminal, paint};
use crate::error::Result;
use crate::sys::time;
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
        for (name, bill) in &groups {
            let goal = runs
                .iter()
                .find(|run| run.id.to_string() == *name)
                .and_then(|run| text::headline(&run.options.goal, 30));
            lines.push(
                row(cells(name, bill))
                    + &goal.map(|goal| format!("  {}", text::in_quotes(&goal))).unwrap_or_default(),
            );
        }
        lines.push(paint(STRONG, row(cells("total", &total))));
        if all.is_empty() {
            lines = vec!["No agent was launched in this time. Only `huddle join` and `huddle race` are counted".to_owned()];
        }
        let group_facts = groups.iter().map(|(name, bill)| {
            let mut facts = json!(bill);
            facts["name"] = name.as_str().into();
            facts
        });
        let facts = json!({
            "groups": group_facts.collect::<Vec<_>>(),
            "total": total,
            "launches": all.iter().map(facts).collect::<Vec<_>>(),
            "prices_of": prices::TABLE.date,
        });
        terminal.report(&facts, lines);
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
pub(super) fn launches(bill: &CostSummary) -> String {
    format!("{} launch{}", bill.launches, if bill.launches == 1 { "" } else { "es" })
}

fn cells(name: &str, bill: &CostSummary) -> [String; 5] {
    let time = format!("{}:{:02}", bill.seconds / 60, bill.seconds % 60);
    [
        name.to_owned(),
        bill.launches.to_string(),
        Some(bill.tokens.total())
            .filter(|&it| it > 0)
            .map_or("unknown".into(), |it| it.to_string()),
        time,
        bill.to_string(),
    ]
}

fn row([name, launches, tokens, time, cost]: [String; 5]) -> String {
    format!("{name:10} {launches:>8} {tokens:>11} {time:>7}  {cost}")
}

fn facts(launch: &Launch) -> Value {
    json!({
        "run": launch.run.to_string(),
        "task": launch.task.map(|id| id.to_string()),
        "agent": launch.agent,
        "model": launch.model,
        "kind": launch.kind,
        "tokens": launch.tokens,
        "seconds": launch.seen_at.since(launch.started_at).as_secs_f64(),
        "outcome": launch.outcome,
        "cost": launch.cost,
        "estimated": launch.is_estimate,
        "at": launch.started_at,
    })
}
