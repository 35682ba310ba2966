//! `huddle add`

use std::path::{Path, PathBuf};

use serde_json::json;

use super::terminal::Terminal;
use crate::context::NewItem;
use crate::error::{Error, Result};
use crate::room::Added;
use crate::settings::Limits;

/// Put a log or other text on the shared screen, for every session to read
#[derive(clap::Args)]
pub struct Add {
    /// A file, or `-` for standard input
    #[arg(value_name = "FILE", required = true)]
    sources: Vec<PathBuf>,
    /// What to call it [default: the file's name]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
}

impl Add {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let items = self.sources.iter().map(|source| self.read(source, &room.settings.limits));
        let added = room.admit_from_shell()?.add_to_screen(&items.collect::<Result<Vec<_>>>()?)?;

        let lines = added.iter().map(|Added { item, is_new }| {
            if *is_new { format!("Added {item}") } else { format!("Already on the screen: {item}") }
        });
        let facts: Vec<_> = added.iter().map(|added| super::ctx::facts(&added.item)).collect();
        terminal.report(&json!({"items": facts}), lines);
        Ok(())
    }

    fn read(&self, source: &Path, limits: &Limits) -> Result<NewItem> {
        if source == Path::new("-") {
            return NewItem::read(
                std::io::stdin().lock(),
                "standard input",
                self.title.as_deref(),
                limits,
            );
        }
        let file = fs_err::File::open(source).map_err(|error| {
            Error::from(error).hint("check the path, or pipe the text to `huddle add -`")
        })?;
        let name = source.to_string_lossy();
        NewItem::read(
            file,
            &format!("`{name}`"),
            Some(self.title.as_deref().unwrap_or(&name)),
            limits,
        )
    }
}
