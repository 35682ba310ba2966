//! Versions of the project, each held as a commit of the repository and how it differs from that.
//! Only the difference is worked out again after an edit.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::cache::RadarCache;
use crate::error::Result;
use crate::git::{Checkout, CommitId, Delta, RepoPath};
use crate::sys::digest::Digest;

#[derive(Clone, Serialize, Deserialize)]
pub struct Version {
    pub commit: CommitId,
    pub delta: Delta,
}

/// A checkout's files as they are on disk.
#[derive(Serialize, Deserialize)]
pub struct Sketch {
    /// A commit that has them, for git to merge.
    pub commit: CommitId,
    /// `HEAD`, and what is uncommitted.
    pub version: Version,
}

impl Version {
    pub fn of(commit: &CommitId) -> Self {
        Self { commit: commit.clone(), delta: Delta::new() }
    }

    /// The same files, told as a difference from another commit.
    pub fn since(&self, cache: &RadarCache, base: &CommitId) -> Result<Self> {
        if *base == self.commit {
            return Ok(self.clone());
        }
        let mut delta: Delta = cache.remember(&("delta", base, &self.commit), || {
            cache.objects().delta(base, &self.commit)
        })?;
        for (path, later) in &self.delta {
            let sum = delta.remove(path).map_or(Some(later.clone()), |it| it.followed_by(later));
            delta.extend(sum.map(|sum| (path.clone(), sum)));
        }
        Ok(Self { commit: base.clone(), delta })
    }
}

impl Sketch {
    /// Reads the `dirty` files only if their `stats` are new.
    pub fn of(
        cache: &RadarCache,
        checkout: &Checkout,
        head: &CommitId,
        dirty: &BTreeSet<RepoPath>,
        stats: Digest,
    ) -> Result<Self> {
        if dirty.is_empty() {
            return Ok(Self::of_commit(head));
        }
        cache.remember(&("sketch", &checkout.id, head, stats.to_string()), || {
            let commit = cache.objects().snapshot_commit(checkout, head, dirty)?;
            let delta = cache.objects().delta(head, &commit)?;
            Ok(Self { commit, version: Version { commit: head.clone(), delta } })
        })
    }

    pub fn of_commit(commit: &CommitId) -> Self {
        Self { commit: commit.clone(), version: Version::of(commit) }
    }

    pub fn since(&self, cache: &RadarCache, base: &CommitId) -> Result<Version> {
        self.version.since(cache, base)
    }
}

pub fn merge_bases(cache: &RadarCache, one: &CommitId, other: &CommitId) -> Result<Vec<CommitId>> {
    if one == other {
        return Ok(vec![one.clone()]);
    }
    cache.remember(&("merge bases", one, other), || cache.objects().merge_bases(one, other))
}

pub fn exists(cache: &RadarCache, commit: &CommitId) -> Result<bool> {
    cache.remember(&("exists", commit), || Ok(cache.objects().tree_of(commit).is_ok()))
}
