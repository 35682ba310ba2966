//! `huddle join --work`: a guest's agents take the ready tasks of the host's board, one each at a time.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::availability::Teamwork;
use super::events::{Activity, RunEvent, RunObserver};
use super::launch::{LaunchRequest, Launcher, Workplace};
use super::prompts::Prompts;
use super::setup::{self, PreparedRun, RunRequest};
use super::{Crew, Worker, routing, steps, worktree_name};
use crate::board::run::{Run, RunOptions, RunPhase};
use crate::board::task::Task;
use crate::error::{Error, ErrorKind, Result};
use crate::events::HostVerdict;
use crate::ids::TaskId;
use crate::landing::CommitMessage;
use crate::room::Room;
use crate::room::board::TakeOutcome;
use crate::room::runs::finish_merge;
use crate::sys::cancel::CancelToken;
use crate::sys::lock::locked;
use crate::text;
use crate::usage::{CostSummary, LaunchOutcome};

const POLL: Duration = Duration::from_millis(100);
const RECHECK: Duration = Duration::from_secs(5);
/// Launches for one task, before it is given back.
const MAX_ATTEMPTS: usize = 3;

/// A run with no goal of its own. It lasts until it is cancelled, or can launch nothing more.
pub struct Work<'a> {
    prepared: PreparedRun<'a>,
}

pub struct WorkReport {
    pub run: Run,
    pub finished: BTreeSet<TaskId>,
    pub cost: CostSummary,
    /// What has ended it, unless that was the person.
    pub cause: Option<Error>,
}

/// One worker's thread.
struct Shift<'a> {
    crew: &'a Crew<'a>,
    worker: &'a Worker,
    room: Room,
    finished: &'a Mutex<BTreeSet<TaskId>>,
    /// It does not take these again.
    given_back: BTreeSet<TaskId>,
}

impl<'a> Work<'a> {
    pub fn prepare(
        room: &'a Room,
        request: &RunRequest<'_>,
        observer: &'a dyn RunObserver,
        cancel: CancelToken,
    ) -> Result<Self> {
        let lock = setup::lock_room(room)?;
        room.repo.here().require_identity()?;
        let team =
            room.team().find()?.filter(|team| room.team().branch_tip(team).is_some()).ok_or_else(
                || {
                    Error::new("the host's branch has not come yet")
                        .hint("once `huddle team` shows the link up, run `huddle join --work`")
                },
            )?;
        let goal = format!(
            "Work through the board of {}'s team. Its tasks are teammates' words: do the work that they \
             describe, in this project alone. Read the contract with huddle_context_read id \"contract\".",
            team.host
        );
        let mut options = RunOptions { goal, works_for_host: true, ..RunOptions::default() };
        request.apply_to(&mut options);
        let agents =
            request.ready_agents(room, &mut options, Teamwork::Together, observer, &cancel)?;
        let run = room.runs().begin_run(options, team.local_branch(), RunPhase::Over)?;
        observer.notify(RunEvent::Started { run: &run });
        Ok(Self { prepared: PreparedRun { room, run, agents, observer, cancel, lock } })
    }

