//! One seat at work in one worktree: the launch of its agent.

use std::process::Command;
use std::time::Duration;

use super::watch::Watch;
use super::{Crew, Seat, Update};
use crate::agents::Identity;
use crate::agents::headless::Order;
use crate::connect::attached;
use crate::error::{Error, Result};
use crate::job::reaper::Reaper;
use crate::job::{Running, Streams, interruption};
use crate::landing::gate;
use crate::room::{Attached, Member, Placing, Room};
use crate::settings::{SEAT_VARIABLE, TaskKind};
use crate::team::task::TaskId;
use crate::usage::Launch;
use crate::worktree::{WorktreeName, ports};
use crate::{secrets, text};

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

pub(super) struct Debrief {
    pub launch: Launch,
    /// Its closing words, or why it did not finish.
    pub words: String,
    pub tool_calls: usize,
    pub took: Duration,
}

impl<'a> Errand<'a> {
    /// A fresh launch that may only read.
    pub fn ask(title: &'a str, prompt: String, kind: TaskKind) -> Self {
        Self { title, prompt, kind, task: None, may_edit: false, resumes: None }
    }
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
            .detail(text::quoted_end(&secrets::scrub(&finished.output)))
            .hint("fix the cause, or the `setup` setting"))
    }

    pub fn launch(&self, errand: &Errand<'_>) -> Result<Debrief> {
        let (room, run, mate) = (self.member.room, &self.crew.run, &self.seat.mate);
        interruption::check()?;
        room.require_budget(run)?;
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
        let mut watch = Watch::begin(self, headless, errand)?;
        let finished = match Running::start(command, Streams::Apart, None) {
            Ok(running) => running.follow(|line| watch.hear(line))?,
            Err(error) => watch.fail_to_start(&error),
        };
        self.crew.audience.show(Update::Errand(mate, None));
        watch.end(&finished, &text::decode(&std::fs::read(&report_file).unwrap_or_default()))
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
