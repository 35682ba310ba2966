//! Finds a repository and its checkouts by reading git's own files. Spawning git for this would
//! double the cost of a hook.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Case, RepoPath};
use crate::error::{Error, ErrorKind, Result};
use crate::sys::digest::Digest;
use crate::sys::files;
use crate::sys::sql::sql_newtype;

/// The worktree in which landings are tested. Nobody works there, so it is never listed.
pub const SCRATCH_NAME: &str = "huddle-landing";

/// A repository, as seen from one of its checkouts.
#[derive(Clone, Debug)]
pub struct Repo {
    common_dir: PathBuf,
    here: Checkout,
}

/// A working tree: the main one, or a linked worktree.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Checkout {
    pub id: CheckoutId,
    pub root: PathBuf,
}

/// Git's name for a linked worktree, or empty for the main checkout. It outlasts a move.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CheckoutId(String);
sql_newtype!(CheckoutId);

/// A path in a particular checkout.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub checkout: Checkout,
    pub path: RepoPath,
}

impl Repo {
    /// Finds the repository whose checkout holds `folder`.
    pub fn discover(folder: &Path) -> Result<Self> {
        let folder = files::resolve(folder);
        let Some(repo) = folder.ancestors().find_map(Self::at) else {
            return Err(Error::new(format!("`{}` is not in a git repository", folder.display()))
                .kind(ErrorKind::NoRepository)
                .hint("go to your project's folder, or run `git init` here"));
        };
        if repo.here.id.is_main() && repo.is_bare() {
            return Err(Error::new("this is a bare repository, which has no files to share")
                .hint("go to one of its worktrees, or make one with `git worktree add`"));
        }
        Ok(repo)
    }

    /// The repository that has a checkout exactly at `root`.
    pub fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        let git_dir = if dot_git.metadata().ok()?.is_dir() {
            files::resolve(&dot_git)
        } else {
            files::resolve(&root.join(first_line(&dot_git)?.strip_prefix("gitdir: ")?))
        };
        if !git_dir.join("HEAD").exists() {
            return None;
        }
        let (common_dir, id) = match first_line(&git_dir.join("commondir")) {
            Some(common) => (files::resolve(&git_dir.join(common)), CheckoutId::of(&git_dir)?),
            None => (git_dir, CheckoutId::default()),
        };
        Some(Self { common_dir, here: Checkout { id, root: root.to_owned() } })
    }

    /// The checkout that the repository was found from.
    pub fn here(&self) -> &Checkout {
        &self.here
    }

    /// The git directory that all checkouts share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// Tells it from the person's other repositories, in their data folder.
    pub fn key(&self) -> String {
        Digest::of(self.common_dir().as_os_str().as_encoded_bytes()).short()
    }

    /// Where Huddle keeps everything. Neither `git clean` nor `git add` reaches it.
    pub fn room_dir(&self) -> PathBuf {
        self.common_dir.join("huddle")
    }

    pub fn case(&self) -> Case {
        if self.here.root.join(".GIT").exists() { Case::Folded } else { Case::Exact }
    }

    /// The checkout that is not a linked worktree. A bare repository has none.
    pub fn main_checkout(&self) -> Option<Checkout> {
        if self.here.id.is_main() {
            return Some(self.here.clone());
        }
        let beside = self.own_checkout_at(self.common_dir.parent()?)?;
        (beside.id.is_main() && !self.is_bare()).then_some(beside)
    }

    /// The main checkout, or failing that the worktree that has the default branch.
    pub fn leading_checkout(&self) -> Checkout {
        self.main_checkout().unwrap_or_else(|| {
            let default_head = first_line(&self.common_dir.join("HEAD"));
            let head = |checkout: &Checkout| first_line(&self.git_dir(&checkout.id).join("HEAD"));
            let leading =
                self.checkouts().into_iter().min_by_key(|checkout| head(checkout) != default_head);
            leading.unwrap_or_else(|| self.here.clone())
        })
    }

    /// Every checkout that is on disk, the main one first.
    pub fn checkouts(&self) -> Vec<Checkout> {
        let entries =
            std::fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        let linked = entries.filter_map(|entry| self.checkout(&CheckoutId::of(&entry.path())?));
        let mut checkouts: Vec<Checkout> = self.main_checkout().into_iter().chain(linked).collect();
        checkouts.retain(|checkout| !checkout.id.0.starts_with(SCRATCH_NAME));
        checkouts.sort();
        checkouts
    }

    /// The checkout with this id, unless it has been removed.
    pub fn checkout(&self, id: &CheckoutId) -> Option<Checkout> {
        if *id == self.here.id {
            return Some(self.here.clone());
        }
        if id.is_main() {
            return self.main_checkout();
        }
        let git_dir = self.git_dir(id);
        let dot_git = git_dir.join(first_line(&git_dir.join("gitdir"))?);
        self.own_checkout_at(&files::resolve(dot_git.parent()?))
    }

    /// Places a resolved path in the innermost of this repository's checkouts that holds it.
    /// Paths elsewhere, and git's own files, have no location.
    pub fn locate(&self, resolved: &Path) -> Option<Location> {
        let checkout = resolved.ancestors().find_map(|folder| self.own_checkout_at(folder))?;
        let relative = resolved.strip_prefix(&checkout.root).ok()?;
        let is_gits = resolved.starts_with(&self.common_dir)
            && !checkout.root.starts_with(&self.common_dir)
            || relative.iter().any(|name| name == ".git");
        (!is_gits).then(|| Location { path: RepoPath::from_relative(relative), checkout })
    }

    /// As [`Self::locate`], for a path that somebody `named`.
    pub fn require_location(&self, resolved: &Path, named: &str) -> Result<Location> {
        self.locate(resolved).ok_or_else(|| {
            Error::new(format!("`{named}` is outside this repository's files"))
                .hint(format!("name a path under `{}`", self.here.root.display()))
        })
    }

    /// This repository's checkout whose root is exactly this resolved path.
    pub fn own_checkout_at(&self, root: &Path) -> Option<Checkout> {
        if root == self.here.root {
            return Some(self.here.clone());
        }
        Self::at(root).filter(|other| other.common_dir == self.common_dir).map(|other| other.here)
    }

    /// The folder in which git keeps a checkout's `HEAD` and index.
    pub fn git_dir(&self, id: &CheckoutId) -> PathBuf {
        if id.is_main() {
            self.common_dir.clone()
        } else {
            self.common_dir.join("worktrees").join(&id.0)
        }
    }

    /// Whether `git worktree add` is still checking it out.
    pub fn is_being_made(&self, checkout: &Checkout) -> bool {
        !self.git_dir(&checkout.id).join("index").exists()
    }

    /// Whether `git worktree lock` keeps it from being removed.
    pub fn is_locked(&self, checkout: &Checkout) -> bool {
        self.git_dir(&checkout.id).join("locked").exists()
    }

    fn is_bare(&self) -> bool {
        let config = std::fs::read_to_string(self.common_dir.join("config")).unwrap_or_default();
        config.lines().any(|line| line.split_whitespace().eq(["bare", "=", "true"]))
    }
}

