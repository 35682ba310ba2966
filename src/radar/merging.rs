//! Merges two sketches. Git is asked only where their changes meet, and only when what meets is new.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::cache::RadarCache;
use super::languages::ProjectFiles as _;
use super::sources::Sources;
use super::versions::{self, Sketch, Version};
use crate::error::Result;
use crate::git::{CommitId, Delta, FileChange, RepoPath};

#[derive(Serialize, Deserialize)]
pub struct Merged {
    /// A file in conflict has markers in it.
    pub version: Version,
    pub conflicts: BTreeSet<RepoPath>,
    /// The files that are in the way of a folder.
    pub displaced: BTreeSet<RepoPath>,
}

/// `None` if the two have no commit in common.
pub fn merge(
    cache: &RadarCache,
    sources: &Sources<'_>,
    sketches: [&Sketch; 2],
) -> Result<Option<Merged>> {
    let [one, other] = sketches;
    let bases = versions::merge_bases(cache, &one.version.commit, &other.version.commit)?;
    let Some(base) = bases.first() else { return Ok(None) };
    let (ours, theirs) = (one.since(cache, base)?, other.since(cache, base)?);
    if bases.len() > 1 || may_move(sources, &ours, &theirs)? || may_move(sources, &theirs, &ours)? {
        let paths = ours.delta.keys().chain(theirs.delta.keys());
        let attributes = cache.objects().attributes_digest(paths).to_string();
        let question = ("merge", &one.commit, &other.commit, attributes);
        return cache.remember(&question, || ask_git(cache, base, sketches)).map(Some);
    }

    // Each file stays where it is, so each is merged by itself.
    let shared: Vec<_> = (ours.delta.iter())
        .filter_map(|(path, change)| Some((path, change, theirs.delta.get(path)?)))
        .filter(|(_, ours, theirs)| ours != theirs)
        .collect();
    let paths: BTreeSet<&RepoPath> = shared.iter().map(|(path, ..)| *path).collect();
    let (mut delta, conflicts) = if shared.is_empty() {
        (Delta::new(), BTreeSet::new())
    } else {
        let attributes = cache.objects().attributes_digest(paths.iter().copied()).to_string();
        cache.remember(&("merge of files", &shared, attributes), || {
            let Merged { mut version, conflicts, .. } = ask_git(cache, base, sketches)?;
            version.delta.retain(|path, _| paths.contains(path));
            Ok((version.delta, conflicts))
        })?
    };
    let apart = ours.delta.iter().chain(&theirs.delta).filter(|(path, _)| !paths.contains(path));
    delta.extend(apart.map(|(path, change)| (path.clone(), change.clone())));
    let version = Version { commit: base.clone(), delta };
    Ok(Some(Merged { version, conflicts, displaced: BTreeSet::new() }))
}

/// Whether a merge might give a file of the other's a new path, because of what `one` has done.
fn may_move(sources: &Sources<'_>, one: &Version, other: &Version) -> Result<bool> {
    // It may have renamed a file that the other has changed, or made a link of it.
    let is_replaced = |(path, change): (_, &FileChange)| {
        change.file().is_none() && other.delta.contains_key(path)
    };
    let is_in_the_way =
        |path: &RepoPath| path.folders_above().any(|folder| one.delta.contains_key(&folder));
    if one.delta.iter().any(is_replaced) || other.delta.keys().any(is_in_the_way) {
        return Ok(true);
    }
    // It may have renamed a folder that the other has added to.
    let folders = |version: &Version, is_wanted: fn(&FileChange) -> bool| -> BTreeSet<RepoPath> {
        let paths = version.delta.iter().filter(|(_, change)| is_wanted(change));
        paths.flat_map(|(path, _)| path.folders_above().skip(1)).collect()
    };
    let contested = &folders(one, FileChange::removes) & &folders(other, FileChange::adds);
    if contested.is_empty() {
        return Ok(false);
    }
    let tree = sources.tree(one)?;
    Ok(contested.iter().any(|folder| !tree.has_folder(folder)))
}

fn ask_git(cache: &RadarCache, base: &CommitId, [one, other]: [&Sketch; 2]) -> Result<Merged> {
    let merge = cache.objects().merge(&one.commit, &other.commit)?;
    let delta = cache.objects().delta_to_tree(base, &merge.tree)?;
    let (mut conflicts, mut displaced) = (BTreeSet::new(), BTreeSet::new());
    for path in merge.conflicts {
        // Git sets aside, as `path~commit`, a file that is in the way.
        match path.as_str().rsplit_once('~') {
            Some((path, side)) if side == one.commit.0 || side == other.commit.0 => {
                displaced.insert(RepoPath::from_git(path))
            }
            _ => conflicts.insert(path),
        };
    }
    Ok(Merged { version: Version { commit: base.clone(), delta }, conflicts, displaced })
}
