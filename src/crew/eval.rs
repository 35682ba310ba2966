//! `huddle eval`: each pair of an agent and a model has one go at each case, one at a time.

use std::ops::ControlFlow;

use super::availability::{AvailableAgent, Teamwork};
use super::events::{Activity, Question, RunEvent, RunObserver};
use super::launch::{LaunchRequest, Launcher, Workplace};
use super::setup::{self, PreparedRun, RunRequest};
use super::{Crew, Worker, prompts, worktree_name};
use crate::agents::AgentModel;
use crate::board::run::{Run, RunKind, RunOptions, RunPhase, Trial};
use crate::error::{Error, Result};
use crate::evals::{self, CaseName};
use crate::room::Room;
use crate::room::evals::ReadyCase;
use crate::settings::{Dollars, LaunchKind};
use crate::sys::cancel::CancelToken;
use crate::text;
use crate::usage::{Launch, LaunchOutcome};

pub struct EvalRequest<'a> {
    /// None stands for all.
    pub cases: Vec<CaseName>,
    pub resumes: bool,
    pub run: RunRequest<'a>,
}

/// A run through eval cases.
///
/// [`Eval::prepare`] reads the cases, shows the likely cost and asks, and spends nothing.
/// [`Eval::run`] saves each result as it comes, so a resumed eval makes only those that are missing.
pub struct Eval<'a> {
    prepared: PreparedRun<'a>,
    cases: Vec<ReadyCase>,
}

pub struct EvalReport {
    /// With its trials.
    pub run: Run,
    pub launches: Vec<Launch>,
    /// The cases that pass with no work, and so were given to nobody.
    pub passing_already: Vec<CaseName>,
    /// What has ended it early.
    pub problem: Option<Error>,
}

impl<'a> Eval<'a> {
    pub fn prepare(
        room: &'a Room,
        request: EvalRequest<'_>,
        observer: &'a dyn RunObserver,
        cancel: CancelToken,
    ) -> Result<Self> {
        let lock = setup::lock_room(room)?;
        let is_eval = |kind: &RunKind| matches!(kind, RunKind::Eval { .. });
        let earlier = request.resumes.then(|| setup::last_unfinished(room, is_eval, "huddle eval"));
        let earlier = earlier.transpose()?;
        let mut options = earlier.as_ref().map(|run| run.options.clone()).unwrap_or_default();
        let target = room.worktrees().starting_branch()?;
        let (mut names, head) = match options.kind {
            RunKind::Eval { cases, head } => (cases, head),
            _ if request.cases.is_empty() => {
                (CaseName::all(room.repo.here())?, room.require_tip(&target)?)
            }
            _ => (request.cases, room.require_tip(&target)?),
        };
        names.sort();
        names.dedup();
        if names.is_empty() {
            return Err(Error::new(format!("there are no cases in `{}`", evals::FOLDER))
                .hint("make some from your commits, with `huddle eval --from-history 5`"));
        }
        let cases = names
            .iter()
            .map(|it| room.evals().require_case(it, &head))
            .collect::<Result<Vec<_>>>()?;
        let goal = format!("Eval of {}", text::count(names.len(), "case"));
        options = RunOptions { goal, kind: RunKind::Eval { cases: names, head }, ..options };
        request.run.apply_to(&mut options);
        let agents =
            request.run.ready_agents(room, &mut options, Teamwork::Apart, observer, &cancel)?;

        let done = earlier.as_ref().map_or(&[][..], |run| &run.trials);
        let cost = show_estimate(room, &cases, &agents, done, observer)?;
        if !request.run.assumes_yes && !observer.ask(Question::StartEval, &cancel)? {
            return Err(Error::new("the eval was not started")
                .detail(format!("it would cost about {cost}"))
                .hint("to start it without being asked, give `--yes`"));
        }
        let run = match earlier {
            Some(run) => Run { options, ..run },
            None => room.runs().begin_run(options, target, RunPhase::Build)?,
        };
        Ok(Self { prepared: PreparedRun { room, run, agents, observer, cancel, lock }, cases })
    }

    /// One that is cut short is a report, not an error.
    pub fn run(self) -> Result<EvalReport> {
        let room = self.prepared.room;
        let (mut crew, mut passing_already) =
            (Crew::new(self.prepared, room.repo.here().clone())?, Vec::new());
        let ending = run_trials(&mut crew, room, self.cases, &mut passing_already);
        let problem = ending.err().map(|error| crew.cancel.check().err().unwrap_or(error));
        crew.dismiss(room)?;
        if problem.is_none() {
            crew.run.phase = RunPhase::Over;
            room.runs().save_run(&crew.run)?;
        }
        let launches = room.runs().launches_of(crew.run.id)?;
        Ok(EvalReport { run: crew.run, launches, passing_already, problem })
    }
}

