//! An agent and one of its models, as in `claude:claude-haiku-5-5`.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Agent, registry};
use crate::error::{Error, Result};
use crate::settings::{LaunchKind, ModelName, Settings};

#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct AgentModel {
    pub agent: &'static dyn Agent,
    /// `None` leaves it to the settings, and then to the vendor.
    pub model: Option<ModelName>,
}

impl AgentModel {
    pub fn by_default(agent: &'static dyn Agent) -> Self {
        Self { agent, model: None }
    }

    /// Reads what the person has typed.
    pub fn require(word: &str, settings: &Settings) -> Result<Self> {
        let (name, model) = split(word)?;
        let is_named = |agent: &&dyn Agent| agent.id().eq_ignore_ascii_case(name.trim());
        let acp = registry::acp_agents(settings)?.into_iter().find(is_named);
        Ok(Self { agent: acp.map_or_else(|| registry::require(name), Ok)?, model })
    }

    /// With the model that the settings give it for this work, unless it has one.
    pub fn for_launch(&self, kind: LaunchKind, settings: &Settings) -> Self {
        let by_setting = || settings.of_agent(self.agent.id()).model_for(kind).cloned();
        Self { agent: self.agent, model: self.model.clone().or_else(by_setting) }
    }
}

/// For a stored one.
impl TryFrom<String> for AgentModel {
    type Error = Error;

    fn try_from(word: String) -> Result<Self> {
        let (agent, model) = split(&word)?;
        Ok(Self { agent: registry::stored(agent), model })
    }
}

/// A model's own name may have a colon in it.
fn split(word: &str) -> Result<(&str, Option<ModelName>)> {
    word.split_once(':')
        .map_or(Ok((word, None)), |(agent, model)| Ok((agent, Some(model.parse()?))))
}

impl From<AgentModel> for String {
    fn from(choice: AgentModel) -> Self {
        choice.to_string()
    }
}

impl PartialEq for AgentModel {
    fn eq(&self, other: &Self) -> bool {
        self.agent.id() == other.agent.id() && self.model == other.model
    }
}

impl fmt::Display for AgentModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.model {
            Some(model) => f.pad(&format!("{}:{model}", self.agent.id())),
            None => f.pad(self.agent.id()),
        }
    }
}

impl fmt::Debug for AgentModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
