//! On a guest, keeps the copies of the host's tasks and discussions, and acts on their changes.

use super::{Board, is_copy, queue_notice, withdraw_stale_calls};
use crate::board::discussion::Discussion;
use crate::board::moves::Settlement;
use crate::board::notice::BoardNotice;
use crate::board::task::Task;
use crate::board::{Effects, SessionRef, store};
use crate::error::Result;
use crate::ids::SessionId;
use crate::notes::inbox;
use crate::notices;
use crate::sessions::{self, Session, SessionState};
use crate::store::Tx;

impl<S> Board<'_, S> {
    /// A session here that has come by the task gets its files, and one that is rid of it loses them.
    pub(in crate::room) fn save_task_copy(&self, tx: &Tx<'_>, mut task: Task) -> Result<()> {
        let old: Option<Task> = store::find(tx, task.id)?;
        let holder = |task: &Task| task.owner().filter(|_| task.is_under_way()).map(|it| it.id);
        let was_held_by = old.as_ref().and_then(holder);
        // These name things of the host's clone.
        (task.spec.run, task.delivery.worktree) = (None, None);
        task.start = old.as_ref().and_then(|old| old.start.clone());
        self.with_effects(tx, SessionId::PERSON, |context, effects| {
            let owner = task.owner().filter(|it| context.is_present(it) && task.is_in_hands_of(it));
            let owner = owner.filter(|it| !old.as_ref().is_some_and(|old| old.is_in_hands_of(it)));
            let new_owner = owner.map(|it| self.room.act_as(it.id)).transpose()?;
            if let Some(owner) = &new_owner {
                task.start = task.start.take().or(self.room.repo.head(&owner.checkout).commit);
            }
            store::save_copy(tx, &task)?;
            withdraw_stale_calls(tx, task.id, &task.awaited(), context)?;
            let was_here =
                was_held_by.is_some_and(|id| context.present.iter().any(|it| it.id == id));
            if let Some(old) = old.filter(|_| was_here && was_held_by != holder(&task)) {
                self.release_task_files(tx, &old, context, effects)?;
            }
            new_owner.map_or(Ok(()), |owner| owner.board().reclaim_task_files(tx, effects))
        })
    }

    /// For a guest that leaves: its sessions are rid of the host's tasks, and of their files.
    pub(in crate::room) fn give_up_copies(&self, tx: &Tx<'_>) -> Result<()> {
        let person = SessionRef::from(&sessions::get(tx, SessionId::PERSON)?);
        for mut task in store::tasks_under_way(tx)? {
            if is_copy(tx, task.id)? {
                task.settle(&person, Settlement::Drop, &mut Effects::default());
                self.save_task_copy(tx, task)?;
            }
        }
        Ok(())
    }

    pub(in crate::room) fn save_discussion_copy(
        &self,
        tx: &Tx<'_>,
        copy: &Discussion,
    ) -> Result<()> {
        store::save_copy(tx, copy)?;
        withdraw_stale_calls(tx, copy.id(), &copy.awaited(), &self.context(tx, tx.now)?)
    }

    /// One that calls on the session is dropped if its record has moved on while the link was down.
    pub(in crate::room) fn pass_on_notice(
        tx: &Tx<'_>,
        to: &Session,
        notice: &BoardNotice,
    ) -> Result<()> {
        let me = &to.into();
        let is_current = match notice.call_from() {
            None => true,
            Some(from) if let Ok(id) = from.parse() => {
                store::find::<Task>(tx, id)?.is_some_and(|it| it.awaited().contains(&me))
            }
            Some(from) => store::find::<Discussion>(tx, from.parse()?)?
                .is_some_and(|it| it.awaited().contains(&me)),
        };
        if is_current && to.state != SessionState::Ended && !to.is_worker() {
            queue_notice(tx, to.id, notice)?;
            if let BoardNotice::Approved { task, .. } | BoardNotice::Unreviewed { task } = notice {
                inbox::notify(tx, to.id, &notices::team::still_to_land(*task))?;
            }
        }
        Ok(())
    }
}
