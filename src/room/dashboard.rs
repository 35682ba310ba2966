//! The whole room at one moment, for a person to look at.

use super::ActiveSession;
use super::claims::Peer;
use super::worktrees::BranchState;
use crate::board::discussion::Discussion;
use crate::board::store;
use crate::board::task::Task;
use crate::context::Item;
use crate::error::Result;
use crate::events::{self, Event, LoggedEvent};
use crate::findings::Finding;
use crate::ids::SessionName;
use crate::landing::{self, Landing};
use crate::notes::{self, Note};
use crate::sessions;
use crate::store::Db;
use crate::sys::time::Timestamp;

const MAX_RECENT: u32 = 50;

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

/// A collision that was prevented.
#[derive(Clone, Debug)]
pub struct Stop {
    pub at: Timestamp,
    pub session: SessionName,
    pub holder: SessionName,
    pub target: String,
}

impl ActiveSession<'_> {
    pub fn dashboard(&self) -> Result<Dashboard> {
        let (room, db) = (self.room, &self.room.store);
        let mut findings = room.radar().unfixed_findings()?;
        findings.retain(|finding| finding.answer.is_none());
        Ok(Dashboard {
            peers: room.claims().peers()?,
            branches: room.worktrees().branches()?,
            stops: events::recent(db, MAX_RECENT as usize, |event| Stop::of(event, db))?,
            notes: notes::recent(db, self.id, MAX_RECENT)?.into_iter().rev().collect(),
            unread: self.sharing().unread_notes()?,
            screen: room.sharing().screen()?.into_iter().rev().collect(),
            findings,
            tasks: room.board().refresh_tasks()?,
            discussions: store::unfinished(db)?,
            landings: landing::recent(db, MAX_RECENT)?,
        })
    }
}

impl Stop {
    fn of(LoggedEvent { at, who, event }: LoggedEvent, db: &Db) -> Option<Self> {
        match event {
            Event::Stopped { target, holder } => Some(Self {
                at,
                session: who,
                holder: sessions::get(db, holder).ok()?.name,
                target,
            }),
            // The dashboard shows what these have left in the room, and not the events themselves.
            Event::Joined
            | Event::Working
            | Event::Idle
            | Event::Woken
            | Event::Ended
            | Event::CheckedIn { .. }
            | Event::Done { .. }
            | Event::Claimed { .. }
            | Event::Released { .. }
            | Event::Lapsed { .. }
            | Event::TookOver { .. }
            | Event::Edited { .. }
            | Event::Saved { .. }
            | Event::Undid { .. }
            | Event::Restored { .. }
            | Event::Reassigned { .. }
            | Event::SentNote { .. }
            | Event::AmendedContract { .. }
            | Event::AddedItem { .. }
            | Event::RemovedItem { .. }
            | Event::Remembered { .. }
            | Event::Forgot { .. }
            | Event::Attached { .. }
            | Event::Detached { .. }
            | Event::Landing { .. }
            | Event::Found { .. }
            | Event::Fixed { .. }
            | Event::Answered { .. }
            | Event::Ignored { .. }
            | Event::RunStarted { .. }
            | Event::RunChanged { .. }
            | Event::LaunchStarted { .. }
            | Event::LaunchEnded { .. }
            | Event::Board(_)
            | Event::LegacyBoard { .. } => None,
        }
    }
}
