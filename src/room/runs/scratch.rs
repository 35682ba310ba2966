//! Scratch worktrees, whose work is tested where it is, and then copied or thrown away.

use std::collections::{BTreeMap, BTreeSet};

use super::Runs;
use crate::error::{Error, Result};
use crate::git::{Branch, Checkout, CommitId, History, RepoPath, TempObjectStore};
use crate::ids::WorktreeName;
use crate::journal::Snapshot;
use crate::landing::test_command;
use crate::room::ActiveSession;
use crate::settings::Environment;
use crate::sys::cancel::CancelToken;
use crate::sys::files;
use crate::sys::job::{FinishedJob, Job};
use crate::text;
use crate::worktree::provision::dependencies;
use crate::worktree::{self, Worktree, ports};

/// What a scratch worktree has made of each file that it changed.
pub type ScratchWork = BTreeMap<RepoPath, Snapshot>;

/// A checkout's files at one moment, committed or not.
pub struct Baseline {
    pub(super) objects: TempObjectStore,
    checkout: Checkout,
    pub(super) commit: CommitId,
}

impl Baseline {
    /// The paths that differ now.
    pub fn changed(&self) -> Result<BTreeSet<RepoPath>> {
        let differences = self
            .objects
            .differences(&self.commit, &snapshot_commit(&self.objects, &self.checkout)?)?;
        Ok(differences.into_iter().map(|difference| difference.path).collect())
    }

    /// The files that it has, and that differ now.
    pub fn edited(&self) -> Result<BTreeSet<RepoPath>> {
        Ok(&self.changed()? & &self.files()?)
    }

    /// Removes the files that have appeared since, but for those that git ignores.
    pub fn remove_new_files(&self) -> Result<()> {
        for path in &self.changed()? - &self.files()? {
            files::if_present(fs_err::remove_file(self.checkout.absolute(&path)))?;
        }
        Ok(())
    }

    /// The files that `work` would overwrite, and that hold something which this does not: they
    /// have changed since, or git does not look at them.
    fn in_the_way_of(&self, work: &ScratchWork) -> Result<Vec<RepoPath>> {
        let (known, mut changed) = (self.files()?, self.changed()?);
        changed.extend(self.checkout.hidden_edits()?);
        let is_ignored = |path: &RepoPath| {
            !known.contains(path) && self.checkout.at(path.clone()).absolute().is_file()
        };
        Ok(work.keys().filter(|path| changed.contains(path) || is_ignored(path)).cloned().collect())
    }

    fn files(&self) -> Result<BTreeSet<RepoPath>> {
        Ok(self.objects.files(&self.objects.tree_of(&self.commit)?)?.into_keys().collect())
    }

    pub fn test_command(&self, environment: &Environment) -> Result<Option<String>> {
        test_command_at(&self.objects, &self.commit, environment)
    }
}

fn test_command_at(
    history: &History,
    commit: &CommitId,
    environment: &Environment,
) -> Result<Option<String>> {
    let tree = history.tree_of(commit)?;
    Ok(test_command::find(history, &tree, &tree, environment)?.map(|tests| tests.command))
}

fn snapshot_commit(objects: &TempObjectStore, checkout: &Checkout) -> Result<CommitId> {
    let head = checkout.head_commit()?.ok_or_else(|| Error::new("the checkout has no commit"))?;
    objects.snapshot_commit(checkout, &head, &objects.dirty(checkout)?)
}

