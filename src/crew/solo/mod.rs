//! `huddle run`: one agent at a time on one task, until it is done or passes the tests.

mod attempt;
mod check;
mod choice;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use super::availability::{AvailableAgent, Teamwork};
use super::events::{RunEvent, RunObserver};
use super::setup::{self, PreparedRun, RunRequest};
use super::{Crew, Worker, no_agent_left, worktree_name};
use crate::board::SessionRef;
use crate::board::run::{Run, RunKind, RunOptions, RunPhase, SoloOptions};
use crate::error::{Error, Result};
use crate::git::{Checkout, RepoPath};
use crate::room::Room;
use crate::room::worktrees::AttachOptions;
use crate::routing::TaskProfile;
use crate::sys::cancel::CancelToken;
use crate::sys::time::Timestamp;
use crate::usage::{Launch, LaunchOutcome};
use crate::worktree::Worktree;

/// The first failure goes back to the same conversation, and later ones to a stronger model.
const FAILURES_TO_ESCALATE: u8 = 2;

pub struct SoloRequest<'a> {
    /// `None` goes on with the last one that was not finished.
    pub task: Option<String>,
    pub options: SoloOptions,
    /// The most, when it heals.
    pub attempts: u8,
    pub explores: bool,
    pub run: RunRequest<'a>,
}

/// A run with one worker, whose model and agent may change.
///
/// [`Solo::prepare`] checks the request and records the run, and spends nothing. [`Solo::run`]
/// launches. The work stays where it is however the run ends, so it can be resumed.
pub struct Solo<'a> {
    prepared: PreparedRun<'a>,
    options: SoloOptions,
    attempts: u8,
    explores: bool,
}

pub struct SoloReport {
    pub run: Run,
    /// Why the task is not done, if it is not.
    pub problem: Option<Error>,
    /// The last worker, who has all of the work.
    pub session: Option<SessionRef>,
    pub launches: Vec<Launch>,
    pub summary: String,
    pub files: Vec<RepoPath>,
    /// If it has a branch of its own.
    pub worktree: Option<Worktree>,
}

/// A run under way.
struct SoloProgress<'a> {
    crew: Crew<'a>,
    room: &'a Room,
    agents: Vec<AvailableAgent>,
    task: TaskProfile,
    explores: bool,
    /// The agents that cannot be used, each with when that ends.
    away: BTreeMap<&'static str, Option<Timestamp>>,
    /// A branch's worktree, and its checkout.
    branch: Option<(Worktree, Checkout)>,
    summary: String,
    /// What it has changed, though git's status may not show that, as where it has removed a new file.
    changed: BTreeSet<RepoPath>,
}

impl<'a> Solo<'a> {
    pub fn prepare(
        room: &'a Room,
        request: SoloRequest<'_>,
        observer: &'a dyn RunObserver,
        cancel: CancelToken,
    ) -> Result<Self> {
        let (lock, mut solo) = (setup::lock_room(room)?, request.options);
        let (mut options, earlier) = if let Some(goal) = request.task {
            setup::check_goal(room, &goal)?;
            (RunOptions { goal, ..RunOptions::default() }, None)
        } else {
            let is_solo = |kind: &RunKind| matches!(kind, RunKind::Solo(_));
            let run = setup::last_unfinished(room, is_solo, "huddle run \"TASK\"")?;
            (run.options.clone(), Some(run))
        };
        if let RunKind::Solo(before) = options.kind {
            solo = SoloOptions { heals: solo.heals || before.heals, ..before };
        }
        options.kind = RunKind::Solo(solo);
        request.run.apply_to(&mut options);
        let branch = room.worktrees().starting_branch()?;
        if let Some(run) = earlier.as_ref().filter(|run| run.target != branch && !solo.has_branch) {
            return Err(Error::new(format!("{} was on {}", run.id, run.target))
                .hint("switch to that branch, or give the task anew"));
        }
        if options.verify.is_none() && (solo.heals || solo.has_branch) {
            let found = room.runs().baseline(room.repo.here())?.test_command(&room.environment)?;
            let none = || Error::new("found no test command").hint("give `--verify CMD`");
            options.verify = Some(found.ok_or_else(none)?);
        }
        let agents =
            request.run.ready_agents(room, &mut options, Teamwork::Apart, observer, &cancel)?;
        let run = match earlier {
            Some(run) => Run { options, ..run },
            None => room.runs().begin_run(options, branch, RunPhase::Build)?,
        };
        observer.notify(RunEvent::Started { run: &run });
        let prepared = PreparedRun { room, run, agents, observer, cancel, lock };
        let attempts = if solo.heals { request.attempts } else { 1 };
        Ok(Self { prepared, options: solo, attempts, explores: request.explores })
    }

