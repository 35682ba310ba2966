//! What a session says of its own work: what it is on, how far it is, and that it is done.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{TASK_WIDTH, Turns};
use crate::board::task::Task;
use crate::claims::{self, Pattern, Target};
use crate::error::{Error, Result};
use crate::events::{self, Event};
use crate::findings::Finding;
use crate::git::{CheckoutId, RepoPath};
use crate::notes::inbox;
use crate::room::CleanText;
use crate::{journal, notices, secrets, sessions};

pub struct DoneOutcome {
    /// What the session still held. Neither list has a git-ignored file.
    pub released: Vec<Target>,
    /// The other files that it changed in this task, such as those that a commit has freed.
    pub also_changed: Vec<Target>,
    pub ignored: Vec<Finding>,
    /// The task on the board that this has handed in.
    pub task: Option<Task>,
}

impl Turns<'_, '_> {
    /// Ends the task: releases everything, and tells the others.
    pub fn done(&self, summary: &str) -> Result<DoneOutcome> {
        self.room.settings.limits.note.check(summary.len(), "the summary", "shorten it")?;
        if inbox::has_call(&self.room.store, self.session.id, notices::handoff::CALLER)? {
            return Err(Error::new("not done yet: the user has just handed you more work")
                .hint("finish that too, and then call huddle_done again"));
        }
        let (summary, ignored) =
            (&secrets::scrub(summary), self.session.radar().require_findings_handled()?);
        let task = self.session.board().finish_own_task(&self.room.sanitize_to_fit(summary))?;
        let (released, also_changed) = self.work_of_task()?;
        self.room.store.write(|tx| {
            sessions::update(tx, self.session.id, |session| {
                (session.task, session.progress) = (None, None);
            })?;
            events::record(tx, self.session.id, &Event::Done { summary: summary.clone() })?;
            inbox::notify_all_but(tx, self.session.id, &notices::finished(self.session, summary))?;
            self.session.claims().release_all(tx, claims::held_by(tx, self.session.id)?)
        })?;
        Ok(DoneOutcome { released, also_changed, ignored, task })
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

    /// What the session holds, and the other files that it has changed in this task.
    fn work_of_task(&self) -> Result<(Vec<Target>, Vec<Target>)> {
        // Listing the peers ends the claims whose work has been committed.
        let own =
            self.room.claims().peers()?.into_iter().filter(|it| it.session.id == self.session.id);
        let mut held: Vec<_> = own.flat_map(|own| own.claims).map(|claim| claim.target).collect();
        let mut changed = self.changed_in_task()?;
        changed.retain(|file| !held.contains(file));
        let ignored = self.git_ignored(held.iter().chain(&changed));
        held.retain(|target| !ignored.contains(target));
        changed.retain(|target| !ignored.contains(target));
        Ok((held, changed))
    }

    /// Leaves out a file that the session put back as it was, or made and deleted again.
    fn changed_in_task(&self) -> Result<Vec<Target>> {
        let (db, session) = (&self.room.store, self.session.id);
        let mut versions = BTreeMap::new();
        for edit in journal::by_session(db, session, events::task_start(db, session)?)? {
            versions.entry((edit.checkout, edit.path)).or_insert((edit.before, None)).1 =
                edit.after;
        }
        versions.retain(|_, (first, last)| first != last);
        Ok(versions.into_keys().map(|(checkout, path)| file_target(checkout, path)).collect())
    }

    /// If git cannot answer, none is taken to be ignored.
    fn git_ignored<'t>(&self, targets: impl Iterator<Item = &'t Target>) -> HashSet<Target> {
        let mut by_checkout: BTreeMap<&CheckoutId, BTreeSet<&RepoPath>> = BTreeMap::new();
        for target in targets {
            if let Target::Paths { checkout, pattern: Pattern::File(path) } = target {
                by_checkout.entry(checkout).or_default().insert(path);
            }
        }
        let mut ignored = HashSet::new();
        for (id, paths) in by_checkout {
            let paths = self.room.repo.checkout(id).and_then(|it| it.ignored(paths).ok());
            ignored.extend(paths.into_iter().flatten().map(|path| file_target(id.clone(), path)));
        }
        ignored
    }
}

fn file_target(checkout: CheckoutId, path: RepoPath) -> Target {
    Target::Paths { checkout, pattern: Pattern::File(path) }
}
