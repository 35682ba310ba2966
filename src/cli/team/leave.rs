//! `huddle leave`

use serde::Serialize;

use crate::cli::terminal::Terminal;
use crate::cli::{caller, open_room};
use crate::error::Result;
use crate::room::ActiveSession;
use crate::room::team::TeamOverview;
use crate::team::Team;
use crate::text;

/// Leave the team and end the link; on the host, end the team
#[derive(clap::Args)]
pub struct LeaveArgs {
    /// Do not ask, though the team has guests or the link is down
    #[arg(short, long)]
    yes: bool,
}

impl LeaveArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = open_room(terminal)?;
        let left = leave(&caller(&room)?, self.yes, terminal)?;
        let line = left.as_ref().map_or("This clone is in no team".to_owned(), farewell);
        terminal.report(&LeaveJson { left: left.is_some() }, [line]);
        Ok(())
    }
}

pub fn leave(person: &ActiveSession<'_>, yes: bool, terminal: &Terminal) -> Result<Option<Team>> {
    if person.team().find()?.is_some() {
        person.team().require_person()?;
        person.team().wait_for_new_link(super::CONNECT_TIME)?;
    }
    if let Some(question) = person.team().overview()?.as_ref().and_then(doubt) {
        terminal.tell([question]);
        terminal.confirm("Go on?", yes)?;
    }
    person.team().leave()
}

fn doubt(overview @ TeamOverview { team, members, .. }: &TeamOverview) -> Option<String> {
    if team.is_host() {
        let guests = text::list(members.iter().map(|it| &it.name), 8);
        return (!members.is_empty()).then(|| format!("This ends the team, for {guests} too."));
    }
    overview.unreachable().iter().any(|it| it.name == team.host).then(|| {
        format!(
            "The link is down, so notes and all else that has not been sent never will be, and {} lists you until `huddle team remove {}`.",
            team.host, team.name
        )
    })
}

pub fn farewell(team: &Team) -> String {
    if team.is_host() {
        return "Ended the team, and its link".to_owned();
    }
    format!(
        "Left {}'s team. The notes, memory and screen stay, as does {}",
        team.host,
        team.local_branch()
    )
}

#[derive(Serialize)]
struct LeaveJson {
    left: bool,
}
