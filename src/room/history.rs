//! A stretch of the event log, and the things that its events name.

use std::collections::BTreeSet;

use super::Room;
use super::stops::Stop;
use crate::context::{self, Item};
use crate::contract::{self, ContractVersion};
use crate::error::Result;
use crate::events::{self, Event, LoggedEvent};
use crate::findings::{self, Finding};
use crate::git::{CommitId, Repo, RepoPath};
use crate::ids::{FindingId, ItemId, NoteId, SessionId, SessionName};
use crate::notes::{self, Note};
use crate::sessions;
use crate::store::Db;
use crate::sys::time::{LocalTime, Timestamp};

/// Of a longer stretch, only the newest are read.
const MAX_EVENTS: usize = 50_000;
/// As many ids as fit on any system's command line.
const MAX_SUBJECTS: usize = 400;

/// Each lookup gives `None` for something that has since been removed.
pub struct EventHistory<'a> {
    /// Oldest first, without the edits of git-ignored files.
    pub events: Vec<LoggedEvent>,
    /// Of the latest commits that they name.
    subjects: Vec<(CommitId, String)>,
    pub end: Timestamp,
    db: &'a Db,
    repo: &'a Repo,
}

impl Room {
    pub fn refresh_history(&self, start: Timestamp) -> Result<EventHistory<'_>> {
        self.board().apply_timeouts()?;
        let mut events = events::since(&self.store, start, MAX_EVENTS)?;
        // A teammate's are logged when they arrive, with the time at which they happened.
        events.sort_by_key(|event| event.at);
        let edited: BTreeSet<_> = events.iter().filter_map(edited_file).collect();
        // An event names no checkout, so this one's rules stand for all.
        let ignored = self.repo.here().ignored(edited)?;
        events.retain(|event| edited_file(event).is_none_or(|path| !ignored.contains(path)));
        let commits = events.iter().rev().filter_map(|logged| match &logged.event {
            Event::Committed { commit } => Some(commit),
            _ => None,
        });
        let subjects = self.repo.here().history().subjects_of(commits.take(MAX_SUBJECTS))?;
        Ok(EventHistory { events, subjects, end: self.now(), db: &self.store, repo: &self.repo })
    }
}

fn edited_file(logged: &LoggedEvent) -> Option<&RepoPath> {
    match &logged.event {
        Event::Edited { path } => Some(path),
        _ => None,
    }
}

impl EventHistory<'_> {
    /// What this checkout's branch has gained in the stretch, oldest first, with each subject.
    pub fn commits(&self) -> Result<Vec<(CommitId, String)>> {
        let start = self.events.first().map_or(self.end, |first| first.at);
        self.repo.here().history().subjects_since(start)
    }

    pub fn subject(&self, commit: &CommitId) -> Option<&str> {
        self.subjects.iter().find(|(id, _)| id == commit).map(|(_, subject)| subject.as_str())
    }

    pub fn local_time(&self, at: Timestamp) -> Result<LocalTime> {
        self.db.local_time(at)
    }

    pub fn session_name(&self, id: SessionId) -> Option<SessionName> {
        sessions::get(self.db, id).ok().map(|session| session.name)
    }

    /// The call that these events, which [share a stop](LoggedEvent::is_same_stop), tell of.
    pub fn stop(&self, events: &[LoggedEvent]) -> Option<Stop> {
        Stop::of(events, self.db)
    }

    pub fn note(&self, id: NoteId) -> Option<Note> {
        notes::require(self.db, id).ok()
    }

    pub fn contract(&self, version: u32) -> Option<ContractVersion> {
        contract::require(self.db, version).ok()
    }

    pub fn item(&self, id: ItemId) -> Option<Item> {
        context::require(self.db, id).ok()
    }

    pub fn finding(&self, id: FindingId) -> Option<Finding> {
        findings::require(self.db, id).ok()
    }
}
