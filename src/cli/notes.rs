//! `huddle notes`: lists the latest notes, and whom each has reached.

use serde::Serialize;

use super::terminal::{FAINT, STRONG, Terminal, paint};
use crate::error::Result;
use crate::ids::SessionName;
use crate::notes::Note;
use crate::notes::inbox::Receipt;
use crate::sessions::SessionState;
use crate::sys::time::Timestamp;
use crate::{render, text};

/// Show the latest notes, and who has had each
#[derive(clap::Args)]
pub struct NotesArgs {
    /// How many to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
    last: u32,
}

impl NotesArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let notes = super::caller(&room)?.sharing().read_notes(self.last)?;
        let mut lines: Vec<String> =
            notes.iter().map(|(note, receipts)| describe(note, receipts)).collect();
        lines.extend(notes.is_empty().then(|| "No notes yet".to_owned()));
        let notes = notes.iter().map(|(note, receipts)| NoteJson::new(note, receipts)).collect();
        terminal.report(&NotesJson { notes }, lines);
        Ok(())
    }
}

fn describe(note: &Note, receipts: &[Receipt]) -> String {
    let recipient = note.recipient.as_ref().map_or("everyone", |name| name.as_str());
    let mut about = vec![format!("{} ago", render::age(note.sent_at))];
    about.extend(note.reply_to.map(|id| format!("answers {id}")));
    about.extend(note.pin.map(|pin| format!("on {pin}")));
    let (delivered, queued): (Vec<&Receipt>, Vec<&Receipt>) =
        receipts.iter().partition(|receipt| receipt.delivered);
    if !delivered.is_empty() {
        about.push(format!(
            "delivered to {}",
            text::list(delivered.iter().map(|receipt| &receipt.session), 6)
        ));
    }
    if !queued.is_empty() {
        let names = queued.iter().map(|Receipt { session, state, .. }| {
            if *state == SessionState::Ended && !session.is_teammate() {
                format!("{session} (ended)")
            } else {
                session.to_string()
            }
        });
        about.push(format!("queued for {}", text::list(names, 6)));
    }
    let route = paint(STRONG, format!("{} to {recipient}", note.sender));
    format!(
        "{}  {route}  {}\n{}",
        note.id,
        paint(FAINT, about.join("; ")),
        text::block_quote(&note.text)
    )
}

#[derive(Serialize)]
struct NotesJson<'a> {
    notes: Vec<NoteJson<'a>>,
}

#[derive(Serialize)]
struct NoteJson<'a> {
    id: String,
    from: &'a SessionName,
    to: Option<&'a SessionName>,
    text: &'a str,
    reply_to: Option<String>,
    on: Option<String>,
    line: Option<u32>,
    sent_at: Timestamp,
    state: &'static str,
    had_by: Vec<&'a SessionName>,
    awaited_by: Vec<&'a SessionName>,
}

impl<'a> NoteJson<'a> {
    fn new(note: &'a Note, receipts: &'a [Receipt]) -> Self {
        let [had_by, awaited_by] = [true, false].map(|delivered| {
            let receipts = receipts.iter().filter(|receipt| receipt.delivered == delivered);
            receipts.map(|receipt| &receipt.session).collect::<Vec<_>>()
        });
        let is_delivered = !had_by.is_empty() && awaited_by.is_empty();
        Self {
            id: note.id.to_string(),
            from: &note.sender,
            to: note.recipient.as_ref(),
            text: &note.text,
            reply_to: note.reply_to.map(|id| id.to_string()),
            on: note.pin.map(|pin| pin.item.to_string()),
            line: note.pin.and_then(|pin| pin.line),
            sent_at: note.sent_at,
            state: if is_delivered { "delivered" } else { "queued" },
            had_by,
            awaited_by,
        }
    }
}
