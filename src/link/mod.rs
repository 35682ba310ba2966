//! The link: the one process of a clone that talks to its teammates.
//!
//! Its network thread moves frames, and knows nothing of what they mean. Its main thread has the
//! room, and knows nothing of the network. They meet in a [`LinkConnection`] and its [`Input`]s.

mod join;
mod network;
pub mod relay;

mod guest;
mod host;

mod exchange;

mod address;
mod endpoint;

mod connection;
pub mod frames;

#[cfg(test)]
mod tests;

use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

pub use self::address::HostAddress;
use self::connection::{Input, Switchboard};
use self::exchange::{LinkSide, Round};
use self::guest::GuestSide;
use self::host::HostSide;
pub use self::join::join;
use self::network::Network;
use crate::error::Result;
use crate::git::Repo;
use crate::room::{BUSY_TIMEOUT, Room};
use crate::settings::Environment;
use crate::team::{Team, link_process};

/// How soon another process's write is noticed. It is most of a note's time on its way.
const POLL: Duration = Duration::from_millis(20);
/// How often to look for what changes with no write, such as a crash or a commit.
const TICK: Duration = Duration::from_secs(5);
const INPUTS_PER_ROUND: usize = 64;

/// Why the room's loop has ended.
#[derive(PartialEq, Eq)]
enum Ending {
    /// The clone has left its team, or its room is gone.
    Over,
    RelayChanged,
}

/// Runs until this clone is in no team. It does nothing if a link is running already.
pub fn run(repo: &Repo, environment: &Environment) -> Result<()> {
    // Out of reach of the terminal or the agent that has started it.
    #[cfg(unix)]
    let _own_session = rustix::process::setsid();
    let Some(_lock) = link_process::become_the_link(repo)? else { return Ok(()) };
    link_process::sweep_parcels(repo)?;
    while Room::exists(repo) {
        let room = Room::open(repo.clone(), environment.clone(), BUSY_TIMEOUT)?;
        let Some(team) = room.team().find()?.filter(|it| it.original(repo).is_none()) else {
            break;
        };
        let (inputs, received) = mpsc::channel();
        let switchboard = Switchboard::new(&room, &team, inputs)?;
        let network = Network::start(&team, &room.settings.relay, switchboard)?;
        let ending = serve(room, &team, &received);
        network.stop();
        if ending? == Ending::Over {
            break;
        }
    }
    Ok(())
}

fn serve(room: Room, team: &Team, inputs: &Receiver<Input>) -> Result<Ending> {
    room.team().note_link_started()?;
    if team.is_host() {
        drive(HostSide::default(), room, team, inputs)
    } else {
        drive(GuestSide::default(), room, team, inputs)
    }
}

/// Has a round whenever something has come, the room has changed, or a tick is due.
fn drive(
    mut side: impl LinkSide,
    mut room: Room,
    first: &Team,
    inputs: &Receiver<Input>,
) -> Result<Ending> {
    let (relay, mut seen, mut ticked) = (room.settings.relay.clone(), None, None::<Instant>);
    let mut address = None;
    loop {
        let input = inputs.recv_timeout(POLL).ok();
        let (revision, is_tick) =
            (Some(room.revision()?), ticked.is_none_or(|it| it.elapsed() >= TICK));
        if input.is_none() && revision == seen && !is_tick && !side.has_more_to_send() {
            continue;
        }
        seen = revision;
        let Some(team) = room.team().find()?.filter(|it| it.secret == first.secret) else {
            side.say_goodbye(&Round::new(&room, first, false));
            return Ok(Ending::Over);
        };
        // An invite takes the address away, to have it written afresh.
        let is_asked = team.is_host() && team.address.is_none();
        if is_tick || is_asked {
            let Some(current) = room.refreshed() else { return Ok(Ending::Over) };
            (room, ticked) = (current, Some(Instant::now()));
            if room.settings.relay != relay {
                return Ok(Ending::RelayChanged);
            }
        }
        let round = Round::new(&room, &team, is_tick);
        let mut is_due = is_asked;
        for input in input.into_iter().chain(inputs.try_iter().take(INPUTS_PER_ROUND)) {
            match input {
                Input::Bound(bound) => (address, is_due) = (Some(bound), true),
                Input::Trouble(problem) => drop(room.team().note_problem(None, Some(problem))),
                input => {
                    if side.take(&round, input) == ControlFlow::Break(()) {
                        return Ok(Ending::Over);
                    }
                }
            }
        }
        let noted = address.as_ref().filter(|_| is_due).map(|it| {
            room.team().note_address(&it.address.to_string(), it.port, it.problem.clone())
        });
        // As when the room is busy. All of a round can be done again.
        if noted.transpose().and_then(|_| side.send_news(&round)).is_err() {
            seen = None;
        }
    }
}
