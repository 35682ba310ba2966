//! What a push would publish or drop that is not the worktree's own, and so needs the person's yes.

use std::collections::HashSet;

use super::Worktrees;
use super::land_merge::Candidate;
use super::land_request::PullRequestRoute;
use crate::error::{Error, ErrorKind, Result};
use crate::git::{CommitId, ListedCommit, RefMove};
use crate::text;
use crate::worktree::Worktree;

impl<S> Worktrees<'_, S> {
    /// Refuses to push commits that the branch has only from its local target, or from where it began.
    pub(super) fn require_own_commits(
        &self,
        candidate: &Candidate,
        worktree: &Worktree,
        PullRequestRoute { base, head, .. }: &PullRequestRoute,
    ) -> Result<()> {
        let (history, Worktree { name, target, .. }) = (self.room.repo.here().history(), worktree);
        let pushed = history.last_known(head)?;
        let known: Vec<_> = pushed.iter().chain([&candidate.base]).collect();
        let began = history.moves_of(Some(&worktree.branch))?.pop();
        let began = began.filter(|first| first.created_from().is_some()).map(|first| first.to);
        let mut inherited = Vec::new();
        for source in began.into_iter().chain([self.room.require_tip(target)?]) {
            inherited.extend(history.commits_of(&source, &known)?);
        }
        let own = self.commits_made_in(worktree)?;
        inherited.retain(|commit| !own.contains(&commit.id));
        // By subject, since a rebase gives them new ids.
        let is_inherited =
            |it: &ListedCommit| inherited.iter().any(|old| old.subject == it.subject);
        let mut others = history.commits_of(&candidate.tip, &known)?;
        others.retain(is_inherited);
        let Some(newest) = others.first() else { return Ok(()) };
        let count = text::count(others.len(), "commit");
        Err(doubt(
            format!("{name} would also push {count} that it did not make, and that {base} lacks"),
            others.iter().map(|it| (&it.id, &it.subject)),
        )
        .hint(format!(
            "push those first, or leave them out with `git rebase --onto {base} {}` in the worktree",
            newest.id.short()
        )))
    }

    /// Refuses to push over commits that the worktree has pulled and since dropped.
    pub(super) fn require_only_own_replaced(
        &self,
        Candidate { tip, base, .. }: &Candidate,
        worktree: &Worktree,
        route @ PullRequestRoute { head, .. }: &PullRequestRoute,
    ) -> Result<()> {
        let Some(pushed) = self.replaced_by(tip, worktree, route)? else { return Ok(()) };
        let own = self.commits_made_in(worktree)?;
        let mut dropped = self.room.repo.here().history().only_in(&pushed, [tip, base])?;
        dropped.retain(|(id, _)| !own.contains(id));
        if dropped.is_empty() {
            return Ok(());
        }
        let (name, count) = (&worktree.name, text::count(dropped.len(), "commit"));
        Err(doubt(
            format!("{name} would remove {count} that it did not make from {head}"),
            dropped.iter().map(|(id, subject)| (id, subject)),
        )
        .hint("bring those back with `git cherry-pick` in the worktree"))
    }

    /// The remote's commit, if the worktree once had it and has since been amended or rebased. No
    /// other is ever pushed over.
    pub(super) fn replaced_by(
        &self,
        tip: &CommitId,
        worktree: &Worktree,
        route: &PullRequestRoute,
    ) -> Result<Option<CommitId>> {
        let history = self.room.repo.here().history();
        let Some(pushed) = history.last_known(&route.head)? else { return Ok(None) };
        let has_had_it = self.moves_in(worktree)?.iter().any(|it| it.to == pushed);
        Ok((has_had_it && !history.contains(tip, &pushed)?).then_some(pushed))
    }

    fn commits_made_in(&self, worktree: &Worktree) -> Result<HashSet<CommitId>> {
        let moves = self.moves_in(worktree)?.into_iter();
        Ok(moves.filter(RefMove::has_made_commit).map(|it| it.to).collect())
    }

    /// Only `HEAD`'s log has the steps of a rebase, and only the branch's outlasts a checkout.
    fn moves_in(&self, worktree: &Worktree) -> Result<Vec<RefMove>> {
        let mut moves = self.room.repo.here().history().moves_of(Some(&worktree.branch))?;
        if let Some(checkout) = worktree.checkout(&self.room.repo) {
            moves.extend(checkout.history().moves_of(None)?);
        }
        Ok(moves)
    }
}

fn doubt<'c>(message: String, commits: impl Iterator<Item = (&'c CommitId, &'c String)>) -> Error {
    let named = commits.map(|(id, subject)| format!("{} {subject}", id.short()));
    named.fold(Error::new(message), Error::detail).kind(ErrorKind::Doubtful)
}
