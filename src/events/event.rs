//! Everything that the log can hold.

use serde::{Deserialize, Serialize};

use super::{BoardEvent, HostVerdict, LandingStage, LaunchOutcome, LegacyKind, RunPhase};
use crate::git::{Branch, CommitId, RepoPath};
use crate::ids::{
    FindingId, ItemId, LaunchId, MemoryId, NoteId, RunId, SessionId, TaskId, WorktreeName,
};

/// One change to the room. Its time and its doer are stored beside it.
///
/// It is written once, never changed, and deleted when it is older than the history's limit. It
/// holds ids and facts, and whoever shows it finds the words. What an id names may be gone by then.
///
/// It is stored as JSON, so every name here is part of the room's format: add variants and
/// optional fields freely, but rename and remove nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Event {
    // Sessions.
    Joined,
    Working,
    Idle,
    Woken,
    /// It has called `huddle_wait`, and what it wants is not there yet.
    WaitBegan,
    WaitEnded,
    /// It has stopped for the person.
    NeedBegan,
    NeedEnded,
    Ended,
    CheckedIn {
        task: Option<String>,
        progress: Option<String>,
    },
    Done {
        summary: String,
    },
    /// The person has given one session's task and work to another.
    HandedOver {
        from: SessionId,
        to: SessionId,
    },

    // Claims. A target is as it is shown, such as `src/**` or `port:3000`.
    Claimed {
        target: String,
        explicit: bool,
    },
    Released {
        target: String,
        holder: SessionId,
    },
    Lapsed {
        target: String,
    },
    TookOver {
        target: String,
        holder: SessionId,
    },
    Stopped {
        target: String,
        holder: SessionId,
    },

    // The journal.
    Edited {
        path: RepoPath,
    },
    Saved {
        path: RepoPath,
    },
    Undid {
        path: RepoPath,
    },
    Restored {
        path: RepoPath,
    },
    Committed {
        commit: CommitId,
    },
    /// A file's uncommitted work was given to another session.
    Reassigned {
        path: RepoPath,
        to: SessionId,
    },

    // What sessions share.
    SentNote {
        note: NoteId,
    },
    AmendedContract {
        version: u32,
    },
    AddedItem {
        item: ItemId,
    },
    RemovedItem {
        item: ItemId,
    },
    Remembered {
        memory: MemoryId,
        replaces: Option<MemoryId>,
    },
    Forgot {
        memory: MemoryId,
    },

    // Worktrees.
    Attached {
        worktree: WorktreeName,
    },
    Detached {
        worktree: WorktreeName,
    },
    Landing {
        worktree: WorktreeName,
        target: Branch,
        stage: LandingStage,
        commit: Option<CommitId>,
        problem: Option<String>,
    },

    Verdict {
        worktree: WorktreeName,
        tip: CommitId,
        outcome: HostVerdict,
    },

    // Findings.
    Found {
        finding: FindingId,
    },
    Fixed {
        finding: FindingId,
    },
    Answered {
        finding: FindingId,
    },
    Ignored {
        finding: FindingId,
    },

    // Runs and their launches.
    RunStarted {
        run: RunId,
        phase: RunPhase,
    },
    /// Its phase, its workers, its council or its options have changed.
    RunChanged {
        run: RunId,
        phase: RunPhase,
    },
    LaunchStarted {
        launch: LaunchId,
        run: RunId,
        task: Option<TaskId>,
    },
    /// It has ended, or the tests have since judged its work.
    LaunchEnded {
        launch: LaunchId,
        outcome: LaunchOutcome,
    },

    // Tasks and discussions.
    Board(BoardEvent),
    /// The board has something to tell this session, a teammate's: a `BoardNotice`, as JSON.
    Notified {
        notice: String,
    },
    /// How schemas 3 and 4 logged the board: as a sentence. It can be read, but not written.
    #[serde(rename = "team", skip_serializing)]
    LegacyBoard {
        #[serde(rename = "deed")]
        kind: LegacyKind,
        text: String,
    },
}
