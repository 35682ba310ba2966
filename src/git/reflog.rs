//! What has happened to `HEAD` and the stash, read from git's logs because hooks look often.

use super::{CheckoutId, CommitId, Repo};
use crate::text;

/// One line of a checkout's reflog.
pub struct HeadMove {
    pub from: CommitId,
    pub to: CommitId,
    pub reason: String,
}

impl Repo {
    /// The commits that have been made in a checkout since its `HEAD` left `start`, as opposed to
    /// those that it has only moved to. `None` if the log does not go back that far.
    pub fn committed_since(
        &self,
        checkout: &CheckoutId,
        start: Option<&CommitId>,
    ) -> Option<Vec<CommitId>> {
        let mut commits = Vec::new();
        for HeadMove { from, to, reason } in self.head_moves(checkout) {
            let is_start = from != to
                && start.map_or(from.0.bytes().all(|digit| digit == b'0'), |start| from == *start);
            commits.extend(reason.starts_with("commit").then_some(to));
            if is_start {
                return Some(commits);
            }
        }
        None
    }

    /// Newest first.
    pub fn head_moves(&self, checkout: &CheckoutId) -> Vec<HeadMove> {
        let log = std::fs::read(self.git_dir(checkout).join("logs/HEAD")).unwrap_or_default();
        // A line is `OLD NEW WHO WHEN\tWHAT`.
        let entry = |line: &str| {
            let (ends, reason) = line.split_once('\t').unwrap_or((line, ""));
            let mut ids = ends.split(' ').map(|id| CommitId(id.to_owned()));
            Some(HeadMove { from: ids.next()?, to: ids.next()?, reason: reason.to_owned() })
        };
        text::decode(&log).lines().rev().filter_map(entry).collect()
    }

    pub fn stash_entries(&self) -> u32 {
        let log = std::fs::read(self.common_dir().join("logs/refs/stash")).unwrap_or_default();
        text::decode(&log).lines().count().try_into().unwrap_or(u32::MAX)
    }
}
