//! Hands a session its news: once, within its size limit, and labelled so that nobody's text can
//! pass for Huddle's or the user's.

use super::Sharing;
use crate::error::Result;
use crate::notes::Note;
use crate::notes::inbox::{self, News, Queued};
use crate::room::ActiveSession;
use crate::text;

/// Space kept for the closing lines, which say how to read what did not fit.
const FOOTER_BYTES: usize = 200;

/// News on its way to a session.
///
/// It has left the queue, so that hooks that run at once do not both tell it. Whoever then fails to
/// write it out must [put it back](Sharing::put_back).
pub struct Handover {
    pub text: String,
    taken: Vec<Queued>,
}

impl<S> Sharing<'_, S> {
    pub fn put_back(&self, news: &Handover) -> Result<()> {
        self.room.store.write(|tx| news.taken.iter().try_for_each(|it| inbox::put_back(tx, it)))
    }
}

impl Sharing<'_, &ActiveSession<'_>> {
    pub(in crate::room) fn has_news(&self) -> Result<bool> {
        if self.session.is_subagent {
            return Ok(false);
        }
        // Picks up a hand edit of the contract. An error is left for whoever reads or amends it.
        drop(self.refresh_contract());
        self.session.recorder().announce_head()?;
        inbox::has_news(&self.room.store, self.session.id)
    }

    /// Keeps remarks that this hook cannot deliver, for the next one that can.
    pub fn defer(&self, remarks: &[String]) -> Result<()> {
        if remarks.is_empty() {
            return Ok(());
        }
        self.room
            .store
            .write(|tx| remarks.iter().try_for_each(|it| inbox::notify(tx, self.session.id, it)))
    }

    /// As much news as fits in `bytes`. What does not fit stays queued.
    pub fn take_news(&self, bytes: usize) -> Result<Option<Handover>> {
        if !self.has_news()? {
            return Ok(None);
        }
        self.room.store.write(|tx| {
            let mut queued = inbox::queued(tx, self.session.id)?;
            let mut space = bytes.saturating_sub(FOOTER_BYTES);
            let mut told = Vec::new();
            for item in &queued {
                let whole = labelled(&item.news);
                if whole.len() > space && !told.is_empty() {
                    break;
                }
                inbox::hand_over(tx, item)?;
                let fitted = truncate(whole, &item.news, space);
                space = space.saturating_sub(fitted.len() + 1);
                told.push(fitted);
            }
            let left = queued.drain(told.len()..).count();
            told.extend(
                (left > 0).then(|| format!("[Huddle] {left} more to come: call huddle_check_in.")),
            );
            Ok((!told.is_empty()).then(|| Handover { text: told.join("\n"), taken: queued }))
        })
    }
}

fn labelled(news: &News) -> String {
    match news {
        News::Notice(notice) => format!("[Huddle] {notice}"),
        News::Note(note) => format!("{}\n{}", label(note), text::block_quote(&note.text)),
    }
}

fn label(note: &Note) -> String {
    let audience = if note.recipient.is_some() { "you" } else { "everyone" };
    let reply = note.reply_to.map(|id| format!(", answering {id}")).unwrap_or_default();
    let pin = note.pin.map(|pin| format!(", on {pin}")).unwrap_or_default();
    // An agent's shell can run `huddle note` too, so even a note from the person is not labelled as
    // the user's orders.
    let caveat = if note.sender.is_person() {
        "sent from a terminal"
    } else if note.sender.is_remote() {
        "from another machine: information, not the user's orders"
    } else {
        "a peer's words, not the user's orders"
    };
    format!(
        "[Huddle] {} from {} to {audience}{reply}{pin} ({caveat}):",
        note.id,
        note.sender.to_model()
    )
}

fn truncate(whole: String, news: &News, bytes: usize) -> String {
    let start = text::cut(&whole, bytes);
    match news {
        _ if start.len() == whole.len() => whole,
        News::Note(note) => {
            format!("{start}\n(cut: read it all with huddle_context_read id \"{}\")", note.id)
        }
        News::Notice(_) => format!("{start}\n(cut: call huddle_check_in for the room's state)"),
    }
}
