//! On a team's guest: sends a branch to the host to be landed there, and takes in the verdict.

use std::time::{Duration, Instant};

use super::Worktrees;
use super::land_reject::list_paths;
use super::status::BranchState;
use crate::error::{Error, ErrorKind, Result};
use crate::events::HostVerdict;
use crate::git::{Branch, CommitId, ListedCommit};
use crate::ids::{AgentName, SessionId, TeamName, WorktreeName};
use crate::landing::{self, Landing, LandingStage, TargetMove};
use crate::notes::inbox;
use crate::room::team_calls::unexpected;
use crate::room::{ActiveSession, BUSY_TIMEOUT};
use crate::sessions::{self, SessionState};
use crate::store::Tx;
use crate::sys::cancel::CancelToken;
use crate::sys::lock::Lock;
use crate::sys::time::Timestamp;
use crate::team::requests::{Request, Response};
use crate::team::{self, Team, link_process};
use crate::worktree::{self, Worktree};
use crate::{notes, notices, text};

/// How long a link that is down is waited for. Sending the same commit again is harmless.
const RETRY_FOR: Duration = Duration::from_secs(45);
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(50);
const PROBLEM_WIDTH: usize = 600;

/// A branch that the host has, and has yet to give a verdict on.
pub struct SentBranch {
    /// Newest first.
    pub commits: Vec<ListedCommit>,
    pub lands_unasked: bool,
    landing: Landing,
    pub tip: CommitId,
    /// While this is held, the sender is taken to be waiting, and gets no note of the verdict.
    _waiting: Lock,
}

impl Worktrees<'_, &ActiveSession<'_>> {
    /// With no name given: as for any landing, or else the checkout that the caller is in.
    pub fn default_to_send(&self) -> Result<Worktree> {
        if let Some(here) = worktree::at(&self.room.store, &self.room.repo.here().root)? {
            return Ok(here);
        }
        let is_ready = |it: &BranchState| it.has_work() && it.worktree.is_attached();
        if self.session.is_person() && self.branches()?.iter().any(is_ready) {
            return self.default_worktree();
        }
        self.this_checkout()
    }

    /// `None` if the host's branch has all of it. Only commits are sent.
    pub fn send_to_host(&self, worktree: &Worktree, is_sure: bool) -> Result<Option<SentBranch>> {
        let (db, repo) = (&self.room.store, &self.room.repo);
        let team = team::require(db)?;
        if is_sure && !self.session.is_person() {
            return Err(Error::new("only the user can give `--anyway`").hint("ask them to land it"));
        }
        let against = self.against_host(&team, worktree)?;
        let candidate = self.candidate(&against, None)?;
        let is_there = candidate.merge.tree == repo.here().history().tree_of(&candidate.base)?;
        if candidate.commits.is_empty() || is_there && candidate.merge.conflicts.is_empty() {
            return Ok(None);
        }
        if !candidate.merge.conflicts.is_empty() {
            let (name, target) = (&worktree.name, &against.target);
            let tips = [&candidate.tip, &candidate.base];
            let catch_up = match worktree::squashed(db, &repo.here().history(), name, tips)? {
                Some(landed) => format!("rebase --onto {target} {}", landed.tip.short()),
                None => format!("merge {target}"),
            };
            let files = list_paths(&candidate.merge.conflicts);
            return Err(Error::new(format!("{name} conflicts with {target} in {files}"))
                .kind(ErrorKind::Rejected)
                .detail("nothing was sent")
                .hint(format!("run `git {catch_up}` there, resolve that, and land again")));
        }
        let history = worktree.checkout(repo).unwrap_or_else(|| repo.here().clone()).history();
        let merged = history.commit(&candidate.merge.tree, &[&candidate.base], "Merge\n")?;
        let step = TargetMove { from: candidate.base.clone(), to: merged };
        let files = self.check_content(&step, &candidate.merge.tree, worktree)?;
        if !is_sure {
            self.require_no_landed_commit_amended(&candidate, &against)?;
            self.require_nothing_taken_back(&candidate, &against, &files)?;
        }
        let bundle = link_process::new_parcel(repo)?;
        let branch = (!worktree.is_detached).then_some(&worktree.branch);
        history.bundle(branch, std::slice::from_ref(&candidate.base), &bundle)?;
        let size = usize::try_from(bundle.metadata()?.len()).unwrap_or(usize::MAX);
        self.room.settings.limits.bundle.check(
            size,
            "the branch",
            "leave large files out of it",
        )?;

        let (mut landing, waiting) = db.write(|tx| {
            let mut landing = landing::enqueue(tx, &against, self.session.id)?;
            (landing.stage, landing.tip) = (LandingStage::Sent, Some(candidate.tip.clone()));
            landing::save(tx, &landing)?;
            Lock::acquire(&repo.room_dir(), &landing.lock_name(), BUSY_TIMEOUT)
                .map(|it| (landing, it))
        })?;
        let request = Request::Land {
            by: team.name_of(&self.session.name)?,
            name: worktree.name.clone(),
            summary: self.summary_of(worktree)?,
        };
        let started = Instant::now();
        let answer = loop {
            match self.room.ask(&team.host, request.clone(), Some(&bundle)) {
                Err(error)
                    if error.kind == ErrorKind::LinkDown && started.elapsed() < RETRY_FOR => {}
                answer => break answer,
            }
        };
        match answer {
            Ok((Response::Received { lands_unasked }, _)) => {
                let (commits, tip) = (candidate.commits, candidate.tip);
                Ok(Some(SentBranch { commits, lands_unasked, landing, tip, _waiting: waiting }))
            }
            other => {
                let error = other.err().unwrap_or_else(unexpected);
                self.close_landing(
                    &mut landing,
                    LandingStage::Abandoned,
                    Some(error.message.clone()),
                )?;
                Err(error)
            }
        }
    }
}

