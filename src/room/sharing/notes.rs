//! Sending notes, and looking back over them.

use super::Sharing;
use super::wake::Arrival;
use crate::error::{Error, Result};
use crate::ids::{NoteId, SessionName, TeamName};
use crate::notes::inbox::{self, News, Receipt};
use crate::notes::{self, NewNote, Note, Pin};
use crate::room::ActiveSession;
use crate::sessions::{self, Session};
use crate::team::members;
use crate::{context, secrets};

pub struct NoteDraft<'a> {
    pub text: &'a str,
    /// A session's name. A reply goes to the note's sender, and anything else to everyone.
    pub to: Option<&'a str>,
    pub reply_to: Option<NoteId>,
    pub pin: Option<Pin>,
}

pub struct SentNote {
    pub id: NoteId,
    pub queued_for: Vec<(SessionName, Arrival)>,
    pub was_redacted: bool,
}

impl Sharing<'_, &ActiveSession<'_>> {
    pub fn send_note(&self, draft: &NoteDraft<'_>) -> Result<SentNote> {
        let limit = self.room.settings.limits.note;
        limit.check(
            draft.text.len(),
            "the note",
            "put long text on the screen with `huddle add`",
        )?;
        let text = secrets::scrub(draft.text);
        if text.trim().is_empty() {
            return Err(Error::misuse("the note is empty").hint("give it some text"));
        }
        if let Some(pin) = draft.pin {
            self.check_pin(pin)?;
        }
        let recipient = self.recipient(draft)?;
        let mut queued_for = match &recipient {
            Some(recipient) => vec![recipient.clone()],
            None => self.room.sessions().refresh_team()?,
        };
        queued_for.retain(|session| session.id != self.session.id);
        let note = NewNote {
            sender: self.session.id,
            recipient: recipient.map(|recipient| recipient.id),
            reply_to: draft.reply_to,
            pin: draft.pin,
            text: text.trim_end(),
        };
        let arrival = |session: &Session| {
            (session.name.clone(), self.arrival(session, note.recipient.is_some()))
        };
        let arrivals = queued_for.iter().map(arrival).collect();
        let id = self.room.store.write(|tx| {
            let id = notes::add(tx, &note)?;
            queued_for.iter().try_for_each(|session| inbox::queue_note(tx, session.id, id))?;
            Ok(id)
        })?;
        Ok(SentNote {
            id,
            queued_for: arrivals,
            was_redacted: text != crate::text::plain(draft.text),
        })
    }

    /// The latest notes, each with its receipts. This marks them as delivered only for the person:
    /// a command in a session's shell may come from a subagent, whose output the session never
    /// sees.
    pub fn read_notes(&self, max: u32) -> Result<Vec<(Note, Vec<Receipt>)>> {
        self.room.sessions().refresh_live()?;
        self.room.store.write(|tx| {
            let notes = notes::recent(tx, self.session.id, max)?;
            for queued in inbox::queued(tx, self.session.id)? {
                let News::Note(note) = &queued.news else { continue };
                let is_shown = notes.iter().any(|shown| shown.id == note.id);
                if is_shown && self.session.is_person() {
                    inbox::hand_over(tx, &queued)?;
                }
            }
            notes
                .into_iter()
                .map(|note| inbox::receipts(tx, note.id).map(|receipts| (note, receipts)))
                .collect()
        })
    }

    pub fn unread_notes(&self) -> Result<u32> {
        inbox::direct_notes(&self.room.store, self.session.id)
    }

    pub fn note(&self, id: NoteId) -> Result<Note> {
        notes::require(&self.room.store, id)
    }

    fn recipient(&self, draft: &NoteDraft<'_>) -> Result<Option<Session>> {
        let answered = draft.reply_to.map(|id| self.note(id)).transpose()?;
        let name = draft.to.map(str::trim).filter(|name| !name.is_empty());
        let recipient = match name.or(answered.as_ref().map(|note| note.sender.as_str())) {
            None | Some("all" | "everyone") => return Ok(None),
            Some("user" | "the user") => self.room.person()?.into_inner(),
            Some(name) if let Some(away) = self.out_of_sight(name)? => away,
            Some(name) => self
                .room
                .sessions()
                .require_in_team(name)
                .map_err(|error| error.detail("the note was not sent"))?,
        };
        if recipient.id == self.session.id {
            return Err(Error::new(format!("`{}` is your own name", recipient.name))
                .hint("name another session, or nobody to reach everyone"));
        }
        Ok(Some(recipient))
    }

    /// A teammate, or a session of one whose link is down. Neither is listed, and both may be there.
    fn out_of_sight(&self, name: &str) -> Result<Option<Session>> {
        let Ok(TeamName { member, .. }) = name.to_owned().try_into() else { return Ok(None) };
        let is_unseen = members::find(&self.room.store, &member)?.is_some()
            && (!name.contains('/') || !self.room.is_linked_to(&member)?);
        Ok(sessions::named(&self.room.store, name)?.filter(|_| is_unseen))
    }

    fn check_pin(&self, pin: Pin) -> Result<()> {
        let item = context::require(&self.room.store, pin.item)?;
        match pin.line {
            Some(line) if line == 0 || line > item.lines => {
                Err(Error::new(format!("{} has no line {line}", item.id))
                    .hint(format!("choose a line from 1 to {}", item.lines)))
            }
            _ => Ok(()),
        }
    }
}
