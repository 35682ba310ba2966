//! Wires worktrees, which start without the untracked config of the main checkout.

use std::ffi::OsString;

use super::ledger::{FileAddress, Ledger};
use super::project::{ConfigFile, ConfigStatus, Project, has_any_of};
use super::{ConnectPlan, Plan, formats, plan};
use crate::agents::{self, Agent, Config, Place, WiringScope, WorktreeLaunch};
use crate::error::Result;
use crate::git::{Checkout, Location, Repo, RepoPath};
use crate::worktree::provision::dependencies;

/// Plans for every checkout to be wired for `agent` and for those that are connected already, and
/// for git to ignore `links`.
pub fn wire<'a>(
    repo: &'a Repo,
    agent: &'static dyn Agent,
    links: &[Location],
) -> Result<ConnectPlan<'a>> {
    let mut plan = Plan::new(repo)?;
    plan.after.links.extend(links.iter().map(FileAddress::of));
    let is_wanted = |id| id == agent.id() || plan.before.agents.contains_key(id);
    let agents: Vec<_> = agents::ALL.iter().copied().filter(|a| is_wanted(a.id())).collect();
    super::extend(plan, repo, &agents, WiringScope::Local)
}

/// Gives a worktree that somebody else has made the files that `connect` gave the leading checkout,
/// as they were then. It changes no other checkout, and no tracked file.
pub fn wire_found(repo: &Repo, checkout: &Checkout) -> Result<()> {
    let (mut plan, leading) = (Plan::new(repo)?, repo.leading_checkout());
    for (agent, config, file) in missing_from(repo, checkout)? {
        let original = FileAddress::of(&leading.at(RepoPath::from_git(config.path)));
        let is_local = plan.before.excluded().any(|address| *address == original);
        let recorded =
            plan.before.entry(&original).filter(|_| is_local).map(|it| it.content.clone());
        if let (ConfigStatus::Untracked(address), Some(content)) = (file.status, recorded) {
            plan.wire(address, Some(agent.id()), content)?;
        }
    }
    if plan.changes.is_empty() { Ok(()) } else { plan.apply() }
}

/// The connected agents whose wiring the leading checkout has, and this one lacks.
pub fn unwired_agents(repo: &Repo, checkout: &Checkout) -> Result<Vec<&'static dyn Agent>> {
    let mut agents: Vec<_> = missing_from(repo, checkout)?.into_iter().map(|it| it.0).collect();
    agents.dedup_by_key(|agent| agent.id());
    Ok(agents)
}

fn missing_from(
    repo: &Repo,
    checkout: &Checkout,
) -> Result<Vec<(&'static dyn Agent, Config, ConfigFile)>> {
    let (project, ledger, mut missing) = (Project::new(repo)?, Ledger::load(repo)?, Vec::new());
    let leading = repo.leading_checkout();
    for agent in super::connected(repo)? {
        let scope = ledger.agents.get(agent.id()).map_or(WiringScope::Shared, |it| it.scope);
        for config in project.wiring_if(agent, scope, &|_| true).configs {
            let has_it =
                |place: &Checkout| has_any_of(&place.root.join(config.path), &config.content);
            if config.place == Place::EveryCheckout && has_it(&leading) && !has_it(checkout) {
                let file = project.file_in(checkout, config.path)?;
                missing.push((agent, config, file));
            }
        }
    }
    Ok(missing)
}

/// Drops the records of the worktrees that have been removed.
pub fn forget_removed(repo: &Repo) -> Result<()> {
    let mut plan = Plan::new(repo)?;
    let still_exists =
        |address: &FileAddress| address.checkout().is_none_or(|id| repo.git_dir(id).exists());
    plan.after.files.retain(|entry| still_exists(&entry.address));
    plan.after.links.retain(still_exists);
    super::update_excludes(&mut plan)?;
    plan.apply()
}

/// The arguments that start an agent in a checkout with all of its wiring.
pub fn launch_arguments(
    repo: &Repo,
    agent: &dyn Agent,
    worktree: &Checkout,
    own_arguments: &[OsString],
) -> Result<Vec<OsString>> {
    let needs_own_path = dependencies::python_environment(worktree).is_some();
    arguments(repo, agent, worktree, own_arguments, needs_own_path)
}

