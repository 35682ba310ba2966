//! Takes in a teammate's facts, each once, and tells this room's sessions as for their own peers'.

use super::{Teams, not_allowed, session_named};
use crate::claims::Pattern;
use crate::context::{self, stubs, stubs::Stub};
use crate::error::{ErrorKind, Result};
use crate::events::{self, Event, LogPlace};
use crate::ids::{ItemId, MemoryId, NoteId, TeamName};
use crate::memory::{self, NewMemory};
use crate::notes::{self, NewNote, inbox};
use crate::sessions::{self, Session};
use crate::store::{Tx, numbering};
use crate::sys::files;
use crate::team::members::{self, Member};
use crate::team::protocol::{Fact, Happening};
use crate::team::{Slot, Team};
use crate::{notices, text};

const TITLE_WIDTH: usize = 120;
const MAX_PATHS: usize = 1000;
/// How far a member's counter can have run ahead while it was away.
const MAX_LEAD: i64 = 1_000_000 * numbering::SLOTS;

/// One fact on its way in.
struct Arrival<'a> {
    team: &'a Team,
    from: &'a Member,
    by: Session,
    /// False for what was there before this room joined, of which nobody is told.
    is_news: bool,
}

impl<S> Teams<'_, S> {
    /// The cursor moves in the same transaction. A fact that its sender may not tell is passed over.
    pub fn take_fact(
        &self,
        team: &Team,
        from: &Member,
        place: Option<LogPlace>,
        fact: Fact,
    ) -> Result<()> {
        let db = &self.room.store;
        let advance =
            |tx: &Tx<'_>| members::update(tx, &from.name, |it| it.cursor = it.cursor.max(place));
        let removed = match fact.what {
            Happening::ItemRemoved(id) => context::find(db, id)?,
            _ => None,
        };
        let take = |tx: &Tx<'_>| {
            if place.is_some() && place <= members::require(tx, &from.name)?.cursor {
                return Ok(());
            }
            advance(tx)?;
            let tx = &tx.backdated(fact.age);
            let by = author(tx, team, from, &fact)?;
            self.apply(tx, &Arrival { team, from, by, is_news: place.is_some() }, fact.what)
        };
        // An item may have been removed for a secret in it.
        match if removed.is_some() { db.erase(take) } else { db.write(take) } {
            Err(error) if error.kind == ErrorKind::Misuse => return db.write(advance),
            taken => taken?,
        }
        let file = removed.as_ref().and_then(|it| it.attachment_in(&self.room.repo.room_dir()));
        if let Some((item, file)) = removed.zip(file)
            && context::find(db, item.id)?.is_none()
        {
            files::if_present(fs_err::remove_file(file))?;
        }
        Ok(())
    }

    pub fn note_caught_up(&self, host: &Member, cursor: LogPlace) -> Result<()> {
        self.room.store.write(|tx| members::update(tx, &host.name, |it| it.cursor = Some(cursor)))
    }

    fn apply(&self, tx: &Tx<'_>, arrival: &Arrival<'_>, what: Happening) -> Result<()> {
        let by = &arrival.by;
        match what {
            Happening::Note { id, to, reply_to, pin, text } => {
                let text = &self.room.sanitize_to_fit(&text);
                let note = NewNote { sender: by.id, recipient: None, reply_to, pin, text };
                arrival.take_note(tx, id, to.as_ref(), note)
            }
            Happening::Item { stub, text } => self.take_item(tx, arrival, &stub, text.as_deref()),
            Happening::ItemRemoved(id)
                if arrival.may_remove(id) && context::find(tx, id)?.is_some() =>
            {
                context::remove(tx, id, by.id)
            }
            Happening::Memory { id, decision, why, mut paths, replaces } => {
                let [decision, why] =
                    [Some(decision), why].map(|it| Some(self.room.sanitize_to_fit(&it?)));
                paths.truncate(MAX_PATHS);
                paths.retain(Pattern::is_well_formed);
                let new = NewMemory {
                    author: by.id,
                    decision: &decision.unwrap_or_default(),
                    why: why.as_deref(),
                    paths: &paths,
                    replaces: replaces.filter(|old| arrival.team.shares(*old)),
                };
                self.take_memory(tx, arrival, id, &new)
            }
            Happening::Forgot(id) if arrival.may_remove(id) && memory::find(tx, id)?.is_some() => {
                memory::remove(tx, id, by.id)
            }
            Happening::CheckedIn { task } => {
                let task = Some(task.as_str().to_owned());
                events::record(tx, by.id, &Event::CheckedIn { task, progress: None })
            }
            Happening::Done { summary } => {
                let summary = String::from(self.room.sanitize_to_fit(&summary));
                inbox::notify_all_but(tx, by.id, &notices::finished(by, &summary))?;
                events::record(tx, by.id, &Event::Done { summary })
            }
            Happening::Edited(path) if path.is_well_formed() => {
                events::record(tx, by.id, &Event::Edited { path })
            }
            what if arrival.from.slot == Slot::HOST => {
                self.take_hosts_fact(tx, arrival.team, (by, arrival.is_news), what)
            }
            _ => Err(not_allowed()),
        }
    }

    fn take_item(
        &self,
        tx: &Tx<'_>,
        arrival: &Arrival<'_>,
        stub: &Stub,
        text: Option<&str>,
    ) -> Result<()> {
        let (id, limits) = (stub.id, &self.room.settings.limits);
        arrival.require_own_id(tx, id)?;
        if context::find(tx, id)?.is_some() {
            return Ok(());
        }
        let title = text::headline(&stub.title, TITLE_WIDTH).unwrap_or_default();
        stubs::add(tx, arrival.by.id, &Stub { title, ..*stub })?;
        let space = limits.screen_total.value().saturating_sub(context::total_bytes(tx)?);
        if let Some(text) = text.filter(|it| it.len() <= space.min(limits.screen_text.value())) {
            stubs::fill(tx, id, text, None)?;
            for own in context::index(tx)?
                .iter()
                .filter(|it| arrival.replaces(it.id) && it.format.is_none())
            {
                if own.title == stub.title && context::text_of(tx, own)? == text {
                    context::remove(tx, own.id, arrival.by.id)?;
                }
            }
        }
        let notice = notices::on_screen(&arrival.by, &[&context::require(tx, id)?]);
        if arrival.is_news { inbox::notify_all_but(tx, arrival.by.id, &notice) } else { Ok(()) }
    }

    fn take_memory(
        &self,
        tx: &Tx<'_>,
        arrival: &Arrival<'_>,
        id: MemoryId,
        new: &NewMemory<'_>,
    ) -> Result<()> {
        arrival.require_own_id(tx, id)?;
        if memory::find(tx, id)?.is_none() {
            let added = memory::add_as(tx, Some(id), new, self.room.case)?;
            for own in memory::with_decision(tx, new.decision)?
                .into_iter()
                .filter(|it| arrival.replaces(*it))
            {
                let own = memory::require(tx, own)?;
                if (&own.why, &own.paths) == (&added.why, &added.paths) {
                    memory::remove(tx, own.id, new.author)?;
                }
            }
        }
        Ok(())
    }
}

