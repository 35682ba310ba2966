//! One row of the journal.

use rusqlite::Row;

use super::FileVersion;
use crate::git::{CheckoutId, CommitId, RepoPath};
use crate::ids::SessionId;
use crate::sessions::Session;
use crate::sys::sql::{sql_enum, sql_newtype};
use crate::sys::time::Timestamp;

/// A change to a file, or a content of it that was kept.
///
/// Once written, only an undo, a hand-off or `huddle changes --assign` alters it. It is dropped when
/// the journal is over its limits, unless its work is still uncommitted.
#[derive(Clone, Debug)]
pub struct Edit {
    pub id: EditId,
    pub session: SessionId,
    /// Everyone who may have made it, if that is unsure. `session` is then only the first of them.
    pub suspects: Vec<SessionId>,
    pub kind: EditKind,
    pub source: EditSource,
    pub checkout: CheckoutId,
    pub path: RepoPath,
    pub before: Option<FileVersion>,
    pub after: Option<FileVersion>,
    /// All the files of one operation have the same time.
    pub at: Timestamp,
    /// The commit that was checked out then.
    pub head: Option<CommitId>,
    pub(super) undone_by: Option<EditId>,
}

/// Later edits have greater ids, whatever the clock does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EditId(i64);
sql_newtype!(EditId: rowid);

impl EditId {
    /// Comes after every edit that there is.
    pub(super) const NONE_YET: Self = Self(i64::MAX);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditKind {
    /// The session changed the file, which makes the file its own.
    Edit,
    /// The session's command or commit hook changed a file that another holds, and it stays the other's.
    Noticed,
    Undo,
    Restore,
    /// No change: this is content that the session's command did away with, or for the person,
    /// content that an undo or a restore was about to replace.
    Saved,
    /// No change: a checkpoint found this content, which no session wrote.
    Seen,
    /// No change yet: Huddle is about to write this. Once it has, the row gets its real kind.
    Planned,
}
sql_enum!(EditKind {
    Edit = "edit",
    Noticed = "noticed",
    Undo = "undo",
    Restore = "restore",
    Saved = "saved",
    Seen = "seen",
    Planned = "planned",
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditSource {
    /// An agent's edit tool, or Huddle itself.
    Tool,
    /// A shell command, or whatever else a checkpoint has found.
    Command,
}
sql_enum!(EditSource { Tool = "tool", Command = "command" });

/// Who is changing files, how, and from when. The fields are those of an [`Edit`].
#[derive(Clone, Debug)]
pub struct Operation {
    pub session: SessionId,
    pub suspects: Vec<SessionId>,
    pub kind: EditKind,
    pub source: EditSource,
    pub at: Timestamp,
    pub head: Option<CommitId>,
}

/// Why Huddle itself changes files.
#[derive(Clone, Copy)]
pub enum RewriteReason<'a> {
    /// Takes back this session's edits.
    Undo(&'a Session),
    Restore,
    /// Brings in work that the session did elsewhere.
    Adopt,
    /// Brings in what commit hooks have changed in the session's work, which was on this commit.
    CommitHooks(Option<&'a CommitId>),
}

impl Edit {
    pub fn is_by_command(&self) -> bool {
        self.source == EditSource::Command
    }

    pub fn changes_mode(&self) -> bool {
        self.before.zip(self.after).is_some_and(|(before, after)| before.mode != after.mode)
    }

    pub(super) fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let suspects = row.get_ref("suspects")?.as_str_or_null()?;
        Ok(Self {
            id: row.get("id")?,
            session: row.get("session")?,
            suspects: suspects.and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default(),
            kind: row.get("kind")?,
            source: row.get("source")?,
            checkout: row.get("checkout")?,
            path: row.get("path")?,
            before: FileVersion::from_columns(row, "before_mode", "before_digest")?,
            after: FileVersion::from_columns(row, "after_mode", "after_digest")?,
            at: row.get("at")?,
            head: row.get("head")?,
            undone_by: row.get("undone_by")?,
        })
    }
}

impl EditKind {
    pub fn is_change(self) -> bool {
        !matches!(self, Self::Saved | Self::Seen | Self::Planned)
    }
}

impl Operation {
    pub fn new(session: SessionId, kind: EditKind, at: Timestamp, head: Option<CommitId>) -> Self {
        Self { session, suspects: Vec::new(), kind, source: EditSource::Tool, at, head }
    }
}
