//! `huddle contract`

use serde_json::{Value, json};

use super::terminal::{self, FAINT, STRONG, Terminal, paint};
use crate::contract::{self, ContractVersion};
use crate::error::Result;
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
                let facts = if matches!(view, Some(View::Log)) {
                    json!({"versions": []})
                } else {
                    json!({"version": null})
                };
                terminal.report(&facts, ["There is no contract yet".to_owned()]);
                terminal.hint(&format!(
                    "write `{}` in the main checkout, or let a session start it",
                    contract::FILE_NAME
                ));
            }
            (None, Some(version)) => {
                let lines =
                    [heading(&version), String::new(), text::plain(version.text.trim_end())];
                terminal.report(&with(facts(&version), "text", &version.text), lines);
            }
            (Some(View::Log), Some(_)) => {
                let log = room.sharing().contract_log()?;
                terminal.report(
                    &json!({"versions": log.iter().map(facts).collect::<Vec<_>>()}),
                    log.iter().map(heading),
                );
            }
            (Some(View::Diff { version }), Some(latest)) => {
                let (version, diff) =
                    room.sharing().contract_change(version.unwrap_or(latest.number))?;
                let lines = [heading(&version)].into_iter().chain(terminal::diff_lines(&diff));
                terminal.report(&with(facts(&version), "diff", &diff), lines);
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

fn facts(version: &ContractVersion) -> Value {
    json!({
        "version": version.number,
        "author": version.author,
        "reason": version.reason,
        "at": version.at,
    })
}

fn with(mut facts: Value, key: &str, text: &str) -> Value {
    facts[key] = text.into();
    facts
}
