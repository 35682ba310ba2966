//! `huddle contract`: shows the contract, its versions, or what one of them changed.

use serde::Serialize;

use super::terminal::{self, FAINT, STRONG, Terminal, paint};
use crate::contract::{self, ContractVersion};
use crate::error::Result;
use crate::ids::SessionName;
use crate::sys::time::Timestamp;
use crate::{render, text};

/// Show the contract: the names and interfaces that the sessions have agreed on
#[derive(clap::Args)]
pub struct ContractArgs {
    #[command(subcommand)]
    view: Option<View>,
}

#[derive(clap::Subcommand)]
enum View {
    /// List its versions, each with author and reason
    Log,
    /// Show what a version changed
    Diff {
        /// The version's number [default: the latest]
        #[arg(value_parser = |word: &str| word.trim_start_matches('v').parse::<u32>())]
        version: Option<u32>,
    },
}

impl ContractArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        match (self.view, room.sharing().refresh_contract()?) {
            (view, None) => {
                let lines = ["There is no contract yet".to_owned()];
                match view {
                    Some(View::Log) => terminal.report(&LogJson { versions: Vec::new() }, lines),
                    _ => terminal.report(&NoContractJson { version: None }, lines),
                }
                terminal.hint(&format!(
                    "write `{}` in the main checkout, or let a session start it",
                    contract::FILE_NAME
                ));
            }
            (None, Some(version)) => {
                let lines =
                    [heading(&version), String::new(), text::plain(version.text.trim_end())];
                let json = ContractJson { version: (&version).into(), text: &version.text };
                terminal.report(&json, lines);
            }
            (Some(View::Log), Some(_)) => {
                let log = room.sharing().contract_log()?;
                terminal.report(
                    &LogJson { versions: log.iter().map(Into::into).collect() },
                    log.iter().map(heading),
                );
            }
            (Some(View::Diff { version }), Some(latest)) => {
                let (version, diff) =
                    room.sharing().contract_change(version.unwrap_or(latest.number))?;
                let lines = [heading(&version)].into_iter().chain(terminal::diff_lines(&diff));
                terminal.report(&DiffJson { version: (&version).into(), diff: &diff }, lines);
            }
        }
        Ok(())
    }
}

fn heading(version: &ContractVersion) -> String {
    let number = paint(STRONG, format!("v{}", version.number));
    format!(
        "{number}  {}  {}  {}",
        version.author,
        paint(FAINT, format!("{} ago", render::age(version.at))),
        version.reason
    )
}

#[derive(Serialize)]
struct ContractJson<'a> {
    #[serde(flatten)]
    version: VersionJson<'a>,
    text: &'a str,
}

#[derive(Serialize)]
struct NoContractJson {
    version: Option<u32>,
}

#[derive(Serialize)]
struct LogJson<'a> {
    versions: Vec<VersionJson<'a>>,
}

#[derive(Serialize)]
struct DiffJson<'a> {
    #[serde(flatten)]
    version: VersionJson<'a>,
    diff: &'a str,
}

#[derive(Serialize)]
struct VersionJson<'a> {
    version: u32,
    author: &'a SessionName,
    reason: &'a str,
    at: Timestamp,
}

impl<'a> From<&'a ContractVersion> for VersionJson<'a> {
    fn from(ContractVersion { number, author, reason, at, .. }: &'a ContractVersion) -> Self {
        Self { version: *number, author, reason, at: *at }
    }
}
