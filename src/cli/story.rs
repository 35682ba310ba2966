//! `huddle story`

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use super::terminal::{BAD, CAUTION, FAINT, GOOD, STRONG, Terminal, paint, short_path};
use crate::error::Result;
use crate::render;
use crate::render::story::{self, Moment, Theme};
use crate::sys::{files, time};
use crate::text;

/// Retell a stretch of work: who did what, and what came of it
#[derive(clap::Args)]
pub struct StoryArgs {
    /// How far back to start, such as `90m`, `24h` or `7d`
    #[arg(long, value_name = "AGE", default_value = "24h", value_parser = time::parse_span)]
    since: Duration,
    /// Write it as one page, with a lane for each session
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl StoryArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let moments = room.story(room.now() - self.since)?;
        let totals = story::totals(&moments);
        let mut facts = json!({"totals": totals, "moments": moments});
        if let Some(file) = self.html {
            let (file, main) = (super::cwd()?.join(file), room.repo.leading_checkout().root);
            let page = story::page::render(
                &main.file_name().unwrap_or_default().to_string_lossy(),
                &moments,
            )?;
            files::replace(&file, page.as_bytes())?;
            facts["path"] = file.to_string_lossy().into();
            terminal.report(&facts, [format!("Wrote `{}`", short_path(&file))]);
            return Ok(());
        }
        let Some(first) = moments.first() else {
            terminal.report(&facts, ["Nothing happened in this stretch".to_owned()]);
            terminal.hint("go further back with `--since 7d`");
            return Ok(());
        };
        let width = moments.iter().map(|moment| moment.who.as_str().len()).max().unwrap_or(0);
        let line = |Moment { at, who, kind, text, .. }: &Moment| {
            let words = match kind {
                Theme::Presence => paint(FAINT, text),
                Theme::Landing | Theme::Idea => paint(GOOD, text),
                Theme::Collision | Theme::Finding | Theme::Skipped => paint(CAUTION, text),
                Theme::SentBack | Theme::Ignored => paint(BAD, text),
                _ => text.clone(),
            };
            let clock = paint(FAINT, format!("{:>7}", at.clock_since(first.at)));
            format!("{clock}  {}  {words}", paint(STRONG, format!("{who:width$}")))
        };
        let opening = format!("From {} ago:", render::age(first.at));
        let closing =
            (!totals.is_empty()).then(|| format!("\n{}", text::list(&totals, usize::MAX)));
        terminal
            .report(&facts, [opening].into_iter().chain(moments.iter().map(line)).chain(closing));
        Ok(())
    }
}
