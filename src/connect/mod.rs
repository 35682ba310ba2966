//! Wires Huddle into the agents' project config, and takes it out again without a trace.

mod apply;
pub mod attached;
mod formats;
pub mod installed;
mod ledger;
mod plan;
mod project;

use std::collections::BTreeSet;
use std::path::PathBuf;

use self::ledger::{Connection, FileAddress, Ledger, LedgerEntry};
pub use self::plan::{Plan, PlannedChange, Rescue};
use self::project::{ConfigStatus, Project};
use crate::agents::{self, Agent, Config, Content, WiringScope};
use crate::error::Result;
use crate::git::{Location, Repo, RepoPath};

const EXCLUDE_FILE: &str = "info/exclude";

pub struct ConnectPlan<'a> {
    pub plan: Plan<'a>,
    pub skipped: Vec<Skipped>,
    pub next_steps: Vec<String>,
    /// The agents for which at least one file is wired.
    pub connected: Vec<&'static dyn Agent>,
}

pub struct DisconnectPlan<'a> {
    pub plan: Plan<'a>,
    /// What the agents have recorded outside the project, which `disconnect` cannot remove.
    pub external_records: Vec<String>,
    /// Tracked files with wiring that somebody else committed.
    pub committed: BTreeSet<PathBuf>,
}

/// A file that an agent needs and `connect` may not change.
pub struct Skipped {
    pub agent: &'static str,
    pub path: PathBuf,
    pub reason: FileSkipReason,
    /// What sessions lack as a result.
    pub without: &'static str,
}

pub enum FileSkipReason {
    Tracked,
    LinksOutside(PathBuf),
}

/// Plans the wiring of `agents`. A tracked file changes only if `asked` is [`WiringScope::Shared`].
pub fn connect<'a>(
    repo: &'a Repo,
    agents: &[&'static dyn Agent],
    asked: WiringScope,
) -> Result<ConnectPlan<'a>> {
    extend(Plan::new(repo)?, repo, agents, asked)
}

fn extend<'a>(
    plan: Plan<'a>,
    repo: &'a Repo,
    agents: &[&'static dyn Agent],
    asked: WiringScope,
) -> Result<ConnectPlan<'a>> {
    let project = Project::new(repo)?;
    let mut outcome =
        ConnectPlan { plan, skipped: Vec::new(), next_steps: Vec::new(), connected: Vec::new() };
    for agent in agents {
        outcome.add(&project, *agent, asked)?;
    }
    let configs = outcome.plan.changes.len();
    update_excludes(&mut outcome.plan)?;
    // The excludes go first, so that no wiring ever shows in `git status`.
    outcome.plan.changes.rotate_left(configs);
    Ok(outcome)
}

/// Plans the removal of `agents`' wiring, whether or not the ledger knows of it.
pub fn disconnect<'a>(repo: &'a Repo, agents: &[&'static dyn Agent]) -> Result<DisconnectPlan<'a>> {
    let project = Project::new(repo)?;
    let mut outcome = DisconnectPlan {
        plan: Plan::new(repo)?,
        external_records: Vec::new(),
        committed: BTreeSet::new(),
    };
    for agent in agents {
        let connection = outcome.plan.after.agents.remove(agent.id());
        outcome
            .external_records
            .extend(connection.and_then(|connection| connection.external_records));
        for entry in entries_of(&outcome.plan, *agent) {
            outcome.plan.withdraw(agent.id(), &entry)?;
        }
        for config in project.possible_configs(*agent) {
            outcome.remove_unrecorded(&project, &config)?;
        }
    }
    update_excludes(&mut outcome.plan)?;
    Ok(outcome)
}

/// How a config names the `huddle` binary. One that is to be committed holds no absolute path.
pub fn program(scope: WiringScope) -> Result<String> {
    match scope {
        WiringScope::Shared => Ok(project::PROGRAM.to_owned()),
        WiringScope::Local => project::own_program(),
    }
}

/// The agents that `connect` has wired here, or whose wiring somebody has committed.
pub fn connected(repo: &Repo) -> Result<Vec<&'static dyn Agent>> {
    let (ledger, project) = (Ledger::load(repo)?, Project::new(repo)?);
    let mut connected = Vec::new();
    for &agent in agents::ALL {
        if ledger.agents.contains_key(agent.id()) || project.is_wired_by_commit(agent)? {
            connected.push(agent);
        }
    }
    Ok(connected)
}

