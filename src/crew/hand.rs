//! One seat at work in one worktree: the launch of its agent.

use std::process::Command;
use std::time::Duration;

use super::watch::Watch;
use super::{Crew, Seat, Update};
use crate::agents::Identity;
use crate::agents::headless::LaunchArgs;
use crate::connect::attached;
use crate::error::{Error, Result};
use crate::ids::{TaskId, WorktreeName};
use crate::landing::test_command;
use crate::room::worktrees::{AttachOptions, Attached};
use crate::room::{ActiveSession, Room};
use crate::settings::{TaskKind, WORKER_VARIABLE};
use crate::sys::job::reaper::Reaper;
use crate::sys::job::{RunningJob, Streams, interruption};
use crate::usage::Launch;
use crate::worktree::ports;
use crate::{secrets, text};

pub(super) struct Hand<'a> {
    pub crew: &'a Crew<'a>,
    pub seat: &'a Seat,
    pub session: ActiveSession<'a>,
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
        is_scratch: bool,
    ) -> Result<Self> {
        let mut session = room.act_as(seat.mate.id)?;
        let options =
            AttachOptions { name: Some(name), target: Some(crew.run.target.clone()), is_scratch };
        let place = session.worktrees().attach(seat.recruit.agent, &options)?;
        super::announce(&place, seat.recruit.agent, crew.audience);
        session.turns().move_to(&place.checkout)?;
        Ok(Self { crew, seat, session, place })
    }

    /// Runs the project's setup command, if the person has said yes to it.
    pub fn set_up(&self) -> Result<()> {
        let room = self.session.room;
        let pending = room.worktrees().pending_setup(&self.place.worktree)?;
        let Some(setup) = pending.filter(|setup| setup.is_trusted) else { return Ok(()) };
        self.crew.audience.show(Update::Errand(&self.seat.mate, Some("setting up")));
        let finished = room.worktrees().set_up(&self.place, setup.command, &|_| ())?;
        if finished.succeeded() {
            return Ok(());
        }
        Err(Error::new(format!("the setup command {}", finished.ending()))
            .detail(text::quoted_end(&secrets::scrub(&finished.output)))
            .hint("fix the cause, or the `setup` setting"))
    }

    pub fn launch(&self, errand: &Errand<'_>) -> Result<Debrief> {
        let (room, run, mate) = (self.session.room, &self.crew.run, &self.seat.mate);
        interruption::check()?;
        room.runs().require_budget(run)?;
        let agent = self.seat.recruit.agent;
        let headless =
            agent.headless().ok_or_else(|| Error::new("this agent cannot be launched"))?;
        self.crew.audience.show(Update::Errand(mate, Some(errand.title)));

        let scratch = tempfile::tempdir()?;
        let report_file = scratch.path().join("usage.json");
        let mut command = self.command()?;
        let order = LaunchArgs {
            prompt: &errand.prompt,
            approvals: errand.may_edit.then_some(run.options.approvals),
            resumes: errand.resumes.as_deref(),
            test_commands: &self.test_commands()?,
            project: &room.repo.leading_checkout().root,
            report_file: &report_file,
        };
        headless.launch(&order, &mut command);
        let mark = Identity::worker_mark(agent, &self.seat.lock.name());
        command.env(WORKER_VARIABLE, &mark);
        let _reaper = Reaper::start(WORKER_VARIABLE, &mark)?;
        let mut watch = Watch::begin(self, headless, errand)?;
        let finished = match RunningJob::start(command, Streams::Apart, None) {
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
        Ok(match self.crew.test_command(self.session.room)? {
            Some(command) => {
                let parts = command.split(['&', ';', '|', '\n']).map(str::trim);
                // Vendors' rules have no way to quote these.
                parts
                    .filter(|it| !it.is_empty() && !it.contains(['(', ')', ',']))
                    .map(str::to_owned)
                    .collect()
            }
            None => test_command::detectable().map(str::to_owned).collect(),
        })
    }
}
