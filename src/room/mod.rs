//! The room: one repository's shared state, and every whole operation on it.
//!
//! Each folder is one capability, behind a handle of the same name: `room.board().refresh_tasks()`,
//! `session.guard().before_edit(..)`. The folders are listed from the top down, and none
//! uses one in a group above its own.
//!
//! The room owns each transaction. It reads no environment: it is handed an [`Environment`], and
//! told who is calling.

// These draw on everything below.
pub mod attention;
pub mod costs;
pub mod dashboard;
pub mod evals;
mod handles;
pub mod handoff;
pub mod history;
pub mod maintenance;
pub mod overview;
pub mod runs;
pub mod stops;
pub mod summary;
pub mod team;
pub mod turns;

// These rule on and organise the sessions' work.
pub mod board;
pub mod guard;

// This commits and tests what one session has done.
pub mod session_views;

// These move work about.
pub mod recovery;
pub mod worktrees;

// These keep what the sessions hold, share and have to fix.
pub mod claims;
pub mod radar;
pub mod sharing;

// These know who is here, and what each has done.
mod checkpoints;
mod recorder;
pub mod sessions;

// Every folder uses these.
mod active_session;
mod clean_text;
mod contents;
mod found_worktrees;
mod shared_files;
mod team_calls;
mod watch;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

pub use self::active_session::ActiveSession;
pub use self::clean_text::CleanText;
pub use self::watch::Revision;
use crate::agents::FileEdit;
use crate::contract;
use crate::error::{Error, Result};
use crate::git::{Branch, Case, CommitId, Location, Repo};
use crate::lines::Proposal;
use crate::settings::{ClaimUnit, Environment, Settings};
use crate::store::upkeep::{self, Chore};
use crate::store::{self, Store};
use crate::sys::files;
use crate::sys::time::{LocalTime, Timestamp};

/// How long a command or a Plug call waits for another process's write.
pub const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

pub type Proposals = BTreeMap<Location, Proposal>;

/// One process's connection to a repository's room.
///
/// A hook or a command opens it, acts and exits. A Plug keeps it open, and calls
/// [`Room::refreshed`] before each use. It caches nothing from the database, so any number of
/// processes can have the room open at once. It belongs to one thread.
pub struct Room {
    pub repo: Repo,
    pub environment: Environment,
    pub settings: Settings,
    case: Case,
    /// When a hook must have answered. Slow work stops short of it, and goes on later.
    deadline: Option<Instant>,
    store: Store,
}

impl Room {
    /// Opens the repository's room, making it if this is the first visit. No wait for another
    /// process's write lasts longer than `timeout`.
    pub fn open(repo: Repo, environment: Environment, timeout: Duration) -> Result<Self> {
        let store = Store::open(&store::ROOM, &repo.room_dir(), &environment.clock, timeout)?;
        Ok(Self::with_store(repo, environment, store))
    }

    /// Opens the room of a repository that the person is not working in, and so neither makes nor
    /// upgrades it. `None` if there is none.
    pub fn open_as_it_is(repo: Repo, environment: Environment) -> Result<Option<Self>> {
        let open = || Store::open_as_it_is(&repo.room_dir(), &environment.clock);
        let store = Self::exists(&repo).then(open).transpose()?;
        Ok(store.map(|store| Self::with_store(repo, environment, store)))
    }

    fn with_store(repo: Repo, environment: Environment, store: Store) -> Self {
        let settings = Settings::load(&repo, &environment);
        Self { case: repo.case(), deadline: None, repo, environment, settings, store }
    }

    pub fn with_deadline(self, deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    /// Whether the repository has a room, for those who must not make one.
    pub fn exists(repo: &Repo) -> bool {
        store::ROOM.exists_in(&repo.room_dir())
    }

    /// Reads the settings again. `None` if the database has been replaced, and must be opened anew.
    pub fn refreshed(self) -> Option<Self> {
        let load = || Settings::load(&self.repo, &self.environment);
        let settings = self.store.is_current().then(load)?;
        Some(Self { settings, ..self })
    }

    /// Reads the whole database, and makes sure that it can be written.
    pub fn check(&self) -> Result<()> {
        self.store.check()
    }

    /// For what would otherwise fail half-way, and less clearly, inside an agent's sandbox.
    fn require_writable(&self) -> Result<()> {
        self.store.write(|_| Ok(()))
    }

    pub fn now(&self) -> Timestamp {
        self.store.now()
    }

    pub fn local_time(&self, at: Timestamp) -> Result<LocalTime> {
        self.store.local_time(at)
    }

    /// What a tool call would do to each file, but for those outside the repository.
    pub fn locate(&self, edits: &[FileEdit], cwd: &Path) -> Proposals {
        let mut proposals = Proposals::new();
        for FileEdit { path, proposal } in edits {
            let Some(file) = self.repo.locate(&path.resolve(cwd)) else { continue };
            if !files::is_folder(&file.absolute()) {
                proposals
                    .entry(file)
                    .and_modify(|it| it.follow_with(proposal))
                    .or_insert_with(|| proposal.clone());
            }
        }
        proposals
    }

    /// Whether an automatic claim covers only its session's lines.
    pub fn claims_by_line(&self) -> Result<bool> {
        match self.settings.claims {
            Some(unit) => Ok(unit == ClaimUnit::Lines),
            None => Ok(!upkeep::is_listed(&self.store, Chore::Reconnect)?),
        }
    }

    /// The person has run `connect`, so a room that an earlier version made takes today's defaults.
    pub fn reconnect(&self) -> Result<()> {
        self.store.write(|tx| upkeep::unlist(tx, Chore::Reconnect))
    }

    /// Whether changing a file claims it. Git-ignored files are claimed too, which spares each edit
    /// a run of git: such a claim lapses before anyone can see it or be stopped by it.
    fn claims_by_editing(&self, file: &Location) -> bool {
        file.path.as_str() != contract::FILE_NAME && !self.settings.is_shared(&file.path)
    }

    pub fn require_tip(&self, branch: &Branch) -> Result<CommitId> {
        self.repo.here().history().tip(branch)?.ok_or_else(|| {
            Error::new(format!("the branch `{branch}` no longer exists")).hint(format!(
                "bring it back with `git branch {branch} COMMIT`; or, if work should land on \
                 another, reopen the worktree from that one with `huddle attach`"
            ))
        })
    }
}
