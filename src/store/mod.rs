//! One SQLite database: its connections, transactions and event log. Knows nothing of what the
//! events mean; a [`Schema`] brings the tables and the code that fills them.

mod db;
mod event;
mod lock;
mod log;
pub mod moving;
mod open;
mod pool;
mod time;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

use rusqlite::{Connection, Transaction, TransactionBehavior};

pub use db::{Db, Json};
pub use event::{Event, RecordId, Uid};
pub use lock::Lock;
pub use log::Tx;
pub use open::{ignore_in_git, make_folder};
pub use time::{Span, Time};

use crate::error::{Error, Result};
use crate::mutex;
use crate::project::places::{self, DATABASE};

crate::codes! {
    UNUSABLE_DATABASE = "unusable_database", Environment;
    CANNOT_CREATE_DIRECTORY = "cannot_create_directory", Environment;
    SCHEMA_TOO_NEW = "schema_too_new", Environment;
    STORE_BUSY = "store_busy", Environment;
    INVALID_EVENT = "invalid_event", Environment;
    INVALID_DURATION = "invalid_duration", Invalid;
}

/// The log's own tables.
pub const TABLES: &str = include_str!("tables.sql");

pub struct Schema {
    /// The scripts that lead to version 1, 2 and so on. A released step never changes.
    pub migrations: &'static [&'static [&'static str]],
    pub kinds: &'static [Kind],
}

/// A kind of record, and how its events become rows.
///
/// The rows must follow from the record's own events alone, and any well-formed event must be
/// accepted in any state: a merge interleaves the events of clones that did not know of each other.
pub struct Kind {
    pub name: &'static str,
    /// Brings the record's rows up to date with these further events, oldest first.
    pub apply: fn(&Db, RecordId, &[Event]) -> Result<()>,
    /// Removes all that `apply` wrote for the record.
    pub clear: fn(&Db, RecordId) -> Result<()>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Local,
    Global,
}

impl Scope {
    pub fn global_if(is_global: bool) -> Self {
        if is_global { Self::Global } else { Self::Local }
    }
}

/// Who makes a call, and when it began.
#[derive(Clone, Debug)]
pub struct Caller {
    pub actor: String,
    pub session: Option<String>,
    pub began: Time,
}

pub struct Store {
    path: PathBuf,
    pub scope: Scope,
    schema: &'static Schema,
    pool: pool::Pool,
    /// This process's writers queue here, and need not poll SQLite's lock.
    turn: Mutex<()>,
}

impl Store {
    /// Touches no file.
    pub fn new(folder: &Path, scope: Scope, schema: &'static Schema) -> Self {
        let path = folder.join(DATABASE);
        Self { path, scope, schema, pool: pool::Pool::default(), turn: Mutex::default() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn exists(&self) -> bool {
        places::has_database(self.folder())
    }

    /// The database that this process was using, if someone has deleted or replaced its file.
    pub fn take_lost(&self) -> Option<Lost> {
        let connection = self.pool.take_moved()?;
        Some(Lost { connection, path: self.path.clone(), scope: self.scope })
    }

    /// Runs `query` on one snapshot. A store that was never written reads as empty.
    pub fn read<T>(&self, caller: &Caller, query: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        if !self.exists() {
            return query(&Db::new(&open::empty(self.schema)?, self.scope, caller));
        }
        open::refuse_if_emptied(&self.path)?;
        let (mut loan, mut at_rest) = (self.pool.borrow(), None);
        let connection = loan.connection(|| self.connect()).or_else(|error| {
            at_rest = open::at_rest(&self.path, self.schema);
            at_rest.as_ref().ok_or(error)
        });
        self.transact(connection, TransactionBehavior::Deferred, |snapshot| {
            query(&Db::new(&snapshot, self.scope, caller))
        })
    }

    /// Runs `change` as the only writer. It is on disk when this returns `Ok`, and on `Err` none of
    /// it happened. The first write creates the database.
    pub fn write<T>(&self, caller: &Caller, change: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.write_or_undo(caller, |tx| change(tx).map(|value| (value, true)))
    }

    /// Like [`Self::write`], but the change is kept only if `change` also returns true.
    pub fn write_or_undo<T>(
        &self,
        caller: &Caller,
        change: impl FnOnce(&Tx) -> Result<(T, bool)>,
    ) -> Result<T> {
        let (asked, _turn) = (Instant::now(), mutex::lock(&self.turn));
        // Otherwise each of a queue would wait in full for a process that is stuck.
        if asked.elapsed() > open::PATIENCE {
            return Err(db::busy());
        }
        open::refuse_if_emptied(&self.path)?;
        let mut loan = self.pool.borrow();
        self.transact(
            loan.connection(|| self.connect()),
            TransactionBehavior::Immediate,
            |transaction| {
                let db = Db::new(&transaction, self.scope, caller);
                let (value, keep) = change(&Tx::new(db, self.schema))?;
                if keep {
                    transaction.commit()?;
                }
                Ok(value)
            },
        )
    }

    fn transact<T>(
        &self,
        connection: Result<&Connection>,
        behavior: TransactionBehavior,
        work: impl FnOnce(Transaction) -> Result<T>,
    ) -> Result<T> {
        let attempt = || {
            let transaction = Transaction::new_unchecked(connection?, behavior)?;
            // A newer program may have migrated the file since this connection was opened.
            open::version(&transaction, self.schema)?;
            work(transaction)
        };
        attempt().map_err(|error: Error| match error.code() {
            UNUSABLE_DATABASE | SCHEMA_TOO_NEW => error.at(self.path.display()),
            _ => error,
        })
    }

    fn connect(&self) -> Result<Connection> {
        open::connect(&self.path, self.schema)
    }
}

/// A database whose file is gone. It can still be read for as long as this is kept.
pub struct Lost {
    connection: Connection,
    pub path: PathBuf,
    pub scope: Scope,
}

impl Lost {
    pub fn read<T>(&self, caller: &Caller, query: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        let snapshot = self.connection.unchecked_transaction()?;
        query(&Db::new(&snapshot, self.scope, caller))
    }
}