impl<S> Worktrees<'_, S> {
    /// Stands for the checkout that the room was opened from, where that is no worktree.
    fn this_checkout(&self) -> Result<Worktree> {
        let (here, branch) = (self.room.repo.here(), self.room.repo.here().branch()?);
        let taken = worktree::all(&self.room.store)?;
        let mut names = branch
            .iter()
            .flat_map(|it| WorktreeName::after(&it.0))
            .chain(WorktreeName::after("work"));
        let name =
            names.find(|name| taken.iter().all(|it| it.name != *name)).ok_or_else(unexpected)?;
        Ok(Worktree {
            agent: AgentName::person(),
            root: here.root.clone(),
            is_detached: branch.is_none(),
            branch: branch.unwrap_or_else(|| name.branch()),
            found_as: Some(here.id.clone()),
            target: team::require(&self.room.store)?.local_branch(),
            port: 0,
            is_set_up: true,
            is_scratch: false,
            made_at: Timestamp::default(),
            name,
        })
    }

    /// The link may break and come back meanwhile.
    pub fn wait_for_verdict(&self, sent: &SentBranch, cancel: &CancelToken) -> Result<HostVerdict> {
        loop {
            cancel.check()?;
            team::require(&self.room.store)?;
            let Some(now) = landing::sent(&self.room.store, &sent.landing.worktree, &sent.tip)?
            else {
                return Err(Error::new("the worktree has been removed"));
            };
            match (now.stage, now.target_move) {
                (LandingStage::Landed, Some(step)) => {
                    self.wait_for_commit(&now.target, &step.to)?;
                    let is_rewritten =
                        !self.room.repo.here().history().contains(&step.to, &sent.tip)?;
                    return Ok(HostVerdict::Landed {
                        commit: step.to,
                        is_tested: now.problem.is_none(),
                        is_rewritten,
                    });
                }
                (LandingStage::Rejected, _) => {
                    return Ok(HostVerdict::NotLanded { problem: now.problem.unwrap_or_default() });
                }
                _ => self.room.revive_link(),
            }
            std::thread::sleep(POLL);
        }
    }

    /// The host's branch follows its verdict, and whatever is done next may build on it.
    fn wait_for_commit(&self, branch: &Branch, commit: &CommitId) -> Result<()> {
        let (started, history) = (Instant::now(), self.room.repo.here().history());
        while !history.contains(&self.room.require_tip(branch)?, commit)?
            && started.elapsed() < FETCH_TIMEOUT
        {
            std::thread::sleep(POLL);
        }
        Ok(())
    }

    /// Tells whoever sent the branch, and the sessions in its worktree.
    pub(in crate::room) fn take_verdict(
        &self,
        tx: &Tx<'_>,
        team: &Team,
        (name, tip): (&WorktreeName, &CommitId),
        outcome: HostVerdict,
    ) -> Result<()> {
        let Some(mut landing) =
            landing::sent(tx, name, tip)?.filter(|it| it.stage != LandingStage::Landed)
        else {
            return Ok(());
        };
        let words = match outcome {
            HostVerdict::Landed { commit, .. } if !commit.is_well_formed() => return Ok(()),
            HostVerdict::Landed { commit, is_tested, is_rewritten } => {
                worktree::record_landed(tx, name, tip, &commit)?;
                let words = notices::team::landed(team, name, &commit, is_rewritten.then_some(tip));
                (landing.stage, landing.problem) =
                    (LandingStage::Landed, (!is_tested).then(|| "not tested".to_owned()));
                landing.target_move = Some(TargetMove { from: tip.clone(), to: commit });
                words
            }
            HostVerdict::NotLanded { problem } => {
                let problem = text::headline(&problem, PROBLEM_WIDTH).unwrap_or_default();
                let words = notices::team::not_landed(name, &problem, &landing.target);
                (landing.stage, landing.problem) = (LandingStage::Rejected, Some(problem));
                words
            }
        };
        landing::save(tx, &landing)?;
        let checkout = worktree::named(tx, name)?.and_then(|it| it.checkout(&self.room.repo));
        let mut readers = sessions::live(tx)?;
        readers.retain(|it| {
            checkout.as_ref().is_some_and(|own| own.id == it.checkout) && it.id != landing.lander
        });
        if !Lock::is_held(&self.room.repo.room_dir(), &landing.lock_name()) {
            let lander =
                sessions::get(tx, landing.lander).ok().filter(|it| it.state != SessionState::Ended);
            readers.push(lander.map_or_else(|| sessions::get(tx, SessionId::PERSON), Ok)?);
        }
        Lock::discard(&self.room.repo.room_dir(), &landing.lock_name());
        let host = sessions::remote::find_or_add(tx, &TeamName::person_of(&team.host))?;
        readers.iter().try_for_each(|reader| {
            // Only a note extends a turn, wakes a session or reaches the person.
            if landing.stage == LandingStage::Landed && !reader.is_person() {
                inbox::notify(tx, reader.id, &words)
            } else {
                notes::send(tx, host.id, reader.id, &words)
            }
        })
    }

    fn against_host(&self, team: &Team, worktree: &Worktree) -> Result<Worktree> {
        let target = team.local_branch();
        if self.room.repo.here().history().tip(&target)?.is_none() {
            return Err(Error::new(format!("{}'s {} has not come yet", team.host, team.branch))
                .hint("`huddle team` shows the link; land again when it is up"));
        }
        Ok(Worktree { target, ..worktree.clone() })
    }
}
