//! `huddle run`

use std::path::PathBuf;

use serde::Serialize;

use super::add::AddArgs;
use super::crew::{
    LaunchFlags, RunDisplay, guard_signals, open_room, unfinished, warn_of_unknown_cost,
};
use super::json::{CostJson, launch_outcome};
use super::land;
use super::terminal::{BAD, GOOD, STRONG, Terminal, paint};
use crate::agents::{self, AgentModel};
use crate::board::run::SoloOptions;
use crate::crew::{Solo, SoloReport, SoloRequest};
use crate::error::{Error, Result};
use crate::git::RepoPath;
use crate::ids::{AgentName, SessionName, WorktreeName};
use crate::routing::Catalogue;
use crate::settings::{Dollars, ModelName, Settings};
use crate::sys::cancel::CancelToken;
use crate::text;
use crate::usage::{CostSummary, LaunchOutcome};

const SUMMARY_LINES: usize = 30;

/// Launch one agent on a task, in this checkout
#[derive(clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct RunArgs {
    /// What you want
    #[arg(required_unless_present = "resume")]
    task: Option<String>,
    /// `AGENT` or `AGENT:MODEL` [default: the first of `huddle advise`]
    #[arg(long, value_name = "AGENT")]
    agent: Option<String>,
    /// The agent's model
    #[arg(long, value_name = "MODEL")]
    model: Option<String>,
    /// Test the work, hand a failure back, and then go on to stronger models
    #[arg(long)]
    heal: bool,
    /// The most attempts that `--heal` makes
    #[arg(long, value_name = "N", default_value = "4", value_parser = clap::value_parser!(u8).range(1..))]
    attempts: u8,
    /// Work on a branch, from the last commit, and end in `huddle land --pr`
    #[arg(long)]
    pr: bool,
    /// Go on with the last run that was not finished
    #[arg(long, conflicts_with_all = ["task", "pr"])]
    resume: bool,
    /// Show how the agents and models are ranked, and why
    #[arg(long)]
    explain: bool,
    /// Rank by a draw from each chance's distribution, which gives little-known pairs a turn
    #[arg(long)]
    explore: bool,
    /// A file for the agent to read, which goes on the screen as piped input does
    #[arg(long, value_name = "FILE")]
    with: Vec<PathBuf>,
    #[command(flatten)]
    flags: LaunchFlags,
}

impl RunArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = open_room(terminal)?;
        let named = named_choice(self.agent.as_deref(), self.model.as_deref(), &room.settings)?;
        let share_items = || AddArgs::add_for_run(&self.with, &room, terminal);
        let request = SoloRequest {
            task: self.task,
            options: SoloOptions { heals: self.heal, has_branch: self.pr },
            attempts: self.attempts,
            explores: self.explore,
            run: self.flags.into_request(Vec::from_iter(named), &share_items),
        };
        let (mut display, cancel) = (RunDisplay::new(terminal), CancelToken::default());
        display.explains = self.explain;
        let solo = Solo::prepare(&room, request, &display, cancel.clone())?;
        guard_signals(&cancel)?;
        let report = solo.run()?;
        drop(display);

        let cost = CostSummary::of(&report.launches);
        let branch = report.worktree.as_ref().filter(|_| report.problem.is_none());
        let verify = report.run.options.verify.as_deref();
        let landing = branch.map(|it| land::as_pull_request(&room, it, verify, terminal));
        let (mut json, mut lines) = (SoloJson::new(&report, &cost), describe(&report, &cost));
        match &landing {
            Some(Ok(landed)) => {
                json.landing = Some(&landed.json);
                lines.extend(landed.lines.iter().cloned());
            }
            Some(Err(error)) => json.problem = Some(&error.message),
            None => {}
        }
        terminal.report(&json, lines);
        warn_of_unknown_cost(&room, &report.run, &cost, terminal);
        if let Some((Err(cause), worktree)) = landing.zip(branch) {
            let again = format!("`huddle land {} --pr` tries again", worktree.name);
            return Err(unfinished("there is no pull request", cause, &again));
        }
        if let Some(session) =
            report.session.filter(|_| !report.files.is_empty() && report.worktree.is_none())
        {
            terminal.hint(&format!(
                "`huddle commit {session} -m TEXT` keeps it, and `huddle undo {session}` takes it back"
            ));
        }
        let resume = "`huddle run --resume` goes on";
        report
            .problem
            .map_or(Ok(()), |cause| Err(unfinished("the task is not done", cause, resume)))
    }
}

