//! Keeps every worker busy with what the room is waiting for, until it waits for nothing.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};
use std::time::Duration;

use super::events::{Question, RunEvent};
use super::{Crew, Worker, land, routing, steps, worktree_name};
use crate::board::discussion::Discussion;
use crate::board::moves::ExpectedMove;
use crate::board::task::{Task, TaskStatus};
use crate::error::{Error, Result};
use crate::ids::{DiscussionId, SessionId, TaskId, WorktreeName};
use crate::room::{Revision, Room};

/// How soon another process's write, or a cancellation, is noticed.
const POLL: Duration = Duration::from_millis(100);
/// A session that was opened by hand can crash or time out without a write to the room, so the
/// board is read this often anyway.
const RECHECK: Duration = Duration::from_secs(5);

/// The approved tasks that cannot land in this run, each with what is in its way.
pub type HeldTasks = BTreeMap<TaskId, Error>;

/// Returns when the council has ended.
pub(super) fn run_council(crew: &Crew<'_>, room: &Room, id: DiscussionId) -> Result<()> {
    thread::scope(|scope| Scheduler::new(crew, room, scope).run(|it| it.schedule_council(id)))?;
    Ok(())
}

/// Returns when no task of the run can get any further.
pub(super) fn run_tasks(crew: &Crew<'_>, room: &Room) -> Result<HeldTasks> {
    thread::scope(|scope| Scheduler::new(crew, room, scope).run(Scheduler::schedule_tasks))
}

/// A loop that reads the room, starts a thread for each thing that can be done, and sleeps until a
/// thread ends or the room changes.
///
/// It waits for no agent, test or person itself. A worker and a task are each in one thread at most,
/// and one task at a time is being asked about or landed. It ends only when no thread is running.
struct Scheduler<'scope, 'env> {
    crew: &'env Crew<'env>,
    room: &'env Room,
    scope: &'scope Scope<'scope, 'env>,
    running: Vec<Assignment>,
    report: Sender<Report>,
    reports: Receiver<Report>,
    /// The task that the person has just said may land. A yes holds for one round.
    allowed: Option<TaskId>,
    held: HeldTasks,
    /// What has ended the run. Nobody is launched after this, but what is under way may finish.
    halt: Option<Error>,
    /// The last wait that the observer was told of.
    announced_wait: Option<String>,
}

/// What one thread is doing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Assignment {
    Launch { worker: SessionId, task: Option<TaskId> },
    Question(TaskId),
    Landing(TaskId),
}

/// A thread's last word.
struct Report {
    assignment: Assignment,
    outcome: thread::Result<Result<Completion>>,
}

enum Completion {
    Done,
    Answered { task: TaskId, may_land: bool },
}

/// What the run cannot go on without, though no worker can bring it about.
enum Awaited {
    Council(Box<Discussion>),
    Task(Box<Task>),
}

impl<'scope, 'env> Scheduler<'scope, 'env> {
    fn new(crew: &'env Crew<'env>, room: &'env Room, scope: &'scope Scope<'scope, 'env>) -> Self {
        let (report, reports) = mpsc::channel();
        let (running, allowed, held, halt, announced_wait) = Default::default();
        Self { crew, room, scope, running, report, reports, allowed, held, halt, announced_wait }
    }

    /// `schedule` is one round: it starts what can be started.
    fn run(mut self, schedule: impl Fn(&mut Self) -> Result<Option<Awaited>>) -> Result<HeldTasks> {
        loop {
            let seen = self.room.revision()?;
            let round = (self.crew.cancel.check())
                .and_then(|()| self.crew.recall_workers(self.room))
                .and_then(|()| schedule(&mut self));
            let awaited = round.unwrap_or_else(|error| {
                self.halt.get_or_insert(error);
                None
            });
            if self.running.is_empty() {
                match awaited.filter(|_| self.halt.is_none()) {
                    Some(awaited) => self.announce(&awaited),
                    None => return self.halt.map_or(Ok(self.held), Err),
                }
            }
            for report in self.sleep(seen)? {
                self.accept(report);
            }
        }
    }