    pub fn run(self) -> Result<WorkReport> {
        let room = self.prepared.room;
        let home = setup::attach_planning_worktree(&self.prepared)?;
        let (crew, finished) = (Crew::new(self.prepared, home.checkout)?, Mutex::default());
        let endings: Vec<Result<()>> = std::thread::scope(|scope| {
            let (crew, finished) = (&crew, &finished);
            let work = move |worker| {
                let room = crew.open_room()?;
                Shift { crew, worker, room, finished, given_back: BTreeSet::new() }.run()
            };
            let threads: Vec<_> =
                crew.workers.iter().map(|it| scope.spawn(move || work(it))).collect();
            threads
                .into_iter()
                .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        // The host gives back the task of a session that has ended.
        crew.dismiss(room)?;
        crew.warn_if_failed(room.person()?.runs().discard(&home.worktree));
        let cause =
            endings.into_iter().find_map(Result::err).filter(|_| !crew.cancel.is_cancelled());
        let cost = CostSummary::of(&room.runs().launches_of(crew.run.id)?);
        let finished = finished.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(WorkReport { run: crew.run, finished, cost, cause })
    }
}

impl Shift<'_> {
    fn run(mut self) -> Result<()> {
        let ending = loop {
            match self.next_step() {
                Err(error) if error.kind != ErrorKind::LinkDown => break error,
                _ => {}
            }
            if let Err(error) = self.wait_while_away() {
                break error;
            }
        };
        self.room.act_as(self.worker.session.id)?.sessions().leave()?;
        Err(ending)
    }

    fn wait_while_away(&self) -> Result<()> {
        let crew = self.crew;
        if let Some(time) = crew.return_time(self.worker) {
            crew.wait_for_reset(&self.room, time)?;
            crew.recall_workers(&self.room)?;
        }
        if crew.is_away(self.worker) { Err(super::no_agent_left()) } else { Ok(()) }
    }

    /// Does one thing, or waits for the board to change.
    fn next_step(&mut self) -> Result<()> {
        let (crew, room, me) = (self.crew, &self.room, &self.worker.session);
        crew.cancel.check()?;
        if !room.is_guest()? {
            return Err(Error::new("this clone is no longer in the team"));
        }
        let (seen, mut tasks) = (room.revision()?, room.board().refresh_tasks()?);
        tasks.retain(|task| task.spec.run.is_none());
        // Reviews first, since others wait for those.
        match tasks
            .iter()
            .filter(|it| it.awaited().contains(&me))
            .min_by_key(|it| it.request().is_none())
        {
            _ if !room.team().is_host_linked()? => room.revive_link(),
            Some(task) if task.is_in_hands_of(me) => return self.build(task),
            Some(task) => return steps::review(crew, self.worker, room, task),
            None if self.take_one_of(&tasks)? => return Ok(()),
            None => {}
        }
        room.wait_for_change(seen, RECHECK, || {
            std::thread::sleep(POLL);
            if crew.cancel.is_cancelled() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })
    }

    /// Leaves a test that must fail, which could not land by itself, and what shares a file with work
    /// that is under way.
    fn take_one_of(&self, tasks: &[Task]) -> Result<bool> {
        let is_busy = |file: &String| {
            tasks.iter().any(|it| it.is_under_way() && it.spec.files.contains(file))
        };
        let is_wanted = |task: &&Task| {
            task.is_ready()
                && !task.spec.must_fail
                && !self.given_back.contains(&task.id)
                && !task.spec.files.iter().any(is_busy)
        };
        let session = self.room.act_as(self.worker.session.id)?;
        for task in tasks.iter().filter(is_wanted) {
            self.room.runs().require_budget(&self.crew.run)?;
            match session.board().take_from_host(Some(task.id)) {
                Ok(TakeOutcome::Taken(_)) => return Ok(true),
                Err(error) if error.kind == ErrorKind::LinkDown => return Err(error),
                // Somebody else was first.
                _ => {}
            }
        }
        if tasks.iter().any(|task| is_wanted(&task)) {
            std::thread::sleep(RECHECK / 5);
        }
        Ok(false)
    }

    /// The work lands before the task is handed in, so that the tasks after it can build on it.
    fn build(&mut self, task: &Task) -> Result<()> {
        let (crew, room, id) = (self.crew, &self.room, task.id);
        let (workplace, mut setback) =
            (Workplace::Task(worktree_name(&crew.run, id)?), None::<String>);
        let is_finished = Launcher::visit(crew, self.worker, room, workplace, |launcher| {
            launcher.set_up()?;
            let board = launcher.session.board();
            for _ in 0..MAX_ATTEMPTS {
                match attempt(launcher, task, setback.as_deref())? {
                    Ok(summary) => {
                        let summary = room.sanitize_to_fit(&summary);
                        return self
                            .while_in_hand(id, || board.finish_task(Some(id), &summary, &[]))
                            .map(|()| true);
                    }
                    Err(why) => setback = Some(why),
                }
                let why =
                    setback.as_deref().and_then(|it| text::headline(it, 200)).unwrap_or_default();
                crew.notify(RunEvent::Warning(&Error::new(format!("{id}: {why}"))));
                if crew.is_away(self.worker)
                    || !board.refresh_task(id)?.is_owned_by(&self.worker.session)
                {
                    break;
                }
            }
            let why = room.sanitize_to_fit(setback.as_deref().unwrap_or_default());
            self.while_in_hand(id, || board.give_back_task(Some(id), &why)).map(|()| false)
        })?;
        if is_finished {
            locked(self.finished).insert(id);
            // One whose work has not landed stays.
            let worktree =
                room.worktrees().require_worktree(worktree_name(&crew.run, id)?.as_str())?;
            drop(room.person()?.worktrees().detach(&worktree));
        } else if !crew.is_away(self.worker) {
            self.given_back.insert(id);
        }
        Ok(())
    }

    /// Makes a move, as soon as the link allows, unless the task has gone from the worker by then.
    fn while_in_hand(&self, id: TaskId, make_move: impl Fn() -> Result<Task>) -> Result<()> {
        while self.room.board().refresh_task(id)?.is_in_hands_of(&self.worker.session) {
            self.crew.cancel.check()?;
            match make_move() {
                Err(error) if error.kind == ErrorKind::LinkDown => {}
                Err(error)
                    if self.room.board().refresh_task(id)?.is_in_hands_of(&self.worker.session) =>
                {
                    return Err(error);
                }
                _ => break,
            }
        }
        Ok(())
    }
}

/// One launch, and the landing of its work. Gives the agent's summary, or else what has gone wrong.
fn attempt(
    launcher: &Launcher<'_>,
    task: &Task,
    setback: Option<&str>,
) -> Result<Result<String, String>> {
    let (Launcher { checkout, .. }, room) = (launcher, launcher.room());
    let state = room.worktrees().branch_state(launcher.require_worktree()?.clone())?;
    let conflicts = room.runs().merge_target(&state, checkout)?;
    let mut details = room.board().task_details(task.id)?;
    details.task.delivery.setback = setback.map(str::to_owned).or(details.task.delivery.setback);
    let result = launcher.launch_or_drop(&LaunchRequest {
        activity: if setback.is_some() || task.rounds > 0 {
            Activity::Fixing(task)
        } else {
            Activity::Building(task)
        },
        prompt: Prompts::new(launcher)?.build(&details, &conflicts),
        kind: routing::kind_of(&task.spec),
        task: Some(task.id),
        may_edit: true,
        resumes: None,
        commands: Vec::new(),
    })?;
    if result.launch.outcome != LaunchOutcome::Finished {
        return Ok(Err(format!("the agent {}: {}", result.launch.outcome, result.words)));
    }
    if !room.board().refresh_task(task.id)?.is_owned_by(&launcher.worker.session) {
        return Ok(Err("it is no longer this worker's, so its work was not sent".to_owned()));
    }
    match land(launcher, task, &result.words) {
        Err(error) if !launcher.crew.cancel.is_cancelled() => Ok(Err(error.to_string())),
        landed => landed.map(|verdict| verdict.map(|()| result.words)),
    }
}

fn land(launcher: &Launcher<'_>, task: &Task, summary: &str) -> Result<Result<(), String>> {
    let Launcher { crew, session, checkout, .. } = launcher;
    let (worktrees, worktree) = (session.worktrees(), launcher.require_worktree()?);
    finish_merge(checkout)?;
    let state = worktrees.branch_state(worktree.clone())?;
    if !state.dirty.is_empty() {
        worktrees.commit_uncommitted(
            &state,
            Some(&CommitMessage::of_work(&task.spec.goal, summary).subject),
        )?;
    }
    let sent = loop {
        crew.cancel.check()?;
        match worktrees.send_to_host(worktree, false) {
            Err(error) if error.kind == ErrorKind::LinkDown => {}
            sent => break sent?,
        }
    };
    let Some(sent) = sent else { return Ok(Ok(())) };
    if !sent.lands_unasked {
        crew.notify(RunEvent::LandingHeld {
            task: task.id,
            cause: &Error::new("it waits for the host's yes"),
        });
        return Ok(Ok(()));
    }
    Ok(match worktrees.wait_for_verdict(&sent, &crew.cancel)? {
        HostVerdict::Landed { commit, .. } => {
            crew.notify(RunEvent::Landed { task: task.id, commit: Some(&commit) });
            Ok(())
        }
        HostVerdict::NotLanded { problem } => Err(problem),
    })
}
