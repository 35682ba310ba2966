//! `huddle claim`: claims paths or resources for the caller.

use std::ffi::OsString;

use serde::Serialize;

use super::terminal::Terminal;
use crate::claims::rules::Obstacle;
use crate::error::{Error, Result};
use crate::ids::SessionName;
use crate::render::stops;
use crate::room::claims::{Blocker, ClaimOutcome, ClaimRequest};
use crate::sys::path_text;
use crate::text;

/// Hold files, folders, globs or resources, so that no session edits them
#[derive(clap::Args)]
pub struct ClaimArgs {
    /// Such as `src/billing`, 'src/**/*.sql' or `port:3000`
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<OsString>,
    /// Why, for whoever is stopped by it
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Take it from an idle session
    #[arg(long)]
    take_over: bool,
}

impl ClaimArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let paths: Vec<String> = self.paths.iter().map(path_text::from_os).collect();
        let targets = &room.claims().targets(&paths, &[], &super::cwd()?)?;
        let session = super::caller(&room)?;
        match session.claims().claim(&ClaimRequest {
            targets,
            reason: self.reason.as_deref(),
            take_over: self.take_over,
        })? {
            ClaimOutcome::Refused(blockers) => Err(refusal(&blockers)),
            ClaimOutcome::Granted { remarks } => {
                let claimed: Vec<String> = targets.iter().map(ToString::to_string).collect();
                let outcome = format!("Claimed {}", text::list(&claimed, 20));
                let json = ClaimJson { session: &session.name, claimed, remarks: &remarks };
                terminal.report(&json, [outcome].into_iter().chain(remarks.iter().cloned()));
                Ok(())
            }
        }
    }
}

fn refusal(blockers: &[Blocker]) -> Error {
    let mut wanted: Vec<String> =
        blockers.iter().map(|blocker| format!("`{}`", blocker.wanted)).collect();
    wanted.dedup();
    let hint = match blockers.iter().find(|blocker| blocker.obstacle == Obstacle::Working) {
        Some(Blocker { holder, .. }) => {
            format!(
                "claim something narrower, or ask for it with `huddle note --to {} \"<message>\"`",
                holder.name
            )
        }
        None => "the holder is idle, so `--take-over` takes it".to_owned(),
    };
    let error = Error::new(format!("cannot claim {}", text::list(wanted, 5)));
    stops::who_holds(blockers)
        .into_iter()
        .fold(error, Error::detail)
        .detail("nothing was claimed")
        .hint(hint)
}

#[derive(Serialize)]
struct ClaimJson<'a> {
    session: &'a SessionName,
    claimed: Vec<String>,
    remarks: &'a [String],
}
