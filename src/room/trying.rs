//! Trials: worktrees whose work is tested where it is, and then copied or thrown away.

use std::collections::{BTreeMap, BTreeSet};

use super::{Member, Purpose, Rewrite, Room};
use crate::error::{Error, Result};
use crate::git::{Branch, Checkout, CommitId, History, RepoPath, Sketchpad};
use crate::job::{Finished, Job};
use crate::journal::Snapshot;
use crate::landing::gate;
use crate::worktree::{self, Worktree, ports};

/// What a trial has made of each file that it changed.
pub type Work = BTreeMap<RepoPath, Snapshot>;

/// A checkout's files at one moment, committed or not.
pub struct Baseline {
    pad: Sketchpad,
    checkout: Checkout,
    commit: CommitId,
}

impl Baseline {
    /// The paths that differ now.
    pub fn changed(&self) -> Result<BTreeSet<RepoPath>> {
        let differences =
            self.pad.differences(&self.commit, &sketch(&self.pad, &self.checkout)?)?;
        Ok(differences.into_iter().map(|difference| difference.path).collect())
    }

    /// The files that it has, and that differ now.
    pub fn edited(&self) -> Result<BTreeSet<RepoPath>> {
        Ok(&self.changed()? & &self.files()?)
    }

    /// The files that `work` would overwrite, and that hold something which this does not: they
    /// have changed since, or git does not look at them.
    pub fn in_the_way_of(&self, work: &Work) -> Result<Vec<RepoPath>> {
        let (known, mut changed) = (self.files()?, self.changed()?);
        changed.extend(self.checkout.hidden_edits()?);
        let is_ignored = |path: &RepoPath| {
            !known.contains(path) && self.checkout.at(path.clone()).absolute().is_file()
        };
        Ok(work.keys().filter(|path| changed.contains(path) || is_ignored(path)).cloned().collect())
    }

    fn files(&self) -> Result<BTreeSet<RepoPath>> {
        Ok(self.pad.files(&self.pad.tree_of(&self.commit)?)?.into_keys().collect())
    }

    pub fn test_command(&self) -> Result<Option<String>> {
        test_command_at(&self.pad, &self.commit)
    }
}

fn test_command_at(history: &History, commit: &CommitId) -> Result<Option<String>> {
    let tree = history.tree_of(commit)?;
    Ok(gate::find(history, &tree, &tree)?.map(|gate| gate.command))
}

fn sketch(pad: &Sketchpad, checkout: &Checkout) -> Result<CommitId> {
    let head = checkout.head_commit()?.ok_or_else(|| Error::new("the checkout has no commit"))?;
    pad.sketch(checkout, &head, &pad.dirty(checkout)?)
}

impl Room {
    pub fn baseline(&self, checkout: &Checkout) -> Result<Baseline> {
        let pad = Sketchpad::new(&self.repo, &std::env::temp_dir())?;
        Ok(Baseline { commit: sketch(&pad, checkout)?, pad, checkout: checkout.clone() })
    }

    pub fn work_since(&self, start: &Baseline) -> Result<Work> {
        let take = |path: RepoPath| Ok((path.clone(), self.snapshot(&start.checkout.at(path))?));
        start.changed()?.into_iter().map(take).collect()
    }

    /// The test command that a branch has, if it has one.
    pub fn test_command_of(&self, branch: &Branch) -> Result<Option<String>> {
        test_command_at(&self.repo.here().history(), &self.require_tip(branch)?)
    }

    /// Gives a new trial this checkout's uncommitted changes. They are committed there, or an agent
    /// that goes back to `HEAD` would seem to have removed them.
    pub fn copy_changes_to(&self, checkout: &Checkout) -> Result<()> {
        let mut changes = self.repo.here().changes()?;
        // Removals first, in case a file has taken a folder's place.
        changes.sort_by_key(|change| change.file.absolute().symlink_metadata().is_ok());
        for change in &changes {
            let (content, copy) =
                (self.snapshot(&change.file)?, checkout.at(change.file.path.clone()));
            if !content.is_whole() {
                copy.absolute().parent().map(fs_err::create_dir_all).transpose()?;
                fs_err::copy(change.file.absolute(), copy.absolute())?;
            } else if content.version != self.snapshot(&copy)?.version {
                content.write_to(&copy)?;
            }
        }
        if changes.is_empty() {
            return Ok(());
        }
        checkout.stage(changes.iter().map(|change| &change.file.path))?;
        checkout.commit_as_huddle("The uncommitted work that the race began with")
    }

    pub fn run_tests(&self, command: &str, checkout: &Checkout) -> Result<Finished> {
        let own = worktree::at(&self.store, &checkout.root)?.map(|worktree| worktree.port);
        let port = own.map_or_else(|| ports::free(&self.store, &self.repo), Ok)?;
        let job = Job {
            command,
            folder: &checkout.root,
            variables: &gate::variables(port),
            time_limit: self.settings.limits.command_time.duration(),
            lock: None,
        };
        job.run(&|_| ())
    }
}

impl Member<'_> {
    /// Writes a trial's work into this checkout, as this session's edits.
    pub fn adopt(&self, work: &Work) -> Result<()> {
        let rewrite = |(path, content): (&RepoPath, &Snapshot)| {
            let file = self.room.repo.here().at(path.clone());
            let from = self.room.snapshot(&file)?;
            let to = content.clone().with_permissions_of(&from);
            Ok(Rewrite { file, from, to, undoes: Vec::new() })
        };
        self.rewrite(&work.iter().map(rewrite).collect::<Result<Vec<_>>>()?, Purpose::Adopt)
    }

    /// Removes a trial and its branch, whatever is in them.
    pub fn discard(&self, trial: &Worktree) -> Result<()> {
        let repo = &self.room.repo;
        if !trial.is_trial {
            return Err(Error::new(format!(
                "`{}` is not one of Huddle's own worktrees",
                trial.name
            )));
        }
        let _lock = self.room.lock_worktrees()?;
        repo.discard_worktree(&trial.root)?;
        let history = repo.leading_checkout().history();
        history
            .tip(&trial.branch())?
            .map(|tip| history.delete(&trial.branch(), &tip))
            .transpose()?;
        self.forget_worktree(trial)
    }
}
