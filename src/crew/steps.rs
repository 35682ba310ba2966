//! What a worker is launched for in a `huddle join`, and what is done about how that ends.

use super::events::{Activity, RunEvent};
use super::launch::{LaunchRequest, LaunchResult, Launcher, Workplace};
use super::prompts::{self, Prompts};
use super::{Crew, PLANNING_WORKTREE, Worker, routing, worktree_name};
use crate::board::discussion::{Discussion, DiscussionMove};
use crate::board::task::delivery::FailedAttempt;
use crate::board::task::review::Remark;
use crate::board::task::{Task, TaskStatus};
use crate::error::Result;
use crate::ids::DiscussionId;
use crate::render::board;
use crate::room::Room;
use crate::settings::LaunchKind;
use crate::text;
use crate::usage::{Launch, LaunchOutcome};

/// Has a worker make its move in the council.
pub(super) fn discuss(
    crew: &Crew<'_>,
    worker: &Worker,
    room: &Room,
    id: DiscussionId,
) -> Result<()> {
    let me = &worker.session;
    let own_turns =
        |council: &Discussion| council.state.turns.iter().filter(|turn| turn.by == *me).count();
    Launcher::visit(crew, worker, room, planning_worktree(crew)?, |launcher| {
        let board = launcher.session.board();
        let before = board.discussion(Some(id))?;
        let prompt = Prompts::new(launcher)?.council(&before);
        let request = LaunchRequest::new(Activity::InCouncil, prompt, LaunchKind::Planning);
        launcher.launch_or_drop(&request)?;
        let after = board.discussion(Some(id))?;
        if own_turns(&after) == own_turns(&before) && after.awaited().contains(&me) {
            // The council refuses this, and counts that against the worker, so it cannot stall.
            drop(board.discuss(Some(id), DiscussionMove::Nothing));
        }
        Ok(())
    })
}

/// Has a worker put the tasks on the board by itself.
pub(super) fn plan(crew: &Crew<'_>, worker: &Worker, room: &Room) -> Result<()> {
    Launcher::visit(crew, worker, room, planning_worktree(crew)?, |launcher| {
        let prompt = Prompts::new(launcher)?.plan(&room.board().tasks_of(crew.run.id)?);
        let request = LaunchRequest::new(Activity::Planning, prompt, LaunchKind::Planning);
        launcher.launch_or_drop(&request).map(drop)
    })
}

/// Has a worker review a task: in the task's worktree if another worker built it, and otherwise
/// from the diff alone.
pub(super) fn review(crew: &Crew<'_>, worker: &Worker, room: &Room, task: &Task) -> Result<()> {
    let (id, reviewer) = (task.id, &worker.session);
    let is_a_workers =
        task.owner().is_some_and(|owner| owner.is_worker) && task.delivery.worktree.is_some();
    let workplace = match task.delivery.worktree.clone().filter(|_| is_a_workers) {
        Some(name) => Workplace::Task(name),
        None => planning_worktree(crew)?,
    };
    Launcher::visit(crew, worker, room, workplace, |launcher| {
        let (board, details) = (launcher.session.board(), room.board().task_details(id)?);
        let tests = if is_a_workers { test_for_review(launcher)? } else { None };
        let prompt = Prompts::new(launcher)?.review(&details, is_a_workers, tests.as_deref());
        let request = LaunchRequest::new(Activity::Reviewing(id), prompt, LaunchKind::Review);
        let result = launcher.launch_or_drop(&LaunchRequest { task: Some(id), ..request })?;
        if board.refresh_task(id)?.awaited().contains(&reviewer) {
            // Findings in prose count. Prose with none may be anything, and is no approval.
            if Remark::within(&result.words).next().is_some() {
                drop(board.review_task(Some(id), &room.sanitize_to_fit(&result.words), &[]));
            } else {
                crew.notify(RunEvent::ReviewMissing { task: id, reviewer });
            }
        }
        let task = board.miss_review(id)?;
        if matches!(task.status(), TaskStatus::Taken | TaskStatus::Stuck) {
            crew.notify(RunEvent::ReviewFailed { task: &task, reviewer });
            let lesson = format!("A review found {}", text::list(&task.failures, 3));
            launcher.session.sharing().record_lesson(crew.run.id, &lesson)?;
        }
        Ok(())
    })
}

