//! Drives the team's state machines: sets the scene, and carries out what they ask for.

use super::{Member, Room};
use crate::error::Result;
use crate::events::{self, Event};
use crate::notes::{self, NewNote, inbox};
use crate::sessions::{self, SessionId};
use crate::store::Tx;
use crate::team::discussion::Discussion;
use crate::team::task::Task;
use crate::team::{Entry, Mate, News, Rules, Scene, shelf};
use crate::{secrets, settings};

impl Room {
    /// Moves every task and discussion on from whoever has gone or stayed silent. There is no
    /// timer: this is done by whoever looks, waits or acts.
    pub fn move_things_on(&self) -> Result<()> {
        let db = &self.store;
        if shelf::running::<Task>(db)?.is_empty() && shelf::running::<Discussion>(db)?.is_empty() {
            return Ok(());
        }
        self.live_sessions()?;
        self.store.write(|tx| {
            self.in_scene(tx, SessionId::PERSON, |scene| {
                for Task { id, .. } in shelf::running(tx)? {
                    // An earlier one's step may have changed it.
                    let mut task: Task = shelf::require(tx, id)?;
                    let was = task.state;
                    if let Some(offer) = task.tick(scene) {
                        self.split_off(tx, &task, offer, scene)?;
                    }
                    self.put_back(tx, &task, was, scene)?;
                }
                for mut discussion in shelf::running::<Discussion>(tx)? {
                    discussion.tick(scene);
                    self.put_away(tx, &mut discussion, scene)?;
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
        let limits = &self.settings.limits;
        let rules = Rules {
            silence: limits.silence.duration(),
            pairing: limits.pairing.duration(),
            most_turns: limits.turns.most(),
            has_buddy_checks: settings::has_buddy_checks(),
        };
        let mut live = sessions::live(tx)?;
        live.sort_by_key(|session| !session.state.is_working());
        let present = live.iter().map(Mate::from).collect();
        let idle =
            live.iter().filter(|it| !it.state.is_working()).map(|it| (it.id, it.seen_at)).collect();
        let mut scene =
            Scene { now: tx.now, present, idle, rules, log: Vec::new(), news: Vec::new() };
        let value = play(&mut scene)?;
        for Entry { by, deed, text } in &scene.log {
            events::record(tx, *by, &Event::Team { deed: *deed, text })?;
        }
        let is_heard = |news: &&News| {
            news.to != actor && live.iter().any(|it| it.id == news.to && !it.is_seat())
        };
        for News { to, text, call_from } in scene.news.iter().filter(is_heard) {
            match call_from {
                Some(from) => inbox::call_on(tx, *to, from, text)?,
                None => inbox::notify(tx, *to, text)?,
            }
        }
        Ok(value)
    }

    /// Somebody's text as it may be stored: within the limit, plain, and without secrets.
    pub fn accept(&self, text: &str) -> Result<String> {
        let instead = "put long text on the screen, with huddle_context_add or `huddle add`";
        self.settings.limits.note.check(text.len(), "the text", instead)?;
        Ok(secrets::scrub(text.trim()))
    }

    pub fn accept_all(&self, lines: &[String]) -> Result<Vec<String>> {
        self.accept(&lines.concat())?;
        lines.iter().filter(|it| !it.trim().is_empty()).map(|line| self.accept(line)).collect()
    }
}

impl Member<'_> {
    pub fn mate(&self) -> Mate {
        Mate::from(&self.session)
    }
}

/// Takes back what a task or a discussion has asked of anyone but the `awaited`, if still unread.
pub(super) fn call_off(
    tx: &Tx<'_>,
    from: impl std::fmt::Display,
    awaited: &[&Mate],
    scene: &Scene,
) -> Result<()> {
    let mut others = scene.present.iter().filter(|mate| !awaited.contains(mate));
    others.try_for_each(|mate| inbox::withdraw_calls(tx, mate.id, &from.to_string()))
}

/// The person gets no notices, so this is a note.
pub(super) fn tell_person(tx: &Tx<'_>, from: &Mate, text: &str) -> Result<()> {
    let recipient = Some(SessionId::PERSON);
    let note =
        notes::add(tx, &NewNote { sender: from.id, recipient, reply_to: None, pin: None, text })?;
    inbox::queue_note(tx, SessionId::PERSON, note)
}
