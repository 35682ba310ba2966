//! Turns uncommitted work into commits that can be merged, in a temporary object store. The
//! repository is only read, and none of its hooks, filters or merge drivers runs.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::command::{content_programs_off, fixed_programs_off, records};
use super::index_copies::{IndexCopies, with_index};
use super::{Checkout, CommitId, Git, History, Repo, RepoPath};
use crate::error::Result;
use crate::sys::digest::Digest;

/// Every snapshot has this date, so that the same files make the same commit. It is later than any
/// parent's, as git's walks expect.
const SNAPSHOT_DATE: &str = "@4000000000 +0000";
/// The settings that can change what a file is stored as, or how two are merged.
const CONTENT_SETTINGS: &str = r"^(attr|core|diff|merge)\.";

pub struct TempObjectStore {
    history: History,
    folder: PathBuf,
    repo: Repo,
    /// Worth having only in a store that is kept.
    index_copies: Option<IndexCopies>,
    _removed_on_drop: Option<TempDir>,
}

impl TempObjectStore {
    /// A new store inside `parent`, which is removed with this value.
    pub fn new(repo: &Repo, parent: &Path) -> Result<Self> {
        fs_err::create_dir_all(parent)?;
        let folder = tempfile::Builder::new().prefix("huddle-sketch-").tempdir_in(parent)?;
        let store = Self::kept_in(repo, folder.path())?;
        Ok(Self { _removed_on_drop: Some(folder), index_copies: None, ..store })
    }

    /// A store that stays in `folder` until somebody removes it, for one process at a time. Its
    /// objects refer to the repository's, which git may prune meanwhile.
    pub fn kept_in(repo: &Repo, folder: &Path) -> Result<Self> {
        let objects = folder.join("objects");
        fs_err::create_dir_all(objects.join("info"))?;
        let real_objects = repo.common_dir().join("objects").into_os_string();
        fs_err::write(objects.join("info/alternates"), real_objects.as_encoded_bytes())?;

        let root = &repo.here().root;
        let config = harmless_config(root)?;
        let mut variables = vec![
            ("GIT_OBJECT_DIRECTORY".to_owned(), objects.into()),
            ("GIT_NO_LAZY_FETCH".to_owned(), "1".into()),
            ("GIT_AUTHOR_DATE".to_owned(), SNAPSHOT_DATE.into()),
            ("GIT_COMMITTER_DATE".to_owned(), SNAPSHOT_DATE.into()),
            ("GIT_CONFIG_COUNT".to_owned(), config.len().to_string().into()),
        ];
        for (number, (key, value)) in config.into_iter().enumerate() {
            variables.push((format!("GIT_CONFIG_KEY_{number}"), key.into()));
            variables.push((format!("GIT_CONFIG_VALUE_{number}"), value.into()));
        }
        Ok(Self {
            history: History { folder: root.clone(), variables },
            folder: folder.to_owned(),
            repo: repo.clone(),
            index_copies: Some(IndexCopies::open(repo, folder.join("indexes"))),
            _removed_on_drop: None,
        })
    }

    /// Changes with anything outside the commits and checkouts that bears on a snapshot or a merge.
    pub fn settings_digest(&self) -> Result<Digest> {
        let config = Git::new(&self.history.folder, "config");
        let config = config.args(["-z", "--get-regexp", CONTENT_SETTINGS]).ask()?;
        let files = ["info/attributes", "shallow"].map(|name| self.repo.common_dir().join(name));
        Ok(Digest::of(format!("{config:?}{:?}", files.map(|file| std::fs::read(file).ok()))))
    }

    /// Changes with the attributes by which these files are merged, which git reads from disk.
    pub fn attributes_digest<'a>(&self, paths: impl Iterator<Item = &'a RepoPath>) -> Digest {
        let folders: BTreeSet<_> = paths.flat_map(RepoPath::folders_above).collect();
        let read = |folder: &RepoPath| {
            std::fs::read(self.history.folder.join(folder.join(".gitattributes").to_os())).ok()
        };
        Digest::of(format!("{:?}", folders.iter().map(read).collect::<Vec<_>>()))
    }

    /// The files that differ from `HEAD`, or are new and not ignored.
    pub fn dirty(&self, checkout: &Checkout) -> Result<BTreeSet<RepoPath>> {
        let git = |subcommand| self.git_in(&checkout.root, subcommand);
        let options = ["--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules"];
        let by_copy = self.index_copies.as_ref().and_then(|copies| {
            let copy = copies.current(&self.repo, checkout, git("update-index")).ok()??;
            let status = with_index(git("status"), &copy).args(options).run();
            status.inspect_err(|_| copies.discard(checkout)).ok()
        });
        let status = by_copy.map_or_else(|| git("status").args(options).run(), Ok)?;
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
        let index = self.folder.join("index");
        let git = |subcommand| with_index(self.git_in(&checkout.root, subcommand), &index);
        git("read-tree").args([&head.0]).run()?;
        checkout.stage_with(|| git("update-index"), files.iter())?;
        let tree = git("write-tree").line()?;
        git("commit-tree").args(["-p", &head.0, "-m", "sketch", &tree]).line().map(CommitId)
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
