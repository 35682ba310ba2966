//! Puts contents that are not on disk into an index: a temporary one, or the checkout's own.

use std::collections::BTreeSet;
use std::time::Duration;

use tempfile::TempDir;

use super::command::records;
use super::{Checkout, CommitId, ContentForm, FileSource, Git, RepoPath, TreeId};
use crate::error::Result;
use crate::sys::path_text;

/// Another git holds the index's lock for a moment as a rule.
const LOCK_TRIES: u32 = 50;
const LOCK_PAUSE: Duration = Duration::from_millis(100);

/// A file's content for an index.
pub struct IndexFile {
    pub path: RepoPath,
    pub content: Vec<u8>,
    pub is_executable: bool,
}

/// An index that nothing else knows of, from which a tree is made.
pub struct TempIndex<'a> {
    checkout: &'a Checkout,
    folder: TempDir,
}

impl<'a> TempIndex<'a> {
    pub fn of(checkout: &'a Checkout, commit: Option<&CommitId>) -> Result<Self> {
        let index =
            Self { checkout, folder: tempfile::Builder::new().prefix("huddle-index-").tempdir()? };
        index.git("read-tree").args([commit.map_or("--empty", |commit| &commit.0)]).run()?;
        Ok(index)
    }

    /// Takes these files as they are on disk.
    pub fn add_from_disk<'p>(&self, paths: impl Iterator<Item = &'p RepoPath>) -> Result<()> {
        self.checkout.stage_with(|| self.git("update-index"), paths)
    }

    /// Takes contents that are in the form in which they would be on disk.
    pub fn add(&self, files: &[IndexFile]) -> Result<()> {
        let paths = || files.iter().map(|file| &file.path);
        let (filtered, committed) = (
            self.checkout.filtered(paths())?,
            self.checkout.contents(FileSource::Head, paths(), ContentForm::Blob)?,
        );
        // As `git add` does, this leaves the line ends of a file that is committed with CRLF.
        let is_as_stored = |path: &RepoPath| {
            !filtered.contains(path)
                && committed.get(path).is_some_and(|it| memchr::memmem::find(it, b"\r\n").is_some())
        };
        let entries = self.checkout.store(files, is_as_stored)?;
        self.git("update-index").args(["-z", "--index-info"]).input_paths(&entries).run().map(drop)
    }

    pub fn tree(&self) -> Result<TreeId> {
        self.git("write-tree").line().map(TreeId)
    }

    pub(super) fn git(&self, subcommand: &'static str) -> Git {
        let index = self.folder.path().join("index");
        Git::new(&self.checkout.root, subcommand).envs([("GIT_INDEX_FILE", index.as_os_str())])
    }
}

impl Checkout {
    /// Makes the index have `paths` as `HEAD` has them, but for the `staged`, which are as blobs.
    pub fn reset_index(&self, paths: &BTreeSet<RepoPath>, staged: &[IndexFile]) -> Result<()> {
        let entries = self.store(staged, |_| true)?;
        let update = || {
            self.run_on(paths.iter(), "reset", &["--quiet"])?;
            let git = Git::new(&self.root, "update-index").args(["-z", "--index-info"]);
            git.input_paths(&entries).run().map(drop)
        };
        for _ in 1..LOCK_TRIES {
            if update().is_ok() {
                return Ok(());
            }
            std::thread::sleep(LOCK_PAUSE);
        }
        update()
    }

    /// The files that the index has otherwise than a commit.
    pub fn staged_since(&self, commit: &CommitId) -> Result<BTreeSet<RepoPath>> {
        let git = Git::new(&self.root, "diff-index").args([
            "--cached",
            "--name-only",
            "-z",
            &commit.0,
            "--",
        ]);
        Ok(records(&git.run()?).map(RepoPath::from_git).collect())
    }

    /// Those of `paths` that a `filter` attribute is set for.
    pub fn filtered<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a RepoPath>,
    ) -> Result<BTreeSet<RepoPath>> {
        let paths: String = paths.into_iter().flat_map(|path| [path.as_str(), "\0"]).collect();
        let git = Git::new(&self.root, "check-attr").args(["-z", "--stdin", "filter"]);
        let answers: Vec<String> = records(&git.input_paths(&paths).run()?).collect();
        let is_set =
            |[_, _, value]: &&[String; 3]| !matches!(value.as_str(), "unspecified" | "unset");
        Ok(answers
            .as_chunks()
            .0
            .iter()
            .filter(is_set)
            .map(|[path, ..]| RepoPath::from_git(path))
            .collect())
    }

    /// Whether git would store this content of a file as the commit has it.
    pub fn is_committed_as(
        &self,
        commit: Option<&CommitId>,
        path: &RepoPath,
        content: &[u8],
    ) -> Result<bool> {
        let name = format!("{}:{}", commit.map_or("HEAD", |commit| &commit.0), path.as_str());
        let committed = Git::new(&self.root, "rev-parse")
            .args(["-q", "--verify"])
            .args([path_text::to_os(&name)]);
        Ok(committed.ask_line()? == Some(self.hash(path, content).line()?))
    }

    /// Writes the files' blobs, and gives their entries for `update-index`.
    fn store(
        &self,
        files: &[IndexFile],
        is_as_stored: impl Fn(&RepoPath) -> bool,
    ) -> Result<String> {
        let entry = |IndexFile { path, content, is_executable }: &IndexFile| {
            let git = if is_as_stored(path) {
                Git::new(&self.root, "hash-object")
                    .args(["--stdin", "--no-filters"])
                    .input(&content[..])
            } else {
                self.hash(path, content)
            };
            let mode = if *is_executable { "100755" } else { "100644" };
            Ok(format!("{mode} {}\t{}\0", git.args(["-w"]).line()?, path.as_str()))
        };
        files.iter().map(entry).collect()
    }

    fn hash(&self, path: &RepoPath, content: &[u8]) -> Git {
        Git::new(&self.root, "hash-object")
            .args(["--stdin", "--path"])
            .args([path.to_os()])
            .input(content)
    }
}
