//! What `join` and `race` both do before anything is launched.

use super::events::{Question, RunEvent, RunObserver, Unavailable};
use super::launch::{Backend, CliBackend};
use super::{PLANNING_WORKTREE, no_agent_left, worktree_name};
use crate::agents::headless::Approvals;
use crate::agents::roster::Roster;
use crate::agents::{self, Agent};
use crate::board::run::{Run, RunOptions};
use crate::doctor;
use crate::error::{Error, Result};
use crate::ids::ItemId;
use crate::room::Room;
use crate::room::board::require_goal;
use crate::room::worktrees::{AttachOptions, Attached};
use crate::settings::Dollars;
use crate::sys::cancel::CancelToken;
use crate::sys::lock::Lock;

/// What can be asked of any run. What is not given keeps its default, or its value from before a
/// resume.
pub struct RunRequest<'a> {
    /// By id.
    pub agents: Vec<String>,
    pub approvals: Option<Approvals>,
    pub budget: Option<Dollars>,
    /// The test command, in place of the project's own.
    pub verify: Option<String>,
    /// Takes every question as answered with a yes.
    pub assumes_yes: bool,
    /// Puts what comes with the goal on the screen. It is called only once there are agents to
    /// read that.
    pub share_items: &'a dyn Fn() -> Result<Vec<ItemId>>,
}

/// A run that is in the room, has passed every check, and has launched nothing yet.
pub(super) struct PreparedRun<'a> {
    pub room: &'a Room,
    pub run: Run,
    /// Never empty.
    pub agents: Vec<AvailableAgent>,
    pub observer: &'a dyn RunObserver,
    pub cancel: CancelToken,
    /// From [`lock_room`].
    pub lock: Lock,
}

/// An agent that is installed, can be launched, and is not known to be signed out.
pub(super) struct AvailableAgent {
    pub agent: &'static dyn Agent,
    pub backend: Box<dyn Backend>,
}

/// Takes the room's one place for a run.
pub(super) fn lock_room(room: &Room) -> Result<Lock> {
    if !room.settings.problems.is_empty() {
        return Err(Error::new(
            "nothing is launched while the settings have a fault, since that may hide a budget",
        )
        .hint("fix what the warning names"));
    }
    room.runs().lock_crew()
}

pub(super) fn check_goal(room: &Room, goal: &str) -> Result<()> {
    require_goal(goal)?;
    let advice = "put the long part in a file, and give it with `--with`";
    room.settings.limits.note.check(goal.len(), "the goal", advice)
}

impl RunRequest<'_> {
    /// Replaces the options that the request gives.
    pub(super) fn apply_to(&self, options: &mut RunOptions) {
        if !self.agents.is_empty() {
            options.agents.clone_from(&self.agents);
        }
        options.approvals = self.approvals.unwrap_or(options.approvals);
        options.asks_first &= !self.assumes_yes;
        options.budget = self.budget.or(options.budget);
        options.verify = self.verify.clone().or(options.verify.take());
    }

    /// Finds the agents, and readies what they will need: the shared items and the setup command.
    pub(super) fn ready_agents(
        &self,
        room: &Room,
        options: &mut RunOptions,
        observer: &dyn RunObserver,
        cancel: &CancelToken,
    ) -> Result<Vec<AvailableAgent>> {
        let agents = find_available(&options.agents, observer)?;
        options.items.extend((self.share_items)()?);
        // A cloned repository can set this command, so it is never run unseen.
        if let Some(command) = room.worktrees().untrusted_setup()? {
            observer.notify(RunEvent::SetupCommandFound { command });
            if self.assumes_yes || observer.ask(Question::RunSetup, cancel)? {
                room.worktrees().trust_setup(command)?;
            } else if !observer.can_ask() {
                observer.notify(RunEvent::SetupNotOffered);
            }
        }
        Ok(agents)
    }
}

/// Attaches the planning worktree for every agent, which connects those that were not connected.
pub(super) fn attach_planning_worktree(prepared: &PreparedRun<'_>) -> Result<Attached> {
    let PreparedRun { room, run, agents, observer, .. } = prepared;
    let options = AttachOptions {
        name: Some(worktree_name(run, PLANNING_WORKTREE)?),
        branch: None,
        target: Some(run.target.clone()),
        is_scratch: true,
    };
    let mut attached = None;
    for &AvailableAgent { agent, .. } in agents {
        if attached.insert(room.person()?.worktrees().attach(agent, &options)?).has_connected {
            observer.notify(RunEvent::AgentConnected { agent });
        }
    }
    attached.ok_or_else(no_agent_left)
}

/// Those of the `named` agents, or else of the roster's, that are ready.
fn find_available(named: &[String], observer: &dyn RunObserver) -> Result<Vec<AvailableAgent>> {
    let wanted = if named.is_empty() { Roster::load()?.wanted() } else { require_all(named)? };
    let mut available = Vec::new();
    for agent in wanted {
        let Some(headless) = agent.headless() else { continue };
        let reason = match agent.profile().find_cli() {
            None => Unavailable::NotInstalled,
            Some(_) if doctor::signed_in(agent) == Some(false) => Unavailable::SignedOut,
            Some(program) => {
                let backend = Box::new(CliBackend { agent, headless, program });
                available.push(AvailableAgent { agent, backend });
                continue;
            }
        };
        observer.notify(RunEvent::AgentLeftOut { agent, reason });
    }
    if available.is_empty() {
        return Err(Error::new("no agent is ready to be launched")
            .hint("run `huddle setup`, or `huddle doctor`"));
    }
    Ok(available)
}

/// Each agent once. All must be ones that Huddle can launch.
fn require_all(names: &[String]) -> Result<Vec<&'static dyn Agent>> {
    let mut distinct: Vec<&dyn Agent> = Vec::new();
    for agent in names.iter().map(|name| agents::require(name)).collect::<Result<Vec<_>>>()? {
        if agent.headless().is_none() {
            let launchable: Vec<_> =
                agents::ALL.iter().copied().filter(|it| it.headless().is_some()).collect();
            let hint = format!(
                "choose from {}; one that you open by hand can still take tasks",
                agents::ids(&launchable)
            );
            return Err(Error::misuse(format!("Huddle cannot launch {}", agent.title())).hint(hint));
        }
        if distinct.iter().all(|it| it.id() != agent.id()) {
            distinct.push(agent);
        }
    }
    Ok(distinct)
}
