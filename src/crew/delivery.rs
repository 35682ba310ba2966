//! Takes an approved task through the test gate, wherever its work is.

use std::collections::BTreeSet;

use super::Crew;
use crate::board::delivery::{FailedAttempt, MAX_ATTEMPTS};
use crate::board::task::{Task, TaskStatus};
use crate::error::{Error, ErrorKind, Result};
use crate::git::CommitId;
use crate::render::board;
use crate::room::runs::finish_merge;
use crate::room::worktrees::{LandProgress, LandRequest, Verify};
use crate::room::{ActiveSession, Room};
use crate::sessions::Session;
use crate::worktree::{Worktree, provision};
use crate::{context, text};

const SUBJECT_WIDTH: usize = 72;
const MAX_NAMED: usize = 8;

impl Crew<'_> {
    /// Lands it, or sends it back. An error is something in the way that no agent can fix.
    pub(super) fn deliver(&self, room: &Room, task: &Task) -> Result<()> {
        let (id, person) = (task.id, room.person()?);
        let owner = task.owner().ok_or_else(|| Error::new(format!("{id} has no owner")))?;
        let session = room.act_as(owner.id)?;
        let worktree = match &task.delivery.worktree {
            Some(name) if owner.is_worker => {
                Some(room.worktrees().require_worktree(name.as_str())?)
            }
            _ => room.worktrees().worktree_of(&session)?,
        };
        let subject = text::headline(&task.spec.goal, SUBJECT_WIDTH).unwrap_or_default();
        let landed = match &worktree {
            // A failing test cannot pass the gate. It lands with the task that goes on from it.
            _ if task.spec.must_fail => return person.board().deliver_task(id, None).map(drop),
            Some(worktree) => self.land(&session, worktree, task, &subject),
            None => self.commit_in_place(&person, &session, &subject),
        };
        let last_build =
            room.runs().launches_of(self.run.id)?.into_iter().rfind(|launch| launch.built(id));
        let judge = |has_passed| {
            last_build
                .iter()
                .filter(|_| owner.is_worker)
                .try_for_each(|it| room.runs().record_verdict(it.id, has_passed))
        };
        match landed {
            Ok(commit) => {
                self.tell(&match &commit {
                    Some(commit) => format!("{id} landed as {}", commit.short()),
                    None => format!("{id} is done, and changed nothing"),
                });
                commit.iter().try_for_each(|_| judge(true))?;
                person.board().deliver_task(id, commit)?;
                // One that has to stay is named in the result.
                drop(
                    worktree
                        .filter(|_| owner.is_worker)
                        .map(|worktree| session.worktrees().detach(&worktree)),
                );
                Ok(())
            }
            Err(error) if error.kind == ErrorKind::Rejected => {
                crate::sys::job::interruption::check()?;
                judge(false)?;
                let details = error.details.join("\n");
                let why = &error.message;
                self.tell_of_setback(&person.board().record_failed_attempt(
                    id,
                    FailedAttempt::Rejected,
                    &format!("{why}\n{details}"),
                )?);
                let cause = context::first_error(&details)
                    .map(|line| format!(": {}", line.trim_start_matches("> ")));
                session.sharing().record_lesson(
                    self.run.id,
                    &format!("On {}, {why}{}", board::title(task), cause.unwrap_or_default()),
                )
            }
            Err(error) => Err(error),
        }
    }

    pub(super) fn tell_of_setback(&self, task: &Task) {
        let (id, attempt) = (task.id, task.delivery.failed_attempts);
        let why =
            task.delivery.setback.as_deref().and_then(|why| why.lines().next()).unwrap_or_default();
        let next = match task.status() {
            TaskStatus::Taken => "its agent gets the failure",
            TaskStatus::Open => "it goes back on the board",
            _ => "it is stuck",
        };
        self.tell(&format!("{id} failed attempt {attempt} of {MAX_ATTEMPTS}, so {next}: {why}"));
    }

    fn land(
        &self,
        lander: &ActiveSession<'_>,
        worktree: &Worktree,
        task: &Task,
        subject: &str,
    ) -> Result<Option<CommitId>> {
        let room = lander.room;
        let verify =
            self.run.options.verify.as_deref().map_or(Verify::FromTargetBranch, Verify::With);
        // What a commit hook refuses is the agent's to fix, once. It may be the message, or a key.
        let refused = |mut error: Error| {
            if !error.details.is_empty() {
                error.message = format!("{}: {}", error.message, error.details.remove(0));
            }
            match &task.delivery.setback {
                Some(last) if last.starts_with(&error.message) => error,
                _ => error.kind(ErrorKind::Rejected),
            }
        };
        if let Some(checkout) = worktree.checkout(&room.repo) {
            let one_sided = finish_merge(&checkout).map_err(refused)?;
            if !one_sided.is_empty() {
                let (id, files) = (task.id, text::list(one_sided, MAX_NAMED));
                let warning = format!("{id} conflicted in {files}, and only one side is kept");
                self.warn(&Error::new(warning).hint("the other is in git's history"));
            }
        }
        let state = room.worktrees().branch_state(worktree.clone())?;
        lander.worktrees().check_landable(&state, Verify::Skip)?;
        for finding in lander.worktrees().findings_about(&state)? {
            self.warn(&Error::new(format!("{} is open: {}", finding.id, finding.detail)));
        }
        let new = state.dirty.iter().filter(|change| change.is_new);
        let caches: BTreeSet<_> = new.filter_map(|it| provision::cache_around(&it.file)).collect();
        if !caches.is_empty() {
            let warning = format!("{} commits {}", task.id, text::list(caches, MAX_NAMED));
            self.warn(&Error::new(warning).hint("if that is build output, add it to `.gitignore`"));
        }
        if !state.dirty.is_empty() {
            lander.worktrees().commit_uncommitted(&state, Some(subject)).map_err(refused)?;
        }
        let outcome = lander.worktrees().land(&LandRequest {
            worktree,
            verify,
            time_limit: room.settings.limits.command_time.duration(),
            push_to: None,
            on_progress: &|progress| match progress {
                LandProgress::Testing { tests } => {
                    self.tell(&format!("testing {} with {tests}", worktree.name));
                }
                LandProgress::Warning(warning) => self.warn(&warning),
                _ => {}
            },
        })?;
        Ok(outcome.map(|it| it.commit))
    }

    /// For a session that was opened by hand in a shared checkout: tests that, and commits its files.
    fn commit_in_place(
        &self,
        person: &ActiveSession<'_>,
        session: &Session,
        subject: &str,
    ) -> Result<Option<CommitId>> {
        let (room, name, target) = (person.room, &session.name, &self.run.target);
        if room.recovery().changes()?.iter().all(|change| change.owner.id != session.id) {
            return Ok(None);
        }
        let checkout = room.repo.checkout_of(target)?.filter(|it| it.id == session.checkout);
        let checkout = checkout.ok_or_else(|| {
            Error::new(format!("{name}'s work is not on {target}"))
                .hint("bring it there, and accept the task with `huddle board accept`")
        })?;
        let rejected = |why: String| Error::new(why).kind(ErrorKind::Rejected);
        let command = self.test_command_in(room, &checkout)?;
        let command =
            command.ok_or_else(|| rejected("the project has no test command".to_owned()))?;
        let finished = room.runs().run_tests(&command, &checkout)?;
        if !finished.succeeded() {
            let output = text::quoted_end(&finished.output);
            return Err(rejected(format!("`{command}` {}", finished.ending())).detail(output));
        }
        Ok(person.recovery().commit(name.as_str(), subject)?.commit)
    }
}
