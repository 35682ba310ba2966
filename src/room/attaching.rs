//! Giving an agent a worktree and a branch of its own, ready to run.

use std::time::Duration;

use super::{Member, Room};
use crate::agents::{Agent, AgentName};
use crate::connect::attached::{self, WiredFiles};
use crate::error::{Error, Result};
use crate::git::{Branch, Checkout, Location, Repo, RepoPath, Start};
use crate::job::{Finished, Job};
use crate::journal::sightings::Stamp;
use crate::lock::Lock;
use crate::process::Process;
use crate::time::Timestamp;
use crate::worktree::{self, Worktree, WorktreeName, furnishing, ports};
use crate::{connect, files, text};

/// A checkout of a large repository can take this long.
const LOCK_PATIENCE: Duration = Duration::from_mins(5);

pub struct Attached {
    pub worktree: Worktree,
    pub checkout: Checkout,
    pub is_new: bool,
    /// Whether the agent had to be connected first.
    pub has_connected: bool,
    pub furnished: Furnished,
}

#[derive(Default)]
pub struct Furnished {
    pub copied: Vec<RepoPath>,
    pub linked: Vec<RepoPath>,
    pub warnings: Vec<Error>,
}

/// How a worktree is made, if it is new.
#[derive(Default)]
pub struct Placing {
    /// By default, the next that is free.
    pub name: Option<WorktreeName>,
    /// By default, this checkout's branch.
    pub target: Option<Branch>,
    pub is_trial: bool,
}

/// The `setup` command, for a worktree in which it has yet to succeed.
pub struct Setup<'a> {
    pub command: &'a str,
    /// Whether the person has said yes to it before.
    pub is_trusted: bool,
}

/// Refuses a repository that cannot have worktrees. It writes nothing, not even the room.
pub fn require_attachable(repo: &Repo) -> Result<()> {
    let here = repo.here();
    if here.id.is_main() && !files::is_folder(&here.root.join(".git")) {
        return Err(Error::new("this is a submodule, or its git folder is kept elsewhere")
            .detail("a worktree of it could not find its way back here; nothing was changed")
            .hint("attach from the repository around it, or from a clone of its own"));
    }
    if here.head_commit()?.is_none() {
        return Err(Error::new("this branch has no commit to start from")
            .detail("nothing was changed")
            .hint("make one, even with `git commit --allow-empty -m Start`"));
    }
    Ok(())
}

impl Member<'_> {
    /// Makes a worktree, or reopens it.
    pub fn attach(&self, agent: &'static dyn Agent, placing: &Placing) -> Result<Attached> {
        let (room, repo) = (self.room, &self.room.repo);
        let _lock = room.lock_worktrees()?;
        let is_known = |connected: &&dyn Agent| connected.id() == agent.id();
        let has_connected =
            agent.obstacle().is_none() && !connect::connected(repo)?.iter().any(is_known);
        // Planned once ahead, so that a broken config stops this before anything is made.
        attached::wire(repo, agent, &[])?;

        let agent_name = AgentName::new(agent.id());
        let name = placing.name.clone().map_or_else(|| room.unused_name(&agent_name), Ok)?;
        let known = worktree::named(self.store(), &name)?;
        let is_known = known.is_some();
        let mut worktree =
            known.map_or_else(|| room.new_worktree(name, &agent_name, placing), Ok)?;
        worktree.require_intact(repo)?;
        if repo.here().history().tip(&worktree.target)?.is_none() {
            worktree.target = room.starting_branch()?;
        }
        let existing = worktree.checkout(repo);
        let is_new = existing.is_none();
        let checkout = existing.map_or_else(|| room.check_out(&worktree), Ok)?;
        worktree.agent = agent_name;
        worktree.is_set_up &= !is_new;
        self.store().write(|tx| {
            if is_known {
                worktree::update(tx, &worktree)
            } else {
                worktree::add(tx, &worktree, self.id())
            }
        })?;

        let mut furnished = room.furnish(&checkout)?;
        self.store().write(|tx| {
            furnished.copied.iter().try_for_each(|path| {
                furnishing::record(tx, &worktree.name, path, Stamp::of(&checkout.at(path.clone())))
            })
        })?;
        let links = room.settings.link.iter().map(|path| checkout.at(path.clone()));
        let links: Vec<Location> = links.filter(|link| link.absolute().is_symlink()).collect();
        attached::wire(repo, agent, &links)?.plan.apply()?;
        if is_new && checkout.root.join(".gitmodules").exists() && room.settings.setup.is_none() {
            furnished.warnings.push(Error::new("the worktree's submodules are empty").hint(
                "to fill them, put `setup = \"git submodule update --init\"` in huddle.toml",
            ));
        }
        Ok(Attached { worktree, checkout, is_new, has_connected, furnished })
    }
}

