//! The `--json` shapes that several commands share. Every other shape is in its command's file.
//!
//! Scripts depend on these fields and their order. Each is copied from the core by hand, so that a
//! rename there cannot change the output.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::agents::headless::Tokens;
use crate::board::task::{Task, TaskStatus};
use crate::connect::PlannedChange;
use crate::context::{Format, Item};
use crate::git::{Change, CommitId, RepoPath};
use crate::ids::SessionName;
use crate::lines::LineRanges;
use crate::memory::Memory;
use crate::room::recovery::{OwnedChange, Rewrite};
use crate::sys::time::Timestamp;
use crate::text;
use crate::usage::{CostSummary, LaunchOutcome};

/// An item on the screen.
#[derive(Serialize)]
pub struct ItemJson<'a> {
    id: String,
    title: &'a str,
    r#type: &'static str,
    lines: u32,
    bytes: u32,
    added_by: &'a SessionName,
    added_at: Timestamp,
}

impl<'a> From<&'a Item> for ItemJson<'a> {
    fn from(item: &'a Item) -> Self {
        Self {
            id: item.id.to_string(),
            title: &item.title,
            r#type: item.format.map_or("text/plain", Format::media_type),
            lines: item.lines,
            bytes: item.bytes,
            added_by: &item.added_by,
            added_at: item.added_at,
        }
    }
}

/// A decision or a lesson.
#[derive(Serialize)]
pub struct MemoryJson<'a> {
    id: String,
    decision: &'a str,
    why: Option<&'a str>,
    paths: Vec<String>,
    author: &'a SessionName,
    at: Timestamp,
    superseded_by: Option<String>,
}

impl<'a> From<&'a Memory> for MemoryJson<'a> {
    fn from(memory: &'a Memory) -> Self {
        Self {
            id: memory.id.to_string(),
            decision: &memory.decision,
            why: memory.why.as_deref(),
            paths: memory.paths.iter().map(ToString::to_string).collect(),
            author: &memory.author,
            at: memory.at,
            superseded_by: memory.superseded_by.map(|id| id.to_string()),
        }
    }
}

/// An uncommitted file.
#[derive(Serialize)]
pub struct ChangedFileJson<'a> {
    path: &'a RepoPath,
    checkout: Cow<'a, str>,
    pub status: &'static str,
    pub also: Vec<&'a SessionName>,
    by_command: bool,
    unsure: bool,
    /// The others whose it may be, if it is unsure.
    or_else: &'a [SessionName],
    /// By author, if it has several: the first and last line of each stretch.
    lines: BTreeMap<&'a SessionName, &'a LineRanges>,
}

impl<'a> From<&'a OwnedChange> for ChangedFileJson<'a> {
    fn from(owned: &'a OwnedChange) -> Self {
        let Change { file, is_new, .. } = &owned.change;
        let status = if file.absolute().symlink_metadata().is_err() {
            "deleted"
        } else if *is_new {
            "new"
        } else {
            "modified"
        };
        Self {
            path: &file.path,
            checkout: file.checkout.root.to_string_lossy(),
            status,
            also: owned.also.iter().collect(),
            by_command: owned.is_by_command,
            unsure: !owned.or_else.is_empty(),
            or_else: &owned.or_else,
            lines: owned.lines.iter().map(|(author, lines)| (&author.name, lines)).collect(),
        }
    }
}

/// What `undo` or `restore` does to a file.
#[derive(Serialize)]
pub struct RewriteJson<'a> {
    pub path: &'a RepoPath,
    pub action: &'static str,
    pub diff: String,
}

impl<'a> From<&'a Rewrite> for RewriteJson<'a> {
    fn from(rewrite: &'a Rewrite) -> Self {
        let action = match (rewrite.from.version, rewrite.to.version) {
            (None, _) => "create",
            (_, None) => "delete",
            _ => "change",
        };
        let diff = text::diff_bytes(rewrite.from.bytes(), rewrite.to.bytes());
        Self { path: &rewrite.file.path, action, diff }
    }
}

/// What `connect` or `disconnect` does to a config file.
#[derive(Serialize)]
pub struct ConfigChangeJson<'a> {
    path: Cow<'a, str>,
    action: &'static str,
    diff: String,
}

