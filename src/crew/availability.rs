//! Which agents can be launched, and by what backend.

use std::sync::Arc;

use super::events::{RunEvent, RunObserver, Unavailable};
use super::launch::{AcpBackend, Backend, CliBackend};
use crate::agents::roster::{Choice, Roster};
use crate::agents::{self, Agent, AgentModel};
use crate::board::run::RunOptions;
use crate::doctor;
use crate::error::{Error, Result};
use crate::routing::{self, Catalogue};
use crate::settings::Settings;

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

/// Why an agent cannot be launched now, whatever the run.
pub fn unavailability(agent: &'static dyn Agent, settings: &Settings) -> Option<Unavailable> {
    backend_of(agent, settings).err()
}

fn backend_of(
    agent: &'static dyn Agent,
    settings: &Settings,
) -> Result<Arc<dyn Backend>, Unavailable> {
    if let Some(settings) = settings.acp.get(agent.id()).cloned() {
        let found = which::which(&settings.command.program).ok();
        let program =
            found.and_then(|it| std::path::absolute(it).ok()).ok_or(Unavailable::NotInstalled)?;
        return Ok(Arc::new(AcpBackend { program, settings }));
    }
    let (headless, program) =
        agent.headless().zip(agent.profile().find_cli()).ok_or(Unavailable::NotInstalled)?;
    if doctor::signed_in(agent) == Some(false) {
        return Err(Unavailable::SignedOut);
    }
    Ok(Arc::new(CliBackend { agent, headless, program }))
}

/// What routing chooses from: each `named` pair, and the catalogue of each agent that is named
/// alone. With none named, the catalogues of the usual agents that are ready.
pub fn routing_choices(settings: &Settings, named: &[AgentModel]) -> Result<Vec<AgentModel>> {
    routing::require_known_agents(settings)?;
    let mut choices = Vec::new();
    for choice in wanted(settings, named)? {
        if named.is_empty() && unavailability(choice.agent, settings).is_some() {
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

/// Those of the named agents, or else of the usual ones, that are ready.
pub(super) fn find_available(
    settings: &Settings,
    options: &RunOptions,
    teamwork: Teamwork,
    observer: &dyn RunObserver,
) -> Result<Vec<AvailableAgent>> {
    let (is_named, mut available) = (!options.agents.is_empty(), Vec::new());
    for choice in wanted(settings, &options.agents)? {
        let agent = choice.agent;
        let backend = if teamwork == Teamwork::Together && agent.obstacle().is_some() {
            if is_named {
                return Err(Error::misuse(format!(
                    "a crew cannot launch {}, which has no Plug",
                    agent.title()
                ))
                .hint("use it with `huddle run`, `huddle race` or `huddle eval`"));
            }
            continue;
        } else if agent.headless().is_some_and(|it| options.approvals < it.least_approvals()) {
            Err(Unavailable::NeedsAuto)
        } else if settings.of_agent(agent.id()).allows_none() {
            Err(Unavailable::NotAllowed)
        } else {
            backend_of(agent, settings)
        };
        match backend {
            Ok(backend) => {
                if !agent.profile().is_verified {
                    observer.notify(RunEvent::AgentNeverRun { agent });
                }
                available.push(AvailableAgent { choice, backend });
            }
            Err(reason) => observer.notify(RunEvent::AgentLeftOut { agent, reason }),
        }
    }
    if available.is_empty() {
        return Err(Error::new("no agent is ready to be launched")
            .hint("run `huddle setup`, or `huddle doctor`"));
    }
    Ok(available)
}

/// Each named pair once, or else the roster's agents and the person's ACP ones. One that has never
/// been run takes part only if the person has chosen it.
fn wanted(settings: &Settings, named: &[AgentModel]) -> Result<Vec<AgentModel>> {
    let through_acp = agents::acp_agents(settings)?;
    if named.is_empty() {
        let roster = Roster::load()?;
        let is_sure =
            |it: &&dyn Agent| it.profile().is_verified || roster.choice(*it) == Some(Choice::Use);
        let usual = roster.wanted().into_iter().filter(is_sure).chain(through_acp);
        return Ok(usual.map(AgentModel::by_default).collect());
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
