//! Where an agent's config files are in this repository, and which of them `connect` may change.

use std::path::{Path, PathBuf};

use super::ledger::{FileAddress, Ledger};
use super::{formats, plan};
use crate::agents::{
    Agent, Config, ConnectTarget, Content, EarlierContent, Place, Wiring, WiringScope,
};
use crate::error::{Error, Result};
use crate::git::{Checkout, Repo, RepoPath};
use crate::sys::files;

/// The folder of [`Place::Room`], relative to the git directory.
const ROOM_FILES: &str = "huddle/plugins";
pub(super) const PROGRAM: &str = "huddle";

pub(super) struct Project<'a> {
    pub repo: &'a Repo,
    checkouts: Vec<Checkout>,
    /// This binary, by absolute path: an agent's PATH need not be the person's.
    program: String,
}

/// One copy of a config file.
pub(super) struct ConfigFile {
    /// Where the agent looks for it.
    pub path: PathBuf,
    pub status: ConfigStatus,
}

/// A [`FileAddress`] here is where the file really is, after any symbolic link.
pub(super) enum ConfigStatus {
    Untracked(FileAddress),
    Tracked(FileAddress),
    LinksOutside(PathBuf),
}

impl<'a> Project<'a> {
    pub fn new(repo: &'a Repo) -> Result<Self> {
        Ok(Self { repo, checkouts: repo.checkouts(), program: own_program()? })
    }

    /// The wiring that the agent needs here.
    pub fn wiring(&self, agent: &dyn Agent, scope: WiringScope) -> Wiring {
        self.wiring_if(agent, scope, &|path| {
            let mut copies = self.checkouts.iter().map(|checkout| self.file_in(checkout, path));
            copies.all(|file| {
                matches!(file, Ok(ConfigFile { status: ConfigStatus::Untracked(_), .. }))
            })
        })
    }

    /// Every config that the agent's wiring could use, in either scope and whichever files are
    /// editable.
    pub fn possible_configs(&self, agent: &dyn Agent) -> Vec<Config> {
        let ways =
            [(WiringScope::Local, true), (WiringScope::Local, false), (WiringScope::Shared, true)];
        ways.into_iter()
            .flat_map(|(scope, can_edit)| self.wiring_if(agent, scope, &|_| can_edit).configs)
            .collect()
    }

    /// Whether somebody has connected the agent with `--shared` and committed that.
    pub fn is_wired_by_commit(&self, agent: &dyn Agent) -> Result<bool> {
        let configs = self.wiring(agent, WiringScope::Shared).configs;
        for config in &configs {
            // Most do not exist, and checking that first saves running git.
            if !self.repo.here().root.join(config.path).exists() {
                return Ok(false);
            }
            let file = self.file_in(self.repo.here(), config.path)?;
            if !matches!(file.status, ConfigStatus::Tracked(_)) || !file.has_any_of(&config.content)
            {
                return Ok(false);
            }
        }
        Ok(!configs.is_empty())
    }

    /// The copies of a config that the agent reads.
    pub fn files(&self, config: &Config, scope: WiringScope) -> Result<Vec<ConfigFile>> {
        let has_main = self.checkouts.first().is_some_and(|first| first.id.is_main());
        let checkouts = match (config.place, scope) {
            (Place::Room, _) => {
                let path = format!("{ROOM_FILES}/{}", config.path);
                let status = ConfigStatus::Untracked(FileAddress::in_git_dir(&path));
                return Ok(vec![ConfigFile { path: self.repo.common_dir().join(path), status }]);
            }
            // The other checkouts get it with the commit, which an untracked copy would block.
            (_, WiringScope::Shared) => std::slice::from_ref(self.repo.here()),
            (Place::MainCheckout, _) if has_main => &self.checkouts[..1],
            _ => &self.checkouts,
        };
        checkouts.iter().map(|checkout| self.file_in(checkout, config.path)).collect()
    }

    pub fn wiring_if(
        &self,
        agent: &dyn Agent,
        scope: WiringScope,
        can_edit: &dyn Fn(&str) -> bool,
    ) -> Wiring {
        self.with_target(scope, can_edit, |target| agent.wiring(target))
    }

    pub fn with_target<T>(
        &self,
        scope: WiringScope,
        can_edit: &dyn Fn(&str) -> bool,
        ask: impl FnOnce(&ConnectTarget<'_>) -> T,
    ) -> T {
        let room_files = &self.repo.common_dir().join(ROOM_FILES);
        let ledger = Ledger::load(self.repo).unwrap_or_default();
        let is_persons = &|path: &str| {
            let file = self.repo.leading_checkout().at(RepoPath::from_git(path));
            let entry = ledger.entry(&FileAddress::of(&file));
            file.absolute().exists() && entry.is_none_or(|entry| entry.original.is_some())
        };
        ask(&ConnectTarget {
            scope,
            program: self.program(scope),
            room_files,
            is_editable: can_edit,
            is_persons,
        })
    }

    pub fn program(&self, scope: WiringScope) -> &str {
        if scope == WiringScope::Shared { PROGRAM } else { &self.program }
    }

    pub fn file_in(&self, checkout: &Checkout, path: &str) -> Result<ConfigFile> {
        let path = checkout.root.join(path);
        let resolved = files::resolve(&path);
        let status = match self.repo.locate(&resolved) {
            Some(file) if file.is_tracked()? => ConfigStatus::Tracked(FileAddress::of(&file)),
            Some(file) => ConfigStatus::Untracked(FileAddress::of(&file)),
            None => ConfigStatus::LinksOutside(resolved),
        };
        Ok(ConfigFile { path, status })
    }
}

impl ConfigFile {
    /// Whether it has all of the config, as this release or the last one writes it.
    pub fn has_all_of(&self, config: &Config) -> bool {
        file_contains(&self.path, &config.content) || earlier_in(&self.path, config).is_some()
    }

    pub fn has_any_of(&self, content: &Content) -> bool {
        has_any_of(&self.path, content)
    }
}

pub(super) fn has_any_of(path: &Path, content: &Content) -> bool {
    text_of(path)
        .is_some_and(|text| formats::uninstall(&text, content, "").is_ok_and(|rest| rest != text))
}

pub(super) fn own_program() -> Result<String> {
    let binary = files::resolve(&std::env::current_exe()?);
    // Prefer the path on PATH: it survives an upgrade, and a package manager's versioned folder
    // does not.
    let on_path = which::which(PROGRAM)
        .ok()
        .filter(|found| found.is_absolute() && files::resolve(found) == binary);
    let program = on_path.unwrap_or(binary).into_os_string().into_string().map_err(|_| {
        Error::new("Huddle's own path is not valid Unicode")
            .hint("move the binary to a plainer folder")
    })?;
    Ok(program)
}

/// Whether the file has all of `content` in it.
pub(super) fn file_contains(path: &Path, content: &Content) -> bool {
    text_of(path).is_some_and(|text| formats::install(&text, content) == Ok(text))
}

/// What the last release wrote for this config, if that is what the file has.
pub(super) fn earlier_in<'a>(path: &Path, config: &'a Config) -> Option<&'a EarlierContent> {
    config.earlier.as_ref().filter(|earlier| file_contains(path, &earlier.content))
}

fn text_of(path: &Path) -> Option<String> {
    plan::read(path).ok().flatten()
}
