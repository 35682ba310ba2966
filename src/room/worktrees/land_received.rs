//! On a team's host: the branches that members send, and the verdicts that go back.

use std::path::Path;

use super::Worktrees;
use super::land_request::{LandProgress, LandRequest, Landed, Verify};
use crate::error::{Error, ErrorKind, Result};
use crate::events::{self, Event, HostVerdict};
use crate::git::CommitId;
use crate::ids::{AgentName, MemberName, SessionId, TeamName, WorktreeName};
use crate::room::{ActiveSession, CleanText};
use crate::team::members::{self, Member};
use crate::team::{self, Team};
use crate::worktree::{self, Worktree, made_branch, ports, received};
use crate::{landing, notes, notices, sessions};

const MAX_WAITING: usize = 20;

impl Worktrees<'_, &ActiveSession<'_>> {
    /// Keeps the bundle's commits on a branch of their own. Nothing in them is checked out or run.
    pub(in crate::room) fn receive(
        &self,
        team: &Team,
        from: &Member,
        (name, summary): (&WorktreeName, Option<CleanText>),
        bundle: &Path,
    ) -> Result<()> {
        let (db, repo) = (&self.room.store, &self.room.repo);
        let (name, history) = (name.of_member(&from.name), repo.leading_checkout().history());
        if history.tip(&team.branch)?.is_none() {
            return Err(Error::new(format!(
                "the branch {} is gone, so nothing can land",
                team.branch
            )));
        }
        let (tip, branch) = (history.unbundle(bundle)?, team::branch_of(&name));
        self.finish_interrupted_landings()?;
        let _lock = self.lock()?;
        let waiting = received::waiting(db)?;
        if waiting.contains(&(name.clone(), tip.clone())) {
            return Ok(());
        }
        let others = waiting.iter().filter_map(|(it, _)| it.split_member().filter(|_| *it != name));
        if others.filter(|(member, _)| *member == from.name).count() >= MAX_WAITING {
            return Err(Error::new(format!("{MAX_WAITING} of your branches are waiting already")));
        }
        // Under the write lock, so that the commit which has had a yes is the one that is tested.
        db.write(|tx| {
            if landing::unfinished(tx)?.iter().any(|it| it.worktree == name) {
                return Err(Error::new(format!("{name} is being landed just now"))
                    .hint("wait for its verdict"));
            }
            if let Some(kept) = history.set_branch(&branch, &tip)? {
                notes::send(
                    tx,
                    self.session.id,
                    SessionId::PERSON,
                    &notices::team::kept(&branch, &kept),
                )?;
            }
            if worktree::named(tx, &name)?.is_none() {
                let new = Worktree {
                    name: name.clone(),
                    agent: AgentName::person(),
                    root: repo.room_dir().join("received").join(name.as_str()),
                    branch: branch.clone(),
                    is_detached: false,
                    found_as: None,
                    target: team.branch.clone(),
                    port: ports::free(tx, repo)?,
                    is_set_up: true,
                    is_scratch: false,
                    made_at: tx.now,
                };
                worktree::add(tx, &new, self.session.id)?;
                made_branch::record(tx, &name)?;
            }
            received::record(tx, &name, &tip, summary.as_deref())?;
            let note = notices::team::waits_for_a_yes(&name, &branch, &team.branch);
            if from.is_trusted || waiting.iter().any(|(it, _)| *it == name) {
                Ok(())
            } else {
                notes::send(tx, self.session.id, SessionId::PERSON, &note)
            }
        })
    }

