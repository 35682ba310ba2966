//! What `huddle join` and `huddle race` share: their flags, their checks and their live display.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget};

use super::terminal::{self, FAINT, STRONG, Terminal, paint};
use crate::agents::headless::Approvals;
use crate::board::SessionRef;
use crate::board::run::{Run, RunOptions};
use crate::crew::{Audience, Update};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::ids::SessionName;
use crate::room::Room;
use crate::room::board::require_goal;
use crate::room::worktrees::require_attachable;
use crate::settings::Dollars;
use crate::sys::lock::Lock;
use crate::text;
use crate::usage::CostSummary;

#[derive(clap::Args)]
pub struct CrewArgs {
    /// The agents to launch [default: all on the roster that are ready]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    agents: Vec<String>,
    /// What they may do unasked: `safe` is edits and the tests, `auto` any command [default: safe]
    #[arg(long, value_name = "LEVEL")]
    approvals: Option<Approvals>,
    /// The most that this run may cost, in US dollars
    #[arg(long, value_name = "USD")]
    budget: Option<Dollars>,
    /// The test command [default: the `verify` setting, or detected]
    #[arg(long, value_name = "CMD", value_parser = super::land::command)]
    verify: Option<String>,
    /// Ask nothing, and run the project's setup command
    #[arg(short, long)]
    yes: bool,
}

impl CrewArgs {
    /// Takes the room's one place for a run.
    pub fn open(terminal: &Terminal) -> Result<(Room, Lock)> {
        require_attachable(&Repo::discover(&super::cwd()?)?)?;
        let room = super::open_room(terminal)?;
        if !room.settings.problems.is_empty() {
            return Err(Error::new(
                "nothing is launched while the settings have a fault, since that may hide a budget",
            )
            .hint("fix what the warning names"));
        }
        room.runs().lock_crew().map(|lock| (room, lock))
    }

    /// Puts those that are given in place of the terms' own.
    pub fn amend(&self, terms: &mut RunOptions) {
        if !self.agents.is_empty() {
            terms.agents.clone_from(&self.agents);
        }
        terms.approvals = self.approvals.unwrap_or(terms.approvals);
        terms.asks_first &= !self.yes;
        terms.budget = self.budget.or(terms.budget);
        terms.verify = self.verify.clone().or(terms.verify.take());
    }

    /// A cloned repository can set this command, so it is never run unseen.
    pub fn settle_setup(&self, room: &Room, terminal: &Terminal) -> Result<()> {
        let Some(command) = room.worktrees().untrusted_setup()? else { return Ok(()) };
        terminal.tell(["The project's setup command is:".to_owned(), text::block_quote(command)]);
        if self.yes || terminal.ask("Run it in each worktree?")? {
            return room.worktrees().trust_setup(command);
        }
        terminal.warn(&[
            Error::new("the setup command will not be run").hint("to run it, give `--yes`")
        ]);
        Ok(())
    }
}

pub fn check_goal(goal: &str, room: &Room) -> Result<()> {
    require_goal(goal)?;
    room.settings.limits.note.check(
        goal.len(),
        "the goal",
        "put the long part in a file, and give it with `--with`",
    )
}

pub fn warn_of_unknown_cost(room: &Room, run: &Run, bill: &CostSummary, terminal: &Terminal) {
    if bill.unknown > 0 && room.runs().budget_for(run).is_set() {
        let problem = format!(
            "the budget could not count {} of {}",
            bill.unknown,
            super::cost::launches(bill)
        );
        terminal.warn(&[Error::new(problem)
            .hint("`huddle cost` names the models that need `prices` in the settings")]);
    }
}

/// A status line for each agent, under the news. Off a terminal, each errand is a line of news.
pub struct RunDisplay<'a> {
    terminal: &'a Terminal,
    foot: MultiProgress,
    lines: Mutex<BTreeMap<SessionName, ProgressBar>>,
    /// While a question is open, the news that waits for its answer.
    held_back: Mutex<Option<Vec<String>>>,
}

impl<'a> RunDisplay<'a> {
    pub fn new(terminal: &'a Terminal) -> Self {
        Self {
            terminal,
            foot: terminal.status_lines(),
            lines: Mutex::default(),
            held_back: Mutex::default(),
        }
    }

    fn line_of(&self, mate: &SessionRef) -> ProgressBar {
        let mut lines = locked(&self.lines);
        let new = || {
            terminal::animated(
                self.foot.add(ProgressBar::no_length()),
                "{spinner} {prefix} {elapsed:>3} {wide_msg}",
            )
        };
        lines.entry(mate.name.clone()).or_insert_with(new).clone()
    }

    fn tell(&self, line: String) {
        match &mut *locked(&self.held_back) {
            Some(news) => news.push(line),
            None => self.foot.suspend(|| self.terminal.tell([line])),
        }
    }
}

impl Audience for RunDisplay<'_> {
    fn show(&self, update: Update<'_>) {
        match update {
            Update::Heading(heading) => self.tell(paint(STRONG, heading)),
            Update::News(news) => self.tell(format!("  {}", text::plain(news))),
            Update::Warning(warning) => {
                self.foot.suspend(|| self.terminal.warn(std::slice::from_ref(warning)));
            }
            Update::Activity(mate, call) => self.line_of(mate).set_message(paint(FAINT, call)),
            Update::Errand(mate, errand) => {
                let line = self.line_of(mate);
                let doing = errand.and_then(|errand| text::headline(errand, 44));
                line.set_prefix(format!(
                    "{} {}",
                    paint(STRONG, format!("{mate:10}")),
                    doing.as_deref().unwrap_or("waiting")
                ));
                line.set_message("");
                line.reset_elapsed();
                errand.inspect(|errand| self.show(Update::News(&format!("{mate} is {errand}"))));
            }
        }
    }

    fn agrees(&self, question: &str) -> Result<bool> {
        // Not `suspend`, whose lock would stop the threads that watch the agents.
        locked(&self.held_back).replace(Vec::new());
        self.foot.clear()?;
        self.foot.set_draw_target(ProgressDrawTarget::hidden());
        let answer = self.terminal.ask(&text::plain(question));
        self.terminal.tell(locked(&self.held_back).take().unwrap_or_default());
        self.foot.set_draw_target(ProgressDrawTarget::stderr());
        answer
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
