//! `huddle join ADDRESS CODE`, and `huddle join --work`.

use std::time::Duration;

use serde::Serialize;

use super::{TeamJson, terms};
use crate::cli::crew::{CrewArgs, RunDisplay, guard_signals, warn_of_unknown_cost};
use crate::cli::json::CostJson;
use crate::cli::terminal::{GOOD, Terminal, paint};
use crate::cli::{caller, open_room};
use crate::crew::{Work, WorkReport};
use crate::error::{Error, ErrorKind, Result};
use crate::link::{self, HostAddress};
use crate::room::Room;
use crate::sys::cancel::CancelToken;
use crate::text;

const CONNECT_TIME: Duration = Duration::from_secs(10);

pub struct TeamJoin<'a> {
    /// The address and the code. Without them, this clone is a guest already.
    pub invite: Option<(&'a str, &'a str)>,
    pub name: Option<&'a str>,
    pub works: bool,
    pub flags: CrewArgs,
}

impl TeamJoin<'_> {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let invite =
            self.invite.map(|(address, code)| address.parse().map(|it| (it, code))).transpose()?;
        let room = open_room(terminal)?;
        if let Some((address, code)) = &invite {
            self.join(&room, address, code, terminal)?;
        } else if room.is_guest()? {
            caller(&room)?.team().require_person()?;
            terminal.tell([terms::OF_WORKING.to_owned()]);
            terminal.confirm("Go on?", self.flags.launch.yes)?;
        } else {
            return Err(Error::new("`--work` is for a team's guest, and this clone is none")
                .hint("add it to the line that `huddle invite` prints"));
        }
        if self.works { work(&room, self.flags, terminal) } else { Ok(()) }
    }

    fn join(
        &self,
        room: &Room,
        address: &HostAddress,
        code: &str,
        terminal: &Terminal,
    ) -> Result<()> {
        let person = caller(room)?;
        let joining =
            person.team().prepare_to_join(code, self.name.map(str::parse).transpose()?)?;
        terminal.tell(terms::of_joining(address.relay().as_ref(), self.works));
        terminal.confirm("Join?", self.flags.launch.yes)?;
        let team = link::join(&person, address, joining)?;
        room.team().wait_until_caught_up(&team, CONNECT_TIME)?;
        let line = format!("{} {}'s team as {}", paint(GOOD, "Joined"), team.host, team.name);
        match room.team().overview()? {
            Some(overview) if !self.works => terminal.report(&TeamJson::from(&overview), [line]),
            _ => terminal.tell([line]),
        }
        if crate::connect::connected(&room.repo)?.is_empty() && !self.works {
            terminal.hint("`huddle connect` wires your agents into this clone");
        } else if !self.works {
            terminal.hint("open your agents as usual; `huddle peers` shows everyone's");
        }
        Ok(())
    }
}

fn work(room: &Room, flags: CrewArgs, terminal: &Terminal) -> Result<()> {
    let (display, cancel) = (RunDisplay::new(terminal), CancelToken::default());
    let work =
        Work::prepare(room, &flags.into_request(&|| Ok(Vec::new()))?, &display, cancel.clone())?;
    guard_signals(&cancel)?;
    terminal.hint(
        "Ctrl-C stops the work, and gives any task back; `huddle join --work` starts it again",
    );
    let WorkReport { run, finished, cost, cause } = work.run()?;
    drop(display);
    let tasks: Vec<String> = finished.iter().map(ToString::to_string).collect();
    let line = format!(
        "Handed in {}. Cost: {cost}, in {}",
        text::count(tasks.len(), "task"),
        cost.launch_count()
    );
    let problem = cause.as_ref().map(|it| it.message.as_str());
    terminal.report(
        &WorkJson { run: run.id.to_string(), tasks, problem, total: (&cost).into() },
        [line],
    );
    warn_of_unknown_cost(room, &run, &cost, terminal);
    cause.map_or(Ok(()), |cause| Err(cause.kind(ErrorKind::Reported)))
}

#[derive(Serialize)]
struct WorkJson<'a> {
    run: String,
    tasks: Vec<String>,
    problem: Option<&'a str>,
    total: CostJson,
}
