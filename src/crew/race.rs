//! `huddle race`: gives one task to several agents, and applies the work of one that passes.

use std::time::{Duration, Instant};
use std::{panic, thread};

use super::availability::Teamwork;
use super::events::{Activity, RunEvent, RunObserver, RunStage};
use super::launch::{LaunchRequest, Launcher, Workplace};
use super::prompts::Prompts;
use super::setup::{self, PreparedRun, RunRequest};
use super::{Crew, Worker, worktree_name};
use crate::agents::AgentModel;
use crate::board::SessionRef;
use crate::board::run::{Run, RunKind, RunOptions, RunPhase};
use crate::error::{Error, Result};
use crate::room::Room;
use crate::room::runs::{Baseline, ScratchWork};
use crate::routing::TaskProfile;
use crate::settings::LaunchKind;
use crate::sys::cancel::CancelToken;
use crate::usage::{CostSummary, Launch, LaunchOutcome};
use crate::worktree::Worktree;
use crate::{secrets, text};

pub struct RaceRequest<'a> {
    pub task: String,
    pub rule: WinnerRule,
    pub keeps_worktrees: bool,
    pub run: RunRequest<'a>,
}

/// Which wins, of those that pass.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum WinnerRule {
    /// The lowest known cost, or else the fastest
    Cheapest,
    /// The agent that took the least time
    Fastest,
    /// The first to pass, which stops the others
    FirstPass,
}

/// A run in which every agent does the same task, each in a scratch worktree.
///
/// [`Race::prepare`] checks the request, notes the person's files as they are and records the run,
/// and spends nothing. [`Race::run`] launches each agent once. A race cannot be resumed.
pub struct Race<'a> {
    prepared: PreparedRun<'a>,
    /// The person's checkout when the race began.
    start: Baseline,
    test_command: String,
    rule: WinnerRule,
    keeps_worktrees: bool,
}

pub struct RaceReport {
    pub run: Run,
    pub test_command: String,
    pub racers: Vec<Racer>,
    /// The place in `racers` of the one whose work was applied, or why none was.
    pub winner: Result<usize>,
    pub cost: CostSummary,
}

pub struct Racer {
    pub session: SessionRef,
    pub choice: AgentModel,
    /// Its outcome is `Finished` only if it changed nothing, since other work is tested.
    pub launch: Launch,
    /// Why it did not pass.
    pub detail: String,
    /// As they were before the tests ran.
    pub files: ScratchWork,
    pub took: Duration,
    pub worktree: Worktree,
    pub is_kept: bool,
    judged_at: Instant,
}

impl<'a> Race<'a> {
    pub fn prepare(
        room: &'a Room,
        request: RaceRequest<'_>,
        observer: &'a dyn RunObserver,
        cancel: CancelToken,
    ) -> Result<Self> {
        let RaceRequest { task, rule, keeps_worktrees, run: request } = request;
        let (lock, here) = (setup::lock_room(room)?, room.repo.here());
        setup::check_goal(room, &task)?;
        let mut options = RunOptions { goal: task, kind: RunKind::Race, ..RunOptions::default() };
        request.apply_to(&mut options);
        let Some(branch) = here.branch()? else {
            return Err(Error::new("HEAD is detached").hint("switch to a branch first"));
        };
        let agents =
            request.ready_agents(room, &mut options, Teamwork::Apart, observer, &cancel)?;
        let start = room.runs().baseline(here)?;
        let Some(test_command) = options.verify.take().or(start.test_command(&room.environment)?)
        else {
            return Err(Error::new("found no test command, so nothing could decide the race")
                .hint("give `--verify CMD`"));
        };
        options.verify = Some(test_command.clone());
        let run = room.runs().begin_run(options, branch, RunPhase::Over)?;
        let prepared = PreparedRun { room, run, agents, observer, cancel, lock };
        Ok(Self { prepared, start, test_command, rule, keeps_worktrees })
    }

    /// A race that nobody wins is a report, not an error.
    pub fn run(self) -> Result<RaceReport> {
        let Self { prepared, start, test_command, rule, keeps_worktrees } = self;
        let room = prepared.room;
        room.runs().require_budget(&prepared.run)?;
        let crew = Crew::new(prepared, room.repo.here().clone())?;
        crew.notify(RunEvent::StageBegan(RunStage::Race));
        let mut racers = run_racers(&crew, &test_command, rule);
        let winner = crew.cancel.check().and_then(|()| {
            let place = choose_winner(&racers, rule)?;
            let Racer { session, files, worktree, .. } = &racers[place];
            let work = (files, worktree);
            room.act_as(session.id)?.runs().apply(work, &start, &crew.run.target).map(|()| place)
        });
        crew.dismiss(room)?;
        for racer in &mut racers {
            // With no winner, any work may still be worth a look.
            racer.is_kept = keeps_worktrees || winner.is_err() && !racer.files.is_empty();
            if !racer.is_kept {
                crew.warn_if_failed(room.person()?.runs().discard(&racer.worktree));
            }
        }
        let cost = CostSummary::of(racers.iter().map(|it| &it.launch));
        Ok(RaceReport { run: crew.run, test_command, racers, winner, cost })
    }
}