impl Checkout {
    pub fn at(&self, path: RepoPath) -> Location {
        Location { checkout: self.clone(), path }
    }

    pub fn absolute(&self, path: &RepoPath) -> PathBuf {
        self.root.join(path.to_os())
    }

    /// Places a resolved path, if it is at or below this checkout's root.
    pub fn locate(&self, resolved: &Path) -> Option<Location> {
        Some(self.at(RepoPath::from_relative(resolved.strip_prefix(&self.root).ok()?)))
    }
}

impl CheckoutId {
    fn of(worktree_git_dir: &Path) -> Option<Self> {
        Some(Self(worktree_git_dir.file_name()?.to_string_lossy().into_owned()))
    }

    /// Stands for all the checkouts of a teammate's clone. No id of git's has a `~`.
    pub fn of_other_clone(member: &str) -> Self {
        Self(format!("~{member}"))
    }

    pub fn other_clone(&self) -> Option<&str> {
        self.0.strip_prefix('~')
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_main(&self) -> bool {
        self.0.is_empty()
    }
}

impl std::fmt::Display for CheckoutId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.is_main() {
            f.write_str("the main checkout")
        } else if let Some(member) = self.other_clone() {
            write!(f, "{member}'s clone")
        } else {
            write!(f, "worktree {}", self.0)
        }
    }
}

impl Location {
    pub fn absolute(&self) -> PathBuf {
        self.checkout.absolute(&self.path)
    }

    /// Whether `other` is here or below, in the same checkout.
    pub fn contains(&self, other: &Self) -> bool {
        self.checkout == other.checkout && self.path.contains(&other.path)
    }

    /// The files at or below here that are not git-ignored, found without running git.
    pub fn walk(self) -> impl Iterator<Item = Self> {
        files::walk(&self.absolute()).filter_map(move |file| self.checkout.locate(&file))
    }
}

fn first_line(file: &Path) -> Option<String> {
    std::fs::read_to_string(file).ok()?.lines().next().map(str::to_owned)
}
