//! The crew: agents that Huddle launches itself, for `huddle join` and `huddle race`.
//!
//! It has no rules of its own for councils, reviews or landings. It looks at whom the room is
//! waiting for, and launches that agent with a prompt that says so.

mod delivery;
mod dispatch;
mod errands;
mod goal;
mod hand;
pub mod join;
mod prompts;
pub mod qa;
pub mod race;
mod stream;
mod strengths;
mod watch;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};

use crate::agents::roster::Roster;
use crate::agents::{self, Agent};
use crate::board::SessionRef;
use crate::board::run::Run;
use crate::doctor;
use crate::error::{Error, Result};
use crate::git::{Checkout, Repo};
use crate::ids::WorktreeName;
use crate::room::worktrees::{AttachOptions, Attached};
use crate::room::{BUSY_TIMEOUT, Room};
use crate::sessions::LifeLock;
use crate::settings::Environment;

/// Whoever is watching.
pub trait Audience: Sync {
    fn show(&self, update: Update<'_>);

    fn agrees(&self, question: &str) -> Result<bool>;
}

#[derive(Clone, Copy)]
pub enum Update<'a> {
    Heading(&'a str),
    /// What a seat has been launched for, or that it is waiting.
    Errand(&'a SessionRef, Option<&'a str>),
    /// Its latest tool call.
    Activity(&'a SessionRef, &'a str),
    News(&'a str),
    Warning(&'a Error),
}

/// An agent that is installed, can be launched, and is not known to be signed out.
pub struct Recruit {
    agent: &'static dyn Agent,
    program: PathBuf,
}

/// What the threads of a run share.
struct Crew<'a> {
    repo: Repo,
    run: Run,
    seats: Vec<Seat>,
    /// Where the seats are between errands.
    desk: Checkout,
    audience: &'a dyn Audience,
    /// Stops every launch.
    is_called_off: AtomicBool,
}

struct Seat {
    recruit: Recruit,
    mate: SessionRef,
    lock: LifeLock,
    is_dropped: AtomicBool,
    crashes_in_a_row: AtomicU8,
}

/// Those that are `named`, or else those on the roster, that are ready. Each that is not gets a warning.
pub fn recruit(named: &[String], audience: &dyn Audience) -> Result<Vec<Recruit>> {
    let mut wanted: Vec<&dyn Agent> = Vec::new();
    for agent in named.iter().map(|name| agents::require(name)).collect::<Result<Vec<_>>>()? {
        if agent.headless().is_none() {
            let able: Vec<_> =
                agents::ALL.iter().copied().filter(|it| it.headless().is_some()).collect();
            return Err(Error::misuse(format!("Huddle cannot launch {}", agent.title())).hint(
                format!(
                    "choose from {}; one that you open by hand can still take tasks",
                    agents::ids(&able)
                ),
            ));
        }
        wanted.extend(wanted.iter().all(|it| it.id() != agent.id()).then_some(agent));
    }
    if named.is_empty() {
        wanted = Roster::load()?.wanted();
        wanted.retain(|agent| agent.headless().is_some());
    }
    let mut ready = Vec::new();
    for agent in wanted {
        let (id, sign_in) = (agent.id(), agent.profile().sign_in.unwrap_or(agent.id()));
        let absence = match agent.profile().find_cli() {
            None => Error::new(format!("{id} is left out: it is not installed"))
                .hint(format!("run `huddle setup {id}`")),
            Some(_) if doctor::signed_in(agent) == Some(false) => {
                Error::new(format!("{id} is left out: it is signed out"))
                    .hint(format!("run `{sign_in}`"))
            }
            Some(program) => {
                ready.push(Recruit { agent, program });
                continue;
            }
        };
        audience.show(Update::Warning(&absence));
    }
    if ready.is_empty() {
        return Err(Error::new("no agent is ready to be launched")
            .hint("run `huddle setup`, or `huddle doctor`"));
    }
    Ok(ready)
}

impl<'a> Crew<'a> {
    fn muster(
        room: &Room,
        mut run: Run,
        recruits: Vec<Recruit>,
        desk: Checkout,
        audience: &'a dyn Audience,
    ) -> Result<Self> {
        let mut seats = Vec::new();
        for recruit in recruits {
            let lock = LifeLock::acquire(&room.repo.room_dir())?;
            let mate = room.runs().add_worker(&mut run, recruit.agent, &lock, &desk)?;
            audience.show(Update::Errand(&mate, None));
            let (is_dropped, crashes_in_a_row) = Default::default();
            seats.push(Seat { recruit, mate, lock, is_dropped, crashes_in_a_row });
        }
        Ok(Self {
            repo: room.repo.clone(),
            run,
            seats,
            desk,
            audience,
            is_called_off: false.into(),
        })
    }

    /// The seats that have not been dropped.
    fn able(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| !seat.is_dropped.load(Ordering::Relaxed))
    }

    /// Each thread needs its own.
    fn open_room(&self) -> Result<Room> {
        Room::open(self.repo.clone(), Environment::read(), BUSY_TIMEOUT)
    }

    fn test_command(&self, room: &Room) -> Result<Option<String>> {
        let given = self.run.options.verify.clone();
        given.map_or_else(
            || room.runs().test_command_of(&self.run.target),
            |command| Ok(Some(command)),
        )
    }

    /// As [`Self::test_command`], or else one that a checkout's uncommitted files bring.
    fn test_command_in(&self, room: &Room, checkout: &Checkout) -> Result<Option<String>> {
        let known = self.test_command(room)?;
        known.map_or_else(
            || room.runs().baseline(checkout)?.test_command(&room.environment),
            |command| Ok(Some(command)),
        )
    }

    fn tell(&self, news: &str) {
        self.audience.show(Update::News(news));
    }

    fn warn(&self, warning: &Error) {
        self.audience.show(Update::Warning(warning));
    }

    fn dismiss(&self, room: &Room) -> Result<()> {
        self.seats.iter().try_for_each(|seat| room.act_as(seat.mate.id)?.sessions().leave())
    }
}

/// `run-2-task-7`
fn worktree_name(run: &Run, purpose: impl std::fmt::Display) -> Result<WorktreeName> {
    format!("{}-{purpose}", run.id).parse()
}

/// Carries a thread's panic on.
fn outcome_of<T>(thread: std::thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Wires each agent, by way of a worktree, and says which were not connected before.
fn connect(
    room: &Room,
    recruits: &[Recruit],
    options: &AttachOptions,
    audience: &dyn Audience,
) -> Result<Attached> {
    let mut place = None;
    for Recruit { agent, .. } in recruits {
        let attached = place.insert(room.person()?.worktrees().attach(*agent, options)?);
        announce(attached, *agent, audience);
    }
    place.ok_or_else(nobody_left)
}

fn announce(attached: &Attached, agent: &dyn Agent, audience: &dyn Audience) {
    if attached.has_connected {
        let news = format!(
            "connected {} to this repository; `huddle disconnect` undoes that",
            agent.title()
        );
        audience.show(Update::News(&news));
    }
}

fn nobody_left() -> Error {
    Error::new("no agent is left").hint("`huddle doctor` shows which are ready")
}