/// Gives the total.
fn show_estimate(
    room: &Room,
    cases: &[ReadyCase],
    agents: &[AvailableAgent],
    done: &[Trial],
    observer: &dyn RunObserver,
) -> Result<Dollars> {
    let router = room.runs().router(None)?;
    let estimate = |AvailableAgent { choice, .. }: &AvailableAgent| {
        let choice = choice.for_launch(LaunchKind::Code, &room.settings);
        let left: Vec<_> = cases.iter().filter(|case| is_missing(done, case, &choice)).collect();
        let costs = left.iter().map(|it| router.assess(it.case.profile(), &choice).attempt_cost.0);
        let cost = Dollars(costs.fold(0.0, |sum, cost| sum + cost));
        (choice, left.len(), cost)
    };
    let pairs: Vec<_> = agents.iter().map(estimate).collect();
    observer.notify(RunEvent::EvalEstimated {
        cases: &cases.iter().collect::<Vec<_>>(),
        pairs: &pairs,
    });
    Ok(Dollars(pairs.iter().map(|(.., cost)| cost.0).sum()))
}

fn is_missing(done: &[Trial], case: &ReadyCase, choice: &AgentModel) -> bool {
    !done.iter().any(|trial| trial.case == case.name && trial.choice == *choice)
}

fn run_trials(
    crew: &mut Crew<'_>,
    room: &Room,
    mut cases: Vec<ReadyCase>,
    passing_already: &mut Vec<CaseName>,
) -> Result<()> {
    for worker in &mut crew.workers {
        worker.choice = worker.choice.for_launch(LaunchKind::Code, &room.settings);
    }
    cases.retain(|case| {
        crew.workers.iter().any(|it| is_missing(&crew.run.trials, case, &it.choice))
    });
    for case in &cases {
        if !room.evals().fails_at_base(case, &crew.cancel)? {
            crew.notify(RunEvent::CasePassesAlready(&case.name));
            passing_already.push(case.name.clone());
        }
    }
    cases.retain(|case| !passing_already.contains(&case.name));
    while let ControlFlow::Continue(trial) = next_trial(crew, room, &cases)? {
        crew.run.trials.extend(trial);
        room.runs().save_run(&crew.run)?;
    }
    Ok(())
}

/// Runs one that is missing. While only pairs at a limit have any, it waits for the first reset.
fn next_trial(
    crew: &Crew<'_>,
    room: &Room,
    cases: &[ReadyCase],
) -> Result<ControlFlow<(), Option<Trial>>> {
    crew.recall_workers(room)?;
    let all = cases.iter().flat_map(|case| crew.workers.iter().map(move |worker| (case, worker)));
    let missing: Vec<_> =
        all.filter(|(case, it)| is_missing(&crew.run.trials, case, &it.choice)).collect();
    if let Some((case, worker)) = missing.iter().find(|(_, worker)| !crew.is_away(worker)) {
        return run_trial(crew, room, case, worker).map(ControlFlow::Continue);
    }
    match missing.iter().filter_map(|(_, worker)| crew.return_time(worker)).min() {
        Some(first) => crew.wait_for_reset(room, first).map(|()| ControlFlow::Continue(None)),
        None if missing.is_empty() => Ok(ControlFlow::Break(())),
        None => {
            Err(Error::new(format!("{} could not be run", text::count(missing.len(), "trial"))))
        }
    }
}

/// `None` if the worker has met a limit, or is signed out.
fn run_trial(
    crew: &Crew<'_>,
    room: &Room,
    case: &ReadyCase,
    worker: &Worker,
) -> Result<Option<Trial>> {
    let name = worktree_name(&crew.run, "eval")?;
    let discard = || room.person()?.runs().discard_named(&name);
    discard()?;
    room.runs().require_budget(&crew.run)?;
    room.repo.here().history().restart_branch(&name.branch(), &case.base)?;
    let trial = Launcher::visit(crew, worker, room, Workplace::Scratch(name.clone()), |launcher| {
        launcher.set_up()?;
        let start = room.runs().baseline(&launcher.checkout)?;
        let prompt = prompts::eval(&worker.session, &case.case);
        let request = LaunchRequest::new(Activity::OnCase(&case.name), prompt, LaunchKind::Code);
        let commands = vec![case.case.verify.clone()];
        let result =
            launcher.launch_patiently(&LaunchRequest { may_edit: true, commands, ..request })?;
        let outcome = match result.launch.outcome {
            LaunchOutcome::RateLimited | LaunchOutcome::SignedOut => {
                crew.send_away(worker, result.resets());
                launcher.report_failure(&result, launcher.fate()?);
                return Ok(None);
            }
            LaunchOutcome::Finished => {
                let changed = start.changed()?;
                let work = Some((&launcher.checkout, &changed));
                let has_passed = room.evals().judge(case, work, &crew.cancel)?.succeeded();
                crew.cancel.check()?;
                crew.warn_if_failed(worker.record_verdict(
                    room,
                    &result.launch,
                    case.case.profile(),
                    has_passed,
                ));
                if has_passed { LaunchOutcome::Passed } else { LaunchOutcome::Failed }
            }
            other => {
                launcher.report_failure(&result, launcher.fate()?);
                other
            }
        };
        let trial = Trial {
            case: case.name.clone(),
            choice: worker.choice.clone(),
            launch: result.launch.id,
        };
        crew.notify(RunEvent::TrialEnded { trial: &trial, outcome });
        Ok(Some(trial))
    });
    discard().and(trial)
}
