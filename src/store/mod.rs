//! The room's SQLite database, which many processes share with no daemon between them.
//!
//! Reading takes a [`Db`]. Writing takes a [`Tx`], which exists only inside [`Store::write`], so a
//! check and the change that depends on it always commit together.

mod busy;
mod failure;
mod migrations;
pub mod numbering;
pub mod upkeep;

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::types::FromSql;
use rusqlite::{
    Connection, ErrorCode, OpenFlags, OptionalExtension as _, Params, Row, Transaction,
    TransactionBehavior,
};

use self::migrations::Schema;
pub use self::migrations::{COSTS, OUTCOMES, RADAR, ROOM};
use crate::error::{Error, ErrorKind, Result};
use crate::sys::files::{self, FileId};
use crate::sys::time::{Clock, LocalTime, Timestamp};

pub const FILE_NAME: &str = "room.db";

/// Enough for all that a Plug runs.
const STATEMENTS_KEPT: usize = 128;
/// The log's length at which a writer stops to empty it. A Plug usually has by then.
const WAL_PAGES: u32 = 4_000;
const READER_TIMEOUT: Duration = Duration::from_millis(250);

pub struct Store {
    db: Db,
    schema: &'static Schema,
    path: PathBuf,
    opened: Option<FileId>,
}

impl Store {
    /// Opens the database in `folder`, making or upgrading it as needed. No wait for another
    /// process lasts longer than `timeout`.
    pub fn open(
        schema: &'static Schema,
        folder: &Path,
        clock: &Clock,
        timeout: Duration,
    ) -> Result<Self> {
        files::create_private_folder(folder).map_err(|error| failure::no_folder(folder, error))?;
        let path = folder.join(schema.file_name);
        match Self::connect(schema, &path, clock, timeout)?.prepare(timeout) {
            Err(error) if error.kind == ErrorKind::NoSharedMemory => {
                Self::connect(schema, &path, clock, timeout)?.leave_wal()?;
                let store = Self::connect(schema, &path, clock, timeout)?;
                if !schema.pending(&store)?.is_empty() {
                    store.write(|tx| schema.apply(tx))?;
                }
                Ok(store)
            }
            prepared => prepared,
        }
    }

