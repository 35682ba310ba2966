//! The text of `huddle cost`: a table for the sessions opened by hand, and one for the launches.

use std::path::Path;

use super::groups::{self, Breakdown, CostGroup, Grouping};
use crate::cli::terminal::{FAINT, STRONG, home_path, paint};
use crate::text;
use crate::usage::{CostSummary, Spending};

const OPENED: &str = "opened by you";
const LAUNCHED: &str = "launched";
const MIN_NAME_WIDTH: usize = 10;

type Row = [String; 5];

pub fn lines(breakdown: &Breakdown<'_>) -> Vec<String> {
    let tables: Vec<Vec<Row>> = match (hand_opened(breakdown), launched(breakdown)) {
        (None, None) => {
            let counted =
                "Launches are counted, and Claude Code and Codex once their hooks have run";
            return vec![format!("No agent was launched or used in this time. {counted}")];
        }
        (opened, launched) => opened.into_iter().chain(launched).collect(),
    };
    let names = tables.iter().flatten().map(|[name, ..]| name.chars().count());
    let width = names.fold(MIN_NAME_WIDTH, usize::max);
    let format = |[name, count, tokens, time, cost]: &Row| {
        format!("{name:width$}  {count:>9} {tokens:>13} {time:>7}  {cost}")
    };
    let mut lines = Vec::new();
    for table in &tables {
        lines.extend(table.iter().enumerate().map(|(position, row)| match position {
            0 => paint(FAINT, format(row)),
            _ if position + 1 == table.len() => paint(STRONG, format(row)),
            _ => format(row),
        }));
        lines.extend((tables.len() > 1).then(String::new));
    }
    if tables.len() > 1 {
        let together = spending_row("together".to_owned(), String::new(), breakdown.together());
        lines.push(paint(STRONG, format(&together)));
    }
    lines
}

fn hand_opened(breakdown: &Breakdown<'_>) -> Option<Vec<Row>> {
    let row = |name, (responses, sum): (u64, _)| spending_row(name, responses.to_string(), sum);
    let mut rows = vec![[OPENED, "responses", "tokens", "", "cost"].map(str::to_owned)];
    for group in &breakdown.hand_opened {
        rows.push(row(name(group, breakdown.by), groups::sum(group.members.iter().copied())));
    }
    rows.push(row("total".to_owned(), groups::sum(breakdown.usage())));
    (!breakdown.hand_opened.is_empty()).then_some(rows)
}

fn launched(breakdown: &Breakdown<'_>) -> Option<Vec<Row>> {
    let mut rows = vec![[LAUNCHED, "launches", "tokens", "time", "cost"].map(str::to_owned)];
    for group in &breakdown.launched {
        let summary = CostSummary::of(group.members.iter().copied());
        let goal = breakdown.goal(group).and_then(|goal| text::headline(goal, 30));
        rows.push(launch_row(name(group, breakdown.by), &summary, goal.as_deref()));
    }
    rows.push(launch_row("total".to_owned(), &CostSummary::of(breakdown.launches()), None));
    (!breakdown.launched.is_empty()).then_some(rows)
}

fn name<T>(group: &CostGroup<'_, T>, by: Grouping) -> String {
    match group.project {
        Some(project) => format!("{} {}", home_path(project), group.name),
        None if by == Grouping::Project => home_path(Path::new(&group.name)),
        None => text::plain(&group.name),
    }
}

fn spending_row(name: String, count: String, spending: Spending) -> Row {
    [name, count, text::in_thousands(spending.tokens.total()), String::new(), spending.to_string()]
}

fn launch_row(name: String, summary: &CostSummary, goal: Option<&str>) -> Row {
    let tokens = Some(summary.tokens.total()).filter(|&it| it > 0);
    let goal = goal.map(|goal| format!("  {}", text::in_quotes(goal))).unwrap_or_default();
    [
        name,
        summary.launches.to_string(),
        tokens.map_or("unknown".into(), text::in_thousands),
        format!("{}:{:02}", summary.seconds / 60, summary.seconds % 60),
        format!("{summary}{goal}"),
    ]
}
