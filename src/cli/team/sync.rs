//! `huddle sync`

use serde::Serialize;

use crate::cli::terminal::Terminal;
use crate::cli::{caller, open_room};
use crate::error::{Error, Result};

/// Push to the project's remote after each landing, never by force
#[derive(clap::Args)]
pub struct SyncArgs {
    /// [default: say which it is]
    #[arg(value_enum)]
    switch: Option<Switch>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Switch {
    On,
    Off,
}

impl SyncArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = open_room(terminal)?;
        let (team, worktrees) = (room.team().find()?, room.worktrees());
        let target = || {
            let branch = team
                .as_ref()
                .map_or_else(|| worktrees.starting_branch(), |it| Ok(it.branch.clone()));
            worktrees.sync_target(&branch?)
        };
        if self.switch == Some(Switch::On) {
            if let Some(team) = team.as_ref().filter(|it| !it.is_host()) {
                return Err(Error::new(format!(
                    "work lands at {}, who decides what is pushed",
                    team.host
                )));
            }
            target()?;
        }
        if let Some(switch) = self.switch {
            caller(&room)?.worktrees().set_sync(switch == Switch::On)?;
        }
        let sync = worktrees.is_syncing();
        let line = match target() {
            Ok(to) if sync => format!(
                "Sync is on: each landing is pushed, as to {to}, with any commits that are under it"
            ),
            _ if let Some(team) = team.as_ref().filter(|it| !it.is_host()) => {
                format!("Work lands at {}, who decides what is pushed", team.host)
            }
            _ if sync => "Sync is on".to_owned(),
            _ => "Sync is off: a landing is not pushed".to_owned(),
        };
        terminal.report(&SyncJson { sync }, [line]);
        Ok(())
    }
}

#[derive(Serialize)]
struct SyncJson {
    sync: bool,
}