impl<'a> From<&'a PlannedChange> for ConfigChangeJson<'a> {
    fn from(change: &'a PlannedChange) -> Self {
        let action = match (&change.before, &change.after) {
            (None, _) => "create",
            (_, None) => "delete",
            _ => "edit",
        };
        Self { path: change.path.to_string_lossy(), action, diff: change.diff() }
    }
}

/// A task on the board.
#[derive(Serialize)]
pub struct TaskJson<'a> {
    id: String,
    goal: &'a str,
    state: &'static str,
    ready: bool,
    owner: Option<&'a SessionName>,
    progress: u8,
    role: Option<&'a str>,
    idea: Option<&'a SessionName>,
    files: &'a [String],
    after: Vec<String>,
    items: Vec<String>,
    run: Option<String>,
    attempts_failed: u8,
    commit: Option<&'a CommitId>,
    rounds: u8,
    reviewer: Option<&'a SessionName>,
    approved_by: Option<&'a SessionName>,
    shallow: bool,
    notes: Vec<TaskNoteJson<'a>>,
}

#[derive(Serialize)]
struct TaskNoteJson<'a> {
    by: &'a SessionName,
    text: &'a str,
}

impl<'a> From<&'a Task> for TaskJson<'a> {
    fn from(task: &'a Task) -> Self {
        let spec = &task.spec;
        let state = match task.status() {
            TaskStatus::Open => "open",
            TaskStatus::Taken => "taken",
            TaskStatus::InReview => "in_review",
            TaskStatus::Landing => "landing",
            TaskStatus::Done => "done",
            TaskStatus::Stuck => "stuck",
            TaskStatus::Dropped => "dropped",
        };
        let notes = task.notes.iter().map(|(by, text)| TaskNoteJson { by: &by.name, text });
        Self {
            id: task.id.to_string(),
            goal: &spec.goal,
            state,
            ready: task.is_ready(),
            owner: task.owner().map(|owner| &owner.name),
            progress: task.progress,
            role: spec.role.as_deref(),
            idea: spec.idea.as_ref().map(|author| &author.name),
            files: &spec.files,
            after: spec.after.iter().map(ToString::to_string).collect(),
            items: spec.items.iter().map(ToString::to_string).collect(),
            run: spec.run.map(|id| id.to_string()),
            attempts_failed: task.delivery.failed_attempts,
            commit: task.delivery.commit.as_ref(),
            rounds: task.rounds,
            reviewer: task.request().map(|request| &request.reviewer.name),
            approved_by: task.approval.as_ref().map(|approval| &approval.by.name),
            shallow: task.approval.as_ref().is_some_and(|approval| approval.is_shallow),
            notes: notes.collect(),
        }
    }
}

/// The totals of some launches. `cost` is in US dollars.
#[derive(Serialize)]
pub struct CostJson {
    launches: usize,
    tokens: TokensJson,
    seconds: u64,
    cost: Option<f64>,
    estimated: usize,
    unknown: usize,
}

impl From<&CostSummary> for CostJson {
    fn from(summary: &CostSummary) -> Self {
        let CostSummary { launches, tokens, seconds, cost, estimated, unknown } = *summary;
        let cost = cost.map(|dollars| dollars.0);
        Self { launches, tokens: tokens.into(), seconds, cost, estimated, unknown }
    }
}

#[derive(Serialize)]
pub struct TokensJson {
    input: i64,
    cache_read: i64,
    cache_write: i64,
    output: i64,
}

impl From<Tokens> for TokensJson {
    fn from(Tokens { input, cache_read, cache_write, output }: Tokens) -> Self {
        Self { input, cache_read, cache_write, output }
    }
}

/// The value of a launch's `outcome` field.
pub fn launch_outcome(outcome: LaunchOutcome) -> &'static str {
    match outcome {
        LaunchOutcome::Running => "running",
        LaunchOutcome::Finished => "finished",
        LaunchOutcome::Passed => "passed",
        LaunchOutcome::Failed => "failed",
        LaunchOutcome::Crashed => "crashed",
        LaunchOutcome::Hung => "hung",
        LaunchOutcome::SignedOut => "signed_out",
        LaunchOutcome::RateLimited => "rate_limited",
        LaunchOutcome::OverBudget => "over_budget",
        LaunchOutcome::Stopped => "stopped",
    }
}
