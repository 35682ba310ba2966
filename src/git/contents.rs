//! Reads many files out of a commit or the index, with the same few runs of git as for one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::command::records;
use super::{Checkout, CommitId, Git, RepoPath, TreeId};
use crate::error::Result;
use crate::sys::digest::Digest;
use crate::text;

/// The most content that one run of git is asked for, since its output is held in memory.
const MAX_RUN_BYTES: usize = 64 << 20;

/// Where git has a file.
#[derive(Clone, Copy)]
pub enum FileSource<'a> {
    Head,
    /// An earlier `HEAD`. A file in a submodule is read from that one's own `HEAD`.
    Commit(&'a CommitId),
    Tree(&'a TreeId),
    Index,
}

impl<'a> From<Option<&'a CommitId>> for FileSource<'a> {
    fn from(commit: Option<&'a CommitId>) -> Self {
        commit.map_or(Self::Head, Self::Commit)
    }
}

/// A file as git has it.
pub struct GitFile {
    /// `0o100644`, `0o100755` or `0o120000`.
    pub mode: u32,
    /// `None` if it is over the size that was asked for.
    pub content: Option<Vec<u8>>,
}

struct TreeEntry {
    path: String,
    mode: u32,
    object: String,
}

impl Checkout {
    /// Hands `each` those of `paths` that `revision` has.
    pub fn read_files<'a>(
        &self,
        revision: FileSource<'_>,
        paths: impl IntoIterator<Item = &'a RepoPath>,
        form: ContentForm,
        max_bytes: usize,
        mut each: impl FnMut(RepoPath, GitFile),
    ) -> Result<()> {
        for (repository, paths) in self.by_repository(paths) {
            let folder = self.at(repository.clone()).absolute();
            let revision = match revision {
                FileSource::Commit(_) if !repository.is_root() => FileSource::Head,
                revision => revision,
            };
            let mut runs: Vec<Vec<TreeEntry>> = Vec::new();
            let mut space = 0;
            for (entry, size) in with_sizes(&folder, entries(&folder, revision, &paths)?)? {
                if size > max_bytes {
                    each(repository.join(&entry.path), GitFile { mode: entry.mode, content: None });
                } else if let Some(run) = runs.last_mut().filter(|_| size <= space) {
                    run.push(entry);
                    space -= size;
                } else {
                    runs.push(vec![entry]);
                    space = MAX_RUN_BYTES.saturating_sub(size);
                }
            }
            for run in runs {
                for (TreeEntry { path, mode, .. }, content) in
                    run.iter().zip(read(&folder, &run, form)?)
                {
                    each(repository.join(path), GitFile { mode: *mode, content: Some(content) });
                }
            }
        }
        Ok(())
    }

    /// Those of `paths` that `revision` has.
    pub fn files_among<'a>(
        &self,
        revision: FileSource<'_>,
        paths: impl IntoIterator<Item = &'a RepoPath>,
    ) -> Result<BTreeSet<RepoPath>> {
        let paths: Vec<&str> = paths.into_iter().map(RepoPath::as_str).collect();
        let found =
            if paths.is_empty() { Vec::new() } else { entries(&self.root, revision, &paths)? };
        Ok(found.into_iter().map(|entry| RepoPath::from_git(entry.path)).collect())
    }

    /// For each commit in turn, the id of each path's blob, if it has one.
    pub fn blobs_in(
        &self,
        commits: &[&CommitId],
        paths: &[RepoPath],
    ) -> Result<Vec<Option<String>>> {
        let names = commits.iter().flat_map(|commit| {
            paths.iter().map(|path| format!("{}:{}\0", commit.0, path.as_str()))
        });
        let git = Git::new(&self.root, "cat-file").args([
            "--batch-check=%(objectname)",
            "--buffer",
            "-z",
        ]);
        let answers = text::decode(&git.input_paths(&names.collect::<String>()).run()?);
        Ok(answers
            .lines()
            .map(|line| (!line.ends_with(" missing")).then(|| line.to_owned()))
            .collect())
    }

    /// As [`Self::read_files`], for files of any size that are all wanted at once.
    pub fn contents<'a>(
        &self,
        revision: FileSource<'_>,
        paths: impl IntoIterator<Item = &'a RepoPath>,
        form: ContentForm,
    ) -> Result<BTreeMap<RepoPath, Vec<u8>>> {
        let mut contents = BTreeMap::new();
        self.read_files(revision, paths, form, usize::MAX, |path, file| {
            contents.extend(file.content.map(|content| (path, content)));
        })?;
        Ok(contents)
    }
}