    /// Gives the reports of the threads that have ended meanwhile.
    fn sleep(&self, seen: Revision) -> Result<Vec<Report>> {
        let mut first = None;
        self.room.wait_for_change(seen, RECHECK, || {
            first = self.reports.recv_timeout(POLL).ok();
            if first.is_some() || self.crew.cancel.is_cancelled() {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        })?;
        Ok(first.into_iter().chain(self.reports.try_iter()).collect())
    }

    fn accept(&mut self, Report { assignment, outcome }: Report) {
        self.running.retain(|it| *it != assignment);
        match (outcome.unwrap_or_else(|panic| panic::resume_unwind(panic)), assignment) {
            (Ok(Completion::Done), _) => {}
            (Ok(Completion::Answered { task, may_land: true }), _) => self.allowed = Some(task),
            (Ok(Completion::Answered { task, may_land: false }), _) => {
                self.held.insert(task, Error::new("you said no"));
            }
            (Err(cause), Assignment::Landing(task)) if !self.crew.cancel.is_cancelled() => {
                self.crew.notify(RunEvent::LandingHeld { task, cause: &cause });
                self.held.insert(task, cause);
            }
            (Err(error), _) => drop(self.halt.get_or_insert(error)),
        }
    }

    fn announce(&mut self, awaited: &Awaited) {
        let (wait, event) = match awaited {
            Awaited::Council(it) => {
                (format!("{} {}", it.id(), it.standing()), RunEvent::WaitingForCouncil(it))
            }
            Awaited::Task(it) => {
                (format!("{} {}", it.id, it.standing()), RunEvent::WaitingForTask(it))
            }
        };
        if self.announced_wait.as_ref() != Some(&wait) {
            self.crew.notify(event);
            self.announced_wait = Some(wait);
        }
    }

    fn schedule_council(&mut self, id: DiscussionId) -> Result<Option<Awaited>> {
        let council = self.room.person()?.board().discussion(Some(id))?;
        // The last to propose goes straight on, and may spare the others their critique.
        let is_opened = council.state.turns.len() > council.state.members.len();
        let may_be_spared = council.expected_move() == ExpectedMove::Critique
            && !is_opened
            && !self.running.is_empty();
        for worker in self.free_workers() {
            if council.awaited().contains(&&worker.session) && !may_be_spared {
                self.launch(worker, None, move |crew, room| steps::discuss(crew, worker, room, id));
            }
        }
        Ok((!council.is_over()).then(|| Awaited::Council(Box::new(council))))
    }

    fn schedule_tasks(&mut self) -> Result<Option<Awaited>> {
        let board = self.room.board().refresh_tasks()?;
        let (mut tasks, others): (Vec<&Task>, Vec<&Task>) =
            board.iter().partition(|task| task.spec.run == Some(self.crew.run.id));
        self.decline_reviews(&others)?;
        tasks.retain(|task| !self.is_in_use(task.id));
        self.start_landing(&tasks);
        self.start_duties(&tasks);
        self.assign_ready_tasks(&tasks, &board)?;
        if self.running.is_empty() && tasks.iter().any(|task| !task.is_over()) {
            self.crew.require_a_worker()?;
        }
        let awaited = tasks.iter().find(|task| task.awaited().iter().any(|it| !it.is_worker));
        Ok(awaited.map(|&task| Awaited::Task(Box::new(task.clone()))))
    }

    /// A run spends nothing on tasks that are not its own.
    fn decline_reviews(&self, tasks: &[&Task]) -> Result<()> {
        for task in tasks {
            if let Some(request) = task.request().filter(|it| it.reviewer.is_worker) {
                self.room.act_as(request.reviewer.id)?.board().miss_review(task.id)?;
            }
        }
        Ok(())
    }

    /// Lands the next approved task, or asks whether it may.
    fn start_landing(&mut self, tasks: &[&Task]) {
        if self.running.iter().any(|it| !it.is_launch()) {
            return;
        }
        let allowed = self.allowed.take();
        let next = tasks
            .iter()
            .filter(|task| {
                task.status() == TaskStatus::Landing && !self.held.contains_key(&task.id)
            })
            .min_by_key(|task| Some(task.id) != allowed);
        let Some(task) = next.map(|&task| task.clone()) else { return };
        let (crew, id) = (self.crew, task.id);
        if crew.run.options.asks_first && !task.spec.must_fail && allowed != Some(id) {
            self.spawn(Assignment::Question(id), move || {
                let question = Question::Land { task: &task, target: &crew.run.target };
                let may_land = crew.observer.ask(question, &crew.cancel)?;
                Ok(Completion::Answered { task: id, may_land })
            });
        } else {
            self.spawn(Assignment::Landing(id), move || {
                land::land_task(crew, &crew.open_room()?, &task).map(|()| Completion::Done)
            });
        }
    }

    /// Launches each free worker that a task is waiting for.
    fn start_duties(&mut self, tasks: &[&Task]) {
        for worker in self.free_workers() {
            let duties = tasks.iter().filter(|task| task.awaited().contains(&&worker.session));
            // Reviews first, since others wait for those.
            let duty = duties.min_by_key(|task| task.request().is_none());
            let Some(task) = duty.map(|&task| task.clone()) else { continue };
            let is_owner = task.is_in_hands_of(&worker.session);
            let step = if is_owner { steps::build } else { steps::review };
            self.launch(worker, Some(task.id), move |crew, room| step(crew, worker, room, &task));
        }
    }

    /// The best fit first, so a worker gets what it is not good at only if no better one is free.
    fn assign_ready_tasks(&mut self, tasks: &[&Task], board: &[Task]) -> Result<()> {
        let workers = self.free_workers();
        let mut pairs: Vec<(&Worker, &Task)> = tasks
            .iter()
            .filter(|task| task.is_ready())
            .flat_map(|&task| workers.iter().map(move |&worker| (worker, task)))
            .collect();
        if pairs.is_empty() {
            return Ok(());
        }
        self.room.runs().require_budget(&self.crew.run)?;
        let runs = self.room.runs();
        let router = runs.router(runs.balance_of(&self.crew.run)?.as_ref())?;
        pairs.sort_by_cached_key(|(worker, task)| {
            (failed_last(worker, task), Reverse(routing::fit(&router, worker, &task.spec)))
        });
        for (worker, task) in pairs {
            // It tries again itself only when there is nobody else to wait for.
            let gives_way =
                failed_last(worker, task) && self.running.iter().any(|it| it.is_launch());
            if gives_way || self.is_in_use(task.id) || self.is_busy(worker) {
                continue;
            }
            let session = self.room.act_as(worker.session.id)?;
            let worktree = self.worktree_for(task, board)?;
            let Some(task) = session.board().assign_task(task, &worktree)? else { continue };
            // A landing may be moving the checkout that the contract is committed in.
            if !self.running.iter().any(|it| matches!(it, Assignment::Landing(_))) {
                self.room.runs().commit_contract(&self.crew.run.target)?;
            }
            self.launch(worker, Some(task.id), move |crew, room| {
                steps::build(crew, worker, room, &task)
            });
        }
        Ok(())
    }

    /// Its own, unless it goes on from a failing test that no other task has taken up.
    fn worktree_for(&self, task: &Task, board: &[Task]) -> Result<WorktreeName> {
        let tests = board.iter().filter(|it| it.spec.must_fail && task.spec.after.contains(&it.id));
        let is_unshared = |name: &WorktreeName| {
            board.iter().filter(|it| it.delivery.worktree.as_ref() == Some(name)).count() == 1
        };
        let inherited = tests.filter_map(|test| test.delivery.worktree.clone()).find(is_unshared);
        inherited.map_or_else(|| worktree_name(&self.crew.run, task.id), Ok)
    }

    fn free_workers(&self) -> Vec<&'env Worker> {
        let is_free = |worker: &&Worker| self.halt.is_none() && !self.is_busy(worker);
        self.crew.remaining_workers().filter(is_free).collect()
    }

