//! `huddle join`

use std::path::PathBuf;

use serde_json::{Value, json};

use super::add::AddArgs;
use super::crew::{self as shared, CrewArgs, RunDisplay};
use super::terminal::{BAD, CAUTION, FAINT, GOOD, STRONG, Terminal, paint};
use crate::board::pattern;
use crate::board::run::{Run, RunOptions, RunPhase};
use crate::board::task::{Task, TaskStatus};
use crate::crew::join::{Ending, Summary};
use crate::crew::qa::Verdict;
use crate::error::{Error, ErrorKind, Result};
use crate::render::board;
use crate::room::Room;
use crate::sys::job::interruption;
use crate::{crew, text};

/// Launch your agents as one crew, to plan a goal, build it, and land what passes the tests
#[derive(clap::Args)]
pub struct JoinArgs {
    /// What you want; every agent gets it word for word
    #[arg(required_unless_present = "resume")]
    goal: Option<String>,
    /// A file for the agents to read, which goes on the screen as piped input does
    #[arg(long, value_name = "FILE")]
    with: Vec<PathBuf>,
    /// Take the tasks from this pattern, and hold no council
    #[arg(long, value_name = "NAME")]
    pattern: Option<String>,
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
        let (room, _lock) = CrewArgs::open(terminal)?;
        room.repo.here().require_identity()?;
        let earlier = self.resume.then(|| last_unfinished(&room)).transpose()?;
        let mut terms = earlier
            .as_ref()
            .map_or_else(|| self.new_terms(&room), |run| Ok(run.options.clone()))?;
        self.flags.amend(&mut terms);
        terms.asks_first |= self.manual;
        if terms.asks_first && !terminal.can_ask() {
            return Err(Error::misuse("`--manual` has no terminal to ask on")
                .hint("give input with `--with`, or use `--plan`; `--resume --yes` goes on without asking"));
        }
        let target = earlier
            .as_ref()
            .map_or_else(|| room.worktrees().starting_branch(), |run| Ok(run.target.clone()))?;
        let stage = RunDisplay::new(terminal);
        let recruits = crew::recruit(&terms.agents, &stage)?;
        terms.items.extend(AddArgs::add_for_run(&self.with, &room, terminal)?);
        self.flags.settle_setup(&room, terminal)?;
        let run = match earlier {
            Some(run) => Run { options: terms, ..run },
            None => room.runs().begin_run(terms, target, RunPhase::Council)?,
        };
        let goal = text::in_quotes(&text::headline(&run.options.goal, 60).unwrap_or_default());
        terminal.tell([format!("{} {goal}, on {}", paint(STRONG, run.id), run.target)]);
        let left_behind = room
            .repo
            .here()
            .changes()?
            .iter()
            .filter(|it| it.file.path.as_str() != crate::contract::FILE_NAME)
            .count();
        if left_behind > 0 {
            let files = text::count(left_behind, "uncommitted file");
            terminal.hint(&format!("the agents start from the last commit, without your {files}"));
        }

        interruption::catch()?;
        let summary = crew::join::join(&room, run, recruits, self.plan, &stage)?;
        drop(stage);
        terminal.report(&facts(&summary), describe(&summary));
        shared::warn_of_unknown_cost(&room, &summary.run, &summary.bill, terminal);
        let resume = "`huddle join --resume` goes on";
        match summary.ending {
            Ending::Met => terminal.hint("`huddle story` tells how it went"),
            Ending::Planned => terminal.hint(&format!("change it with `huddle board`; {resume}")),
            Ending::Unmet(cause) => {
                let next = cause
                    .hint
                    .iter()
                    .map(String::as_str)
                    .chain([resume])
                    .collect::<Vec<_>>()
                    .join("; ");
                let message = format!("the goal is not met: {}", cause.message);
                return Err(Error { message, ..cause }.hint(next).kind(ErrorKind::Reported));
            }
        }
        Ok(())
    }

    fn new_terms(&self, room: &Room) -> Result<RunOptions> {
        let goal = self.goal.clone().unwrap_or_default();
        shared::check_goal(&goal, room)?;
        self.pattern
            .iter()
            .try_for_each(|name| pattern::require(&room.repo, &room.environment, name).map(drop))?;
        Ok(RunOptions { goal, pattern: self.pattern.clone(), ..RunOptions::default() })
    }
}

