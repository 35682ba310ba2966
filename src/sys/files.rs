//! The file system: one canonical form for paths, and the one safe writer.

use std::io::{self, Read, Write as _};
use std::path::{Component, Path, PathBuf};

use crate::error::{Error, Result};

/// Marks the files that [`replace`] leaves behind when it is killed.
const SCRATCH_PREFIX: &str = ".huddle-tmp-";
/// As many symbolic links as Linux follows for one path.
const MAX_LINKS: u32 = 40;

/// Resolves `.`, `..` and symbolic links in an absolute path, whether or not it exists yet.
pub fn resolve(path: &Path) -> PathBuf {
    let mut links_left = MAX_LINKS;
    resolve_within(path, &mut links_left)
}

/// As [`resolve`], but a final symbolic link stands for itself, as it does for `rm` and `mv`.
pub fn resolve_entry(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(parent).join(name),
        _ => resolve(path),
    }
}

fn resolve_within(path: &Path, links_left: &mut u32) -> PathBuf {
    let existing = path.ancestors().find_map(|ancestor| {
        Some((dunce::canonicalize(ancestor).ok()?, path.strip_prefix(ancestor).ok()?))
    });
    let (mut resolved, missing) = existing.unwrap_or((PathBuf::new(), path));
    for component in missing.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            name => match std::fs::read_link(resolved.join(name)) {
                Ok(target) if *links_left > 0 => {
                    *links_left -= 1;
                    resolved = resolve_within(&resolved.join(target), links_left);
                }
                _ => resolved.push(name),
            },
        }
    }
    resolved
}

/// A symbolic link to a folder is only a link.
pub fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

/// Turns "there is no such file" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// Reads one byte more than `most` at the most: enough to see that a limit was passed.
pub fn read_up_to(source: impl Read, max: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take((max as u64).saturating_add(1)).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Swaps new content in by rename, so that a crash leaves the old file or the new one.
/// A symbolic link is written through, and the file keeps its permissions.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let path = resolve(path);
    let kept = if_present(fs_err::metadata(&path))?.map(|metadata| metadata.permissions());
    swap_in(&path, content, kept.as_ref())
}

/// As [`replace`], for a file that only its owner may read.
pub fn replace_private(path: &Path, content: &[u8]) -> Result<()> {
    replace_entry(path, content, 0o600)
}

/// Puts a file with this mode in the place of whatever has the name, even a symbolic link.
pub fn replace_entry(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    swap_in(path, content, permissions(mode).as_ref())
}

/// Puts a symbolic link in the place of whatever has the name.
pub fn replace_with_link(path: &Path, target: &[u8]) -> Result<()> {
    cfg_select! {
        unix => {
            let target: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(target);
            let folder = path.parent().unwrap_or(path);
            fs_err::create_dir_all(folder)?;
            let make = |link: &Path| fs_err::os::unix::fs::symlink(target, link);
            let link = tempfile::Builder::new().prefix(SCRATCH_PREFIX).make_in(folder, make)?;
            Ok(link.persist(path).map_err(io::Error::from)?)
        }
        // As git does where there are no links.
        _ => replace_entry(path, target, 0o644),
    }
}

fn swap_in(path: &Path, content: &[u8], exact: Option<&std::fs::Permissions>) -> Result<()> {
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        std::fs::create_dir_all(folder)?;
        let mut builder = tempfile::Builder::new();
        // The umask narrows these, as it does for any new file.
        if let Some(initial) = exact.cloned().or_else(|| permissions(0o666)) {
            builder.permissions(initial);
        }
        let mut scratch = builder.prefix(SCRATCH_PREFIX).tempfile_in(folder)?;
        scratch.write_all(content)?;
        if let Some(exact) = exact.cloned() {
            scratch.as_file().set_permissions(exact)?;
        }
        scratch.as_file().sync_all()?;
        scratch.persist(path)?;
        Ok(())
    };
    write().map_err(|error| {
        Error::new(format!("cannot write `{}`: {}", path.display(), error.kind()))
            .hint("check that its folder is writable and the disk has room, then try again")
            .cause(error)
    })
}

