//! `huddle advise`

use serde::Serialize;

use super::table;
use super::terminal::{FAINT, STRONG, Terminal, paint};
use crate::agents::{self, AgentModel};
use crate::crew;
use crate::error::{Error, Result};
use crate::room::board::require_goal;
use crate::routing::{Advice, Confidence, TaskKind, TaskProfile, TaskSize};
use crate::settings::{Dollars, ModelName, RoutingMethod};
use crate::sys::time;
use crate::text;

/// The others get no reasons, except in JSON.
const EXPLAINED: usize = 3;

/// Rank agents and models for a task, spending nothing
#[derive(clap::Args)]
pub struct AdviseArgs {
    /// What you want
    task: String,
    /// Rank only these, each as `AGENT` or `AGENT:MODEL` [default: all on the roster that are ready]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    agents: Vec<String>,
    /// The task's kind [default: going by its words]
    #[arg(long, value_name = "KIND")]
    kind: Option<TaskKind>,
    /// The most that it may cost, in US dollars
    #[arg(long, value_name = "USD")]
    budget: Option<Dollars>,
    /// Rank by a draw from each chance's distribution, which gives little-known pairs a turn
    #[arg(long)]
    explore: bool,
}

impl AdviseArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        require_goal(&self.task)?;
        let room = super::open_room(terminal)?;
        let named = self.agents.iter().map(|it| AgentModel::require(it, &room.settings));
        let named = named.collect::<Result<Vec<_>>>()?;
        let mut choices = crew::routing_choices(&room.settings, &named)?;
        if choices.is_empty() {
            let problem =
                Error::new("no agent is ready to be launched, so these are the usual ones");
            terminal.warn(&[problem.hint("run `huddle setup`, or `huddle doctor`")]);
            let is_usual = |it: &AgentModel| {
                it.agent.profile().is_verified
                    && !room.settings.of_agent(it.agent.id()).allows_none()
            };
            let usual: Vec<_> =
                agents::ALL.iter().map(|it| AgentModel::by_default(*it)).filter(is_usual).collect();
            choices = crew::routing_choices(&room.settings, &usual)?;
        }
        let by_words = TaskProfile::of(&self.task);
        let task = TaskProfile { kind: self.kind.unwrap_or(by_words.kind), ..by_words };
        let mut router = room.runs().router(room.runs().balance(None, self.budget)?.as_ref())?;
        router.explores = self.explore;
        let ranking = router.rank(task, &choices);
        let json = AdviceJson {
            kind: task.kind,
            size: task.size,
            route: room.settings.route,
            budget_left: router.budget,
            ranking: ranking.iter().map(RankedJson::from).collect(),
        };
        terminal.report(&json, describe(task, &ranking));
        terminal.hint(if router.outcomes.is_empty() {
            "these are guesses until tests have judged some work, as in `huddle run --heal` or `huddle eval`"
        } else {
            "`huddle run` takes the first"
        });
        Ok(())
    }
}

pub fn describe(task: TaskProfile, ranking: &[Advice]) -> Vec<String> {
    let row = |advice: &Advice| {
        let sure = match advice.confidence {
            Confidence::Guess => "a guess",
            Confidence::Low => "low",
            Confidence::Fair => "fair",
            Confidence::High => "high",
        };
        [
            advice.entry.choice.to_string(),
            table::percent(advice.pass_chance),
            advice.expected_cost.to_string(),
            time::in_words(advice.expected_seconds),
            format!("{sure}{}", if advice.fits_budget { "" } else { "; over budget" }),
        ]
    };
    let rows: Vec<_> = ranking.iter().map(row).collect();
    let mut lines = vec![paint(STRONG, format!("A {task} task"))];
    let table =
        table::lines(["agent and model", "chance", "cost to pass", "time", "confidence"], &rows);
    for (place, line) in table.into_iter().enumerate() {
        lines.push(line);
        let explained = place.checked_sub(1).filter(|it| *it < EXPLAINED).map(|it| &ranking[it]);
        lines.extend(
            explained.map(|it| paint(FAINT, format!("  {}", text::plain(&it.reasons.join("; "))))),
        );
    }
    lines
}

#[derive(Serialize)]
struct AdviceJson<'a> {
    kind: TaskKind,
    size: TaskSize,
    route: RoutingMethod,
    budget_left: Option<Dollars>,
    ranking: Vec<RankedJson<'a>>,
}

#[derive(Serialize)]
struct RankedJson<'a> {
    agent: &'static str,
    model: Option<&'a ModelName>,
    pass_chance: f64,
    expected_cost: Dollars,
    expected_seconds: f64,
    attempt_cost: Dollars,
    fits_budget: bool,
    confidence: Confidence,
    reasons: &'a [String],
}

impl<'a> From<&'a Advice> for RankedJson<'a> {
    fn from(advice: &'a Advice) -> Self {
        Self {
            agent: advice.entry.choice.agent.id(),
            model: advice.entry.choice.model.as_ref(),
            pass_chance: advice.pass_chance,
            expected_cost: advice.expected_cost,
            expected_seconds: advice.expected_seconds,
            attempt_cost: advice.attempt_cost,
            fits_budget: advice.fits_budget,
            confidence: advice.confidence,
            reasons: &advice.reasons,
        }
    }
}