/// A model that is given alone goes to the agent whose catalogue has it.
fn named_choice(
    agent: Option<&str>,
    model: Option<&str>,
    settings: &Settings,
) -> Result<Option<AgentModel>> {
    let model = model.map(str::parse::<ModelName>).transpose()?;
    match (agent.map(|it| AgentModel::require(it, settings)).transpose()?, model) {
        (choice, None) => Ok(choice),
        (Some(AgentModel { agent, model: None }), model) => Ok(Some(AgentModel { agent, model })),
        (Some(choice), Some(_)) => {
            Err(Error::misuse(format!("{choice} has a model already")).hint("leave out `--model`"))
        }
        (None, Some(model)) => {
            let entries = agents::ALL.iter().flat_map(|agent| Catalogue(settings).of(*agent));
            let mut choices = entries.map(|entry| entry.choice);
            choices.find(|it| it.model.as_ref() == Some(&model)).map(Some).ok_or_else(|| {
                Error::misuse(format!("`huddle models` lists no `{model}`"))
                    .hint("say whose it is with `--agent`")
            })
        }
    }
}

fn describe(report: &SoloReport, cost: &CostSummary) -> Vec<String> {
    let mut lines = vec![paint(STRONG, "Result")];
    let summary = text::plain(&text::last_lines(&report.summary, SUMMARY_LINES));
    lines.extend(text::block_quote(&summary).lines().map(|line| format!("  {line}")));
    match (&report.worktree, &report.session) {
        (Some(worktree), _) => lines.push(format!("  the work is on {}", worktree.branch)),
        (None, Some(session)) if report.files.is_empty() => {
            lines.push(format!("  {session} changed nothing"));
        }
        (None, Some(session)) => {
            lines.push(format!("  {session} changed {}", text::list(&report.files, 10)));
        }
        (None, None) => {}
    }
    let has_passed = report.launches.last().is_some_and(|it| it.outcome == LaunchOutcome::Passed);
    let ending = match (&report.problem, &report.run.options.verify) {
        (Some(_), _) => paint(BAD, "is not done"),
        (None, Some(command)) if has_passed => {
            paint(GOOD, format!("is done, and `{}` passes", text::plain(command)))
        }
        (None, Some(_)) => "has ended, and the tests pass".to_owned(),
        (None, None) => "has ended, untested".to_owned(),
    };
    lines.push(format!("{} {ending}. Cost: {cost}, in {}", report.run.id, cost.launch_count()));
    lines
}

#[derive(Serialize)]
struct SoloJson<'a> {
    run: String,
    problem: Option<&'a str>,
    verify: Option<&'a str>,
    session: Option<&'a SessionName>,
    summary: &'a str,
    files: &'a [RepoPath],
    worktree: Option<&'a WorktreeName>,
    /// As `huddle land --json` has it.
    landing: Option<&'a serde_json::Value>,
    launches: Vec<AttemptJson<'a>>,
    total: CostJson,
}

#[derive(Serialize)]
struct AttemptJson<'a> {
    agent: &'a AgentName,
    model: Option<&'a str>,
    outcome: &'static str,
    cost: Option<Dollars>,
}

impl<'a> SoloJson<'a> {
    fn new(report: &'a SoloReport, cost: &CostSummary) -> Self {
        let launches = report.launches.iter().map(|launch| AttemptJson {
            agent: &launch.agent,
            model: launch.model.as_deref(),
            outcome: launch_outcome(launch.outcome),
            cost: launch.cost,
        });
        Self {
            run: report.run.id.to_string(),
            problem: report.problem.as_ref().map(|it| it.message.as_str()),
            verify: report.run.options.verify.as_deref(),
            session: report.session.as_ref().map(|it| &it.name),
            summary: &report.summary,
            files: &report.files,
            worktree: report.worktree.as_ref().map(|it| &it.name),
            landing: None,
            launches: launches.collect(),
            total: cost.into(),
        }
    }
}
