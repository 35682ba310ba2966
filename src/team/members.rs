//! The team's other clones.

use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::Slot;
use crate::error::{Error, Result};
use crate::events::LogPlace;
use crate::ids::MemberName;
use crate::store::{Db, Tx};
use crate::sys::sql::sql_json;
use crate::sys::time::Timestamp;
use crate::text;

/// The public key that the network has seen a peer prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemberKey(pub [u8; 32]);

#[derive(Clone, Serialize, Deserialize)]
pub struct Member {
    pub name: MemberName,
    pub slot: Slot,
    /// Only the host knows its guests'.
    pub key: Option<MemberKey>,
    /// Whether the host tests and lands its branches unasked.
    pub is_trusted: bool,
    /// As the link last knew, so it means nothing while no link is running.
    pub is_linked: bool,
    /// When that last changed.
    pub since: Timestamp,
    /// How much of its log this room has taken in. A guest reads only the host's, and has `None`
    /// until it has all that was there before it joined.
    pub cursor: Option<LogPlace>,
    /// On the host, where its own log was when this guest joined.
    pub joined_at: LogPlace,
    /// Why it was last turned away.
    pub problem: Option<String>,
}
sql_json!(Member);

impl Member {
    pub fn new(name: MemberName, slot: Slot, since: Timestamp) -> Self {
        let (key, is_trusted, is_linked, cursor, joined_at, problem) = Default::default();
        Self { name, slot, key, is_trusted, is_linked, since, cursor, joined_at, problem }
    }
}

/// By name.
pub fn all(db: &Db) -> Result<Vec<Member>> {
    db.rows("SELECT body FROM members ORDER BY name", [], |row| row.get(0))
}

pub fn find(db: &Db, name: &MemberName) -> Result<Option<Member>> {
    db.row("SELECT body FROM members WHERE name = ?", [name], |row| row.get(0))
}

pub fn require(db: &Db, name: &MemberName) -> Result<Member> {
    if let Some(member) = find(db, name)? {
        return Ok(member);
    }
    let names = text::list(all(db)?.iter().map(|it| &it.name), 30);
    let hint = if names.is_empty() {
        "nobody has joined".to_owned()
    } else {
        format!("choose from {names}")
    };
    Err(Error::new(format!("no member is called `{name}`")).hint(hint))
}

/// It writes nothing if nothing has changed.
pub fn save(tx: &Tx<'_>, member: &Member) -> Result<()> {
    let sql =
        "INSERT INTO members VALUES (?1, ?2) ON CONFLICT DO UPDATE SET body = ?2 WHERE body != ?2";
    tx.execute(sql, params![member.name, member]).map(drop)
}

pub fn update(tx: &Tx<'_>, name: &MemberName, change: impl FnOnce(&mut Member)) -> Result<()> {
    let mut member = require(tx, name)?;
    change(&mut member);
    save(tx, &member)
}

pub fn remove(tx: &Tx<'_>, name: &MemberName) -> Result<()> {
    tx.execute("DELETE FROM members WHERE name = ?", [name]).map(drop)
}
