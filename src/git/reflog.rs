//! What has happened to `HEAD`, a branch and the stash. What hooks ask is read without running git.

use super::{Branch, CheckoutId, CommitId, History, Repo};
use crate::error::Result;
use crate::text;

/// One entry of a reflog.
pub struct RefMove {
    pub from: CommitId,
    pub to: CommitId,
    reason: String,
}

impl RefMove {
    /// Whether `to` was made by this move.
    pub fn has_made_commit(&self) -> bool {
        let (command, outcome) = self.reason.split_once(": ").unwrap_or((&self.reason, ""));
        let rebase_steps = ["(pick)", "(reword)", "(edit)", "(squash)", "(fixup)", "(continue)"];
        ["commit", "cherry-pick", "revert", "am"].contains(&self.command())
            || rebase_steps.iter().any(|step| command.ends_with(step))
            || outcome.starts_with("Merge made by")
    }

    /// Whether git has brought the files along. After a reset, there is no telling.
    pub fn has_moved_files(&self) -> bool {
        self.has_made_commit() || ["merge", "pull", "rebase", "huddle"].contains(&self.command())
    }

    /// Whether `git branch` has put the branch there.
    pub fn is_by_name(&self) -> bool {
        self.command() == "branch"
    }

    pub fn is_amend(&self) -> bool {
        self.reason.starts_with("commit (amend)")
    }

    /// What the branch was made from, if this move made it.
    pub fn created_from(&self) -> Option<&str> {
        self.reason.strip_prefix("branch: Created from ")
    }

    fn command(&self) -> &str {
        self.reason.split([' ', ':']).next().unwrap_or_default()
    }
}

impl History {
    /// The moves of a branch, or else of this checkout's `HEAD`, newest first. The oldest is from
    /// and to the same commit.
    pub fn moves_of(&self, branch: Option<&Branch>) -> Result<Vec<RefMove>> {
        let reference = branch.map_or("HEAD".to_owned(), Branch::reference);
        let options = ["show", "--no-show-signature", "--format=%H %gs", &reference, "--"];
        let log = self.git("reflog").args(options).ask_line()?.unwrap_or_default();
        let entries: Vec<_> =
            log.lines().map(|it| it.split_once(' ').unwrap_or((it, ""))).collect();
        let earlier = entries.iter().skip(1).chain(entries.last());
        let moves = entries.iter().zip(earlier).map(|(&(to, reason), &(from, _))| RefMove {
            from: CommitId(from.to_owned()),
            to: CommitId(to.to_owned()),
            reason: reason.to_owned(),
        });
        Ok(moves.collect())
    }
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
        for RefMove { from, to, reason } in self.head_moves(checkout) {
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
    fn head_moves(&self, checkout: &CheckoutId) -> Vec<RefMove> {
        let log = std::fs::read(self.git_dir(checkout).join("logs/HEAD")).unwrap_or_default();
        // A line is `OLD NEW WHO WHEN\tWHAT`.
        let entry = |line: &str| {
            let (ends, reason) = line.split_once('\t').unwrap_or((line, ""));
            let mut ids = ends.split(' ').map(|id| CommitId(id.to_owned()));
            Some(RefMove { from: ids.next()?, to: ids.next()?, reason: reason.to_owned() })
        };
        text::decode(&log).lines().rev().filter_map(entry).collect()
    }

    pub fn stash_entries(&self) -> u32 {
        let log = std::fs::read(self.common_dir().join("logs/refs/stash")).unwrap_or_default();
        text::decode(&log).lines().count().try_into().unwrap_or(u32::MAX)
    }
}