    fn is_busy(&self, worker: &Worker) -> bool {
        self.running.iter().any(|it| it.worker() == Some(worker.session.id))
    }

    fn is_in_use(&self, task: TaskId) -> bool {
        self.running.iter().any(|it| it.task() == Some(task))
    }

    fn launch(
        &mut self,
        worker: &Worker,
        task: Option<TaskId>,
        step: impl FnOnce(&Crew<'_>, &Room) -> Result<()> + Send + 'env,
    ) {
        let crew = self.crew;
        self.spawn(Assignment::Launch { worker: worker.session.id, task }, move || {
            step(crew, &crew.open_room()?).map(|()| Completion::Done)
        });
    }

    fn spawn(
        &mut self,
        assignment: Assignment,
        work: impl FnOnce() -> Result<Completion> + Send + 'env,
    ) {
        let report = self.report.clone();
        self.running.push(assignment);
        self.scope.spawn(move || {
            // A panic is reported too, or the scheduler would wait for this thread for ever.
            let outcome = panic::catch_unwind(AssertUnwindSafe(work));
            drop(report.send(Report { assignment, outcome }));
        });
    }
}

impl Assignment {
    fn is_launch(self) -> bool {
        self.worker().is_some()
    }

    fn worker(self) -> Option<SessionId> {
        match self {
            Self::Launch { worker, .. } => Some(worker),
            Self::Question(_) | Self::Landing(_) => None,
        }
    }

    fn task(self) -> Option<TaskId> {
        match self {
            Self::Launch { task, .. } => task,
            Self::Question(task) | Self::Landing(task) => Some(task),
        }
    }
}

/// Whether the task's last attempt was this worker's, and failed.
fn failed_last(worker: &Worker, task: &Task) -> bool {
    task.delivery.setback.is_some() && task.former_owners.last() == Some(&worker.session)
}
