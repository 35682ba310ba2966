//! Finds the folder of a package that is part of the project, by the name that it is imported by.

use super::patterns::{best_match, glob_matches};
use crate::git::RepoPath;
use crate::radar::languages::{ProjectFiles, nearest_with};
use crate::radar::manifests::{EntryPoints, PACKAGE_JSON, PNPM_WORKSPACE};

/// The package's folder, and the subpath as `exports` has it: `.`, or `./format`.
pub fn locate(
    project: &dyn ProjectFiles,
    from: &RepoPath,
    specifier: &str,
) -> Option<(RepoPath, String)> {
    let slashes = usize::from(specifier.starts_with('@'));
    let end = specifier.match_indices('/').nth(slashes).map_or(specifier.len(), |(at, _)| at);
    let (name, rest) = specifier.split_at(end);
    Some((folder_of(project, from, name)?, format!(".{rest}")))
}

/// The files that `exports` or `imports` gives for a subpath, whatever the conditions.
pub fn targets(entry_points: &EntryPoints, subpath: &str) -> Vec<String> {
    let found = match entry_points {
        EntryPoints::Keyed(map) if map.keys().any(|key| key.starts_with(['.', '#'])) => {
            best_match(map, subpath)
        }
        whole => (subpath == ".").then_some((whole, "")),
    };
    let files = found.map(|(it, star)| it.files().iter().map(|it| it.replace('*', star)).collect());
    files.unwrap_or_default()
}

fn folder_of(project: &dyn ProjectFiles, from: &RepoPath, name: &str) -> Option<RepoPath> {
    let own = nearest_with(project, from, PACKAGE_JSON);
    // A package is looked for in the `node_modules` of each folder above.
    for folder in from.folders_above().collect::<Vec<_>>().into_iter().rev() {
        let path = folder.join(PACKAGE_JSON);
        if !project.has(&path) {
            continue;
        }
        let manifest = project.manifest(&path)?;
        let package = manifest.as_package()?;
        let is_itself = own.as_ref() == Some(&folder) && package.name.as_deref() == Some(name);
        if is_itself && package.exports.is_some() {
            return Some(folder);
        }
        let Some(requirement) = package.requirement(name) else { continue };
        return match requirement.split_once(':') {
            Some(("file" | "link" | "portal", path)) => folder.follow(path),
            Some(("workspace", path)) if path.starts_with('.') => folder.follow(path),
            Some(("workspace", range)) => {
                let alias = range.rsplit_once('@').map(|(alias, _)| alias);
                member(project, from, alias.unwrap_or(name), None)
            }
            Some(_) => None,
            None => member(project, from, name, Some(requirement)),
        };
    }
    member(project, from, name, None)
}

/// The one member of the workspace that has this name. With a `range`, only if it is sure to be
/// linked in place of a release.
fn member(
    project: &dyn ProjectFiles,
    from: &RepoPath,
    name: &str,
    range: Option<&str>,
) -> Option<RepoPath> {
    let folders: Vec<_> = from.folders_above().collect();
    let files =
        folders.iter().rev().flat_map(|it| [PNPM_WORKSPACE, PACKAGE_JSON].map(|f| it.join(f)));
    let mut manifests = files.filter_map(|file| Some((project.manifest(&file)?, file)));
    let (workspace, file) = manifests.find(|(manifest, _)| manifest.members().is_some())?;
    if range.is_some() && file.file_name() == PNPM_WORKSPACE {
        return None;
    }
    let (root, patterns) = (file.parent(), workspace.members()?);
    let is_member = |folder: &str| {
        let excludes =
            |it: &String| it.strip_prefix('!').is_some_and(|it| glob_matches(it, folder));
        patterns.iter().any(|it| glob_matches(it, folder)) && !patterns.iter().any(excludes)
    };
    let is_wanted = |file: &RepoPath| {
        let manifest = project.manifest(file)?;
        let package = manifest.as_package().filter(|it| it.name.as_deref() == Some(name))?;
        Some(range.is_none_or(|range| allows(range, package.version.as_deref().unwrap_or(""))))
    };
    let mut found = project.package_files();
    found.retain(|file| {
        file.parent().below(&root).is_some_and(is_member) && is_wanted(file) == Some(true)
    });
    if let [only] = found[..] { Some(only.parent()) } else { None }
}

/// True only for the plain ranges by which members ask for each other.
fn allows(range: &str, version: &str) -> bool {
    let numbers = |text: &str| -> Option<[u32; 3]> {
        text.split('.').map(|it| it.parse().ok()).collect::<Option<Vec<_>>>()?.try_into().ok()
    };
    let least = range.trim_start_matches(['^', '~', '>', '=']);
    if matches!(range, "*" | "") || least == version {
        return true;
    }
    let Some((least, version)) = numbers(least).zip(numbers(version)) else { return false };
    let fixed = match range.as_bytes()[0] {
        b'>' => 0,
        b'^' => least.iter().position(|number| *number != 0).map_or(3, |first| first + 1),
        b'~' => 2,
        _ => 3,
    };
    version > least && version[..fixed] == least[..fixed]
}
