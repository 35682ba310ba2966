//! Ids that mean the same in every room of a team.
//!
//! Any member can make a note, a screen item or a memory while its link is down. So such an id is a
//! counter times [`SLOTS`], plus its maker's slot, and the counter is above every id that the room
//! has seen. The board and the contract are the host's alone, and a guest's own are set aside under
//! negative ids.

use std::ops::Range;

use rusqlite::params;

use super::{Db, Tx};
use crate::error::Result;

pub const SLOTS: i64 = 100;
/// An id from outside that is above this is refused, so that no counter can be made to overflow.
pub const MAX_ID: i64 = 1 << 48;
/// On a guest, tasks and discussions from this id on are those of its own runs.
pub const FIRST_PRIVATE_RECORD: i64 = 100_001;

/// A table, and one of its columns.
type Column = (&'static str, &'static str);

const NUMBERED: [&str; 3] = ["notes", "items", "memories"];
const HOSTS_ALONE: [Column; 3] =
    [("tasks", "id"), ("discussions", "id"), ("contract_versions", "number")];

/// Where a table's ids are referred to: in columns, and in fields of events.
const REFERENCES: [(&str, &[Column], &[&str]); 3] = [
    ("notes", &[("notes", "reply_to"), ("inbox", "note")], &["$.note"]),
    ("items", &[("notes", "item")], &["$.item"]),
    (
        "memories",
        &[("memories", "superseded_by"), ("memory_paths", "memory"), ("memory_search", "rowid")],
        &["$.memory", "$.replaces"],
    ),
];

/// `None` outside a team, where SQLite chooses.
pub fn next_id<Id: From<i64>>(tx: &Tx<'_>, table: &str) -> Result<Option<Id>> {
    let sql = "SELECT (seq / ?1 + 1) * ?1 + slot FROM team, sqlite_sequence WHERE name = ?2";
    tx.row(sql, params![SLOTS, table], |row| row.get::<_, i64>(0).map(Id::from))
}

/// The highest id that any note, item or memory has had.
pub fn highest_id(db: &Db) -> Result<i64> {
    db.value("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name IN (?, ?, ?)", NUMBERED)
}

pub fn begin_as_host(tx: &Tx<'_>) -> Result<()> {
    NUMBERED.iter().try_for_each(|table| raise(tx, table, 0))
}

/// Moves this room's own rows out of the way of the team's, whose ids go up to `highest`. Gives the
/// span of the new ids of its notes, items and memories.
pub fn begin_as_guest(tx: &Tx<'_>, slot: i64, highest: i64) -> Result<Range<i64>> {
    let counter = highest.max(highest_id(tx)?) / SLOTS + 1;
    let mut last = counter * SLOTS;
    for (table, columns, fields) in REFERENCES {
        let run = |sql: String| tx.connection.execute_batch(&sql);
        run(format!(
            "CREATE TEMP TABLE new_ids (old INTEGER PRIMARY KEY, new INTEGER);
             INSERT INTO new_ids
             SELECT id, ({counter} + row_number() OVER (ORDER BY id)) * {SLOTS} + {slot} FROM {table}"
        ))?;
        // What has been removed becomes 0, so that it is not taken for one of the team's.
        let new = |old: &str| format!("coalesce((SELECT new FROM new_ids WHERE old = {old}), 0)");
        for (table, column) in columns.iter().chain(&[(table, "id")]) {
            let new = new(&format!("{table}.{column}"));
            run(format!("UPDATE {table} SET {column} = {new} WHERE {column} NOT NULL"))?;
        }
        for field in fields {
            let old = format!("iif(json_valid(detail), detail ->> '{field}', NULL)");
            let new = new(&old);
            run(format!(
                "UPDATE events SET detail = json_set(detail, '{field}', {new}) WHERE {old} NOT NULL"
            ))?;
        }
        last = last.max(tx.value("SELECT coalesce(max(new), 0) FROM new_ids", [])?);
        run("DROP TABLE new_ids".to_owned())?;
    }
    NUMBERED.iter().try_for_each(|table| raise(tx, table, last))?;
    for (table, id) in HOSTS_ALONE {
        tx.execute(
            &format!("UPDATE {table} SET {id} = -{id} WHERE {id} < ?"),
            [FIRST_PRIVATE_RECORD],
        )?;
    }
    ["tasks", "discussions"].iter().try_for_each(|it| raise(tx, it, FIRST_PRIVATE_RECORD - 1))?;
    Ok(counter * SLOTS..last + 1)
}

/// Drops the copies of the host's board and contract, and brings the room's own back.
pub fn end_as_guest(tx: &Tx<'_>) -> Result<()> {
    for (table, id) in HOSTS_ALONE {
        let sql = format!("DELETE FROM {table} WHERE {id} > 0 AND {id} < ?");
        tx.execute(&sql, [FIRST_PRIVATE_RECORD])?;
        tx.execute(&format!("UPDATE {table} SET {id} = -{id} WHERE {id} < 0"), [])?;
        let last = format!("(SELECT coalesce(max({id}), 0) FROM {table})");
        tx.execute(&format!("UPDATE sqlite_sequence SET seq = {last} WHERE name = ?"), [table])?;
    }
    Ok(())
}

fn raise(tx: &Tx<'_>, table: &str, to: i64) -> Result<()> {
    let sql = "UPDATE sqlite_sequence SET seq = max(seq, ?2) WHERE name = ?1";
    if tx.execute(sql, params![table, to])? == 0 {
        tx.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", params![table, to])?;
    }
    Ok(())
}