/// Removes what an interrupted [`replace`] left in a folder.
pub fn sweep_scratch(folder: &Path) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(SCRATCH_PREFIX) {
            drop(std::fs::remove_file(entry.path()));
        }
    }
}

/// Removes a folder that holds nothing but folders. It fails if there is a file, which it keeps.
pub fn remove_empty_folders(folder: &Path) -> io::Result<()> {
    for entry in fs_err::read_dir(folder)? {
        let path = entry?.path();
        if is_folder(&path) {
            remove_empty_folders(&path)?;
        }
    }
    fs_err::remove_dir(folder)
}

/// Makes a folder, and any above it, that only the owner can enter.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Unix permission bits, where the system has them.
#[cfg_attr(unix, expect(clippy::unnecessary_wraps))]
fn permissions(mode: u32) -> Option<std::fs::Permissions> {
    cfg_select! {
        unix => Some(std::os::unix::fs::PermissionsExt::from_mode(mode)),
        _ => { let _ = mode; None }
    }
}

/// A file's Unix permission bits, or the usual ones where the system has none.
pub fn mode(metadata: &std::fs::Metadata) -> u32 {
    cfg_select! {
        unix => std::os::unix::fs::MetadataExt::mode(metadata) & 0o777,
        _ => { let _ = metadata; 0o644 }
    }
}

/// When the file or its metadata last changed, since the epoch. No program can set this.
pub fn change_time(metadata: &std::fs::Metadata) -> Option<std::time::Duration> {
    cfg_select! {
        unix => {
            use std::os::unix::fs::MetadataExt as _;
            let (seconds, nanos) = (metadata.ctime().try_into(), metadata.ctime_nsec().try_into());
            Some(std::time::Duration::new(seconds.ok()?, nanos.ok()?))
        }
        _ => { let _ = metadata; None }
    }
}

/// Tells a file from another that has since taken its name. Windows lets none do that to an open
/// one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FileId(pub u64);

impl FileId {
    /// Opens nothing: closing a second handle on a SQLite file would drop this process's locks.
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::from)
    }
}

impl From<&std::fs::Metadata> for FileId {
    fn from(metadata: &std::fs::Metadata) -> Self {
        Self(cfg_select! {
            unix => std::os::unix::fs::MetadataExt::ino(metadata),
            _ => metadata.is_file().into(),
        })
    }
}

/// The regular files at or below a path, in order, but for git's own and those that git ignores.
pub fn walk(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    files_of(ignore::WalkBuilder::new(path).hidden(false).ignore(false))
}

/// As [`walk`], but as a shell's glob sees them: ignored files too, and no hidden ones.
pub fn walk_all(path: &Path, depth: Option<usize>) -> impl Iterator<Item = PathBuf> + use<> {
    files_of(ignore::WalkBuilder::new(path).standard_filters(false).hidden(true).max_depth(depth))
}

fn files_of(walk: &mut ignore::WalkBuilder) -> impl Iterator<Item = PathBuf> + use<> {
    walk.sort_by_file_name(Ord::cmp).filter_entry(|entry| entry.file_name() != ".git");
    walk.build()
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
        .map(ignore::DirEntry::into_path)
}

/// A path that a tool is about to change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TouchedPath {
    /// Writes content, through a symbolic link if it is one.
    Write(PathBuf),
    /// Removes or replaces the directory entry itself.
    Unlink(PathBuf),
}

impl TouchedPath {
    pub fn resolve(&self, cwd: &Path) -> PathBuf {
        match self {
            Self::Write(path) => resolve(&cwd.join(path)),
            Self::Unlink(path) => resolve_entry(&cwd.join(path)),
        }
    }
}
