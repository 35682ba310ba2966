//! Landing a branch: merge it, test the result, and only then move the real branch.

use super::Worktrees;
use super::land_queue::QueuePlace;
use super::land_reject::LandingFailure;
use super::land_request::{LandProgress, LandRequest, Landed};
use super::status::BranchState;
use crate::error::{Error, Result};
use crate::events;
use crate::findings::Finding;
use crate::git::{Branch, Change};
use crate::landing::{self, LandingStage};
use crate::room::ActiveSession;

/// How often a merge is tested again because its target has moved meanwhile.
const MAX_ATTEMPTS: usize = 5;

impl Worktrees<'_, &ActiveSession<'_>> {
    /// The radar's open findings about a worktree. They are for the person to weigh: only tests
    /// decide a landing.
    pub fn findings_about(&self, state: &BranchState) -> Result<Vec<Finding>> {
        if self.room.settings.radar_period.is_some() {
            drop(self.room.radar().sweep());
        }
        let sessions = state.sessions.iter().map(|session| session.name.as_str());
        let names: Vec<&str> = sessions.chain([state.worktree.name.as_str()]).collect();
        let mut open = self.room.radar().unfixed_findings()?;
        open.retain(|it| {
            it.answer.is_none() && it.sides.iter().any(|side| names.contains(&&**side))
        });
        Ok(open)
    }

    /// Commits a worktree's uncommitted files. The default message is what its session last said
    /// about its work.
    pub fn commit_uncommitted(&self, state: &BranchState, message: Option<&str>) -> Result<()> {
        let Some(checkout) = &state.checkout else { return Ok(()) };
        let last = landing::last_verdict(&self.room.store, &state.worktree.name)?;
        let since = last.map_or(state.worktree.made_at, |last| last.at);
        let summary = events::last_words_in(&self.room.store, &checkout.id, since)?;
        let fallback = format!("Add the work of {}", state.worktree.name);
        let changes: Vec<&Change> = state.dirty.iter().collect();
        let message = message.or(summary.as_deref()).unwrap_or(&fallback);
        checkout.commit(&changes, message).map_err(|error| {
            error.detail("nothing was committed").hint("fix what git reports and land again")
        })
    }

    /// Waits for its turn, then merges, tests and lands the branch. `None` if the target has all of
    /// its commits already.
    pub fn land(&self, request: &LandRequest<'_>) -> Result<Option<Landed>> {
        let mut queued = self.wait_for_turn(request.worktree, request.on_progress)?;
        let outcome = self.land_in_turn(request, &mut queued);
        if !queued.landing.stage.is_over() {
            let problem = outcome.as_ref().err().map(|error| error.message.clone());
            self.close_landing(&mut queued.landing, LandingStage::Abandoned, problem)?;
        }
        outcome
    }

    fn land_in_turn(
        &self,
        request: &LandRequest<'_>,
        queued: &mut QueuePlace,
    ) -> Result<Option<Landed>> {
        let (room, worktree) = (self.room, request.worktree);
        let (history, target) = (room.repo.here().history(), &worktree.target);
        for _ in 0..MAX_ATTEMPTS {
            let candidate = self.candidate(worktree)?;
            let commits = history.ahead(&candidate.tip, &candidate.base)?;
            if commits.is_empty() {
                return Ok(None);
            }
            if !candidate.merge.conflicts.is_empty() {
                let failure = LandingFailure::Conflict(candidate.merge.conflicts);
                return Err(self.reject(worktree, &mut queued.landing, &failure)?);
            }
            let tests = self.find_test_command(&candidate, request.verify, worktree)?;
            let target_move = candidate.commit(&history, worktree)?;
            let files = self.check_content(&target_move, &candidate.merge.tree, worktree)?;
            if request.push_to.is_none() {
                self.check_nothing_is_overwritten(target, &target_move)?;
            }
            let tested = match tests
                .map(|tests| self.test_candidate(tests, &target_move.to, request, queued))
            {
                Some(run) => match run? {
                    Ok(passed) => Some(passed),
                    Err(failure) => {
                        return Err(self.reject(worktree, &mut queued.landing, &failure)?);
                    }
                },
                None => None,
            };
            let landed = Landed { commit: target_move.to.clone(), commits, files, tested };
            if let Some(remote) = request.push_to {
                history.push(remote, &candidate.tip, &worktree.branch)?;
                self.close_landing(&mut queued.landing, LandingStage::Pushed, None)?;
                return Ok(Some(landed));
            }
            if self.move_target(queued, &target_move)? {
                return Ok(Some(landed));
            }
            (request.on_progress)(LandProgress::TargetMoved);
        }
        Err(Error::new(format!("{target} moved during each of {MAX_ATTEMPTS} test runs"))
            .detail("nothing was landed")
            .hint("land again when it is quieter"))
    }
}

impl<S> Worktrees<'_, S> {
    pub fn remote_for(&self, target: &Branch) -> Result<String> {
        self.room.repo.here().history().remote_of(target)?.ok_or_else(|| {
            Error::new("there is no remote to push to")
                .hint("add one with `git remote add origin URL`, or land without `--pr`")
        })
    }
}
