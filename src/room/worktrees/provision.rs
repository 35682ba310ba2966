//! Makes a worktree ready to run: dependencies, copies, links, hooks and the `setup` command.

use super::Worktrees;
use super::attached::{Attached, Provisioned};
use crate::connect::attached::WiredFiles;
use crate::error::{Error, Result};
use crate::git::{Checkout, Location, RepoPath};
use crate::journal::FileStat;
use crate::landing::test_checkout::TestCheckout;
use crate::sys::cancel::CancelToken;
use crate::sys::files;
use crate::sys::job::{FinishedJob, Job};
use crate::worktree::provision::replica::Replicator;
use crate::worktree::provision::{self, dependencies, hooks};
use crate::worktree::{self, Worktree, ports};

/// The `setup` command, for a worktree in which it has yet to succeed.
pub struct PendingSetup<'a> {
    pub command: &'a str,
    /// Whether the person has said yes to it before.
    pub is_trusted: bool,
}

impl<'a, S> Worktrees<'a, S> {
    pub fn pending_setup(&self, worktree: &Worktree) -> Result<Option<PendingSetup<'a>>> {
        let Some(command) = self.room.settings.setup.as_deref().filter(|_| !worktree.is_set_up)
        else {
            return Ok(None);
        };
        Ok(Some(PendingSetup {
            command,
            is_trusted: worktree::is_trusted(&self.room.store, command)?,
        }))
    }

    /// The `setup` command, if the person has never said yes to it.
    pub fn untrusted_setup(&self) -> Result<Option<&'a str>> {
        let Some(command) = self.room.settings.setup.as_deref() else { return Ok(None) };
        Ok((!worktree::is_trusted(&self.room.store, command)?).then_some(command))
    }

    pub fn trust_setup(&self, command: &str) -> Result<()> {
        self.room.store.write(|tx| worktree::trust(tx, command))
    }

    /// Runs the setup command, which the person has now said yes to.
    pub fn set_up(
        &self,
        Attached { worktree, checkout, .. }: &Attached,
        command: &str,
        cancel: Option<&CancelToken>,
        on_line: &dyn Fn(&str),
    ) -> Result<FinishedJob> {
        self.trust_setup(command)?;
        let before = provision::ignored_files(checkout)?;
        let mut variables = dependencies::activation(checkout, &self.room.environment);
        variables.push((ports::VARIABLE, worktree.port.to_string()));
        let job = Job {
            command,
            folder: &checkout.root,
            variables: &variables,
            time_limit: self.room.settings.limits.command_time.duration(),
            lock: None,
        };
        let finished = self.without_links(checkout, command, || job.run(cancel, on_line))?;
        let mut made = provision::ignored_files(checkout)?;
        made.retain(|path, stat| before.get(path) != Some(stat));
        self.room.store.write(|tx| {
            for (path, stat) in &made {
                provision::record(tx, &worktree.name, path, *stat)?;
            }
            worktree::update(tx, &Worktree { is_set_up: finished.succeeded(), ..worktree.clone() })
        })?;
        Ok(finished)
    }

    /// If `command` installs dependencies, removes the links while it runs, so that it cannot write
    /// through them into the main checkout. A folder that it creates in a link's place is kept.
    pub(in crate::room) fn without_links<T>(
        &self,
        checkout: &Checkout,
        command: &str,
        run: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if !provision::installs(command) {
            return run();
        }
        self.unlink(checkout)?;
        let outcome = run();
        self.link_shared_folders(checkout, &mut Provisioned::default()).and(outcome)
    }

    fn unlink(&self, checkout: &Checkout) -> Result<()> {
        for place in self.shared_folders().into_iter().map(|folder| checkout.at(folder.path)) {
            // What a tool has installed there may be mostly links, too.
            let is_installed = dependencies::are_in(&place) && !place.absolute().is_symlink();
            if files::resolve_entry(&place.absolute()) == place.absolute()
                && !is_installed
                && !place.is_tracked()?
            {
                provision::unlink(&place)?;
            }
        }
        Ok(())
    }

    /// The copies and links of a checkout that has been used before, since the originals may have
    /// changed.
    pub(in crate::room) fn provision_afresh(&self, kept: &TestCheckout) -> Result<()> {
        let (checkout, copies) = (&kept.checkout, self.files_to_copy()?);
        copies.iter().try_for_each(|file| kept.forget(&file.path))?;
        self.unlink(checkout)?;
        let source = self.room.repo.leading_checkout();
        for path in self.room.settings.link.iter().flatten() {
            provision::cut_link_to(&source.at(path.clone()), checkout)?;
        }
        self.link_shared_folders(checkout, &mut Provisioned::default())?;
        self.copy_files(copies, checkout).map(drop)
    }

    /// Gives an attached worktree all that it lacks of what the main checkout has for it.
    pub(super) fn provision(&self, checkout: &Checkout) -> Result<Provisioned> {
        let mut provisioned = Provisioned::default();
        // Links first, so that nothing is copied into their place.
        self.link_shared_folders(checkout, &mut provisioned)?;
        let folders = self.dependencies_of(&self.room.repo.leading_checkout())?;
        for folder in &folders {
            provision::cut_link_to(folder, checkout)?;
        }
        self.supply(checkout, &folders, provisioned)
    }

    /// Gives any checkout, whoever made it, the dependencies, copies and hooks that it lacks. It
    /// replaces nothing.
    pub(super) fn make_ready(&self, checkout: &Checkout) -> Result<Provisioned> {
        let folders = self.dependencies_of(&self.room.repo.leading_checkout())?;
        self.supply(checkout, &folders, Provisioned::default())
    }

    /// Git's hooks find a checkout's tools only with these.
    pub(super) fn activation(&self, checkout: &Checkout) -> Vec<(&'static str, String)> {
        dependencies::activation(checkout, &self.room.environment)
    }

    /// The worktree, with all that git's hooks need there, or else this checkout.
    pub(super) fn place_for_hooks(&self, worktree: &Worktree) -> Result<Checkout> {
        let repo = &self.room.repo;
        let Some(checkout) = worktree.checkout(repo) else { return Ok(repo.here().clone()) };
        self.make_ready(&checkout).map(|_| checkout)
    }

    fn supply(
        &self,
        checkout: &Checkout,
        folders: &[Location],
        mut provisioned: Provisioned,
    ) -> Result<Provisioned> {
        replicate(folders, checkout, &mut provisioned)?;
        let mut copies = self.files_to_copy()?;
        // On a branch that does not ignore them, secrets would be committed by mistake.
        let ignored = checkout.ignored(copies.iter().map(|file| &file.path))?;
        copies.retain(|file| !provision::is_env_file(file) || ignored.contains(&file.path));
        provisioned.copied = self.copy_files(copies, checkout)?;
        self.record_given(checkout, &provisioned.copied)?;
        let Provisioned { hooks, warnings, .. } = self.provide_hooks(checkout)?;
        provisioned.warnings.extend(warnings);
        Ok(Provisioned { hooks, ..provisioned })
    }

    /// Makes git's hooks run in any checkout as they do in the main one, whatever the settings say.
    pub(super) fn provide_hooks(&self, checkout: &Checkout) -> Result<Provisioned> {
        let (source, mut provisioned) = (self.room.repo.leading_checkout(), Provisioned::default());
        let folder = checkout.hooks_folder()?;
        let was_missing = !folder.exists();
        let mut needed = hooks::needed(&source)?;
        // Secrets go only where the person has let them.
        needed.retain(|file| !provision::is_env_file(file));
        let copied = self.copy_files(needed, checkout)?;
        let is_in_sight = checkout.ignored(&copied)?.len() < copied.len();
        if was_missing && is_in_sight && files::is_folder(&folder) {
            files::replace(&folder.join(".gitignore"), b"*\n")?;
            let marker = checkout.locate(&folder.join(".gitignore"));
            self.record_given(checkout, marker.map(|file| file.path).as_slice())?;
        }
        self.record_given(checkout, &copied)?;
        if !folder.exists() && source.has_commit_hooks()? {
            provisioned.warnings.push(
                Error::new(format!("git will run no hooks in `{}`", checkout.root.display()))
                    .detail(format!("it looks for them in `{}`", folder.display()))
                    .hint("set `core.hooksPath` to an absolute path"),
            );
        }
        Ok(Provisioned { hooks: copied, ..provisioned })
    }

    fn link_shared_folders(
        &self,
        checkout: &Checkout,
        provisioned: &mut Provisioned,
    ) -> Result<()> {
        let (source, shared) = (self.room.repo.leading_checkout(), self.shared_folders());
        for path in self.room.settings.link.iter().flatten() {
            let folder = source.at(path.clone());
            if !folder.absolute().exists() || folder.is_tracked()? {
                let reason = if folder.absolute().exists() {
                    "git tracks it"
                } else {
                    "the main checkout has no such folder"
                };
                provisioned.warnings.push(
                    Error::new(format!("`{path}` was not linked: {reason}"))
                        .hint("`link` is for git-ignored folders, such as installed dependencies"),
                );
            } else if shared.contains(&folder) && provision::link(&folder, checkout)? {
                provisioned.linked.push(path.clone());
            }
        }
        Ok(())
    }

    /// Copies those that are missing, without Huddle's wiring, and gives their paths.
    fn copy_files(
        &self,
        originals: impl IntoIterator<Item = Location>,
        checkout: &Checkout,
    ) -> Result<Vec<RepoPath>> {
        let (wired, mut copied) = (WiredFiles::load(&self.room.repo)?, Vec::new());
        for file in originals {
            let user_content = wired.user_content(&file);
            if user_content.as_deref() != Some("") && provision::copy(&file, checkout)? {
                let copy = checkout.absolute(&file.path);
                user_content
                    .map(|text| files::replace_private(&copy, text.as_bytes()))
                    .transpose()?;
                copied.push(file.path);
            }
        }
        Ok(copied)
    }

    /// So that `land` does not commit them, and `detach` does not take them for work.
    fn record_given(&self, checkout: &Checkout, paths: &[RepoPath]) -> Result<()> {
        let worktree = worktree::at(&self.room.store, &checkout.root)?;
        let Some(Worktree { name, .. }) = worktree.filter(|_| !paths.is_empty()) else {
            return Ok(());
        };
        let stat = |path: &RepoPath| FileStat::of(&checkout.at(path.clone()));
        self.room.store.write(|tx| {
            paths.iter().try_for_each(|path| provision::record(tx, &name, path, stat(path)))
        })
    }
}

/// Gives a checkout a replica of each folder that it lacks, and whose package it has.
pub(super) fn replicate(
    folders: &[Location],
    checkout: &Checkout,
    provisioned: &mut Provisioned,
) -> Result<()> {
    let mut replicator = Replicator::new(checkout);
    for folder in folders.iter().filter(|it| checkout.absolute(&it.path.parent()).is_dir()) {
        let Some(place) = provision::vacant(checkout, &folder.path)? else { continue };
        match replicator.replicate(folder, &place) {
            Ok(()) if replicator.has_cloned() => provisioned.cloned.push(folder.path.clone()),
            Ok(()) => provisioned.linked.push(folder.path.clone()),
            Err(error) => provisioned.warnings.push(error),
        }
    }
    Ok(())
}
