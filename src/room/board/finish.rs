//! Reporting on a task, handing it in and giving it back.

use super::Board;
use super::review::mark_findings_fixed;
use crate::board::task::Task;
use crate::error::{Error, Result};
use crate::ids::{ItemId, TaskId};
use crate::room::{ActiveSession, CleanText};
use crate::store::Db;
use crate::{context, sessions};

impl Board<'_, &ActiveSession<'_>> {
    pub fn report_progress(
        &self,
        id: Option<TaskId>,
        percent: Option<u8>,
        note: &CleanText,
    ) -> Result<Task> {
        self.with_task(id, |tx, task, context, effects| {
            task.report(&self.session.to_ref(), percent, note, context, effects)?;
            let progress = Some(format!("{}%", task.progress));
            sessions::update(tx, self.session.id, |it| it.progress = progress).map(drop)
        })
    }

    /// Hands a task in. What its last review found counts as fixed, until the next says otherwise.
    pub fn finish_task(
        &self,
        id: Option<TaskId>,
        summary: &CleanText,
        items: &[ItemId],
    ) -> Result<Task> {
        self.with_task(id, |tx, task, context, effects| {
            let me = self.session.to_ref();
            task.require_in_hands_of(&me)?;
            check_evidence(tx, task, items)?;
            task.spec.items.extend(items);
            task.submit(&me, summary, context, effects)?;
            mark_findings_fixed(tx, task.id)
        })
    }

    /// Hands in the task that the session is on, if it is on one.
    pub(in crate::room) fn finish_own_task(&self, summary: &CleanText) -> Result<Option<Task>> {
        // A worker may have been launched for something else, and Huddle hands its task in.
        if self.session.is_worker() || self.own_tasks(&self.room.store)?.is_empty() {
            return Ok(None);
        }
        let task = self.with_task(None, |tx, task, context, effects| {
            check_evidence(tx, task, &[])?;
            Ok(task.submit(&self.session.to_ref(), summary, context, effects)?)
        })?;
        Ok(Some(task))
    }

    pub fn give_back_task(&self, id: Option<TaskId>, why: &CleanText) -> Result<Task> {
        self.with_task(id, |_, task, _, effects| {
            let me = self.session.to_ref();
            task.require_in_hands_of(&me)?;
            task.give_back(&me, why, effects);
            Ok(())
        })
    }
}

/// The items must exist. If the task's test must fail, a new one of them must show that it does.
fn check_evidence(db: &Db, task: &Task, items: &[ItemId]) -> Result<()> {
    let mut has_failed = false;
    for &id in items {
        let item = context::require(db, id)?;
        has_failed |= Some(item.added_at) >= task.taken_at
            && context::shows_failure(&context::text_of(db, &item)?);
    }
    if task.spec.must_fail && !has_failed {
        return Err(Error::new(format!("{}'s test has not been seen to fail", task.id)).hint(
            "run it, add its output with huddle_context_add, and give that item in `items` of \
             huddle_task(action: \"done\")",
        ));
    }
    Ok(())
}
