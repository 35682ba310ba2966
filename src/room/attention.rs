//! When a session comes to need the person, when that is over, and notifying them of it once.

use std::time::Duration;

use super::{ActiveSession, Room};
use crate::agents::{Dialog, Speaker};
use crate::error::Result;
use crate::events::{self, Event};
use crate::ids::CallId;
use crate::notify::Notification;
use crate::sessions::marks::{self, Mark};
use crate::sessions::needs::{AwaitedCommand, OpenNeed, question};
use crate::sessions::{self, NeedReason, NeedsYou, Session, SessionState};
use crate::sys::time::Timestamp;
use crate::{notes, secrets, text};

/// Calls that a model makes together start within this time of each other. One that starts later
/// shows that the model has gone on.
const BATCH_SPREAD: Duration = Duration::from_secs(2);
/// Small enough that the session's row, which every hook reads, stays within a page.
const MAX_MESSAGE_BYTES: usize = 2_000;
/// Far more than is kept, since half a secret would not be recognised.
const MAX_SCANNED_BYTES: usize = 64 << 10;
/// Bounds the row, should subagents be ended at their prompts with no word of it.
const MAX_NEEDS: usize = 8;

/// Keeps track of what one session needs of the person.
pub struct Attention<'a, 'r> {
    pub(super) room: &'r Room,
    pub(super) session: &'a mut ActiveSession<'r>,
}

/// The part of a session that an event is about: itself or a subagent, and which of its calls.
#[derive(Clone, Copy)]
pub struct Mover<'a> {
    pub speaker: &'a Speaker,
    pub fingerprint: Option<&'a CallId>,
}

/// Something that a session does, which shows that some of its needs are over.
#[derive(Clone, Copy)]
pub enum Movement {
    /// The person has typed in its terminal.
    PersonActed,
    /// The mover's turn has begun or ended.
    TurnChanged,
    CallStarted,
    /// Without a fingerprint, all of the mover's calls have ended.
    CallEnded,
}

impl Attention<'_, '_> {
    /// Drops the needs that are over. Where there are none, it does not touch the database.
    pub fn moved(&mut self, mover: Mover<'_>, movement: Movement) -> Result<()> {
        let room = self.room;
        let is_over = |need: &OpenNeed| mover.ends(need, movement, room.now());
        if self.session.needs.0.iter().any(is_over) {
            self.update(|session| session.needs.0.retain(|need| !is_over(need)))?;
        }
        Ok(())
    }

    pub fn open_dialog(&mut self, mover: Mover<'_>, dialog: &Dialog) -> Result<()> {
        let (reason, text, command) = match dialog {
            Dialog::Command(line) => {
                (NeedReason::Permission, Some(line), AwaitedCommand::new(line))
            }
            Dialog::Tool(text) => (NeedReason::Permission, text.as_ref(), None),
            Dialog::Question(text) => (NeedReason::Question, text.as_ref(), None),
            Dialog::Plan => (NeedReason::Plan, None, None),
        };
        let shown = NeedsYou::new(reason, self.room.now(), text.map(String::as_str));
        self.raise(mover, &shown, command)
    }

    pub fn hit_usage_limit(&mut self, error: Option<&str>) -> Result<()> {
        self.raise(
            Mover::SESSION,
            &NeedsYou::new(NeedReason::UsageLimit, self.room.now(), error),
            None,
        )
    }

    /// Keeps what the model said as its turn ended. If `may_ask`, a question in it is a need.
    pub fn end_turn(&mut self, message: &str, may_ask: impl FnOnce() -> bool) -> Result<()> {
        let message = abridge(message.trim(), MAX_SCANNED_BYTES);
        let kept = abridge(secrets::scrub(&message).trim(), MAX_MESSAGE_BYTES);
        if kept.is_empty() {
            return Ok(());
        }
        self.update(|session| session.last_message = Some(kept))?;
        match question::at_end_of(&message).filter(|_| may_ask()) {
            Some(asked) => {
                let in_plain_type = asked.replace("**", "");
                self.open_dialog(Mover::SESSION, &Dialog::Question(Some(in_plain_type)))
            }
            None => Ok(()),
        }
    }

