//! The files that git's hooks need and git does not bring. A relative `core.hooksPath` is looked up in
//! each checkout, and where it is missing git skips every hook without a word.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::dependencies;
use crate::error::Result;
use crate::git::{Checkout, Location, RepoPath};
use crate::sys::files;
use crate::text;

/// How many scripts deep a hook is followed.
const MAX_DEPTH: usize = 3;
const MAX_SCRIPT_BYTES: usize = 64 << 10;
/// A folder with more is build output, of which a hook gets only the files that it names.
const MAX_HELPERS: usize = 200;

/// The files of `source` that are in its hooks folder and untracked, or git-ignored and named by a
/// hook. Dependencies are left out: those are the person's to allow, and a hook fails aloud without.
pub fn needed(source: &Checkout) -> Result<BTreeSet<Location>> {
    let folder = files::resolve_entry(&source.hooks_folder()?);
    let mut needed = BTreeSet::new();
    if let Some(own) = inside(source, &folder).filter(|folder| !folder.path.is_root()) {
        let pathspec = format!(":(literal){}", own.path.as_str());
        let untracked = source.at(RepoPath::default()).list(&["--others", "--", &pathspec])?;
        needed.extend(untracked.into_iter().filter(|(_, is_folder)| !is_folder).map(|it| it.0));
    }
    // Husky's hooks, in `.husky/_`, run those of the same name in the folder above.
    let above = folder.parent().filter(|_| folder.ends_with("_"));
    let mut scripts: Vec<PathBuf> = above.into_iter().chain([&*folder]).flat_map(entries).collect();
    scripts.retain(|script| script.extension().is_none_or(|it| it != "sample"));
    let mut named = BTreeSet::new();
    for _ in 0..MAX_DEPTH {
        let mut found: Vec<Location> = scripts.iter().flat_map(|it| named_by(it, source)).collect();
        found.retain(|place| named.insert(place.clone()));
        scripts = found.iter().map(Location::absolute).collect();
    }
    let paths = named.iter().flat_map(|place| [place.path.clone(), place.path.parent()]);
    let paths: BTreeSet<RepoPath> = paths.filter(|path| !path.is_root()).collect();
    for path in source.ignored(&paths)? {
        let place = source.absolute(&path);
        let all = ignore::WalkBuilder::new(place).standard_filters(false).build().flatten();
        let all: Vec<_> = all.filter(|it| !it.path().is_dir()).take(MAX_HELPERS + 1).collect();
        if all.len() <= MAX_HELPERS {
            needed.extend(all.iter().filter_map(|file| inside(source, file.path())));
        }
    }
    Ok(needed)
}

/// The places that a script's words may name, from the root or from its own folder. A variable or a
/// command at the start of a path is taken to stand for one of those.
fn named_by(script: &Path, source: &Checkout) -> Vec<Location> {
    let file = std::fs::File::open(script).ok().filter(|_| script.is_file());
    let content = file.and_then(|file| files::read_up_to(file, MAX_SCRIPT_BYTES).ok());
    let content = text::decode(&content.filter(|it| !it.contains(&0)).unwrap_or_default());
    let lines = content.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words = lines.flat_map(|line| line.split(|c: char| " \t\"'`;()<>|&=,}".contains(c)));
    let paths = words.filter_map(|word| {
        let (first, rest) = word.split_once('/')?;
        Some(if first.is_empty() || first.contains('$') { rest } else { word })
    });
    let folders = [script.parent().unwrap_or(script), &source.root];
    let is_in_dependencies = |place: &Location| {
        let mut folders = place.path.folders_above().chain([place.path.clone()]);
        folders.any(|folder| dependencies::are_in(&source.at(folder)))
    };
    paths
        .flat_map(|path| folders.map(|folder| folder.join(path)))
        .filter(|place| place.exists())
        .filter_map(|place| inside(source, &files::resolve_entry(&place)))
        .filter(|place| !is_in_dependencies(place))
        .collect()
}

/// The location of a path that is among a checkout's files, and not git's own.
fn inside(checkout: &Checkout, path: &Path) -> Option<Location> {
    checkout.locate(path).filter(|place| place.path.as_str().split('/').all(|name| name != ".git"))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
