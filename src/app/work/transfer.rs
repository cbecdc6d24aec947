//! Export and import. Our own export is the event log, so it loses nothing.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Noted;
use crate::app::App;
use crate::error::{Error, INVALID_ARGUMENT, IO, Result};
use crate::store::{self, Caller, Db, Event, Lost, SCHEMA_TOO_NEW, Scope, UNUSABLE_DATABASE};
use crate::tracker::{INVALID_DUMP_COLUMN, INVALID_IMPORT_JSON, corvee, merge};

crate::codes! {
    MISSING_SCHEMA_VERSION = "missing_schema_version", Invalid;
    INVALID_SCHEMA_VERSION = "invalid_schema_version", Invalid;
    IMPORT_INTO_NONEMPTY = "import_into_nonempty_project", Invalid;
}

const FORMAT: &str = "taskrig";
const VERSION: i64 = 1;

#[derive(Debug, Serialize)]
pub struct Counts {
    pub tasks: usize,
    pub facts: usize,
    pub events: usize,
}

impl Counts {
    fn of(db: &Db) -> Result<Self> {
        let count = |table| db.count(&format!("SELECT count(*) FROM {table}"), []);
        Ok(Self { tasks: count("tasks")?, facts: count("facts")?, events: count("events")? })
    }
}

#[derive(Deserialize)]
struct Header {
    format: Option<String>,
    schema_version: Option<Value>,
}

#[derive(Deserialize)]
struct Export {
    events: Vec<Event>,
}

impl App {
    pub fn export(&self, scope: Scope, out: &mut dyn Write) -> Result<Noted<Counts>> {
        self.read(scope, |db| write(db, out))
    }

    pub fn export_to(&self, scope: Scope, path: &Path) -> Result<Noted<Counts>> {
        self.read(scope, |db| save(db, path))
    }

    /// Fills an empty store from an export of ours or of corvee's.
    pub fn import(&self, scope: Scope, text: &str) -> Result<Noted<Counts>> {
        let header: Header = parse(text)?;
        let is_ours = header.format.as_deref() == Some(FORMAT);
        let known = if is_ours { VERSION } else { corvee::SCHEMA_VERSION };
        let version = header.schema_version.ok_or_else(|| {
            MISSING_SCHEMA_VERSION.error("It has no schema_version, so it is not an export")
        })?;
        match version.as_i64() {
            Some(version) if version == known => {}
            Some(version) if version > known => {
                let message =
                    format!("Its schema_version is {version}, and this taskrig reads {known}");
                return Err(SCHEMA_TOO_NEW.error(message).hint("Upgrade taskrig."));
            }
            _ => {
                let message = format!("Its schema_version is {version}, and must be {known}");
                return Err(INVALID_SCHEMA_VERSION
                    .error(message)
                    .hint("Export it with a newer program."));
            }
        }
        self.write(scope, None, |tx| {
            if tx.any("SELECT 1 FROM records WHERE number IS NOT NULL", [])? {
                return Err(IMPORT_INTO_NONEMPTY
                    .error("This store has had tasks or facts, whose numbers would clash")
                    .hint("Import into a new project, or name an empty folder with --tasks-dir."));
            }
            if is_ours {
                let events = parse::<Export>(text)?.events;
                let arrived = tx.unite(events.into_iter().map(|event| (event, None)))?;
                merge::separate_numbers(tx, &arrived, &Vec::new)?;
            } else {
                let events = parse::<corvee::Dump>(text)?.into_events(tx)?;
                tx.unite(events.into_iter().map(|event| (event, None)))?;
            }
            Counts::of(tx)
        })
    }
}

/// Saves what can still be read of a deleted database in `folder`, and gives the error that says so.
pub(super) fn rescue(lost: &Lost, folder: &Path, caller: &Caller) -> Error {
    let path = folder.join(format!("rescued-{}.json", caller.began.0));
    let saved = store::make_folder(folder).and_then(|()| lost.read(caller, |db| save(db, &path)));
    let outcome = match saved {
        Ok(_) => format!(
            "What it held was saved. To restore it, run `taskrig import {}{}` before anything is added.",
            if lost.scope == Scope::Global { "--scope global " } else { "" },
            path.display()
        ),
        Err(error) => format!("What it held could not be saved: {}.", error.message()),
    };
    let old = lost.path.display();
    UNUSABLE_DATABASE
        .error(format!(
            "{old} was deleted or replaced while it was in use. This call changed nothing"
        ))
        .hint(format!("{outcome} Until then, the ids that you know may name other tasks."))
}

/// An export that fails, or that has nothing in it, must not cost the one that it was to replace.
fn save(db: &Db, path: &Path) -> Result<Counts> {
    let cannot = |cause| Error::io("write", path, cause);
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return write(db, &mut BufWriter::new(File::create(path).map_err(cannot)?));
    }
    let real = dunce::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(cannot)?;
    let beside = real.with_file_name("");
    let file =
        tempfile::Builder::new().make_in(beside, |new| File::create_new(new)).map_err(cannot)?;
    let counts = write(db, &mut BufWriter::new(&file))?;
    if let Some(old) = old {
        if counts.events == 0 && old.len() > file.as_file().metadata().map_err(cannot)?.len() {
            return Err(INVALID_ARGUMENT
                .error(format!("The store is empty and {} is not, so it was kept", path.display()))
                .hint("Restore the store with `taskrig import`, or export to another file."));
        }
        file.as_file().set_permissions(old.permissions()).map_err(cannot)?;
    }
    file.as_file().sync_all().map_err(cannot)?;
    file.persist(real).map_err(|failure| cannot(failure.error))?;
    Ok(counts)
}

/// One JSON object, with an event on each line.
fn write(db: &Db, out: &mut dyn Write) -> Result<Counts> {
    let failed = |cause: io::Error| IO.error(format!("Cannot write the export: {cause}"));
    let head =
        format!(r#""format":"{FORMAT}","schema_version":{VERSION},"exported_at":"{}""#, db.now);
    write!(out, "{{{head},\"events\":[").map_err(failed)?;
    let mut separator = "\n";
    db.each_event("ORDER BY e.clock, e.uid", [], |event| {
        out.write_all(std::mem::replace(&mut separator, ",\n").as_bytes()).map_err(failed)?;
        serde_json::to_writer(&mut *out, &event).map_err(|cause| failed(cause.into()))
    })?;
    out.write_all(b"\n]}\n").and_then(|()| out.flush()).map_err(failed)?;
    Counts::of(db)
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| {
        let message = cause.to_string();
        let code = if message.starts_with("unknown field") {
            INVALID_DUMP_COLUMN
        } else {
            INVALID_IMPORT_JSON
        };
        code.error(message)
    })
}