    fn raise(
        &mut self,
        mover: Mover<'_>,
        shown: &NeedsYou,
        command: Option<AwaitedCommand>,
    ) -> Result<()> {
        // A run answers for its workers.
        if self.session.is_worker() {
            return Ok(());
        }
        let (subagent, fingerprint) = (mover.subagent().cloned(), mover.fingerprint.cloned());
        let need = OpenNeed { shown: shown.clone(), subagent, fingerprint, command };
        let mut is_new = false;
        self.update(|session| {
            let needs = &mut session.needs.0;
            is_new = !needs.iter().any(|open| mover.repeats(open, shown));
            if is_new {
                needs.retain(|open| !mover.ends(open, Movement::CallStarted, shown.since));
                needs.drain(..needs.len().saturating_sub(MAX_NEEDS - 1));
                needs.push(need);
            }
        })?;
        if is_new {
            self.room.notify(self.session, shown);
        }
        Ok(())
    }

    fn update(&mut self, change: impl FnOnce(&mut Session)) -> Result<()> {
        let (id, was_free) = (self.session.id, self.session.needs.0.is_empty());
        self.session.inner = self.room.store.write(|tx| {
            let session = sessions::update(tx, id, change)?;
            match (was_free, session.needs.0.is_empty()) {
                (true, false) => events::record(tx, id, &Event::NeedBegan)?,
                (false, true) => events::record(tx, id, &Event::NeedEnded)?,
                _ => {}
            }
            Ok(session)
        })?;
        Ok(())
    }
}

impl Room {
    /// Notifies the person of each unread note that a live session has sent them, once.
    pub fn announce_notes(&self) -> Result<()> {
        if self.settings.notify.is_none() {
            return Ok(());
        }
        for note in notes::unread_by_person(&self.store)? {
            let id = note.id.to_string();
            let mark = Mark::Announced(&id);
            // A resumed session has lost its marks.
            let is_there = |it: &Session| {
                it.is_remote() || it.state != SessionState::Ended && it.joined_at <= note.sent_at
            };
            if let Some(sender) =
                &sessions::named(&self.store, note.sender.as_str())?.filter(is_there)
                && !marks::has(&self.store, sender.id, mark)?
                && self.store.write(|tx| marks::set(tx, sender.id, mark))?
            {
                self.notify(sender, &note.need());
            }
        }
        Ok(())
    }

    fn notify(&self, session: &Session, need: &NeedsYou) {
        if self.settings.notify.is_some() {
            Notification::new(&self.repo, session, need).send(&self.repo);
        }
    }
}

impl Mover<'_> {
    const SESSION: Self = Self { speaker: &Speaker::Session, fingerprint: None };

    fn subagent(&self) -> Option<&String> {
        match self.speaker {
            Speaker::Subagent(id) => Some(id),
            Speaker::Session | Speaker::MakerOf(_) => None,
        }
    }

    fn ends(&self, need: &OpenNeed, movement: Movement, now: Timestamp) -> bool {
        let is_own = need.subagent.as_ref() == self.subagent();
        let is_same_call = self.is_call_of(need);
        match movement {
            Movement::PersonActed => true,
            Movement::TurnChanged => is_own,
            Movement::CallStarted => {
                is_own && (is_same_call == Some(true) || now.since(need.shown.since) > BATCH_SPREAD)
            }
            Movement::CallEnded => is_own && is_same_call != Some(false),
        }
    }

    /// Whether `new` is a second report of a need. Huddle's own question is reported again by the
    /// agent that shows it, and a usage limit at each retry.
    fn repeats(&self, open: &OpenNeed, new: &NeedsYou) -> bool {
        let is_recent = new.since.since(open.shown.since) <= BATCH_SPREAD;
        open.subagent.as_ref() == self.subagent()
            && open.shown.reason == new.reason
            && self.is_call_of(open).unwrap_or(is_recent || new.reason == NeedReason::UsageLimit)
    }

    /// `None` if there is no telling.
    fn is_call_of(&self, need: &OpenNeed) -> Option<bool> {
        Some(need.fingerprint.as_ref()? == self.fingerprint?)
    }
}

/// A long message's start, which says what was done, and its end, which says what is left.
fn abridge(message: &str, max_bytes: usize) -> String {
    const GAP: &str = "\n[…]\n";
    if message.len() <= max_bytes {
        return message.to_owned();
    }
    let half = (max_bytes - GAP.len()) / 2;
    let end = &message[message.ceil_char_boundary(message.len() - half)..];
    format!("{}{GAP}{end}", text::cut(message, half))
}
