//! The `--json` shapes that several commands share. Every other shape is in its command's file.
//!
//! Scripts depend on these fields and their order. Each is copied from the core by hand, so that a
//! rename there cannot change the output.

use std::borrow::Cow;

use serde::Serialize;

use crate::connect::PlannedChange;
use crate::context::{Format, Item};
use crate::git::{Change, RepoPath};
use crate::ids::SessionName;
use crate::memory::Memory;
use crate::room::recovery::{OwnedChange, Rewrite};
use crate::sys::time::Timestamp;
use crate::text;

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
    also: &'a [SessionName],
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
            also: &owned.also,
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
