//! Giving an agent a worktree and a branch of its own, ready to run.

use super::Worktrees;
use super::attached::Attached;
use super::branch_choice::{AttachOptions, BranchChoice};
use crate::agents::Agent;
use crate::connect::{self, attached};
use crate::error::{Error, Result};
use crate::git::{BranchHome, Checkout, Location, Refill, Repo, WorktreeStart};
use crate::ids::AgentName;
use crate::room::ActiveSession;
use crate::sys::files;
use crate::sys::process::Process;
use crate::worktree::{self, Worktree, made_branch};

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
            .hint("commit your files, or with none, run `git commit --allow-empty -m Start`"));
    }
    Ok(())
}

impl Worktrees<'_, &ActiveSession<'_>> {
    /// Makes a worktree, or reopens it.
    pub fn attach(&self, agent: &'static dyn Agent, options: &AttachOptions) -> Result<Attached> {
        let (room, repo) = (self.room, &self.room.repo);
        let _lock = self.lock()?;
        let is_known = |connected: &&dyn Agent| connected.id() == agent.id();
        let has_connected = agent.needs_wiring() && !connect::connected(repo)?.iter().any(is_known);
        // This plan is thrown away. It only finds a broken config before anything is created.
        attached::wire(repo, agent, &[])?;

        let choice = self.choose(AgentName::new(agent.id()), options)?;
        let is_new = choice.worktree.checkout(repo).is_none();
        let checkout = self.check_out(&choice)?;
        let BranchChoice { mut worktree, known, branch_home, .. } = choice;
        worktree.is_set_up &= !is_new;
        // One with the default name is left from an earlier worktree.
        let has_made_branch =
            !matches!(branch_home, BranchHome::Local) || worktree.branch == worktree.name.branch();
        room.store.write(|tx| {
            match known {
                Some(_) => worktree::update(tx, &worktree)?,
                None => worktree::add(tx, &worktree, self.session.id)?,
            }
            if is_new && has_made_branch { made_branch::record(tx, &worktree.name) } else { Ok(()) }
        })?;

        let mut warnings = repo.nest(&checkout).fill(Refill::Leave)?;
        let mut provisioned = self.provision(&checkout)?;
        let links = self.shared_folders().into_iter().map(|folder| checkout.at(folder.path));
        let links: Vec<Location> = links.filter(|link| link.absolute().is_symlink()).collect();
        attached::wire(repo, agent, &links)?.plan.apply()?;
        if is_new {
            // Only now, since it may need the dependencies.
            warnings.extend(checkout.run_post_checkout_hook().err());
        }
        if is_new || options.target.is_some() {
            warnings.extend(self.target_warnings(&worktree, known.as_ref().map(|it| &it.target))?);
        }
        provisioned.warnings.extend(warnings);
        Ok(Attached { worktree, checkout, is_new, has_connected, provisioned })
    }
}

impl<S> Worktrees<'_, S> {
    /// Notes that a process is about to become the worktree's agent.
    pub fn record_launch(&self, worktree: &Worktree, process: Process) -> Result<()> {
        self.room.store.write(|tx| worktree::record_launch(tx, &worktree.name, process))
    }

    /// Makes the branches and the checkout that are missing. If any of that fails, none is left.
    fn check_out(&self, choice: &BranchChoice) -> Result<Checkout> {
        let BranchChoice { worktree, branch_home, target_home, .. } = choice;
        let Worktree { branch, target, root, .. } = worktree;
        let (repo, history) = (&self.room.repo, self.room.repo.here().history());
        let mut made = Vec::new();
        let mut attempt = || {
            if let BranchHome::OnlyOn(remote) = target_home {
                history.track(target, remote)?;
                made.push(target);
            }
            if let Some(existing) = worktree.checkout(repo) {
                return Ok(existing);
            }
            match branch_home {
                BranchHome::Local => return repo.add_worktree(root, WorktreeStart::Branch(branch)),
                BranchHome::OnlyOn(remote) => history.track(branch, remote)?,
                BranchHome::Nowhere => {
                    history.start_branch(branch, &self.room.require_tip(target)?)?;
                }
            }
            made.push(branch);
            repo.add_worktree(root, WorktreeStart::Branch(branch))
        };
        attempt().or_else(|error| {
            for branch in made {
                history.delete_with_settings(branch, &self.room.require_tip(branch)?)?;
            }
            Err(error
                .detail("no worktree or branch was made")
                .hint("fix what git reports, or give another `--name` or `--branch`"))
        })
    }
}
