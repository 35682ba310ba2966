//! Launching a worker's agent in a worktree. Only a [`Backend`] knows of processes and streams.

mod cli_backend;
mod monitor;

mod backend;
mod transcript;

use std::sync::atomic::Ordering;
use std::time::Duration;

pub(super) use self::backend::Backend;
use self::backend::BackendRequest;
pub(super) use self::cli_backend::CliBackend;
use self::monitor::LaunchMonitor;
use super::events::{Activity, RunEvent};
use super::{Crew, Worker};
use crate::agents::Identity;
use crate::error::{Error, Result};
use crate::ids::{TaskId, WorktreeName};
use crate::room::worktrees::{AttachOptions, Attached};
use crate::room::{ActiveSession, Room};
use crate::settings::TaskKind;
use crate::usage::{Launch, LaunchOutcome};
use crate::{secrets, text};

/// A worker is dropped after so many in a row, unless it is the last.
const MAX_CRASHES: u8 = 2;

/// One worker in one worktree, on one thread, ready to be launched there.
///
/// [`Self::enter`] moves the worker's session into the worktree. [`Self::visit`] also moves it out
/// again, so that the worktree can be landed or removed.
pub(super) struct Launcher<'a> {
    pub crew: &'a Crew<'a>,
    pub worker: &'a Worker,
    pub session: ActiveSession<'a>,
    pub place: Attached,
}

/// The worktree to launch in. It is made if it is not there.
pub(super) enum Workplace {
    /// Its work lands.
    Task(WorktreeName),
    /// It is thrown away.
    Scratch(WorktreeName),
}

pub(super) struct LaunchRequest<'a> {
    pub activity: Activity<'a>,
    pub prompt: String,
    pub kind: TaskKind,
    pub task: Option<TaskId>,
    pub may_edit: bool,
    /// An earlier launch's conversation.
    pub resumes: Option<String>,
}

pub(super) struct LaunchResult {
    pub launch: Launch,
    /// The agent's closing words, or why it did not finish.
    pub words: String,
    pub tool_calls: usize,
    pub took: Duration,
}

impl<'a> LaunchRequest<'a> {
    /// A new conversation, for no one task, that may only read.
    pub fn new(activity: Activity<'a>, prompt: String, kind: TaskKind) -> Self {
        Self { activity, prompt, kind, task: None, may_edit: false, resumes: None }
    }
}

impl<'a> Launcher<'a> {
    pub fn enter(
        crew: &'a Crew<'a>,
        worker: &'a Worker,
        room: &'a Room,
        workplace: Workplace,
    ) -> Result<Self> {
        let (name, is_scratch) = match workplace {
            Workplace::Task(name) => (name, false),
            Workplace::Scratch(name) => (name, true),
        };
        let options = AttachOptions {
            name: Some(name),
            branch: None,
            target: Some(crew.run.target.clone()),
            is_scratch,
        };
        let mut session = room.act_as(worker.session.id)?;
        let place = session.worktrees().attach(worker.agent, &options)?;
        if place.has_connected {
            crew.notify(RunEvent::AgentConnected { agent: worker.agent });
        }
        session.turns().move_to(&place.checkout)?;
        Ok(Self { crew, worker, session, place })
    }

    /// Does `work` in a worktree, and then brings the worker back to the crew's home.
    pub fn visit<T>(
        crew: &'a Crew<'a>,
        worker: &'a Worker,
        room: &'a Room,
        workplace: Workplace,
        work: impl FnOnce(&Launcher<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut launcher = Self::enter(crew, worker, room, workplace)?;
        let outcome = work(&launcher);
        launcher.session.turns().move_to(&crew.home)?;
        if worker.is_dropped() {
            launcher.session.sessions().leave()?;
        }
        outcome
    }

    pub fn room(&self) -> &'a Room {
        self.session.room
    }

    /// Runs the project's setup command, if the person has said yes to it.
    pub fn set_up(&self) -> Result<()> {
        let worktrees = self.room().worktrees();
        let pending = worktrees.pending_setup(&self.place.worktree)?;
        let Some(setup) = pending.filter(|setup| setup.is_trusted) else { return Ok(()) };
        self.report_busy(Activity::SettingUp);
        let cancel = Some(&self.crew.cancel);
        let finished = worktrees.set_up(&self.place, setup.command, cancel, &|_| ())?;
        if finished.succeeded() {
            return Ok(());
        }
        Err(Error::new(format!("the setup command {}", finished.ending()))
            .detail(text::quoted_end(&secrets::scrub(&finished.output)))
            .hint("fix the cause, or the `setup` setting"))
    }

    /// Launches the agent, and waits for it to end. However it ends, that is a result.
    pub fn launch(&self, request: &LaunchRequest<'_>) -> Result<LaunchResult> {
        let (crew, worker, room) = (self.crew, self.worker, self.room());
        crew.cancel.check()?;
        room.runs().require_budget(&crew.run)?;
        self.report_busy(request.activity);
        let test_command = crew.test_command(room)?;
        let backend_request = BackendRequest {
            prompt: &crate::text::printable(&request.prompt),
            approvals: request.may_edit.then_some(crew.run.options.approvals),
            resumes: request.resumes.as_deref(),
            test_command: test_command.as_deref(),
            repo: &room.repo,
            place: &self.place,
            worker_mark: &Identity::worker_mark(worker.agent, &worker.lock.name()),
        };
        let mut monitor = LaunchMonitor::begin(self, request)?;
        let exit = worker.backend.run(&backend_request, &mut monitor);
        self.report_idle();
        monitor.end(exit)
    }

    /// As [`Self::launch`], for a run that goes on afterwards. It drops a worker that is of no
    /// more use, and fails if the run is cancelled or out of budget.
    pub fn launch_or_drop(&self, request: &LaunchRequest<'_>) -> Result<LaunchResult> {
        let (crew, worker) = (self.crew, self.worker);
        let result = self.launch(request)?;
        crew.cancel.check()?;
        let (outcome, why) = (result.launch.outcome, result.words.as_str());
        let is_dropped = match outcome {
            LaunchOutcome::OverBudget => {
                self.room().runs().require_budget(&crew.run)?;
                return Err(Error::new(why));
            }
            LaunchOutcome::SignedOut | LaunchOutcome::RateLimited => true,
            LaunchOutcome::Crashed | LaunchOutcome::Hung => {
                let crashes = worker.crashes_in_a_row.fetch_add(1, Ordering::Relaxed) + 1;
                crashes >= MAX_CRASHES && crew.remaining_workers().count() > 1
            }
            _ => {
                worker.crashes_in_a_row.store(0, Ordering::Relaxed);
                return Ok(result);
            }
        };
        worker.is_dropped.store(is_dropped, Ordering::Relaxed);
        crew.notify(RunEvent::LaunchFailed { worker: &worker.session, outcome, why, is_dropped });
        Ok(result)
    }

    pub fn report_busy(&self, activity: Activity<'_>) {
        self.crew.notify(RunEvent::WorkerBusy { worker: &self.worker.session, activity });
    }

    pub fn report_idle(&self) {
        self.crew.notify(RunEvent::WorkerIdle { worker: &self.worker.session });
    }
}