fn last_unfinished(room: &Room) -> Result<Run> {
    room.runs().runs()?.into_iter().rfind(|run| run.phase != RunPhase::Over).ok_or_else(|| {
        Error::new("there is no run to resume").hint("start one with `huddle join \"GOAL\"`")
    })
}

fn describe(summary: &Summary) -> Vec<String> {
    let Summary { run, ending, tasks, verdicts, kept, bill, .. } = summary;
    let mut lines = vec![paint(STRONG, "Result")];
    for task in tasks.iter().filter(|_| !matches!(ending, Ending::Planned)) {
        lines.push(format!("  {} {}: {}", task.id, board::title(task), fate(task, summary)));
    }
    for Verdict { item, passed, evidence, .. } in verdicts {
        let mark = if *passed { paint(GOOD, "pass") } else { paint(BAD, "FAIL") };
        let item = text::headline(&item.replace('\n', " "), 70).unwrap_or_default();
        lines.push(format!("  {mark} {item} {}", paint(FAINT, format!("({evidence})"))));
    }
    for state in kept {
        let place = text::plain(&state.worktree.root.to_string_lossy());
        let why = if state.has_work() {
            state.work()
        } else {
            format!(
                "`huddle detach {}` removes it, or says what would be lost",
                state.worktree.name
            )
        };
        lines.push(format!("  kept `{place}`: {why}"));
    }
    let outcome = match ending {
        Ending::Met => paint(GOOD, "met its goal"),
        Ending::Planned => format!("has planned {}", text::count(tasks.len(), "task")),
        Ending::Unmet(_) => paint(BAD, "has not met its goal"),
    };
    lines.push(format!("{} {outcome}. Cost: {bill}, in {}", run.id, super::cost::launches(bill)));
    lines
}

fn fate(task: &Task, summary: &Summary) -> String {
    let standing = board::standing(task);
    match (&task.delivery.commit, task.status()) {
        (Some(commit), TaskStatus::Done) => {
            format!("{} as {}, {standing}", paint(GOOD, "landed"), commit.short())
        }
        (None, TaskStatus::Done) if task.spec.must_fail => {
            format!("{standing}, and goes on in the next")
        }
        (None, TaskStatus::Done) => format!("{standing}, with nothing to land"),
        _ => {
            let held = summary.held.get(&task.id).map(|it| {
                [&it.message]
                    .into_iter()
                    .chain(it.details.first())
                    .chain(&it.hint)
                    .cloned()
                    .collect::<Vec<_>>()
                    .join("; ")
            });
            let why = held.or_else(|| text::headline(task.delivery.setback.as_ref()?, 200));
            let why = why.map(|why| format!(": {}", text::plain(&why))).unwrap_or_default();
            format!("{}, {standing}{why}", paint(CAUTION, "not landed"))
        }
    }
}

fn facts(Summary { run, ending, tasks, verdicts, kept, bill, .. }: &Summary) -> Value {
    let (state, problem) = match ending {
        Ending::Met => ("met", None),
        Ending::Planned => ("planned", None),
        Ending::Unmet(cause) => ("unmet", Some(&cause.message)),
    };
    let kept = kept
        .iter()
        .map(|it| json!({"name": it.worktree.name, "path": it.worktree.root.to_string_lossy()}));
    json!({
        "run": run.id.to_string(),
        "goal": run.options.goal,
        "state": state,
        "problem": problem,
        "tasks": tasks.iter().map(super::json::TaskJson::from).collect::<Vec<_>>(),
        "qa": verdicts,
        "kept": kept.collect::<Vec<_>>(),
        "total": bill,
    })
}
