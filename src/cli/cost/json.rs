//! The `--json` of `huddle cost`.

use std::borrow::Cow;
use std::path::Path;

use serde::Serialize;

use super::groups::{self, Breakdown, CostGroup};
use crate::cli::json::{CostJson, TokensJson, launch_outcome};
use crate::error::Error;
use crate::ids::AgentName;
use crate::settings::LaunchKind;
use crate::sys::time::Timestamp;
use crate::usage::transcripts::TranscriptUsage;
use crate::usage::{CostSummary, Launch, prices};

/// `groups`, `total` and `launches` are of launched agents alone.
#[derive(Serialize)]
pub struct UsageJson<'a> {
    groups: Vec<GroupJson<'a, CostJson>>,
    total: CostJson,
    launches: Vec<LaunchJson<'a>>,
    prices_of: &'a str,
    hand_opened: HandOpenedJson<'a>,
    /// What could not be counted.
    problems: Vec<String>,
}

#[derive(Serialize)]
struct HandOpenedJson<'a> {
    groups: Vec<GroupJson<'a, ResponsesJson>>,
    total: ResponsesJson,
}

#[derive(Serialize)]
struct GroupJson<'a, Sum> {
    #[serde(flatten)]
    sum: Sum,
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<Cow<'a, str>>,
}

/// `cost` is in US dollars, and leaves out the `unpriced_tokens`.
#[derive(Serialize)]
struct ResponsesJson {
    responses: u64,
    tokens: TokensJson,
    cost: Option<f64>,
    unpriced_tokens: i64,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    project: Option<Cow<'a, str>>,
}

impl<'a> UsageJson<'a> {
    pub fn new(breakdown: &'a Breakdown<'a>, problems: &[Error]) -> Self {
        let groups = breakdown.launched.iter().map(|group| {
            GroupJson::new(group, (&CostSummary::of(group.members.iter().copied())).into())
        });
        let opened = breakdown.hand_opened.iter();
        let opened = opened.map(|group| GroupJson::new(group, ResponsesJson::of(&group.members)));
        let launches = breakdown.projects.iter().flat_map(|&(root, costs)| {
            let project = breakdown.is_of_all.then_some(root);
            costs.report.launches.iter().map(move |launch| LaunchJson::new(launch, project))
        });
        Self {
            groups: groups.collect(),
            total: (&CostSummary::of(breakdown.launches())).into(),
            launches: launches.collect(),
            prices_of: &prices::TABLE.date,
            hand_opened: HandOpenedJson {
                groups: opened.collect(),
                total: ResponsesJson::of(&breakdown.usage().collect::<Vec<_>>()),
            },
            problems: problems.iter().map(ToString::to_string).collect(),
        }
    }
}

impl<'a, Sum> GroupJson<'a, Sum> {
    fn new<T>(group: &'a CostGroup<'a, T>, sum: Sum) -> Self {
        Self { sum, name: &group.name, project: group.project.map(Path::to_string_lossy) }
    }
}

impl ResponsesJson {
    fn of(usage: &[&TranscriptUsage]) -> Self {
        let (responses, spending) = groups::sum(usage.iter().copied());
        let unpriced = usage.iter().map(|it| it.spending).filter(|it| it.is_partial);
        Self {
            responses,
            tokens: spending.tokens.into(),
            cost: spending.cost.map(|dollars| dollars.0),
            unpriced_tokens: unpriced.map(|it| it.tokens.total()).sum(),
        }
    }
}

impl<'a> LaunchJson<'a> {
    fn new(launch: &'a Launch, project: Option<&'a Path>) -> Self {
        let kind = match launch.kind {
            LaunchKind::Code => "code",
            LaunchKind::Frontend => "frontend",
            LaunchKind::Tests => "tests",
            LaunchKind::Docs => "docs",
            LaunchKind::Research => "research",
            LaunchKind::Planning => "planning",
            LaunchKind::Review => "review",
            LaunchKind::Qa => "qa",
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
            project: project.map(Path::to_string_lossy),
        }
    }
}
