//! `huddle note`: sends a note, or answers a finding.

use serde::Serialize;

use super::terminal::Terminal;
use crate::error::Result;
use crate::ids::SessionName;
use crate::room::sharing::{Arrival, NoteDraft, SentNote};
use crate::sys::files;
use crate::{findings, text};

/// Send a note to one session, or to all
#[derive(clap::Args)]
pub struct NoteArgs {
    /// What to say, or `-` for standard input
    #[arg(value_name = "TEXT", required = true)]
    words: Vec<String>,
    /// The session to send it to [default: everyone]
    #[arg(long, value_name = "NAME")]
    to: Option<String>,
    /// The note that this answers, such as `note-12`, or a finding to close, such as `finding-3`
    #[arg(long, value_name = "ID")]
    reply_to: Option<String>,
}

impl NoteArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        let room = super::open_room(terminal)?;
        let text = &match self.words.join(" ").as_str() {
            "-" => text::decode(&files::read_up_to(
                std::io::stdin().lock(),
                room.settings.limits.note.value(),
            )?),
            words => words.to_owned(),
        };
        let session = super::caller(&room)?;
        if let Some(id) = self.reply_to.as_deref().filter(|id| findings::is_id(id)) {
            let queued_for = session.radar().answer_finding(id.parse()?, text)?;
            terminal.report(&AnswerJson { answered: id, queued_for }, [format!("Closed {id}")]);
            return Ok(());
        }
        let reply_to = self.reply_to.as_deref().map(str::parse).transpose()?;
        let draft = NoteDraft { text, to: self.to.as_deref(), reply_to, pin: None };
        report(terminal, &session.sharing().send_note(&draft)?);
        room.announce_notes()?;
        // When a session sent the note, the hook after its command does the waking.
        if session.is_person() { room.sharing().wake_by_command() } else { Ok(()) }
    }
}

/// For whom a note waits, and when they will hear.
pub(super) fn queued(SentNote { id, queued_for, .. }: &SentNote) -> String {
    let recipients = queued_for.iter().map(|(name, arrival)| match arrival {
        Arrival::NextToolCall | Arrival::OverTheLink => name.to_string(),
        Arrival::WhenTheLinkIsBack => {
            format!("{name} (the link is down: it goes when that is back)")
        }
        Arrival::OnWaking => format!("{name} (idle: it will be woken)"),
        Arrival::NextPrompt => format!("{name} (idle: it hears at its next prompt)"),
    });
    if queued_for.is_empty() {
        format!("{id} is queued for sessions that join within the hour; none is here now")
    } else {
        format!("{id} is queued for {}", text::list(recipients, 20))
    }
}

pub(super) fn report(terminal: &Terminal, sent: &SentNote) {
    let SentNote { id, queued_for, was_redacted } = sent;
    let line = queued(sent);
    let names: Vec<_> = queued_for.iter().map(|(name, _)| name).collect();
    terminal.report(
        &SentNoteJson { id: id.to_string(), queued_for: names, redacted: *was_redacted },
        [line].into_iter().chain(was_redacted.then(|| "A secret in it was redacted".to_owned())),
    );
}

#[derive(Serialize)]
struct SentNoteJson<'a> {
    id: String,
    queued_for: Vec<&'a SessionName>,
    redacted: bool,
}

#[derive(Serialize)]
struct AnswerJson<'a> {
    answered: &'a str,
    queued_for: Vec<SessionName>,
}
