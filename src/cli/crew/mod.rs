//! What the commands that launch agents share: their flags and their live display.

mod display;

pub use self::display::RunDisplay;
use super::terminal::Terminal;
use crate::agents::AgentModel;
use crate::agents::headless::Approvals;
use crate::board::run::Run;
use crate::crew::{RunChoices, RunRequest};
use crate::error::{Error, ErrorKind, Result};
use crate::git::Repo;
use crate::ids::ItemId;
use crate::room::Room;
use crate::room::worktrees::require_attachable;
use crate::settings::{Dollars, Environment, Settings};
use crate::sys::cancel::CancelToken;
use crate::sys::job;
use crate::usage::CostSummary;

#[derive(clap::Args)]
pub struct CrewArgs {
    #[command(flatten)]
    agents: AgentsFlag,
    #[command(flatten)]
    pub launch: LaunchFlags,
}

#[derive(clap::Args)]
pub struct AgentsFlag {
    /// The agents to launch, each as `AGENT` or `AGENT:MODEL` [default: all on the roster that are ready]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub agents: Vec<String>,
}

#[derive(clap::Args)]
pub struct LaunchFlags {
    #[command(flatten)]
    pub choices: ChoiceFlags,
    /// Ask nothing, and run the project's setup command
    #[arg(short, long)]
    pub yes: bool,
}

#[derive(clap::Args)]
pub struct ChoiceFlags {
    /// What they may do unasked: `safe` is edits and the tests, `auto` any command [default: safe]
    #[arg(long, value_name = "LEVEL")]
    approvals: Option<Approvals>,
    /// The most that this run may cost, in US dollars
    #[arg(long, value_name = "USD")]
    budget: Option<Dollars>,
    /// The test command [default: the `verify` setting, or detected]
    #[arg(long, value_name = "CMD", value_parser = super::land::command)]
    pub verify: Option<String>,
}

impl CrewArgs {
    pub fn into_request(
        self,
        share_items: &dyn Fn() -> Result<Vec<ItemId>>,
    ) -> Result<RunRequest<'_>> {
        Ok(self.launch.into_request(parse_agents(&self.agents.agents)?, share_items))
    }

    pub fn into_choices(self) -> Result<RunChoices> {
        Ok(self.launch.choices.with_agents(parse_agents(&self.agents.agents)?))
    }
}

impl LaunchFlags {
    pub fn into_request(
        self,
        agents: Vec<AgentModel>,
        share_items: &dyn Fn() -> Result<Vec<ItemId>>,
    ) -> RunRequest<'_> {
        RunRequest { choices: self.choices.with_agents(agents), assumes_yes: self.yes, share_items }
    }
}

impl ChoiceFlags {
    pub fn with_agents(self, agents: Vec<AgentModel>) -> RunChoices {
        let Self { approvals, budget, verify } = self;
        RunChoices { agents, approvals, budget, verify }
    }
}

pub fn parse_agents(words: &[String]) -> Result<Vec<AgentModel>> {
    let settings = Settings::load_own(&Environment::read());
    words.iter().map(|word| AgentModel::require(word, &settings)).collect()
}

/// From now on Ctrl-C winds the run down, and Ctrl-Z does nothing.
pub fn guard_signals(cancel: &CancelToken) -> Result<()> {
    cancel.cancel_on_signal()?;
    job::refuse_suspension()
}

/// Adds how to go on to what has ended a run, whose report has been printed.
pub fn unfinished(what: &str, cause: Error, resume: &str) -> Error {
    let hint = cause.hint.as_ref().map_or(resume.into(), |fix| format!("{fix}; {resume}"));
    Error { message: format!("{what}: {}", cause.message), ..cause }
        .hint(hint)
        .kind(ErrorKind::Reported)
}

/// Makes no room in a repository where no run could work.
pub fn open_room(terminal: &Terminal) -> Result<Room> {
    require_attachable(&Repo::discover(&super::cwd()?)?)?;
    super::open_room(terminal)
}

pub fn warn_of_unknown_cost(room: &Room, run: &Run, cost: &CostSummary, terminal: &Terminal) {
    if cost.unknown > 0 && room.runs().balance_of(run).is_ok_and(|it| it.is_some()) {
        let launches = cost.launch_count();
        let problem = format!("the cost of {} of {launches} is unknown", cost.unknown);
        terminal.warn(&[Error::new(problem)
            .detail("the budget has counted their tokens, if they gave any, at a cautious price")
            .hint("`huddle cost` names the models that need `prices` in the settings")]);
    }
}
