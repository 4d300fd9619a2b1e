//! One herd's SQLite database, which any number of processes use at once.

use std::path::Path;
use std::time::Duration;

use rusqlite::ErrorCode::{CannotOpen, DiskFull, SystemIoFailure};
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use rusqlite::{
    CachedStatement, Connection, OptionalExtension, Params, Row, Transaction, TransactionBehavior,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::error::{Code, Error, Result};
use crate::base::fs::{self, Lock};
use crate::base::process::Cancel;
use crate::base::text::{ShellCommand, name_of};

pub(super) const FILE: &str = "herd.db";

pub(super) struct Store(Connection);

impl Store {
    pub fn open(cancel: &Cancel, folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let connect = || Self::connect(cancel, folder, &path);
        let connected = match connect() {
            // SQLite does not say why it could not create a file, so ask the system.
            Err(problem) if is_unopened(&problem) => match tempfile::tempfile_in(folder) {
                Ok(_) => connect(),
                Err(cause) => Err(problem.because(cause)),
            },
            other => other,
        };
        connected.map_err(|problem| problem.at(path))
    }

    fn connect(cancel: &Cancel, folder: &Path, path: &Path) -> Result<Self> {
        let take_turn = || Lock::acquire(cancel, &folder.join("create.lock"));
        match fs::if_present(path.metadata())
            .map_err(|error| Error::io("look at it", path, error))?
        {
            None => take_turn().and_then(|_turn| create(path))?,
            // SQLite would take an empty file for a new herd, and delete the log beside the file.
            Some(file) if file.len() == 0 => {
                let message = "is empty, so the herd's agents, tasks and messages are lost; restore it, or delete it to start a new herd";
                return Err(Error::new(Code::InvalidFile, message)
                    .try_running(ShellCommand::new("rm").arg(path)));
            }
            Some(_) => {}
        }
        let connect = || {
            let mut connection = Connection::open(path)?;
            connection.busy_handler(Some(keep_trying))?;
            connection.set_prepared_statement_cache_capacity(64);
            // An accepted message has to survive a power cut too.
            connection.pragma_update(None, "synchronous", "FULL")?;
            Ok(Self(connection))
        };
        let store = connect().map_err(failed)?;
        let version = || store.value::<u32>("PRAGMA user_version", ());
        if version()? == 0 {
            // SQLite does not wait for its turn to change the journal mode.
            let _turn = take_turn()?;
            store.value::<String>("PRAGMA journal_mode = WAL", ())?;
            store.write(|| match version()? {
                0 => store
                    .0
                    .execute_batch(include_str!("schema.sql"))
                    .map_err(failed),
                _ => Ok(()),
            })?;
        }
        let checked = fs::Version1::check("schema version", version()?);
        checked
            .map(|_| store)
            .map_err(|it| Error::new(Code::InvalidFile, it + "; upgrade Shepherd"))
    }

    /// Runs `work` as the only writer. The changes are kept together, or not at all.
    pub fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction =
            Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate).map_err(failed)?;
        let result = work()?;
        transaction.commit().map_err(failed)?;
        Ok(result)
    }

    /// Gives the number of rows changed.
    pub fn execute(&self, sql: &str, values: impl Params) -> Result<usize> {
        self.statement(sql)?.execute(values).map_err(failed)
    }

    pub fn all<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.statement(sql)?;
        statement
            .query_map(values, read)
            .and_then(Iterator::collect)
            .map_err(failed)
    }

    pub fn first<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        self.statement(sql)?
            .query_row(values, read)
            .optional()
            .map_err(failed)
    }

    pub fn column<T: FromSql>(&self, sql: &str, values: impl Params) -> Result<Vec<T>> {
        self.all(sql, values, |row| row.get(0))
    }

    pub fn one<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<T> {
        self.statement(sql)?.query_row(values, read).map_err(failed)
    }

    pub fn value<T: FromSql>(&self, sql: &str, values: impl Params) -> Result<T> {
        self.one(sql, values, |row| row.get(0))
    }

    fn statement(&self, sql: &str) -> Result<CachedStatement<'_>> {
        self.0.prepare_cached(sql).map_err(failed)
    }

    /// Differs from its last value if another connection has written since.
    pub fn revision(&self) -> Result<i64> {
        self.value("PRAGMA data_version", ())
    }
}

/// The file appears with its header, so that an empty database is always a damaged one.
fn create(path: &Path) -> Result<()> {
    if fs::exists(path)? {
        return Ok(());
    }
    let draft = path.with_extension("new");
    // The log of a deleted database would be replayed into the new one.
    for extension in [
        "db-wal",
        "db-shm",
        "new",
        "new-journal",
        "new-wal",
        "new-shm",
    ] {
        let leftover = path.with_extension(extension);
        fs::if_present(std::fs::remove_file(&leftover))
            .map_err(|error| Error::io("delete it", leftover, error))?;
    }
    let write_header = |it: Connection| it.pragma_update(None, "journal_mode", "WAL");
    Connection::open(&draft)
        .and_then(write_header)
        .map_err(failed)?;
    std::fs::rename(&draft, path).map_err(|error| Error::io("create it", path, error))?;
    fs::sync_paths(&[path.to_owned()])
}

/// SQLite's own handler backs off to 100 ms, which starves a writer among many.
fn keep_trying(attempts: i32) -> bool {
    const ABOUT_A_MINUTE: i32 = 20_000;
    std::thread::sleep(Duration::from_millis(3));
    attempts < ABOUT_A_MINUTE && !crate::base::process::is_signalled()
}

fn failed(error: rusqlite::Error) -> Error {
    // SQLite calls a full disk an "I/O error" too. Its own `sqlite3_system_errno` reads this value.
    let (cause, code) = (std::io::Error::last_os_error(), error.sqlite_error_code());
    let problem = Error::new(Code::Io, "cannot use the herd's database").because(error);
    let explained = problem.clone().because(cause);
    match code {
        Some(DiskFull | SystemIoFailure) if explained.is_disk_full() => explained,
        _ => problem,
    }
}

fn is_unopened(problem: &Error) -> bool {
    let cause = std::error::Error::source(problem).and_then(|it| it.downcast_ref());
    cause.and_then(rusqlite::Error::sqlite_error_code) == Some(CannotOpen)
}

/// An enum, stored under its JSON name.
pub(super) struct Named<T>(pub T);

impl<T: Serialize> ToSql for Named<T> {
    fn to_sql(&self, parameter: Assign<'_>) -> rusqlite::Result<()> {
        name_of(&self.0).to_sql(parameter)
    }
}

impl<T: DeserializeOwned> FromSql for Named<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let named = serde_json::from_value(value.as_str()?.into());
        named.map(Self).map_err(FromSqlError::other)
    }
}
