//! Launching a worker's agent in a checkout. Only a [`Backend`] knows of processes and streams.

mod acp;
mod cli_backend;
mod monitor;

mod backend;
mod exit;
mod live_usage;
mod permissions;
mod rate_limit;
mod transcript;

use std::sync::atomic::Ordering;
use std::time::Duration;

pub(super) use self::acp::AcpBackend;
pub(super) use self::backend::Backend;
use self::backend::BackendRequest;
pub(super) use self::cli_backend::CliBackend;
use self::monitor::LaunchMonitor;
use self::rate_limit::RateLimit;
use super::events::{Activity, RunEvent, WorkerFate};
use super::{Crew, Worker};
use crate::agents::{Identity, Speaker};
use crate::connect::{self, attached};
use crate::error::{Error, Result};
use crate::git::Checkout;
use crate::ids::{TaskId, WorktreeName};
use crate::landing::test_command;
use crate::room::runs::Baseline;
use crate::room::worktrees::{AttachOptions, Attached};
use crate::room::{ActiveSession, Room};
use crate::settings::{AgentSettings, LaunchKind};
use crate::sys::time::Timestamp;
use crate::usage::{Launch, LaunchOutcome};
use crate::worktree::Worktree;
use crate::{secrets, text};

/// In seconds, after each throttle in a row. One more counts as a limit with no known end.
const THROTTLE_PAUSES: [u64; 5] = [15, 30, 60, 120, 240];
/// A worker is dropped after so many in a row, unless it is the last.
const MAX_CRASHES: u8 = 2;

/// One worker in one checkout, on one thread, ready to be launched there.
///
/// [`Self::enter`] moves the worker's session into the worktree. [`Self::visit`] also moves it out
/// again, so that the worktree can be landed or removed.
pub(super) struct Launcher<'a> {
    pub crew: &'a Crew<'a>,
    pub worker: &'a Worker,
    pub session: ActiveSession<'a>,
    pub checkout: Checkout,
    /// `None` in the person's own checkout.
    attached: Option<Attached>,
}

/// Where to launch. A worktree is made if it is not there.
pub(super) enum Workplace {
    /// The person's own checkout, beside any other sessions.
    Here,
    /// Its work lands.
    Task(WorktreeName),
    /// It is thrown away.
    Scratch(WorktreeName),
}

#[derive(Clone)]
pub(super) struct LaunchRequest<'a> {
    pub activity: Activity<'a>,
    pub prompt: String,
    pub kind: LaunchKind,
    pub task: Option<TaskId>,
    pub may_edit: bool,
    /// An earlier launch's conversation.
    pub resumes: Option<String>,
    /// What it may run unasked, beside the tests.
    pub commands: Vec<String>,
}

pub(super) struct LaunchResult {
    pub launch: Launch,
    /// The agent's closing words, or why it did not finish.
    pub words: String,
    pub tool_calls: usize,
    pub took: Duration,
    rate_limit: Option<RateLimit>,
}

impl LaunchResult {
    /// When the limit that it has met resets, if that is known.
    pub fn resets(&self) -> Option<Timestamp> {
        self.rate_limit?.resets()
    }
}

impl<'a> LaunchRequest<'a> {
    /// A new conversation, for no one task, that may only read.
    pub fn new(activity: Activity<'a>, prompt: String, kind: LaunchKind) -> Self {
        Self {
            activity,
            prompt,
            kind,
            task: None,
            may_edit: false,
            resumes: None,
            commands: Vec::new(),
        }
    }
}

impl<'a> Launcher<'a> {
    pub fn enter(
        crew: &'a Crew<'a>,
        worker: &'a Worker,
        room: &'a Room,
        workplace: Workplace,
    ) -> Result<Self> {
        let (mut session, agent) = (room.act_as(worker.session.id)?, worker.choice.agent);
        let attach = |name, is_scratch| {
            let target = Some(crew.run.target.clone());
            let options = AttachOptions { name: Some(name), branch: None, target, is_scratch };
            session.worktrees().attach(agent, &options).map(|it| (it.has_connected, Some(it)))
        };
        let (has_connected, attached) = match workplace {
            Workplace::Task(name) => attach(name, false)?,
            Workplace::Scratch(name) => attach(name, true)?,
            Workplace::Here => {
                let is_new = agent.needs_wiring()
                    && connect::connected(&room.repo)?.iter().all(|it| it.id() != agent.id());
                attached::wire(&room.repo, agent, &[])?.plan.apply()?;
                (is_new, None)
            }
        };
        if has_connected {
            crew.notify(RunEvent::AgentConnected { agent });
        }
        let checkout = attached.as_ref().map_or(room.repo.here(), |it| &it.checkout).clone();
        session.turns().move_to(&checkout)?;
        Ok(Self { crew, worker, session, checkout, attached })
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
        crew.leave_if_away(&launcher.session)?;
        outcome
    }

