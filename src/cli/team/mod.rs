//! `huddle team`: lists the members, trusts and removes them. Beside it: `invite`, `leave`, `relay`,
//! `sync`, and the `join` that takes an address.

pub mod invite;
pub mod join;
pub mod leave;
pub mod relay;
pub mod sync;

mod terms;

use std::time::Duration;

use serde::Serialize;

use super::terminal::{CAUTION, FAINT, GOOD, STRONG, Terminal, paint};
use crate::error::{Error, Result};
use crate::git::Branch;
use crate::ids::MemberName;
use crate::room::team::TeamOverview;
use crate::sys::time::Timestamp;
use crate::team::Slot;
use crate::team::members::Member;
use crate::{render, text};

/// How long a link that this command has had to start is given to connect.
const CONNECT_TIME: Duration = Duration::from_secs(2);

/// Show the teammates who share this room, and the state of each link
#[derive(clap::Args)]
pub struct TeamArgs {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Cut a member off at once; its tasks go back on the board
    Remove {
        /// As `huddle team` lists it
        name: String,
    },
    /// Test and land a member's branches unasked, which runs its code on this machine
    Trust {
        /// As `huddle team` lists it
        name: String,
        /// Ask for each branch again
        #[arg(long)]
        off: bool,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
}

impl TeamArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let session = super::caller(&room)?;
        let done = match self.action {
            None => {
                room.team().wait_for_new_link(CONNECT_TIME)?;
                None
            }
            Some(Action::Remove { name }) => {
                let name = name.parse()?;
                session.team().remove(&name)?;
                Some(format!("Removed {name}, who keeps what was shared until now"))
            }
            Some(Action::Trust { name, off, yes }) => {
                let name = name.parse()?;
                session.team().require_guest(&name)?;
                if !off {
                    let waiting =
                        room.worktrees().waiting_branches()?.into_iter().map(|(it, ..)| it);
                    let waiting = waiting
                        .filter(|it| it.split_member().is_some_and(|(sender, _)| sender == name));
                    terminal.tell(terms::of_trust(&name, &waiting.collect::<Vec<_>>()));
                    terminal.confirm(&format!("Trust {name}?"), yes)?;
                }
                session.team().set_trust(&name, !off)?;
                let when = if off {
                    format!("only at `huddle land {name}/NAME`")
                } else {
                    "unasked".into()
                };
                Some(format!("{name}'s branches are tested and landed {when}"))
            }
        };
        let Some(overview) = room.team().overview()? else {
            terminal.report(&TeamJson::default(), ["This clone is in no team".to_owned()]);
            terminal.hint("`huddle invite` lets a teammate share its room");
            return Ok(());
        };
        terminal.report(
            &TeamJson::from(&overview),
            done.map_or_else(|| describe(&overview), |it| vec![it]),
        );
        terminal.warn(&Vec::from_iter(
            overview.team.problem.as_deref().map(|it| Error::new(text::plain(it))),
        ));
        Ok(())
    }
}

/// `ana (host), bo (link down)`, for a line of `status`.
pub fn in_brief(overview: &TeamOverview) -> String {
    let down = overview.unreachable();
    let members = overview.members.iter().map(|member| {
        let is_down = down.iter().any(|it| it.name == member.name);
        match (member.slot == Slot::HOST, is_down) {
            (true, true) => format!(
                "{} (host; {})",
                member.name,
                paint(CAUTION, "the link is down, so this room works alone")
            ),
            (true, false) => format!("{} (host)", member.name),
            (false, true) => format!("{} ({})", member.name, paint(CAUTION, "link down")),
            (false, false) => member.name.to_string(),
        }
    });
    Some(text::list(members, 8)).filter(|it| !it.is_empty()).unwrap_or("nobody has joined".into())
}

fn describe(TeamOverview { team, members, sent, .. }: &TeamOverview) -> Vec<String> {
    let names = members.iter().map(|it| &it.name).chain([&team.name]);
    let width = names.map(|it| it.as_str().chars().count()).max().unwrap_or_default();
    let line = |name: &MemberName, slot: Slot, state: String| {
        let role = if slot == Slot::HOST { "host " } else { "guest" };
        format!("{}  {role}  {state}", paint(STRONG, format!("{name:width$}")))
    };
    let mut lines = vec![line(&team.name, team.slot, paint(FAINT, "this clone"))];
    for Member { name, slot, is_linked, is_trusted, since, problem, .. } in members {
        let word = if *is_linked { paint(GOOD, "linked") } else { paint(CAUTION, "link down") };
        let state = [format!("{word} for {}", render::age(*since))].into_iter();
        let state = state.chain(is_trusted.then(|| "trusted".into())).chain(problem.clone());
        lines.push(line(name, *slot, state.collect::<Vec<_>>().join("; ")));
    }
    let copy = (!team.is_host()).then(|| format!(", which is {} here", team.local_branch()));
    lines.push(format!(
        "Work lands on {}'s {}{}",
        team.host,
        team.branch,
        copy.unwrap_or_default()
    ));
    lines.extend(
        (!sent.is_empty())
            .then(|| format!("Sent, and waiting for a verdict: {}", text::list(sent, 8))),
    );
    let is_cut_off = members.iter().any(|it| it.slot == Slot::HOST && !it.is_linked);
    lines.extend(is_cut_off.then(|| {
        paint(
            FAINT,
            "It keeps trying. If the host has ended the team or lost its room, run `huddle leave`",
        )
    }));
    lines
}

/// Outside a team, all is null or empty.
#[derive(Default, Serialize)]
struct TeamJson<'a> {
    name: Option<&'a MemberName>,
    host: Option<&'a MemberName>,
    branch: Option<&'a Branch>,
    running: bool,
    problem: Option<&'a str>,
    /// The others.
    members: Vec<MemberJson<'a>>,
}

#[derive(Serialize)]
struct MemberJson<'a> {
    name: &'a MemberName,
    host: bool,
    linked: bool,
    since: Timestamp,
    trusted: bool,
    problem: Option<&'a str>,
}

impl<'a> From<&'a TeamOverview> for TeamJson<'a> {
    fn from(TeamOverview { team, members, is_running, .. }: &'a TeamOverview) -> Self {
        let member = |it: &'a Member| MemberJson {
            name: &it.name,
            host: it.slot == Slot::HOST,
            linked: it.is_linked,
            since: it.since,
            trusted: it.is_trusted,
            problem: it.problem.as_deref(),
        };
        Self {
            name: Some(&team.name),
            host: Some(&team.host),
            branch: Some(&team.branch),
            running: *is_running,
            problem: team.problem.as_deref(),
            members: members.iter().map(member).collect(),
        }
    }
}
