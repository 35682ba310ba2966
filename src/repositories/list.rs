//! The list of connected repositories, in the user's data folder.
//!
//! Each entry is a file of its own, named for the repository's git directory and holding the path of
//! its leading checkout. So two writers never meet, and need no lock.

use std::path::{Path, PathBuf};

use crate::connect;
use crate::error::Result;
use crate::git::Repo;
use crate::settings::Environment;
use crate::sys::{files, path_text};

/// The listed repositories that are still where they were, in order of path.
pub fn read(environment: &Environment) -> Result<Vec<Repo>> {
    let entries = entries(&folder(environment)?)?;
    let mut repos: Vec<Repo> = entries.iter().filter_map(|entry| follow(entry)).collect();
    repos.sort_by(|a, b| a.here().root.cmp(&b.here().root));
    Ok(repos)
}

pub fn add(repo: &Repo, environment: &Environment) -> Result<()> {
    let folder = folder(environment)?;
    let root = repo.leading_checkout().root;
    let write = || {
        files::create_private_folder(&folder)?;
        files::replace_private(&folder.join(repo.key()), root.as_os_str().as_encoded_bytes())
    };
    // Another repository's `disconnect` may remove the folder just as it has been made.
    write().or_else(|_| write())?;
    drop_stale(&folder)
}

/// Lists a connected repository that has been moved or cloned, or that an earlier release
/// connected. For one that is listed, it only reads the entry. A failure is left for the next use.
pub fn add_if_missing(repo: &Repo, environment: &Environment) {
    let Ok(folder) = folder(environment) else { return };
    if follow(&folder.join(repo.key())).is_none()
        && repo.room_dir().exists()
        && connect::connected(repo).is_ok_and(|agents| !agents.is_empty())
    {
        drop(add(repo, environment));
    }
}

/// The last entry takes the list's folder with it, and the data folder if that is then empty.
pub fn remove(repo: &Repo, environment: &Environment) -> Result<()> {
    let Ok(folder) = folder(environment) else { return Ok(()) };
    files::if_present(fs_err::remove_file(folder.join(repo.key())))?;
    drop_stale(&folder)?;
    drop(folder.ancestors().take(2).try_for_each(std::fs::remove_dir));
    Ok(())
}

/// Reading leaves these alone, since a disk that is not mounted may come back.
fn drop_stale(folder: &Path) -> Result<()> {
    for entry in entries(folder)?.iter().filter(|entry| follow(entry).is_none()) {
        drop(std::fs::remove_file(entry));
    }
    Ok(())
}

/// The repository of an entry, unless it has been moved, deleted or cloned afresh.
fn follow(entry: &Path) -> Option<Repo> {
    let root = path_text::to_os(&path_text::from_bytes(&std::fs::read(entry).ok()?));
    let repo = Repo::at(Path::new(&root))?;
    (entry.ends_with(repo.key()) && repo.room_dir().exists()).then_some(repo)
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listing = files::if_present(fs_err::read_dir(folder))?.into_iter().flatten().flatten();
    // A hidden file is an entry that is still being written.
    let is_entry = |file: &fs_err::DirEntry| !file.file_name().to_string_lossy().starts_with('.');
    Ok(listing.filter(is_entry).map(|file| file.path()).collect())
}

fn folder(environment: &Environment) -> Result<PathBuf> {
    Ok(environment.data_folder()?.join("repositories"))
}
