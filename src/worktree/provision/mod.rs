//! What a checkout needs in order to run and git does not bring: installed dependencies, copies
//! of ignored files, links to ignored folders, and generated hooks.

pub mod dependencies;
pub mod hooks;
pub mod replica;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rusqlite::params;

use crate::error::{Error, Result};
use crate::git::{Checkout, Location, Repo, RepoPath};
use crate::ids::WorktreeName;
use crate::journal::FileStat;
use crate::store::{Db, Tx};
use crate::sys::files;
use crate::sys::path_text;

pub const INCLUDE_FILE: &str = ".worktreeinclude";

const LIST_IGNORED: &[&str] = &["--others", "--ignored", "--exclude-standard", "--directory"];

/// How far down a workspace's packages are: `node_modules/@scope/name`.
const WORKSPACE_DEPTH: usize = 2;

/// Folders that tools fill and fill again, so that nothing in them is anybody's work.
const CACHES: &[&str] = &[
    "node_modules",
    "__pycache__",
    ".venv",
    ".tox",
    ".gradle",
    ".next",
    ".nuxt",
    ".turbo",
    ".parcel-cache",
    ".svelte-kit",
];

/// Gives `checkout` the git-ignored dependencies and dotfiles that `source` has now, or only the
/// dotfiles if its own `are_installed`. It is for a checkout in which nobody works.
pub fn borrow_dependencies(
    source: &Checkout,
    checkout: &Checkout,
    are_installed: bool,
) -> Result<()> {
    for (entry, is_folder) in source.at(RepoPath::default()).list(LIST_IGNORED)? {
        let (name, place) = (entry.path.file_name(), checkout.absolute(&entry.path));
        let is_dependencies = dependencies::are_in(&entry) && !are_installed;
        if !(is_dependencies || !is_folder && name.starts_with('.'))
            || files::resolve_entry(&place) != place
        {
            continue;
        }
        files::if_present(if files::is_folder(&place) {
            fs_err::remove_dir_all(&place)
        } else {
            fs_err::remove_file(&place)
        })?;
        if !is_dependencies {
            copy(&entry, checkout)?;
            continue;
        }
        // Entry by entry: git would not ignore a link as it does a folder, and an install empties it.
        fs_err::create_dir_all(&place)?;
        let way_back = way_back(&entry, checkout);
        for inner in fs_err::read_dir(entry.absolute())? {
            let (inner, own) = inner.map(|it| (it.path(), place.join(it.file_name())))?;
            match way_back(&inner) {
                Some(package) => mirror(&package, &own, &way_back, 0)?,
                None => mirror(&inner, &own, &way_back, WORKSPACE_DEPTH - 1)?,
            }
        }
    }
    Ok(())
}

/// What git ignores in a checkout and in its submodules, without looking into an ignored folder.
pub fn ignored_entries(checkout: &Checkout) -> Result<Vec<Location>> {
    let submodules = Repo::at(&checkout.root).map(|repo| repo.nest(checkout).filled());
    let submodules = submodules.transpose()?.into_iter().flatten().map(|nest| nest.path);
    let mut entries = Vec::new();
    for root in std::iter::once(RepoPath::default()).chain(submodules) {
        entries.extend(checkout.at(root).list(LIST_IGNORED)?.into_iter().map(|(entry, _)| entry));
    }
    Ok(entries)
}

/// Whether a file holds a project's local variables, as `.env` and `.env.local` do.
pub fn is_env_file(file: &Location) -> bool {
    let name = file.path.file_name();
    (matches!(name, ".env" | ".envrc" | ".dev.vars") || name.starts_with(".env."))
        && file.absolute().is_file()
}

