//! Sorts what was used into the rows that `--by` asks for.

use std::collections::HashMap;
use std::path::Path;

use crate::board::run::Run;
use crate::repositories::Visit;
use crate::room::costs::CostReport;
use crate::usage::transcripts::TranscriptUsage;
use crate::usage::{Launch, Spending};

const UNKNOWN: &str = "unknown";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Grouping {
    Day,
    Agent,
    Run,
    Session,
    Model,
    Project,
}

#[derive(Default)]
pub struct ProjectCosts {
    pub report: CostReport,
    pub runs: Vec<Run>,
}

pub struct Breakdown<'a> {
    pub projects: Vec<(&'a Path, &'a ProjectCosts)>,
    pub by: Grouping,
    /// Whether `--all` was given.
    pub is_of_all: bool,
    pub launched: Vec<CostGroup<'a, Launch>>,
    pub hand_opened: Vec<CostGroup<'a, TranscriptUsage>>,
}

/// One row. It has at least one member.
pub struct CostGroup<'a, T> {
    pub name: String,
    /// Where the name alone could mean several things, as `claude-1` can across projects.
    pub project: Option<&'a Path>,
    pub members: Vec<&'a T>,
}

impl<'a> Breakdown<'a> {
    pub fn new(visits: &'a [Visit<ProjectCosts>], by: Grouping, is_of_all: bool) -> Self {
        let projects = visits.iter().filter_map(|it| Some((&*it.root, it.found.as_ref().ok()?)));
        let (launched, hand_opened) = (Vec::new(), Vec::new());
        let mut breakdown =
            Self { projects: projects.collect(), by, is_of_all, launched, hand_opened };
        breakdown.launched = breakdown.group(
            |report| &report.launches,
            |launch, root| match by {
                Grouping::Day => launch.day.clone(),
                Grouping::Agent => launch.agent.to_string(),
                Grouping::Run => launch.run.to_string(),
                Grouping::Session => {
                    launch.worker.as_ref().map_or(UNKNOWN, |it| it.as_str()).into()
                }
                Grouping::Model => launch.model.as_deref().unwrap_or(UNKNOWN).to_owned(),
                Grouping::Project => root.to_string_lossy().into_owned(),
            },
        );
        breakdown.hand_opened = breakdown.group(
            |report| &report.hand_opened,
            |usage, root| match by {
                Grouping::Day => usage.day.clone(),
                Grouping::Agent => usage.agent.to_string(),
                Grouping::Run => "no run".to_owned(),
                Grouping::Session => usage.session.to_string(),
                Grouping::Model => usage.model.as_deref().unwrap_or(UNKNOWN).to_owned(),
                Grouping::Project => root.to_string_lossy().into_owned(),
            },
        );
        breakdown
    }

    pub fn launches(&self) -> impl Iterator<Item = &'a Launch> {
        self.projects.iter().flat_map(|(_, costs)| &costs.report.launches)
    }

    pub fn usage(&self) -> impl Iterator<Item = &'a TranscriptUsage> {
        self.projects.iter().flat_map(|(_, costs)| &costs.report.hand_opened)
    }

    pub fn together(&self) -> Spending {
        self.launches().map(Spending::from).chain(self.usage().map(|it| it.spending)).sum()
    }

    /// The goal of a row that is a run.
    pub fn goal(&self, group: &CostGroup<'_, Launch>) -> Option<&'a str> {
        let is_its_project = |root: &Path| group.project.is_none_or(|own| own == root);
        let (_, costs) = self.projects.iter().find(|(root, _)| is_its_project(root))?;
        let run = costs.runs.iter().find(|run| run.id == group.members[0].run)?;
        (self.by == Grouping::Run).then_some(&run.options.goal)
    }

    /// Days are in order, and other rows in that of their first members.
    fn group<T>(
        &self,
        members: impl Fn(&'a CostReport) -> &'a Vec<T>,
        name: impl Fn(&T, &Path) -> String,
    ) -> Vec<CostGroup<'a, T>> {
        let is_qualified = self.is_of_all && matches!(self.by, Grouping::Run | Grouping::Session);
        let (mut groups, mut positions) = (Vec::new(), HashMap::new());
        for &(root, costs) in &self.projects {
            for member in members(&costs.report) {
                let (name, project) = (name(member, root), is_qualified.then_some(root));
                let position = *positions.entry((name.clone(), project)).or_insert_with(|| {
                    groups.push(CostGroup { name, project, members: Vec::new() });
                    groups.len() - 1
                });
                groups[position].members.push(member);
            }
        }
        if self.by == Grouping::Day {
            groups.sort_by(|a, b| a.name.cmp(&b.name));
        }
        groups
    }
}

/// How many responses some usage is of, and what it comes to.
pub fn sum<'a>(usage: impl IntoIterator<Item = &'a TranscriptUsage>) -> (u64, Spending) {
    let (mut responses, mut spending) = (0, Spending::default());
    for part in usage {
        responses += u64::from(part.responses);
        spending += part.spending;
    }
    (responses, spending)
}