/// As [`launch_arguments`], for an agent that Huddle launches. Its commands must find what the
/// tests will, such as a virtual environment that is active in the person's shell.
pub fn worker_arguments(
    repo: &Repo,
    agent: &dyn Agent,
    checkout: &Checkout,
    flags: &[String],
) -> Result<Vec<OsString>> {
    arguments(repo, agent, checkout, &flags.iter().map(OsString::from).collect::<Vec<_>>(), true)
}

fn arguments(
    repo: &Repo,
    agent: &dyn Agent,
    worktree: &Checkout,
    own_arguments: &[OsString],
    needs_own_path: bool,
) -> Result<Vec<OsString>> {
    let (project, main) = (Project::new(repo)?, repo.main_checkout());
    let scope = Ledger::load(repo)?.agents.get(agent.id()).map_or(WiringScope::Local, |c| c.scope);
    let mut missing = Vec::new();
    for config in project.wiring(agent, scope).configs {
        let checkout = match config.place {
            Place::Room => continue,
            Place::MainCheckout => main.as_ref().unwrap_or(worktree),
            Place::EveryCheckout => worktree,
        };
        if !project.file_in(checkout, config.path)?.has_any_of(&config.content) {
            missing.push(config);
        }
    }
    let mut checkouts: Vec<_> = main.iter().chain([worktree]).map(|it| it.root.as_path()).collect();
    checkouts.dedup();
    let added = project.with_target(WiringScope::Local, &|_| true, |target| {
        let launch = WorktreeLaunch {
            target,
            checkouts: &checkouts,
            missing: &missing,
            needs_own_path,
            own_arguments,
        };
        agent.launch_arguments(&launch)
    });
    Ok(added.into_iter().map(OsString::from).chain(own_arguments.iter().cloned()).collect())
}

/// Recognises the files that `connect` has wired for this clone, so that they stay out of commits.
pub struct WiredFiles<'a> {
    repo: &'a Repo,
    ledger: Ledger,
}

impl<'a> WiredFiles<'a> {
    pub fn load(repo: &'a Repo) -> Result<Self> {
        Ok(Self { repo, ledger: Ledger::load(repo)? })
    }

    /// Whether an agent generated this file when it loaded the wiring.
    pub fn is_generated(&self, path: &RepoPath) -> bool {
        self.ledger.generated_files().any(|generated_files| generated_files.contains(path))
    }

    pub fn is_link(&self, file: &Location) -> bool {
        self.ledger.links.contains(&FileAddress::of(file)) && file.absolute().is_symlink()
    }

    /// Whether a file that is committed at `path` with this `text` is a link or wiring of Huddle's.
    pub fn is_provided(&self, path: &RepoPath, text: impl Fn() -> Option<String>) -> bool {
        let at_path =
            |address: &FileAddress| address.location(self.repo).filter(|file| file.path == *path);
        let is_wiring = |file: Location| {
            text().is_some_and(|text| self.without_wiring(&file, &text).is_some_and(|r| r != text))
        };
        self.ledger.links.iter().any(|link| at_path(link).is_some())
            || self.ledger.excluded().filter_map(at_path).any(is_wiring)
    }

    /// A wired file's text without Huddle's entries, which may be empty. `None` for any other file.
    pub fn user_content(&self, file: &Location) -> Option<String> {
        self.ledger.entry(&FileAddress::of(file))?;
        let rest = self.without_wiring(file, &plan::read(&file.absolute()).ok()??)?;
        Some(if formats::is_empty(&rest) { String::new() } else { rest })
    }

    fn without_wiring(&self, file: &Location, text: &str) -> Option<String> {
        let address = FileAddress::of(file);
        let entry = self.ledger.entry(self.ledger.excluded().find(|local| **local == address)?)?;
        let original = entry.original.as_ref().and_then(|original| original.backup(self.repo));
        formats::uninstall(text, &entry.content, original.as_deref().unwrap_or_default()).ok()
    }
}
