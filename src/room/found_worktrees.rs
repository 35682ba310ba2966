//! Keeps a record of each worktree that the person or another tool has made.

use std::time::{Duration, Instant, UNIX_EPOCH};

use super::Room;
use crate::error::{Error, Result};
use crate::git::{Branch, Checkout, CheckoutId};
use crate::ids::{AgentName, SessionId, WorktreeName};
use crate::store::Db;
use crate::sys::time::Timestamp;
use crate::worktree::{self, Worktree, ports};

/// What a hook keeps of its time for everything else.
const HOOK_RESERVE: Duration = Duration::from_millis(1_300);

impl Room {
    /// Brings the records of found worktrees up to date. Unless one has changed, it runs no git.
    pub(super) fn discover_worktrees(&self) -> Result<()> {
        let (repo, store) = (&self.repo, &self.store);
        let mut known = Vec::new();
        for worktree in worktree::all(store)? {
            // Git keeps the folder of one that is on a disk which is not mounted, and gives its id
            // to the next of that name.
            let is_gone = |id| self.made_at(id).is_none_or(|at| at > worktree.made_at);
            if worktree.found_as.as_ref().is_some_and(is_gone) {
                store.write(|tx| worktree::forget(tx, &worktree.name))?;
            } else {
                known.push(worktree);
            }
        }
        let (leading, mut checkouts) = (repo.leading_checkout(), repo.checkouts());
        checkouts.retain(|checkout| *checkout != leading && !repo.is_being_made(checkout));
        for checkout in checkouts.into_iter().filter(|it| self.has_time_for(it)) {
            let is_it = |it: &&Worktree| match &it.found_as {
                Some(id) => *id == checkout.id,
                None => it.root == checkout.root,
            };
            match known.iter().find(is_it) {
                Some(found) if !found.is_attached() => self.follow_worktree(found, &checkout)?,
                Some(_) => {}
                // `attach` records its own, a moment after it has made it.
                None if checkout.root.starts_with(worktree::folder(repo, &self.environment)?) => {}
                None => self.record_worktree(&checkout)?,
            }
        }
        Ok(())
    }

    /// A hook sees to its own checkout, and to others only while it is far from its deadline.
    pub(super) fn has_time_for(&self, checkout: &Checkout) -> bool {
        checkout == self.repo.here()
            || self.deadline.is_none_or(|deadline| Instant::now() + HOOK_RESERVE < deadline)
    }

    fn made_at(&self, id: &CheckoutId) -> Option<Timestamp> {
        let made = self.repo.git_dir(id).join("commondir").metadata().ok()?.modified().ok()?;
        Some(Timestamp::from_epoch(made.duration_since(UNIX_EPOCH).unwrap_or_default()))
    }

    fn record_worktree(&self, checkout: &Checkout) -> Result<()> {
        let (repo, branch) = (&self.repo, checkout.branch()?);
        let Some(target) = self.likely_target(checkout, branch.as_ref())? else { return Ok(()) };
        let Some(made_at) = self.made_at(&checkout.id) else { return Ok(()) };
        self.store.write(|tx| {
            if worktree::at(tx, &checkout.root)?.is_some() {
                return Ok(());
            }
            let name = unused_name(tx, checkout)?;
            let worktree = Worktree {
                agent: AgentName::person(),
                root: checkout.root.clone(),
                is_detached: branch.is_none(),
                branch: branch.clone().unwrap_or_else(|| name.branch()),
                found_as: Some(checkout.id.clone()),
                target: target.clone(),
                port: ports::free(tx, repo)?,
                is_set_up: true,
                is_scratch: false,
                made_at,
                name,
            };
            worktree::add(tx, &worktree, SessionId::PERSON)
        })
    }

    /// Its owner may move it, or switch it to another branch.
    fn follow_worktree(&self, known: &Worktree, checkout: &Checkout) -> Result<()> {
        let (repo, was) = (&self.repo, (!known.is_detached).then_some(&known.branch));
        let is_unchanged = repo.head(&checkout.id).branch.as_ref() == was.map(|it| &it.0);
        if is_unchanged && known.root == checkout.root || repo.operation_in(checkout).is_some() {
            return Ok(());
        }
        let (mut now, branch) = (known.clone(), checkout.branch()?);
        if branch.as_ref() != was {
            now.target = self.likely_target(checkout, branch.as_ref())?.unwrap_or(now.target);
        } else if known.root == checkout.root {
            return Ok(());
        }
        (now.root, now.is_detached) = (checkout.root.clone(), branch.is_none());
        now.branch = branch.unwrap_or_else(|| known.name.branch());
        self.store.write(|tx| worktree::update(tx, &now))
    }

    /// The branch that its own was made from, or else the nearer of the leading checkout's and the
    /// default one. The default branch is its own target, since it lands nowhere.
    fn likely_target(&self, checkout: &Checkout, own: Option<&Branch>) -> Result<Option<Branch>> {
        let (history, Some(head)) = (checkout.history(), checkout.head_commit()?) else {
            return Ok(None);
        };
        let default = history.default_branch()?;
        if default.is_some() && default.as_ref() == own {
            return Ok(default);
        }
        if let Some(source) = own.map(|own| history.made_from(own)).transpose()?.flatten() {
            return Ok(Some(source));
        }
        let mut distances = Vec::new();
        for branch in self.repo.leading_checkout().branch()?.into_iter().chain(default) {
            if let Some(tip) = history.tip(&branch)? {
                let distance =
                    (history.ahead(&head, &tip)?.len(), history.ahead(&tip, &head)?.len());
                distances.push((distance, branch));
            }
        }
        Ok(distances.into_iter().min_by_key(|(distance, _)| *distance).map(|(_, branch)| branch))
    }
}

fn unused_name(db: &Db, checkout: &Checkout) -> Result<WorktreeName> {
    let taken: Vec<WorktreeName> = worktree::all(db)?.into_iter().map(|it| it.name).collect();
    let mut names =
        WorktreeName::after(checkout.id.as_str()).chain(WorktreeName::after("worktree"));
    names.find(|name| !taken.contains(name)).ok_or_else(|| Error::new("every name is taken"))
}