fn entries(folder: &Path, revision: FileSource<'_>, paths: &[&str]) -> Result<Vec<TreeEntry>> {
    // A record is `MODE blob OBJECT\tPATH` in a tree, and `MODE OBJECT STAGE\tPATH` in the index.
    let (git, object_field) = match revision {
        FileSource::Index => (Git::new(folder, "ls-files").args(["-z", "--stage"]), 0),
        FileSource::Head => (Git::new(folder, "ls-tree").args(["-z", "-r", "HEAD"]), 1),
        FileSource::Commit(CommitId(id)) | FileSource::Tree(TreeId(id)) => {
            (Git::new(folder, "ls-tree").args(["-z", "-r", id]), 1)
        }
    };
    // There is no `HEAD` before the first commit.
    let listed = git.paths_if_few(paths).ask()?.unwrap_or_default();
    let wanted: BTreeSet<&str> = paths.iter().copied().collect();
    let entry = |record: String| {
        let (about, path) = record.split_once('\t').filter(|(_, path)| wanted.contains(path))?;
        let mut fields = about.split(' ');
        let mode = u32::from_str_radix(fields.next()?, 8).ok().filter(|mode| *mode != 0o160_000)?;
        let object = fields.nth(object_field)?.to_owned();
        fields.all(|stage| stage == "0").then(|| TreeEntry { path: path.to_owned(), mode, object })
    };
    Ok(records(&listed).filter_map(entry).collect())
}

/// Leaves out an entry whose object is missing, as in a partial clone that is offline.
fn with_sizes(folder: &Path, entries: Vec<TreeEntry>) -> Result<Vec<(TreeEntry, usize)>> {
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let objects: Vec<&str> = entries.iter().map(|entry| entry.object.as_str()).collect();
    let git = Git::new(folder, "cat-file").args(["--batch-check=%(objectsize)", "--buffer"]);
    let sizes = text::decode(&git.input(objects.join("\n")).run()?);
    let pairs = entries.into_iter().zip(sizes.lines());
    Ok(pairs.filter_map(|(entry, size)| Some((entry, size.parse().ok()?))).collect())
}

/// Git gives a filtered file's size as it was before the filter. So each is headed by a line that
/// none of them can hold: a hash of all their ids.
fn read(folder: &Path, entries: &[TreeEntry], form: ContentForm) -> Result<Vec<Vec<u8>>> {
    let (flags, is_filtered): (&[&str], _) = match form {
        ContentForm::CheckedOut => (&["--filters"], true),
        ContentForm::Blob => (&[], false),
    };
    let request = |TreeEntry { path, mode, object }: &TreeEntry| match (is_filtered, mode) {
        (false, _) => object.clone(),
        // No filter applies to a link's target, and none is set for this name.
        (true, 0o120_000) => format!("{object} .git/link"),
        (true, _) => format!("{object} {path}"),
    };
    let requests = entries.iter().map(|entry| request(entry) + "\0").collect::<String>();
    let heading = Digest::of(&requests).to_string();
    let git = Git::new(folder, "cat-file").args([&format!("--batch={heading}"), "--buffer", "-z"]);
    let output =
        [b"\n", &git.args(flags).input_paths(&requests).run()?[..], heading.as_bytes(), b"\n"]
            .concat();
    let separator = format!("\n{heading}\n");
    let starts: Vec<usize> = memchr::memmem::find_iter(&output, &separator).collect();
    Ok(starts.windows(2).map(|ends| output[ends[0] + separator.len()..ends[1]].to_vec()).collect())
}

/// Filters and line-end settings can make a file on disk differ from its blob, and git takes a
/// file in either form for unchanged.
#[derive(Clone, Copy)]
pub enum ContentForm {
    CheckedOut,
    Blob,
}
