//! Removing an attached worktree, when nothing in it would be lost or all of it has been saved.

use super::Worktrees;
use super::rescue::SavedWork;
use super::status::BranchState;
use crate::connect::attached::{self, WiredFiles};
use crate::error::{Error, Result};
use crate::events::HostVerdict;
use crate::git::{Checkout, CommitId, Location, Nest, RepoPath};
use crate::journal::FileStat;
use crate::landing::{self, test_checkout};
use crate::room::ActiveSession;
use crate::text;
use crate::worktree::{self, Worktree, made_branch, provision};

const MAX_NAMED: usize = 8;

pub struct Detached {
    /// False where Huddle did not make the branch, or it has commits that its target lacks.
    pub has_deleted_branch: bool,
    /// Where the work has gone, if any was discarded.
    pub rescue: Option<SavedWork>,
}

/// A reason for a worktree to stay.
struct Objection {
    reason: String,
    next_step: String,
}

impl Worktrees<'_, &ActiveSession<'_>> {
    pub fn detach(&self, worktree: &Worktree) -> Result<Detached> {
        let _lock = self.lock()?;
        let state = self.settled_state(worktree)?;
        let mut objections = self.obstacles(&state)?;
        // Without a checkout, the commits stay on the branch.
        if state.checkout.is_some() {
            objections.extend(self.unsaved_work(&state)?);
        }
        refuse(worktree, &objections)?;
        self.remove(&state)
    }

    /// As [`Self::detach`], but work does not keep it: that is saved first.
    pub fn detach_by_force(&self, worktree: &Worktree) -> Result<Detached> {
        if !self.session.is_person() {
            return Err(Error::new("only the user can discard a worktree's work")
                .detail("nothing was changed")
                .hint("ask them to run this in their own terminal"));
        }
        let _lock = self.lock()?;
        let state = self.settled_state(worktree)?;
        refuse(worktree, &self.obstacles(&state)?)?;
        if self.unsaved_work(&state)?.is_empty() {
            return self.remove(&state);
        }
        let ignored = state.checkout.as_ref().map(|it| self.ignored_changes(worktree, it));
        let deletable = self.deletable_tip(worktree)?;
        let rescue = self
            .rescue(&state, &ignored.transpose()?.unwrap_or_default(), deletable.is_some())
            .map_err(|error| error.detail("the work could not be saved, so the worktree stays"))?;
        self.room.repo.discard_worktree(&worktree.root).map_err(|error| {
            error
                .detail("its work has been saved; these commands bring it back")
                .detail(rescue.steps.join("\n"))
        })?;
        Ok(Detached { rescue: Some(rescue), ..self.forget(worktree, deletable.as_ref())? })
    }

    fn settled_state(&self, worktree: &Worktree) -> Result<BranchState> {
        self.finish_interrupted_landings()?;
        self.branch_state(worktree.clone())
    }

    /// Removes a worktree that has no unsaved work, and its branch if that has landed.
    fn remove(&self, BranchState { worktree, checkout, .. }: &BranchState) -> Result<Detached> {
        let (repo, history) = (&self.room.repo, self.room.repo.leading_checkout().history());
        let mut landed = self.deletable_tip(worktree)?;
        let target = self.landing_place(worktree)?;
        landed.take_if(|tip| !target.is_some_and(|it| history.contains(&it, tip).unwrap_or(false)));
        let mut has_submodules = false;
        if let Some(checkout) = checkout {
            self.remove_provided_files(worktree, checkout)?;
            let nest = repo.nest(checkout);
            has_submodules = !nest.filled()?.is_empty() || !nest.emptied()?.is_empty();
        }
        // Git will not look into submodules, as has been done here.
        if has_submodules {
            repo.discard_worktree(&worktree.root)?;
        } else {
            repo.remove_worktree(&worktree.root)?;
        }
        self.forget(worktree, landed.as_ref())
    }

    /// The commit of a branch that Huddle made and that no other checkout is on.
    fn deletable_tip(&self, worktree: &Worktree) -> Result<Option<CommitId>> {
        let (repo, branch) = (&self.room.repo, &worktree.branch);
        let is_deletable = made_branch::is_recorded(&self.room.store, &worktree.name)?
            && repo.checkout_of(branch)?.is_none_or(|checkout| checkout.root == worktree.root);
        Ok(repo.leading_checkout().history().tip(branch)?.filter(|_| is_deletable))
    }

    /// Deletes the branch if it is at `tip`, and the records.
    fn forget(&self, worktree: &Worktree, tip: Option<&CommitId>) -> Result<Detached> {
        let history = self.room.repo.leading_checkout().history();
        for (name, tip, _) in
            self.waiting_branches()?.iter().filter(|(it, ..)| *it == worktree.name)
        {
            let problem = "the host has set it aside".to_owned();
            self.give_verdict(name, tip, HostVerdict::NotLanded { problem })?;
        }
        tip.map(|tip| history.delete_with_settings(&worktree.branch, tip)).transpose()?;
        self.forget_worktree(worktree)?;
        Ok(Detached { has_deleted_branch: tip.is_some(), rescue: None })
    }

