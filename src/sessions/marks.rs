//! Small facts about a session that make something happen only once.

use rusqlite::params;

use crate::error::Result;
use crate::git::{CheckoutId, CommitId};
use crate::ids::{CallId, SessionId};
use crate::store::{Db, Tx};

#[derive(Clone, Copy)]
pub enum Mark<'a> {
    /// It has been told something about another session.
    Told {
        about: SessionId,
        topic: &'a str,
    },
    /// It was stopped from doing this for an idle session's sake, so a repeat passes.
    Stopped {
        by: SessionId,
        doing: &'a str,
    },
    /// This session's lines in a file have stopped it, so that is whom a wait for the file is for.
    Awaiting {
        holder: SessionId,
        file: &'a str,
    },
    /// It has taken one file from an idle session, so the others follow without a stop.
    TakingOver {
        from: SessionId,
    },
    /// One of its subagents made this tool call.
    SubagentCall(&'a CallId),
    /// The subagent with this id has been at work since the session's turn ended.
    BackgroundWork(&'a str),
    /// It has been sent a nudge to wake, which has yet to arrive.
    Nudged,
    /// The person has been notified of this note of its.
    Announced(&'a str),
    /// Its work was handed over while a call of its own was open, so what that writes goes too.
    HandedOverMidCall {
        to: SessionId,
    },
    /// It made this stash entry.
    Stashed(&'a CommitId),
    Committed(&'a CommitId),
    /// It began the merge, rebase or the like that is unfinished in this checkout.
    BeganOperation(&'a CheckoutId),
}

impl Mark<'_> {
    /// The kind, the other session and the subject, as stored.
    fn columns(&self) -> (&'static str, SessionId, &str) {
        match *self {
            Self::Told { about, topic } => ("told", about, topic),
            Self::Stopped { by, doing } => ("stopped", by, doing),
            Self::Awaiting { holder, file } => ("awaiting", holder, file),
            Self::TakingOver { from } => ("taking over", from, ""),
            Self::BackgroundWork(id) => ("background work", SessionId::PERSON, id),
            Self::Nudged => ("nudged", SessionId::PERSON, ""),
            Self::Announced(note) => ("announced", SessionId::PERSON, note),
            Self::HandedOverMidCall { to } => ("handed over", to, ""),
            Self::Stashed(commit) => ("stashed", SessionId::PERSON, &commit.0),
            Self::Committed(commit) => ("committed", SessionId::PERSON, &commit.0),
            Self::BeganOperation(checkout) => {
                ("began operation", SessionId::PERSON, checkout.as_str())
            }
            Self::SubagentCall(call) => ("subagent call", SessionId::PERSON, &call.0),
        }
    }
}

/// Sets a mark, and says whether it is new.
pub fn set(tx: &Tx<'_>, session: SessionId, mark: Mark<'_>) -> Result<bool> {
    let (kind, about, subject) = mark.columns();
    let sql = "INSERT OR IGNORE INTO marks (session, kind, about, subject) VALUES (?, ?, ?, ?)";
    Ok(tx.execute(sql, params![session, kind, about, subject])? > 0)
}

pub fn has(db: &Db, session: SessionId, mark: Mark<'_>) -> Result<bool> {
    let (kind, about, subject) = mark.columns();
    let sql =
        "SELECT count(*) FROM marks WHERE session = ? AND kind = ? AND about = ? AND subject = ?";
    db.value(sql, params![session, kind, about, subject])
}

pub fn clear(tx: &Tx<'_>, session: SessionId, mark: Mark<'_>) -> Result<()> {
    let (kind, about, subject) = mark.columns();
    let sql = "DELETE FROM marks WHERE session = ? AND kind = ? AND about = ? AND subject = ?";
    tx.execute(sql, params![session, kind, about, subject]).map(drop)
}

/// The session that has a mark which only one can have.
pub fn holder_of(db: &Db, mark: Mark<'_>) -> Result<Option<SessionId>> {
    let (kind, _, subject) = mark.columns();
    db.row("SELECT session FROM marks WHERE kind = ? AND subject = ?", [kind, subject], |row| {
        row.get(0)
    })
}

pub fn clear_for_all(tx: &Tx<'_>, mark: Mark<'_>) -> Result<()> {
    let (kind, _, subject) = mark.columns();
    tx.execute("DELETE FROM marks WHERE kind = ? AND subject = ?", [kind, subject]).map(drop)
}

/// The holders in a session's [`Mark::Awaiting`] marks on a file.
pub fn awaited(db: &Db, session: SessionId, file: &str) -> Result<Vec<SessionId>> {
    let sql = "SELECT about FROM marks WHERE session = ? AND kind = 'awaiting' AND subject = ?";
    db.rows(sql, params![session, file], |row| row.get(0))
}

/// The successor in a session's [`Mark::HandedOverMidCall`].
pub fn successor_mid_call(db: &Db, session: SessionId) -> Result<Option<SessionId>> {
    let sql = "SELECT about FROM marks WHERE session = ? AND kind = 'handed over'";
    db.row(sql, [session], |row| row.get(0))
}

pub fn has_background_work(db: &Db, session: SessionId) -> Result<bool> {
    db.value("SELECT count(*) FROM marks WHERE session = ? AND kind = 'background work'", [session])
}

/// A subagent that is interrupted never reports its end. One that carries on is marked again.
pub fn forget_subagents_of(tx: &Tx<'_>, session: SessionId) -> Result<()> {
    tx.execute(
        "DELETE FROM marks WHERE session = ? AND kind IN ('background work', 'subagent call')",
        [session],
    )
    .map(drop)
}

/// Leave to go past an idle session lasts only as long as it stays idle.
pub(super) fn forget_stops_by(tx: &Tx<'_>, holder: SessionId) -> Result<()> {
    tx.execute(
        "DELETE FROM marks WHERE about = ? AND kind IN ('stopped', 'taking over')",
        [holder],
    )?;
    Ok(())
}

/// After the person has said no, trying again is a new attempt and not a confirmation.
pub fn forget_stops_of(tx: &Tx<'_>, session: SessionId) -> Result<()> {
    tx.execute("DELETE FROM marks WHERE session = ? AND kind = 'stopped'", [session])?;
    Ok(())
}

/// Makes one session's commits, stashes and unfinished merge another's.
pub fn hand_over(tx: &Tx<'_>, from: SessionId, to: SessionId) -> Result<()> {
    let sql = "UPDATE OR REPLACE marks SET session = ?
               WHERE session = ? AND kind IN ('committed', 'stashed', 'began operation')";
    tx.execute(sql, [to, from]).map(drop)
}

pub fn forget_all_of(tx: &Tx<'_>, session: SessionId) -> Result<()> {
    tx.execute("DELETE FROM marks WHERE session = ?", [session])?;
    Ok(())
}
