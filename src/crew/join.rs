//! `huddle join`: takes a goal through council, plan, build and QA.

use super::events::{Question, RunEvent, RunObserver, RunStage};
use super::qa::{self, QaVerdict};
use super::scheduler::{self, HeldTasks};
use super::setup::{self, PreparedRun, RunRequest, Teamwork};
use super::{Crew, planning};
use crate::board::moves::Settlement;
use crate::board::run::{Run, RunKind, RunOptions, RunPhase};
use crate::board::task::{Task, TaskStatus};
use crate::board::{excerpt, pattern};
use crate::error::{Error, Result};
use crate::room::Room;
use crate::room::worktrees::BranchState;
use crate::sys::cancel::CancelToken;
use crate::text;
use crate::usage::CostSummary;

const MAX_QA_ROUNDS: usize = 3;

pub struct JoinRequest<'a> {
    pub goal: JoinGoal,
    /// Asks before the build, and before each landing.
    pub asks_first: bool,
    /// Even for a goal that is not large.
    pub holds_council: bool,
    /// Stops before the build.
    pub only_plans: bool,
    pub run: RunRequest<'a>,
}

pub enum JoinGoal {
    /// With a pattern, the tasks come from that, and no council is held.
    New { goal: String, pattern: Option<String> },
    /// That of the last run that did not meet its own.
    Resume,
}

/// A run towards a goal.
///
/// [`Join::prepare`] checks the request, asks what has to be asked first and records the run, and
/// spends nothing. [`Join::run`] launches agents. The run's phase is saved at each step, so one
/// that is cancelled or killed can be resumed from there.
pub struct Join<'a> {
    prepared: PreparedRun<'a>,
    only_plans: bool,
}

pub struct JoinReport {
    pub run: Run,
    pub outcome: JoinOutcome,
    pub tasks: Vec<Task>,
    pub held: HeldTasks,
    /// Of the last round of QA.
    pub verdicts: Vec<QaVerdict>,
    /// The run's worktrees that are still there.
    pub kept: Vec<BranchState>,
    pub cost: CostSummary,
}

pub enum JoinOutcome {
    Met,
    /// It stopped before the build, as it was asked to.
    Planned,
    Unmet(Error),
}

/// A join under way, and what it has found out so far.
struct JoinProgress<'a> {
    crew: Crew<'a>,
    room: &'a Room,
    held: HeldTasks,
    verdicts: Vec<QaVerdict>,
}

impl<'a> Join<'a> {
    pub fn prepare(
        room: &'a Room,
        request: JoinRequest<'_>,
        observer: &'a dyn RunObserver,
        cancel: CancelToken,
    ) -> Result<Self> {
        let lock = setup::lock_room(room)?;
        room.repo.here().require_identity()?;
        let (mut options, earlier) = match request.goal {
            JoinGoal::New { goal, pattern } => (new_options(room, goal, pattern)?, None),
            JoinGoal::Resume => {
                let is_join = |kind: &RunKind| matches!(kind, RunKind::Crew);
                let run = setup::last_unfinished(room, is_join, "huddle join \"GOAL\"")?;
                (run.options.clone(), Some(run))
            }
        };
        request.run.apply_to(&mut options);
        options.asks_first |= request.asks_first;
        options.holds_council |= request.holds_council;
        if options.asks_first && !observer.can_ask() {
            return Err(Error::misuse("`--manual` has no terminal to ask on").hint(
                "give input with `--with`, or use `--plan`; `--resume --yes` goes on without asking",
            ));
        }
        let target = match &earlier {
            Some(run) => run.target.clone(),
            None => room.worktrees().starting_branch()?,
        };
        let agents =
            request.run.ready_agents(room, &mut options, Teamwork::Together, observer, &cancel)?;
        let run = match earlier {
            Some(run) => Run { options, ..run },
            None => room.runs().begin_run(options, target, RunPhase::Council)?,
        };
        observer.notify(RunEvent::Started { run: &run });
        setup::report_uncommitted(room, observer)?;
        let prepared = PreparedRun { room, run, agents, observer, cancel, lock };
        Ok(Self { prepared, only_plans: request.only_plans })
    }

