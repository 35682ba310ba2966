//! The whole room at one moment, for a person to look at.

use std::collections::BTreeMap;

use super::claims::Peer;
use super::history::EventHistory;
use super::stops::Stop;
use super::worktrees::BranchState;
use super::{ActiveSession, Room};
use crate::board::discussion::Discussion;
use crate::board::store;
use crate::board::task::Task;
use crate::context::Item;
use crate::error::Result;
use crate::events;
use crate::findings::Finding;
use crate::ids::SessionName;
use crate::landing::{self, Landing};
use crate::notes::inbox::{self, News};
use crate::notes::{self, Note};
use crate::sessions::{self, Session, SessionState};
use crate::sys::time::Timestamp;

const MAX_RECENT: u32 = 50;
const MAX_RECENT_EVENTS: usize = 600;

/// Its histories are newest first.
#[derive(Default)]
pub struct Dashboard {
    pub peers: Vec<Peer>,
    pub branches: Vec<BranchState>,
    pub stops: Vec<Stop>,
    pub notes: Vec<Note>,
    /// How many notes are waiting for the viewer.
    pub unread: u32,
    pub screen: Vec<Item>,
    /// The open ones.
    pub findings: Vec<Finding>,
    pub landings: Vec<Landing>,
    /// These two are oldest first.
    pub tasks: Vec<Task>,
    pub discussions: Vec<Discussion>,
}

impl ActiveSession<'_> {
    pub fn dashboard(&self) -> Result<Dashboard> {
        let (room, db) = (self.room, &self.room.store);
        let mut findings = room.radar().unfixed_findings()?;
        findings.retain(|finding| finding.answer.is_none());
        Ok(Dashboard {
            peers: room.claims().peers()?,
            branches: room.worktrees().branches()?,
            stops: Stop::recent(db, MAX_RECENT as usize)?,
            notes: notes::recent(db, self.id, MAX_RECENT)?.into_iter().rev().collect(),
            unread: self.sharing().unread_notes()?,
            screen: room.sharing().screen()?.into_iter().rev().collect(),
            findings,
            tasks: room.board().refresh_tasks()?,
            discussions: store::unfinished(db)?,
            landings: landing::recent(db, MAX_RECENT)?,
        })
    }

    /// Marks the notes that were written to this viewer as read: all, or one sender's. Gives how many.
    pub fn mark_notes_read(&self, sender: Option<&SessionName>) -> Result<usize> {
        let is_meant =
            |note: &Note| note.recipient.is_some() && sender.is_none_or(|it| *it == note.sender);
        self.room.store.write(|tx| {
            let mut queued = inbox::queued(tx, self.id)?;
            queued.retain(|it| matches!(&it.news, News::Note(note) if is_meant(note)));
            queued.iter().try_for_each(|it| inbox::hand_over(tx, it).map(drop))?;
            Ok(queued.len())
        })
    }
}

/// Somebody with uncommitted work, who may have ended.
pub struct WorkAuthor {
    pub session: Session,
    pub files: usize,
}

impl WorkAuthor {
    pub fn has_left(&self) -> bool {
        self.session.state == SessionState::Ended && !self.session.is_person()
    }
}

impl Room {
    /// The end of the event log, however old that is.
    pub fn refresh_recent_history(&self) -> Result<EventHistory<'_>> {
        let recent = events::since(&self.store, Timestamp::default(), MAX_RECENT_EVENTS)?;
        self.refresh_history(recent.first().map(|oldest| oldest.at).unwrap_or_default())
    }

    /// In order of name.
    pub fn refresh_work_authors(&self) -> Result<Vec<WorkAuthor>> {
        let mut files = BTreeMap::new();
        for change in self.recovery().changes()? {
            for name in change.also.into_iter().chain([change.owner.name]) {
                *files.entry(name).or_default() += 1;
            }
        }
        let mut authors = Vec::new();
        for (name, files) in files {
            let session = sessions::named(&self.store, name.as_str())?;
            authors.extend(session.map(|session| WorkAuthor { session, files }));
        }
        Ok(authors)
    }
}
