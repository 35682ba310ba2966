//! The board: drives the task and discussion machines, and carries out their effects.

mod assign;
mod change;
mod delivery;
mod details;
mod discuss;
mod finish;
mod pair;
mod review;
mod tasks;
mod unreadable;

pub use self::assign::TakeOutcome;
pub use self::details::TaskDetails;
pub use self::tasks::require_goal;
use super::Room;
use crate::board::discussion::Discussion;
use crate::board::task::Task;
use crate::board::{BoardNotice, BoardRules, Entry, Scene, SessionRef, store};
use crate::error::Result;
use crate::events::{self, Event};
use crate::ids::SessionId;
use crate::notes::{self, NewNote, inbox};
use crate::sessions;
use crate::store::Tx;

/// The room's tasks and discussions.
pub struct Board<'a, S = ()> {
    pub(super) room: &'a Room,
    pub(super) session: S,
}

impl<S> Board<'_, S> {
    /// Moves every task and discussion on from whoever has gone or stayed silent. There is no
    /// timer: this is done by whoever looks, waits or acts.
    pub fn apply_timeouts(&self) -> Result<()> {
        let db = &self.room.store;
        if store::unfinished::<Task>(db)?.is_empty()
            && store::unfinished::<Discussion>(db)?.is_empty()
        {
            return Ok(());
        }
        self.room.sessions().refresh_live()?;
        self.room.store.write(|tx| {
            self.in_scene(tx, SessionId::PERSON, |scene| {
                for Task { id, .. } in store::unfinished(tx)? {
                    // An earlier one's step may have changed it.
                    let mut task: Task = store::require(tx, id)?;
                    let was = task.status();
                    if let Some(offer) = task.tick(scene) {
                        self.split_off(tx, &task, offer, scene)?;
                    }
                    self.save_task(tx, &task, was, scene)?;
                }
                for mut discussion in store::unfinished::<Discussion>(tx)? {
                    discussion.tick(scene);
                    self.save_discussion(tx, &mut discussion, scene)?;
                }
                Ok(())
            })
        })
    }

    /// Runs `play`, then logs and sends what it wrote into the scene. The `actor` is told by the
    /// result of its own call.
    pub(super) fn in_scene<T>(
        &self,
        tx: &Tx<'_>,
        actor: SessionId,
        play: impl FnOnce(&mut Scene) -> Result<T>,
    ) -> Result<T> {
        let limits = &self.room.settings.limits;
        let rules = BoardRules {
            silence: limits.silence.duration(),
            pairing: limits.pairing.duration(),
            most_turns: limits.turns.value(),
            has_buddy_checks: self.room.environment.has_buddy_checks(),
        };
        let mut live = sessions::live(tx)?;
        live.sort_by_key(|session| !session.state.is_working());
        let present = live.iter().map(SessionRef::from).collect();
        let idle =
            live.iter().filter(|it| !it.state.is_working()).map(|it| (it.id, it.seen_at)).collect();
        let mut scene =
            Scene { now: tx.now, present, idle, rules, log: Vec::new(), news: Vec::new() };
        let value = play(&mut scene)?;
        for Entry { by, deed, text } in &scene.log {
            events::record(tx, *by, &Event::Team { deed: *deed, text })?;
        }
        let is_heard = |news: &&BoardNotice| {
            news.to != actor && live.iter().any(|it| it.id == news.to && !it.is_worker())
        };
        for BoardNotice { to, text, call_from } in scene.news.iter().filter(is_heard) {
            match call_from {
                Some(from) => inbox::call_on(tx, *to, from, text)?,
                None => inbox::notify(tx, *to, text)?,
            }
        }
        Ok(value)
    }
}

/// Takes back what a task or a discussion has asked of anyone but the `awaited`, if still unread.
fn call_off(
    tx: &Tx<'_>,
    from: impl std::fmt::Display,
    awaited: &[&SessionRef],
    scene: &Scene,
) -> Result<()> {
    let mut others = scene.present.iter().filter(|mate| !awaited.contains(mate));
    others.try_for_each(|mate| inbox::withdraw_calls(tx, mate.id, &from.to_string()))
}

/// The person gets no notices, so this is a note.
fn tell_person(tx: &Tx<'_>, from: &SessionRef, text: &str) -> Result<()> {
    let recipient = Some(SessionId::PERSON);
    let note =
        notes::add(tx, &NewNote { sender: from.id, recipient, reply_to: None, pin: None, text })?;
    inbox::queue_note(tx, SessionId::PERSON, note)
}
