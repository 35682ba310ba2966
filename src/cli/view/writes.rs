//! What the view changes in the room by itself. For the rest it runs a command.

use std::fmt;

use crate::claims::Target;
use crate::cli::note;
use crate::error::Result;
use crate::ids::{DiscussionId, SessionName};
use crate::room::Room;
use crate::room::sharing::NoteDraft;
use crate::text;

pub enum RoomWrite {
    Note {
        to: Addressee,
        text: String,
    },
    /// With no target, all that the holder has.
    Release {
        holder: SessionName,
        target: Option<Target>,
    },
    MarkNotesRead,
}

#[derive(Clone)]
pub enum Addressee {
    All,
    Session(SessionName),
    Question { id: DiscussionId, asker: SessionName },
}

impl RoomWrite {
    /// Gives the outcome, for the bottom line.
    pub fn apply(&self, room: &Room) -> Result<String> {
        let person = room.person()?;
        match self {
            Self::Note { to: Addressee::Question { id, asker }, text } => {
                person.board().answer_question(*id, &room.sanitize(text)?)?;
                person.mark_notes_read(Some(asker))?;
                room.sharing().wake_by_command().map(|()| format!("Answered {id}"))
            }
            Self::Note { to, text } => {
                let recipient = to.to_string();
                let draft = NoteDraft { text, to: Some(&recipient), reply_to: None, pin: None };
                let sent = person.sharing().send_note(&draft)?;
                if let Addressee::Session(answered) = to {
                    person.mark_notes_read(Some(answered))?;
                }
                room.sharing().wake_by_command()?;
                Ok(note::queued(&sent))
            }
            Self::Release { holder, target } => {
                let released = person.claims().release(target.as_slice(), Some(holder.as_str()))?;
                Ok(format!("Released {} of {holder}", text::count(released.len(), "claim")))
            }
            Self::MarkNotesRead => {
                let unread = person.mark_notes_read(None)?;
                Ok(format!("Marked {} as read", text::count(unread, "note")))
            }
        }
    }
}

impl fmt::Display for Addressee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("all"),
            Self::Session(name) => name.fmt(f),
            Self::Question { id, .. } => id.fmt(f),
        }
    }
}
