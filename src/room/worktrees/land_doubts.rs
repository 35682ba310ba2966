//! What a landing would do that nobody may have meant, and so needs the person's yes.

use std::collections::{BTreeSet, HashSet};

use super::Worktrees;
use super::land_merge::Candidate;
use super::land_reject::list_paths;
use super::land_request::PullRequestRoute;
use crate::error::{Error, ErrorKind, Result};
use crate::git::{CommitId, RepoPath};
use crate::text;
use crate::worktree::Worktree;

const MAX_RESETS: usize = 10;
/// Of one reset. Each takes git three times.
const MAX_FILES: usize = 100;

impl<S> Worktrees<'_, S> {
    /// Refuses to push commits that the branch has only from its local target.
    pub(super) fn require_own_commits(
        &self,
        Candidate { commits, tip, .. }: &Candidate,
        Worktree { name, target, .. }: &Worktree,
        PullRequestRoute { base, .. }: &PullRequestRoute,
    ) -> Result<()> {
        let own =
            self.room.repo.here().history().commits_of(tip, &[&self.room.require_tip(target)?])?;
        let others: Vec<_> =
            commits.iter().filter(|it| own.iter().all(|own| own.id != it.id)).collect();
        if others.is_empty() {
            return Ok(());
        }
        let count = text::count(others.len(), "commit");
        let doubt =
            Error::new(format!("{name} would also push {count} of {target} that {base} lacks"));
        let named = others.iter().map(|it| format!("{} {}", it.id.short(), it.subject));
        Err(named.fold(doubt, Error::detail).kind(ErrorKind::Doubtful).hint(format!(
            "push {target} first, or leave them out with `git rebase --onto {base} {target}` in the worktree"
        )))
    }

    /// Refuses to land what `git reset --soft TARGET` leaves: a commit on top of the target's newer
    /// work, of files that never had it. To git that is a revert like any other.
    pub(super) fn require_nothing_taken_back(
        &self,
        candidate: &Candidate,
        worktree: &Worktree,
        files: &[RepoPath],
    ) -> Result<()> {
        let (repo, history) = (&self.room.repo, self.room.repo.here().history());
        let Some(checkout) = worktree.checkout(repo) else { return Ok(()) };
        let resets =
            repo.head_moves(&checkout.id).into_iter().filter(|it| it.reason.starts_with("reset:"));
        let mut taken_back = BTreeSet::new();
        for reset in resets.filter(|it| it.from != it.to).take(MAX_RESETS) {
            let [seen, skipped_to] =
                [&reset.from, &reset.to].map(|it| history.fork_point(it, &candidate.base));
            if let (Some(seen), Some(skipped_to)) = (seen?, skipped_to?)
                && seen != skipped_to
                && history.contains(&skipped_to, &seen)?
            {
                taken_back.extend(self.undone(candidate, [&seen, &skipped_to], files)?);
            }
        }
        if taken_back.is_empty() {
            return Ok(());
        }
        let Worktree { name, target, .. } = worktree;
        Err(Error::new(format!(
            "{name} would take changes to {} back out of {target}",
            list_paths(&taken_back)
        ))
        .kind(ErrorKind::Doubtful)
        .detail(format!(
            "a `git reset` there moved the branch onto newer commits of {target}, and not its files"
        ))
        .hint(format!(
            "in the worktree, see `git diff {target}...HEAD`, put those changes back, and commit"
        )))
    }

    /// Those of `files` in which the candidate undoes most of the change between two commits.
    fn undone(
        &self,
        candidate: &Candidate,
        [from, to]: [&CommitId; 2],
        files: &[RepoPath],
    ) -> Result<Vec<RepoPath>> {
        let history = self.room.repo.here().history();
        let trees = [history.tree_of(from)?, history.tree_of(to)?, candidate.merge.tree.clone()];
        let changed = history.differences(from, to)?.into_iter().map(|it| it.path);
        let mut undone = Vec::new();
        for path in changed.filter(|path| files.contains(path)).take(MAX_FILES) {
            let [old, new, result] =
                trees.each_ref().map(|tree| history.text_at(tree, path.as_str()));
            if undoes(old?.as_deref(), new?.as_deref(), result?.as_deref()) {
                undone.push(path);
            }
        }
        Ok(undone)
    }
}

/// Whether `result` is as `old` in most of the lines that tell that from `new`.
fn undoes(old: Option<&str>, new: Option<&str>, result: Option<&str>) -> bool {
    let is_as_old = result == old;
    let [old, new, result] =
        [old, new, result].map(|it| it.unwrap_or_default().lines().collect::<HashSet<_>>());
    let (undone, kept): (Vec<&&str>, Vec<_>) = old
        .symmetric_difference(&new)
        .partition(|line| result.contains(*line) == old.contains(*line));
    is_as_old || undone.len() > kept.len()
}

#[cfg(test)]
#[test]
fn a_change_is_undone_if_its_lines_are_as_before_and_not_if_they_are_built_on() {
    let cases = [
        ("a new file is gone", None, Some(""), None, true),
        ("both appended", Some("a"), Some("a\npeer"), Some("a\nown"), true),
        ("its line is back", Some("a\nb"), Some("A\nb"), Some("a\nB"), true),
        ("its line is changed again", Some("a"), Some("b"), Some("c"), false),
        ("it is built on", Some("a"), Some("a\npeer"), Some("a\npeer\nown"), false),
    ];
    for (story, old, new, result, expected) in cases {
        assert_eq!(undoes(old, new, result), expected, "{story}");
    }
}
