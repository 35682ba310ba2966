//! Reads back the wiring that an agent's config files really hold, for `huddle doctor`.

use std::path::PathBuf;

use serde_json::Value;

use super::ledger::Ledger;
use super::project::{self, ConfigStatus, Project};
use crate::agents::{Agent, Content, LISTEN, WiringScope, command_of, is_huddle_hook};
use crate::error::Result;
use crate::git::Repo;

/// An agent's wiring as it is on disk.
///
/// It holds only entries that match what Huddle writes. `doctor` runs these commands, and must
/// never run one that a cloned repository has supplied.
pub struct Installed {
    /// How the wiring names the `huddle` binary.
    pub program: String,
    contents: Vec<Content>,
    /// The files that have lost all or part of it.
    pub damaged: Vec<PathBuf>,
    /// The files that git should ignore, but lists as changed.
    pub exposed: Vec<PathBuf>,
    /// What goes unguarded because the wiring is still the last release's.
    pub misses: Option<&'static str>,
    pub scope: WiringScope,
}

/// How an agent starts Huddle for a hook.
pub enum InstalledHook<'a> {
    /// Through a shell.
    Command(&'a str),
    /// From a plugin, which starts the binary itself.
    Plugin,
}

impl Installed {
    pub fn read(repo: &Repo, agent: &dyn Agent) -> Result<Self> {
        let (ledger, project) = (Ledger::load(repo)?, Project::new(repo)?);
        let recorded = ledger.agents.get(agent.id()).filter(|it| it.scope == WiringScope::Local);
        let mut expected = Vec::new();
        let mut exposed = Vec::new();
        let mut misses = None;
        if recorded.is_some() {
            for entry in ledger.files.iter().filter(|entry| entry.agents.contains(agent.id())) {
                expected.extend(entry.address.path(repo).map(|path| (path, entry.content.clone())));
                if let Some(file) = entry.address.location(repo)
                    && file.is_dirty()?
                {
                    exposed.push(file.absolute());
                }
            }
            // A worktree that was added since has no record.
            for config in project.wiring(agent, WiringScope::Local).configs {
                for file in project.files(&config, WiringScope::Local)? {
                    misses =
                        misses.or(project::earlier_in(&file.path, &config).map(|it| it.misses));
                    if let ConfigStatus::Untracked(address) = &file.status
                        && ledger.entry(address).is_none()
                    {
                        expected.push((file.path, config.content.clone()));
                    }
                }
            }
        } else {
            for config in project.wiring(agent, WiringScope::Shared).configs {
                let path = repo.here().root.join(config.path);
                let earlier = project::earlier_in(&path, &config);
                misses = misses.or(earlier.map(|it| it.misses));
                expected.push((path, earlier.map_or(&config.content, |it| &it.content).clone()));
            }
        }
        let (whole, damaged): (Vec<_>, Vec<_>) =
            expected.into_iter().partition(|(path, content)| project::file_contains(path, content));
        Ok(Self {
            program: recorded.map_or(project::PROGRAM, |it| &it.program).to_owned(),
            contents: whole.into_iter().map(|(_, content)| content).collect(),
            damaged: damaged.into_iter().map(|(path, _)| path).collect(),
            exposed,
            misses,
            scope: recorded.map_or(WiringScope::Shared, |it| it.scope),
        })
    }

    /// The hook that the agent runs, with `event` if its commands name one.
    pub fn hook(&self, agent: &dyn Agent, event: Option<&str>) -> Option<InstalledHook<'_>> {
        let listener = format!("{} {LISTEN}", agent.id());
        self.contents.iter().find_map(|content| match content {
            Content::Json(json) => values(json)
                .filter_map(command_of)
                .filter(|command| is_huddle_hook(command) && !command.contains(&listener))
                .find(|command| event.is_none_or(|event| command.contains(event)))
                .map(InstalledHook::Command),
            Content::File(plugin) if plugin.contains("\"hook\"") => Some(InstalledHook::Plugin),
            _ => None,
        })
    }

    pub fn is_intact(&self) -> bool {
        self.damaged.is_empty() && which::which(&self.program).is_ok()
    }

    pub fn has_plug(&self) -> bool {
        self.contents.iter().any(|content| match content {
            Content::Json(json) | Content::Toml(json) => values(json).any(|value| value == "mcp"),
            Content::File(plugin) => plugin.contains("\"mcp\""),
            Content::Excludes(_) => false,
        })
    }
}

/// A value, and all that are inside it.
fn values(json: &Value) -> impl Iterator<Item = &Value> {
    let mut pending = vec![json];
    std::iter::from_fn(move || {
        let value = pending.pop()?;
        pending.extend(value.as_array().into_iter().flatten());
        pending.extend(value.as_object().into_iter().flat_map(serde_json::Map::values));
        Some(value)
    })
}
