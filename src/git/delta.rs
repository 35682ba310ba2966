//! How two trees differ, file by file, in a form that can be added up without git.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::command::records;
use super::{BlobId, CommitId, History, RepoPath, TreeId};
use crate::error::Result;
use crate::text;

const SUBMODULE_MODE: u32 = 0o160_000;
const REGULAR_MODES: std::ops::Range<u32> = 0o100_000..0o101_000;

/// The paths that differ. A moved file is there under both of its names.
pub type Delta = BTreeMap<RepoPath, FileChange>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    before: Option<Entry>,
    after: Option<Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Entry {
    mode: u32,
    object: BlobId,
}

impl FileChange {
    pub fn adds(&self) -> bool {
        self.before.is_none()
    }

    pub fn removes(&self) -> bool {
        self.after.is_none()
    }

    /// What the path holds afterwards, if it is a file or a link.
    pub fn blob(&self) -> Option<&BlobId> {
        self.after.as_ref().filter(|it| it.mode != SUBMODULE_MODE).map(|it| &it.object)
    }

    /// What the path holds afterwards, if it is a regular file.
    pub fn file(&self) -> Option<&BlobId> {
        self.after.as_ref().filter(|it| REGULAR_MODES.contains(&it.mode)).map(|it| &it.object)
    }

    /// What this change and the one after it come to. `None` if the second undoes the first.
    pub fn followed_by(self, next: &Self) -> Option<Self> {
        (self.before != next.after).then(|| Self { after: next.after.clone(), ..self })
    }
}

impl History {
    pub fn delta(&self, from: &CommitId, to: &CommitId) -> Result<Delta> {
        self.delta_to_tree(from, &TreeId(to.0.clone()))
    }

    pub fn delta_to_tree(&self, from: &CommitId, to: &TreeId) -> Result<Delta> {
        let raw = self.git("diff-tree").args(["-r", "-z", "--no-renames", &from.0, &to.0]).run()?;
        let records: Vec<String> = records(&raw).collect();
        let entry = |mode: &str, object: &str| {
            let mode = u32::from_str_radix(mode, 8).ok().filter(|mode| *mode != 0)?;
            Some(Entry { mode, object: BlobId(object.to_owned()) })
        };
        // `:<old mode> <new mode> <old id> <new id> <letter>`, and then the path.
        let change = |[about, path]: &[String; 2]| {
            let fields: Vec<&str> = about.trim_start_matches(':').split(' ').collect();
            let [old_mode, new_mode, old, new] = *fields.first_chunk()?;
            let (before, after) = (entry(old_mode, old), entry(new_mode, new));
            Some((RepoPath::from_git(path), FileChange { before, after }))
        };
        Ok(records.as_chunks().0.iter().filter_map(change).collect())
    }

    /// The commit's regular files.
    pub fn files_of_commit(&self, commit: &CommitId) -> Result<BTreeMap<RepoPath, BlobId>> {
        self.files(&TreeId(commit.0.clone()))
    }

    /// The newest commits that both descend from. There are several after criss-cross merges.
    pub fn merge_bases(&self, one: &CommitId, other: &CommitId) -> Result<Vec<CommitId>> {
        let listed = self.git("merge-base").args(["--all", &one.0, &other.0]).ask()?;
        let listed = text::decode(&listed.unwrap_or_default());
        Ok(listed.lines().map(|commit| CommitId(commit.to_owned())).collect())
    }
}