    /// Takes the run on from wherever it is. A goal that is not met is a report, not an error.
    pub fn run(self) -> Result<JoinReport> {
        let room = self.prepared.room;
        let home = setup::attach_planning_worktree(&self.prepared)?;
        let crew = Crew::new(self.prepared, home.checkout)?;
        let mut progress =
            JoinProgress { crew, room, held: HeldTasks::new(), verdicts: Vec::new() };
        let outcome = progress.advance(self.only_plans);
        let JoinProgress { crew, held, verdicts, .. } = progress;
        // Ctrl-C also reaches a git that is running, whose failure would be beside the point.
        let outcome = outcome
            .unwrap_or_else(|error| JoinOutcome::Unmet(crew.cancel.check().err().unwrap_or(error)));

        crew.dismiss(room)?;
        crew.warn_if_failed(room.person()?.runs().discard(&home.worktree));
        let (tasks, mut kept) = (room.board().tasks_of(crew.run.id)?, room.worktrees().branches()?);
        kept.retain(|it| {
            tasks.iter().any(|task| task.delivery.worktree.as_ref() == Some(&it.worktree.name))
        });
        let cost = CostSummary::of(&room.runs().launches_of(crew.run.id)?);
        Ok(JoinReport { run: crew.run, outcome, tasks, held, verdicts, kept, cost })
    }
}

fn new_options(room: &Room, goal: String, pattern: Option<String>) -> Result<RunOptions> {
    setup::check_goal(room, &goal)?;
    if let Some(name) = &pattern {
        pattern::require(&room.repo, &room.environment, name)?;
    }
    Ok(RunOptions { goal, pattern, ..RunOptions::default() })
}

impl JoinProgress<'_> {
    fn advance(&mut self, only_plans: bool) -> Result<JoinOutcome> {
        let room = self.room;
        room.worktrees().finish_interrupted_landings()?;
        if self.crew.run.phase == RunPhase::Council {
            planning::hold_council(&mut self.crew, room)?;
            self.enter(RunPhase::Plan)?;
        }
        if self.crew.run.phase == RunPhase::Plan {
            planning::make_plan(&self.crew, room)?;
            self.enter(RunPhase::Build)?;
        }
        if only_plans || !self.may_build()? {
            return Ok(JoinOutcome::Planned);
        }
        for task in self.tasks()?.iter().filter(|task| task.status() == TaskStatus::Stuck) {
            room.person()?.board().settle_task(task.id, Settlement::Reopen)?;
        }
        for round in 1..=MAX_QA_ROUNDS {
            if self.tasks()?.iter().any(|task| !task.is_over()) {
                self.build()?;
            }
            self.enter(RunPhase::Qa)?;
            self.crew.notify(RunEvent::StageBegan(RunStage::Qa));
            self.verdicts = qa::run_qa(&self.crew, room)?;
            if self.verdicts.iter().all(|verdict| verdict.passed) {
                self.enter(RunPhase::Over)?;
                return Ok(JoinOutcome::Met);
            }
            let failures = self.record_qa_failures()?;
            if round < MAX_QA_ROUNDS {
                // One task for them all, since they may share files.
                let goal =
                    room.sanitize_to_fit(&format!("Fix what QA found\n{}", failures.join("\n")));
                planning::add_task(&self.crew, room, goal, &[])?;
            }
        }
        Err(Error::new(format!("QA still fails after {MAX_QA_ROUNDS} rounds")))
    }

    /// A plan that has been begun on has had its yes.
    fn may_build(&self) -> Result<bool> {
        let Crew { run, observer, cancel, .. } = &self.crew;
        let is_begun = self.tasks()?.iter().any(|task| task.taken_at.is_some());
        Ok(is_begun || !run.options.asks_first || observer.ask(Question::BuildPlan, cancel)?)
    }

    fn build(&mut self) -> Result<()> {
        self.enter(RunPhase::Build)?;
        let (crew, room) = (&self.crew, self.room);
        crew.notify(RunEvent::StageBegan(RunStage::Build));
        if room.runs().commit_contract(&crew.run.target)? {
            crew.notify(RunEvent::ContractCommitted);
        }
        self.held = scheduler::run_tasks(crew, room)?;
        room.runs().commit_contract(&crew.run.target)?;
        match self.tasks()?.iter().filter(|task| !task.is_over()).count() {
            0 => Ok(()),
            left => Err(Error::new(format!("{} did not land", text::count(left, "task")))),
        }
    }

    /// Reports each failure, keeps it as a lesson, and gives it as a line for an agent to read.
    fn record_qa_failures(&self) -> Result<Vec<String>> {
        let (run, mut failures) = (&self.crew.run, Vec::new());
        for QaVerdict { item, evidence, by, .. } in self.verdicts.iter().filter(|it| !it.passed) {
            self.crew.notify(RunEvent::QaFailed { by: &by.name, item, evidence });
            let failure = format!("{} is not met: {evidence}", excerpt(item));
            let lesson = format!("QA found that {failure}");
            self.room.act_as(by.id)?.sharing().record_lesson(run.id, &lesson)?;
            failures.push(failure);
        }
        Ok(failures)
    }

    fn tasks(&self) -> Result<Vec<Task>> {
        self.room.board().tasks_of(self.crew.run.id)
    }

    fn enter(&mut self, phase: RunPhase) -> Result<()> {
        self.crew.run.phase = phase;
        self.room.runs().save_run(&self.crew.run)
    }
}
