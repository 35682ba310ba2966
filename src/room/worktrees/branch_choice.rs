//! Works out which worktree, branch and target an `attach` means, before anything is made.

use super::Worktrees;
use crate::error::{Error, Result};
use crate::git::{Branch, BranchHome, NamedBranch};
use crate::ids::{AgentName, WorktreeName};
use crate::text;
use crate::worktree::{self, Worktree, ports};

/// Which worktree to open, and how it is made if it is new.
#[derive(Default)]
pub struct AttachOptions {
    /// By default, one that comes from the `branch`, or else the next that is free.
    pub name: Option<WorktreeName>,
    /// By default, `huddle/NAME`.
    pub branch: Option<Branch>,
    /// By default, the one that the worktree has, or else this checkout's branch.
    pub target: Option<Branch>,
    pub is_scratch: bool,
}

pub(super) struct BranchChoice {
    pub worktree: Worktree,
    /// Its record, if it is being reopened.
    pub known: Option<Worktree>,
    pub branch_home: BranchHome,
    pub target_home: BranchHome,
}

impl<S> Worktrees<'_, S> {
    pub(super) fn choose(&self, agent: AgentName, options: &AttachOptions) -> Result<BranchChoice> {
        let (repo, history) = (&self.room.repo, self.room.repo.here().history());
        let asked = options.branch.as_ref().map(|it| history.find_branch(it)).transpose()?;
        let name = self.choose_name(&agent, options, asked.as_ref().map(|it| &it.branch))?;
        let known = worktree::named(&self.room.store, &name)?;
        known.as_ref().map(|known| known.require_intact(repo)).transpose()?;
        let NamedBranch { branch, home: branch_home } = match (asked, &known) {
            (Some(asked), Some(known)) if asked.branch != known.branch => {
                return Err(Error::new(format!("`{name}` is on {} already", known.branch))
                    .hint("leave out `--branch` to reopen it, or give another `--name`"));
            }
            (Some(asked), _) => asked,
            (None, known) => {
                let branch = known.as_ref().map_or_else(|| name.branch(), |it| it.branch.clone());
                let home = history.tip(&branch)?.map_or(BranchHome::Nowhere, |_| BranchHome::Local);
                NamedBranch { branch, home }
            }
        };
        let NamedBranch { branch: target, home: target_home } =
            self.choose_target(options, known.as_ref())?;
        if target == branch {
            return Err(Error::new(format!("{branch} cannot land on itself"))
                .hint("give another `--branch` for the work, or `--base` for where it lands"));
        }
        if known.as_ref().is_none_or(|known| known.checkout(repo).is_none())
            && let Some(other) = repo.checkout_of(&branch)?
        {
            return Err(Error::new(format!(
                "{branch} is checked out in `{}`",
                other.root.display()
            ))
            .hint("switch that checkout to another branch, or give another `--branch`"));
        }
        let worktree = match known.clone() {
            Some(known) => Worktree { agent, target, ..known },
            None => Worktree {
                root: worktree::folder(repo, &self.room.environment)?.join(name.as_str()),
                branch,
                is_detached: false,
                found_as: None,
                name,
                agent,
                target,
                is_scratch: options.is_scratch,
                port: ports::free(&self.room.store, repo)?,
                is_set_up: false,
                made_at: self.room.now(),
            },
        };
        Ok(BranchChoice { worktree, known, branch_home, target_home })
    }

    fn choose_name(
        &self,
        agent: &AgentName,
        options: &AttachOptions,
        branch: Option<&Branch>,
    ) -> Result<WorktreeName> {
        let (all, history) = (worktree::all(&self.room.store)?, self.room.repo.here().history());
        let is_free = |name: &WorktreeName| all.iter().all(|other| other.name != *name);
        match (&options.name, all.iter().find(|other| Some(&other.branch) == branch)) {
            (Some(name), Some(owner)) if *name != owner.name => {
                return Err(Error::new(format!("{} belongs to `{}`", owner.branch, owner.name))
                    .hint("leave out `--name` to reopen that, or give another `--branch`"));
            }
            (Some(name), _) | (None, Some(Worktree { name, .. })) => return Ok(name.clone()),
            (None, None) => {}
        }
        let from_branch = branch.into_iter().flat_map(|it| WorktreeName::after(&it.0));
        for name in from_branch.chain(WorktreeName::defaults(agent)).filter(is_free) {
            if branch.is_some() || history.tip(&name.branch())?.is_none() {
                return Ok(name);
            }
        }
        Err(Error::new("every default name is taken").hint("give one with `--name`"))
    }

    fn choose_target(
        &self,
        options: &AttachOptions,
        known: Option<&Worktree>,
    ) -> Result<NamedBranch> {
        let history = self.room.repo.here().history();
        if let Some(named) = &options.target {
            let found = history.find_branch(named)?;
            if matches!(found.home, BranchHome::Nowhere) {
                return Err(Error::new(format!(
                    "there is no branch `{named}`, here or on a remote"
                ))
                .hint("check the name with `git branch --all`, after `git fetch` if it is new"));
            }
            return Ok(found);
        }
        let branch = match known {
            Some(known) if history.tip(&known.target)?.is_some() => known.target.clone(),
            _ => self.starting_branch()?,
        };
        Ok(NamedBranch { branch, home: BranchHome::Local })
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

    /// What may surprise the person about a target that has just been chosen.
    pub(super) fn target_warnings(
        &self,
        worktree: &Worktree,
        earlier: Option<&Branch>,
    ) -> Result<Vec<Error>> {
        let (history, target) = (self.room.repo.here().history(), &worktree.target);
        let mut warnings = Vec::new();
        if let Some((remote, count)) = history.lag(target)? {
            let behind = format!("{target} is {} behind {remote}", text::count(count, "commit"));
            let next =
                format!("to work on the newest, update {target} and merge it in the worktree");
            warnings.push(Error::new(behind).hint(next));
        }
        if let Some(earlier) = earlier.filter(|earlier| *earlier != target)
            && let Some((old, tip)) = history.tip(earlier)?.zip(worktree.tip(&self.room.repo)?)
            && let Some(fork) = history.fork_point(&old, &tip)?
            && let count @ 1.. = history.ahead(&fork, &self.room.require_tip(target)?)?.len()
        {
            let commits = text::count(count, "commit");
            warnings.push(
                Error::new(format!(
                    "landing would also bring {commits} of {earlier} onto {target}"
                ))
                .hint(format!("to land less, run `git rebase --onto {target} {earlier}` there")),
            );
        }
        Ok(warnings)
    }
}
