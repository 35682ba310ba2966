//! Asks git about files: which are dirty, ignored or tracked, and what it last committed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::command::records;
use super::{Checkout, CommitId, Git, Location, RepoPath};
use crate::error::Result;
use crate::sys::time::Timestamp;
use crate::text;

/// Git matches each file against each pathspec, so beyond this many a full status is quicker.
const MAX_PATHSPECS: usize = 100;

/// Filters and line-end settings can make a file on disk differ from its blob, and git takes a
/// file in either form for unchanged.
#[derive(Clone, Copy)]
pub enum ContentForm {
    CheckedOut,
    Blob,
}

impl Checkout {
    /// Those of `paths` that differ from `HEAD`, staged or not, or that are new and not ignored.
    pub fn dirty<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a RepoPath>,
    ) -> Result<BTreeSet<RepoPath>> {
        self.select(paths, |folder, paths| {
            let pathspecs = if paths.len() > MAX_PATHSPECS { &[] } else { paths };
            let status = Git::new(folder, "status")
                .args(["--porcelain", "-z", "--untracked-files=all", "--no-renames"])
                .paths(pathspecs.iter().copied())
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
            let git =
                Git::new(folder, "check-ignore").args(["-z", "--stdin"]).input(paths.join("\0"));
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
        let mut by_repository: BTreeMap<RepoPath, Vec<&str>> = BTreeMap::new();
        for path in paths {
            let (repository, inside) = self.innermost_repository(path);
            by_repository.entry(repository).or_default().push(inside);
        }
        let mut selected = BTreeSet::new();
        for (repository, paths) in by_repository {
            let named = question(&self.root.join(repository.as_str()), &paths)?;
            selected.extend(
                paths
                    .iter()
                    .filter(|path| named.contains(**path))
                    .map(|path| repository.join(path)),
            );
        }
        Ok(selected)
    }

    pub(super) fn innermost_repository<'a>(&self, path: &'a RepoPath) -> (RepoPath, &'a str) {
        let has_git = |folder: &RepoPath| self.root.join(folder.as_str()).join(".git").exists();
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

    /// The file as a checkout of `HEAD` would write it.
    pub fn committed(&self) -> Result<Option<Vec<u8>>> {
        self.committed_at(None, ContentForm::CheckedOut)
    }

    /// As [`Self::committed`], in an earlier `HEAD` if there is one.
    pub fn committed_at(
        &self,
        commit: Option<&CommitId>,
        form: ContentForm,
    ) -> Result<Option<Vec<u8>>> {
        let is_in_submodule = !self.checkout.innermost_repository(&self.path).0.is_root();
        self.content_in(
            commit.filter(|_| !is_in_submodule).map_or("HEAD", |commit| &commit.0),
            form,
        )
    }

    /// The file as the index has it.
    pub fn staged(&self, form: ContentForm) -> Result<Option<Vec<u8>>> {
        self.content_in(":0", form)
    }

    fn content_in(&self, tree: &str, form: ContentForm) -> Result<Option<Vec<u8>>> {
        let (git, path) = self.git("cat-file");
        let how = match form {
            ContentForm::CheckedOut => "--filters",
            ContentForm::Blob => "blob",
        };
        git.args([how, &format!("{tree}:{path}")]).ask()
    }

    /// The last time that the file is known to have matched a commit.
    ///
    /// The index remembers when the content that it holds was written, so unless something is
    /// staged, that dates a `git restore` or a stash as well as a commit.
    pub fn last_clean(&self) -> Result<Timestamp> {
        let (git, path) = self.git("diff");
        if git.args(["--cached", "--quiet"]).paths([path]).ask()?.is_some() {
            let entry = self.git("ls-files").0.args(["--debug"]).paths([path]).run()?;
            if let Some(written) = index_time(&text::decode(&entry)) {
                return Ok(written);
            }
        }
        let log = self.git("log").0.args(["-1", "--format=%ct"]).paths([path]).ask()?;
        let seconds = text::decode(&log.unwrap_or_default()).trim().parse().unwrap_or(0);
        Ok(Timestamp::from_epoch(Duration::from_secs(seconds)))
    }

    /// Git in the repository that this file belongs to, and the file's path there.
    fn git(&self, subcommand: &'static str) -> (Git, &str) {
        let (repository, path) = self.checkout.innermost_repository(&self.path);
        (Git::new(&self.checkout.root.join(repository.as_str()), subcommand), path)
    }
}

/// Reads `  mtime: 1798198507:404000000`. Git writes zero where it has not seen the file.
fn index_time(entry: &str) -> Option<Timestamp> {
    let time = entry.lines().find_map(|line| line.strip_prefix("  mtime: "))?;
    let (seconds, nanoseconds) = time.split_once(':')?;
    let written = Duration::new(seconds.parse().ok()?, nanoseconds.parse().ok()?);
    (!written.is_zero()).then(|| Timestamp::from_epoch(written))
}
