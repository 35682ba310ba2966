//! `huddle join`: takes a goal through council, plan, build and QA.

use super::dispatch::{self, Held};
use super::errands::DESK;
use super::qa::Verdict;
use super::{Audience, Crew, Recruit, Update, goal, worktree_name};
use crate::board::plan::PlanStep;
use crate::board::run::{Run, RunPhase};
use crate::board::task::{Settlement, Task, TaskSpec, TaskStatus};
use crate::board::{SessionRef, excerpt, pattern};
use crate::error::{Error, Result};
use crate::render::board;
use crate::room::Room;
use crate::room::worktrees::{AttachOptions, BranchState};
use crate::sys::job::interruption;
use crate::text;
use crate::usage::{CostSummary, LaunchOutcome};

const MAX_QA_ROUNDS: usize = 3;

pub struct Summary {
    pub run: Run,
    pub ending: Ending,
    pub tasks: Vec<Task>,
    pub held: Held,
    /// Of the last round of QA.
    pub verdicts: Vec<Verdict>,
    /// The run's worktrees that are still there.
    pub kept: Vec<BranchState>,
    pub bill: CostSummary,
}

pub enum Ending {
    Met,
    /// It stopped before the build, as it was asked to.
    Planned,
    Unmet(Error),
}

struct Joining<'a> {
    crew: Crew<'a>,
    room: &'a Room,
    held: Held,
    verdicts: Vec<Verdict>,
}

/// Takes a run on from wherever it is.
pub fn join(
    room: &Room,
    run: Run,
    recruits: Vec<Recruit>,
    only_plans: bool,
    audience: &dyn Audience,
) -> Result<Summary> {
    let person = room.person()?;
    let options = AttachOptions {
        name: Some(worktree_name(&run, DESK)?),
        target: Some(run.target.clone()),
        is_scratch: true,
    };
    let desk = super::connect(room, &recruits, &options, audience)?;
    let crew = Crew::muster(room, run, recruits, desk.checkout, audience)?;
    let mut joining = Joining { crew, room, held: Held::new(), verdicts: Vec::new() };
    // Ctrl-C also reaches a git that is running, whose failure would be beside the point.
    let ending = joining
        .go_on(only_plans)
        .unwrap_or_else(|error| Ending::Unmet(interruption::check().err().unwrap_or(error)));

    let Joining { crew, held, verdicts, .. } = joining;
    crew.dismiss(room)?;
    person.runs().discard(&desk.worktree).err().inspect(|error| crew.warn(error));
    let (tasks, mut kept) = (room.board().tasks_of(crew.run.id)?, room.worktrees().branches()?);
    kept.retain(|it| {
        tasks.iter().any(|task| task.delivery.worktree.as_ref() == Some(&it.worktree.name))
    });
    let bill = CostSummary::of(&room.runs().launches_of(crew.run.id)?);
    Ok(Summary { run: crew.run, ending, tasks, held, verdicts, kept, bill })
}