    /// Drops the records of a worktree that is gone. After the last worktree, also removes the test
    /// checkout and their common folder.
    pub(in crate::room) fn forget_worktree(&self, Worktree { name, .. }: &Worktree) -> Result<()> {
        let repo = &self.room.repo;
        self.room.store.write(|tx| worktree::remove(tx, name, self.session.id))?;
        attached::forget_removed(repo)?;
        if worktree::all(&self.room.store)?.is_empty() {
            test_checkout::remove(repo, &self.room.environment)?;
            // Removes the folder only if it is empty.
            drop(std::fs::remove_dir(worktree::folder(repo, &self.room.environment)?));
        }
        Ok(())
    }
}

impl<S> Worktrees<'_, S> {
    /// The reasons to stay that force does not override.
    fn obstacles(&self, state: &BranchState) -> Result<Vec<Objection>> {
        let Worktree { name, agent, root, .. } = &state.worktree;
        let names = text::list(state.sessions.iter().map(|session| &session.name), MAX_NAMED);
        let open = if names.is_empty() { agent.to_string() } else { names };
        let is_open = state.has_agent || !state.sessions.is_empty();
        let is_landing = landing::unfinished(&self.room.store)?.iter().any(|l| l.worktree == *name);
        let unknown =
            format!("files in `{}`, which git no longer knows as a worktree", root.display());
        let repo = &self.room.repo;
        let is_locked = state.checkout.as_ref().is_some_and(|it| repo.is_locked(it));
        let others = repo.checkouts().into_iter().map(|it| it.root).filter(|it| it != root);
        let inner =
            others.filter(|it| it.starts_with(root)).map(|it| format!("`{}`", it.display()));
        let inner = text::list(inner, MAX_NAMED);
        Ok(objections([
            (is_open, format!("a live session: {open}"), "quit that session first"),
            (is_landing, "a landing that is under way".to_owned(), "wait for it to finish"),
            (
                is_locked,
                "git's lock on it".to_owned(),
                &format!(
                    "if whoever made it is done, run `git worktree unlock {}`",
                    root.display()
                ),
            ),
            (
                !inner.is_empty(),
                format!("other worktrees: {inner}"),
                "detach those first, or move them out with `git worktree move`",
            ),
            (
                state.checkout.is_none() && root.exists(),
                unknown,
                "run `git worktree repair` on that folder, or delete it",
            ),
        ]))
    }

    fn unsaved_work(&self, state: &BranchState) -> Result<Vec<Objection>> {
        let (worktree, repo) = (&state.worktree, &self.room.repo);
        let (name, root) = (&worktree.name, worktree.root.display());
        let or_discard = |first: String| {
            format!("{first}, or set it all aside with `huddle detach {name} --force`")
        };
        let land = or_discard(if worktree.is_scratch {
            format!("copy what you want from `{root}`")
        } else {
            format!("land the work with `huddle land {name}`")
        });
        let unlanded = text::list(self.unlanded(state)?, MAX_NAMED);
        let unlanded =
            (!unlanded.is_empty(), format!("commits that have not landed: {unlanded}"), &*land);
        let Some(checkout) = &state.checkout else { return Ok(objections([unlanded])) };

        let operation = repo.operation_in(checkout);
        let unfinished = format!("{} that is unfinished", operation.unwrap_or_default());
        let hidden = checkout.hidden_edits()?;
        let dirty = state.dirty.iter().map(|change| &change.file.path).chain(&hidden);
        let dirty = text::list(dirty, MAX_NAMED);
        let ignored = text::list(self.ignored_work(worktree, checkout)?, MAX_NAMED);
        let submodules = text::list(submodules_with_work(&repo.nest(checkout))?, MAX_NAMED);
        Ok(objections([
            (operation.is_some(), unfinished, "finish or abort it there"),
            (!dirty.is_empty(), format!("uncommitted changes: {dirty}"), &land),
            unlanded,
            (
                !ignored.is_empty(),
                format!("git-ignored files that are new or edited: {ignored}"),
                &or_discard(format!("move or delete them in `{root}`")),
            ),
            (
                !submodules.is_empty(),
                format!("submodules with work that is nowhere else: {submodules}"),
                &or_discard("commit and push it".to_owned()),
            ),
        ]))
    }

    /// The subjects of the commits whose work is nowhere but on this branch, or on no branch.
    fn unlanded(&self, state: &BranchState) -> Result<Vec<String>> {
        let repo = &self.room.repo;
        let (worktree, history) = (&state.worktree, repo.leading_checkout().history());
        let target = self.landing_place(worktree)?;
        let is_safe = |tip: &CommitId| -> Result<bool> {
            let Some(target) = &target else { return Ok(false) };
            // Pushed for review, or landed by a squash.
            Ok(history.is_kept_in("refs/remotes", tip)?
                || self.merged(worktree, tip, target)?.tree == history.tree_of(target)?)
        };
        let mut commits = Vec::new();
        if let Some(tip) = worktree.tip(repo)?.filter(|_| !state.ahead.is_empty())
            && !is_safe(&tip)?
        {
            commits.extend(state.ahead.iter().cloned());
        }
        if let Some(head) =
            state.checkout.as_ref().map(Checkout::head_commit).transpose()?.flatten()
        {
            let mut headless = history.on_no_branch(&head)?;
            headless.retain(|subject| !commits.contains(subject));
            // A worktree that was never on a branch lands from its `HEAD`, perhaps by a squash.
            if !(headless.is_empty() || worktree.is_detached && is_safe(&head)?) {
                commits.extend(headless);
            }
        }
        Ok(commits.iter().map(|subject| text::in_quotes(subject)).collect())
    }

    /// Git would not remove a worktree in which it can see the files that Huddle put there.
    fn remove_provided_files(&self, worktree: &Worktree, checkout: &Checkout) -> Result<()> {
        for file in self.unignored_provided_files(worktree, checkout)? {
            fs_err::remove_file(file.absolute())?;
        }
        Ok(())
    }

    fn unignored_provided_files(
        &self,
        worktree: &Worktree,
        checkout: &Checkout,
    ) -> Result<Vec<Location>> {
        let is_provided = self.provided_files_filter(worktree)?;
        let untracked = checkout.changes()?.into_iter().filter(|change| change.is_untracked);
        Ok(untracked.map(|change| change.file).filter(is_provided).collect())
    }

    /// The git-ignored files that Huddle did not put there as they are.
    fn ignored_changes(&self, worktree: &Worktree, checkout: &Checkout) -> Result<Vec<RepoPath>> {
        let given = provision::given(&self.room.store, &worktree.name)?;
        let wired = WiredFiles::load(&self.room.repo)?;
        let is_only_wiring = |path: &RepoPath| {
            wired.is_generated(path)
                || wired.user_content(&checkout.at(path.clone())).is_some_and(|it| it.is_empty())
        };
        let mut provided = self.unignored_provided_files(worktree, checkout)?;
        provided.retain(|file| !file.absolute().is_symlink());
        let mut changed: Vec<RepoPath> = provision::ignored_files(checkout)?
            .into_iter()
            .chain(provided.into_iter().map(|file| (file.path.clone(), FileStat::of(&file))))
            .filter(|(path, stat)| given.get(path) != Some(stat) && !is_only_wiring(path))
            .map(|(path, _)| path)
            .collect();
        changed.sort();
        Ok(changed)
    }

    /// Those of [`Self::ignored_changes`] that would be lost, since the main checkout's differ.
    fn ignored_work(&self, worktree: &Worktree, checkout: &Checkout) -> Result<Vec<RepoPath>> {
        let (wired, source) =
            (WiredFiles::load(&self.room.repo)?, self.room.repo.leading_checkout());
        let content = |file: &Location| {
            let user_content = wired.user_content(file).map(String::into_bytes);
            user_content.or_else(|| std::fs::read(file.absolute()).ok())
        };
        let is_safe = |path: &RepoPath| {
            let own = content(&checkout.at(path.clone()));
            own.is_some_and(|own| own.is_empty() || Some(own) == content(&source.at(path.clone())))
        };
        let mut work = self.ignored_changes(worktree, checkout)?;
        work.retain(|path| !is_safe(path));
        Ok(work)
    }
}

