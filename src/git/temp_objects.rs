//! Turns uncommitted work into commits that can be merged, in a temporary object store. The
//! repository is only read, and none of its hooks, filters or merge drivers runs.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::path::Path;

use tempfile::TempDir;

use super::command::{content_programs_off, fixed_programs_off, records};
use super::{Checkout, CommitId, History, Repo, RepoPath, TreeId};
use crate::error::Result;

pub struct TempObjectStore {
    history: History,
    folder: TempDir,
}

impl TempObjectStore {
    pub fn new(repo: &Repo, parent: &Path) -> Result<Self> {
        fs_err::create_dir_all(parent)?;
        let folder = tempfile::Builder::new().prefix("huddle-sketch-").tempdir_in(parent)?;
        let objects = folder.path().join("objects");
        fs_err::create_dir_all(objects.join("info"))?;
        let real_objects = repo.common_dir().join("objects").into_os_string();
        fs_err::write(objects.join("info/alternates"), real_objects.as_encoded_bytes())?;

        let root = &repo.here().root;
        let config = harmless_config(root)?;
        let mut variables = vec![
            ("GIT_OBJECT_DIRECTORY".to_owned(), objects.into()),
            ("GIT_NO_LAZY_FETCH".to_owned(), "1".into()),
            ("GIT_CONFIG_COUNT".to_owned(), config.len().to_string().into()),
        ];
        for (number, (key, value)) in config.into_iter().enumerate() {
            variables.push((format!("GIT_CONFIG_KEY_{number}"), key.into()));
            variables.push((format!("GIT_CONFIG_VALUE_{number}"), value.into()));
        }
        Ok(Self { history: History { folder: root.clone(), variables }, folder })
    }

    /// The files that differ from `HEAD`, or are new and not ignored.
    pub fn dirty(&self, checkout: &Checkout) -> Result<BTreeSet<RepoPath>> {
        let status = self
            .git_in(&checkout.root, "status")
            .args(["--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules"])
            .run()?;
        // A nested repository is listed as a folder.
        let files = records(&status).filter(|record| !record.ends_with('/'));
        Ok(files.filter_map(|record| record.get(3..).map(RepoPath::from_git)).collect())
    }

    /// A commit on top of `head` that has these files as they are on disk.
    pub fn snapshot_commit(
        &self,
        checkout: &Checkout,
        head: &CommitId,
        files: &BTreeSet<RepoPath>,
    ) -> Result<CommitId> {
        if files.is_empty() {
            return Ok(head.clone());
        }
        let index = self.folder.path().join("index");
        let git = |subcommand| {
            self.git_in(&checkout.root, subcommand).envs([("GIT_INDEX_FILE", index.as_os_str())])
        };
        git("read-tree").args([&head.0]).run()?;
        checkout.stage_with(|| git("update-index"), files.iter())?;
        self.commit(&TreeId(git("write-tree").line()?), &[head], "sketch")
    }
}

impl Deref for TempObjectStore {
    type Target = History;

    fn deref(&self) -> &History {
        &self.history
    }
}

/// Overrides each setting by which git would start another program, or write to the repository.
fn harmless_config(root: &Path) -> Result<Vec<(String, &'static str)>> {
    let own = [
        ("core.splitIndex", "false"),
        ("core.safecrlf", "false"),
        ("user.name", "Huddle"),
        ("user.email", "huddle@localhost"),
    ];
    let own = own.map(|(key, value)| (key.to_owned(), value));
    Ok([own.into(), fixed_programs_off(), content_programs_off(root)?].concat())
}
