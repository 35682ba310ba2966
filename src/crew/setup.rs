//! What every run does before anything is launched.

use std::sync::Arc;

use super::events::{Question, RunEvent, RunObserver, Unavailable};
use super::launch::{Backend, CliBackend};
use super::{PLANNING_WORKTREE, no_agent_left, worktree_name};
use crate::agents::headless::Approvals;
use crate::agents::roster::{Choice, Roster};
use crate::agents::{Agent, AgentModel};
use crate::board::run::{Run, RunKind, RunOptions};
use crate::error::{Error, Result};
use crate::ids::ItemId;
use crate::room::Room;
use crate::room::board::require_goal;
use crate::room::worktrees::{AttachOptions, Attached};
use crate::routing::{self, Catalogue};
use crate::settings::{Dollars, Settings};
use crate::sys::cancel::CancelToken;
use crate::sys::lock::Lock;
use crate::{contract, doctor};

/// What can be asked of any run. What is not given keeps its default, or its value from before a
/// resume.
pub struct RunRequest<'a> {
    pub agents: Vec<AgentModel>,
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
    pub choice: AgentModel,
    pub backend: Arc<dyn Backend>,
}

/// How a run's agents work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Teamwork {
    /// Through the board, for which each needs the Plug.
    Together,
    Apart,
}

/// Takes the room's one place for a run.
pub(super) fn lock_room(room: &Room) -> Result<Lock> {
    if !room.settings.problems.is_empty() {
        return Err(Error::new(
            "nothing is launched while the settings have a fault, since that may hide a budget",
        )
        .hint("fix what the warning names"));
    }
    routing::require_known_agents(&room.settings)?;
    room.runs().lock_crew()
}

/// The latest run of a kind that is not over. `command` starts one.
pub(super) fn last_unfinished(
    room: &Room,
    is_of_kind: fn(&RunKind) -> bool,
    command: &str,
) -> Result<Run> {
    let is_it = |run: &Run| !run.is_over() && is_of_kind(&run.options.kind);
    room.runs().runs()?.into_iter().rfind(is_it).ok_or_else(|| {
        Error::new("there is no run to resume").hint(format!("start one with `{command}`"))
    })
}

/// For a run that starts from the last commit.
pub(super) fn report_uncommitted(room: &Room, observer: &dyn RunObserver) -> Result<()> {
    let changes = room.repo.here().changes()?;
    let count = changes.iter().filter(|it| it.file.path.as_str() != contract::FILE_NAME).count();
    if count > 0 {
        observer.notify(RunEvent::UncommittedFilesLeftOut { count });
    }
    Ok(())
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
        teamwork: Teamwork,
        observer: &dyn RunObserver,
        cancel: &CancelToken,
    ) -> Result<Vec<AvailableAgent>> {
        let agents = find_available(&room.settings, options, teamwork, observer)?;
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
    for agent in agents.iter().map(|it| it.choice.agent) {
        if attached.insert(room.person()?.worktrees().attach(agent, &options)?).has_connected {
            observer.notify(RunEvent::AgentConnected { agent });
        }
    }
    attached.ok_or_else(no_agent_left)
}

/// Why an agent cannot be launched now, whatever the run.
pub fn unavailability(agent: &dyn Agent) -> Option<Unavailable> {
    match agent.profile().find_cli() {
        None => Some(Unavailable::NotInstalled),
        Some(_) => (doctor::signed_in(agent) == Some(false)).then_some(Unavailable::SignedOut),
    }
}

/// What routing chooses from: each `named` pair, and the catalogue of each agent that is named
/// alone. With none named, the catalogues of the roster's agents that are ready.
pub fn routing_choices(settings: &Settings, named: &[AgentModel]) -> Result<Vec<AgentModel>> {
    routing::require_known_agents(settings)?;
    let mut choices = Vec::new();
    for choice in wanted(settings, named)? {
        if named.is_empty() && unavailability(choice.agent).is_some() {
            continue;
        }
        match choice.model {
            Some(_) => choices.push(choice),
            None => {
                choices
                    .extend(Catalogue(settings).of(choice.agent).into_iter().map(|it| it.choice));
            }
        }
    }
    Ok(choices)
}

/// Those of the named agents, or else of the roster's, that are ready.
fn find_available(
    settings: &Settings,
    options: &RunOptions,
    teamwork: Teamwork,
    observer: &dyn RunObserver,
) -> Result<Vec<AvailableAgent>> {
    let (is_named, mut available) = (!options.agents.is_empty(), Vec::new());
    for choice in wanted(settings, &options.agents)? {
        let agent = choice.agent;
        let Some(headless) = agent.headless() else { continue };
        let reason = if teamwork == Teamwork::Together && agent.obstacle().is_some() {
            if is_named {
                return Err(Error::misuse(format!(
                    "a crew cannot launch {}, which has no Plug",
                    agent.title()
                ))
                .hint("use it with `huddle run`, `huddle race` or `huddle eval`"));
            }
            continue;
        } else if options.approvals < headless.least_approvals() {
            Some(Unavailable::NeedsAuto)
        } else if settings.of_agent(agent.id()).allows_none() {
            Some(Unavailable::NotAllowed)
        } else {
            unavailability(agent)
        };
        if let (None, Some(program)) = (reason, agent.profile().find_cli()) {
            if !agent.profile().is_verified {
                observer.notify(RunEvent::AgentNeverRun { agent });
            }
            available.push(AvailableAgent {
                choice,
                backend: Arc::new(CliBackend { agent, headless, program }),
            });
        }
        if let Some(reason) = reason {
            observer.notify(RunEvent::AgentLeftOut { agent, reason });
        }
    }
    if available.is_empty() {
        return Err(Error::new("no agent is ready to be launched")
            .hint("run `huddle setup`, or `huddle doctor`"));
    }
    Ok(available)
}

/// Each named pair once, or else the roster's agents. One that has never been run takes part only
/// if the person has chosen it.
fn wanted(settings: &Settings, named: &[AgentModel]) -> Result<Vec<AgentModel>> {
    if named.is_empty() {
        let roster = Roster::load()?;
        let is_sure =
            |it: &&dyn Agent| it.profile().is_verified || roster.choice(*it) == Some(Choice::Use);
        return Ok(roster
            .wanted()
            .into_iter()
            .filter(is_sure)
            .map(AgentModel::by_default)
            .collect());
    }
    let mut distinct = Vec::new();
    for choice in named {
        Catalogue(settings).require_allowed(choice)?;
        if !distinct.contains(choice) {
            distinct.push(choice.clone());
        }
    }
    Ok(distinct)
}
