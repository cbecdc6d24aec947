//! SQL inside a transaction, with cached statements and our errors.

use std::cell::RefCell;

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row, ToSql};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Caller, STORE_BUSY, Scope, Time, UNUSABLE_DATABASE};
use crate::error::{Error, Result};

pub struct Db<'a> {
    connection: &'a Connection,
    pub scope: Scope,
    pub caller: &'a Caller,
    /// One time for the whole transaction.
    pub now: Time,
    warnings: RefCell<Vec<String>>,
}

impl<'a> Db<'a> {
    pub(super) fn new(connection: &'a Connection, scope: Scope, caller: &'a Caller) -> Self {
        Self { connection, scope, caller, now: Time::now(), warnings: RefCell::default() }
    }

    /// Gives the number of rows changed.
    pub fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    /// The first row, as a tuple.
    pub fn row<T>(&self, sql: &str, params: impl Params) -> Result<Option<T>>
    where
        T: for<'r> TryFrom<&'r Row<'r>, Error = rusqlite::Error>,
    {
        let mut statement = self.connection.prepare_cached(sql)?;
        Ok(statement.query_row(params, |row| row.try_into()).optional()?)
    }

    /// Every row, as a tuple.
    pub fn rows<T>(&self, sql: &str, params: impl Params) -> Result<Vec<T>>
    where
        T: for<'r> TryFrom<&'r Row<'r>, Error = rusqlite::Error>,
    {
        let mut statement = self.connection.prepare_cached(sql)?;
        Ok(statement.query_map(params, |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    /// The first column of the first row. No row and `NULL` are both `None`.
    pub fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.row::<(Option<T>,)>(sql, params)?.and_then(|(value,)| value))
    }

    /// The first column of every row.
    pub fn column<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        Ok(self.rows::<(T,)>(sql, params)?.into_iter().map(|(value,)| value).collect())
    }

    pub fn count(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.value::<i64>(sql, params)?.unwrap_or(0) as usize)
    }

    pub fn any(&self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(self.connection.prepare_cached(sql)?.exists(params)?)
    }

    /// Visits the rows one at a time, for results too large to hold.
    pub fn each(
        &self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()? {
            visit(row)?;
        }
        Ok(())
    }

    pub fn setting<T: FromSql>(&self, name: &str) -> Result<Option<T>> {
        self.value("SELECT value FROM settings WHERE name = ?", [name])
    }

    pub fn set(&self, name: &str, value: impl ToSql) -> Result<()> {
        self.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, value)).map(drop)
    }

    /// Adds a line to the `warnings` of the call's result.
    pub fn warn(&self, warning: impl Into<String>) {
        self.warnings.borrow_mut().push(warning.into());
    }

    pub fn warning_count(&self) -> usize {
        self.warnings.borrow().len()
    }

    pub fn warnings_from(&self, first: usize) -> Vec<String> {
        self.warnings.borrow().iter().skip(first).cloned().collect()
    }
}

/// A value that is stored as JSON text.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        serde_json::to_string(&self.0)
            .map_err(|e| rusqlite::Error::ToSqlConversionFailure(e.into()))?
            .into_sql(to)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Json).map_err(FromSqlError::other)
    }
}

pub(super) fn busy() -> Error {
    STORE_BUSY
        .error("Another process has held the task store for too long. Nothing was changed")
        .hint("Try again.")
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        let unusable = || UNUSABLE_DATABASE.error(cause.to_string());
        match cause.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => busy(),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                unusable().hint(super::open::DAMAGED)
            }
            Some(ErrorCode::DiskFull) => unusable().hint("Free some disk space and try again."),
            Some(ErrorCode::SystemIoFailure) => {
                unusable().hint("The disk may be full. Free some space and try again.")
            }
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                unusable().hint(super::open::NEEDS_ACCESS)
            }
            _ => unusable(),
        }
    }
}
