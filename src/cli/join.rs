//! `huddle join`

use std::borrow::Cow;
use std::path::PathBuf;

use serde::Serialize;

use super::add::AddArgs;
use super::crew::{
    CrewArgs, RunDisplay, guard_signals, open_room, unfinished, warn_of_unknown_cost,
};
use super::json::{CostJson, TaskJson};
use super::team::join::TeamJoin;
use super::terminal::Terminal;
use crate::crew::{Join, JoinGoal, JoinOutcome, JoinReport, JoinRequest, QaVerdict};
use crate::error::{Error, Result};
use crate::ids::{SessionName, WorktreeName};
use crate::link::HostAddress;
use crate::narration;
use crate::sys::cancel::CancelToken;

const FOR_A_GOAL: [&str; 6] = ["with", "pattern", "council", "plan", "manual", "resume"];

/// Launch your agents as one crew on a goal; or, with an invite, join a teammate's room
#[derive(clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct JoinArgs {
    /// What you want, which every agent gets word for word; or an invite's address
    #[arg(required_unless_present_any = ["resume", "work"])]
    goal: Option<String>,
    /// The invite's code
    #[arg(conflicts_with_all = FOR_A_GOAL)]
    code: Option<String>,
    /// As a guest, launch your agents for the ready tasks of the host's board, until Ctrl-C
    #[arg(long, conflicts_with_all = FOR_A_GOAL)]
    work: bool,
    /// What the team will call you, unless the invite says [default: the first name in your git config]
    #[arg(long = "as", value_name = "NAME", requires = "code")]
    name: Option<String>,
    /// A file for the agents to read, which goes on the screen as piped input does
    #[arg(long, value_name = "FILE")]
    with: Vec<PathBuf>,
    /// Take the tasks from this pattern, and hold no council
    #[arg(long, value_name = "NAME")]
    pattern: Option<String>,
    /// Hold a council, even if the goal is not large
    #[arg(long, conflicts_with = "pattern")]
    council: bool,
    /// Stop after the plan
    #[arg(long)]
    plan: bool,
    /// Ask before the build, and before each landing
    #[arg(long)]
    manual: bool,
    /// Go on with the last run that did not meet its goal
    #[arg(long, conflicts_with_all = ["goal", "pattern"])]
    resume: bool,
    #[command(flatten)]
    flags: CrewArgs,
}

impl JoinArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let (name, works, flags) = (self.name.as_deref(), self.work, self.flags);
        match (self.goal.as_deref(), self.code.as_deref()) {
            (Some(address), Some(code)) => {
                return TeamJoin { invite: Some((address, code)), name, works, flags }
                    .run(terminal);
            }
            (Some(word), None) if works || HostAddress::resembles(word) => {
                return Err(Error::misuse("an invite is an address and a code")
                    .hint("paste all of the line that `huddle invite` printed"));
            }
            (None, _) if works => {
                return TeamJoin { invite: None, name, works, flags }.run(terminal);
            }
            _ => {}
        }
        let room = open_room(terminal)?;
        let share_items = || AddArgs::add_for_run(&self.with, &room, terminal);
        let request = JoinRequest {
            goal: match self.goal {
                Some(goal) if !self.resume => JoinGoal::New { goal, pattern: self.pattern },
                _ => JoinGoal::Resume,
            },
            asks_first: self.manual.then_some(true),
            holds_council: self.council,
            only_plans: self.plan,
            chat: None,
            run: flags.into_request(&share_items)?,
        };
        let (display, cancel) = (RunDisplay::new(terminal), CancelToken::default());
        let join = Join::prepare(&room, request, &display, cancel.clone())?;
        // Until now there was nothing to wind down, and Ctrl-C simply ended the process.
        guard_signals(&cancel)?;
        let report = join.run()?;
        drop(display);

        terminal.report(&JoinJson::new(&report), narration::result(&report));
        warn_of_unknown_cost(&room, &report.run, &report.cost, terminal);
        let resume = "`huddle join --resume` goes on";
        match report.outcome {
            JoinOutcome::Met => terminal.hint("`huddle story` tells how it went"),
            JoinOutcome::Planned => {
                terminal.hint(&format!("change it with `huddle board`; {resume}"));
            }
            JoinOutcome::Unmet(cause) => {
                return Err(unfinished("the goal is not met", cause, resume));
            }
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct JoinJson<'a> {
    run: String,
    goal: &'a str,
    state: JoinStateJson,
    problem: Option<&'a str>,
    tasks: Vec<TaskJson<'a>>,
    qa: Vec<VerdictJson<'a>>,
    kept: Vec<KeptJson<'a>>,
    total: CostJson,
    try_with: &'a [String],
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum JoinStateJson {
    Met,
    Planned,
    Unmet,
}

#[derive(Serialize)]
struct VerdictJson<'a> {
    item: &'a str,
    passed: bool,
    evidence: &'a str,
    by: &'a SessionName,
}

#[derive(Serialize)]
struct KeptJson<'a> {
    name: &'a WorktreeName,
    path: Cow<'a, str>,
}

impl<'a> JoinJson<'a> {
    fn new(report: &'a JoinReport) -> Self {
        let JoinReport { run, outcome, tasks, verdicts, kept, cost, .. } = report;
        let (state, problem) = match outcome {
            JoinOutcome::Met => (JoinStateJson::Met, None),
            JoinOutcome::Planned => (JoinStateJson::Planned, None),
            JoinOutcome::Unmet(cause) => (JoinStateJson::Unmet, Some(cause.message.as_str())),
        };
        let qa = verdicts.iter().map(|QaVerdict { item, passed, evidence, by }| VerdictJson {
            item,
            passed: *passed,
            evidence,
            by: &by.name,
        });
        let kept = kept.iter().map(|it| KeptJson {
            name: &it.worktree.name,
            path: it.worktree.root.to_string_lossy(),
        });
        Self {
            run: run.id.to_string(),
            goal: &run.options.goal,
            state,
            problem,
            tasks: tasks.iter().map(TaskJson::from).collect(),
            qa: qa.collect(),
            kept: kept.collect(),
            total: cost.into(),
            try_with: &report.to_try,
        }
    }
}
