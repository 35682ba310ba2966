//! `huddle release`: releases claims.

use std::ffi::OsString;

use serde::Serialize;

use super::terminal::Terminal;
use crate::error::Result;
use crate::ids::SessionName;
use crate::sys::path_text;

/// Let go of claims: your own, or anyone's if you are not an agent
#[derive(clap::Args)]
pub struct ReleaseArgs {
    /// What to release [default: all that you hold]
    #[arg(value_name = "PATH")]
    paths: Vec<OsString>,
    /// Release this session's claims
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
}

impl ReleaseArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let paths: Vec<String> = self.paths.iter().map(path_text::from_os).collect();
        let targets = room.claims().targets(&paths, &[], &super::cwd()?)?;
        let session = super::caller(&room)?;
        let released = session.claims().release(&targets, self.session.as_deref())?;

        let mut lines = Vec::new();
        let mut listed = Vec::new();
        for (holder, claim) in &released {
            let whose = if holder.id == session.id {
                String::new()
            } else {
                format!(" from {}", holder.name)
            };
            lines.push(format!("Released {}{whose}", claim.target));
            listed.push(ReleasedJson { session: &holder.name, claim: claim.target.to_string() });
        }
        lines.extend(released.is_empty().then(|| "Nothing to release".to_owned()));
        terminal.report(&ReleaseJson { released: listed }, lines);
        if released.is_empty()
            && self.paths.is_empty()
            && self.session.is_none()
            && session.is_person()
        {
            terminal.hint("to release an agent's claims, name the paths or give `--session NAME`");
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct ReleaseJson<'a> {
    released: Vec<ReleasedJson<'a>>,
}

#[derive(Serialize)]
struct ReleasedJson<'a> {
    session: &'a SessionName,
    claim: String,
}
