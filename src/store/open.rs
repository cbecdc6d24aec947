//! Opens the database file: creates it, migrates it, or refuses it.

use std::ffi::c_int;
use std::fs;
use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior, ffi};

use super::{CANNOT_CREATE_DIRECTORY, Lock, SCHEMA_TOO_NEW, Schema, UNUSABLE_DATABASE};
use crate::error::{Error, Result};
use crate::project::places::has_database;

pub const PATIENCE: Duration = Duration::from_secs(30);
pub const NEEDS_ACCESS: &str =
    "Give this user write access to that folder and its files, or name another with --tasks-dir.";
pub const DAMAGED: &str = "Move the damaged file away. In git mode it is then rebuilt; otherwise import your latest export.";

pub fn connect(path: &Path, schema: &Schema) -> Result<Connection> {
    let folder = path.parent().unwrap_or(path);
    if has_database(folder) {
        let connection = configured(path)?;
        if version(&connection, schema)? == schema.migrations.len() {
            return Ok(connection);
        }
    }
    make_folder(folder)?;
    let _lock = Lock::take(&folder.join("setup.lock"), PATIENCE, PATIENCE)?;
    if !path.exists() {
        create(path, schema)?;
    }
    let connection = configured(path)?;
    let found = version(&connection, schema)?;
    if found == 0 {
        return Err(UNUSABLE_DATABASE.error("this is some other program's database"));
    }
    if found < schema.migrations.len() {
        let backup = path.with_extension(format!("v{found}.backup"));
        let _ = fs::remove_file(&backup);
        connection.execute("VACUUM INTO ?", [backup.to_string_lossy()])?;
        migrate(&connection, schema, found)?;
    }
    Ok(connection)
}

/// The file appears whole or not at all, so an empty one is always damage.
fn create(path: &Path, schema: &Schema) -> Result<()> {
    // Left by a creation that was killed, or by a database that was deleted and may still be open.
    for leftover in ["new", "new-journal", "new-wal", "new-shm", "db-wal", "db-shm"] {
        let _ = fs::remove_file(path.with_extension(leftover));
    }
    let draft = path.with_extension("new");
    let connection = Connection::open(&draft)?;
    migrate(&connection, schema, 0)?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.close().map_err(|(_, cause)| cause)?;
    fs::rename(&draft, path).map_err(|cause| Error::io("create", path, cause))
}

/// SQLite would take such a file for a new database, and discard the commits in its log.
pub fn refuse_if_emptied(path: &Path) -> Result<()> {
    const SMALLEST_PAGE: u64 = 512;
    match fs::metadata(path) {
        Ok(file) if file.is_file() && file.len() < SMALLEST_PAGE => Err(UNUSABLE_DATABASE
            .error(format!("{}: the file was cut to {} bytes", path.display(), file.len()))
            .hint(DAMAGED)),
        _ => Ok(()),
    }
}

/// The file for one read, where the disk is full or read-only and SQLite cannot make its index of
/// the write-ahead log. That is sound only if the log is empty.
pub fn at_rest(path: &Path, schema: &Schema) -> Option<Connection> {
    if fs::metadata(path.with_extension("db-wal")).is_ok_and(|log| log.len() > 0) {
        return None;
    }
    let name = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection = Connection::open_with_flags(format!("file:{name}?immutable=1"), flags).ok()?;
    connection.pragma_update(None, "temp_store", "MEMORY").ok()?;
    (version(&connection, schema).ok()? == schema.migrations.len()).then_some(connection)
}

/// Makes the folder of a store, which git then ignores.
pub fn make_folder(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(|cause| {
        CANNOT_CREATE_DIRECTORY
            .error(format!("Cannot create {}: {cause}", folder.display()))
            .hint("Make the folder above it writable, or name another with --tasks-dir.")
    })?;
    ignore_in_git(folder)
}

/// A store with nothing in it, in memory.
pub fn empty(schema: &Schema) -> Result<Connection> {
    let connection = Connection::open_in_memory()?;
    migrate(&connection, schema, 0)?;
    Ok(connection)
}

/// Keeps all of `folder` out of any repository that it lies in.
pub fn ignore_in_git(folder: &Path) -> Result<()> {
    let file = folder.join(".gitignore");
    if fs::metadata(&file).is_ok_and(|metadata| metadata.len() > 0) {
        return Ok(());
    }
    fs::write(&file, "*\n").map_err(|cause| Error::io("write", &file, cause))
}

fn configured(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = Connection::open_with_flags(path, flags)?;
    // SQLite's own handler backs off to 100 ms, and starves a writer among busy ones.
    connection.busy_handler(Some(|tries| {
        std::thread::sleep(Duration::from_micros(fastrand::u64(500..3500)));
        i64::from(tries) * 2 < PATIENCE.as_millis() as i64
    }))?;
    // A plan that depends on the values bound would be made anew for every call.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.set_prepared_statement_cache_capacity(128);
    connection.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -32768;
         PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 8388608;",
    )?;
    Ok(connection)
}

/// The file's schema version, unless it is newer than this program.
pub fn version(connection: &Connection, schema: &Schema) -> Result<usize> {
    let found: u32 =
        connection.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))?;
    let known = schema.migrations.len();
    if found as usize > known {
        return Err(SCHEMA_TOO_NEW
            .error(format!("its schema is version {found}, and this taskrig knows up to {known}"))
            .hint("Upgrade taskrig. The file was not changed."));
    }
    Ok(found as usize)
}

fn migrate(connection: &Connection, schema: &Schema, from: usize) -> Result<()> {
    for (index, scripts) in schema.migrations.iter().enumerate().skip(from) {
        let step = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
        for script in *scripts {
            step.execute_batch(script)?;
        }
        step.pragma_update(None, "user_version", index as i64 + 1)?;
        step.commit()?;
    }
    Ok(())
}

/// Whether the file was deleted or replaced since it was opened. Only SQLite can tell: opening the
/// file a second time to compare would drop this process's locks on it.
#[expect(unsafe_code)]
pub fn has_moved(connection: &Connection) -> bool {
    let mut moved: c_int = 0;
    // SAFETY: the handle is live, and this file control writes one int through the pointer.
    unsafe {
        let answer = (&raw mut moved).cast();
        let name = c"main".as_ptr();
        ffi::sqlite3_file_control(connection.handle(), name, ffi::SQLITE_FCNTL_HAS_MOVED, answer);
    }
    moved != 0
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &[&str] = &["CREATE TABLE a (x); INSERT INTO a VALUES (7)"];
    const OLD: Schema = Schema { migrations: &[FIRST], kinds: &[] };

    #[test]
    fn a_migration_leaves_a_backup_and_a_failed_one_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("taskrig.db");
        let x = |db: Connection| db.query_row("SELECT x FROM a", [], |r| r.get::<_, i64>(0));
        connect(&path, &OLD).unwrap();

        let broken = Schema { migrations: &[FIRST, &["DELETE FROM a", "nonsense"]], kinds: &[] };
        assert!(connect(&path, &broken).is_err());
        assert_eq!(x(connect(&path, &OLD).unwrap()), Ok(7));

        let new = Schema { migrations: &[FIRST, &["UPDATE a SET x = 8"]], kinds: &[] };
        assert_eq!(x(connect(&path, &new).unwrap()), Ok(8));
        assert_eq!(x(Connection::open(path.with_extension("v1.backup")).unwrap()), Ok(7));
        assert_eq!(connect(&path, &OLD).unwrap_err().code(), SCHEMA_TOO_NEW);
    }
}