    /// A task that is not done is a report, not an error.
    pub fn run(mut self) -> Result<SoloReport> {
        let room = self.prepared.room;
        let branch = self.options.has_branch.then(|| self.attach_branch()).transpose()?;
        let agents = std::mem::take(&mut self.prepared.agents);
        let mut progress = SoloProgress {
            task: TaskProfile::of(&self.prepared.run.options.goal),
            crew: Crew::new(self.prepared, room.repo.here().clone())?,
            room,
            agents,
            explores: self.explores,
            away: BTreeMap::new(),
            branch,
            summary: String::new(),
            changed: BTreeSet::new(),
        };
        let ending = progress.work(self.attempts);
        let problem = ending.err().map(|error| progress.crew.cancel.check().err().unwrap_or(error));
        progress.crew.dismiss(room)?;
        let files = progress.files()?;
        let SoloProgress { mut crew, branch, summary, .. } = progress;
        if problem.is_none() {
            crew.run.phase = RunPhase::Over;
            room.runs().save_run(&crew.run)?;
        }
        Ok(SoloReport {
            problem,
            session: crew.workers.pop().map(|worker| worker.session),
            launches: room.runs().launches_of(crew.run.id)?,
            summary,
            files,
            worktree: branch.map(|(worktree, _)| worktree),
            run: crew.run,
        })
    }

    /// Also finds out, before anything is spent, whether there is anywhere to push it.
    fn attach_branch(&self) -> Result<(Worktree, Checkout)> {
        let PreparedRun { room, run, agents, observer, .. } = &self.prepared;
        room.repo.here().require_identity()?;
        setup::report_uncommitted(room, *observer)?;
        let options = AttachOptions {
            name: Some(worktree_name(run, "task")?),
            target: Some(run.target.clone()),
            ..AttachOptions::default()
        };
        let (person, agent) =
            (room.person()?, agents.first().ok_or_else(no_agent_left)?.choice.agent);
        let attached = person.worktrees().attach(agent, &options)?;
        if attached.has_connected {
            observer.notify(RunEvent::AgentConnected { agent });
        }
        person.worktrees().fetch_route(&attached.worktree).inspect_err(|_| {
            // One that has work stays.
            drop(person.worktrees().detach(&attached.worktree));
        })?;
        Ok((attached.worktree, attached.checkout))
    }
}

impl SoloProgress<'_> {
    fn work(&mut self, attempts: u8) -> Result<()> {
        let mut last = self.room.runs().launches_of(self.crew.run.id)?.pop();
        self.seat(&self.first_choice(last.as_ref())?, false)?;
        let (mut failures, mut setback) =
            (0, last.as_ref().map(|_| "It was interrupted.".to_owned()));
        if let Some(copy) = self.unapplied_copy()? {
            let problem = Error::new("the last launch's work was not applied, so it is done anew");
            let hint = format!("it is still in `{}`", copy.root.display());
            self.crew.notify(RunEvent::Warning(&problem.hint(hint)));
            setback = None;
        } else if let Some(launch) = last.as_ref().filter(|it| it.has_finished()) {
            let ControlFlow::Continue(why) = self.check(launch, false)? else { return Ok(()) };
            setback = Some(why.to_string());
        }
        loop {
            let own = last.take().filter(|it| it.is_by(&self.worker().session.name));
            let (result, changed) =
                self.attempt(setback.as_deref(), own.and_then(Launch::resumable))?;
            let has_changed = !changed.is_empty();
            self.keep_track_of(changed)?;
            last = Some(result.launch.clone());
            let why = match result.launch.outcome {
                LaunchOutcome::RateLimited | LaunchOutcome::SignedOut => {
                    setback =
                        setback.or_else(|| has_changed.then(|| "It was interrupted.".to_owned()));
                    self.move_on(&result)?;
                    continue;
                }
                LaunchOutcome::Finished => {
                    self.summary = result.words;
                    let ControlFlow::Continue(why) = self.check(&result.launch, has_changed)?
                    else {
                        return Ok(());
                    };
                    why
                }
                outcome => {
                    Error::new(format!("{} {outcome}", self.worker().session)).detail(result.words)
                }
            };
            failures += 1;
            if failures >= attempts {
                return Err(why);
            }
            self.crew.notify(RunEvent::CheckFailed { attempt: failures, attempts, why: &why });
            setback = Some(why.to_string());
            if failures >= FAILURES_TO_ESCALATE && self.escalate()? {
                last = None;
            }
        }
    }

    fn worker(&self) -> &Worker {
        &self.crew.workers[0]
    }

    /// The worker's uncommitted files.
    fn files(&self) -> Result<Vec<RepoPath>> {
        let Some(worker) = self.crew.workers.first() else { return Ok(Vec::new()) };
        let (session, changes) =
            (self.room.act_as(worker.session.id)?, self.room.recovery().changes()?);
        let own =
            changes.into_iter().filter(|it| it.concerns(&session)).map(|it| it.change.file.path);
        Ok(Vec::from_iter(own.chain(self.changed.clone()).collect::<BTreeSet<_>>()))
    }
}
