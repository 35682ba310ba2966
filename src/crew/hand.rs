//! One seat at work in one worktree: the launch of its agent, watched and metered.

use std::ops::ControlFlow;
use std::process::Command;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::stream::Stream;
use super::{Crew, Seat, Update};
use crate::agents::Identity;
use crate::agents::headless::{Headless, Order, Usage};
use crate::connect::attached;
use crate::error::{Error, Result};
use crate::git::Checkout;
use crate::job::reaper::Reaper;
use crate::job::{Running, Streams, interruption};
use crate::landing::gate;
use crate::room::{Attached, Member, Placing, Room};
use crate::settings::{SEAT_VARIABLE, TaskKind};
use crate::team::task::TaskId;
use crate::text;
use crate::usage::{Launch, Outcome};
use crate::worktree::{WorktreeName, ports};

/// How often a launch is written down and held to the budget, even if it has reported nothing.
const METERING_PERIOD: Duration = Duration::from_secs(1);

pub(super) struct Hand<'a> {
    pub crew: &'a Crew<'a>,
    pub seat: &'a Seat,
    pub member: Member<'a>,
    pub place: Attached,
}

pub(super) struct Errand<'a> {
    /// For the person.
    pub title: &'a str,
    pub prompt: String,
    pub kind: TaskKind,
    pub task: Option<TaskId>,
    pub may_edit: bool,
    /// An earlier launch's conversation.
    pub resumes: Option<String>,
}

pub(super) struct Ending {
    pub launch: Launch,
    /// Its closing words, or why it did not finish.
    pub words: String,
    pub tool_calls: usize,
    pub took: Duration,
}

impl<'a> Hand<'a> {
    /// Takes the seat into a worktree, which is made if it is not there.
    pub fn enter(
        crew: &'a Crew<'a>,
        seat: &'a Seat,
        room: &'a Room,
        name: WorktreeName,
        is_trial: bool,
    ) -> Result<Self> {
        let mut member = room.member_with(seat.mate.id)?;
        let placing = Placing { name: Some(name), target: Some(crew.run.target.clone()), is_trial };
        let place = member.attach(seat.recruit.agent, &placing)?;
        super::announce(&place, seat.recruit.agent, crew.audience);
        member.move_to(&place.checkout)?;
        Ok(Self { crew, seat, member, place })
    }

    /// Runs the project's setup command, if the person has said yes to it.
    pub fn set_up(&self) -> Result<()> {
        let room = self.member.room;
        let pending = room.pending_setup(&self.place.worktree)?;
        let Some(setup) = pending.filter(|setup| setup.is_trusted) else { return Ok(()) };
        self.crew.audience.show(Update::Errand(&self.seat.mate, Some("setting up")));
        let finished = room.set_up(&self.place, setup.command, &|_| ())?;
        if finished.succeeded() {
            return Ok(());
        }
        Err(Error::new(format!("the setup command {}", finished.ending()))
            .detail(text::block_quote(&text::last_lines(&finished.output, 15)))
            .hint("fix the cause, or the `setup` setting"))
    }

    pub fn launch(&self, errand: &Errand<'_>) -> Result<Ending> {
        let (room, run, mate) = (self.member.room, &self.crew.run, &self.seat.mate);
        interruption::check()?;
        room.exhausted_budget(run)?.map_or(Ok(()), Err)?;
        let agent = self.seat.recruit.agent;
        let headless =
            agent.headless().ok_or_else(|| Error::new("this agent cannot be launched"))?;
        self.crew.audience.show(Update::Errand(mate, Some(errand.title)));

        let scratch = tempfile::tempdir()?;
        let report_file = scratch.path().join("usage.json");
        let mut command = self.command()?;
        let order = Order {
            prompt: &errand.prompt,
            approvals: errand.may_edit.then_some(run.terms.approvals),
            resumes: errand.resumes.as_deref(),
            test_commands: &self.test_commands()?,
            project: &room.repo.leading_checkout().root,
            report_file: &report_file,
        };
        headless.launch(&order, &mut command);
        let mark = Identity::seat_mark(agent, &self.seat.lock.name());
        command.env(SEAT_VARIABLE, &mark);
        let _reaper = Reaper::start(SEAT_VARIABLE, &mark)?;
        let running = Running::start(command, Streams::Apart, None).map_err(|error| {
            Error::new(format!("cannot start `{}`: {error}", self.seat.recruit.program.display()))
                .hint("check that it runs by itself, or leave it out with `--agents`")
        })?;

        let mut watch = Watch::begin(self, headless, errand)?;
        let finished = running.follow(|line| watch.hear(line))?;
        let report = std::fs::read(&report_file).map(|bytes| text::decode(&bytes));
        watch.stream.hear(headless, &report.unwrap_or_default());
        let (outcome, why) = watch.stop.take().unwrap_or_else(|| watch.stream.verdict(&finished));
        watch.launch.outcome = outcome;
        watch.meter()?;
        self.crew.audience.show(Update::Errand(mate, None));
        let Watch { launch, stream, .. } = watch;
        let words = if outcome == Outcome::Finished { stream.words } else { why };
        Ok(Ending { launch, words, tool_calls: stream.tool_calls, took: finished.took })
    }