    pub fn room(&self) -> &'a Room {
        self.session.room
    }

    pub fn require_worktree(&self) -> Result<&Worktree> {
        let worktree = self.attached.as_ref().map(|it| &it.worktree);
        worktree.ok_or_else(|| Error::new(format!("{} has no worktree", self.worker.session)))
    }

    fn settings(&self) -> AgentSettings {
        self.room().settings.of_agent(self.worker.choice.agent.id())
    }

    /// The starts of the commands that it may run with safe approvals: the parts of the project's test
    /// command, or until it has one any that it may get; of a round's scorer; and of `more`.
    pub fn allowed_commands(&self, more: &[String]) -> Result<Vec<String>> {
        let tests = self.crew.test_command(self.room())?;
        let tests: Vec<&str> =
            tests.as_deref().map_or_else(|| test_command::detectable().collect(), |it| vec![it]);
        let scorer = self.crew.run.options.kind.scorer();
        let whole = tests.into_iter().chain(scorer).chain(more.iter().map(String::as_str));
        let mut allowed = Vec::new();
        for part in
            whole.flat_map(|it| it.split(['&', ';', '|', '\n'])).map(|it| it.trim().to_owned())
        {
            // Vendors' rules have no way to quote these.
            if !part.is_empty() && !part.contains(['(', ')', ',']) && !allowed.contains(&part) {
                allowed.push(part);
            }
        }
        Ok(allowed)
    }

    /// Runs the project's setup command in a worktree, if the person has said yes to it.
    pub fn set_up(&self) -> Result<()> {
        let (worktrees, Some(place)) = (self.room().worktrees(), &self.attached) else {
            return Ok(());
        };
        let pending = worktrees.pending_setup(&place.worktree)?;
        let Some(setup) = pending.filter(|setup| setup.is_trusted) else { return Ok(()) };
        self.report_busy(Activity::SettingUp);
        let cancel = Some(&self.crew.cancel);
        let finished = worktrees.set_up(place, setup.command, cancel, &|_| ())?;
        if finished.succeeded() {
            return Ok(());
        }
        Err(Error::new(format!("the setup command {}", finished.ending()))
            .detail(text::quoted_end(&secrets::scrub(&finished.output)))
            .hint("fix the cause, or the `setup` setting"))
    }

    /// Makes a scratch worktree like the person's checkout, and notes its files. If that fails, the
    /// worktree is removed.
    pub fn copy_persons_changes(&self) -> Result<Baseline> {
        let (runs, worktree) = (self.session.runs(), self.require_worktree()?);
        let prepare = || {
            runs.copy_changes_to(&self.checkout)?;
            self.set_up()?;
            runs.baseline(&self.checkout)
        };
        prepare().inspect_err(|_: &Error| drop(runs.discard(worktree)))
    }

    /// Launches the agent, and waits for it to end. However it ends, that is a result.
    pub fn launch(&self, request: &LaunchRequest<'_>) -> Result<LaunchResult> {
        let (crew, worker, room) = (self.crew, self.worker, self.room());
        crew.cancel.check()?;
        room.runs().require_budget(&crew.run)?;
        self.report_busy(request.activity);
        let choice = worker.choice.for_launch(request.kind, &room.settings);
        let backend_request = BackendRequest {
            prompt: &text::printable(&request.prompt),
            approvals: request.may_edit.then_some(crew.run.options.approvals),
            resumes: request.resumes.as_deref(),
            model: choice.model.as_ref(),
            budget: room.runs().balance_of(&crew.run)?.map(|balance| balance.left()),
            allowed_commands: &self.allowed_commands(&request.commands)?,
            flags: &self.settings().flags,
            repo: &room.repo,
            checkout: &self.checkout,
            port: self.attached.as_ref().map(|it| it.worktree.port),
            worker_mark: &Identity::worker_mark(choice.agent, &worker.lock.name()),
        };
        let mut monitor = LaunchMonitor::begin(self, request, choice.model.as_ref())?;
        // No hook will say that its turn begins and ends.
        let mut unhooked =
            choice.agent.speaks_acp().then(|| room.act_as(worker.session.id)).transpose()?;
        unhooked.iter_mut().try_for_each(|it| it.turns().start_working(&Speaker::Session))?;
        let exit = worker.backend.run(&backend_request, &mut monitor);
        crew.warn_if_failed(unhooked.iter_mut().try_for_each(|it| it.turns().go_idle()));
        self.report_idle();
        monitor.end(exit)
    }

    /// As [`Self::launch`], but it waits out a passing throttle, and fails if the run is cancelled or
    /// out of budget.
    pub fn launch_patiently(&self, request: &LaunchRequest<'_>) -> Result<LaunchResult> {
        let (crew, room, mut request) = (self.crew, self.room(), request.clone());
        let mut pauses = THROTTLE_PAUSES.into_iter().map(Duration::from_secs);
        loop {
            let result = self.launch(&request)?;
            crew.cancel.check()?;
            if result.launch.outcome == LaunchOutcome::OverBudget {
                room.runs().require_budget(&crew.run)?;
                return Err(Error::new(result.words).hint("give a larger `--budget`"));
            }
            let (Some(RateLimit::Throttle(asked)), Some(pause)) =
                (result.rate_limit, pauses.next())
            else {
                return Ok(result);
            };
            self.report_failure(&result, WorkerFate::Stays);
            crew.wait_for_reset(room, room.now() + asked.max(pause))?;
            request.resumes = result.launch.resumable().or(request.resumes);
        }
    }

    /// As [`Self::launch_patiently`], for one of a crew. A worker that is of no use is sent away, so
    /// that another takes its work. The last waits for a limit to reset, and goes on.
    pub fn launch_or_drop(&self, request: &LaunchRequest<'_>) -> Result<LaunchResult> {
        let (crew, worker, mut request) = (self.crew, self.worker, request.clone());
        loop {
            let result = self.launch_patiently(&request)?;
            match result.launch.outcome {
                LaunchOutcome::SignedOut | LaunchOutcome::RateLimited => {
                    if self.give_way(&result)? {
                        return Ok(result);
                    }
                    request.resumes = result.launch.resumable().or(request.resumes);
                }
                LaunchOutcome::Crashed | LaunchOutcome::Hung => {
                    let crashes = worker.crashes_in_a_row.fetch_add(1, Ordering::Relaxed) + 1;
                    if crashes >= MAX_CRASHES && crew.remaining_workers().count() > 1 {
                        crew.send_away(worker, None);
                    }
                    self.report_failure(&result, self.fate()?);
                    return Ok(result);
                }
                _ => {
                    worker.crashes_in_a_row.store(0, Ordering::Relaxed);
                    return Ok(result);
                }
            }
        }
    }

    /// Says whether the worker has gone. If not, its limit has reset by now.
    fn give_way(&self, result: &LaunchResult) -> Result<bool> {
        let (crew, worker, room, resets) = (self.crew, self.worker, self.room(), result.resets());
        loop {
            crew.recall_workers(room)?;
            let first_reset = crew.send_away_unless_last(worker, resets);
            self.report_failure(result, self.fate()?);
            let Some(first_reset) = first_reset else { return Ok(true) };
            crew.wait_for_reset(room, first_reset)?;
            if resets == Some(first_reset) {
                return Ok(false);
            }
        }
    }

    pub fn fate(&self) -> Result<WorkerFate> {
        Ok(match self.crew.return_time(self.worker) {
            Some(at) => WorkerFate::AwayUntil(self.room().local_time(at)?),
            None if self.crew.is_away(self.worker) => WorkerFate::Dropped,
            None => WorkerFate::Stays,
        })
    }

    pub fn report_failure(&self, result: &LaunchResult, fate: WorkerFate) {
        let (worker, outcome, why) = (&self.worker.session, result.launch.outcome, &result.words);
        self.crew.notify(RunEvent::LaunchFailed { worker, outcome, why, fate });
    }

    pub fn report_busy(&self, activity: Activity<'_>) {
        self.crew.notify(RunEvent::WorkerBusy { worker: &self.worker.session, activity });
    }

    pub fn report_idle(&self) {
        self.crew.notify(RunEvent::WorkerIdle { worker: &self.worker.session });
    }
}
