//! The checkouts in which views are tested and commit hooks run. They are kept for their build caches.

use std::time::Duration;

use super::SessionViews;
use super::view::View;
use crate::error::{Error, ErrorKind, Result};
use crate::git::PrivateCheckout;
use crate::landing::test_checkout::{self, TestCheckout};
use crate::sys::files;
use crate::sys::job::{FinishedJob, Job};
use crate::sys::lock::Lock;
use crate::text;
use crate::worktree::{self, ports, provision};

/// So that a commit need not wait for another session's tests.
const CHECKOUTS: usize = 4;
const EMPTY: &str = "empty";
const LOCK_TRY: Duration = Duration::from_millis(20);

/// One of those checkouts, which is this process's until it is dropped.
pub(super) struct ViewCheckout<'a> {
    pub private: PrivateCheckout<'a>,
    pub lock: Lock,
}

impl SessionViews<'_> {
    /// Takes the first checkout that is free, since it has the warmest cache.
    pub(super) fn take_checkout<'v>(&'v self, view: &'v View) -> Result<ViewCheckout<'v>> {
        let room_dir = self.room.repo.room_dir();
        let until = self.room.now() + self.room.settings.limits.command_time.duration();
        for number in (1..=CHECKOUTS).cycle().take_while(|_| self.room.now() < until) {
            let Some(lock) = Lock::try_acquire(&room_dir, &format!("view-{number}"), LOCK_TRY)?
            else {
                continue;
            };
            return self.checkout_named(&number.to_string(), view, lock);
        }
        Err(Error::new("others' tests and commits have kept every checkout for views busy")
            .hint("try again when one has finished"))
    }

    /// One with no build cache, nor anything else that an earlier command has left.
    pub(super) fn take_empty_checkout<'v>(&'v self, view: &'v View) -> Result<ViewCheckout<'v>> {
        let (repo, limit) = (&self.room.repo, self.room.settings.limits.command_time.duration());
        let lock = Lock::try_acquire(&repo.room_dir(), &format!("view-{EMPTY}"), limit)?
            .ok_or_else(|| {
                Error::new("another `huddle evolve` is still scoring").hint("wait for it")
            })?;
        let root = test_checkout::views_folder(repo, &self.room.environment)?.join(EMPTY);
        files::if_present(fs_err::remove_dir_all(root))?;
        self.checkout_named(EMPTY, view, lock)
    }

    fn checkout_named<'v>(
        &'v self,
        name: &str,
        view: &'v View,
        lock: Lock,
    ) -> Result<ViewCheckout<'v>> {
        let repo = &self.room.repo;
        let root = test_checkout::views_folder(repo, &self.room.environment)?.join(name);
        files::create_private_folder(&root).and_then(|()| tempfile::tempfile_in(&root)).map_err(
            |error| {
                Error::new(format!("cannot write `{}`: {}", root.display(), error.kind()))
                    .kind(ErrorKind::RoomReadOnly)
                    .hint("make it writable, or set HUDDLE_HOME to a folder that is")
            },
        )?;
        Ok(ViewCheckout { private: PrivateCheckout::at(&root, repo, &view.checkout)?, lock })
    }

    /// Fills a checkout with the view, and with what it needs in order to run. Gives the run of the
    /// `setup` command if that has failed.
    pub(super) fn prepare(
        &self,
        place: &ViewCheckout<'_>,
        view: &View,
        on_line: &dyn Fn(&str),
    ) -> Result<Option<FinishedJob>> {
        let (private, worktrees) = (&place.private, self.room.worktrees());
        let kept = TestCheckout { checkout: private.checkout.clone(), git_dir: private.git_dir() };
        if let Some(last) = private.tree()? {
            kept.forget_builds_if_files_go(&last, &view.tree)?;
        }
        private.check_out(view.head.as_ref(), &view.tree)?;
        worktrees.provision_afresh(&kept)?;
        let setup = match self.room.settings.setup.as_deref() {
            Some(command) if worktree::is_trusted(&self.room.store, command)? => Some(command),
            _ => None,
        };
        let settings = &self.room.settings;
        let is_taken_care_of = setup.is_some_and(provision::installs);
        provision::borrow_dependencies(&view.checkout, &kept.checkout, is_taken_care_of)?;
        let Some(command) = setup else { return Ok(None) };
        kept.set_up_once(command, &view.tree, || {
            let job = Job {
                command,
                folder: &kept.checkout.root,
                variables: &[(
                    ports::VARIABLE,
                    ports::free(&self.room.store, &self.room.repo)?.to_string(),
                )],
                time_limit: settings.limits.command_time.duration(),
                lock: Some(place.lock.share()?),
            };
            let finished =
                worktrees.without_links(&kept.checkout, command, || job.run(None, on_line))?;
            Ok((!finished.succeeded()).then_some(finished))
        })
    }
}

pub(super) fn setup_failure(setup: &FinishedJob) -> Error {
    Error::new(format!("the `setup` command {}", setup.ending()))
        .detail(text::quoted_end(&setup.output))
        .hint("fix it and try again")
}