impl Joining<'_> {
    fn go_on(&mut self, only_plans: bool) -> Result<Ending> {
        self.room.worktrees().finish_interrupted_landings()?;
        if self.crew.run.phase == RunPhase::Council {
            self.hold_council()?;
            self.enter(RunPhase::Plan)?;
        }
        if self.crew.run.phase == RunPhase::Plan {
            self.plan()?;
            self.enter(RunPhase::Build)?;
        }
        let is_new = self.tasks()?.iter().all(|task| task.taken_at.is_none());
        if only_plans
            || is_new
                && self.crew.run.options.asks_first
                && !self.crew.audience.agrees("Build this plan?")?
        {
            return Ok(Ending::Planned);
        }
        for task in self.tasks()?.iter().filter(|task| task.status() == TaskStatus::Stuck) {
            self.room.person()?.board().settle_task(task.id, Settlement::Reopen)?;
        }
        for round in 1..=MAX_QA_ROUNDS {
            if self.tasks()?.iter().any(|task| !task.is_over()) {
                self.build()?;
            }
            self.enter(RunPhase::Qa)?;
            self.crew.audience.show(Update::Heading("QA"));
            self.verdicts = self.crew.assure(self.room)?;
            if self.verdicts.iter().all(|verdict| verdict.passed) {
                self.enter(RunPhase::Over)?;
                return Ok(Ending::Met);
            }
            self.answer_qa(round < MAX_QA_ROUNDS)?;
        }
        Err(Error::new(format!("QA still fails after {MAX_QA_ROUNDS} rounds")))
    }

    fn hold_council(&mut self) -> Result<()> {
        let (crew, room) = (&self.crew, self.room);
        let mut members = crew.seats.iter().map(|seat| seat.mate.clone());
        let is_needed =
            crew.seats.len() > 1 && crew.run.options.pattern.is_none() && self.tasks()?.is_empty();
        let Some(opener) = members.next().filter(|_| is_needed) else { return Ok(()) };
        crew.audience.show(Update::Heading("Council"));
        let opener = room.act_as(opener.id)?;
        let earlier = crew.run.council.and_then(|id| opener.board().discussion(Some(id)).ok());
        let id = match earlier.filter(|council| !council.is_over()) {
            Some(council) => council.id(),
            None => opener
                .board()
                .open_council_with(&room.sanitize(&crew.run.options.goal)?, members.collect())?
                .id(),
        };
        self.crew.run.council = Some(id);
        room.runs().save_run(&self.crew.run)?;
        dispatch::sit(&self.crew, room, id)?;
        let council = opener.board().discussion(Some(id))?;
        self.crew.tell(&match council.outcome() {
            Ok(outcome) => format!("{id} is concluded: {}", excerpt(&outcome.approach)),
            Err(error) => error.message,
        });
        Ok(())
    }

    /// Sees to it that there are tasks, and that they have all of the goal's exact strings.
    fn plan(&self) -> Result<()> {
        let (crew, room, terms) = (&self.crew, self.room, &self.crew.run.options);
        crew.audience.show(Update::Heading("Plan"));
        let whole = room.sanitize(&terms.goal)?;
        if let Some(name) = &terms.pattern
            && self.tasks()?.is_empty()
        {
            self.add(pattern::require(&room.repo, &room.environment, name)?.expand(&whole))?;
        }
        for seat in crew.able() {
            let last = room.runs().launches_of(crew.run.id)?.pop();
            let is_cut_short = last.is_some_and(|launch| launch.outcome != LaunchOutcome::Finished);
            if self.tasks()?.is_empty() || is_cut_short {
                crew.plan(seat, room)?;
            }
        }
        if crew.able().next().is_none() {
            return Err(super::nobody_left());
        }
        if self.tasks()?.is_empty() {
            crew.tell("no agent made a plan, so the goal is one task");
            self.add_one(whole.clone(), &[])?;
        }
        let tasks = self.tasks()?;
        let mut missing = goal::exact_strings(&whole);
        missing.retain(|string| {
            !tasks.iter().any(|task| {
                task.spec.goal.contains(string) || task.spec.files.iter().any(|file| file == string)
            })
        });
        if !missing.is_empty() {
            let strings = text::list(missing.iter().map(|it| format!("`{it}`")), usize::MAX);
            self.add_one(
                format!("See that these are exactly as the goal has them: {strings}"),
                &tasks,
            )?;
            let planner = room.runs().launches_of(crew.run.id)?.pop().map(|launch| launch.agent);
            let lesson = format!("A plan left out the goal's exact {strings}");
            self.learn(|mate| Some(&mate.agent) == planner.as_ref(), &lesson)?;
        }
        let tasks = self.tasks()?;
        board::board(&tasks).lines().for_each(|line| crew.tell(line));
        Ok(())
    }

    fn build(&mut self) -> Result<()> {
        self.enter(RunPhase::Build)?;
        self.crew.audience.show(Update::Heading("Build"));
        if self.room.runs().commit_contract(&self.crew.run.target)? {
            self.crew.tell("the contract is committed");
        }
        self.held = dispatch::build(&self.crew, self.room)?;
        self.room.runs().commit_contract(&self.crew.run.target)?;
        match self.tasks()?.iter().filter(|task| !task.is_over()).count() {
            0 => Ok(()),
            left => Err(Error::new(format!("{} did not land", text::count(left, "task")))),
        }
    }

    /// Keeps the failures as lessons, and makes one task of them all, since they may share files.
    fn answer_qa(&self, is_to_be_fixed: bool) -> Result<()> {
        let mut lines = vec!["Fix what QA found".to_owned()];
        for Verdict { item, evidence, by, .. } in self.verdicts.iter().filter(|it| !it.passed) {
            let failure = format!("{} is not met: {evidence}", excerpt(item));
            self.crew.tell(&format!("{by} finds that {failure}"));
            self.learn(|mate| mate.name == *by, &format!("QA found that {failure}"))?;
            lines.push(failure);
        }
        if is_to_be_fixed {
            self.add_one(crate::secrets::scrub(&lines.join("\n")), &[])
        } else {
            Ok(())
        }
    }

    fn learn(&self, is_author: impl Fn(&SessionRef) -> bool, lesson: &str) -> Result<()> {
        let run = &self.crew.run;
        let author = run.workers.iter().find(|mate| is_author(mate));
        author.map_or(Ok(()), |mate| {
            self.room.act_as(mate.id)?.sharing().record_lesson(run.id, lesson)
        })
    }

    fn add_one(&self, goal: String, after: &[Task]) -> Result<()> {
        let spec = TaskSpec {
            goal,
            after: after.iter().map(|task| task.id).collect(),
            ..TaskSpec::default()
        };
        self.add(vec![PlanStep { spec, ..PlanStep::default() }])
    }

    fn add(&self, mut steps: Vec<PlanStep>) -> Result<()> {
        for step in &mut steps {
            step.spec.run = Some(self.crew.run.id);
        }
        self.room.person()?.board().add_tasks(&steps).map(drop)
    }

    fn tasks(&self) -> Result<Vec<Task>> {
        self.room.board().tasks_of(self.crew.run.id)
    }

    fn enter(&mut self, phase: RunPhase) -> Result<()> {
        self.crew.run.phase = phase;
        self.room.runs().save_run(&self.crew.run)
    }
}