/// Runs them side by side. One that could not take part is left out.
fn run_racers(crew: &Crew<'_>, test_command: &str, rule: WinnerRule) -> Vec<Racer> {
    let results: Vec<Result<Racer>> = thread::scope(|scope| {
        let start = |worker| scope.spawn(move || run_racer(crew, worker, test_command, rule));
        let threads: Vec<_> = crew.workers.iter().map(start).collect();
        threads
            .into_iter()
            .map(|it| it.join().unwrap_or_else(|it| panic::resume_unwind(it)))
            .collect()
    });
    let mut racers = Vec::new();
    for (result, worker) in results.into_iter().zip(&crew.workers) {
        match result {
            Ok(racer) => racers.push(racer),
            Err(cause) => {
                crew.notify(RunEvent::RacerOut { worker: &worker.session, cause: &cause });
            }
        }
    }
    racers
}

fn run_racer(
    crew: &Crew<'_>,
    worker: &Worker,
    test_command: &str,
    rule: WinnerRule,
) -> Result<Racer> {
    let room = &crew.open_room()?;
    let me = &worker.session;
    let is_only_one = crew.workers.iter().filter(|it| it.session.agent == me.agent).count() == 1;
    let name = if is_only_one { me.agent.as_str() } else { me.name.as_str() };
    let launcher =
        Launcher::enter(crew, worker, room, Workplace::Scratch(worktree_name(&crew.run, name)?))?;
    let (runs, start) = (launcher.session.runs(), launcher.copy_persons_changes()?);
    let prompt = Prompts::new(&launcher)?.race();
    let request = LaunchRequest::new(Activity::Racing, prompt, LaunchKind::Code);
    let result = launcher.launch(&LaunchRequest { may_edit: true, ..request })?;
    let (mut launch, mut detail, files) = (result.launch, result.words, runs.work_since(&start)?);
    if launch.outcome == LaunchOutcome::Finished && !files.is_empty() {
        launcher.report_busy(Activity::BeingTested);
        (launch.outcome, detail) = test_work(&launcher, test_command);
        if launch.outcome != LaunchOutcome::Stopped {
            let (task, has_passed) =
                (TaskProfile::of(&crew.run.options.goal), launch.outcome == LaunchOutcome::Passed);
            crew.warn_if_failed(worker.record_verdict(room, &launch, task, has_passed));
        }
        launcher.report_idle();
    }
    if launch.outcome == LaunchOutcome::Passed && rule == WinnerRule::FirstPass {
        crew.cancel_launches.cancel();
    }
    Ok(Racer {
        session: worker.session.clone(),
        choice: worker.choice.for_launch(LaunchKind::Code, &room.settings),
        launch,
        detail,
        files,
        took: result.took,
        worktree: launcher.require_worktree()?.clone(),
        is_kept: true,
        judged_at: Instant::now(),
    })
}

/// What the tests make of a racer's work, and why if it does not pass.
fn test_work(launcher: &Launcher<'_>, command: &str) -> (LaunchOutcome, String) {
    let Launcher { crew, checkout, .. } = launcher;
    match launcher.room().runs().run_tests(command, checkout, &crew.cancel) {
        Ok(tests) if tests.succeeded() => (LaunchOutcome::Passed, String::new()),
        Ok(tests) => {
            let output = format!("{}\n({})", tests.output.trim_end(), tests.ending());
            (LaunchOutcome::Failed, secrets::scrub(&text::last_lines(output.trim_start(), 5)))
        }
        Err(error) => (LaunchOutcome::Stopped, error.message),
    }
}

fn choose_winner(racers: &[Racer], rule: WinnerRule) -> Result<usize> {
    let cost = |racer: &Racer| racer.launch.cost.map_or(f64::INFINITY, |cost| cost.0);
    let passing =
        racers.iter().enumerate().filter(|(_, it)| it.launch.outcome == LaunchOutcome::Passed);
    let best = passing.min_by(|(_, a), (_, b)| match rule {
        WinnerRule::Cheapest => cost(a).total_cmp(&cost(b)).then(a.took.cmp(&b.took)),
        WinnerRule::Fastest => a.took.cmp(&b.took),
        WinnerRule::FirstPass => a.judged_at.cmp(&b.judged_at),
    });
    best.map(|(place, _)| place).ok_or_else(|| {
        Error::new("no agent made a change that passes the tests").detail("nothing was changed")
    })
}
