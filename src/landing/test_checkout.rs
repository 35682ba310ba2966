//! A checkout in which tests are run. It is kept between runs for the sake of its git-ignored files,
//! which are the build cache. Only the head of the queue may touch the one for landings.

use std::path::PathBuf;

use crate::error::Result;
use crate::git::{self, Checkout, CommitId, Location, Repo, RepoPath, TreeId, WorktreeStart};
use crate::settings::{self, Environment};
use crate::sys::digest::Digest;
use crate::sys::files;
use crate::worktree;
use crate::worktree::provision::{self, dependencies, replica};

/// Besides the lock files, a change to one of these may call for new dependencies.
const MANIFESTS: &[&str] = &["package.json", "pyproject.toml", "requirements.txt", ".gitmodules"];
const SETUP_RECORD: &str = "huddle-setup";
const DEPENDENCIES_RECORD: &str = "huddle-dependencies";

pub struct TestCheckout {
    pub checkout: Checkout,
    pub git_dir: PathBuf,
}

impl TestCheckout {
    /// The one for landings.
    pub fn at(repo: &Repo, environment: &Environment, commit: &CommitId) -> Result<Self> {
        let root = root(repo, environment)?;
        let kept = repo.own_checkout_at(&root).filter(|kept| reuse(repo, kept, commit).is_ok());
        let checkout = if let Some(kept) = kept {
            kept
        } else {
            // Whatever a killed landing left there is only a cache.
            remove(repo, environment)?;
            let made = repo.add_worktree(&root, WorktreeStart::Detached(commit))?;
            // If it matters that this has failed, the tests will say so.
            drop(made.run_post_checkout_hook());
            made
        };
        Ok(Self { git_dir: repo.git_dir(&checkout.id), checkout })
    }

    /// What was built from a file outlives it, and could pass tests that need the file.
    pub fn forget_builds_if_files_go(&self, last: &TreeId, next: &TreeId) -> Result<()> {
        if self.checkout.history().loses_files(last, next)? {
            files::if_present(fs_err::remove_file(self.git_dir.join(SETUP_RECORD)))?;
            for path in provision::ignored_files(&self.checkout)?.into_keys() {
                fs_err::remove_file(self.checkout.absolute(&path))?;
            }
        }
        Ok(())
    }

    /// Deletes the dependencies here unless they were made from these `originals`, as they are now.
    pub fn forget_other_dependencies(&self, originals: &[Location]) -> Result<()> {
        let wanted = replica::fingerprint(originals).to_string();
        let record = self.git_dir.join(DEPENDENCIES_RECORD);
        if std::fs::read_to_string(&record).is_ok_and(|has| has == wanted) {
            return Ok(());
        }
        for file in [&record, &self.git_dir.join(SETUP_RECORD)] {
            files::if_present(fs_err::remove_file(file))?;
        }
        for entry in provision::ignored_entries(&self.checkout)? {
            if dependencies::are_in(&entry) {
                fs_err::remove_dir_all(entry.absolute())?;
            }
        }
        files::replace(&record, wanted.as_bytes())
    }

    /// Deletes a git-ignored file here, unless it is reached through a link.
    pub fn forget(&self, path: &RepoPath) -> Result<()> {
        let file = self.checkout.at(path.clone());
        let place = file.absolute();
        if files::resolve_entry(&place) == place && place.is_file() && !file.is_tracked()? {
            fs_err::remove_file(place)?;
        }
        Ok(())
    }

    /// Runs `set_up` unless `command` has succeeded here with the same dependencies. Gives its
    /// failure, if any.
    pub fn set_up_once<F>(
        &self,
        command: &str,
        tree: &TreeId,
        set_up: impl FnOnce() -> Result<Option<F>>,
    ) -> Result<Option<F>> {
        let mut inputs = self.checkout.history().files(tree)?;
        inputs.retain(|path, _| {
            settings::LOCK_FILES.iter().chain(MANIFESTS).any(|name| *name == path.file_name())
        });
        let wanted = Digest::of(format!("{command}\0{inputs:?}")).to_string();
        let record = self.git_dir.join(SETUP_RECORD);
        if std::fs::read_to_string(&record).is_ok_and(|done| done == wanted) {
            return Ok(None);
        }
        files::if_present(fs_err::remove_file(&record))?;
        let failure = set_up()?;
        if failure.is_none() {
            files::replace(&record, wanted.as_bytes())?;
        }
        Ok(failure)
    }
}

/// Whether a change to these files of a checkout calls for other dependencies. Where there is a lock
/// file, it alone says.
pub fn changes_dependencies(checkout: &Checkout, changed: &[RepoPath]) -> bool {
    let is_locked = settings::LOCK_FILES.iter().any(|name| checkout.root.join(name).exists());
    changed
        .iter()
        .map(RepoPath::file_name)
        .any(|name| settings::LOCK_FILES.contains(&name) || !is_locked && MANIFESTS.contains(&name))
}

fn reuse(repo: &Repo, kept: &Checkout, commit: &CommitId) -> Result<()> {
    let (history, last) = (kept.history(), kept.head_commit()?.unwrap_or_else(|| commit.clone()));
    TestCheckout { checkout: kept.clone(), git_dir: repo.git_dir(&kept.id) }
        .forget_builds_if_files_go(&history.tree_of(&last)?, &history.tree_of(commit)?)?;
    kept.overwrite_with(commit)
}

pub fn remove(repo: &Repo, environment: &Environment) -> Result<()> {
    let root = root(repo, environment)?;
    if let Some(checkout) = repo.own_checkout_at(&root) {
        fs_err::remove_dir_all(repo.git_dir(&checkout.id))?;
    }
    files::if_present(fs_err::remove_dir_all(&root))?;
    Ok(())
}

/// Holds the checkouts in which sessions' views are tested and committed.
pub fn views_folder(repo: &Repo, environment: &Environment) -> Result<PathBuf> {
    let project = worktree::folder(repo, environment)?;
    Ok(files::resolve(
        &environment.data_folder()?.join("views").join(project.file_name().unwrap_or_default()),
    ))
}

fn root(repo: &Repo, environment: &Environment) -> Result<PathBuf> {
    Ok(worktree::folder(repo, environment)?.join(git::SCRATCH_NAME))
}
