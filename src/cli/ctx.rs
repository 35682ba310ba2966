//! `huddle ctx`

use serde_json::{Value, json};

use super::terminal::{FAINT, STRONG, Terminal, paint};
use crate::context::Item;
use crate::error::Result;
use crate::text;

/// List what is on the shared screen
#[derive(clap::Args)]
pub struct Ctx {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print an item
    Show {
        /// Such as `ctx-1`
        id: String,
    },
}

impl Ctx {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        match self.action {
            None => list(terminal, &room.screen()?),
            Some(Action::Show { id }) => {
                let (item, text, _) = room.read_item(id.parse()?)?;
                let mut facts = facts(&item);
                facts["text"] = text.as_str().into();
                terminal.report(&facts, text.lines().map(str::to_owned));
            }
        }
        Ok(())
    }
}

fn list(terminal: &Terminal, items: &[Item]) {
    let width = items.last().map_or(0, |item| item.id.to_string().len());
    let mut lines: Vec<String> = items.iter().map(|item| describe(item, width)).collect();
    lines.extend(items.is_empty().then(|| "The screen is empty".to_owned()));
    terminal.report(&json!({"items": items.iter().map(facts).collect::<Vec<_>>()}), lines);
    if items.is_empty() {
        terminal.hint("share a log with `huddle add err.log`, or `COMMAND 2>&1 | huddle add -`");
    }
}

fn describe(item: &Item, width: usize) -> String {
    let size = text::count(item.lines as usize, "line");
    let origin =
        paint(FAINT, format!("{size}, from {} {} ago", item.added_by, item.added_at.age()));
    format!("{}  {}  {origin}", paint(STRONG, format!("{:width$}", item.id)), item.title)
}

pub(super) fn facts(item: &Item) -> Value {
    json!({
        "id": item.id.to_string(),
        "title": item.title,
        "lines": item.lines,
        "bytes": item.bytes,
        "added_by": item.added_by,
        "added_at": item.added_at,
    })
}
