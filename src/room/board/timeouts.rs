//! Moving tasks and discussions on from whoever has gone or stayed silent.

use super::{Board, is_copy};
use crate::board::discussion::Discussion;
use crate::board::task::Task;
use crate::board::{BoardContext, Effects, store};
use crate::error::Result;
use crate::ids::SessionId;
use crate::store::{Db, Tx};

impl<S> Board<'_, S> {
    /// There is no timer: whoever looks, waits or acts calls this. So it only reads, unless
    /// something is due.
    pub fn apply_timeouts(&self) -> Result<()> {
        let db = &self.room.store;
        if !store::any_unfinished::<Task>(db)? && !store::any_unfinished::<Discussion>(db)? {
            return Ok(());
        }
        self.room.sessions().refresh_live()?;
        if !self.is_anything_due()? {
            return Ok(());
        }
        db.write(|tx| {
            self.with_effects(tx, SessionId::PERSON, |context, effects| {
                self.tick_all(tx, context, effects)
            })
        })
    }

    /// Ticks copies of the records, which are then thrown away.
    fn is_anything_due(&self) -> Result<bool> {
        let db = &self.room.store;
        let (context, mut effects) = (self.context(db, db.now())?, Effects::default());
        for mut discussion in discussions_to_tick(db)? {
            discussion.tick(&context, &mut effects);
        }
        let mut tasks = tasks_to_tick(db)?;
        let has_offer = tasks.iter_mut().any(|task| task.tick(&context, &mut effects).is_some());
        Ok(has_offer || !effects.events.is_empty())
    }

    fn tick_all(&self, tx: &Tx<'_>, context: &BoardContext, effects: &mut Effects) -> Result<()> {
        for Task { id, .. } in tasks_to_tick(tx)? {
            // Splitting an earlier one may have changed it.
            let mut task: Task = store::require(tx, id)?;
            let (was, logged) = (task.status(), effects.events.len());
            if let Some(offer) = task.tick(context, effects) {
                self.split_off(tx, &task, offer, context, effects)?;
            }
            if effects.events.len() > logged {
                self.save_task(tx, &task, was, context, effects)?;
            }
        }
        for mut discussion in discussions_to_tick(tx)? {
            let logged = effects.events.len();
            discussion.tick(context, effects);
            if effects.events.len() > logged {
                self.save_discussion(tx, &mut discussion, context, effects)?;
            }
        }
        Ok(())
    }
}

fn tasks_to_tick(db: &Db) -> Result<Vec<Task>> {
    let mut tasks = store::tasks_under_way(db)?;
    tasks.retain(|task| is_copy(db, task.id).is_ok_and(|is_copy| !is_copy));
    Ok(tasks)
}

fn discussions_to_tick(db: &Db) -> Result<Vec<Discussion>> {
    let mut discussions = store::unfinished::<Discussion>(db)?;
    discussions.retain(|it| is_copy(db, it.id()).is_ok_and(|is_copy| !is_copy));
    Ok(discussions)
}
