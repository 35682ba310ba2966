//! What `connect` has changed, with a backup of each file as it was.
//!
//! These are plain files beside the database, so that `disconnect` works when that is broken.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::agents::{Content, WiringScope};
use crate::error::{Error, Result};
use crate::git::{CheckoutId, Location, Repo, RepoPath};
use crate::sys::digest::Digest;
use crate::sys::files;

/// Every file that holds Huddle's wiring in this clone, and what it held before.
///
/// The first `connect` creates it, and the last `disconnect` deletes it with its backups. Only
/// [`super::Plan::apply`] saves it, and does so before it touches any config, so a crash never
/// leaves wiring that the ledger does not list. It has at most one entry for each file.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// The connected agents, by id.
    pub agents: BTreeMap<String, Connection>,
    pub files: Vec<LedgerEntry>,
    /// Folders that were made for the files, and go when they are empty again.
    pub folders: BTreeSet<FileAddress>,
    /// Symbolic links in attached worktrees. Each needs an exclude of its own, because a pattern
    /// such as `node_modules/` matches only real folders.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub links: BTreeSet<FileAddress>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Connection {
    pub scope: WiringScope,
    /// See [`crate::agents::Wiring::external_records`].
    #[serde(rename = "own_records")]
    pub external_records: Option<String>,
    /// How the wiring names the `huddle` binary.
    #[serde(default)]
    pub program: String,
    /// See [`crate::agents::Wiring::generated_files`].
    #[serde(rename = "litter", default, skip_serializing_if = "Vec::is_empty")]
    pub generated_files: Vec<RepoPath>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct LedgerEntry {
    #[serde(rename = "spot")]
    pub address: FileAddress,
    /// The agents that need it. Git's exclude file serves all, and names none.
    pub agents: BTreeSet<String>,
    pub content: Content,
    /// The file without Huddle's entries, or `None` if there was no file.
    pub original: Option<Fingerprint>,
    /// Every version of the file that `connect` has written over that original. A file that matches
    /// one has not been edited since, so its backup can simply be restored.
    pub written: BTreeSet<Fingerprint>,
}

/// A file's address, which still holds after the repository has been moved or copied.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileAddress {
    Checkout { id: CheckoutId, path: RepoPath },
    GitDir { path: RepoPath },
}

/// A digest of a file's content, which is also the name of its backup.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fingerprint(String);

impl Ledger {
    pub fn load(repo: &Repo) -> Result<Self> {
        let path = ledger_file(repo);
        let Some(bytes) = files::if_present(fs_err::read(&path))? else {
            return Ok(Self::default());
        };
        serde_json::from_slice(&bytes).map_err(|error| {
            Error::new(format!("cannot read `{}`: {error}", path.display()))
                .detail("no files were changed")
                .hint(
                    "delete that file and try again; `huddle disconnect` then removes \
                    Huddle's entries by name",
                )
        })
    }

    /// Saves the ledger. An empty one takes its folder and the backups with it.
    pub fn save(&self, repo: &Repo) -> Result<()> {
        if self.files.is_empty() && self.agents.is_empty() {
            files::if_present(fs_err::remove_dir_all(folder(repo)))?;
            // Removes the room's folder only if it is empty.
            drop(std::fs::remove_dir(repo.room_dir()));
            return Ok(());
        }
        files::create_private_folder(&folder(repo))?;
        files::replace_private(&ledger_file(repo), &serde_json::to_vec_pretty(self)?)
    }

    /// The files to keep out of git: those of the agents that were connected without `--shared`.
    pub fn excluded(&self) -> impl Iterator<Item = &FileAddress> {
        let is_local = |agent: &String| {
            self.agents.get(agent).is_some_and(|connection| connection.scope == WiringScope::Local)
        };
        self.files
            .iter()
            .filter(move |entry| entry.agents.iter().any(is_local))
            .map(|entry| &entry.address)
    }

    pub fn generated_files(&self) -> impl Iterator<Item = &RepoPath> {
        self.agents.values().flat_map(|connection| &connection.generated_files)
    }

    pub fn entry(&self, address: &FileAddress) -> Option<&LedgerEntry> {
        self.files.iter().find(|entry| entry.address == *address)
    }
}

impl LedgerEntry {
    /// For entries that the ledger does not know of, and so has no backup for.
    pub fn assumed(address: FileAddress, content: Content) -> Self {
        Self { address, agents: BTreeSet::new(), content, original: None, written: BTreeSet::new() }
    }
}

impl Fingerprint {
    pub fn of(text: &str) -> Self {
        Self(Digest::of(text).short())
    }

    /// The backup with this content, unless it has been lost or damaged.
    pub fn backup(&self, repo: &Repo) -> Option<String> {
        std::fs::read_to_string(self.backup_file(repo)).ok().filter(|text| Self::of(text) == *self)
    }

    fn backup_file(&self, repo: &Repo) -> PathBuf {
        folder(repo).join("backups").join(&self.0)
    }
}

/// Configs can hold credentials, so only the owner may read a backup.
pub fn back_up(repo: &Repo, text: &str) -> Result<()> {
    files::create_private_folder(&folder(repo).join("backups"))?;
    files::replace_private(&Fingerprint::of(text).backup_file(repo), text.as_bytes())
}

impl FileAddress {
    pub fn of(location: &Location) -> Self {
        Self::Checkout { id: location.checkout.id.clone(), path: location.path.clone() }
    }

    pub fn in_git_dir(path: &str) -> Self {
        Self::GitDir { path: RepoPath::from_git(path) }
    }

    /// Where the file is now, unless its checkout has been removed.
    pub fn path(&self, repo: &Repo) -> Option<PathBuf> {
        match self {
            Self::Checkout { .. } => Some(self.location(repo)?.absolute()),
            Self::GitDir { path } => Some(repo.common_dir().join(path.as_str())),
        }
    }

    pub fn checkout(&self) -> Option<&CheckoutId> {
        match self {
            Self::Checkout { id, .. } => Some(id),
            Self::GitDir { .. } => None,
        }
    }

    pub fn location(&self, repo: &Repo) -> Option<Location> {
        let Self::Checkout { id, path } = self else { return None };
        Some(repo.checkout(id)?.at(path.clone()))
    }

    pub fn folders_above(&self) -> impl Iterator<Item = Self> {
        let (Self::Checkout { path, .. } | Self::GitDir { path }) = self;
        path.folders_above().skip(1).map(move |path| match self {
            Self::Checkout { id, .. } => Self::Checkout { id: id.clone(), path },
            Self::GitDir { .. } => Self::GitDir { path },
        })
    }
}

fn folder(repo: &Repo) -> PathBuf {
    repo.room_dir().join("connect")
}

fn ledger_file(repo: &Repo) -> PathBuf {
    folder(repo).join("ledger.json")
}