    fn command(&self) -> Result<Command> {
        let (recruit, Attached { worktree, checkout, .. }) = (&self.seat.recruit, &self.place);
        let mut command = Command::new(&recruit.program);
        command.args(attached::launch_arguments(&self.crew.repo, recruit.agent, checkout, &[])?);
        command.current_dir(&worktree.root).env("PWD", &worktree.root);
        command.env(ports::VARIABLE, worktree.port.to_string());
        Ok(command)
    }

    /// The parts of the project's test command. Until it has one, any that it may get.
    fn test_commands(&self) -> Result<Vec<String>> {
        Ok(match self.crew.test_command(self.member.room)? {
            Some(command) => {
                let parts = command.split(['&', ';', '|', '\n']).map(str::trim);
                // Vendors' rules have no way to quote these.
                parts
                    .filter(|it| !it.is_empty() && !it.contains(['(', ')', ',']))
                    .map(str::to_owned)
                    .collect()
            }
            None => gate::detectable().map(str::to_owned).collect(),
        })
    }
}

impl Crew<'_> {
    pub(super) fn test_command(&self, room: &Room) -> Result<Option<String>> {
        let given = self.run.terms.verify.clone();
        given.map_or_else(|| room.test_command_of(&self.run.target), |command| Ok(Some(command)))
    }

    /// As [`Self::test_command`], or else one that a checkout's uncommitted files bring.
    pub(super) fn test_command_in(
        &self,
        room: &Room,
        checkout: &Checkout,
    ) -> Result<Option<String>> {
        let known = self.test_command(room)?;
        known.map_or_else(|| room.baseline(checkout)?.test_command(), |command| Ok(Some(command)))
    }
}

/// A launch that is under way.
struct Watch<'a> {
    hand: &'a Hand<'a>,
    agent: &'a dyn Headless,
    launch: Launch,
    stream: Stream,
    /// What its conversation had used before, if the agent counts that in.
    earlier: Usage,
    started: Instant,
    heard: Instant,
    metered: Instant,
    /// Why it is being stopped.
    stop: Option<(Outcome, String)>,
}

impl<'a> Watch<'a> {
    fn begin(hand: &'a Hand<'a>, agent: &'a dyn Headless, errand: &Errand<'_>) -> Result<Self> {
        let (run, now) = (hand.crew.run.id, Instant::now());
        let counted = errand.resumes.as_ref().filter(|_| agent.counts_whole_conversation());
        let mut earlier = hand.member.room.launches_of(run)?;
        earlier.retain(|launch| counted.is_some() && launch.conversation.as_ref() == counted);
        // One that was cut short gave no total.
        earlier.retain(|launch| {
            matches!(launch.outcome, Outcome::Finished | Outcome::Passed | Outcome::Failed)
        });
        Ok(Self {
            hand,
            agent,
            launch: hand.member.begin_launch(run, errand.task, errand.kind)?,
            stream: Stream::default(),
            earlier: earlier.iter().map(Launch::usage).sum(),
            started: now,
            heard: now,
            metered: now,
            stop: None,
        })
    }

    fn hear(&mut self, line: Option<&str>) -> ControlFlow<()> {
        if let Some(line) = line {
            self.heard = Instant::now();
            if let Some(call) = self.stream.hear(self.agent, line) {
                let root = format!("{}/", self.hand.place.worktree.root.display());
                self.hand
                    .crew
                    .audience
                    .show(Update::Activity(&self.hand.seat.mate, &call.replace(&root, "")));
            }
        }
        if self.stop.is_none() {
            self.stop = self.reason_to_stop();
        }
        if self.stop.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn reason_to_stop(&mut self) -> Option<(Outcome, String)> {
        let (crew, room) = (self.hand.crew, self.hand.member.room);
        let limits = &room.settings.limits;
        if interruption::check().is_err() || crew.is_called_off.load(Ordering::Relaxed) {
            return Some((Outcome::Stopped, String::new()));
        }
        for (since, limit, what) in
            [(self.heard, limits.hang, "was silent"), (self.started, limits.launch_time, "ran")]
        {
            if since.elapsed() >= limit.duration() {
                return Some((
                    Outcome::Hung,
                    format!("it {what} for {limit} ({})", limit.variable),
                ));
            }
        }
        let has_news = self.stream.usage(self.earlier).tokens != self.launch.tokens
            || self.stream.conversation != self.launch.conversation;
        if !has_news && self.metered.elapsed() < METERING_PERIOD {
            return None;
        }
        // A room that is busy for a moment is no reason to stop. The last metering reports a failure.
        let refusal = self.meter().and_then(|()| room.exhausted_budget(&crew.run)).ok()??;
        // An agent that has given its total will spend no more.
        self.stream.total.is_none().then_some((Outcome::OverBudget, refusal.message))
    }

    fn meter(&mut self) -> Result<()> {
        self.metered = Instant::now();
        self.launch.conversation.clone_from(&self.stream.conversation);
        self.launch.model.clone_from(&self.stream.model);
        self.hand.member.room.meter(&mut self.launch, self.stream.usage(self.earlier))
    }
}
