//! `huddle story`: prints what happened in a stretch of time, or writes it as a page.

use std::borrow::Cow;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::terminal::{BAD, CAUTION, FAINT, GOOD, STRONG, Terminal, paint, short_path};
use crate::error::Result;
use crate::ids::SessionName;
use crate::render;
use crate::render::story::{self, Moment, Theme};
use crate::sys::files;
use crate::sys::time::{self, Timestamp};
use crate::text;

/// Retell a stretch of work: who did what, and what came of it
#[derive(clap::Args)]
pub struct StoryArgs {
    /// How far back to start, such as `90m`, `24h` or `7d`
    #[arg(long, value_name = "AGE", default_value = "24h", value_parser = time::parse_span)]
    since: Duration,
    /// Write it as one page, with what was achieved and a timeline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl StoryArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let history = room.refresh_history(room.now() - self.since)?;
        let moments = story::tell(&history);
        let totals = story::totals(&moments);
        let json = StoryJson {
            totals: &totals,
            moments: moments.iter().map(Into::into).collect(),
            path: None,
        };
        if let Some(file) = self.html {
            let (file, main) = (super::cwd()?.join(file), room.repo.leading_checkout().root);
            let page = story::page::render(
                &main.file_name().unwrap_or_default().to_string_lossy(),
                &history,
                &moments,
            )?;
            files::replace(&file, page.as_bytes())?;
            let json = StoryJson { path: Some(file.to_string_lossy()), ..json };
            terminal.report(&json, [format!("Wrote `{}`", short_path(&file))]);
            return Ok(());
        }
        let Some(first) = moments.first() else {
            terminal.report(&json, ["Nothing happened in this stretch".to_owned()]);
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
            .report(&json, [opening].into_iter().chain(moments.iter().map(line)).chain(closing));
        Ok(())
    }
}

#[derive(Serialize)]
struct StoryJson<'a> {
    totals: &'a [String],
    moments: Vec<MomentJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<Cow<'a, str>>,
}

#[derive(Serialize)]
struct MomentJson<'a> {
    at: Timestamp,
    who: &'a SessionName,
    kind: &'static str,
    text: &'a str,
}

impl<'a> From<&'a Moment> for MomentJson<'a> {
    fn from(moment: &'a Moment) -> Self {
        let kind = match moment.kind {
            Theme::Presence => "presence",
            Theme::Edit => "edit",
            Theme::Task => "task",
            Theme::Talk => "talk",
            Theme::Collision => "collision",
            Theme::Idea => "idea",
            Theme::Contract => "contract",
            Theme::Review => "review",
            Theme::SentBack => "sent_back",
            Theme::Finding => "finding",
            Theme::Answered => "answered",
            Theme::Ignored => "ignored",
            Theme::Landing => "landing",
            Theme::Skipped => "skipped",
        };
        Self { at: moment.at, who: &moment.who, kind, text: &moment.text }
    }
}
