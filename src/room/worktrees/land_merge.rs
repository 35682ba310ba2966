//! Builds the commit that would land, by a merge, a squash or a rebase. No ref moves.

use super::Worktrees;
use super::land_reject::list_paths;
use super::land_request::{LandProgress, LandRequest, PullRequestRoute};
use crate::error::{Error, ErrorKind, Result};
use crate::git::{CommitId, FastForward, ListedCommit, Merge, ReplayConflict};
use crate::landing::{self, CommitMessage};
use crate::settings::LandStyle;
use crate::worktree::{self, Worktree};
use crate::{events, text};

/// A branch as merged with its target at one moment. Every style lands the same tree.
pub(super) struct Candidate {
    pub base: CommitId,
    pub tip: CommitId,
    /// Those that have yet to land, newest first.
    pub commits: Vec<ListedCommit>,
    pub merge: Merge,
}

impl<S> Worktrees<'_, S> {
    pub(super) fn candidate(
        &self,
        worktree: &Worktree,
        route: Option<&PullRequestRoute>,
    ) -> Result<Candidate> {
        let room = self.room;
        let fetched = route.and_then(|route| route.base_tip.clone());
        let base = fetched.map_or_else(|| room.require_tip(&worktree.target), Ok)?;
        let tip =
            worktree.tip(&room.repo)?.map_or_else(|| room.require_tip(&worktree.branch), Ok)?;
        let merge = self.merged(worktree, &tip, &base)?;
        Ok(Candidate { commits: self.unlanded_commits(worktree, &tip, &base)?, merge, base, tip })
    }

    /// A merge that counts nothing twice which has landed by a squash or a rebase.
    pub(super) fn merged(
        &self,
        worktree: &Worktree,
        tip: &CommitId,
        base: &CommitId,
    ) -> Result<Merge> {
        let history = self.room.repo.leading_checkout().history();
        match worktree::squashed(&self.room.store, &history, &worktree.name, [tip, base])? {
            Some(squashed) => history.merge_after(base, &squashed.tip, tip),
            None => history.merge(base, tip),
        }
    }

    /// The commit for the target to move to, and the style that it was made in.
    pub(super) fn build(
        &self,
        candidate: &Candidate,
        request: &LandRequest<'_>,
    ) -> Result<(CommitId, LandStyle)> {
        if request.pull_request.is_some() {
            // It is only tested, so the project's rules for its history do not apply.
            return Ok((self.merge(candidate, request, FastForward::Allowed)?, LandStyle::Merge));
        }
        let fast_forward = self.room.repo.here().history().fast_forward()?;
        let by_git =
            if fast_forward == FastForward::Only { LandStyle::Rebase } else { LandStyle::Merge };
        let style = request.style.or(self.room.settings.land).unwrap_or(by_git);
        let commit = match style {
            LandStyle::Merge => self.merge(candidate, request, fast_forward)?,
            LandStyle::Squash => self.squash(candidate, request)?,
            LandStyle::Rebase => match self.rebase(candidate)? {
                Ok(commit) => commit,
                Err(obstacle) if request.style.is_some() => {
                    let Worktree { target, root, .. } = request.worktree;
                    return Err(obstacle
                        .kind(ErrorKind::Rejected)
                        .detail("nothing was landed")
                        .hint(format!(
                            "give `--squash`, or run `git rebase {target}` in `{}`",
                            root.display()
                        )));
                }
                // An agent that was told to merge its target has left no other way to a straight history.
                Err(obstacle) => {
                    (request.on_progress)(LandProgress::Warning(
                        obstacle.detail("it is squashed instead"),
                    ));
                    return Ok((self.squash(candidate, request)?, LandStyle::Squash));
                }
            },
        };
        Ok((commit, style))
    }

    /// What the worktree's sessions have last said of their work, since any of it landed.
    pub(super) fn summary_of(&self, worktree: &Worktree) -> Result<Option<String>> {
        let Some(checkout) = worktree.checkout(&self.room.repo) else {
            return worktree::received::summary(&self.room.store, &worktree.name);
        };
        let landed_at = landing::last_landed_at(&self.room.store, &worktree.name)?;
        let since = landed_at.unwrap_or_default().max(worktree.made_at);
        events::last_words_in(&self.room.store, &checkout.id, since)
    }

    fn merge(
        &self,
        candidate: &Candidate,
        request: &LandRequest<'_>,
        fast_forward: FastForward,
    ) -> Result<CommitId> {
        let (history, worktree) = (self.room.repo.here().history(), request.worktree);
        let Candidate { base, tip, merge, .. } = candidate;
        if fast_forward != FastForward::Never && history.contains(tip, base)? {
            return Ok(tip.clone());
        }
        let Worktree { name, branch, target, .. } = worktree;
        if fast_forward == FastForward::Only {
            return Err(Error::new(format!(
                "{name} needs a merge commit, and `merge.ff = only` forbids one"
            ))
            .detail("nothing was landed")
            .hint("give `--rebase` or `--squash`"));
        }
        let source = if worktree.is_detached { name.to_string() } else { branch.to_string() };
        let message = match request.message {
            Some(given) => format!("{}\n", given.trim_end()),
            None => CommitMessage {
                subject: format!("Merge branch '{source}' into {target}"),
                body: String::new(),
            }
            .and(&text::plain(&self.summary_of(worktree)?.unwrap_or_default()))
            .whole(),
        };
        history.commit(&merge.tree, &[base, tip], &message)
    }

    fn squash(&self, candidate: &Candidate, request: &LandRequest<'_>) -> Result<CommitId> {
        let (repo, Candidate { base, commits, merge, .. }) = (&self.room.repo, candidate);
        let history = repo.here().history();
        if history.tree_of(base)? == merge.tree {
            return Ok(base.clone());
        }
        let own: Vec<_> = commits.iter().rev().filter(|it| it.parents.len() < 2).collect();
        let list: Vec<_> = own.iter().map(|it| format!("* {}", it.subject)).collect();
        let list = if list.len() > 1 { list.join("\n") } else { String::new() };
        let message = match (request.message, self.summary_of(request.worktree)?) {
            (Some(given), _) => format!("{}\n", given.trim_end()),
            (None, Some(summary)) => CommitMessage::of(&summary).and(&list).whole(),
            (None, None) => {
                let first = history.message_of(own.first().map_or(&candidate.tip, |it| &it.id))?;
                format!("{first}\n\n{list}").trim_end().to_owned() + "\n"
            }
        };
        let checkout = self.place_for_hooks(request.worktree)?;
        let message =
            checkout.check_message(&message, &self.activation(&checkout)).map_err(|refusal| {
                let subject = text::in_quotes(message.lines().next().unwrap_or_default());
                let error = Error::new(format!("the `commit-msg` hook has refused {subject}"));
                let error = refusal.details.iter().fold(error, Error::detail);
                error.detail("nothing was landed").hint("give a message with `-m`")
            })?;
        let newest = own.last().map_or(&candidate.tip, |it| &it.id);
        history.as_author_of(newest)?.commit(&merge.tree, &[base], &message)
    }

    /// The inner error says why the branch cannot be rebased.
    fn rebase(
        &self,
        Candidate { base, commits, merge, .. }: &Candidate,
    ) -> Result<Result<CommitId>> {
        let history = self.room.repo.here().history();
        let reason = match history.replay(commits, base)? {
            Ok(head) if history.tree_of(&head)? == merge.tree => return Ok(Ok(head)),
            Ok(_) => "a merge commit in it has changes of its own".to_owned(),
            Err(ReplayConflict { commit, files }) => {
                format!(
                    "{} by itself conflicts in {}",
                    text::in_quotes(&commit.subject),
                    list_paths(&files)
                )
            }
        };
        Ok(Err(Error::new(format!("the branch cannot be rebased: {reason}"))))
    }
}
