//! The end of a landing: moving the target without disturbing anyone, and telling the sessions.

use std::collections::BTreeSet;

use super::Worktrees;
use super::land_queue::QueuePlace;
use super::land_reject::list_paths;
use crate::claims::Target;
use crate::error::{Error, Result};
use crate::git::{Branch, Checkout, RepoPath};
use crate::landing::{LandingStage, TargetMove};
use crate::notes::inbox;
use crate::notices;
use crate::sessions::Session;
use crate::worktree::{self, Worktree};

impl<S> Worktrees<'_, S> {
    /// Refuses if moving the target would overwrite anything in the checkout that is on it.
    pub(super) fn check_nothing_is_overwritten(
        &self,
        target: &Branch,
        target_move: &TargetMove,
    ) -> Result<()> {
        let Some(checkout) = self.room.repo.checkout_of(target)? else { return Ok(()) };
        let place = checkout.root.display();
        if let Some(operation) = self.room.repo.operation_in(&checkout) {
            return Err(Error::new(format!("{operation} is unfinished on {target}, in `{place}`"))
                .detail("nothing was landed")
                .hint("finish or abort it, and land again"));
        }
        let overwritten = overwritten_files(&checkout, target_move)?;
        if overwritten.is_empty() {
            return Ok(());
        }
        Err(Error::new(format!("landing would overwrite uncommitted files in `{place}`"))
            .detail(list_paths(&overwritten))
            .detail("nothing was landed")
            .hint("commit them or move them aside, and land again"))
    }

    /// Says whether it landed. It does not if the target has moved since the merge was made.
    pub(super) fn move_target(
        &self,
        queued: &mut QueuePlace,
        target_move: &TargetMove,
    ) -> Result<bool> {
        let target = queued.landing.target.clone();
        if self.room.require_tip(&target)? != target_move.from {
            return Ok(false);
        }
        self.check_nothing_is_overwritten(&target, target_move)?;
        queued.landing.target_move = Some(target_move.clone());
        self.set_stage(&mut queued.landing, LandingStage::Moving)?;
        let reason = format!("huddle land {}", queued.landing.worktree);
        let ends = [&target_move.from, &target_move.to];
        let moved = self.room.repo.advance(&target, ends, &reason, queued.lock.share()?);
        if self.record_if_landed(queued, target_move)? {
            return Ok(true);
        }
        match moved {
            Err(error) if self.room.require_tip(&target)? == target_move.from => {
                Err(error.detail("nothing was landed").hint("fix what git reports and land again"))
            }
            _ => Ok(false),
        }
    }

    /// Resumes a landing that was killed while moving its target. Says whether it has now landed.
    pub(super) fn finish_moving(&self, queued: &mut QueuePlace) -> Result<bool> {
        let landing = queued.landing.clone();
        let Some(target_move) =
            landing.target_move.clone().filter(|_| landing.stage == LandingStage::Moving)
        else {
            return Ok(false);
        };
        if self.record_if_landed(queued, &target_move)? {
            return Ok(true);
        }
        if self.room.require_tip(&landing.target)? != target_move.from {
            return Ok(false);
        }
        // Git writes the files before it moves the branch, so the killed landing may have written
        // some. Those already match the new commit, and staging them loses nothing.
        if let Some(checkout) = self.room.repo.checkout_of(&landing.target)? {
            let overwritten = overwritten_files(&checkout, &target_move)?;
            let written =
                checkout.matching(&target_move.to, overwritten.iter().cloned().collect())?;
            if written.len() < overwritten.len() || self.room.repo.operation_in(&checkout).is_some()
            {
                return Ok(false);
            }
            checkout.stage(written.iter())?;
        }
        let reason = format!("huddle land {}", landing.worktree);
        let ends = [&target_move.from, &target_move.to];
        self.room.repo.advance(&landing.target, ends, &reason, queued.lock.share()?)?;
        self.record_if_landed(queued, &target_move)
    }

    /// If the target has the commit, records that and tells the sessions.
    fn record_if_landed(&self, queued: &mut QueuePlace, target_move: &TargetMove) -> Result<bool> {
        let (history, landing) = (self.room.repo.here().history(), &queued.landing);
        if !history.contains(&self.room.require_tip(&landing.target)?, &target_move.to)? {
            return Ok(false);
        }
        let differences = history.differences(&target_move.from, &target_move.to)?;
        let files: BTreeSet<RepoPath> = differences.into_iter().map(|each| each.path).collect();
        let mut commits = history.ahead(&target_move.to, &target_move.from)?;
        commits.retain(|subject| !subject.starts_with("Merge branch "));
        let source = worktree::named(&self.room.store, &landing.worktree)?;
        if let Some((worktree, tip)) = source.as_ref().zip(landing.tip.as_ref()) {
            self.room
                .store
                .write(|tx| worktree::record_landed(tx, &worktree.name, tip, &target_move.to))?;
            // It has landed, and a branch that stays where it is can land again all the same.
            drop(self.catch_up(
                worktree,
                &TargetMove { from: tip.clone(), to: target_move.to.clone() },
                queued,
            ));
        }
        let source = source.and_then(|worktree| worktree.checkout(&self.room.repo));
        let mut news = Vec::new();
        for peer in
            self.room.claims().peers()?.into_iter().filter(|peer| peer.session.id != landing.lander)
        {
            let Some(checkout) = self.room.repo.checkout(&peer.session.checkout) else { continue };
            let notice = if Some(&checkout) == source.as_ref() {
                notices::own_work_landed(landing)
            } else {
                let mut theirs = unlanded_files(&checkout, target_move).unwrap_or_default();
                theirs.extend(
                    files
                        .iter()
                        .filter(|file| {
                            let file = Target::file(&checkout.at((*file).clone()));
                            peer.claims
                                .iter()
                                .any(|claim| claim.target.overlaps(&file, self.room.case))
                        })
                        .cloned(),
                );
                let is_on_target = checkout.branch()?.as_ref() == Some(&landing.target);
                notices::landed(landing, &commits, &files, &(&theirs & &files), is_on_target)
            };
            news.push((peer.session.id, notice));
        }
        self.room.store.write(|tx| {
            news.iter().try_for_each(|(session, notice)| inbox::notify(tx, *session, notice))
        })?;
        self.close_landing(&mut queued.landing, LandingStage::Landed, None)?;
        Ok(true)
    }

    /// After a squash or a rebase, moves an attached branch to what it has become. It stays if that
    /// could disturb anyone: a session at work, newer work, or those who have fetched it.
    fn catch_up(&self, worktree: &Worktree, step: &TargetMove, queued: &QueuePlace) -> Result<()> {
        let (repo, history) = (&self.room.repo, self.room.repo.here().history());
        let Some(checkout) = worktree.checkout(repo).filter(|_| worktree.is_attached()) else {
            return Ok(());
        };
        let is_at_work = |it: &Session| it.state.is_working() && it.id != queued.landing.lander;
        if history.contains(&step.to, &step.from)?
            || history.is_published(&worktree.branch)?
            || self.room.sessions().in_checkout(&checkout)?.iter().any(is_at_work)
            || repo.operation_in(&checkout).is_some()
            || history.differences(&step.from, &step.to)?.iter().any(|it| it.is_submodule)
            || !overwritten_files(&checkout, step)?.is_empty()
            || checkout.branch()?.as_ref() != Some(&worktree.branch)
            || checkout.head_commit()?.as_ref() != Some(&step.from)
        {
            return Ok(());
        }
        let reason = format!("huddle land {}", worktree.name);
        checkout.move_branch(&worktree.branch, &step.to, &reason, queued.lock.share()?)
    }
}

