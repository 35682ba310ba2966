//! `huddle join`: takes a goal through council, plan, build and QA.

use super::availability::Teamwork;
use super::events::{Question, RunEvent, RunObserver, RunStage};
use super::qa::{self, QaVerdict};
use super::scheduler::{self, HeldTasks};
use super::setup::{self, PreparedRun, RunRequest};
use super::{Crew, estimate, planning};
use crate::board::moves::Settlement;
use crate::board::run::{Run, RunKind, RunOptions, RunPhase};
use crate::board::task::{Task, TaskStatus};
use crate::board::{excerpt, pattern};
use crate::error::{Error, Result};
use crate::git::Branch;
use crate::ids::ChatId;
use crate::room::Room;
use crate::room::worktrees::BranchState;
use crate::sys::cancel::CancelToken;
use crate::sys::time::Timestamp;
use crate::text;
use crate::usage::CostSummary;

const MAX_QA_ROUNDS: usize = 3;

pub struct JoinRequest<'a> {
    pub goal: JoinGoal,
    /// Whether to ask before the build and each landing. `None` leaves a resumed run as it was.
    pub asks_first: Option<bool>,
    /// Even for a goal that is not large.
    pub holds_council: bool,
    /// Stops before the build.
    pub only_plans: bool,
    pub chat: Option<ChatId>,
    pub run: RunRequest<'a>,
}

pub enum JoinGoal {
    /// With a pattern, the tasks come from that, and no council is held.
    New { goal: String, pattern: Option<String> },
    /// One of `evolve`'s, which lands on `branch`.
    Round { goal: String, scorer: String, branch: Branch },
    /// That of the last run that did not meet its own: the chat's, if it has such a run.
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
    approvals_raised_at: Option<Timestamp>,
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
    /// Commands that show what has landed at work.
    pub to_try: Vec<String>,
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
        let (mut options, target, earlier) = match request.goal {
            JoinGoal::New { goal, pattern } => {
                (new_options(room, goal, pattern)?, room.worktrees().starting_branch()?, None)
            }
            JoinGoal::Round { goal, scorer, branch } => (
                RunOptions {
                    kind: RunKind::Round { scorer, fate: None },
                    ..new_options(room, goal, None)?
                },
                branch,
                None,
            ),
            JoinGoal::Resume => {
                let run = resumable(room, request.chat.as_ref())?;
                (run.options.clone(), run.target.clone(), Some(run))
            }
        };
        request.run.apply_to(&mut options);
        options.asks_first = request.asks_first.unwrap_or(options.asks_first);
        options.chat = options.chat.or(request.chat);
        options.holds_council |= request.holds_council;
        if options.asks_first && !observer.can_ask() {
            return Err(Error::misuse("`--manual` has no terminal to ask on").hint(
                "give input with `--with`, or use `--plan`; `--resume --yes` goes on without asking",
            ));
        }
        let agents =
            request.run.ready_agents(room, &mut options, Teamwork::Together, observer, &cancel)?;
        let is_new = earlier.is_none();
        let is_raised =
            earlier.as_ref().is_some_and(|run| run.options.approvals < options.approvals);
        let run = match earlier {
            Some(run) => Run { options, ..run },
            None => room.runs().begin_run(options, target, RunPhase::Council)?,
        };
        observer.notify(RunEvent::Started { run: &run });
        if is_new {
            estimate::report(room, &run, &agents, request.only_plans, observer)?;
        }
        setup::report_uncommitted(room, observer)?;
        let prepared = PreparedRun { room, run, agents, observer, cancel, lock };
        Ok(Self {
            prepared,
            only_plans: request.only_plans,
            approvals_raised_at: is_raised.then(|| room.now()),
        })
    }

    /// Takes the run on from wherever it is. A goal that is not met is a report, not an error.
    pub fn run(self) -> Result<JoinReport> {
        let room = self.prepared.room;
        let home = setup::attach_planning_worktree(&self.prepared)?;
        let mut crew = Crew::new(self.prepared, home.checkout)?;
        crew.approvals_raised_at = self.approvals_raised_at;
        let mut progress =
            JoinProgress { crew, room, held: HeldTasks::new(), verdicts: Vec::new() };
        let outcome = progress.advance(self.only_plans);
        let JoinProgress { crew, held, verdicts, .. } = progress;
        // Ctrl-C also reaches a git that is running, whose failure would be beside the point.
        let outcome = outcome
            .unwrap_or_else(|error| JoinOutcome::Unmet(crew.cancel.check().err().unwrap_or(error)));

        crew.dismiss(room)?;
        crew.warn_if_failed(room.person()?.runs().discard(&home.worktree));
        let report = JoinReport::of(room, crew.run, outcome)?;
        Ok(JoinReport { held, verdicts, ..report })
    }
}

impl JoinReport {
    /// As far as the room can tell it.
    pub fn of(room: &Room, run: Run, outcome: JoinOutcome) -> Result<Self> {
        let (tasks, mut kept) = (room.board().tasks_of(run.id)?, room.worktrees().branches()?);
        kept.retain(|it| {
            tasks.iter().any(|task| task.delivery.worktree.as_ref() == Some(&it.worktree.name))
        });
        let mut to_try = Vec::new();
        if tasks.iter().any(|task| task.delivery.commit.is_some()) {
            to_try = qa::quoted_commands(&run.options.goal, room, room.repo.here());
            let own = || room.runs().test_command_of(&run.target).ok().flatten();
            to_try
                .extend(run.options.verify.clone().or_else(own).filter(|it| !to_try.contains(it)));
        }
        let (held, verdicts) = Default::default();
        let cost = CostSummary::of(&room.runs().launches_of(run.id)?);
        Ok(Self { run, outcome, tasks, held, verdicts, kept, to_try, cost })
    }
}

/// The latest join that is not over. One of the chat's own comes first.
pub(super) fn resumable(room: &Room, chat: Option<&ChatId>) -> Result<Run> {
    let is_join = |kind: &RunKind| matches!(kind, RunKind::Crew);
    let is_own = |run: &Run| chat.is_some_and(|it| run.is_of(it)) && is_join(&run.options.kind);
    let own = room.runs().runs()?.into_iter().rfind(|run| is_own(run) && !run.is_over());
    own.map_or_else(|| setup::last_unfinished(room, is_join, "huddle join \"GOAL\""), Ok)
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
        if self.crew.run.options.kind.scorer().is_some() {
            return self.build().map(|()| JoinOutcome::Met);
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