/// Keeps those that apply.
fn objections<const N: usize>(all: [(bool, String, &str); N]) -> Vec<Objection> {
    let applying = all.into_iter().filter(|(applies, ..)| *applies);
    applying.map(|(_, reason, next)| Objection { reason, next_step: next.to_owned() }).collect()
}

fn refuse(worktree: &Worktree, objections: &[Objection]) -> Result<()> {
    let Some(first) = objections.first() else { return Ok(()) };
    let refusal = Error::new(format!("`{}` stays, because of what is in it", worktree.name));
    let reasons = objections.iter().map(|objection| &objection.reason);
    Err(reasons.fold(refusal, Error::detail).hint(&first.next_step))
}

/// Those with changes, or with commits that neither a remote nor the main checkout's copy has.
fn submodules_with_work(nest: &Nest) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for inner in nest.filled()? {
        let Some(checkout) = inner.checkout() else { continue };
        if !checkout.dirty_files(&RepoPath::default())?.is_empty()
            || !checkout.hidden_edits()?.is_empty()
            || !inner.own.tips_missing_from(&inner.home)?.is_empty()
        {
            found.push(inner.path.to_string());
        }
    }
    for (module, home) in nest.emptied()? {
        if !module.tips_missing_from(&home)?.is_empty() {
            found.push(module.git_dir.display().to_string());
        }
    }
    Ok(found)
}