/// The config files that are kept out of git, which `git clean -x` therefore deletes.
pub fn excluded_files(repo: &Repo) -> Vec<Location> {
    let ledger = Ledger::load(repo).unwrap_or_default();
    ledger.excluded().filter_map(|address| address.location(repo)).collect()
}

impl ConnectPlan<'_> {
    fn add(
        &mut self,
        project: &Project<'_>,
        agent: &'static dyn Agent,
        asked: WiringScope,
    ) -> Result<()> {
        let was_shared = self
            .plan
            .before
            .agents
            .get(agent.id())
            .is_some_and(|was| was.scope == WiringScope::Shared);
        let scope = if was_shared || project.is_wired_by_commit(agent)? {
            WiringScope::Shared
        } else {
            asked
        };
        let wiring = project.wiring(agent, scope);

        let mut wired = BTreeSet::new();
        for config in &wiring.configs {
            for file in project.files(config, scope)? {
                let reason = match &file.status {
                    ConfigStatus::LinksOutside(target) => {
                        FileSkipReason::LinksOutside(target.clone())
                    }
                    ConfigStatus::Tracked(address)
                        if asked == WiringScope::Local && file.has_all_of(config) =>
                    {
                        wired.insert(address.clone());
                        continue;
                    }
                    ConfigStatus::Tracked(_) if asked == WiringScope::Local => {
                        FileSkipReason::Tracked
                    }
                    ConfigStatus::Tracked(address) | ConfigStatus::Untracked(address) => {
                        if wired.insert(address.clone()) {
                            self.plan.wire(
                                address.clone(),
                                Some(agent.id()),
                                config.content.clone(),
                            )?;
                        }
                        continue;
                    }
                };
                self.skipped.push(Skipped {
                    agent: agent.id(),
                    path: file.path,
                    reason,
                    without: config.without,
                });
            }
        }
        // An earlier `connect` may have wired other files. If they stayed, each hook would run
        // twice.
        for entry in
            entries_of(&self.plan, agent).iter().filter(|entry| !wired.contains(&entry.address))
        {
            let is_tracked =
                entry.address.location(project.repo).map(|file| file.is_tracked()).transpose()?;
            if asked == WiringScope::Shared || is_tracked != Some(true) {
                self.plan.withdraw(agent.id(), entry)?;
            }
        }
        if !wired.is_empty() {
            let connection = Connection {
                scope,
                external_records: wiring.external_records.map(str::to_owned),
                program: project.program(scope).to_owned(),
                generated_files: wiring
                    .generated_files
                    .iter()
                    .copied()
                    .map(RepoPath::from_git)
                    .collect(),
            };
            self.plan.after.agents.insert(agent.id().to_owned(), connection);
            self.next_steps.extend(wiring.next_steps);
            self.connected.push(agent);
        }
        Ok(())
    }
}

impl DisconnectPlan<'_> {
    fn remove_unrecorded(&mut self, project: &Project<'_>, config: &Config) -> Result<()> {
        for file in project
            .files(config, WiringScope::Local)?
            .into_iter()
            .filter(|file| file.has_any_of(&config.content))
        {
            match file.status {
                ConfigStatus::Untracked(address) if self.plan.before.entry(&address).is_none() => {
                    self.plan.after.folders.extend(address.folders_above());
                    self.plan.unwire(&LedgerEntry::assumed(address, config.content.clone()))?;
                }
                ConfigStatus::Tracked(address) if self.plan.before.entry(&address).is_none() => {
                    self.committed.insert(file.path);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn entries_of(plan: &Plan<'_>, agent: &dyn Agent) -> Vec<LedgerEntry> {
    plan.before.files.iter().filter(|entry| entry.agents.contains(agent.id())).cloned().collect()
}

/// Keeps out of git exactly the files of the agents that are wired for this clone alone.
fn update_excludes(plan: &mut Plan<'_>) -> Result<()> {
    let patterns =
        plan.after.excluded().chain(&plan.after.links).filter_map(|address| match address {
            FileAddress::Checkout { path, .. } => Some(format!("/{path}")),
            FileAddress::GitDir { .. } => None,
        });
    let patterns: Vec<String> = patterns.collect::<BTreeSet<_>>().into_iter().collect();
    let address = FileAddress::in_git_dir(EXCLUDE_FILE);
    if !patterns.is_empty() {
        return plan.wire(address, None, Content::Excludes(patterns));
    }
    let recorded = plan.before.entry(&address).cloned();
    plan.unwire(
        &recorded.unwrap_or_else(|| LedgerEntry::assumed(address, Content::Excludes(patterns))),
    )
}