impl<S> Runs<'_, S> {
    pub fn baseline(&self, checkout: &Checkout) -> Result<Baseline> {
        let objects = TempObjectStore::new(&self.room.repo, &self.room.environment.temp_folder)?;
        Ok(Baseline {
            commit: snapshot_commit(&objects, checkout)?,
            objects,
            checkout: checkout.clone(),
        })
    }

    pub fn work_since(&self, start: &Baseline) -> Result<ScratchWork> {
        let take =
            |path: RepoPath| Ok((path.clone(), self.room.snapshot(&start.checkout.at(path))?));
        start.changed()?.into_iter().map(take).collect()
    }

    /// The test command that a branch has, if it has one.
    pub fn test_command_of(&self, branch: &Branch) -> Result<Option<String>> {
        self.test_command_at(&self.room.require_tip(branch)?)
    }

    pub fn test_command_at(&self, commit: &CommitId) -> Result<Option<String>> {
        test_command_at(&self.room.repo.here().history(), commit, &self.room.environment)
    }

    /// Gives a scratch worktree this checkout's uncommitted changes. They are committed there, or an agent
    /// that goes back to `HEAD` would seem to have removed them.
    pub fn copy_changes_to(&self, checkout: &Checkout) -> Result<()> {
        let mut changes = self.room.repo.here().changes()?;
        // Removals first, in case a file has taken a folder's place.
        changes.sort_by_key(|change| change.file.absolute().symlink_metadata().is_ok());
        for change in &changes {
            let (content, copy) =
                (self.room.snapshot(&change.file)?, checkout.at(change.file.path.clone()));
            if !content.is_whole() {
                copy.absolute().parent().map(fs_err::create_dir_all).transpose()?;
                fs_err::copy(change.file.absolute(), copy.absolute())?;
            } else if content.version != self.room.snapshot(&copy)?.version {
                content.write_to(&copy)?;
            }
        }
        if changes.is_empty() {
            return Ok(());
        }
        checkout.stage(changes.iter().map(|change| &change.file.path))?;
        checkout.commit_as_huddle("The uncommitted work that the agent began with")
    }

    pub fn run_tests(
        &self,
        command: &str,
        checkout: &Checkout,
        cancel: &CancelToken,
    ) -> Result<FinishedJob> {
        let own = worktree::at(&self.room.store, &checkout.root)?.map(|worktree| worktree.port);
        let port = own.map_or_else(|| ports::free(&self.room.store, &self.room.repo), Ok)?;
        let mut variables = dependencies::activation(checkout, &self.room.environment);
        variables.extend(test_command::variables(port));
        let job = Job {
            command,
            folder: &checkout.root,
            variables: &variables,
            time_limit: self.room.settings.limits.command_time.duration(),
            lock: None,
        };
        job.run(Some(cancel), &|_| ())
    }
}

impl Runs<'_, &ActiveSession<'_>> {
    /// Copies a scratch worktree's work into the person's checkout, as this session's, unless that
    /// would overwrite anything that is not in `start`.
    pub fn apply(
        &self,
        (work, from): (&ScratchWork, &Worktree),
        start: &Baseline,
        branch: &Branch,
    ) -> Result<()> {
        let clashes = start.in_the_way_of(work)?;
        let adopted = if self.room.repo.here().branch()?.as_ref() != Some(branch) {
            Err(Error::new(format!("this checkout is no longer on {branch}")))
        } else if clashes.is_empty() {
            self.session.recovery().adopt(work)
        } else {
            let files = text::list(clashes, 8);
            Err(Error::new(format!(
                "it would overwrite what is changed here, or hidden from git: {files}"
            )))
        };
        adopted.map_err(|error| {
            Error::new(format!("{}'s work was not applied", self.session.name))
                .detail(error.message)
                .hint(format!("copy what you want from `{}`", from.root.display()))
        })
    }

    /// Removes any scratch worktree of this name, such as one from a run that was killed.
    pub fn discard_named(&self, name: &WorktreeName) -> Result<()> {
        worktree::named(&self.room.store, name)?.map_or(Ok(()), |scratch| self.discard(&scratch))
    }

    /// Removes a scratch worktree and its branch, whatever is in them.
    pub fn discard(&self, scratch: &Worktree) -> Result<()> {
        let repo = &self.room.repo;
        if !scratch.is_scratch {
            return Err(Error::new(format!(
                "`{}` is not one of Huddle's own worktrees",
                scratch.name
            )));
        }
        let _lock = self.room.worktrees().lock()?;
        repo.discard_worktree(&scratch.root)?;
        let history = repo.leading_checkout().history();
        history
            .tip(&scratch.branch)?
            .map(|tip| history.delete(&scratch.branch, &tip))
            .transpose()?;
        self.session.worktrees().forget_worktree(scratch)
    }
}
