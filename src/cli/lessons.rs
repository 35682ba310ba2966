//! `huddle lessons`: lists the lessons that earlier runs have recorded.

use serde::Serialize;

use super::json::MemoryJson;
use super::memory::describe;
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
        let json = LessonsJson { lessons: lessons.iter().map(Into::into).collect() };
        terminal.report(&json, lessons.iter().map(describe).chain(none));
        if !lessons.is_empty() {
            terminal.hint("remove one with `huddle memory --forget ID`");
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct LessonsJson<'a> {
    lessons: Vec<MemoryJson<'a>>,
}
