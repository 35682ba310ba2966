//! Reporting on a task, handing it in and giving it back.

use super::Board;
use super::review::mark_findings_fixed;
use crate::board::task::Task;
use crate::error::{Error, Result};
use crate::ids::{ItemId, SessionId, TaskId};
use crate::room::{ActiveSession, CleanText};
use crate::sessions::marks::{self, Mark};
use crate::store::{Db, Tx};
use crate::team::requests::BoardRequest;
use crate::{context, sessions, team};

impl Board<'_, &ActiveSession<'_>> {
    pub fn report_progress(
        &self,
        id: Option<TaskId>,
        percent: Option<u8>,
        note: &CleanText,
    ) -> Result<Task> {
        if self.is_for_host(id)? {
            let note = note.to_string();
            let task = self.forward_for_task(BoardRequest::Progress { id, percent, note })?;
            self.room.store.write(|tx| self.show_progress(tx, &task))?;
            return Ok(task);
        }
        self.with_task(id, |tx, task, context, effects| {
            task.report(&self.session.to_ref(), percent, note, context, effects)?;
            self.show_progress(tx, task)
        })
    }

    fn show_progress(&self, tx: &Tx<'_>, task: &Task) -> Result<()> {
        let progress = Some(format!("{}%", task.progress));
        sessions::update(tx, self.session.id, |it| it.progress = progress).map(drop)
    }

    /// Hands a task in. What its last review found counts as fixed, until the next says otherwise.
    pub fn finish_task(
        &self,
        id: Option<TaskId>,
        summary: &CleanText,
        items: &[ItemId],
    ) -> Result<Task> {
        let items = &[items, self.share_commits(id)?.as_slice()].concat();
        if self.is_for_host(id)? {
            let (summary, items) = (summary.to_string(), items.clone());
            return self.forward_for_task(BoardRequest::Finish { id, summary, items });
        }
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
        let items = Vec::from_iter(self.share_commits(None)?);
        if self.is_for_host(None::<TaskId>)? {
            let summary = summary.to_string();
            return self
                .forward_for_task(BoardRequest::Finish { id: None, summary, items })
                .map(Some);
        }
        let task = self.with_task(None, |tx, task, context, effects| {
            check_evidence(tx, task, &[])?;
            task.spec.items.extend(items);
            Ok(task.submit(&self.session.to_ref(), summary, context, effects)?)
        })?;
        Ok(Some(task))
    }

    /// In a team, puts what the session has committed for a task on the screen, since a reviewer
    /// in another clone can see nothing else of it.
    fn share_commits(&self, id: Option<TaskId>) -> Result<Option<ItemId>> {
        let (room, history) = (self.room, self.room.repo.here().history());
        if team::find(&room.store)?.is_none() || self.session.is_remote() {
            return Ok(None);
        }
        let mut own = self.own_tasks(&room.store)?;
        own.retain(|task| id.is_none_or(|id| id == task.id) && task.spec.run.is_none());
        let head = room.repo.head(&self.session.checkout).commit;
        let ([task], Some(head)) = (&own[..], head) else { return Ok(None) };
        self.require_committed(task)?;
        let mut starts = Vec::from_iter(task.start.clone());
        if let Some(worktree) = room.worktrees().worktree_of(self.session)? {
            starts.extend(history.moves_of(Some(&worktree.branch))?.pop().map(|first| first.to));
        }
        let starts = history.known_among(&starts)?;
        let patches = (!starts.is_empty()).then(|| history.patches_since(&head, &starts));
        let title = format!("the commits of {}", task.id);
        let patches = patches.transpose()?.filter(|it| !it.is_empty());
        // A screen that is full must not keep the task from being handed in.
        Ok(patches.and_then(|it| self.session.sharing().share_output(&it, &title).ok()))
    }

    /// Refuses once, if only a session on another machine could review work that it cannot see.
    fn require_committed(&self, task: &Task) -> Result<()> {
        let (db, me) = (&self.room.store, self.session);
        let is_alone = self.room.sessions().refresh_live()?.iter().all(|it| it.id == me.id);
        let told = Mark::Told { about: SessionId::PERSON, topic: &format!("commit {}", task.id) };
        if is_alone
            && !me.is_worker()
            && !sessions::remote::live(db)?.is_empty()
            && self.room.recovery().changes()?.iter().any(|change| change.concerns(me))
            && db.write(|tx| marks::set(tx, me.id, told))?
        {
            return Err(Error::new(format!(
                "{} is not handed in: its reviewer is on another machine, and sees only commits",
                task.id
            ))
            .hint(
                "commit with the shell command `huddle commit -m MESSAGE`, and hand it in again",
            ));
        }
        Ok(())
    }

    pub fn give_back_task(&self, id: Option<TaskId>, why: &CleanText) -> Result<Task> {
        if self.is_for_host(id)? {
            return self.forward_for_task(BoardRequest::GiveBack { id, why: why.to_string() });
        }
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
