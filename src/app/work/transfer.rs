//! Export and import. Our own export is the event log, so it loses nothing.

use std::io::{self, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Noted;
use crate::app::App;
use crate::error::{IO, Result};
use crate::store::{Db, Event, SCHEMA_TOO_NEW, Scope};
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
    pub(super) fn of(db: &Db) -> Result<Self> {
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
    /// One JSON object, with an event on each line.
    pub fn export(&self, scope: Scope, out: &mut dyn Write) -> Result<Noted<Counts>> {
        let failed = |cause: io::Error| IO.error(format!("Cannot write the export: {cause}"));
        self.read(scope, |db| {
            let head = format!(
                r#""format":"{FORMAT}","schema_version":{VERSION},"exported_at":"{}""#,
                db.now
            );
            write!(out, "{{{head},\"events\":[").map_err(failed)?;
            let mut separator = "\n";
            db.each_event("ORDER BY e.clock, e.uid", [], |event| {
                out.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())
                    .map_err(failed)?;
                serde_json::to_writer(&mut *out, &event).map_err(|cause| failed(cause.into()))
            })?;
            out.write_all(b"\n]}\n").and_then(|()| out.flush()).map_err(failed)?;
            Counts::of(db)
        })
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
