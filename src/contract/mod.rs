//! The contract: the names and interfaces that sessions have agreed on, and its versions.

mod file;

use rusqlite::{Row, params};

pub use self::file::{ContractFile, FILE_NAME};
use crate::error::{Error, Result};
use crate::events::{self, Event};
use crate::ids::{SessionId, SessionName};
use crate::store::{Db, Tx};
use crate::sys::time::Timestamp;
use crate::text;

/// How much of the contract a refusal shows.
const SHOWN_BYTES: usize = 24_000;

#[derive(Clone, Debug)]
pub struct ContractVersion {
    pub number: u32,
    pub author: SessionName,
    pub reason: String,
    pub at: Timestamp,
    pub text: String,
}

pub struct Amendment<'a> {
    /// The text to replace, which must occur exactly once. Without it, `new` is appended.
    pub old: Option<&'a str>,
    pub new: &'a str,
    pub why: &'a str,
}

impl Amendment<'_> {
    pub fn apply(&self, current: &str) -> Result<String> {
        let new = self.new.replace("\r\n", "\n");
        let Some(old) = self.old.filter(|old| !old.is_empty()).map(|old| old.replace("\r\n", "\n"))
        else {
            return append(current, &new);
        };
        let (problem, hint) = match (current.find(&old), current.rfind(&old)) {
            (Some(first), Some(last)) if first == last => {
                return Ok(current.replacen(&old, &new, 1));
            }
            (Some(_), _) => (
                "occurs more than once in the contract",
                "quote enough around it to make it unique",
            ),
            (None, _) => {
                ("is not in the contract, which may have changed", "amend the current text instead")
            }
        };
        let shown = text::cut(current, SHOWN_BYTES);
        let extent = if shown.len() < current.len() { "It now begins:" } else { "It now reads:" };
        Err(Error::new(format!("`old` {problem}"))
            .detail(format!("Nothing was changed. {extent}"))
            .detail(if shown.is_empty() { "(empty)".to_owned() } else { text::block_quote(shown) })
            .hint(hint))
    }
}

fn append(current: &str, new: &str) -> Result<String> {
    if new.trim().is_empty() {
        return Err(Error::misuse("the amendment is empty").hint("give the text to add as `new`"));
    }
    let start = if current.trim().is_empty() { "# Contract" } else { current.trim_end() };
    Ok(format!("{start}\n\n{}\n", new.trim_matches('\n')))
}

/// A guest's copy of a version comes with its number.
pub fn add_version(
    tx: &Tx<'_>,
    number: Option<u32>,
    author: SessionId,
    reason: &str,
    text: &str,
) -> Result<ContractVersion> {
    let number: i64 = tx.insert(
        "INSERT INTO contract_versions (number, author, reason, at, text) VALUES (?, ?, ?, ?, ?)",
        params![number, author, reason, tx.now, text],
    )?;
    let version = require(tx, u32::try_from(number).unwrap_or(u32::MAX))?;
    events::record(tx, author, &Event::AmendedContract { version: version.number })?;
    Ok(version)
}

pub fn latest(db: &Db) -> Result<Option<ContractVersion>> {
    let sql = "SELECT v.*, name FROM contract_versions v JOIN sessions ON id = author
               WHERE number > 0 ORDER BY number DESC LIMIT 1";
    db.row(sql, [], ContractVersion::from_row)
}

pub fn require(db: &Db, number: u32) -> Result<ContractVersion> {
    let sql =
        "SELECT v.*, name FROM contract_versions v JOIN sessions ON id = author WHERE number = ?";
    db.row(sql, [number], ContractVersion::from_row)?.ok_or_else(|| {
        Error::new(format!("the contract has no version {number}"))
            .hint("list them with `huddle contract log`")
    })
}

/// Every version, newest first.
pub fn log(db: &Db) -> Result<Vec<ContractVersion>> {
    let sql = "SELECT v.*, name FROM contract_versions v JOIN sessions ON id = author
               WHERE number > 0 ORDER BY number DESC";
    db.rows(sql, [], ContractVersion::from_row)
}

impl ContractVersion {
    /// What this version changed.
    pub fn diff(&self, db: &Db) -> Result<String> {
        let sql = "SELECT text FROM contract_versions WHERE number = ? - 1";
        let previous: Option<String> = db.row(sql, [self.number], |row| row.get(0))?;
        Ok(text::diff(&previous.unwrap_or_default(), &self.text))
    }

    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            number: row.get("number")?,
            author: row.get("name")?,
            reason: row.get("reason")?,
            at: row.get("at")?,
            text: row.get("text")?,
        })
    }
}