impl Room {
    pub fn pending_setup(&self, worktree: &Worktree) -> Result<Option<Setup<'_>>> {
        let Some(command) = self.settings.setup.as_deref().filter(|_| !worktree.is_set_up) else {
            return Ok(None);
        };
        Ok(Some(Setup { command, is_trusted: worktree::is_trusted(&self.store, command)? }))
    }

    /// The `setup` command, if the person has never said yes to it.
    pub fn untrusted_setup(&self) -> Result<Option<&str>> {
        let Some(command) = self.settings.setup.as_deref() else { return Ok(None) };
        Ok((!worktree::is_trusted(&self.store, command)?).then_some(command))
    }

    pub fn trust_setup(&self, command: &str) -> Result<()> {
        self.store.write(|tx| worktree::trust(tx, command))
    }

    /// Runs the setup command, which the person has now said yes to.
    pub fn set_up(
        &self,
        Attached { worktree, checkout, .. }: &Attached,
        command: &str,
        on_line: &dyn Fn(&str),
    ) -> Result<Finished> {
        self.trust_setup(command)?;
        let before = furnishing::ignored_files(checkout)?;
        let job = Job {
            command,
            folder: &checkout.root,
            variables: &[(ports::VARIABLE, worktree.port.to_string())],
            time_limit: self.settings.limits.command_time.duration(),
            lock: None,
        };
        let finished = self.without_links(checkout, command, || job.run(on_line))?;
        let mut made = furnishing::ignored_files(checkout)?;
        made.retain(|path, stamp| before.get(path) != Some(stamp));
        self.store.write(|tx| {
            for (path, stamp) in &made {
                furnishing::record(tx, &worktree.name, path, *stamp)?;
            }
            worktree::update(tx, &Worktree { is_set_up: finished.succeeded(), ..worktree.clone() })
        })?;
        Ok(finished)
    }

    /// Runs a setup command with the links out of its reach, if it installs anything. A folder
    /// that it makes in a link's place stays.
    pub(super) fn without_links<T>(
        &self,
        checkout: &Checkout,
        command: &str,
        run: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if !furnishing::installs(command) {
            return run();
        }
        self.unlink(checkout)?;
        let outcome = run();
        self.furnish(checkout).and(outcome)
    }

    pub(super) fn unlink(&self, checkout: &Checkout) -> Result<()> {
        for place in self.settings.link.iter().map(|path| checkout.at(path.clone())) {
            if files::resolve_entry(&place.absolute()) == place.absolute() && !place.is_tracked()? {
                furnishing::unlink(&place)?;
            }
        }
        Ok(())
    }

    /// Notes that this process is about to become the worktree's agent.
    pub fn record_launch(&self, worktree: &Worktree) -> Result<()> {
        let Some(process) = Process::find(std::process::id()) else { return Ok(()) };
        self.store.write(|tx| worktree::record_launch(tx, &worktree.name, process))
    }

    /// Brings the main checkout's included files and linked folders into another.
    pub(super) fn furnish(&self, checkout: &Checkout) -> Result<Furnished> {
        let (source, mut furnished) = (self.repo.leading_checkout(), Furnished::default());
        // Links first, so that nothing is copied into their place.
        for path in &self.settings.link {
            let folder = source.at(path.clone());
            if !folder.absolute().exists() || folder.is_tracked()? {
                let reason = if folder.absolute().exists() {
                    "git tracks it"
                } else {
                    "the main checkout has no such folder"
                };
                furnished.warnings.push(
                    Error::new(format!("`{path}` was not linked: {reason}"))
                        .hint("`link` is for git-ignored folders, such as installed dependencies"),
                );
            } else if furnishing::link(&folder, checkout)? {
                furnished.linked.push(path.clone());
            }
        }
        let wired = WiredFiles::load(&self.repo)?;
        for file in furnishing::included(&source)? {
            let own_part = wired.own_part(&file);
            if own_part.as_deref() != Some("") && furnishing::copy(&file, checkout)? {
                let copy = checkout.at(file.path.clone()).absolute();
                own_part.map(|text| files::replace_private(&copy, text.as_bytes())).transpose()?;
                furnished.copied.push(file.path);
            }
        }
        Ok(furnished)
    }

    pub(super) fn lock_worktrees(&self) -> Result<Lock> {
        Lock::acquire(&self.repo.room_dir(), "worktrees", LOCK_PATIENCE)
    }

    fn unused_name(&self, agent: &AgentName) -> Result<WorktreeName> {
        let history = self.repo.here().history();
        for name in WorktreeName::defaults(agent) {
            if worktree::named(&self.store, &name)?.is_none()
                && history.tip(&name.branch())?.is_none()
            {
                return Ok(name);
            }
        }
        Err(Error::new("every default name is taken").hint("give one with `--name`"))
    }

    fn new_worktree(
        &self,
        name: WorktreeName,
        agent: &AgentName,
        placing: &Placing,
    ) -> Result<Worktree> {
        Ok(Worktree {
            root: worktree::folder(&self.repo)?.join(name.as_str()),
            name,
            agent: agent.clone(),
            target: placing.target.clone().map_or_else(|| self.starting_branch(), Ok)?,
            is_trial: placing.is_trial,
            port: ports::free(&self.store, &self.repo)?,
            is_set_up: false,
            made_at: Timestamp::now(),
        })
    }

    /// From inside one attached worktree, another starts beside it and not on top of it.
    pub fn starting_branch(&self) -> Result<Branch> {
        if let Some(sibling) = worktree::at(&self.store, &self.repo.here().root)? {
            return Ok(sibling.target);
        }
        self.repo.here().branch()?.ok_or_else(|| {
            Error::new("HEAD is detached, so the work would have no branch to land on")
                .detail("nothing was changed")
                .hint("switch to a branch first")
        })
    }

    /// A branch that has outlived its worktree is taken up again.
    fn check_out(&self, worktree: &Worktree) -> Result<Checkout> {
        let (history, branch) = (self.repo.here().history(), worktree.branch());
        let made = if history.tip(&branch)?.is_some() {
            self.repo.add_worktree(&worktree.root, Start::Existing(&branch))
        } else {
            let start = self.require_tip(&worktree.target)?;
            self.repo.add_worktree(&worktree.root, Start::NewBranch(&branch, &start))
        };
        made.map_err(|error| {
            let place = text::plain(&worktree.root.to_string_lossy());
            error.hint(format!("fix what git reports about `{place}`, or give another `--name`"))
        })
    }
}
