//! Keeps tasks, discussions and runs in the room, each whole, as JSON.
//!
//! A record that cannot be read harms nothing else. Listings leave it out and [`require`] refuses
//! it, so it is never in hand to be saved over. Its columns still say whether it is over, so the
//! tasks that come after it go on waiting.

use std::fmt::Display;

use rusqlite::types::FromSql;
use rusqlite::{Params, ToSql, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::discussion::Discussion;
use super::run::Run;
use super::task::{Task, TaskStatus};
use crate::error::{Error, Result};
use crate::events::{self, Event};
use crate::ids::{DiscussionId, RunId, SessionId, TaskId};
use crate::store::{Db, Tx};
use crate::sys::sql::sql_enum;
use crate::sys::time::Timestamp;

/// Something that has a table with the columns `id`, `body` and `ended_at`.
pub trait Record: Serialize + DeserializeOwned {
    type Id: Copy + PartialEq + Display + ToSql + FromSql;
    const TABLE: &str;

    fn key(&self) -> Self::Id;

    fn has_ended(&self) -> bool;

    /// Fills in what is not in the bodies of records that have just been read or made.
    fn complete(_records: &mut [Self], _db: &Db) -> Result<()> {
        Ok(())
    }

    /// Writes whatever goes with a changed body.
    fn after_change(&self, _tx: &Tx<'_>) -> Result<()> {
        Ok(())
    }

    /// Writes whatever goes with a new row.
    fn after_insert(&self, tx: &Tx<'_>) -> Result<()> {
        self.after_change(tx)
    }
}

/// Stores the record that `make` builds around the next id.
pub fn create<R: Record>(tx: &Tx<'_>, make: impl FnOnce(R::Id) -> R) -> Result<R> {
    // The transaction holds the write lock, so nobody else can be given this id.
    let next = "SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = ?";
    let mut record = make(tx.value(next, [R::TABLE])?);
    let sql = format!("INSERT INTO {} (body, ended_at, id) VALUES (?1, ?2, ?3)", R::TABLE);
    write(tx, &sql, &record)?;
    record.after_insert(tx)?;
    R::complete(std::slice::from_mut(&mut record), tx)?;
    Ok(record)
}

/// Writes nothing if the record is as it was.
pub fn save<R: Record>(tx: &Tx<'_>, record: &R) -> Result<()> {
    let sql =
        format!("UPDATE {} SET body = ?1, ended_at = ?2 WHERE id = ?3 AND body != ?1", R::TABLE);
    if write(tx, &sql, record)? { record.after_change(tx) } else { Ok(()) }
}

/// Stores a guest's copy of one of the host's records.
pub fn save_copy<R: Record>(tx: &Tx<'_>, record: &R) -> Result<()> {
    let sql = format!("REPLACE INTO {} (body, ended_at, id) VALUES (?1, ?2, ?3)", R::TABLE);
    write(tx, &sql, record)?;
    record.after_change(tx)
}

pub fn find<R: Record>(db: &Db, id: R::Id) -> Result<Option<R>> {
    Ok(select(db, "id = ?", [id])?.pop())
}

/// Those that are unfinished, or have ended from `start` on.
pub fn since<R: Record>(db: &Db, start: Timestamp) -> Result<Vec<R>> {
    select(db, "coalesce(ended_at, ?1) >= ?1", [start])
}

pub fn require<R: Record>(db: &Db, id: R::Id) -> Result<R> {
    let missing = || Error::new(format!("there is no {id}")).hint(format!("list the {}", R::TABLE));
    let mut record = decode(db, "id = ?", [id])?.pop().ok_or_else(missing)??;
    R::complete(std::slice::from_mut(&mut record), db)?;
    Ok(record)
}

/// Oldest first, like every listing here.
pub fn all<R: Record>(db: &Db) -> Result<Vec<R>> {
    select(db, "true", [])
}

pub fn unfinished<R: Record>(db: &Db) -> Result<Vec<R>> {
    select(db, "ended_at IS NULL", [])
}

pub fn any_unfinished<R: Record>(db: &Db) -> Result<bool> {
    db.value(&format!("SELECT EXISTS (SELECT * FROM {} WHERE ended_at IS NULL)", R::TABLE), [])
}

pub fn tasks_of_run(db: &Db, run: RunId) -> Result<Vec<Task>> {
    select(db, "run = ?", [run])
}

pub fn these_tasks(db: &Db, ids: &[TaskId]) -> Result<Vec<Task>> {
    select(db, "id IN (SELECT value FROM json_each(?))", [serde_json::to_string(ids)?])
}

pub fn tasks_with_status(db: &Db, status: TaskStatus) -> Result<Vec<Task>> {
    select(db, "state = ?", [status])
}

/// Those that are taken, in review or waiting to land.
pub fn tasks_under_way(db: &Db) -> Result<Vec<Task>> {
    select(db, "state IN (?, ?, ?)", TaskStatus::UNDER_WAY)
}

pub fn tasks_in_hands_of(db: &Db, owner: SessionId) -> Result<Vec<Task>> {
    select(db, "state = ? AND owner = ?", params![TaskStatus::Taken, owner])
}

/// The tasks that this session has, or had when they were finished.
pub fn task_ids_owned_by(db: &Db, owner: SessionId) -> Result<Vec<TaskId>> {
    db.rows("SELECT id FROM tasks WHERE id > 0 AND owner = ? ORDER BY id", [owner], |row| {
        row.get(0)
    })
}

pub fn task_ids_of_run(db: &Db, run: RunId) -> Result<Vec<TaskId>> {
    db.rows("SELECT id FROM tasks WHERE id > 0 AND run = ? ORDER BY id", [run], |row| row.get(0))
}

pub fn unfinished_task_ids(db: &Db) -> Result<Vec<TaskId>> {
    db.rows("SELECT id FROM tasks WHERE ended_at IS NULL ORDER BY id", [], |row| row.get(0))
}

/// A row whose body cannot be read.
pub struct Unreadable {
    table: &'static str,
    row: i64,
    /// Its id, as it is shown.
    pub name: String,
    pub has_ended: bool,
    problem: String,
}

pub fn unreadable(db: &Db) -> Result<Vec<Unreadable>> {
    fn of<R: Record>(db: &Db) -> Result<impl Iterator<Item = Unreadable>> {
        Ok(decode::<R>(db, "true", [])?.into_iter().filter_map(Result::err))
    }
    Ok(of::<Task>(db)?.chain(of::<Discussion>(db)?).chain(of::<Run>(db)?).collect())
}

/// Counts an unreadable record as over, so that nothing waits for it. Its body stays as it is.
pub fn give_up(tx: &Tx<'_>, Unreadable { table, row, .. }: &Unreadable) -> Result<()> {
    tx.execute(&format!("UPDATE {table} SET ended_at = ? WHERE id = ?"), params![tx.now, row])?;
    if *table == Task::TABLE {
        tx.execute("UPDATE tasks SET state = ? WHERE id = ?", params![TaskStatus::Dropped, row])?;
    }
    Ok(())
}

impl From<Unreadable> for Error {
    fn from(Unreadable { name, has_ended, problem, .. }: Unreadable) -> Self {
        let next = if has_ended {
            "nothing waits for it, so leave it: it is deleted with the room's old history"
        } else {
            "give it up with `huddle doctor --fix`, and whatever waits for it goes ahead"
        };
        Self::new(format!("{name} is damaged, and cannot be read"))
            .detail(format!("{problem}; it was left as it is"))
            .hint(next)
    }
}

/// Says whether a row was written.
fn write<R: Record>(tx: &Tx<'_>, sql: &str, record: &R) -> Result<bool> {
    let (body, ended_at) = (serde_json::to_string(record)?, record.has_ended().then_some(tx.now));
    Ok(tx.execute(sql, params![body, ended_at, record.key()])? > 0)
}

fn select<R: Record>(db: &Db, condition: &str, params: impl Params) -> Result<Vec<R>> {
    let mut records: Vec<R> = decode(db, condition, params)?.into_iter().flatten().collect();
    R::complete(&mut records, db)?;
    Ok(records)
}

fn decode<R: Record>(
    db: &Db,
    condition: &str,
    params: impl Params,
) -> Result<Vec<Result<R, Unreadable>>> {
    let table = R::TABLE;
    let sql = format!(
        "SELECT id, body, ended_at IS NOT NULL FROM {table} WHERE id > 0 AND {condition} ORDER BY id"
    );
    db.rows(&sql, params, |row| {
        let id: R::Id = row.get(0)?;
        let problem = match serde_json::from_slice::<R>(row.get_ref(1)?.as_bytes()?) {
            Ok(record) if record.key() == id => return Ok(Ok(record)),
            // Saving it would overwrite that other record.
            Ok(record) => format!("it calls itself {}", record.key()),
            Err(error) => crate::text::headline(&error.to_string(), 200).unwrap_or_default(),
        };
        let (row, has_ended) = (row.get(0)?, row.get(2)?);
        Ok(Err(Unreadable { table, row, name: id.to_string(), has_ended, problem }))
    })
}

sql_enum!(TaskStatus {
    Open = "open",
    Taken = "taken",
    InReview = "in_review",
    Landing = "landing",
    Done = "done",
    Stuck = "stuck",
    Dropped = "dropped",
});

impl Record for Task {
    type Id = TaskId;
    const TABLE: &str = "tasks";

    fn key(&self) -> TaskId {
        self.id
    }

    fn has_ended(&self) -> bool {
        self.is_over()
    }

    fn complete(tasks: &mut [Self], db: &Db) -> Result<()> {
        if tasks.iter().any(|task| !task.spec.after.is_empty()) {
            let unfinished = unfinished_task_ids(db)?;
            for task in tasks {
                task.waits_for.clone_from(&task.spec.after);
                task.waits_for.retain(|id| unfinished.binary_search(id).is_ok());
            }
        }
        Ok(())
    }

    fn after_change(&self, tx: &Tx<'_>) -> Result<()> {
        let sql = "UPDATE tasks SET state = ?, owner = ?, run = ? WHERE id = ?";
        let owner = self.owner().map(|owner| owner.id);
        tx.execute(sql, params![self.status(), owner, self.spec.run, self.id]).map(drop)
    }
}

impl Record for Discussion {
    type Id = DiscussionId;
    const TABLE: &str = "discussions";

    fn key(&self) -> DiscussionId {
        self.id()
    }

    fn has_ended(&self) -> bool {
        self.is_over()
    }
}

impl Record for Run {
    type Id = RunId;
    const TABLE: &str = "runs";

    fn key(&self) -> RunId {
        self.id
    }

    fn has_ended(&self) -> bool {
        self.is_over()
    }

    fn after_insert(&self, tx: &Tx<'_>) -> Result<()> {
        events::record(
            tx,
            SessionId::PERSON,
            &Event::RunStarted { run: self.id, phase: self.phase },
        )
    }

    fn after_change(&self, tx: &Tx<'_>) -> Result<()> {
        events::record(
            tx,
            SessionId::PERSON,
            &Event::RunChanged { run: self.id, phase: self.phase },
        )
    }
}
