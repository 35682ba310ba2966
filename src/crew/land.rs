//! Takes an approved task through the tests and onto the target branch, wherever its work is.

use std::collections::BTreeSet;

use super::events::RunEvent;
use super::{Crew, prompts};
use crate::agents::headless::Approvals;
use crate::board::task::Task;
use crate::board::task::delivery::{CommitRefusal, FailedAttempt};
use crate::error::{Error, ErrorKind, Result};
use crate::git::{CommitId, RepoPath};
use crate::landing::CommitMessage;
use crate::render::board;
use crate::room::runs::finish_merge;
use crate::room::session_views::{CommitRequest, TestOutcome, TestRequest};
use crate::room::worktrees::{BranchState, LandProgress, LandRequest, Verify};
use crate::room::{ActiveSession, Room};
use crate::routing::TaskProfile;
use crate::worktree::{Worktree, provision};
use crate::{context, text};

/// Why a task's work has not landed.
enum NotLanded {
    /// It does not merge, or does not pass.
    Rejected(Error),
    /// Git would not commit it. A hook may be objecting to the work, or to something that no agent
    /// can change, such as the message. Only a second try tells which.
    CommitRefused(CommitRefusal, Error),
    /// Something else is in the way, which no agent can fix.
    Blocked(Error),
}

/// Lands a task, or sends it back. An error is something in the way that no agent can fix.
pub(super) fn land_task(crew: &Crew<'_>, room: &Room, task: &Task) -> Result<()> {
    let (id, person) = (task.id, room.person()?);
    let owner = task.owner().ok_or_else(|| Error::new(format!("{id} has no owner")))?;
    let session = room.act_as(owner.id)?;
    let worktree = match &task.delivery.worktree {
        Some(name) if owner.is_worker => Some(room.worktrees().require_worktree(name.as_str())?),
        _ => room.worktrees().worktree_of(&session)?,
    };
    if task.spec.must_fail {
        // A failing test cannot pass. It lands with the task that goes on from it.
        return person.board().deliver_task(id, None).map(drop);
    }
    crew.notify(RunEvent::LandingBegan(task));
    let landed = match &worktree {
        None if session.is_remote() => landed_by_teammate(&session),
        Some(worktree) => land_worktree(crew, &session, worktree, task),
        None => commit_in_place(crew, &session, task),
    };
    let build = room.runs().last_build(crew.run.id, id)?.filter(|_| owner.is_worker);
    // With more approvals than at its last try, the agent may get past the same refusal.
    let may_do_more =
        build.as_ref().is_some_and(|launch| Some(launch.started_at) < crew.approvals_raised_at);
    let judge_build = |has_passed| {
        let builder = crew.workers.iter().find(|worker| worker.session.id == owner.id);
        if let Some((builder, launch)) = builder.zip(build.as_ref()) {
            let profile = TaskProfile::of(&task.spec.goal);
            crew.warn_if_failed(builder.record_verdict(room, launch, profile, has_passed));
        }
    };
    let (attempt, error) = match landed {
        Ok(commit) => {
            crew.notify(RunEvent::Landed { task: id, commit: commit.as_ref() });
            if commit.is_some() {
                judge_build(true);
            }
            person.board().deliver_task(id, commit)?;
            if let Some(worktree) = worktree.filter(|_| owner.is_worker) {
                // One that has to stay is named in the run's report.
                drop(session.worktrees().detach(&worktree));
            }
            return Ok(());
        }
        Err(NotLanded::Rejected(error)) => (FailedAttempt::Rejected, error),
        Err(NotLanded::CommitRefused(refusal, error))
            if may_do_more || task.delivery.commit_refusal.as_ref() != Some(&refusal) =>
        {
            (FailedAttempt::CommitRefused(refusal), error)
        }
        Err(NotLanded::CommitRefused(_, error))
            if crew.run.options.approvals == Approvals::Safe =>
        {
            return Err(error.hint(
                "fix that, or resume with `auto` approvals, under which agents can run a formatter",
            ));
        }
        Err(NotLanded::CommitRefused(_, error) | NotLanded::Blocked(error)) => return Err(error),
    };
    // A failure that Ctrl-C has caused is not the work's.
    crew.cancel.check()?;
    if attempt == FailedAttempt::Rejected {
        judge_build(false);
    }
    send_back(crew, &session, task, attempt, &error)
}

fn send_back(
    crew: &Crew<'_>,
    owner: &ActiveSession<'_>,
    task: &Task,
    attempt: FailedAttempt,
    error: &Error,
) -> Result<()> {
    let (person, why, details) = (owner.room.person()?, &error.message, error.details.join("\n"));
    let failure = owner.room.sanitize_to_fit(&format!("{why}\n{details}"));
    let task = person.board().record_failed_attempt(task.id, attempt, &failure)?;
    crew.notify(RunEvent::AttemptFailed { task: &task });
    let cause =
        context::first_error(&details).map(|line| format!(": {}", line.trim_start_matches("> ")));
    let lesson = format!("On {}, {why}{}", board::title(&task), cause.unwrap_or_default());
    owner.sharing().record_lesson(crew.run.id, &lesson)
}

