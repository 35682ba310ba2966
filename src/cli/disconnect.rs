//! `huddle disconnect`: takes Huddle out of the agents' config, and says what is left.

use serde::Serialize;

use super::agents::named_agents;
use super::connect::{describe_rescue, preview};
use super::json::ConfigChangeJson;
use super::team::leave;
use super::terminal::{Terminal, short_path};
use crate::agents;
use crate::connect::{self, PlannedChange};
use crate::error::Result;
use crate::git::Repo;
use crate::landing::test_checkout;
use crate::repositories;
use crate::room::Room;
use crate::settings::Environment;
use crate::sys::files;
use crate::team::Team;

/// Undo `huddle connect`
#[derive(clap::Args)]
pub struct DisconnectArgs {
    /// The agents to disconnect [default: all]
    #[arg(value_name = "AGENT")]
    agents: Vec<String>,
    /// Apply the changes without asking
    #[arg(short, long)]
    yes: bool,
}

impl DisconnectArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let agents =
            if self.agents.is_empty() { agents::ALL.to_vec() } else { named_agents(&self.agents)? };
        let repo = Repo::discover(&super::cwd()?)?;
        let outcome = connect::disconnect(&repo, &agents)?;
        let changes = &outcome.plan.changes;

        if !self.yes {
            terminal.show(changes.iter().flat_map(preview));
        }
        terminal.confirm("Make these changes?", self.yes || changes.is_empty())?;
        let left =
            if self.agents.is_empty() { leave_team(&repo, self.yes, terminal)? } else { None };
        outcome.plan.apply()?;

        let mut remains = outcome.external_records;
        remains.extend(outcome.committed.iter().map(|path| {
            format!(
                "`{}` has Huddle's entries from a commit; edit it to disconnect the whole team",
                short_path(path)
            )
        }));
        remains.extend(outcome.plan.rescues.iter().map(describe_rescue));
        remains.extend(outcome.plan.lost_checkouts.iter().map(|checkout| {
            format!("{checkout} was not found; if it still exists, run `huddle disconnect` there")
        }));
        if self.agents.is_empty() && Room::exists(&repo) {
            let views = test_checkout::views_folder(&repo, &Environment::read())?;
            files::if_present(fs_err::remove_dir_all(views))?;
            let room = short_path(&repo.room_dir());
            remains.push(format!(
                "`{room}` keeps the notes, the screen and the journal; delete it to forget them"
            ));
        }
        if (self.agents.is_empty() || connect::connected(&repo)?.is_empty())
            && let Err(error) = repositories::list::remove(&repo, &Environment::read())
        {
            remains.push(format!("its entry for `huddle status --all`: {}", error.message));
        }
        let mut lines: Vec<String> = changes.iter().map(outcome_of).collect();
        lines.push(
            if changes.is_empty() {
                "Nothing to disconnect"
            } else {
                "Sessions that are open keep Huddle until they restart"
            }
            .to_owned(),
        );
        lines.extend(left.as_ref().map(leave::farewell));
        lines.extend(remains.iter().map(|remain| format!("Left: {remain}")));
        let changes = changes.iter().map(Into::into).collect();
        terminal.report(&DisconnectJson { changes, left: remains }, lines);
        Ok(())
    }
}

/// A room that cannot be opened must not keep the wiring from being removed.
fn leave_team(repo: &Repo, yes: bool, terminal: &Terminal) -> Result<Option<Team>> {
    let room = Room::open_as_it_is(repo.clone(), Environment::read()).ok().flatten();
    if !room.is_some_and(|room| room.team().find().is_ok_and(|it| it.is_some())) {
        return Ok(None);
    }
    leave::leave(&super::caller(&super::open_room(terminal)?)?, yes, terminal)
}

fn outcome_of(change: &PlannedChange) -> String {
    let path = short_path(&change.path);
    match change.after {
        Some(_) => format!("Removed Huddle's entries from `{path}`"),
        None => format!("Deleted `{path}`, which held only Huddle's entries"),
    }
}

#[derive(Serialize)]
struct DisconnectJson<'a> {
    changes: Vec<ConfigChangeJson<'a>>,
    left: Vec<String>,
}