    /// Opens the room's database only if it is there and has this Huddle's schema. It gives up
    /// soon on a lock, which keeps a reader out only if something is wrong.
    pub fn open_as_it_is(folder: &Path, clock: &Clock) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_CREATE);
        let connection = Connection::open_with_flags(&path, flags)?;
        connection.busy_timeout(READER_TIMEOUT)?;
        let db = Db { connection, clock: clock.clone() };
        if !ROOM.pending(&db)?.is_empty() {
            return Err(Error::new("this room has not been used since Huddle was upgraded")
                .hint("run `huddle` there"));
        }
        Ok(Self { db, schema: &ROOM, opened: FileId::of(&path), path })
    }

    fn connect(
        schema: &'static Schema,
        path: &Path,
        clock: &Clock,
        timeout: Duration,
    ) -> Result<Self> {
        let mut connection = Connection::open(path)?;
        connection.set_prepared_statement_cache_capacity(STATEMENTS_KEPT);
        busy::set_timeout(&mut connection, timeout)?;
        Ok(Self {
            db: Db { connection, clock: clock.clone() },
            schema,
            opened: FileId::of(path),
            path: path.to_owned(),
        })
    }

    fn prepare(self, timeout: Duration) -> Result<Self> {
        // First of all, so that a newer Huddle's room is left exactly as it is.
        let outdated = self.schema.pending(&self)?;
        // A power cut may lose the last commits; a crash loses none.
        self.connection.execute_batch(&format!(
            "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = {WAL_PAGES}"
        ))?;
        if !outdated.is_empty() {
            self.switch_to_wal(timeout)?;
            self.write(|tx| self.schema.apply(tx))?;
        }
        Ok(self)
    }

    /// For a file system that cannot map the log's index, as some shared folders cannot. With the
    /// database to itself, SQLite needs none in order to go back to a rollback journal.
    fn leave_wal(self) -> Result<()> {
        self.connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
        self.schema.pending(&self)?;
        Ok(self.connection.pragma_update(None, "journal_mode", "DELETE")?)
    }

    /// Moves the log into the database, which otherwise falls to some hook.
    pub fn checkpoint(&self) -> Result<()> {
        Ok(self.connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?)
    }

    /// Reads the whole database, and makes sure that it can be written.
    pub fn check(&self) -> Result<()> {
        match self.value::<String>("PRAGMA integrity_check(1)", [])?.as_str() {
            "ok" => self.write(|_| Ok(())),
            fault => Err(failure::corrupt().detail(fault)),
        }
    }

    /// Whether a connection that has stayed open is still to the database that others use, in a
    /// schema that this Huddle knows.
    pub fn is_current(&self) -> bool {
        FileId::of(&self.path) == self.opened && self.schema.pending(self).is_ok()
    }

    /// A number that changes when another connection commits a change.
    pub fn data_version(&self) -> Result<i64> {
        self.value("PRAGMA data_version", [])
    }

    /// Runs `change` as one transaction, which commits only if it returns `Ok`.
    pub fn write<T>(&self, change: impl FnOnce(&Tx<'_>) -> Result<T>) -> Result<T> {
        // Immediate, because a deferred transaction that reads and then writes fails at once
        // under contention, whatever the busy timeout.
        let transaction =
            Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        let value = change(&Tx { db: &self.db, now: self.now() })?;
        transaction.commit()?;
        Ok(value)
    }

    /// As [`Self::write`], but what it deletes is overwritten, and is gone from the log too unless
    /// another process is reading that just now.
    pub fn erase<T>(&self, change: impl FnOnce(&Tx<'_>) -> Result<T>) -> Result<T> {
        self.connection.pragma_update(None, "secure_delete", true)?;
        let value = self.write(change)?;
        self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
        Ok(value)
    }

    /// This pragma can ignore the busy timeout, so it does its own waiting.
    fn switch_to_wal(&self, timeout: Duration) -> Result<()> {
        let started = Instant::now();
        loop {
            match self.connection.pragma_update(None, "journal_mode", "WAL") {
                Err(error)
                    if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                        && started.elapsed() < timeout =>
                {
                    std::thread::sleep(Duration::from_millis(2));
                }
                result => return Ok(result?),
            }
        }
    }
}

/// Moves the database in `folder` into a new folder there, and gives that.
pub fn set_aside(folder: &Path) -> Result<PathBuf> {
    let aside = tempfile::Builder::new().prefix("corrupt-").tempdir_in(folder)?.keep();
    for name in ROOM.file_names() {
        files::if_present(fs_err::rename(folder.join(&name), aside.join(&name)))?;
    }
    Ok(aside)
}

impl Deref for Store {
    type Target = Db;

    fn deref(&self) -> &Db {
        &self.db
    }
}

/// Read access.
pub struct Db {
    connection: Connection,
    clock: Clock,
}

impl Db {
    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// SQLite knows the system's time zone, which the standard library does not.
    pub fn local_time(&self, at: Timestamp) -> Result<LocalTime> {
        let sql = "SELECT strftime('%Y', t) + 0, strftime('%m', t) + 0, strftime('%d', t) + 0,
                          strftime('%w', t) + 0, unixepoch(t) % 86400
                   FROM (SELECT datetime(? / 1000, 'unixepoch', 'localtime') AS t)";
        let time = self.row(sql, [at], |row| {
            let (year, month, day, weekday, second_of_day) = row.try_into()?;
            Ok(LocalTime { year, month, day, weekday, second_of_day })
        })?;
        Ok(time.unwrap_or_default())
    }

    pub fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        convert: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        Ok(statement.query_map(params, convert)?.collect::<Result<_, _>>()?)
    }

    /// What `pick` makes of the rows, until there are `max`. The rest are not read.
    pub fn first_rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        max: usize,
        pick: impl FnMut(&Row<'_>) -> rusqlite::Result<Option<T>>,
    ) -> Result<Vec<T>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let picked = statement.query_map(params, pick)?.filter_map(Result::transpose);
        Ok(picked.take(max).collect::<Result<_, _>>()?)
    }

    /// The bytes that the database has in use.
    pub fn size(&self) -> Result<usize> {
        let sql = "SELECT (page_count - freelist_count) * page_size
                   FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        Ok(self.value::<i64>(sql, [])?.try_into().unwrap_or(usize::MAX))
    }

    /// The first row, if there is one.
    pub fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        convert: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.connection.prepare_cached(sql)?.query_row(params, convert).optional()?)
    }

    /// The result of a query that always gives one value, such as a count.
    pub fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<T> {
        Ok(self.connection.prepare_cached(sql)?.query_row(params, |row| row.get(0))?)
    }
}

/// Write access, for the length of one transaction.
pub struct Tx<'a> {
    db: &'a Db,
    /// The one time that everything in this transaction is stamped with.
    pub now: Timestamp,
}

impl Tx<'_> {
    /// The same transaction, for what happened a while ago on another machine.
    pub fn backdated(&self, age: Duration) -> Self {
        Self { db: self.db, now: self.now - age.min(self.now.since(Timestamp::default())) }
    }

    /// Runs a statement and says how many rows it changed.
    pub fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    /// Runs an `INSERT` and gives the new row's id.
    pub fn insert<Id: From<i64>>(&self, sql: &str, params: impl Params) -> Result<Id> {
        Ok(self.connection.prepare_cached(sql)?.insert(params)?.into())
    }
}

impl Deref for Tx<'_> {
    type Target = Db;

    fn deref(&self) -> &Db {
        self.db
    }
}
