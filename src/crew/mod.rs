//! The crew: agents that Huddle launches itself.
//!
//! A caller prepares a [`Join`], a [`Race`], a [`Solo`], an [`Eval`] or an [`Evolve`] from a request,
//! and runs it, or says what it wants in a [`Chat`]. The run reports to a [`RunObserver`], stops
//! when its [`CancelToken`] is cancelled, and returns a report.
//!
//! The rules of councils, reviews and landings are the room's. The crew decides who works on what
//! and when (`scheduler`, `routing`), what a worker is asked (`steps`, `prompts`), and whether the
//! goal is met (`qa`).

mod chat;
mod evolve;

mod eval;
mod join;
mod question;
mod race;
mod solo;
mod work;

mod estimate;
mod planning;
mod qa;

mod scheduler;

mod land;
mod steps;

mod prompts;
mod setup;

mod availability;

mod launch;

mod absences;

mod events;
mod goal;
mod intent;
mod routing;
mod scorer;
mod scripts;

use std::sync::Arc;
use std::sync::atomic::AtomicU8;

use self::absences::Absences;
use self::availability::AvailableAgent;
pub use self::availability::{routing_choices, unavailability};
pub use self::chat::{Chat, ChatMode};
pub use self::eval::{Eval, EvalReport, EvalRequest};
pub use self::events::{
    Activity, Question, RunEvent, RunObserver, RunStage, Unavailable, WorkerFate,
};
pub use self::evolve::{Evolve, EvolveReport, EvolveRequest};
pub use self::intent::Intent;
pub use self::join::{Join, JoinGoal, JoinOutcome, JoinReport, JoinRequest};
use self::launch::Backend;
pub use self::qa::QaVerdict;
pub use self::question::Reply;
pub use self::race::{Race, RaceReport, RaceRequest, Racer, WinnerRule};
pub use self::scorer::{JudgedRound, RoundVerdict, Score, ScorerRequest};
use self::setup::PreparedRun;
pub use self::setup::{RunChoices, RunRequest};
pub use self::solo::{Solo, SoloReport, SoloRequest};
pub use self::work::{Work, WorkReport};
use crate::agents::AgentModel;
use crate::board::SessionRef;
use crate::board::run::Run;
use crate::error::{Error, Result};
use crate::git::{Checkout, Repo};
use crate::ids::WorktreeName;
use crate::room::{BUSY_TIMEOUT, Room};
use crate::routing::TaskProfile;
use crate::routing::outcomes::TestVerdict;
use crate::sessions::LifeLock;
use crate::settings::Environment;
use crate::sys::cancel::CancelToken;
use crate::sys::lock::Lock;
use crate::sys::time::Timestamp;
use crate::usage::Launch;

/// The planning worktree is named `run-N-desk`.
const PLANNING_WORKTREE: &str = "desk";

/// A run's workers, and all else that its threads share.
///
/// [`Crew::new`] gives each agent a session, and [`Crew::dismiss`] ends them. It holds no [`Room`],
/// since each thread opens its own. While it exists, no other run can start in the repository, but
/// for a question.
struct Crew<'a> {
    repo: Repo,
    environment: Environment,
    run: Run,
    /// When it was resumed, if that was with a higher level of approvals.
    approvals_raised_at: Option<Timestamp>,
    workers: Vec<Worker>,
    absences: Absences,
    /// Where the workers' sessions are between launches.
    home: Checkout,
    observer: &'a dyn RunObserver,
    /// Ends the whole run.
    cancel: CancelToken,
    /// Ends only the launches, as when a race is won.
    cancel_launches: CancelToken,
    _lock: Lock,
}

/// An agent's one session in a run, which lasts however often the agent is launched.
///
/// It has at most one launch at a time, and none while it is away.
struct Worker {
    choice: AgentModel,
    backend: Arc<dyn Backend>,
    session: SessionRef,
    /// The session is live for as long as this is held.
    lock: LifeLock,
    crashes_in_a_row: AtomicU8,
}

impl<'a> Crew<'a> {
    fn new(prepared: PreparedRun<'a>, home: Checkout) -> Result<Self> {
        let PreparedRun { room, run, agents, observer, cancel, lock } = prepared;
        let mut crew = Self {
            repo: room.repo.clone(),
            environment: room.environment.clone(),
            run,
            approvals_raised_at: None,
            workers: Vec::new(),
            absences: Absences::default(),
            home,
            observer,
            cancel,
            cancel_launches: CancelToken::default(),
            _lock: lock,
        };
        agents.iter().try_for_each(|agent| crew.add_worker(room, agent))?;
        Ok(crew)
    }

    fn add_worker(&mut self, room: &Room, available: &AvailableAgent) -> Result<()> {
        let (choice, lock) = (available.choice.clone(), LifeLock::acquire(&room.repo.room_dir())?);
        let in_use: Vec<_> = self.workers.iter().map(|worker| worker.session.id).collect();
        let session =
            room.runs().add_worker(&mut self.run, (choice.agent, &lock), &in_use, &self.home)?;
        self.notify(RunEvent::WorkerIdle { worker: &session });
        let (backend, crashes_in_a_row) = (Arc::clone(&available.backend), AtomicU8::default());
        self.workers.push(Worker { choice, backend, session, lock, crashes_in_a_row });
        Ok(())
    }

    fn remaining_workers(&self) -> impl Iterator<Item = &Worker> {
        self.workers.iter().filter(|worker| !self.is_away(worker))
    }

    fn require_a_worker(&self) -> Result<()> {
        self.remaining_workers().next().map(drop).ok_or_else(no_agent_left)
    }

    fn open_room(&self) -> Result<Room> {
        Room::open(self.repo.clone(), self.environment.clone(), BUSY_TIMEOUT)
    }

    /// The one that was asked for, or else the target branch's.
    fn test_command(&self, room: &Room) -> Result<Option<String>> {
        match &self.run.options.verify {
            Some(command) => Ok(Some(command.clone())),
            None => room.runs().test_command_of(&self.run.target),
        }
    }

    /// As [`Self::test_command`], or else one that a checkout's uncommitted files bring.
    fn test_command_in(&self, room: &Room, checkout: &Checkout) -> Result<Option<String>> {
        match self.test_command(room)? {
            Some(command) => Ok(Some(command)),
            None => room.runs().baseline(checkout)?.test_command(&room.environment),
        }
    }

    fn notify(&self, event: RunEvent<'_>) {
        self.observer.notify(event);
    }

    /// For clearing up and keeping records, whose failure does not change how the run has ended.
    fn warn_if_failed(&self, result: Result<()>) {
        if let Err(error) = result {
            self.notify(RunEvent::Warning(&error));
        }
    }

    fn dismiss(&self, room: &Room) -> Result<()> {
        self.workers.iter().try_for_each(|it| room.act_as(it.session.id)?.sessions().leave())
    }
}

impl Worker {
    /// Records what the tests have made of one of its launches.
    fn record_verdict(
        &self,
        room: &Room,
        launch: &Launch,
        task: TaskProfile,
        has_passed: bool,
    ) -> Result<()> {
        let asked_for = self.choice.for_launch(launch.kind, &room.settings).model;
        room.runs().record_verdict(&TestVerdict {
            launch,
            asked_for: asked_for.as_ref(),
            task,
            has_passed,
        })
    }
}

/// `run-2-task-7`
fn worktree_name(run: &Run, purpose: impl std::fmt::Display) -> Result<WorktreeName> {
    format!("{}-{purpose}", run.id).parse()
}

fn no_agent_left() -> Error {
    Error::new("no agent is left").hint("`huddle doctor` shows which are ready")
}
