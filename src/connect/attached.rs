//! The wiring of attached worktrees, which inherit no untracked config.

use std::ffi::OsString;

use super::ledger::{FileAddress, Ledger};
use super::project::Project;
use super::{ConnectPlan, Plan, formats, plan};
use crate::agents::{self, Agent, Place, WiringScope, WorktreeLaunch};
use crate::error::Result;
use crate::git::{Checkout, Location, Repo, RepoPath};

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

/// Drops the records of the worktrees that have been removed.
pub fn forget_removed(repo: &Repo) -> Result<()> {
    let mut plan = Plan::new(repo)?;
    let is_elsewhere =
        |address: &FileAddress| address.checkout().is_none_or(|id| repo.git_dir(id).exists());
    plan.after.files.retain(|record| is_elsewhere(&record.address));
    plan.after.links.retain(is_elsewhere);
    super::update_excludes(&mut plan)?;
    plan.apply()
}

/// The arguments that start an agent in a worktree with all of its wiring.
pub fn launch_arguments(
    repo: &Repo,
    agent: &dyn Agent,
    worktree: &Checkout,
    own_arguments: &[OsString],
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
    let checkouts: Vec<_> = main.iter().chain([worktree]).map(|each| each.root.as_path()).collect();
    let added = project.with_target(WiringScope::Local, &|_| true, |target| {
        let launch =
            WorktreeLaunch { target, checkouts: &checkouts, missing: &missing, own_arguments };
        agent.launch_arguments(&launch)
    });
    Ok(added.into_iter().map(OsString::from).chain(own_arguments.iter().cloned()).collect())
}

/// The files in which this clone's wiring is, which must stay out of commits.
pub struct WiredFiles<'a> {
    repo: &'a Repo,
    ledger: Ledger,
}

impl<'a> WiredFiles<'a> {
    pub fn load(repo: &'a Repo) -> Result<Self> {
        Ok(Self { repo, ledger: Ledger::load(repo)? })
    }

    /// Whether an agent has put this beside its wiring.
    pub fn is_litter(&self, path: &RepoPath) -> bool {
        self.ledger.litter().any(|litter| litter.contains(path))
    }

    pub fn is_link(&self, file: &Location) -> bool {
        self.ledger.links.contains(&FileAddress::of(file)) && file.absolute().is_symlink()
    }

    /// Whether a file that is committed at `path` with this `text` is a link or wiring of Huddle's.
    pub fn is_huddles(&self, path: &RepoPath, text: impl Fn() -> Option<String>) -> bool {
        let at_path =
            |address: &FileAddress| address.location(self.repo).filter(|file| file.path == *path);
        let is_wiring = |file: Location| {
            text().is_some_and(|text| self.without_wiring(&file, &text).is_some_and(|r| r != text))
        };
        self.ledger.links.iter().any(|link| at_path(link).is_some())
            || self.ledger.excluded().filter_map(at_path).any(is_wiring)
    }

    /// The person's own part of a wired file, empty if there is none. `None` for any other file.
    pub fn own_part(&self, file: &Location) -> Option<String> {
        self.ledger.record(&FileAddress::of(file))?;
        let rest = self.without_wiring(file, &plan::read(&file.absolute()).ok()??)?;
        Some(if formats::is_empty(&rest) { String::new() } else { rest })
    }

    fn without_wiring(&self, file: &Location, text: &str) -> Option<String> {
        let address = FileAddress::of(file);
        let record =
            self.ledger.record(self.ledger.excluded().find(|local| **local == address)?)?;
        let original = record.original.as_ref().and_then(|original| original.backup(self.repo));
        formats::uninstall(text, &record.content, original.as_deref().unwrap_or_default()).ok()
    }
}
