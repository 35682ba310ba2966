//! What a landing would do that nobody may have meant, and so needs the person's yes.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Worktrees;
use super::land_merge::Candidate;
use super::land_reject::list_paths;
use crate::error::{Error, ErrorKind, Result};
use crate::git::{CommitId, RefMove, RepoPath};
use crate::worktree::{self, Worktree};

/// Each of these takes git three times.
const MAX_MOVES: usize = 100;
const MAX_FILES: usize = 100;

/// A file's text before some commits of the target, after them, and as it would land.
type Versions = [Option<String>; 3];

impl<S> Worktrees<'_, S> {
    /// Refuses a branch that has amended a commit which has landed. Git would merge the two forms,
    /// and keep whatever the amend took out.
    pub(super) fn require_no_landed_commit_amended(
        &self,
        Candidate { commits, base, .. }: &Candidate,
        worktree @ Worktree { name, target, .. }: &Worktree,
    ) -> Result<()> {
        let history = self.room.repo.here().history();
        let landed = worktree::last_landed(&self.room.store, name)?;
        let mut unlanded: HashSet<_> = commits.iter().map(|it| it.id.clone()).collect();
        for RefMove { from, to, .. } in
            self.moves_of_tip(worktree)?.into_iter().filter(RefMove::is_amend)
        {
            if !unlanded.contains(&to) {
                continue;
            }
            let landed_as = landed.as_ref().filter(|it| it.tip == from).map(|it| &it.result);
            if history.contains(base, landed_as.unwrap_or(&from))? {
                let from = from.short();
                return Err(Error::new(format!("{name} has amended {from}, which has landed"))
                    .kind(ErrorKind::Doubtful)
                    .detail(format!("{target} would keep whatever the amend took out"))
                    .hint(format!(
                        "in the worktree, run `git reset --soft {from}` and commit the difference"
                    )));
            }
            unlanded.insert(from);
        }
        Ok(())
    }

    /// Refuses to land what `git reset --soft TARGET` and the like leave: a commit on top of the
    /// target's newer work, of files that never had it. To git that is a revert like any other.
    pub(super) fn require_nothing_taken_back(
        &self,
        candidate: &Candidate,
        worktree: &Worktree,
        files: &[RepoPath],
    ) -> Result<()> {
        let history = self.room.repo.here().history();
        let mut files: BTreeSet<_> = files.iter().cloned().collect();
        for revert in candidate.commits.iter().filter(|it| it.subject.starts_with("Revert ")) {
            let [parent] = &revert.parents[..] else { continue };
            for meant in history.differences(parent, &revert.id)? {
                files.remove(&meant.path);
            }
        }
        let (moves, mut taken_back) = (self.moves_of_tip(worktree)?, BTreeSet::new());
        let landed = worktree::last_landed(&self.room.store, &worktree.name)?;
        // However the branch has come by the target's newer commits, a file may be just as before.
        if let Some(start) = landed.as_ref().map(|it| &it.result).or(moves.last().map(|it| &it.to))
        {
            let is_as_before = |[old, _, result]: &Versions| result == old;
            taken_back = self.undone(candidate, [start, &candidate.tip], &files, is_as_before)?;
        }
        let has_landed = |id| landed.as_ref().is_some_and(|it| [&it.tip, &it.result].contains(&id));
        let since_landing = moves.iter().take_while(|it| !has_landed(&it.to));
        let resets = since_landing.filter(|it| it.from != it.to && !it.has_moved_files());
        for RefMove { from, to, .. } in resets.take(MAX_MOVES) {
            taken_back.extend(self.undone(candidate, [from, to], &files, is_mostly_undone)?);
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
            "the branch has newer commits of {target} without their changes, as after `git reset --soft`"
        ))
        .hint(format!(
            "in the worktree, see `git diff {target}...HEAD`, put those changes back, and commit"
        )))
    }

    /// Those of `files` in which the candidate undoes what the branch gained of the target in a `step`.
    fn undone(
        &self,
        Candidate { base, merge, .. }: &Candidate,
        step: [&CommitId; 2],
        files: &BTreeSet<RepoPath>,
        is_undone: fn(&Versions) -> bool,
    ) -> Result<BTreeSet<RepoPath>> {
        let (history, mut undone) = (self.room.repo.here().history(), BTreeSet::new());
        let [from, to] = step.map(|it| history.fork_point(it, base));
        let Some((from, to)) = from?.zip(to?) else { return Ok(undone) };
        if from == to || !history.contains(&to, &from)? {
            return Ok(undone);
        }
        let trees = [history.tree_of(&from)?, history.tree_of(&to)?, merge.tree.clone()];
        let changed = history.differences(&from, &to)?.into_iter().filter(|it| !it.is_submodule);
        for path in changed.map(|it| it.path).filter(|path| files.contains(path)).take(MAX_FILES) {
            let [old, new, result] =
                trees.each_ref().map(|tree| history.text_at(tree, path.as_str()));
            let versions = [old?, new?, result?];
            if versions[0] != versions[1] && is_undone(&versions) {
                undone.insert(path);
            }
        }
        Ok(undone)
    }

    fn moves_of_tip(&self, worktree: &Worktree) -> Result<Vec<RefMove>> {
        let repo = &self.room.repo;
        match worktree.checkout(repo).filter(|_| worktree.is_detached) {
            Some(checkout) => checkout.history().moves_of(None),
            None => repo.here().history().moves_of(Some(&worktree.branch)),
        }
    }
}

/// Whether the result is nearer to the old text in most of the lines that tell that from the new.
fn is_mostly_undone(versions @ [old, _, result]: &Versions) -> bool {
    let mut counts: HashMap<&str, [usize; 3]> = HashMap::new();
    for (version, text) in versions.iter().enumerate() {
        for line in text.iter().flat_map(|text| text.lines()) {
            counts.entry(line).or_default()[version] += 1;
        }
    }
    let (undone, kept): (Vec<_>, Vec<_>) = (counts.into_values())
        .filter(|[old, new, _]| old != new)
        .partition(|[old, new, result]| result.abs_diff(*old) < result.abs_diff(*new));
    result == old || undone.len() > kept.len()
}

#[cfg(test)]
#[test]
fn a_change_is_undone_if_its_lines_are_as_before_and_not_if_they_are_built_on() {
    let cases = [
        ("a new file is gone", None, Some(""), None, true),
        ("both appended", Some("a"), Some("a\npeer"), Some("a\nown"), true),
        ("its line is back", Some("a\nb"), Some("A\nb"), Some("a\nB"), true),
        ("its line is changed again", Some("a"), Some("b"), Some("c"), false),
        ("a repeated line is gone", Some("a\nb"), Some("a\nb\na"), Some("a\nb\nown"), true),
        ("it is built on", Some("a"), Some("a\npeer"), Some("a\npeer\nown"), false),
    ];
    for (story, old, new, result, expected) in cases {
        let versions = [old, new, result].map(|text| text.map(str::to_owned));
        assert_eq!(is_mostly_undone(&versions), expected, "{story}");
    }
}
