//! Turns uncommitted work into commits that can be merged, in a temporary object store. The
//! repository is only read, and none of its hooks, filters or merge drivers runs.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::ops::Deref;
use std::path::Path;

use tempfile::TempDir;

use super::command::records;
use super::{Checkout, CommitId, Git, History, Repo, RepoPath, TreeId};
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
        let config = harmless_config(root, folder.path().join("no-hooks").into())?;
        let mut variables = vec![
            ("GIT_OBJECT_DIRECTORY".to_owned(), objects.into()),
            ("GIT_NO_LAZY_FETCH".to_owned(), "1".into()),
            ("GIT_CONFIG_COUNT".to_owned(), config.len().to_string().into()),
        ];
        for (number, (key, value)) in config.into_iter().enumerate() {
            variables.push((format!("GIT_CONFIG_KEY_{number}"), key.into()));
            variables.push((format!("GIT_CONFIG_VALUE_{number}"), value));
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
        let paths: Vec<&str> = files.iter().map(RepoPath::as_str).collect();
        let options = ["--add", "--remove", "--replace", "-z", "--stdin"];
        git("update-index").args(options).input(paths.join("\0")).run()?;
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
fn harmless_config(root: &Path, no_hooks: OsString) -> Result<Vec<(String, OsString)>> {
    let fixed = [
        ("core.fsmonitor", "false"),
        ("core.splitIndex", "false"),
        ("core.safecrlf", "false"),
        ("commit.gpgSign", "false"),
        ("user.name", "Huddle"),
        ("user.email", "huddle@localhost"),
    ];
    let mut config: Vec<_> = fixed.map(|(key, value)| (key.to_owned(), value.into())).into();
    config.push(("core.hooksPath".to_owned(), no_hooks));
    let programs = r"^filter\..*\.(clean|smudge|process|required)$|^merge\..*\.driver$";
    let keys = Git::new(root, "config").args(["-z", "--name-only", "--get-regexp", programs]);
    for key in records(&keys.ask()?.unwrap_or_default()) {
        // A driver might have resolved the conflict, so its stand-in reports none.
        let value = if key.starts_with("merge.") { "true" } else { "" };
        config.push((key, value.into()));
    }
    Ok(config)
}