/// The files in which a checkout has work, committed or not, that the target lacked.
fn unlanded_files(checkout: &Checkout, target_move: &TargetMove) -> Result<BTreeSet<RepoPath>> {
    let history = checkout.history();
    let mut files: BTreeSet<_> = checkout.changes()?.into_iter().map(|c| c.file.path).collect();
    if let Some(head) = checkout.head_commit()?
        && let Some(fork) = history.fork_point(&head, &target_move.to)?
    {
        files.extend(history.differences(&fork, &head)?.into_iter().map(|each| each.path));
    }
    Ok(files)
}

/// The uncommitted files, ignored ones too, that a move would write over.
fn overwritten_files(checkout: &Checkout, target_move: &TargetMove) -> Result<BTreeSet<RepoPath>> {
    let mut differences = checkout.history().differences(&target_move.from, &target_move.to)?;
    // A move writes nothing inside a submodule.
    differences.retain(|difference| difference.is_added || !difference.is_submodule);
    let mut paths = checkout.dirty(differences.iter().map(|difference| &difference.path))?;
    // A folder at that path may be one that the move replaces with a file. Git checks that case
    // itself.
    let is_taken = |path: &RepoPath| {
        checkout.at(path.clone()).absolute().symlink_metadata().is_ok_and(|found| !found.is_dir())
    };
    let added = differences.into_iter().filter(|each| each.is_added).map(|each| each.path);
    paths.extend(added.filter(is_taken));
    Ok(paths)
}
