//! The screen, the contract and long notes, as a model reads them.

use super::age;
use crate::context::{Item, Line, Matches, Page};
use crate::memory::Memory;
use crate::notes::Note;
use crate::room::sharing::ItemContent;
use crate::text;

const MAX_LISTED: usize = 100;
const MAX_PINS: usize = 10;
const MEMORY_BYTES: usize = 24_000;
const PIN_WIDTH: usize = 300;

pub fn index(items: &[Item]) -> String {
    if items.is_empty() {
        return "The screen is empty.".to_owned();
    }
    let mut lines =
        vec![format!("{} on the screen, newest first:", text::count(items.len(), "item"))];
    lines.extend(items.iter().rev().take(MAX_LISTED).map(|item| {
        format!("{item}, from {} {} ago", item.added_by.to_model(), age(item.added_at))
    }));
    if items.len() > MAX_LISTED {
        lines.push("Find older ones with `query`.".to_owned());
    }
    lines.join("\n")
}

pub fn matches(query: &str, matches: &Matches) -> String {
    let query = text::in_quotes(&text::headline(query, 80).unwrap_or_default());
    let mut lines = vec![format!("{query} is on {}.", text::count(matches.total, "line"))];
    lines.extend(
        matches
            .shown
            .iter()
            .map(|found| format!("{}:{}\t{}", found.item, found.line, found.excerpt)),
    );
    if matches.total > matches.shown.len() {
        lines.push("For the rest, narrow `query` or give an `id`.".to_owned());
    } else if matches.total > 0 {
        lines.push("Read around one with `id` and `offset`.".to_owned());
    }
    lines.join("\n")
}

/// An item from line `first`, with where its file is if it has one.
pub fn item(ItemContent { item, text, pins, path }: &ItemContent, first: usize) -> String {
    let body = if text.is_empty() {
        [item.to_string()]
            .into_iter()
            .chain(pins.iter().take(MAX_PINS).map(pinned))
            .collect::<Vec<_>>()
            .join("\n")
    } else {
        page(
            &format!("{} {}", item.id, text::in_quotes(&item.title)),
            &item.id.to_string(),
            text,
            first,
            pins,
        )
    };
    path.iter()
        .map(|path| format!("File: {}", path.display()))
        .chain([body])
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn memories(memories: &[Memory]) -> String {
    let share = MEMORY_BYTES / memories.len().max(1);
    let describe = |memory: &Memory| {
        let paths = if memory.paths.is_empty() {
            String::new()
        } else {
            format!(", on {}", text::list(&memory.paths, 8))
        };
        let superseded = memory
            .superseded_by
            .map(|newer| format!(", superseded by {newer}"))
            .unwrap_or_default();
        let why = memory.why.as_ref().map(|why| format!("\nWhy: {why}")).unwrap_or_default();
        let whole = text::block_quote(&format!("{}{why}", memory.decision));
        let rest = if whole.len() > share { "\n(cut: give its id as `query`)" } else { "" };
        format!(
            "{} by {} {} ago{paths}{superseded}:\n{}{rest}",
            memory.id,
            memory.author.to_model(),
            age(memory.at),
            text::cut(&whole, share)
        )
    };
    if memories.is_empty() {
        "No decision matches.".to_owned()
    } else {
        memories.iter().map(describe).collect::<Vec<_>>().join("\n")
    }
}

/// One page of a text, with how to get the next. `id` is what the model asked for.
pub fn page(heading: &str, id: &str, text: &str, first: usize, pins: &[Note]) -> String {
    let page = Page::of(text, first);
    let (Some(first), Some(last)) = (page.lines.first(), page.lines.last()) else {
        return format!(
            "{heading} has {}, so there is nothing from line {first}.",
            text::count(page.total, "line")
        );
    };
    let mut lines =
        vec![format!("{heading}, lines {}-{} of {}:", first.number, last.number, page.total)];
    lines.extend(page.lines.iter().map(numbered));
    let on_page = |note: &&Note| {
        let line = note.pin.and_then(|pin| pin.line);
        line.is_none_or(|line| (first.number..=last.number).contains(&(line as usize)))
    };
    let pins: Vec<&Note> = pins.iter().filter(on_page).collect();
    let (older, latest) = pins.split_at(pins.len().saturating_sub(MAX_PINS));
    lines.extend((!older.is_empty()).then(|| {
        format!("Also pinned here: {}", text::list(older.iter().map(|note| note.id), 50))
    }));
    lines.extend(latest.iter().copied().map(pinned));
    lines.extend(
        page.next().map(|next| format!("More: huddle_context_read(id: \"{id}\", offset: {next})")),
    );
    lines.join("\n")
}

/// A `+` marks the continuation of a line that was too long.
fn numbered(line: &Line<'_>) -> String {
    format!("{}{}\t{}", line.number, if line.continues { "+" } else { "" }, line.text)
}

fn pinned(note: &Note) -> String {
    let place = note
        .pin
        .and_then(|pin| pin.line)
        .map(|line| format!(" on line {line}"))
        .unwrap_or_default();
    let words = text::headline(&note.text.replace('\n', " "), PIN_WIDTH).unwrap_or_default();
    format!("{} by {}{place}: {}", note.id, note.sender.to_model(), text::in_quotes(&words))
}