/// Commits what is in a worktree, and lands that. `None` if it changes nothing.
fn land_worktree(
    crew: &Crew<'_>,
    owner: &ActiveSession<'_>,
    worktree: &Worktree,
    task: &Task,
) -> Result<Option<CommitId>, NotLanded> {
    let (room, worktrees) = (owner.room, owner.worktrees());
    if let Some(checkout) = worktree.checkout(&room.repo) {
        let files = finish_merge(&checkout).map_err(NotLanded::from_commit)?;
        if !files.is_empty() {
            crew.notify(RunEvent::ConflictKeptOneSide { task: task.id, files: &files });
        }
    }
    let state = worktrees.branch_state(worktree.clone())?;
    worktrees.check_landable(&state, Verify::Skip, None)?;
    for finding in worktrees.findings_about(&state)? {
        crew.notify(RunEvent::FindingOpen(&finding));
    }
    report_caches(crew, task, &state);
    if !state.dirty.is_empty() {
        let subject = subject(task);
        worktrees.commit_uncommitted(&state, Some(&subject)).map_err(|error| {
            NotLanded::from_commit(error.detail(prompts::about_subject(&subject)))
        })?;
    }
    let landed = worktrees.land(&LandRequest {
        worktree,
        verify: crew.run.options.verify.as_deref().map_or(Verify::FromTargetBranch, Verify::With),
        time_limit: room.settings.limits.command_time.duration(),
        style: None,
        message: None,
        pull_request: None,
        is_sure: false,
        cancel: Some(&crew.cancel),
        on_progress: &|progress| match progress {
            LandProgress::Testing { tests } => {
                crew.notify(RunEvent::Testing { worktree: &worktree.name, tests });
            }
            LandProgress::Warning(warning) => crew.notify(RunEvent::Warning(&warning)),
            _ => {}
        },
    })?;
    Ok(landed.map(|it| it.commit))
}

/// Reports new files that look like build output.
fn report_caches(crew: &Crew<'_>, task: &Task, state: &BranchState) {
    let new = state.dirty.iter().filter(|change| change.is_new);
    let folders: BTreeSet<_> = new.filter_map(|it| provision::cache_around(&it.file)).collect();
    if !folders.is_empty() {
        crew.notify(RunEvent::CachesCommitted { task: task.id, folders: &folders });
    }
}

/// A teammate lands its own work, and the run only waits for that.
fn landed_by_teammate(owner: &ActiveSession<'_>) -> Result<Option<CommitId>, NotLanded> {
    let is_theirs = |it: &&BranchState| {
        it.worktree.sender().is_some_and(|it| Some(it.as_str()) == owner.name.member())
    };
    match owner.room.worktrees().branches()?.iter().find(is_theirs) {
        None => Ok(None),
        Some(BranchState { worktree: Worktree { name, .. }, .. }) => Err(NotLanded::Blocked(
            Error::new(format!("{name} has not landed")).hint(format!("run `huddle land {name}`")),
        )),
    }
}

/// For a session that was opened by hand in a shared checkout: tests its view, and commits that.
fn commit_in_place(
    crew: &Crew<'_>,
    owner: &ActiveSession<'_>,
    task: &Task,
) -> Result<Option<CommitId>, NotLanded> {
    let (room, name, target) = (owner.room, &owner.name, &crew.run.target);
    if room.recovery().changes()?.iter().all(|change| !change.concerns(owner)) {
        return Ok(None);
    }
    let Some(checkout) = room.repo.checkout_of(target)?.filter(|it| it.id == owner.checkout) else {
        let error = Error::new(format!("{name}'s work is not on {target}"))
            .hint("bring it there, and accept the task with `huddle board accept`");
        return Err(NotLanded::Blocked(error));
    };
    let Some(command) = crew.test_command_in(room, &checkout)? else {
        return Err(NotLanded::Rejected(Error::new("the project has no test command")));
    };
    let (person, top) = (room.person()?, RepoPath::default());
    let TestOutcome { tested: view, finished } = person.session_views().test(&TestRequest {
        session: name.as_str(),
        command: Some((&command, &top)),
        cancel: Some(&crew.cancel),
        on_progress: &|_| (),
    })?;
    if !finished.succeeded() {
        let error =
            Error::new(format!("`{command}` {}, on {name}'s work alone", finished.ending()));
        return Err(NotLanded::Rejected(error.detail(text::quoted_end(&finished.output))));
    }
    let message = &subject(task);
    let request =
        CommitRequest { session: name.as_str(), with: &[], message, tested: Some(&view.tree) };
    match person.session_views().commit(&request) {
        Ok(outcome) => Ok(outcome.commit),
        Err(error) if error.kind == ErrorKind::Doubtful => Err(error.into()),
        Err(error) => Err(NotLanded::from_commit(error.detail(prompts::about_subject(message)))),
    }
}

fn subject(task: &Task) -> String {
    let summary = task.notes.iter().rfind(|(by, _)| task.is_owned_by(by));
    CommitMessage::of_work(&task.spec.goal, summary.map_or("", |(_, words)| words)).subject
}

impl NotLanded {
    /// For the failure of a step that commits.
    fn from_commit(mut error: Error) -> Self {
        match error.kind {
            ErrorKind::Rejected => return Self::Rejected(error),
            ErrorKind::Interrupted => return Self::Blocked(Error::new(error.message)),
            _ => {}
        }
        // Git's own reason is the first detail, and only a message is shown on the board.
        if !error.details.is_empty() {
            error.message = format!("{}: {}", error.message, error.details.remove(0));
        }
        Self::CommitRefused(CommitRefusal::new(&error.message), error)
    }
}

impl From<Error> for NotLanded {
    fn from(error: Error) -> Self {
        match error.kind {
            ErrorKind::Rejected | ErrorKind::Doubtful => Self::Rejected(error),
            _ => Self::Blocked(error),
        }
    }
}
