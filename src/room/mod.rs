//! The room: one repository's shared state, and every whole operation on it.
//!
//! The room owns each transaction. Whatever is slow, such as asking git or reading files, it does
//! before it takes the write lock.

mod advancing;
mod amending;
mod attaching;
mod branches;
mod caretaking;
mod changes;
mod claiming;
mod commanding;
mod contest;
mod dashboard;
mod decision;
mod delivering;
mod detaching;
mod discussing;
mod editing;
mod git_guard;
mod landing;
mod lapsing;
mod messaging;
mod metering;
mod news;
mod notices;
mod overview;
mod pairing;
mod planning;
mod presence;
mod queueing;
mod remembering;
mod restoring;
mod reviewing;
mod rewriting;
mod saving;
mod screen;
mod seating;
mod sweeping;
mod tasking;
mod teamwork;
mod trying;
mod turns;
mod undoing;
mod waiting;
mod waking;
mod watching;

use std::time::Duration;

pub use self::attaching::{Attached, Placing, require_attachable};
pub use self::branches::{BranchState, Stray};
pub use self::caretaking::start_caretaker;
pub use self::changes::{Committed, OwnedChange};
pub use self::claiming::{ClaimRequest, Claiming};
pub use self::commanding::ShellCall;
pub use self::contest::Blocker;
pub use self::dashboard::Dashboard;
pub use self::decision::{Decision, Gate, Objection, Threat, Unsaved};
pub use self::landing::{LandRequest, Landed, Progress, Verify};
pub use self::messaging::{Draft, Sent};
pub use self::overview::{Overview, Peer};
pub use self::planning::{Dossier, require_goal};
pub use self::presence::Channel;
pub use self::remembering::{Decided, Recall};
pub use self::restoring::Kept;
pub use self::rewriting::{Purpose, Rewrite, restage};
pub use self::screen::{Added, Shown};
pub use self::tasking::Taking;
pub use self::trying::{Baseline, Work};
pub use self::waiting::Waited;
pub use self::waking::Arrival;
use crate::error::Result;
use crate::git::{Case, Location, Repo};
use crate::journal::{Ownership, Snapshot};
use crate::sessions::{self, Session, SessionId};
use crate::settings::Settings;
use crate::store::{self, Store};

/// How long a command or a Plug call waits for another process's write.
pub const PATIENCE: Duration = Duration::from_secs(5);

pub struct Room {
    pub repo: Repo,
    pub settings: Settings,
    case: Case,
    store: Store,
}

/// A session in the room, and what it can do there.
pub struct Member<'a> {
    pub room: &'a Room,
    pub session: Session,
    /// Whether one of the session's subagents is the one acting.
    is_subagent: bool,
}

impl Room {
    /// Opens the repository's room, making it if this is the first visit.
    pub fn open(repo: Repo, patience: Duration) -> Result<Self> {
        let store = Store::open(&repo.room_dir(), patience)?;
        Ok(Self { settings: Settings::load(&repo), case: repo.case(), repo, store })
    }

    /// Brings a room that has been kept open up to date, unless it must be opened anew.
    pub fn refreshed(self) -> Option<Self> {
        self.store.is_current().then(|| Self { settings: Settings::load(&self.repo), ..self })
    }

    pub fn check(&self) -> Result<()> {
        self.store.check()
    }

    /// Whether the repository has a room, for those who must not make one.
    pub fn exists(repo: &Repo) -> bool {
        repo.room_dir().join(store::FILE_NAME).exists()
    }

    pub fn snapshot(&self, file: &Location) -> Result<Snapshot> {
        Snapshot::take(file, self.settings.limits.journal_file)
    }

    fn ownership(&self) -> Ownership<'_> {
        Ownership {
            db: &self.store,
            repo: &self.repo,
            file_limit: self.settings.limits.journal_file,
        }
    }

    pub fn person(&self) -> Result<Member<'_>> {
        let mut session = sessions::get(&self.store, SessionId::PERSON)?;
        session.checkout = self.repo.here().id.clone();
        Ok(Member { room: self, session, is_subagent: false })
    }
}

impl Member<'_> {
    fn id(&self) -> SessionId {
        self.session.id
    }

    fn store(&self) -> &Store {
        &self.room.store
    }
}