/// A reviewer may run nothing, so it is given what the tests say.
fn test_for_review(launcher: &Launcher<'_>) -> Result<Option<String>> {
    let (Launcher { crew, checkout, .. }, room) = (launcher, launcher.room());
    let Some(command) = crew.test_command_in(room, checkout)? else { return Ok(None) };
    launcher.report_busy(Activity::RunningTests);
    let before = room.runs().baseline(checkout)?;
    let tests = room.runs().run_tests(&command, checkout, &crew.cancel);
    // What they leave behind would land with the work.
    before.remove_new_files()?;
    Ok(Some(prompts::test_result(&command, &tests?)))
}

/// Has a worker work on a task that it has taken, and hands that in if the agent has not.
pub(super) fn build(crew: &Crew<'_>, worker: &Worker, room: &Room, task: &Task) -> Result<()> {
    let id = task.id;
    let name = task.delivery.worktree.clone().map_or_else(|| worktree_name(&crew.run, id), Ok)?;
    Launcher::visit(crew, worker, room, Workplace::Task(name), |launcher| {
        launcher.set_up()?;
        let state = room.worktrees().branch_state(launcher.require_worktree()?.clone())?;
        let conflicts = room.runs().merge_target(&state, &launcher.checkout)?;
        let last =
            room.runs().last_build(crew.run.id, id)?.filter(|it| it.is_by(&worker.session.name));
        let is_fix = task.delivery.setback.is_some() || task.rounds > 0;
        let result = launcher.launch_or_drop(&LaunchRequest {
            activity: if is_fix { Activity::Fixing(task) } else { Activity::Building(task) },
            prompt: Prompts::new(launcher)?.build(&room.board().task_details(id)?, &conflicts),
            kind: routing::kind_of(&task.spec),
            task: Some(id),
            may_edit: true,
            resumes: last.and_then(Launch::resumable),
            commands: Vec::new(),
        })?;
        finish_build(launcher, &room.board().refresh_task(id)?, &result)
    })
}

/// Hands the task in, or counts a failed attempt, unless the agent has moved the task on itself.
fn finish_build(launcher: &Launcher<'_>, task: &Task, result: &LaunchResult) -> Result<()> {
    let Launcher { crew, worker, session, .. } = launcher;
    let (me, outcome) = (&worker.session, result.launch.outcome);
    let (attempt, why) = match outcome {
        LaunchOutcome::Finished if task.status() == TaskStatus::Open => {
            (FailedAttempt::Abandoned, format!("{me} gave it up"))
        }
        LaunchOutcome::Crashed | LaunchOutcome::Hung if task.is_in_hands_of(me) => {
            let kept = "What it had done is still in the worktree.";
            (FailedAttempt::Abandoned, format!("{me} {outcome}: {}\n{kept}", result.words))
        }
        LaunchOutcome::Finished if task.is_in_hands_of(me) => {
            match hand_in(launcher, task, &result.words)? {
                Ok(()) => return Ok(()),
                Err(why) => (FailedAttempt::Rejected, why.to_owned()),
            }
        }
        _ => return Ok(()),
    };
    let task = session.board().record_failed_attempt(
        task.id,
        attempt,
        &session.room.sanitize_to_fit(&why),
    )?;
    crew.notify(RunEvent::AttemptFailed { task: &task });
    // A lesson outlives the session's name.
    let why = why.replace(me.name.as_str(), me.agent.as_str());
    session.sharing().record_lesson(crew.run.id, &format!("On {}, {why}", board::title(&task)))
}

/// The inner error is why the work is not fit to be handed in.
fn hand_in(
    launcher: &Launcher<'_>,
    task: &Task,
    summary: &str,
) -> Result<Result<(), &'static str>> {
    let Launcher { crew, session, checkout, .. } = launcher;
    let (room, mut items) = (launcher.room(), Vec::new());
    if task.spec.must_fail {
        let Some(command) = crew.test_command_in(room, checkout)? else {
            return Ok(Err("the project has no test command"));
        };
        let tests = room.runs().run_tests(&command, checkout, &crew.cancel)?;
        if tests.succeeded() {
            return Ok(Err("the tests pass, and the new one has to fail"));
        }
        let output = format!("$ {command}\n{}\n(failed: it {})", tests.output, tests.ending());
        let title = format!("{}'s failing test", task.id);
        items.push(session.sharing().share_output(&output, &title)?);
    }
    let summary = room.sanitize_to_fit(summary);
    session.board().finish_task(Some(task.id), &summary, &items)?;
    Ok(Ok(()))
}

fn planning_worktree(crew: &Crew<'_>) -> Result<Workplace> {
    worktree_name(&crew.run, PLANNING_WORKTREE).map(Workplace::Scratch)
}
