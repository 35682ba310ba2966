//! `huddle lessons`

use serde_json::json;

use super::memory::{describe, facts};
use super::terminal::Terminal;
use crate::error::Result;

const MAX_SHOWN: usize = 20;

/// List what has gone wrong in earlier runs, which the next is told
#[derive(clap::Args)]
pub struct LessonsArgs {
    /// Show all, and not just the latest
    #[arg(long)]
    all: bool,
}

impl LessonsArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let mut lessons = super::open_room(terminal)?.sharing().lessons()?;
        lessons.truncate(if self.all { usize::MAX } else { MAX_SHOWN });
        let none = lessons.is_empty().then(|| "No lessons yet".to_owned());
        let listed: Vec<_> = lessons.iter().map(facts).collect();
        terminal.report(&json!({"lessons": listed}), lessons.iter().map(describe).chain(none));
        if !lessons.is_empty() {
            terminal.hint("remove one with `huddle memory --forget ID`");
        }
        Ok(())
    }
}