    /// As any landing, but it needs the person or their trust, and its verdict goes back.
    pub(super) fn land_received(
        &self,
        request: &LandRequest<'_>,
        sender: &MemberName,
    ) -> Result<Option<Landed>> {
        let (db, worktree) = (&self.room.store, request.worktree);
        if !self.session.is_person() && !members::find(db, sender)?.is_some_and(|it| it.is_trusted)
        {
            return Err(Error::new(format!(
                "only the user can run {sender}'s code on this machine"
            ))
            .hint(format!("ask them to run `huddle land {}`", worktree.name)));
        }
        let tip = self.room.require_tip(&worktree.branch)?;
        let outcome = self.queue_and_land(request);
        let target = self.room.require_tip(&worktree.target)?;
        match &outcome {
            Ok(_) if request.pull_request.is_some() => {}
            Ok(landed) => {
                let commit = landed.as_ref().map_or(&target, |it| &it.commit).clone();
                let is_rewritten = !self.room.repo.here().history().contains(&commit, &tip)?;
                let is_tested = landed.as_ref().is_some_and(|it| it.tested.is_some());
                self.give_verdict(
                    &worktree.name,
                    &tip,
                    HostVerdict::Landed { commit, is_tested, is_rewritten },
                )?;
                self.drop_if_merged(worktree, &tip, &target)?;
            }
            Err(error) if error.kind == ErrorKind::Rejected => {
                let last = landing::recent(db, 1)?.pop().filter(|it| it.worktree == worktree.name);
                let problem = last.and_then(|it| it.problem).unwrap_or(error.message.clone());
                self.give_verdict(&worktree.name, &tip, HostVerdict::NotLanded { problem })?;
            }
            Err(_) => {}
        }
        outcome
    }

    /// Lands what a trusted member has sent. What only the person can mend, they are told of.
    pub fn land_unasked(&self, name: &WorktreeName, tip: &CommitId) -> Result<()> {
        let (db, worktree) = (&self.room.store, self.require_worktree(name.as_str())?);
        let Some(sender) = worktree.sender() else { return Ok(()) };
        let tell = |error: &Error| {
            db.write(|tx| {
                let from = sessions::remote::find_or_add(tx, &TeamName::person_of(&sender))?;
                notes::send(tx, from.id, SessionId::PERSON, &format!("On landing {name}: {error}"))
            })
        };
        let outcome = self.land(&LandRequest {
            worktree: &worktree,
            verify: Verify::FromTargetBranch,
            time_limit: self.room.settings.limits.command_time.duration(),
            style: None,
            message: None,
            pull_request: None,
            is_sure: false,
            cancel: None,
            on_progress: &|progress| {
                if let LandProgress::Warning(warning) = progress {
                    drop(tell(&warning));
                }
            },
        });
        match outcome {
            Err(error) if error.kind != ErrorKind::Rejected => {
                self.give_verdict(
                    name,
                    tip,
                    HostVerdict::NotLanded { problem: error.message.clone() },
                )?;
                tell(&error)
            }
            _ => Ok(()),
        }
    }

    /// After a squash the row stays, since it remembers what has landed.
    fn drop_if_merged(&self, worktree: &Worktree, tip: &CommitId, target: &CommitId) -> Result<()> {
        let (_lock, history) = (self.lock()?, self.room.repo.leading_checkout().history());
        let is_in_use = self.room.repo.checkout_of(&worktree.branch)?.is_some();
        if !is_in_use
            && history.contains(target, tip)?
            && history.delete(&worktree.branch, tip).is_ok()
        {
            self.room.store.write(|tx| worktree::forget(tx, &worktree.name))?;
        }
        Ok(())
    }
}

impl<S> Worktrees<'_, S> {
    /// The branches that wait for a verdict, oldest first, each with whether its sender is trusted.
    pub fn waiting_branches(&self) -> Result<Vec<(WorktreeName, CommitId, bool)>> {
        let mut waiting = Vec::new();
        for (name, tip) in received::waiting(&self.room.store)? {
            let sender = name.split_member().map(|(it, _)| members::find(&self.room.store, &it));
            waiting.push((
                name,
                tip,
                sender.transpose()?.flatten().is_some_and(|it| it.is_trusted),
            ));
        }
        Ok(waiting)
    }

    pub(super) fn give_verdict(
        &self,
        name: &WorktreeName,
        tip: &CommitId,
        outcome: HostVerdict,
    ) -> Result<()> {
        self.room.store.write(|tx| {
            received::stop_waiting(tx, name, tip)?;
            let verdict = Event::Verdict { worktree: name.clone(), tip: tip.clone(), outcome };
            events::record(tx, SessionId::PERSON, &verdict)
        })
    }
}
