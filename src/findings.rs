//! Findings: problems in the sessions' work. One stays open until it is fixed or answered.

use std::time::Duration;

use rusqlite::{Row, params};

use crate::error::{Error, Result};
use crate::events::{self, Event};
use crate::git::RepoPath;
use crate::ids::{FindingId, SessionId, SessionName};
use crate::store::{Db, Tx};
use crate::sys::sql::sql_enum;

/// One that is seen again this soon was never fixed, but only hidden, as by a syntax error.
const RELAPSE_TIME: Duration = Duration::from_mins(15);

/// Every query of findings reads from this, which adds the sessions' names.
macro_rules! select_findings {
    ($rest:literal) => {
        concat!(
            "SELECT findings.*, answerer.name AS answerer,
                 (SELECT json_group_array(name) FROM concerns JOIN sessions ON sessions.id = session
                  WHERE finding = findings.id AND standing = 'ignored') AS ignored_by
             FROM findings LEFT JOIN sessions answerer ON answerer.id = answered_by ",
            $rest
        )
    };
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub id: FindingId,
    pub key: String,
    pub kind: FindingKind,
    pub path: RepoPath,
    /// Whose work it is in: sessions, or where there is none, worktrees and branches.
    pub sides: Vec<String>,
    pub detail: String,
    pub answer: Option<(SessionName, String)>,
    pub ignored_by: Vec<String>,
    pub is_fixed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FindingKind {
    /// Edits that would conflict when merged.
    Overlap,
    /// A name that one side uses and the other does not provide, or a call that does not fit the
    /// other's function. The two are one kind, since an older Huddle could not read a new one.
    Name,
    /// From a review.
    Critical,
    Important,
}
sql_enum!(FindingKind { Overlap = "overlap", Name = "name", Critical = "critical", Important = "important" });

/// How far a session has got with a finding that concerns it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FindingResponse {
    Told,
    /// It has been refused once, when it said that it was done.
    Warned,
    Ignored,
}
sql_enum!(FindingResponse { Told = "told", Warned = "warned", Ignored = "ignored" });

pub struct NewFinding {
    /// The same for as long as it is the same problem.
    pub key: String,
    pub kind: FindingKind,
    pub path: RepoPath,
    pub sides: Vec<String>,
    pub detail: String,
}

impl FindingKind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Overlap => "overlap",
            Self::Name => "name",
            Self::Critical => "critical",
            Self::Important => "important",
        }
    }

    pub fn is_radars(self) -> bool {
        matches!(self, Self::Overlap | Self::Name)
    }
}

impl Finding {
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let names = |column| -> rusqlite::Result<Vec<String>> {
            Ok(serde_json::from_str(&row.get::<_, String>(column)?).unwrap_or_default())
        };
        Ok(Self {
            id: row.get("id")?,
            key: row.get("key")?,
            kind: row.get("kind")?,
            path: row.get("path")?,
            sides: names("sides")?,
            detail: row.get("detail")?,
            answer: row.get::<_, Option<_>>("answerer")?.zip(row.get("answer")?),
            ignored_by: names("ignored_by")?,
            is_fixed: row.get::<_, Option<i64>>("fixed_at")?.is_some(),
        })
    }
}

pub fn is_id(word: &str) -> bool {
    word.trim().starts_with(FindingId::PREFIX)
}

/// Those that are not fixed, answered or not, oldest first.
pub fn unfixed(db: &Db) -> Result<Vec<Finding>> {
    db.rows(select_findings!("WHERE fixed_at IS NULL ORDER BY findings.id"), [], Finding::from_row)
}

pub fn require(db: &Db, id: FindingId) -> Result<Finding> {
    db.row(select_findings!("WHERE findings.id = ?"), [id], Finding::from_row)?
        .ok_or_else(|| Error::new(format!("there is no {id}")).hint("use the id in its notice"))
}

/// The open findings that concern a session and that it has not ignored.
pub fn owed_by(db: &Db, session: SessionId) -> Result<Vec<(Finding, FindingResponse)>> {
    let sql = "SELECT finding, standing FROM concerns JOIN findings ON findings.id = finding
               WHERE session = ? AND standing != 'ignored' AND fixed_at IS NULL AND answer IS NULL
               ORDER BY finding";
    let owed: Vec<(FindingId, FindingResponse)> = db.rows(sql, [session], |row| row.try_into())?;
    owed.into_iter().map(|(id, standing)| Ok((require(db, id)?, standing))).collect()
}

/// Adds a finding, or brings the unfixed one with its key up to date.
pub fn record(tx: &Tx<'_>, new_finding: &NewFinding) -> Result<Finding> {
    let NewFinding { key, kind, path, sides, detail } = new_finding;
    let sides = serde_json::to_string(sides)?;
    let sql = "UPDATE findings SET sides = ?, detail = ?, fixed_at = NULL
               WHERE key = ? AND (fixed_at IS NULL OR fixed_at > ?) RETURNING id";
    let values = params![sides, detail, key, tx.now - RELAPSE_TIME];
    if let Some(id) = tx.row(sql, values, |row| row.get(0))? {
        return require(tx, id);
    }
    let id = tx.insert(
        "INSERT INTO findings (key, kind, path, sides, detail, found_at) VALUES (?, ?, ?, ?, ?, ?)",
        params![key, kind, path, sides, detail, tx.now],
    )?;
    events::record(tx, SessionId::PERSON, &Event::Found { finding: id })?;
    require(tx, id)
}

pub fn mark_fixed(tx: &Tx<'_>, finding: FindingId) -> Result<()> {
    tx.execute("UPDATE findings SET fixed_at = ? WHERE id = ?", params![tx.now, finding])?;
    events::record(tx, SessionId::PERSON, &Event::Fixed { finding })
}

pub fn answer(tx: &Tx<'_>, finding: FindingId, by: SessionId, text: &str) -> Result<()> {
    let sql = "UPDATE findings SET answer = ?, answered_by = ? WHERE id = ?";
    tx.execute(sql, params![text, by, finding])?;
    events::record(tx, by, &Event::Answered { finding })
}

/// Makes a finding a session's concern, and says whether that is new.
pub fn concern(tx: &Tx<'_>, finding: FindingId, session: SessionId) -> Result<bool> {
    let sql = "INSERT OR IGNORE INTO concerns (session, finding, standing) VALUES (?, ?, ?)";
    Ok(tx.execute(sql, params![session, finding, FindingResponse::Told])? > 0)
}

/// Makes a finding another session's concern in place of this one's.
pub fn hand_over(tx: &Tx<'_>, finding: FindingId, from: SessionId, to: SessionId) -> Result<()> {
    tx.execute("DELETE FROM concerns WHERE session = ? AND finding = ?", params![from, finding])?;
    concern(tx, finding, to).map(drop)
}

pub fn concerned(db: &Db, finding: FindingId) -> Result<Vec<SessionId>> {
    db.rows("SELECT session FROM concerns WHERE finding = ?", [finding], |row| row.get(0))
}

pub fn set_standing(
    tx: &Tx<'_>,
    finding: FindingId,
    session: SessionId,
    standing: FindingResponse,
) -> Result<()> {
    let sql = "UPDATE concerns SET standing = ? WHERE session = ? AND finding = ?";
    tx.execute(sql, params![standing, session, finding])?;
    if standing == FindingResponse::Ignored {
        events::record(tx, session, &Event::Ignored { finding })?;
    }
    Ok(())
}
