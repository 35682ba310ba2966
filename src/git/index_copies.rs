//! Refreshed copies of the checkouts' indexes, for asking `git status` again and again.
//!
//! Git cannot trust an index about the files that were written in the same second as it, which in a
//! new worktree is most of them. So it reads them all on every `status`, until the index is written
//! again, and Huddle may not write the real one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Checkout, Git, Repo};
use crate::error::Result;
use crate::sys::digest::Digest;
use crate::sys::files::{self, FileId};

/// A copy of a younger index would be trusted no further than the index itself.
const SETTLING_TIME: Duration = Duration::from_secs(1);

/// A folder for each checkout, with one file that is named for the index that it is a copy of.
pub(super) struct IndexCopies {
    folder: PathBuf,
}

impl IndexCopies {
    /// Drops the copies of checkouts that are gone.
    pub fn open(repo: &Repo, folder: PathBuf) -> Self {
        let copies = Self { folder };
        let wanted: Vec<_> = repo.checkouts().iter().map(|it| copies.folder_of(it)).collect();
        for entry in std::fs::read_dir(&copies.folder).into_iter().flatten().flatten() {
            if !wanted.contains(&entry.path()) {
                drop(std::fs::remove_dir_all(entry.path()));
            }
        }
        copies
    }

    /// A copy of the checkout's index as it is now. `None` if it is too new to be worth one.
    pub fn current(
        &self,
        repo: &Repo,
        checkout: &Checkout,
        update_index: Git,
    ) -> Result<Option<PathBuf>> {
        let mut real = fs_err::File::open(repo.git_dir(&checkout.id).join("index"))?;
        let metadata = real.metadata()?;
        let written = metadata.modified()?;
        let stat =
            (FileId::from(&metadata).0, metadata.len(), written, files::change_time(&metadata));
        let folder = self.folder_of(checkout);
        let copy = folder.join(Digest::of(format!("{stat:?}")).short());
        if copy.exists() {
            return Ok(Some(copy));
        }
        if !written.elapsed().is_ok_and(|age| age > SETTLING_TIME) {
            return Ok(None);
        }
        self.discard(checkout);
        fs_err::create_dir_all(&folder)?;
        let draft = folder.join("draft");
        let mut file = std::fs::File::create(&draft)?;
        std::io::copy(&mut real, &mut file)?;
        // With a later time, git would trust it about a file that was changed within that second.
        file.set_modified(written)?;
        drop(file);
        let options = ["-q", "--unmerged", "--ignore-submodules", "--refresh"];
        with_index(update_index, &draft).args(options).run()?;
        fs_err::rename(draft, &copy)?;
        Ok(Some(copy))
    }

    pub fn discard(&self, checkout: &Checkout) {
        drop(std::fs::remove_dir_all(self.folder_of(checkout)));
    }

    fn folder_of(&self, checkout: &Checkout) -> PathBuf {
        self.folder.join(Digest::of(checkout.id.as_str()).short())
    }
}

pub(super) fn with_index(git: Git, index: &Path) -> Git {
    git.envs([("GIT_INDEX_FILE", index.as_os_str())])
}