impl Arrival<'_> {
    /// The host passes on everyone's.
    fn require_own_id(&self, tx: &Tx<'_>, id: impl Into<i64>) -> Result<()> {
        let (id, slot) = (id.into(), self.from.slot);
        let highest = if slot == Slot::HOST {
            numbering::MAX_ID
        } else {
            numbering::highest_id(tx)? + MAX_LEAD
        };
        let is_its_own = slot == Slot::HOST || slot.has_made(id);
        (is_its_own && (1..highest.min(numbering::MAX_ID)).contains(&id))
            .then_some(())
            .ok_or_else(not_allowed)
    }

    /// A guest that joins again has its copies from last time, which give way to the same again.
    fn replaces(&self, own: impl Into<i64>) -> bool {
        !self.is_news && !self.team.shares(own)
    }

    /// A guest removes another's only from its own room.
    fn may_remove(&self, id: impl Into<i64> + Copy) -> bool {
        self.team.shares(id) && (self.from.slot == Slot::HOST || self.from.slot.has_made(id))
    }

    fn take_note(
        &self,
        tx: &Tx<'_>,
        id: NoteId,
        to: Option<&TeamName>,
        mut note: NewNote<'_>,
    ) -> Result<()> {
        self.require_own_id(tx, id)?;
        if notes::find(tx, id)?.is_some() {
            return Ok(());
        }
        let mut readers = match to {
            Some(to) if to.member != self.team.name && members::find(tx, &to.member)?.is_none() => {
                Vec::new()
            }
            Some(to) => Vec::from_iter(session_named(tx, self.team, to)?),
            None => [sessions::live(tx)?, sessions::remote::live(tx)?].concat(),
        };
        readers.retain(|reader| reader.checkout != self.by.checkout);
        if to.is_some() {
            note.recipient = Some(readers.first().ok_or_else(not_allowed)?.id);
        }
        let is_shared = |item: ItemId| {
            self.team.shares(item) && context::find(tx, item).is_ok_and(|it| it.is_some())
        };
        note.pin = note.pin.filter(|pin| is_shared(pin.item));
        notes::add_as(tx, Some(id), &note)?;
        readers.iter().try_for_each(|reader| inbox::queue_note(tx, reader.id, id))
    }
}

/// A guest speaks only for its own clone. The host speaks for all, but puts no words in the mouth of
/// this room's person.
fn author(
    tx: &Tx<'_>,
    team: &Team,
    from: &Member,
    Fact { by, what, .. }: &Fact,
) -> Result<Session> {
    let is_allowed = match what {
        _ if from.slot != Slot::HOST => by.member == from.name,
        _ if by.member != team.name => true,
        Happening::Board(_) | Happening::Verdict { .. } => true,
        Happening::Contract { .. } | Happening::Memory { .. } | Happening::Notice(_) => {
            !by.is_person()
        }
        _ => false,
    };
    match is_allowed.then(|| session_named(tx, team, by)).transpose()?.flatten() {
        Some(session) => Ok(session),
        // It was made under this member's name by an earlier clone.
        None if from.slot == Slot::HOST && !matches!(what, Happening::Notice(_)) => {
            sessions::remote::find_or_add(tx, &TeamName::person_of(&from.name))
        }
        None => Err(not_allowed()),
    }
}
