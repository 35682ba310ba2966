//! Makes a worktree ready to run: copies, links and the `setup` command.

use super::Worktrees;
use super::attached::{Attached, Provisioned};
use crate::connect::attached::WiredFiles;
use crate::error::{Error, Result};
use crate::git::Checkout;
use crate::landing::test_checkout::TestCheckout;
use crate::sys::cancel::CancelToken;
use crate::sys::files;
use crate::sys::job::{FinishedJob, Job};
use crate::worktree::{self, Worktree, ports, provision};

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
        let job = Job {
            command,
            folder: &checkout.root,
            variables: &[(ports::VARIABLE, worktree.port.to_string())],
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
        self.provision(checkout).and(outcome)
    }

    pub(super) fn unlink(&self, checkout: &Checkout) -> Result<()> {
        for place in self.room.settings.link.iter().map(|path| checkout.at(path.clone())) {
            if files::resolve_entry(&place.absolute()) == place.absolute() && !place.is_tracked()? {
                provision::unlink(&place)?;
            }
        }
        Ok(())
    }

    /// For a checkout that has been used before, since the originals may have changed.
    pub(in crate::room) fn provision_afresh(&self, kept: &TestCheckout) -> Result<()> {
        for file in provision::included(&self.room.repo.leading_checkout())? {
            kept.forget(&file.path)?;
        }
        self.unlink(&kept.checkout)?;
        self.provision(&kept.checkout).map(drop)
    }

    /// Brings the main checkout's included files and linked folders into another.
    pub(super) fn provision(&self, checkout: &Checkout) -> Result<Provisioned> {
        let (source, mut provisioned) = (self.room.repo.leading_checkout(), Provisioned::default());
        // Links first, so that nothing is copied into their place.
        for path in &self.room.settings.link {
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
            } else if provision::link(&folder, checkout)? {
                provisioned.linked.push(path.clone());
            }
        }
        let wired = WiredFiles::load(&self.room.repo)?;
        for file in provision::included(&source)? {
            let user_content = wired.user_content(&file);
            if user_content.as_deref() != Some("") && provision::copy(&file, checkout)? {
                let copy = checkout.at(file.path.clone()).absolute();
                user_content
                    .map(|text| files::replace_private(&copy, text.as_bytes()))
                    .transpose()?;
                provisioned.copied.push(file.path);
            }
        }
        Ok(provisioned)
    }
}