/// The git-ignored files of `source` that its `.worktreeinclude` matches.
pub fn included(source: &Checkout) -> Result<Vec<Location>> {
    let Some(patterns) = files::if_present(fs_err::read(source.root.join(INCLUDE_FILE)))? else {
        return Ok(Vec::new());
    };
    // Git reads neither UTF-16 nor a lone CR.
    let plain = tempfile::NamedTempFile::new()?;
    fs_err::write(plain.path(), crate::text::plain(&crate::text::decode(&patterns)))?;
    let exclude = format!("--exclude-from={}", plain.path().display());
    let matched = source.at(RepoPath::default()).list(&["--others", "--ignored", &exclude])?;
    let mut files: Vec<Location> =
        matched.into_iter().filter(|(_, is_folder)| !is_folder).map(|(file, _)| file).collect();
    // Any other would be committed by mistake.
    let ignored = source.ignored(files.iter().map(|file| &file.path))?;
    files.retain(|file| ignored.contains(&file.path));
    Ok(files)
}

/// Copies a file to the same place in `checkout`, unless something is there. Says if it did.
pub fn copy(file: &Location, checkout: &Checkout) -> Result<bool> {
    let Some(copy) = vacant(checkout, &file.path)? else { return Ok(false) };
    match std::fs::read_link(file.absolute()) {
        Ok(target) => files::replace_with_link(&copy, target.as_os_str().as_encoded_bytes())?,
        Err(_) => drop(reflink_copy::reflink_or_copy(file.absolute(), &copy).map_err(|error| {
            Error::new(format!("cannot copy `{}` into the worktree: {error}", file.path))
                .hint(format!("make it readable, or take it out of {INCLUDE_FILE}"))
        })?),
    }
    Ok(true)
}

/// Shares a folder with `checkout` through a link at the same place, unless something is there. Says if it did.
pub fn link(folder: &Location, checkout: &Checkout) -> Result<bool> {
    let Some(place) = vacant(checkout, &folder.path)? else { return Ok(false) };
    mirror(&folder.absolute(), &place, &way_back(folder, checkout), WORKSPACE_DEPTH)?;
    Ok(true)
}

/// For an entry of `folder` that is a link back into its own checkout, the same place in `checkout`.
fn way_back<'a>(
    folder: &'a Location,
    checkout: &'a Checkout,
) -> impl Fn(&Path) -> Option<PathBuf> + 'a {
    let source = files::resolve(&folder.absolute());
    move |entry| {
        let target = files::resolve(entry.is_symlink().then_some(entry)?);
        let inside = target.strip_prefix(&folder.checkout.root).ok()?;
        (!target.starts_with(&source)).then(|| checkout.root.join(inside))
    }
}

/// A workspace's own packages are links out of `node_modules`, back into the checkout. Through one
/// link to the whole, the main checkout's code would run; so such a folder is linked entry by entry.
fn mirror(
    source: &Path,
    place: &Path,
    way_back: &dyn Fn(&Path) -> Option<PathBuf>,
    depth: usize,
) -> Result<()> {
    let entries = |folder: &Path| {
        let listed = std::fs::read_dir(folder).into_iter().flatten().flatten();
        listed.map(|entry| entry.path()).collect::<Vec<_>>()
    };
    let mut below = vec![source.to_owned()];
    let leads_back = (0..depth).any(|_| {
        below = below.iter().flat_map(|folder| entries(folder)).collect();
        let found = below.iter().any(|entry| way_back(entry).is_some());
        below.retain(|entry| files::is_folder(entry));
        found
    });
    if !leads_back {
        return Ok(cfg_select! {
            windows => fs_err::os::windows::fs::symlink_dir(source, place),
            _ => fs_err::os::unix::fs::symlink(source, place),
        }?);
    }
    fs_err::create_dir(place)?;
    entries(source).into_iter().try_for_each(|entry| {
        let inner = place.join(entry.file_name().unwrap_or_default());
        match way_back(&entry) {
            Some(own) => mirror(&own, &inner, way_back, 0),
            None => mirror(&entry, &inner, way_back, depth - 1),
        }
    })
}

/// Takes away what [`link`] made, and nothing that it leads to.
pub fn unlink(place: &Location) -> Result<()> {
    let mut pending = vec![place.absolute()];
    let mut folders = Vec::new();
    while let Some(path) = pending.pop() {
        if path.is_symlink() {
            fs_err::remove_file(&path).or_else(|_| fs_err::remove_dir(&path))?;
        } else if let Ok(entries) = std::fs::read_dir(&path) {
            let inner: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
            // A folder with a file in it has been filled by something else.
            if inner.iter().all(|entry| entry.is_symlink() || entry.is_dir()) {
                pending.extend(inner);
                folders.push(path);
            }
        }
    }
    folders.iter().rev().for_each(|folder| drop(std::fs::remove_dir(folder)));
    Ok(())
}

