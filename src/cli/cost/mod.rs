//! `huddle cost`: totals the tokens and cost of the sessions, launched or opened by hand.

mod groups;
mod json;
mod tables;

use std::collections::BTreeSet;
use std::time::Duration;

use self::groups::{Breakdown, Grouping, ProjectCosts};
use self::json::UsageJson;
use super::terminal::{Terminal, home_path};
use crate::error::{Error, Result};
use crate::repositories::{self, Visit};
use crate::room::Room;
use crate::settings::Environment;
use crate::sys::time;
use crate::text;
use crate::usage::prices;

/// Show what the sessions have used, and what that costs at API list prices
#[derive(clap::Args)]
pub struct CostArgs {
    /// How far back to start, such as `90m`, `24h` or `7d`
    #[arg(long, value_name = "AGE", default_value = "30d", value_parser = time::parse_span)]
    since: Duration,
    /// A row for each `day`, `agent`, `run`, `session`, `model` or `project`
    #[arg(long, value_name = "WHAT", default_value = "agent")]
    #[arg(default_value_if("all", "true", "project"))]
    by: Grouping,
    /// Count every connected repository, from any folder, by project unless `--by` is given
    #[arg(long)]
    all: bool,
}

impl CostArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let read = |room: &Room| {
            let report = room.costs().refresh_since(room.now() - self.since)?;
            Ok(ProjectCosts { report, runs: room.runs().runs()? })
        };
        let visits = if self.all {
            let environment = Environment::read();
            super::list_this_repository(&environment);
            repositories::visit(repositories::list::read(&environment)?, &environment, read)
        } else {
            let room = super::open_room(terminal)?;
            vec![Visit { root: room.repo.leading_checkout().root, found: Ok(read(&room)?) }]
        };

        let problems: Vec<Error> = visits.iter().flat_map(problems).collect();
        let breakdown = Breakdown::new(&visits, self.by, self.all);
        terminal.report(&UsageJson::new(&breakdown, &problems), tables::lines(&breakdown));
        terminal.warn(&problems);
        explain_prices(terminal, &breakdown);
        Ok(())
    }
}

fn problems(Visit { root, found }: &Visit<ProjectCosts>) -> Vec<Error> {
    let in_project = |headline: &str, problem: &Error| {
        let mut error = Error::new(format!("`{}` {headline}", home_path(root)));
        error.details = [&problem.message].into_iter().chain(&problem.details).cloned().collect();
        error
    };
    match found {
        Ok(costs) => costs
            .report
            .problems
            .iter()
            .map(|it| in_project("is counted only in part", it))
            .collect(),
        Err(error) => vec![in_project("is not counted", error).hint("run `huddle doctor` there")],
    }
}

fn explain_prices(terminal: &Terminal, breakdown: &Breakdown<'_>) {
    let together = breakdown.together();
    if together.cost.is_some() {
        terminal.hint("these are API list prices, which a subscription does not pay");
        if together.is_estimate {
            let date = &prices::TABLE.date;
            terminal.hint(&format!("\"about\" is tokens times your `prices`, or those of {date}"));
        }
    }
    let launched = breakdown.launches().filter(|it| it.cost.is_none() && it.tokens.total() > 0);
    let opened = breakdown.usage().filter(|it| it.spending.is_partial);
    let models = launched.map(|it| &it.model).chain(opened.map(|it| &it.model));
    let unpriced: BTreeSet<&String> = models.flatten().collect();
    if let Some(first) = unpriced.first() {
        terminal.hint(&format!(
            "there is no price for {}; give dollars for a million tokens in huddle.toml, as in \
             `prices.{} = {{ input = 2, cache_read = 0.2, output = 10 }}`",
            text::list(&unpriced, 5),
            toml_edit::Key::new(first.as_str())
        ));
    }
}
