//! Giving an agent a worktree and a branch of its own, ready to run.

use super::Worktrees;
use super::attached::Attached;
use crate::agents::Agent;
use crate::connect::{self, attached};
use crate::error::{Error, Result};
use crate::git::{Branch, Checkout, Location, Repo, WorktreeStart};
use crate::ids::{AgentName, WorktreeName};
use crate::journal::FileStat;
use crate::room::ActiveSession;
use crate::sys::files;
use crate::sys::process::Process;
use crate::text;
use crate::worktree::{self, Worktree, ports, provision};

/// How a worktree is made, if it is new.
#[derive(Default)]
pub struct AttachOptions {
    /// By default, the next that is free.
    pub name: Option<WorktreeName>,
    /// By default, this checkout's branch.
    pub target: Option<Branch>,
    pub is_scratch: bool,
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

impl Worktrees<'_, &ActiveSession<'_>> {
    /// Makes a worktree, or reopens it.
    pub fn attach(&self, agent: &'static dyn Agent, options: &AttachOptions) -> Result<Attached> {
        let (room, repo) = (self.room, &self.room.repo);
        let _lock = self.lock()?;
        let is_known = |connected: &&dyn Agent| connected.id() == agent.id();
        let has_connected =
            agent.obstacle().is_none() && !connect::connected(repo)?.iter().any(is_known);
        // This plan is thrown away. It only finds a broken config before anything is created.
        attached::wire(repo, agent, &[])?;

        let agent_name = AgentName::new(agent.id());
        let name = options.name.clone().map_or_else(|| self.unused_name(&agent_name), Ok)?;
        let known = worktree::named(&self.room.store, &name)?;
        let is_known = known.is_some();
        let mut worktree =
            known.map_or_else(|| self.new_worktree(name, &agent_name, options), Ok)?;
        worktree.require_intact(repo)?;
        if repo.here().history().tip(&worktree.target)?.is_none() {
            worktree.target = self.starting_branch()?;
        }
        let existing = worktree.checkout(repo);
        let is_new = existing.is_none();
        let checkout = existing.map_or_else(|| self.check_out(&worktree), Ok)?;
        worktree.agent = agent_name;
        worktree.is_set_up &= !is_new;
        self.room.store.write(|tx| {
            if is_known {
                worktree::update(tx, &worktree)
            } else {
                worktree::add(tx, &worktree, self.session.id)
            }
        })?;

        let mut provisioned = self.provision(&checkout)?;
        self.room.store.write(|tx| {
            provisioned.copied.iter().try_for_each(|path| {
                provision::record(
                    tx,
                    &worktree.name,
                    path,
                    FileStat::of(&checkout.at(path.clone())),
                )
            })
        })?;
        let links = room.settings.link.iter().map(|path| checkout.at(path.clone()));
        let links: Vec<Location> = links.filter(|link| link.absolute().is_symlink()).collect();
        attached::wire(repo, agent, &links)?.plan.apply()?;
        if is_new && checkout.root.join(".gitmodules").exists() && room.settings.setup.is_none() {
            provisioned.warnings.push(Error::new("the worktree's submodules are empty").hint(
                "to fill them, put `setup = \"git submodule update --init\"` in huddle.toml",
            ));
        }
        Ok(Attached { worktree, checkout, is_new, has_connected, provisioned })
    }
}

impl<S> Worktrees<'_, S> {
    /// Notes that a process is about to become the worktree's agent.
    pub fn record_launch(&self, worktree: &Worktree, process: Process) -> Result<()> {
        self.room.store.write(|tx| worktree::record_launch(tx, &worktree.name, process))
    }

    fn unused_name(&self, agent: &AgentName) -> Result<WorktreeName> {
        let history = self.room.repo.here().history();
        for name in WorktreeName::defaults(agent) {
            if worktree::named(&self.room.store, &name)?.is_none()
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
        options: &AttachOptions,
    ) -> Result<Worktree> {
        Ok(Worktree {
            root: worktree::folder(&self.room.repo, &self.room.environment)?.join(name.as_str()),
            branch: name.branch(),
            is_detached: false,
            found_as: None,
            name,
            agent: agent.clone(),
            target: options.target.clone().map_or_else(|| self.starting_branch(), Ok)?,
            is_scratch: options.is_scratch,
            port: ports::free(&self.room.store, &self.room.repo)?,
            is_set_up: false,
            made_at: self.room.now(),
        })
    }

    /// The branch that new work starts from and lands on. Inside an attached worktree, that is its
    /// target and not its own branch.
    pub fn starting_branch(&self) -> Result<Branch> {
        if let Some(sibling) = self.attached_at(self.room.repo.here())? {
            return Ok(sibling.target);
        }
        self.room.repo.here().branch()?.ok_or_else(|| {
            Error::new("HEAD is detached, so the work would have no branch to land on")
                .detail("nothing was changed")
                .hint("switch to a branch first")
        })
    }

    /// Creates the checkout, on the branch of an earlier worktree of this name if that still
    /// exists.
    fn check_out(&self, worktree: &Worktree) -> Result<Checkout> {
        let (history, branch) = (self.room.repo.here().history(), worktree.branch.clone());
        let made = if history.tip(&branch)?.is_some() {
            self.room.repo.add_worktree(&worktree.root, WorktreeStart::Existing(&branch))
        } else {
            let start = self.room.require_tip(&worktree.target)?;
            self.room.repo.add_worktree(&worktree.root, WorktreeStart::NewBranch(&branch, &start))
        };
        made.map_err(|error| {
            let place = text::plain(&worktree.root.to_string_lossy());
            error.hint(format!("fix what git reports about `{place}`, or give another `--name`"))
        })
    }
}
