//! Removing an attached worktree, when nothing in it would be lost.

use super::Worktrees;
use super::status::BranchState;
use crate::connect::attached::{self, WiredFiles};
use crate::error::{Error, Result};
use crate::git::{Checkout, CommitId, Location, RepoPath};
use crate::journal::FileStat;
use crate::landing::{self, test_checkout};
use crate::room::ActiveSession;
use crate::text;
use crate::worktree::{self, Worktree, provision};

const MAX_NAMED: usize = 8;

pub struct Detached {
    /// False where the branch has commits that its target lacks, though their work is safe.
    pub has_deleted_branch: bool,
}

impl Worktrees<'_, &ActiveSession<'_>> {
    pub fn detach(&self, worktree: &Worktree) -> Result<Detached> {
        let (repo, name) = (&self.room.repo, &worktree.name);
        let _lock = self.lock()?;
        self.finish_interrupted_landings()?;
        let state = self.branch_state(worktree.clone())?;
        let objections = self.reasons_to_stay(&state)?;
        if let Some((_, next_step)) = objections.first() {
            let refusal = Error::new(format!("`{name}` stays, because of what is in it"));
            let reasons = objections.iter().map(|(reason, _)| reason);
            return Err(reasons.fold(refusal, Error::detail).hint(next_step));
        }

        let history = repo.leading_checkout().history();
        if let Some(checkout) = &state.checkout {
            self.remove_provided_files(worktree, checkout)?;
        }
        repo.remove_worktree(&worktree.root)?;
        let tips = history.tip(&worktree.branch)?.zip(history.tip(&worktree.target)?);
        let landed = tips.filter(|(tip, target)| history.contains(target, tip).unwrap_or(false));
        let deletable =
            landed.filter(|_| repo.checkout_of(&worktree.branch).is_ok_and(|at| at.is_none()));
        deletable.as_ref().map(|(tip, _)| history.delete(&worktree.branch, tip)).transpose()?;
        self.forget_worktree(worktree)?;
        Ok(Detached { has_deleted_branch: deletable.is_some() })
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
    /// Each reason for the worktree to stay, with what to do about it.
    fn reasons_to_stay(&self, state: &BranchState) -> Result<Vec<(String, String)>> {
        let Worktree { name, agent, root, .. } = &state.worktree;
        let (root, mut objections) = (root.display(), Vec::new());
        let mut note = |applies: bool, reason: String, next_step: &str| {
            objections.extend(applies.then(|| (reason, next_step.to_owned())));
        };
        let names = text::list(state.sessions.iter().map(|session| &session.name), MAX_NAMED);
        let open = if names.is_empty() { agent.to_string() } else { names };
        let is_open = state.has_agent || !state.sessions.is_empty();
        note(is_open, format!("a live session: {open}"), "quit that session first");
        let is_landing = landing::unfinished(&self.room.store)?.iter().any(|l| l.worktree == *name);
        note(is_landing, "a landing that is under way".to_owned(), "wait for it to finish");
        let Some(checkout) = &state.checkout else {
            let is_there = state.worktree.root.exists();
            let reason = format!("files in `{root}`, which git no longer knows as a worktree");
            note(is_there, reason, "run `git worktree repair` on that folder, or delete it");
            return Ok(objections);
        };

        let operation = self.room.repo.operation_in(checkout);
        let unfinished = format!("{} that is unfinished", operation.unwrap_or_default());
        note(operation.is_some(), unfinished, "finish or abort it there");
        let hidden = checkout.hidden_edits()?;
        let dirty = text::list(
            state.dirty.iter().map(|change| &change.file.path).chain(&hidden),
            MAX_NAMED,
        );
        let land = &if state.worktree.is_scratch {
            format!(
                "copy what you want, run `git worktree remove --force {root}`, and detach again"
            )
        } else {
            format!("land the work with `huddle land {name}`, or discard it in `{root}`")
        };
        note(!dirty.is_empty(), format!("uncommitted changes: {dirty}"), land);
        let unlanded = text::list(unlanded(state, checkout)?, MAX_NAMED);
        note(!unlanded.is_empty(), format!("commits that have not landed: {unlanded}"), land);
        let ignored = text::list(self.ignored_work(&state.worktree, checkout)?, MAX_NAMED);
        let reason = format!("git-ignored files that are new or edited: {ignored}");
        note(!ignored.is_empty(), reason, &format!("move or delete them in `{root}`"));
        let submodules = text::list(checkout.populated_submodules()?, MAX_NAMED);
        let reason = format!("submodules, whose commits may be nowhere else: {submodules}");
        let force =
            format!("check them, run `git worktree remove --force {root}`, and detach again");
        note(!submodules.is_empty(), reason, &force);
        Ok(objections)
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

    /// The git-ignored files that would be lost: those that Huddle did not put there and that
    /// differ from the main checkout's.
    fn ignored_work(&self, worktree: &Worktree, checkout: &Checkout) -> Result<Vec<RepoPath>> {
        let given = provision::given(&self.room.store, &worktree.name)?;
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
        let mut provided = self.unignored_provided_files(worktree, checkout)?;
        provided.retain(|file| !file.absolute().is_symlink());
        let mut work: Vec<RepoPath> = provision::ignored_files(checkout)?
            .into_iter()
            .chain(provided.into_iter().map(|file| (file.path.clone(), FileStat::of(&file))))
            .filter(|(path, stat)| {
                given.get(path) != Some(stat) && !wired.is_generated(path) && !is_safe(path)
            })
            .map(|(path, _)| path)
            .collect();
        work.sort();
        Ok(work)
    }
}

/// The subjects of the commits whose work is nowhere but on this branch, or on no branch.
fn unlanded(state: &BranchState, checkout: &Checkout) -> Result<Vec<String>> {
    let history = checkout.history();
    let Some(target) = history.tip(&state.worktree.target)? else { return Ok(Vec::new()) };
    let is_safe = |tip: &CommitId| -> Result<bool> {
        // Pushed for review, or landed by a squash.
        Ok(history.is_kept_in("refs/remotes", tip)?
            || history.merge(&target, tip)?.tree == history.tree_of(&target)?)
    };
    let mut commits = Vec::new();
    if let Some(tip) = history.tip(&state.worktree.branch)?
        && !state.ahead.is_empty()
        && !is_safe(&tip)?
    {
        commits.extend(state.ahead.iter().cloned());
    }
    if let Some(head) = checkout.head_commit()?
        && !history.is_kept_in("refs", &head)?
    {
        commits.extend(history.ahead(&head, &target)?);
    }
    Ok(commits.iter().map(|subject| text::in_quotes(subject)).collect())
}
