//! Reporting on a task, handing it in and giving it back.

use super::Board;
use super::review::findings_of;
use crate::board::Scene;
use crate::board::task::Task;
use crate::error::{Error, Result};
use crate::ids::{ItemId, TaskId};
use crate::room::ActiveSession;
use crate::store::Tx;
use crate::{context, findings, sessions};

impl Board<'_, &ActiveSession<'_>> {
    pub fn report_progress(
        &self,
        id: Option<TaskId>,
        percent: Option<u8>,
        note: &str,
    ) -> Result<Task> {
        self.with_task(id, |tx, task, scene| {
            task.report(&self.session.to_ref(), percent, note, scene)?;
            sessions::update(tx, self.session.id, |it| {
                it.progress = Some(format!("{}%", task.progress));
            })
            .map(drop)
        })
    }

    /// Hands a task in. What its last review found counts as fixed, until the next says otherwise.
    pub fn finish_task(&self, id: Option<TaskId>, summary: &str, items: &[ItemId]) -> Result<Task> {
        self.with_task(id, |tx, task, scene| {
            self.submit(tx, task, summary, items, scene)?;
            findings_of(tx, task.id)?.iter().try_for_each(|it| findings::mark_fixed(tx, it.id))
        })
    }

    /// Hands in the task that the session is on, if it is on one.
    pub(in crate::room) fn finish_own_task(&self, summary: &str) -> Result<Option<Task>> {
        // A seat may have been launched for something else, and Huddle hands its task in.
        if self.session.is_worker() || self.own_tasks(&self.room.store)?.is_empty() {
            return Ok(None);
        }
        self.with_task(None, |tx, task, scene| self.submit(tx, task, summary, &[], scene)).map(Some)
    }

    fn submit(
        &self,
        tx: &Tx<'_>,
        task: &mut Task,
        summary: &str,
        items: &[ItemId],
        scene: &mut Scene,
    ) -> Result<()> {
        task.require_in_hand(&self.session.to_ref())?;
        let mut has_failed = false;
        for &id in items {
            let item = context::require(tx, id)?;
            has_failed |= Some(item.added_at) >= task.taken_at
                && context::shows_failure(&context::text_of(tx, &item)?);
        }
        if task.spec.must_fail && !has_failed {
            return Err(Error::new(format!("{}'s test has not been seen to fail", task.id)).hint(
                "run it, add its output with huddle_context_add, and give that item in `items` of \
                 huddle_task(action: \"done\")",
            ));
        }
        task.spec.items.extend(items);
        task.submit(&self.session.to_ref(), summary, scene)
    }

    pub fn give_back_task(&self, id: Option<TaskId>, why: &str) -> Result<Task> {
        self.with_task(id, |_, task, scene| {
            task.require_in_hand(&self.session.to_ref())?;
            task.give_back(&self.session.to_ref(), why, scene);
            Ok(())
        })
    }
}
