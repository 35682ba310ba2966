//! Starts the link: the one process of a clone that touches the network.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use tempfile::{NamedTempFile, TempPath};

use crate::error::Result;
use crate::git::Repo;
use crate::settings::WORKER_VARIABLE;
use crate::sys::files;
use crate::sys::lock::Lock;

pub const COMMAND: &str = "run-link";
const LOCK: &str = "link";

/// `None` if a link is running already.
pub fn become_the_link(repo: &Repo) -> Result<Option<Lock>> {
    Lock::try_acquire(&repo.room_dir(), LOCK, Duration::from_millis(200))
}

pub fn is_running(repo: &Repo) -> bool {
    Lock::is_held(&repo.room_dir(), LOCK)
}

pub fn start(repo: &Repo) -> Result<()> {
    let mut link = Command::new(std::env::current_exe()?);
    // A run ends whatever has its worker's variable.
    link.arg(COMMAND).current_dir(repo.leading_checkout().root).env_remove(WORKER_VARIABLE);
    let mut link = link.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    // A Plug lives long enough to collect zombies.
    std::thread::Builder::new().spawn(move || link.wait())?;
    Ok(())
}

/// Where files wait on their way to or from a teammate.
pub fn parcel_folder(repo: &Repo) -> Result<PathBuf> {
    let folder = repo.room_dir().join("parcels");
    files::create_private_folder(&folder)?;
    Ok(folder)
}

/// An empty file there, which is deleted when it is dropped.
pub fn new_parcel(repo: &Repo) -> Result<TempPath> {
    Ok(NamedTempFile::new_in(parcel_folder(repo)?)?.into_temp_path())
}

/// Deletes those that a process has left behind. A new one may be waiting for this link.
pub fn sweep_parcels(repo: &Repo) -> Result<()> {
    for parcel in fs_err::read_dir(parcel_folder(repo)?)?.flatten() {
        let age = parcel.metadata().ok().and_then(|it| it.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age > Duration::from_hours(1)) {
            files::if_present(fs_err::remove_file(parcel.path()))?;
        }
    }
    Ok(())
}
