//! What has happened to `HEAD` and the stash, read from git's logs because hooks look often.

use super::{CheckoutId, CommitId, Repo};
use crate::text;

impl Repo {
    /// The commits that have been made in a checkout since its `HEAD` left `start`, as opposed to
    /// those that it has only moved to. `None` if the log does not go back that far.
    pub fn committed_since(
        &self,
        checkout: &CheckoutId,
        start: Option<&CommitId>,
    ) -> Option<Vec<CommitId>> {
        let log = std::fs::read(self.git_dir(checkout).join("logs/HEAD")).ok()?;
        let mut commits = Vec::new();
        for line in text::decode(&log).lines().rev() {
            // A line is `OLD NEW WHO WHEN\tWHAT`.
            let (ends, what) = line.split_once('\t').unwrap_or((line, ""));
            let (old, new) = ends.split(' ').next().zip(ends.split(' ').nth(1))?;
            commits.extend(what.starts_with("commit").then(|| CommitId(new.to_owned())));
            if old != new
                && start.map_or(old.bytes().all(|digit| digit == b'0'), |start| old == start.0)
            {
                return Some(commits);
            }
        }
        None
    }

    pub fn stash_entries(&self) -> u32 {
        let log = std::fs::read(self.common_dir().join("logs/refs/stash")).unwrap_or_default();
        text::decode(&log).lines().count().try_into().unwrap_or(u32::MAX)
    }
}
