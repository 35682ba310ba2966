//! Dates the last time that files matched a commit.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use super::command::records;
use super::{Checkout, Git, RepoPath};
use crate::error::Result;
use crate::sys::time::Timestamp;

/// The lines that `git ls-files --debug` prints after each name.
const DEBUG_LINES: usize = 5;

impl Checkout {
    /// The last time that each file is known to have matched a commit. One for which that was
    /// before `since`, or never, may be left out.
    ///
    /// The index remembers when the content that it holds was written, so unless something is
    /// staged, that dates a `git restore` or a stash as well as a commit.
    pub fn last_clean<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a RepoPath>,
        since: Timestamp,
    ) -> Result<BTreeMap<RepoPath, Timestamp>> {
        let mut times = BTreeMap::new();
        for (repository, paths) in self.by_repository(paths) {
            let folder = self.at(repository.clone()).absolute();
            let mut found = index_times(&folder, &paths)?;
            if paths.iter().any(|path| !found.contains_key(*path)) {
                found = commit_times(&folder, since)?.into_iter().chain(found).collect();
            }
            times.extend(
                paths.iter().filter_map(|it| Some((repository.join(it), *found.get(*it)?))),
            );
        }
        Ok(times)
    }
}

/// When each file that has nothing staged was written as the index has it.
fn index_times(folder: &Path, paths: &[&str]) -> Result<BTreeMap<String, Timestamp>> {
    let diff = Git::new(folder, "diff").args(["--cached", "--name-only", "--no-renames", "-z"]);
    let staged: BTreeSet<String> = records(&diff.paths_if_few(paths).run()?).collect();
    let listed = Git::new(folder, "ls-files").args(["-z", "--debug"]).paths_if_few(paths).run()?;
    // Each record has the lines about one file, and then the name of the next.
    let mut records = records(&listed);
    let (mut path, mut times) = (records.next().unwrap_or_default(), BTreeMap::new());
    for record in records {
        let next = record.splitn(DEBUG_LINES + 1, '\n').last().unwrap_or_default().to_owned();
        let path = std::mem::replace(&mut path, next);
        times.extend(written_at(&record).filter(|_| !staged.contains(&path)).map(|at| (path, at)));
    }
    Ok(times)
}

/// Reads `  mtime: 1798198507:404000000`. Git writes zero where it has not seen the file.
fn written_at(entry: &str) -> Option<Timestamp> {
    let time = entry.lines().find_map(|line| line.strip_prefix("  mtime: "))?;
    let (seconds, nanoseconds) = time.split_once(':')?;
    let written = Duration::new(seconds.parse().ok()?, nanoseconds.parse().ok()?);
    (!written.is_zero()).then(|| Timestamp::from_epoch(written))
}

/// When each file that a recent commit has changed was last committed.
fn commit_times(folder: &Path, since: Timestamp) -> Result<BTreeMap<String, Timestamp>> {
    let since = format!("--max-age={}", since.since(Timestamp::default()).as_secs());
    let log = Git::new(folder, "log").args([
        "-z",
        "--name-only",
        "--no-renames",
        "--no-show-signature",
        "--format=/%ct",
        &since,
    ]);
    let (mut at, mut times) = (Timestamp::default(), BTreeMap::new());
    for record in records(&log.ask()?.unwrap_or_default()) {
        // No path starts with a slash.
        match record.strip_prefix('/').and_then(|seconds| seconds.parse().ok()) {
            Some(seconds) => at = Timestamp::from_epoch(Duration::from_secs(seconds)),
            None => drop(times.entry(record.trim_start_matches('\n').to_owned()).or_insert(at)),
        }
    }
    Ok(times)
}
