//! Pending edits: announced by the hook before a tool, and not yet seen to have run.

use rusqlite::{Row, params};

use super::{Edit, EditId, EditKind, EditSource, FileVersion, Operation};
use crate::error::Result;
use crate::git::{CheckoutId, CommitId, Location, RepoPath};
use crate::ids::{CallId, SessionId};
use crate::lines::Proposal;
use crate::store::{Db, Tx};
use crate::sys::sql::sql_enum;
use crate::sys::time::Timestamp;

/// A larger one would hold the write lock for too long, and is kept as unknown.
const MAX_PROPOSAL_BYTES: usize = 256 << 10;

pub struct PendingEdit {
    pub id: i64,
    pub session: SessionId,
    pub call: CallId,
    pub checkout: CheckoutId,
    pub path: RepoPath,
    pub source: EditSource,
    pub approval: EditApproval,
    pub proposal: Proposal,
    /// Whether another session has been in the file at the same time.
    pub is_shared: bool,
    before: Option<FileVersion>,
    pub last_edit: EditId,
    pub at: Timestamp,
    head: Option<CommitId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditApproval {
    /// Huddle had no objection.
    Cleared,
    /// Another session holds the file, and the person is being asked.
    Asked,
}
sql_enum!(EditApproval { Cleared = "cleared", Asked = "asked" });

/// What the agent has said of the tool call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolOutcome {
    Ran,
    /// It may have run, failed or been refused.
    Unknown,
}

pub struct NewPendingEdit<'a> {
    pub session: SessionId,
    pub call: &'a CallId,
    pub file: &'a Location,
    pub source: EditSource,
    pub approval: EditApproval,
    pub proposal: &'a Proposal,
    /// Its content must be stored by then.
    pub before: Option<FileVersion>,
    pub head: Option<&'a CommitId>,
}

pub fn begin(tx: &Tx<'_>, pending: &NewPendingEdit<'_>) -> Result<()> {
    let NewPendingEdit { session, call, file, source, approval, proposal, before, head } = pending;
    let is_kept = **proposal != Proposal::Unknown && proposal.size() <= MAX_PROPOSAL_BYTES;
    let proposal = is_kept.then(|| serde_json::to_string(proposal)).transpose()?;
    let (mode, digest) = FileVersion::into_columns(*before);
    tx.execute(
        "INSERT INTO flights (session, call, checkout, path, source, clearance, before_mode,
         before_digest, at, head, proposal, last_edit)
         SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, coalesce(max(id), 0) FROM edits",
        params![
            session,
            call,
            file.checkout.id,
            file.path,
            source,
            approval,
            mode,
            digest,
            tx.now,
            head,
            proposal
        ],
    )?;
    Ok(())
}

pub fn mark_shared(tx: &Tx<'_>, file: &Location) -> Result<()> {
    let sql = "UPDATE flights SET is_shared = 1 WHERE checkout = ? AND path = ?";
    tx.execute(sql, params![file.checkout.id, file.path]).map(drop)
}

pub fn of(db: &Db, session: SessionId) -> Result<Vec<PendingEdit>> {
    db.rows("SELECT * FROM flights WHERE session = ? ORDER BY id", [session], PendingEdit::from_row)
}

pub fn on(db: &Db, file: &Location) -> Result<Vec<PendingEdit>> {
    db.rows(
        "SELECT * FROM flights WHERE checkout = ? AND path = ?",
        params![file.checkout.id, file.path],
        PendingEdit::from_row,
    )
}

pub fn in_checkout(db: &Db, checkout: &CheckoutId) -> Result<Vec<PendingEdit>> {
    db.rows(
        "SELECT * FROM flights WHERE checkout = ? ORDER BY id",
        [checkout],
        PendingEdit::from_row,
    )
}

impl PendingEdit {
    /// What the file held before this edit, given the journal's last row on it.
    pub fn before(&self, last: Option<&Edit>) -> Option<FileVersion> {
        last.filter(|edit| edit.id > self.last_edit).map_or(self.before, |edit| edit.after)
    }

    pub fn operation(&self) -> Operation {
        Operation {
            source: self.source,
            ..Operation::new(self.session, EditKind::Edit, self.at, self.head.clone())
        }
    }

    pub fn is_for(&self, file: &Location) -> bool {
        self.checkout == file.checkout.id && self.path == file.path
    }

    /// The session whose pending edit may have written the file's present content.
    pub(super) fn author_of(&self, now: Option<FileVersion>) -> Option<SessionId> {
        (self.approval == EditApproval::Cleared && self.before != now).then_some(self.session)
    }

    /// Ends the edit, and journals it if it changed the file.
    pub fn finish(
        &self,
        tx: &Tx<'_>,
        file: &Location,
        now: Option<FileVersion>,
        outcome: ToolOutcome,
    ) -> Result<()> {
        if !self.cancel(tx)? {
            return Ok(());
        }
        let before = self.before(super::latest(tx, file)?.as_ref());
        // Unless the agent says that the tool ran, a change may be the other session's doing.
        let is_doubtful = outcome == ToolOutcome::Unknown
            && (self.approval == EditApproval::Asked || before != self.before);
        if before != now && !is_doubtful {
            super::record(tx, &self.operation(), file, before, now)?;
        }
        Ok(())
    }

    /// Ends the edit with no record. Says whether it was still pending.
    pub fn cancel(&self, tx: &Tx<'_>) -> Result<bool> {
        Ok(tx.execute("DELETE FROM flights WHERE id = ?", [self.id])? > 0)
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let proposal = row.get_ref("proposal")?.as_str_or_null()?;
        Ok(Self {
            proposal: proposal.and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default(),
            is_shared: row.get("is_shared")?,
            id: row.get("id")?,
            session: row.get("session")?,
            call: row.get("call")?,
            checkout: row.get("checkout")?,
            path: row.get("path")?,
            source: row.get("source")?,
            approval: row.get("clearance")?,
            before: FileVersion::from_columns(row, "before_mode", "before_digest")?,
            last_edit: row.get("last_edit")?,
            at: row.get("at")?,
            head: row.get("head")?,
        })
    }
}
