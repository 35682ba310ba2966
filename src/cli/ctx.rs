//! `huddle ctx`: lists, reads, searches and removes the items on the screen.

use std::borrow::Cow;

use serde::Serialize;

use super::json::ItemJson;
use super::terminal::{ACCENT, FAINT, STRONG, Terminal, paint};
use crate::context::{self, Item, Matches};
use crate::error::{Error, Result};
use crate::ids::{ItemId, SessionName};
use crate::notes::{Note, Pin};
use crate::room::sharing::{ItemContent, NoteDraft};
use crate::{render, text};

/// List, read, search, annotate or clear the shared screen
#[derive(clap::Args)]
pub struct CtxArgs {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print an item, with line numbers and its pinned notes
    Show {
        /// Such as `ctx-1`
        id: String,
        /// Print its text and nothing else
        #[arg(long)]
        raw: bool,
    },
    /// Find text in the items, whatever its case
    Search {
        /// What to look for
        #[arg(value_name = "TEXT", required = true)]
        words: Vec<String>,
    },
    /// Pin a note on an item, for everyone to see
    Note {
        /// Such as `ctx-1`, or `ctx-1:42` for a line
        id: String,
        /// What to say
        #[arg(value_name = "TEXT", required = true)]
        words: Vec<String>,
        /// The line to pin it on
        #[arg(long, value_name = "N")]
        line: Option<u32>,
    },
    /// Take items off the screen
    Rm {
        /// Such as `ctx-1`
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
        #[arg(short, long, hide = true)]
        yes: bool,
    },
    /// Take everything off the screen
    Clear {
        #[arg(short, long, hide = true)]
        yes: bool,
    },
}

impl CtxArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        match self.action {
            None => list(terminal, &room.sharing().screen()?),
            Some(Action::Show { id, raw }) => {
                show(terminal, &room.sharing().read_item(id.parse()?)?, raw);
            }
            Some(Action::Search { words }) => {
                report_matches(terminal, &room.sharing().search_screen(&words.join(" "), None)?);
            }
            Some(Action::Note { id, words, line }) => {
                let draft = NoteDraft {
                    text: &words.join(" "),
                    to: None,
                    reply_to: None,
                    pin: Some(pin(&id, line)?),
                };
                super::note::report(terminal, &super::caller(&room)?.sharing().send_note(&draft)?);
            }
            Some(Action::Rm { ids, .. }) => {
                let ids = ids.iter().map(|id| id.parse()).collect::<Result<Vec<ItemId>>>()?;
                report_removed(
                    terminal,
                    &super::caller(&room)?.sharing().remove_from_screen(Some(&ids))?,
                );
            }
            Some(Action::Clear { .. }) => {
                report_removed(
                    terminal,
                    &super::caller(&room)?.sharing().remove_from_screen(None)?,
                );
            }
        }
        Ok(())
    }
}

fn pin(place: &str, line: Option<u32>) -> Result<Pin> {
    let Some((item, number)) = place.split_once(':') else {
        return Ok(Pin { item: place.parse()?, line });
    };
    let line = number.parse().map_err(|_| {
        Error::misuse(format!("`{number}` is not a line number")).hint("write it like `ctx-1:42`")
    })?;
    Ok(Pin { item: item.parse()?, line: Some(line) })
}

fn list(terminal: &Terminal, items: &[Item]) {
    let width = items.last().map_or(0, |item| item.id.to_string().len());
    let mut lines: Vec<String> = items.iter().map(|item| describe(item, width)).collect();
    lines.extend(items.is_empty().then(|| "The screen is empty".to_owned()));
    terminal.report(&ListJson { items: items.iter().map(Into::into).collect() }, lines);
    if items.is_empty() {
        terminal.hint("share a log with `huddle add err.log`, or `COMMAND 2>&1 | huddle add -`");
    }
}

fn show(terminal: &Terminal, ItemContent { item, text, pins, path }: &ItemContent, raw: bool) {
    let line_of = |note: &Note| note.pin.and_then(|pin| pin.line).map(|line| line as usize);
    let pinned_at = |line: Option<usize>| {
        let here = pins.iter().filter(move |note| line_of(note) == line);
        here.map(|note| {
            paint(
                ACCENT,
                format!("       ^ {}: {}", note.sender, note.text.replace('\n', "\n         ")),
            )
        })
    };
    let mut lines = vec![describe(item, 0)];
    lines
        .extend(path.iter().map(|path| format!("File: {}", path.display())).chain(pinned_at(None)));
    for line in context::lines(text) {
        let margin = format!("{:>5}{}", line.number, if line.continues { '+' } else { ' ' });
        lines.extend(
            [format!("{} {}", paint(FAINT, margin), line.text)]
                .into_iter()
                .chain(pinned_at(Some(line.number))),
        );
    }
    let notes = pins.iter().map(|note| PinnedNoteJson {
        id: note.id.to_string(),
        from: &note.sender,
        line: line_of(note),
        text: &note.text,
    });
    let json = ShowJson {
        item: item.into(),
        text,
        path: path.as_ref().map(|path| path.to_string_lossy()),
        notes: notes.collect(),
    };
    terminal.report(&json, if raw { text.lines().map(str::to_owned).collect() } else { lines });
}

fn report_matches(terminal: &Terminal, Matches { shown, total }: &Matches) {
    let mut lines: Vec<String> = shown
        .iter()
        .map(|found| {
            format!(
                "{}  {}",
                paint(STRONG, format!("{}:{}", found.item, found.line)),
                found.excerpt
            )
        })
        .collect();
    lines.extend((*total == 0).then(|| "No matches".to_owned()));
    lines.extend((*total > shown.len()).then(|| format!("and {} more", total - shown.len())));
    let matches = shown.iter().map(|found| MatchJson {
        id: found.item.to_string(),
        line: found.line,
        text: &found.excerpt,
    });
    terminal.report(&SearchJson { matches: matches.collect(), total: *total }, lines);
}

fn report_removed(terminal: &Terminal, items: &[Item]) {
    let ids: Vec<String> = items.iter().map(|item| item.id.to_string()).collect();
    let line = if ids.is_empty() {
        "The screen is empty".to_owned()
    } else {
        format!("Removed {}", text::list(&ids, 10))
    };
    terminal.report(&RemoveJson { removed: ids }, [line]);
}

fn describe(item: &Item, width: usize) -> String {
    let origin = paint(
        FAINT,
        format!("{}, from {} {} ago", item.extent(), item.added_by, render::age(item.added_at)),
    );
    format!("{}  {}  {origin}", paint(STRONG, format!("{:width$}", item.id)), item.title)
}

#[derive(Serialize)]
struct ListJson<'a> {
    items: Vec<ItemJson<'a>>,
}

#[derive(Serialize)]
struct ShowJson<'a> {
    #[serde(flatten)]
    item: ItemJson<'a>,
    text: &'a str,
    path: Option<Cow<'a, str>>,
    notes: Vec<PinnedNoteJson<'a>>,
}

#[derive(Serialize)]
struct PinnedNoteJson<'a> {
    id: String,
    from: &'a SessionName,
    line: Option<usize>,
    text: &'a str,
}

#[derive(Serialize)]
struct SearchJson<'a> {
    matches: Vec<MatchJson<'a>>,
    total: usize,
}

#[derive(Serialize)]
struct MatchJson<'a> {
    id: String,
    line: usize,
    text: &'a str,
}

#[derive(Serialize)]
struct RemoveJson {
    removed: Vec<String>,
}
