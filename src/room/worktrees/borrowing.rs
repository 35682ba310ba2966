//! What worktrees are to get from the main checkout: what the settings list, or else what is detected.

use super::Worktrees;
use crate::error::Result;
use crate::git::{Checkout, Location, RepoPath};
use crate::settings;
use crate::sys::files;
use crate::worktree::Worktree;
use crate::worktree::provision::{self, dependencies};

/// What the main checkout has, git does not bring, and no setting covers.
#[derive(Default)]
pub struct Borrowable {
    pub dependencies: Vec<RepoPath>,
    pub env_files: Vec<RepoPath>,
}

impl<S> Worktrees<'_, S> {
    /// `None` if the person has answered before, or there is nothing to ask about.
    pub fn offer(&self) -> Result<Option<Borrowable>> {
        if self.room.settings.borrow.is_some() {
            return Ok(None);
        }
        let offer = self.detect(&self.room.repo.leading_checkout())?;
        Ok((!offer.dependencies.is_empty() || !offer.env_files.is_empty()).then_some(offer))
    }

    /// The dependencies that the main checkout has, and a worktree that Huddle did not make lacks.
    pub fn lacking_in(&self, worktree: &Worktree) -> Vec<&'static str> {
        if worktree.is_attached() || self.room.settings.borrow == Some(false) {
            return Vec::new();
        }
        let main = self.room.repo.leading_checkout();
        dependencies::at_root(&main).filter(|name| !worktree.root.join(name).exists()).collect()
    }

    /// It holds for this clone, from the next time that the settings are loaded.
    pub fn remember_answer(&self, borrows: bool) -> Result<()> {
        let setting = format!("borrow = {borrows}\n");
        files::replace(&settings::attach_file(&self.room.repo), setting.as_bytes())
    }

    /// The installed dependencies of `source` that another checkout gets a replica of.
    pub(super) fn dependencies_of(&self, source: &Checkout) -> Result<Vec<Location>> {
        let listed = self.room.settings.link.iter().flatten().cloned();
        let mut found = Vec::new();
        for folder in listed.chain(self.detect(source)?.dependencies).map(|it| source.at(it)) {
            if dependencies::are_in(&folder) && !folder.is_tracked()? {
                found.push(folder);
            }
        }
        Ok(found)
    }

    /// The folders under `link` that hold no dependencies, and so are really shared.
    pub(super) fn shared_folders(&self) -> Vec<Location> {
        let source = self.room.repo.leading_checkout();
        let listed = self.room.settings.link.iter().flatten().map(|path| source.at(path.clone()));
        listed.filter(|folder| !dependencies::are_in(folder)).collect()
    }

    pub(super) fn files_to_copy(&self) -> Result<Vec<Location>> {
        let source = self.room.repo.leading_checkout();
        let detected = self.detect(&source)?.env_files.into_iter().map(|path| source.at(path));
        Ok(provision::included(&source)?.into_iter().chain(detected).collect())
    }

    fn detect(&self, source: &Checkout) -> Result<Borrowable> {
        let (settings, mut found) = (&self.room.settings, Borrowable::default());
        if settings.borrow == Some(false) {
            return Ok(found);
        }
        let has_own_dependencies =
            settings.link.is_some() || settings.setup.as_deref().is_some_and(provision::installs);
        let has_own_files = source.root.join(provision::INCLUDE_FILE).exists();
        for entry in provision::ignored_entries(source)? {
            if found.dependencies.iter().any(|folder| folder.contains(&entry.path)) {
                continue;
            }
            if !has_own_dependencies && dependencies::are_in(&entry) {
                found.dependencies.push(entry.path);
            } else if !has_own_files && provision::is_env_file(&entry) {
                found.env_files.push(entry.path);
            }
        }
        Ok(found)
    }
}
