//! Keeps the state machines in the room, each whole.

use rusqlite::{ToSql, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::store::{Db, Tx};

pub trait Record: Serialize + DeserializeOwned {
    type Id: Copy + ToSql + From<i64> + std::fmt::Display;
    const TABLE: &str;

    fn id(&self) -> Self::Id;

    fn is_over(&self) -> bool;
}

/// Oldest first.
pub fn all<M: Record>(db: &Db) -> Result<Vec<M>> {
    select(db, "ORDER BY id", [])
}

pub fn running<M: Record>(db: &Db) -> Result<Vec<M>> {
    select(db, "WHERE ended_at IS NULL ORDER BY id", [])
}

pub fn require<M: Record>(db: &Db, id: M::Id) -> Result<M> {
    let missing = || Error::new(format!("there is no {id}")).hint(format!("list the {}", M::TABLE));
    select(db, "WHERE id = ?", [id])?.pop().ok_or_else(missing)
}

/// The id for a machine that is about to be made and saved.
pub fn reserve<M: Record>(tx: &Tx<'_>) -> Result<M::Id> {
    tx.insert(&format!("INSERT INTO {} (body) VALUES ('')", M::TABLE), [])
}

pub fn save<M: Record>(tx: &Tx<'_>, machine: &M) -> Result<()> {
    let sql =
        format!("UPDATE {} SET body = ?1, ended_at = ?2 WHERE id = ?3 AND body != ?1", M::TABLE);
    let ended_at = machine.is_over().then_some(tx.now);
    tx.execute(&sql, params![serde_json::to_string(machine)?, ended_at, machine.id()]).map(drop)
}

fn select<M: Record>(db: &Db, rest: &str, params: impl rusqlite::Params) -> Result<Vec<M>> {
    let sql = format!("SELECT body FROM {} {rest}", M::TABLE);
    let bodies: Vec<String> = db.rows(&sql, params, |row| row.get(0))?;
    Ok(bodies.iter().map(|body| serde_json::from_str(body)).collect::<Result<_, _>>()?)
}
