//! `huddle run`: one agent at a time on one task, until it is done or passes the tests.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use super::availability::{AvailableAgent, Teamwork};
use super::events::{Activity, RunEvent, RunObserver, WorkerFate};
use super::launch::{LaunchRequest, LaunchResult, Launcher, Workplace};
use super::prompts::{self, Prompts};
use super::setup::{self, PreparedRun, RunRequest};
use super::{Crew, Worker, no_agent_left, worktree_name};
use crate::agents::AgentModel;
use crate::board::SessionRef;
use crate::board::run::{Run, RunKind, RunOptions, RunPhase, SoloOptions};
use crate::error::{Error, Result};
use crate::git::{Checkout, RepoPath};
use crate::landing::CommitMessage;
use crate::room::Room;
use crate::room::handoff::Successor;
use crate::room::session_views::TestRequest;
use crate::room::worktrees::AttachOptions;
use crate::routing::{Advice, Catalogue, TaskProfile};
use crate::settings::LaunchKind;
use crate::sys::cancel::CancelToken;
use crate::sys::job::FinishedJob;
use crate::sys::time::Timestamp;
use crate::usage::{Launch, LaunchOutcome};
use crate::worktree::Worktree;
use crate::{secrets, text};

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

    /// Of the agents that are not away, the best first.
    fn ranking(&self) -> Result<Vec<Advice>> {
        let (runs, catalogue) = (self.room.runs(), Catalogue(&self.room.settings));
        let agents = self.agents.iter().map(|it| it.choice.agent);
        let usable = agents.filter(|agent| !self.away.contains_key(agent.id()));
        let choices: Vec<_> = usable.flat_map(|it| catalogue.of(it)).map(|it| it.choice).collect();
        let mut router = runs.router(runs.balance_of(&self.crew.run)?.as_ref())?;
        router.explores = self.explores;
        Ok(router.rank(self.task, &choices))
    }

    /// The one that was named, or that the run had before, or else the best.
    fn first_choice(&self, last: Option<&Launch>) -> Result<AgentModel> {
        let ranking = self.ranking()?;
        self.crew.notify(RunEvent::Routed { task: self.task, ranking: &ranking });
        let had_last = |choice: &&AgentModel| {
            let model = choice.model.as_ref().map(ToString::to_string);
            last.is_some_and(|it| it.agent.as_str() == choice.agent.id() && it.model == model)
        };
        let mut choices = ranking.iter().map(|advice| &advice.entry.choice);
        let named = self.crew.run.options.agents.first();
        named
            .or_else(|| choices.clone().find(had_last))
            .or(choices.next())
            .cloned()
            .ok_or_else(no_agent_left)
    }

    /// Says whether there is a stronger model that the budget allows.
    fn escalate(&mut self) -> Result<bool> {
        let tier = Catalogue(&self.room.settings).entry(&self.worker().choice).tier;
        let stronger =
            self.ranking()?.into_iter().find(|it| it.entry.tier > tier && it.fits_budget);
        stronger.map_or(Ok(false), |advice| self.seat(&advice.entry.choice, true).map(|()| true))
    }

    /// At a limit or a sign-out, changes to another agent. With none left, it waits for the first reset.
    fn move_on(&mut self, result: &LaunchResult) -> Result<()> {
        let (room, choice) = (self.room, self.worker().choice.clone());
        let fate = match result.resets() {
            Some(at) => WorkerFate::AwayUntil(room.local_time(at)?),
            None => WorkerFate::Dropped,
        };
        let (worker, outcome, why) = (&self.worker().session, result.launch.outcome, &result.words);
        self.crew.notify(RunEvent::LaunchFailed { worker, outcome, why, fate });
        self.away.insert(choice.agent.id(), result.resets());
        if self.away.len() == self.agents.len() {
            let first = self.away.values().flatten().min().ok_or_else(no_agent_left)?;
            self.crew.wait_for_reset(room, *first)?;
        }
        self.away.retain(|_, until| until.is_none_or(|until| room.now() < until));
        if !self.away.contains_key(choice.agent.id()) {
            return Ok(());
        }
        // The work has needed this tier so far.
        let (tier, ranking) = (Catalogue(&room.settings).entry(&choice).tier, self.ranking()?);
        let next =
            ranking.iter().find(|it| it.entry.tier >= tier && it.fits_budget).or(ranking.first());
        self.seat(&next.ok_or_else(no_agent_left)?.entry.choice, false)
    }

    /// Makes `choice` the worker. Another agent needs another session, to which the work is handed over.
    fn seat(&mut self, choice: &AgentModel, is_stronger: bool) -> Result<()> {
        let (room, id) = (self.room, choice.agent.id());
        if self.crew.workers.first().is_none_or(|it| it.choice.agent.id() != id) {
            self.crew.dismiss(room)?;
            self.crew.workers.clear();
            let available = self.agents.iter().find(|it| it.choice.agent.id() == id);
            self.crew.add_worker(room, available.ok_or_else(no_agent_left)?)?;
            self.take_over_work()?;
        }
        let choice = choice.for_launch(LaunchKind::Code, &room.settings);
        self.crew.notify(RunEvent::Chosen {
            worker: &self.worker().session,
            choice: &choice,
            is_stronger,
        });
        self.crew.workers[0].choice = choice;
        Ok(())
    }

    /// So that one `undo` takes back all of the run's work.
    fn take_over_work(&self) -> Result<()> {
        let (person, me) = (self.room.person()?, &self.worker().session);
        let changes = self.room.recovery().changes()?;
        for earlier in self.crew.run.workers.iter().filter(|it| *it != me && self.branch.is_none())
        {
            if changes.iter().any(|it| it.owner.id == earlier.id || it.also.contains(&earlier.name))
            {
                let to = Successor::Live(Box::new((*self.room.act_as(me.id)?).clone()));
                person.hand_over(&mut person.plan_handoff(earlier.name.as_str())?, &to)?;
            }
        }
        Ok(())
    }

    /// One launch, and the files that have changed during it.
    fn attempt(
        &self,
        setback: Option<&str>,
        resumes: Option<String>,
    ) -> Result<(LaunchResult, BTreeSet<RepoPath>)> {
        let (crew, room, worker) = (&self.crew, self.room, self.worker());
        let launch = |launcher: &Launcher<'_>| {
            let tests = crew.run.options.verify.as_deref();
            let prompt = Prompts::new(launcher)?.solo(self.branch.is_some(), tests, setback);
            let request = LaunchRequest::new(Activity::Working, prompt, LaunchKind::Code);
            launcher.launch_patiently(&LaunchRequest { may_edit: true, resumes, ..request })
        };
        let workplace = match &self.branch {
            Some((worktree, _)) => Workplace::Task(worktree.name.clone()),
            None if worker.choice.agent.hooks().is_some() => Workplace::Here,
            None => return self.attempt_in_a_copy(launch),
        };
        let launcher = Launcher::enter(crew, worker, room, workplace)?;
        launcher.set_up()?;
        let before = room.runs().baseline(&launcher.checkout)?;
        Ok((launch(&launcher)?, before.changed()?))
    }

    /// Leaves out those whose change a hook has credited, to this worker or to anyone else.
    fn keep_track_of(&mut self, mut changed: BTreeSet<RepoPath>) -> Result<()> {
        if self.worker().choice.agent.hooks().is_some() {
            for credited in self.room.recovery().changes()? {
                changed.remove(&credited.change.file.path);
            }
        }
        self.changed.extend(changed);
        Ok(())
    }

    /// That of the last launch, if the run was killed or its work could not be applied.
    fn unapplied_copy(&self) -> Result<Option<Worktree>> {
        let number = self.room.runs().launches_of(self.crew.run.id)?.len();
        let name = worktree_name(&self.crew.run, format!("copy-{number}"))?;
        Ok(self.room.worktrees().require_worktree(name.as_str()).ok())
    }

    /// An agent with no hooks could overwrite others' work, and could not be undone. So it works in a
    /// copy, and Huddle makes its edits.
    fn attempt_in_a_copy(
        &self,
        launch: impl FnOnce(&Launcher<'_>) -> Result<LaunchResult>,
    ) -> Result<(LaunchResult, BTreeSet<RepoPath>)> {
        let (crew, room) = (&self.crew, self.room);
        // Each launch has its own, since one whose work could not be applied is kept.
        let number = room.runs().launches_of(crew.run.id)?.len() + 1;
        let name = worktree_name(&crew.run, format!("copy-{number}"))?;
        room.person()?.runs().discard_named(&name)?;
        let start = room.runs().baseline(room.repo.here())?;
        let (result, work, worktree) =
            Launcher::visit(crew, self.worker(), room, Workplace::Scratch(name), |launcher| {
                let copy = launcher.copy_persons_changes()?;
                let result = launch(launcher);
                Ok((result, room.runs().work_since(&copy)?, launcher.require_worktree()?.clone()))
            })?;
        let session = room.act_as(self.worker().session.id)?;
        if !work.is_empty() {
            session.runs().apply((&work, &worktree), &start, &crew.run.target)?;
        }
        crew.warn_if_failed(session.runs().discard(&worktree));
        Ok((result?, work.into_keys().collect()))
    }

    /// Tests a finished launch's work, if there is a test command, and commits a branch's. It
    /// continues with what is wrong.
    fn check(&self, launch: &Launch, has_changed: bool) -> Result<ControlFlow<(), Error>> {
        let (crew, room) = (&self.crew, self.room);
        let Some(command) = &crew.run.options.verify else { return Ok(ControlFlow::Break(())) };
        crew.notify(RunEvent::WorkerBusy {
            worker: &self.worker().session,
            activity: Activity::BeingTested,
        });
        let tests = self.test(command)?;
        crew.cancel.check()?;
        // Tests that pass on no change say nothing of the model.
        if launch.is_by(&self.worker().session.name) && (has_changed || !tests.succeeded()) {
            crew.warn_if_failed(self.worker().record_verdict(
                room,
                launch,
                self.task,
                tests.succeeded(),
            ));
        }
        if !tests.succeeded() {
            let error = Error::new(secrets::scrub(&format!("`{command}` {}", tests.ending())));
            return Ok(ControlFlow::Continue(
                error.detail(text::quoted_end(&secrets::scrub(&tests.output))),
            ));
        }
        let Some((worktree, _)) = &self.branch else { return Ok(ControlFlow::Break(())) };
        let state = room.worktrees().branch_state(worktree.clone())?;
        let subject = CommitMessage::of_work(&crew.run.options.goal, &self.summary).subject;
        let session = room.act_as(self.worker().session.id)?;
        let commit = || session.worktrees().commit_uncommitted(&state, Some(&subject));
        Ok(match (!state.dirty.is_empty()).then(commit) {
            Some(Err(error)) => ControlFlow::Continue(Error {
                hint: None,
                ..error.detail(prompts::about_subject(&subject))
            }),
            _ => ControlFlow::Break(()),
        })
    }

    /// On the files as they are; or where other agents have unfinished work in them, on the worker's view.
    fn test(&self, command: &str) -> Result<FinishedJob> {
        let (room, me, cancel) = (self.room, &self.worker().session, &self.crew.cancel);
        let checkout = self.branch.as_ref().map_or(room.repo.here(), |(_, checkout)| checkout);
        let is_crowded = || -> Result<bool> {
            let mut changes = room.recovery().changes()?;
            changes.retain(|it| it.change.file.checkout.id == checkout.id);
            let mut authors = changes.iter().flat_map(|it| it.also.iter().chain([&it.owner.name]));
            Ok(authors.any(|name| !name.is_person() && *name != me.name))
        };
        if self.branch.is_some() || !is_crowded()? || self.files()?.is_empty() {
            return room.runs().run_tests(command, checkout, cancel);
        }
        let request = TestRequest {
            session: me.name.as_str(),
            command: Some((command, &RepoPath::default())),
            cancel: Some(cancel),
            on_progress: &|_| (),
        };
        Ok(room.person()?.session_views().test(&request)?.finished)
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
