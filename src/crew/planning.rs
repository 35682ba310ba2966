//! Turns a goal into tasks: by a council, a pattern or one worker.

use super::events::{RunEvent, RunStage};
use super::{Crew, goal, scheduler, steps};
use crate::board::SessionRef;
use crate::board::run::RunOptions;
use crate::board::task::Task;
use crate::error::Result;
use crate::room::board::TaskDraft;
use crate::room::{CleanText, Room};
use crate::routing::{TaskProfile, TaskSize};
use crate::text;
use crate::usage::LaunchOutcome;

/// Holds a council, or goes on with the run's own, if there are several workers and no plan yet.
pub(super) fn hold_council(crew: &mut Crew<'_>, room: &Room) -> Result<()> {
    let [opener, others @ ..] = &crew.workers[..] else { return Ok(()) };
    let has_tasks = || room.board().tasks_of(crew.run.id).map(|tasks| !tasks.is_empty());
    let is_wanted = crew.run.council.is_some() || is_worth_a_council(&crew.run.options);
    if others.is_empty() || !is_wanted || has_tasks()? {
        return Ok(());
    }
    crew.notify(RunEvent::StageBegan(RunStage::Council));
    let opener = room.act_as(opener.session.id)?;
    let board = opener.board();
    let earlier = crew.run.council.and_then(|id| board.discussion(Some(id)).ok());
    let id = if let Some(council) = earlier.filter(|council| !council.is_over()) {
        council.id()
    } else {
        let members = others.iter().map(|worker| worker.session.clone()).collect();
        board.open_council_with(&room.sanitize(&crew.run.options.goal)?, members)?.id()
    };
    crew.run.council = Some(id);
    room.runs().save_run(&crew.run)?;
    scheduler::run_council(crew, room, id)?;
    crew.notify(RunEvent::CouncilEnded(&board.discussion(Some(id))?));
    Ok(())
}

/// It costs launches, so unless one was asked for it takes a large goal of the person's own.
pub(super) fn is_worth_a_council(options: &RunOptions) -> bool {
    let is_large = || TaskProfile::of(&options.goal).size == TaskSize::Large;
    options.pattern.is_none()
        && (options.holds_council || options.kind.scorer().is_none() && is_large())
}

/// Sees to it that there are tasks, and that they have all of the goal's exact strings.
pub(super) fn make_plan(crew: &Crew<'_>, room: &Room) -> Result<()> {
    crew.notify(RunEvent::StageBegan(RunStage::Plan));
    let tasks = || room.board().tasks_of(crew.run.id);
    let goal = room.sanitize(&crew.run.options.goal)?;
    if let Some(name) = &crew.run.options.pattern
        && tasks()?.is_empty()
    {
        room.person()?.board().plan(name, &goal, Some(crew.run.id))?;
    }
    for worker in crew.remaining_workers() {
        let last = room.runs().launches_of(crew.run.id)?.pop();
        let is_cut_short = last.is_some_and(|launch| launch.outcome != LaunchOutcome::Finished);
        if tasks()?.is_empty() || is_cut_short {
            steps::plan(crew, worker, room)?;
        }
    }
    crew.require_a_worker()?;
    if tasks()?.is_empty() {
        crew.notify(RunEvent::NoPlanMade);
        add_task(crew, room, goal.clone(), &[])?;
    }
    if crew.run.options.kind.scorer().is_none() {
        cover_exact_strings(crew, room, &goal, &tasks()?)?;
    }
    crew.notify(RunEvent::Planned { tasks: &tasks()? });
    Ok(())
}

/// Adds a last task for what the goal quotes and no task has.
fn cover_exact_strings(crew: &Crew<'_>, room: &Room, goal: &str, tasks: &[Task]) -> Result<()> {
    let is_planned = |string: &str| {
        let mut specs = tasks.iter().map(|task| &task.spec);
        specs.any(|it| it.goal.contains(string) || it.files.iter().any(|file| file == string))
    };
    let mut missing = goal::exact_strings(goal);
    missing.retain(|string| !is_planned(string));
    if missing.is_empty() {
        return Ok(());
    }
    let strings = text::list(missing.iter().map(|it| format!("`{it}`")), usize::MAX);
    let last = format!("See that these are exactly as the goal has them: {strings}");
    add_task(crew, room, room.sanitize_to_fit(&last), tasks)?;
    let last = room.runs().launches_of(crew.run.id)?.pop();
    let has_planned = |worker: &&SessionRef| last.as_ref().is_some_and(|it| it.is_by(&worker.name));
    let Some(planner) = crew.run.workers.iter().find(has_planned) else { return Ok(()) };
    let lesson = format!("A plan left out the goal's exact {strings}");
    room.act_as(planner.id)?.sharing().record_lesson(crew.run.id, &lesson)
}

/// Adds one task to the run.
pub(super) fn add_task(
    crew: &Crew<'_>,
    room: &Room,
    goal: CleanText,
    after: &[Task],
) -> Result<()> {
    let after = after.iter().map(|task| task.id).collect();
    let draft = TaskDraft { goal, after, run: Some(crew.run.id), ..TaskDraft::default() };
    room.person()?.board().add_task(draft).map(drop)
}
