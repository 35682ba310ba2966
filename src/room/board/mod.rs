//! The board: drives the task and discussion machines, and carries out their effects.

mod assign;
mod change;
mod copies;
mod delivery;
mod details;
mod discuss;
mod finish;
mod forward;
mod outcome;
mod pair;
mod review;
mod tasks;
mod timeouts;
mod unreadable;

pub use self::assign::TakeOutcome;
pub use self::details::TaskDetails;
pub use self::tasks::{TaskDraft, require_goal};
use super::Room;
use crate::board::notice::BoardNotice;
use crate::board::run::Run;
use crate::board::{BoardContext, BoardRules, Effects, SessionRef, store};
use crate::error::Result;
use crate::events::{self, Event};
use crate::ids::SessionId;
use crate::notes::{self, inbox};
use crate::store::{Db, Tx, numbering};
use crate::sys::time::Timestamp;
use crate::{notices, sessions, team};

/// The room's tasks and discussions.
pub struct Board<'a, S = ()> {
    pub(super) room: &'a Room,
    pub(super) session: S,
}

impl<S> Board<'_, S> {
    /// Runs `change`, then logs its events and queues its notices. The `actor` gets none, since
    /// the result of its own call tells it, and nor do workers, which are told in their prompts.
    fn with_effects<T>(
        &self,
        tx: &Tx<'_>,
        actor: SessionId,
        change: impl FnOnce(&BoardContext, &mut Effects) -> Result<T>,
    ) -> Result<T> {
        let (context, mut effects) = (self.context(tx, tx.now)?, Effects::default());
        let value = change(&context, &mut effects)?;
        for (by, event) in effects.events {
            events::record(tx, by, &Event::Board(event))?;
        }
        for (to, notice) in effects.notices {
            if to == actor {
                continue;
            }
            if sessions::get(tx, to).is_ok_and(|it| it.is_remote()) {
                let notice = serde_json::to_string(&notice)?;
                events::record(tx, to, &Event::Notified { notice })?;
            } else if context.present.iter().any(|it| it.id == to && !it.is_worker) {
                queue_notice(tx, to, &notice)?;
            }
        }
        Ok(value)
    }

    fn context(&self, db: &Db, now: Timestamp) -> Result<BoardContext> {
        let limits = &self.room.settings.limits;
        let rules = BoardRules {
            silence: limits.silence.duration(),
            pairing: limits.pairing.duration(),
            max_turns: limits.turns.value(),
            has_buddy_checks: self.room.environment.has_buddy_checks(),
        };
        let mut live = sessions::live(db)?;
        // A guest moves only the records of its own runs, which teammates cannot see.
        if !team::is_guest(db)? {
            live.extend(sessions::remote::live(db)?);
        }
        if live.iter().any(sessions::Session::is_worker) {
            // Whoever answers a question is there beside a run, and nobody would launch it for a review.
            let runs = store::unfinished::<Run>(db)?;
            let answering = runs
                .iter()
                .filter(|run| run.options.kind.is_question())
                .flat_map(|run| &run.workers);
            answering.for_each(|worker| live.retain(|session| session.id != worker.id));
        }
        live.sort_by_key(|session| !session.state.is_working());
        let present = live.iter().map(SessionRef::from).collect();
        let idle =
            live.iter().filter(|it| !it.state.is_working()).map(|it| (it.id, it.seen_at)).collect();
        Ok(BoardContext { now, present, idle, rules })
    }
}

fn queue_notice(tx: &Tx<'_>, to: SessionId, notice: &BoardNotice) -> Result<()> {
    let words = notices::board::words(notice);
    match notice.call_from() {
        Some(from) => inbox::call_on(tx, to, &from, &words),
        None => inbox::notify(tx, to, &words),
    }
}

/// Whether a task or a discussion is a guest's copy, which only the host moves.
fn is_copy(db: &Db, id: impl Into<i64>) -> Result<bool> {
    Ok(id.into() < numbering::FIRST_PRIVATE_RECORD && team::is_guest(db)?)
}

/// Takes back the unread calls that a task or a discussion has made on anyone but the `awaited`.
fn withdraw_stale_calls(
    tx: &Tx<'_>,
    from: impl std::fmt::Display,
    awaited: &[&SessionRef],
    context: &BoardContext,
) -> Result<()> {
    let mut others = context.present.iter().filter(|session| !awaited.contains(session));
    others.try_for_each(|session| inbox::withdraw_calls(tx, session.id, &from.to_string()))
}

/// The person gets no notices, so this is a note.
fn tell_person(tx: &Tx<'_>, from: &SessionRef, text: &str) -> Result<()> {
    notes::send(tx, from.id, SessionId::PERSON, text)
}
