//! Asks git about files: which are dirty, ignored or tracked, and what it last committed.

use std::collections::{BTreeMap, BTreeSet};

use super::command::records;
use super::{Checkout, Git, Location, RepoPath};
use crate::error::Result;

/// How a file that may hold uncommitted work stands with git.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dirtiness {
    Tracked,
    Untracked,
    /// Git has been told not to look at it.
    Hidden,
}

impl Checkout {
    /// All that is dirty in the repository at `root`: the checkout's own, or one inside it.
    pub fn dirty_files(&self, root: &RepoPath) -> Result<BTreeMap<RepoPath, Dirtiness>> {
        let status = Git::new(&self.absolute(root), "status")
            .args(["--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=none"])
            .run()?;
        let mut dirty = BTreeMap::new();
        // After `git rm --cached` a file is listed twice, as tracked first.
        for record in records(&status) {
            let dirtiness =
                if record.starts_with('?') { Dirtiness::Untracked } else { Dirtiness::Tracked };
            let path = record.get(3..).unwrap_or_default().trim_end_matches('/');
            dirty.entry(root.join(path)).or_insert(dirtiness);
        }
        Ok(dirty)
    }

    /// The files on disk that `update-index` has told git not to look at.
    pub fn hidden_files(&self) -> Result<Vec<RepoPath>> {
        let tagged = Git::new(&self.root, "ls-files").args(["-z", "-v"]).run()?;
        let is_hidden =
            |record: &String| record.starts_with(|tag: char| tag == 'S' || tag.is_lowercase());
        let hidden =
            records(&tagged).filter(is_hidden).filter_map(|it| it.get(2..).map(RepoPath::from_git));
        Ok(hidden.filter(|path| self.absolute(path).symlink_metadata().is_ok()).collect())
    }

    /// Every file in the index. It reads no folder.
    pub fn tracked_files(&self) -> Result<Vec<RepoPath>> {
        let listed = Git::new(&self.root, "ls-files").args(["-z"]).run()?;
        Ok(records(&listed).map(RepoPath::from_git).collect())
    }

    /// Those of `paths` that differ from `HEAD`, staged or not, or that are new and not ignored.
    pub fn dirty<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a RepoPath>,
    ) -> Result<BTreeSet<RepoPath>> {
        self.select(paths, |folder, paths| {
            let status = Git::new(folder, "status")
                .args(["--porcelain", "-z", "--untracked-files=all", "--no-renames"])
                .paths_if_few(paths)
                .run()?;
            Ok(records(&status).filter_map(|record| record.get(3..).map(str::to_owned)).collect())
        })
    }

    /// Those of `paths` that git ignores, whether or not they exist.
    pub fn ignored<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a RepoPath>,
    ) -> Result<BTreeSet<RepoPath>> {
        self.select(paths, |folder, paths| {
            let git = Git::new(folder, "check-ignore")
                .args(["-z", "--stdin"])
                .input_paths(&paths.join("\0"));
            Ok(records(&git.ask()?.unwrap_or_default()).collect())
        })
    }

    /// Puts a question about paths to the repository that each belongs to, which for a path in
    /// a submodule is not this one, and keeps the paths that the answer names.
    fn select<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a RepoPath>,
        question: impl Fn(&std::path::Path, &[&str]) -> Result<BTreeSet<String>>,
    ) -> Result<BTreeSet<RepoPath>> {
        let mut selected = BTreeSet::new();
        for (repository, paths) in self.by_repository(paths) {
            let named = question(&self.absolute(&repository), &paths)?;
            selected.extend(
                paths
                    .iter()
                    .filter(|path| named.contains(**path))
                    .map(|path| repository.join(path)),
            );
        }
        Ok(selected)
    }

    /// Each path as the repository that it belongs to has it.
    pub(super) fn by_repository<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a RepoPath>,
    ) -> BTreeMap<RepoPath, Vec<&'a str>> {
        let (mut by_repository, mut by_folder) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for path in paths {
            let repository: &RepoPath =
                by_folder.entry(path.parent()).or_insert_with(|| self.innermost_repository(path).0);
            by_repository.entry(repository.clone()).or_default().extend(path.below(repository));
        }
        by_repository
    }

    pub(super) fn innermost_repository<'a>(&self, path: &'a RepoPath) -> (RepoPath, &'a str) {
        let has_git = |folder: &RepoPath| self.absolute(folder).join(".git").exists();
        let repository = path.folders_above().skip(1).filter(has_git).last().unwrap_or_default();
        let inside = path.below(&repository).unwrap_or(path.as_str());
        (repository, inside)
    }
}

impl Location {
    pub fn is_dirty(&self) -> Result<bool> {
        Ok(!self.checkout.dirty([&self.path])?.is_empty())
    }

    pub fn is_tracked(&self) -> Result<bool> {
        let (git, path) = self.git("ls-files");
        Ok(!git.paths([path]).run()?.is_empty())
    }

    /// Whether git lists the file, as tracked or as new. If git cannot say, that is an error.
    pub fn is_visible_to_git(&self) -> Result<bool> {
        let (repository, _) = self.checkout.innermost_repository(&self.path);
        let (git, path) = self.git("ls-files");
        let is_listed = !git
            .args(["--cached", "--others", "--exclude-standard"])
            .paths([path])
            .run()?
            .is_empty();
        // A nested repository may be ignored as a whole.
        Ok(is_listed
            && (repository.is_root() || self.checkout.at(repository).is_visible_to_git()?))
    }

    /// Git in the repository that this file belongs to, and the file's path there.
    fn git(&self, subcommand: &'static str) -> (Git, &str) {
        let (repository, path) = self.checkout.innermost_repository(&self.path);
        (Git::new(&self.checkout.absolute(&repository), subcommand), path)
    }
}
