//! What a session says of its own work: what it is on, how far it is, and that it is done.

use super::{TASK_WIDTH, Turns};
use crate::board::task::Task;
use crate::claims::{self, Claim};
use crate::error::Result;
use crate::events::{self, Event};
use crate::findings::Finding;
use crate::notes::inbox;
use crate::room::CleanText;
use crate::sessions::{self, Session};
use crate::{notices, secrets};

pub struct DoneOutcome {
    pub released: Vec<(Session, Claim)>,
    pub ignored: Vec<Finding>,
    /// The task on the board that this has handed in.
    pub task: Option<Task>,
}

impl Turns<'_, '_> {
    /// Ends the task: releases everything, and tells the others.
    pub fn done(&self, summary: &str) -> Result<DoneOutcome> {
        self.room.settings.limits.note.check(summary.len(), "the summary", "shorten it")?;
        let (summary, ignored) =
            (&secrets::scrub(summary), self.session.radar().require_findings_handled()?);
        let task = self.session.board().finish_own_task(&self.room.sanitize_to_fit(summary))?;
        self.room.store.write(|tx| {
            sessions::update(tx, self.session.id, |session| {
                (session.task, session.progress) = (None, None);
            })?;
            events::record(tx, self.session.id, &Event::Done { summary: summary.clone() })?;
            inbox::notify_all_but(tx, self.session.id, &notices::finished(self.session, summary))?;
            Ok(DoneOutcome {
                released: self
                    .session
                    .claims()
                    .release_all(tx, claims::held_by(tx, self.session.id)?)?,
                ignored,
                task,
            })
        })
    }

    /// Says what the session is on. What is not given stays as it was.
    pub fn check_in(&mut self, task: Option<&str>, progress: Option<&str>) -> Result<()> {
        let [task, progress] = [task, progress].map(|words| secrets::headline(words?, TASK_WIDTH));
        if task.is_none() && progress.is_none() {
            return Ok(());
        }
        self.session.inner = self.room.store.write(|tx| {
            let event = Event::CheckedIn { task: task.clone(), progress: progress.clone() };
            events::record(tx, self.session.id, &event)?;
            sessions::update(tx, self.session.id, |session| {
                if task.is_some() && task != session.task {
                    (session.task, session.progress) = (task, None);
                }
                session.progress = progress.or(session.progress.take());
            })
        })?;
        let percent = self
            .session
            .progress
            .as_deref()
            .and_then(|it| it.split_once('%')?.0.trim().parse().ok());
        if let [task] = &self.session.board().own_tasks(&self.room.store)?[..]
            && percent.is_some_and(|now| now != task.progress)
        {
            self.session.board().report_progress(Some(task.id), percent, &CleanText::default())?;
        }
        Ok(())
    }
}
