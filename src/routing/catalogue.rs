//! The models that each agent can be launched with: Huddle's own list, as the settings change it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::Deserialize;

use crate::agents::{self, Agent, AgentModel};
use crate::error::{Error, Result};
use crate::settings::{LaunchKind, ModelName, Price, Settings, Tier};
use crate::usage::prices;

static BUILT_IN: LazyLock<BTreeMap<String, ModelRange>> =
    LazyLock::new(|| toml_edit::de::from_str(include_str!("models.toml")).unwrap_or_default());

#[derive(Deserialize)]
struct ModelRange {
    default: Tier,
    models: BTreeMap<ModelName, Tier>,
}

pub struct Catalogue<'a>(pub &'a Settings);

#[derive(Clone)]
pub struct CatalogueEntry {
    pub choice: AgentModel,
    pub tier: Tier,
    pub price: Option<Price>,
}

impl Catalogue<'_> {
    /// An agent's models that the settings allow, the lightest first. One with none listed has a
    /// single entry, for its default.
    pub fn of(&self, agent: &'static dyn Agent) -> Vec<CatalogueEntry> {
        let own = self.0.of_agent(agent.id());
        let built_in = BUILT_IN.get(agent.id()).into_iter().flat_map(|it| it.models.keys());
        let added = own.models.keys().chain(own.only.iter().flatten());
        let names: BTreeSet<&ModelName> =
            built_in.chain(added).chain(own.model_for(LaunchKind::Code)).collect();
        if names.is_empty() && !own.allows_none() {
            return vec![self.entry(&AgentModel::by_default(agent))];
        }
        let allowed = names.into_iter().filter(|model| own.allows(model));
        let mut entries: Vec<_> =
            allowed.map(|it| self.entry(&AgentModel { agent, model: Some(it.clone()) })).collect();
        entries.sort_by_key(|entry| entry.tier);
        entries
    }

    /// A model that is listed nowhere counts as standard.
    pub fn entry(&self, choice: &AgentModel) -> CatalogueEntry {
        let id = choice.agent.id();
        let tier = match &choice.model {
            None => BUILT_IN.get(id).map(|range| range.default),
            Some(model) => (self.0.of_agent(id).models.get(model).map(|tier| tier.0))
                .or_else(|| BUILT_IN.get(id)?.models.get(model).copied()),
        };
        CatalogueEntry {
            choice: choice.clone(),
            tier: tier.unwrap_or(Tier::Standard),
            price: choice.model.as_ref().and_then(|it| prices::of(it.as_str(), &self.0.prices)),
        }
    }

    pub fn require_allowed(&self, choice: &AgentModel) -> Result<()> {
        let (id, own) = (choice.agent.id(), self.0.of_agent(choice.agent.id()));
        if !own.allows_none() && choice.model.as_ref().is_none_or(|model| own.allows(model)) {
            return Ok(());
        }
        Err(Error::new(format!("`agents.{id}.only` in the settings does not allow {choice}"))
            .hint("choose from `huddle models`, or add it there"))
    }
}

/// Refuses settings for an agent that does not exist, since a misspelt `only` would restrict nothing.
pub fn require_known_agents(settings: &Settings) -> Result<()> {
    let is_unknown = |id: &&String| agents::find(id).is_none() && !settings.acp.contains_key(*id);
    settings.agents.keys().find(is_unknown).map_or(Ok(()), |id| {
        Err(Error::new(format!("`[agents.{id}]` in the settings names no agent"))
            .hint(format!("choose from {}", agents::ids(agents::ALL))))
    })
}

#[cfg(test)]
#[test]
fn no_listed_model_is_dearer_than_the_cautious_price() {
    let settings = Settings::default();
    let entries = agents::ALL.iter().flat_map(|agent| Catalogue(&settings).of(*agent));
    let priced: Vec<Price> = entries.filter_map(|entry| entry.price).collect();
    assert_eq!(priced.len(), 9);
    let most = prices::CAUTIOUS;
    assert!(priced.iter().all(|it| it.input <= most.input && it.output <= most.output));
}