/// Takes away the links by which `checkout` uses this very folder, as earlier versions made them for
/// dependencies. An install would write through those.
pub fn cut_link_to(folder: &Location, checkout: &Checkout) -> Result<()> {
    let (place, original) = (checkout.at(folder.path.clone()), files::resolve(&folder.absolute()));
    let own = place.absolute();
    let entries = std::fs::read_dir(&own).into_iter().flatten().flatten().map(|entry| entry.path());
    let leads_there =
        |link: PathBuf| link.is_symlink() && files::resolve(&link).starts_with(&original);
    let is_own = files::resolve_entry(&own) == own && *checkout != folder.checkout;
    if is_own && std::iter::once(own).chain(entries).any(leads_there) {
        unlink(&place)?;
    }
    Ok(())
}

/// Whether a command looks as if it installs dependencies, which through a link would empty and
/// refill the main checkout's.
pub fn installs(command: &str) -> bool {
    let mut words = command.split(|c: char| !c.is_alphanumeric());
    words.any(|word| matches!(word, "install" | "i" | "ci" | "sync" | "yarn" | "venv"))
}

/// The place for `path` with its folders made, if it is free and no link leads it elsewhere.
pub fn vacant(checkout: &Checkout, path: &RepoPath) -> Result<Option<PathBuf>> {
    let place = checkout.at(path.clone()).absolute();
    if place.symlink_metadata().is_ok() || files::resolve(&place) != place {
        return Ok(None);
    }
    place.parent().map(fs_err::create_dir_all).transpose()?;
    Ok(Some(place))
}

/// The checkout's git-ignored files, outside caches. A link holds nothing, so it is left out.
pub fn ignored_files(checkout: &Checkout) -> Result<HashMap<RepoPath, FileStat>> {
    let mut pending = ignored_entries(checkout)?;
    // Git lists what is inside a cache that is ignored only by a `.gitignore` of its own.
    let is_in_cache = |entry: &Location| {
        entry.path.folders_above().any(|it| !it.is_root() && is_marked_as_cache(&checkout.at(it)))
    };
    pending.retain(|entry| !is_in_cache(entry));
    let mut found = HashMap::new();
    while let Some(entry) = pending.pop() {
        let path = entry.absolute();
        if files::is_folder(&path) && !is_cache(&entry) {
            for inner in fs_err::read_dir(path)? {
                pending.push(checkout.at(entry.path.join(&path_text::from_os(inner?.file_name()))));
            }
        } else if path.is_file() && !path.is_symlink() {
            found.insert(entry.path.clone(), FileStat::of(&entry));
        }
    }
    Ok(found)
}

/// The folder of dependencies or build output that a file is in.
pub fn cache_around(file: &Location) -> Option<RepoPath> {
    file.path.folders_above().find(|folder| is_cache(&file.checkout.at(folder.clone())))
}

fn is_cache(folder: &Location) -> bool {
    CACHES.contains(&folder.path.file_name()) || is_marked_as_cache(folder)
}

fn is_marked_as_cache(folder: &Location) -> bool {
    ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|sign| folder.absolute().join(sign).exists())
}

/// The ignored files that a worktree was given, as they were then.
pub fn given(db: &Db, worktree: &WorktreeName) -> Result<HashMap<RepoPath, FileStat>> {
    let sql = "SELECT path, stamp FROM furnishings WHERE worktree = ?";
    Ok(db.rows(sql, [worktree], |row| row.try_into())?.into_iter().collect())
}

pub fn record(tx: &Tx<'_>, worktree: &WorktreeName, path: &RepoPath, stat: FileStat) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO furnishings (worktree, path, stamp) VALUES (?, ?, ?)";
    tx.execute(sql, params![worktree, path, stat]).map(drop)
}
