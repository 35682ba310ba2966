//! `huddle leave`

use serde::Serialize;

use crate::cli::terminal::Terminal;
use crate::cli::{caller, open_room};
use crate::error::Result;
use crate::room::ActiveSession;
use crate::team::Team;
use crate::text;

/// Leave the team and end the link; on the host, end the team
#[derive(clap::Args)]
pub struct LeaveArgs {
    /// End a team that has guests without asking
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
    if let Some(overview) =
        person.team().overview()?.filter(|it| it.team.is_host() && !it.members.is_empty())
    {
        person.team().require_person()?;
        let guests = text::list(overview.members.iter().map(|it| &it.name), 8);
        terminal.confirm(&format!("This ends the team, for {guests} too. Go on?"), yes)?;
    }
    person.team().leave()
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
