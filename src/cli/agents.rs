//! `huddle agents`: lists the known agents, and records which of them the person uses.

use serde::Serialize;

use super::terminal::{FAINT, GOOD, STRONG, Terminal, paint};
use crate::agents::roster::{Choice, Roster};
use crate::agents::{self, Agent};
use crate::connect;
use crate::error::Result;
use crate::git::Repo;

const WIDEST_STATE: usize = "not installed".len();

/// List the agents that Huddle knows, and choose which of them you use
#[derive(clap::Args)]
pub struct AgentsArgs {
    #[command(subcommand)]
    change: Option<Change>,
}

#[derive(clap::Subcommand)]
enum Change {
    /// Have `connect` and `doctor` include these, on PATH or not
    Use {
        /// As `huddle agents` lists them
        #[arg(value_name = "ID", required = true)]
        agents: Vec<String>,
    },
    /// Have them leave these out
    Skip {
        /// As `huddle agents` lists them
        #[arg(value_name = "ID", required = true)]
        agents: Vec<String>,
    },
}

impl AgentsArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let mut roster = Roster::load()?;
        let (names, choice) = match self.change {
            Some(Change::Use { agents }) => (agents, Choice::Use),
            Some(Change::Skip { agents }) => (agents, Choice::Skip),
            None => (Vec::new(), Choice::Use),
        };
        let chosen = named_agents(&names)?;
        chosen.iter().try_for_each(|agent| roster.choose(*agent, choice))?;

        let repo = Repo::discover(&super::cwd()?).ok();
        let connected = repo.as_ref().map(connect::connected).transpose()?.unwrap_or_default();
        let is_connected = |agent: &dyn Agent| connected.iter().any(|it| it.id() == agent.id());
        let (mut lines, mut listed) = (Vec::new(), Vec::new());
        for &agent in agents::ALL {
            let (path, is_wanted) = (agent.profile().find(), roster.wants(agent));
            let state = match roster.choice(agent) {
                _ if is_connected(agent) => "connected",
                Some(Choice::Skip) => "skipped",
                _ if path.is_some() => "installed",
                _ => "not installed",
            };
            let line = format!(
                "{} {}  {:18}  {}  {}",
                if is_wanted { '*' } else { ' ' },
                paint(STRONG, format!("{:11}", agent.id())),
                agent.title(),
                paint(if is_connected(agent) { GOOD } else { FAINT }, state),
                format_args!("{:1$}{2}", "", WIDEST_STATE - state.len(), caveats(agent).join(", "))
            );
            lines.push(line.trim_end().to_owned());
            listed.push(AgentJson {
                id: agent.id(),
                title: agent.title(),
                used: is_wanted,
                installed: path.is_some(),
                connected: is_connected(agent),
                guarded: agent.hooks().is_some(),
                verified: agent.profile().is_verified,
            });
        }
        terminal.report(&AgentsJson { agents: listed }, lines);
        terminal.hint("* marks those in use; change that with `huddle agents use ID` or `skip ID`");
        for agent in chosen.iter().filter(|agent| agent.obstacle().is_none() && repo.is_some()) {
            let id = agent.id();
            match (choice, is_connected(*agent)) {
                (Choice::Use, false) => terminal.hint(&format!("next, run `huddle connect {id}`")),
                (Choice::Skip, true) => {
                    terminal.hint(&format!("it stays wired here until `huddle disconnect {id}`"));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// The agents that the person has named, in the order of [`agents::ALL`] and without repeats.
pub(super) fn named_agents(names: &[String]) -> Result<Vec<&'static dyn Agent>> {
    let ids = names
        .iter()
        .map(|name| agents::require(name).map(Agent::id))
        .collect::<Result<Vec<_>>>()?;
    Ok(agents::ALL.iter().copied().filter(|agent| ids.contains(&agent.id())).collect())
}

/// The limits of Huddle's support for an agent, to show beside its name.
pub(super) fn caveats(agent: &dyn Agent) -> Vec<&'static str> {
    let reach = match (agent.obstacle(), agent.hooks()) {
        (Some(_), _) => Some("only `attach`, `run`, `race` and `eval`"),
        (None, None) => Some("unguarded"),
        (None, Some(_)) => None,
    };
    let unverified = "not verified against the real program";
    reach.into_iter().chain((!agent.profile().is_verified).then_some(unverified)).collect()
}

#[derive(Serialize)]
struct AgentsJson {
    agents: Vec<AgentJson>,
}

#[derive(Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "they are the fields of the output")]
struct AgentJson {
    id: &'static str,
    title: &'static str,
    used: bool,
    installed: bool,
    connected: bool,
    guarded: bool,
    verified: bool,
}
