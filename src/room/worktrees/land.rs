//! Landing a branch: merge it, test the result, and only then move the real branch.

use super::Worktrees;
use super::land_queue::QueuePlace;
use super::land_reject::LandingFailure;
use super::land_request::{LandProgress, LandRequest, Landed};
use super::status::BranchState;
use crate::error::{Error, Result};
use crate::events;
use crate::git::{Branch, Change};
use crate::landing::{self, CommitMessage, LandingStage, TargetMove};
use crate::room::ActiveSession;
use crate::worktree::Worktree;
use crate::worktree::provision::dependencies::explain_if_missing;

/// How often a merge is tested again because its target has moved meanwhile.
const MAX_ATTEMPTS: usize = 5;

impl Worktrees<'_, &ActiveSession<'_>> {
    /// Commits a worktree's uncommitted files. The default message is what its session last said
    /// about its work.
    pub fn commit_uncommitted(&self, state: &BranchState, message: Option<&str>) -> Result<()> {
        let Some(checkout) = &state.checkout else { return Ok(()) };
        let last = landing::last_verdict(&self.room.store, &state.worktree.name)?;
        let since = last.map_or(state.worktree.made_at, |last| last.at);
        let summary = events::last_words_in(&self.room.store, &checkout.id, since)?;
        let fallback = format!("Add the work of {}", state.worktree.name);
        let changes: Vec<&Change> = state.dirty.iter().collect();
        let summary = summary.map(|words| CommitMessage::of(&words).whole());
        let message = message.or(summary.as_deref()).unwrap_or(&fallback);
        self.make_ready(checkout)?;
        checkout.commit(&changes, message, &self.activation(checkout)).map_err(|error| {
            explain_if_missing(error, None)
                .detail("nothing was committed")
                .hint("fix what git reports and land again")
        })
    }

    /// Waits for its turn, then merges, tests and lands the branch. `None` if the target has all of
    /// its commits already.
    pub fn land(&self, request: &LandRequest<'_>) -> Result<Option<Landed>> {
        if request.is_sure && !self.session.is_person() {
            return Err(Error::new("only the user can give `--anyway`").hint("ask them to land it"));
        }
        match request.worktree.sender() {
            Some(sender) => self.land_received(request, &sender),
            None => self.queue_and_land(request),
        }
    }

    pub(super) fn queue_and_land(&self, request: &LandRequest<'_>) -> Result<Option<Landed>> {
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
        let (worktree, route) = (request.worktree, request.pull_request);
        // A pull request's failures name the remote's branch, which is the one to merge.
        let against = &match route {
            Some(route) => Worktree { target: Branch(route.base.to_string()), ..worktree.clone() },
            None => worktree.clone(),
        };
        let target = &against.target;
        self.secure_submodules(request)?;
        for _ in 0..MAX_ATTEMPTS {
            let candidate = self.candidate(worktree, route)?;
            if candidate.commits.is_empty() {
                return Ok(None);
            }
            match route {
                _ if request.is_sure => {}
                Some(route) => {
                    self.require_own_commits(&candidate, worktree, route)?;
                    self.require_only_own_replaced(&candidate, worktree, route)?;
                }
                None => self.require_no_landed_commit_amended(&candidate, worktree)?,
            }
            if !candidate.merge.conflicts.is_empty() {
                let failure = LandingFailure::Conflict(candidate.merge.conflicts);
                return Err(self.reject(against, &mut queued.landing, &failure)?);
            }
            let tests = self.find_test_command(&candidate, request.verify, worktree)?;
            let (to, style) = self.build(&candidate, request)?;
            if to == candidate.base {
                return Ok(None);
            }
            let target_move = TargetMove { from: candidate.base.clone(), to };
            let files = self.check_content(&target_move, &candidate.merge.tree, worktree)?;
            if !request.is_sure {
                self.require_nothing_taken_back(&candidate, against, &files)?;
            }
            if route.is_none() {
                self.check_nothing_is_overwritten(target, &target_move)?;
            }
            let run =
                tests.map(|tests| self.test_candidate(tests, &target_move.to, request, queued));
            let tested = match run.transpose()?.transpose() {
                Ok(passed) => passed,
                Err(failure) => return Err(self.reject(against, &mut queued.landing, &failure)?),
            };
            let commits = candidate.commits.iter().map(|it| it.subject.clone()).collect();
            let landed = Landed { commit: target_move.to.clone(), commits, style, files, tested };
            if let Some(route) = route {
                self.push(&candidate, request, route)?;
                self.close_landing(&mut queued.landing, LandingStage::Pushed, None)?;
                return Ok(Some(landed));
            }
            queued.landing.tip = Some(candidate.tip);
            if self.move_target(queued, &target_move)? {
                self.follow_submodules(request, &target_move);
                self.warn_of_new_dependencies(request, &landed.files);
                self.sync(request, &target_move.to);
                return Ok(Some(landed));
            }
            (request.on_progress)(LandProgress::TargetMoved);
        }
        Err(Error::new(format!("{target} moved during each of {MAX_ATTEMPTS} test runs"))
            .detail("nothing was landed")
            .hint("land again when it is quieter"))
    }
}
