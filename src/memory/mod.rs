//! Memory: decisions, with their reasons and the paths that they concern. It outlives sessions.

use rusqlite::{Row, params};

use crate::claims::Pattern;
use crate::error::{Error, Result};
use crate::events::{self, Event};
use crate::git::Case;
use crate::ids::{MemoryId, SessionId, SessionName};
use crate::store::{Db, Tx, numbering};
use crate::sys::time::Timestamp;

/// Longer queries are searched by their first words.
const MAX_WORDS: usize = 32;

#[derive(Clone, Debug)]
pub struct Memory {
    pub id: MemoryId,
    pub author: SessionName,
    pub decision: String,
    pub why: Option<String>,
    /// They apply in every checkout.
    pub paths: Vec<Pattern>,
    pub at: Timestamp,
    pub superseded_by: Option<MemoryId>,
}

pub struct NewMemory<'a> {
    pub author: SessionId,
    pub decision: &'a str,
    pub why: Option<&'a str>,
    pub paths: &'a [Pattern],
    pub replaces: Option<MemoryId>,
}

pub fn add(tx: &Tx<'_>, memory: &NewMemory<'_>, case: Case) -> Result<Memory> {
    add_as(tx, numbering::next_id(tx, "memories")?, memory, case)
}

/// A teammate's entry comes with its id.
pub fn add_as(
    tx: &Tx<'_>,
    id: Option<MemoryId>,
    memory: &NewMemory<'_>,
    case: Case,
) -> Result<Memory> {
    let NewMemory { author, decision, why, paths, replaces } = *memory;
    let id: MemoryId = tx.insert(
        "INSERT INTO memories (id, author, decision, why, at) VALUES (?, ?, ?, ?, ?)",
        params![id, author, decision, why, tx.now],
    )?;
    for pattern in paths {
        let (kind, base, glob) = pattern.columns();
        let sql =
            "INSERT INTO memory_paths (memory, kind, base, glob, lookup) VALUES (?, ?, ?, ?, ?)";
        tx.execute(sql, params![id, kind, base, glob, case.fold(base)])?;
    }
    let paths = paths.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
    tx.execute(
        "INSERT INTO memory_search (rowid, decision, why, paths) VALUES (?, ?, ?, ?)",
        params![id, decision, why, paths],
    )?;
    if let Some(old) = replaces {
        tx.execute("UPDATE memories SET superseded_by = ? WHERE id = ?", [id, old])?;
    }
    events::record(tx, author, &Event::Remembered { memory: id, replaces })?;
    require(tx, id)
}

/// What it superseded stays superseded.
pub fn remove(tx: &Tx<'_>, id: MemoryId, by: SessionId) -> Result<()> {
    tx.execute("DELETE FROM memories WHERE id = ?", [id])?;
    tx.execute("DELETE FROM memory_paths WHERE memory = ?", [id])?;
    tx.execute("DELETE FROM memory_search WHERE rowid = ?", [id])?;
    events::record(tx, by, &Event::Forgot { memory: id })
}

pub fn require(db: &Db, id: MemoryId) -> Result<Memory> {
    find(db, id)?.ok_or_else(|| {
        Error::new(format!("there is no {id}")).hint("search the memory for the entry's id")
    })
}

pub fn find(db: &Db, id: MemoryId) -> Result<Option<Memory>> {
    let paths = db.rows(
        "SELECT * FROM memory_paths WHERE memory = ? ORDER BY rowid",
        [id],
        Pattern::from_row,
    )?;
    let sql = "SELECT memories.*, name FROM memories JOIN sessions ON sessions.id = author
               WHERE memories.id = ?";
    db.row(sql, [id], |row| Memory::from_row(row, paths))
}

/// Every entry, newest first.
pub fn all(db: &Db) -> Result<Vec<MemoryId>> {
    db.rows("SELECT id FROM memories ORDER BY id DESC", [], |row| row.get(0))
}

pub fn with_decision(db: &Db, decision: &str) -> Result<Vec<MemoryId>> {
    db.rows("SELECT id FROM memories WHERE decision = ?", [decision], |row| row.get(0))
}

/// Makes an entry a lesson: something that went wrong, which the next run is told.
pub fn mark_as_lesson(tx: &Tx<'_>, id: MemoryId) -> Result<()> {
    tx.execute("UPDATE memories SET is_lesson = 1 WHERE id = ?", [id]).map(drop)
}

/// Newest first.
pub fn lessons(db: &Db) -> Result<Vec<Memory>> {
    let sql = "SELECT id FROM memories WHERE is_lesson AND superseded_by IS NULL ORDER BY id DESC";
    db.rows(sql, [], |row| row.get(0))?.into_iter().map(|id| require(db, id)).collect()
}

/// The entries that have any of the query's words, best first. Nothing in a query is syntax.
pub fn search(db: &Db, query: &str) -> Result<Vec<MemoryId>> {
    let words =
        query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(MAX_WORDS);
    let any_word = words.map(|word| format!("\"{word}\"*")).collect::<Vec<_>>().join(" OR ");
    if any_word.is_empty() {
        return Ok(Vec::new());
    }
    db.rows(
        "SELECT rowid FROM memory_search WHERE memory_search MATCH ? ORDER BY rank",
        [any_word],
        |row| row.get(0),
    )
}

/// The entries whose paths overlap `pattern`, newest first.
pub fn concerning(db: &Db, pattern: &Pattern, case: Case) -> Result<Vec<MemoryId>> {
    let nearby: Vec<(MemoryId, Pattern)> = db.rows(
        "SELECT * FROM memory_paths WHERE lookup = substr(?1, 1, length(lookup))
         OR ?1 = substr(lookup, 1, length(?1))
         ORDER BY memory DESC",
        [pattern.base().folded(case)],
        |row| Ok((row.get("memory")?, Pattern::from_row(row)?)),
    )?;
    let mut ids: Vec<MemoryId> = nearby
        .into_iter()
        .filter(|(_, paths)| paths.overlaps(pattern, case))
        .map(|(id, _)| id)
        .collect();
    ids.dedup();
    Ok(ids)
}

impl Memory {
    fn from_row(row: &Row<'_>, paths: Vec<Pattern>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            author: row.get("name")?,
            decision: row.get("decision")?,
            why: row.get("why")?,
            paths,
            at: row.get("at")?,
            superseded_by: row.get("superseded_by")?,
        })
    }
}
