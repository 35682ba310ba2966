//! `huddle memory`: records, recalls and forgets decisions.

use serde::Serialize;

use super::json::MemoryJson;
use super::terminal::{FAINT, STRONG, Terminal, paint};
use crate::error::Result;
use crate::room::sharing::{MemoryQuery, NewDecision};
use crate::{memory, render, text};

/// Recall or record decisions, which outlive sessions
#[derive(clap::Args)]
pub struct MemoryArgs {
    /// Words to search for, or an id such as `mem-3` [default: list the latest]
    #[arg(value_name = "QUERY", conflicts_with_all = ["remember", "forget"])]
    words: Vec<String>,
    /// Record this decision
    #[arg(long, value_name = "TEXT")]
    remember: Option<String>,
    /// Its reason
    #[arg(long, value_name = "TEXT", requires = "remember")]
    why: Option<String>,
    /// A file, folder or glob that it concerns; sessions are told when they first edit there
    #[arg(long = "path", value_name = "PATH")]
    paths: Vec<String>,
    /// The entry that it supersedes
    #[arg(long, value_name = "ID", requires = "remember")]
    replaces: Option<String>,
    /// Remove this entry
    #[arg(long, value_name = "ID", conflicts_with = "remember")]
    forget: Option<String>,
    /// Show every match, superseded ones too
    #[arg(long)]
    all: bool,
}

const MAX_SHOWN: usize = 20;

impl MemoryArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let paths = &room.claims().targets(&self.paths, &[], &super::cwd()?)?;
        let (memories, lines) = if let Some(decision) = &self.remember {
            let replaces = self.replaces.as_deref().map(str::parse).transpose()?;
            let memory = super::caller(&room)?.sharing().remember(&NewDecision {
                decision,
                why: self.why.as_deref(),
                paths,
                replaces,
            })?;
            let line = format!("Remembered {}", describe(&memory));
            (vec![memory], vec![line])
        } else if let Some(id) = &self.forget {
            let memory = super::caller(&room)?.sharing().forget(id.parse()?)?;
            let line = format!("Forgot {}", describe(&memory));
            (vec![memory], vec![line])
        } else {
            let query = Some(self.words.join(" ")).filter(|query| !query.is_empty());
            let recall = MemoryQuery { query: query.as_deref(), paths, with_superseded: self.all };
            let memories =
                room.sharing().recall(&recall, if self.all { usize::MAX } else { MAX_SHOWN })?;
            let mut lines: Vec<String> = memories.iter().map(describe).collect();
            lines.extend(memories.is_empty().then(|| "No decisions found".to_owned()));
            lines.extend(
                (!self.all && memories.len() == MAX_SHOWN)
                    .then(|| "There may be more: see `--all`".to_owned()),
            );
            (memories, lines)
        };
        terminal
            .report(&MemoriesJson { memories: memories.iter().map(Into::into).collect() }, lines);
        Ok(())
    }
}

pub(super) fn describe(memory: &memory::Memory) -> String {
    let mut about = vec![format!("{} {} ago", memory.author, render::age(memory.at))];
    about
        .extend((!memory.paths.is_empty()).then(|| format!("on {}", text::list(&memory.paths, 8))));
    about.extend(memory.superseded_by.map(|newer| format!("superseded by {newer}")));
    let why = memory.why.as_ref().map(|why| format!("\nWhy: {why}")).unwrap_or_default();
    format!(
        "{}  {}\n{}",
        paint(STRONG, memory.id),
        paint(FAINT, about.join("; ")),
        text::block_quote(&format!("{}{why}", memory.decision))
    )
}

#[derive(Serialize)]
struct MemoriesJson<'a> {
    memories: Vec<MemoryJson<'a>>,
}
