//! The journals: files of events, one to a line. A database appends only to a journal that it
//! started, so two clones never change the same one.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::{INVALID_TASK_FILE, disk};
use crate::error::{Error, INTERNAL, Result};
use crate::project::decode;
use crate::project::places::JOURNALS;
use crate::store::{Db, Event, RecordId, Tx, Uid};

/// Each write stores its journal in git anew and each pull reads it anew, so one is kept small.
const FULL_BYTES: usize = 256 << 10;
const OWN: &str = "journal";

/// Name and stamp.
type Listing = BTreeMap<String, String>;

fn on_disk(folder: &Path) -> Result<Listing> {
    let path = folder.join(JOURNALS);
    let entries = match fs::read_dir(&path) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(Listing::new()),
        other => other.map_err(|cause| Error::io("read", &path, cause))?,
    };
    let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let names = names.filter(|name| name.ends_with(".jsonl") && !name.starts_with('.'));
    Ok(names.map(|name| (format!("{JOURNALS}/{name}"), disk::stamp(&path.join(name)))).collect())
}

fn known(db: &Db) -> Result<Listing> {
    Ok(db
        .rows("SELECT name, stamp FROM files WHERE name LIKE '%.jsonl'", [])?
        .into_iter()
        .collect())
}

pub fn have_changed(db: &Db, folder: &Path) -> Result<bool> {
    Ok(known(db)? != on_disk(folder)?)
}

/// Unites the journals that changed with the log, and gives the records that gained events. An event
/// that a journal has lost, to a checkout or a reset, is written again by the next [`write_out`].
pub fn take_in(tx: &Tx, folder: &Path) -> Result<Vec<RecordId>> {
    let (known, present) = (known(tx)?, on_disk(folder)?);
    for (name, _) in known.iter().filter(|(name, stamp)| present.get(*name) != Some(stamp)) {
        let unfile = "UPDATE events SET journal = NULL WHERE journal = (SELECT id FROM files WHERE name = ?)";
        tx.run(unfile, [name])?;
        tx.run("DELETE FROM files WHERE name = ?", [name])?;
    }
    let mut events = Vec::new();
    for (name, stamp) in present.iter().filter(|(name, stamp)| known.get(*name) != Some(stamp)) {
        let (id, path) = (remember(tx, name, stamp)?, folder.join(name));
        let bytes = disk::read(&path)?;
        for (index, line) in
            decode(&bytes).lines().enumerate().filter(|(_, line)| !line.trim().is_empty())
        {
            let event: Event = serde_json::from_str(line).map_err(|cause| {
                INVALID_TASK_FILE
                    .error(format!(
                        "{}, line {}: this is not an event ({cause})",
                        path.display(),
                        index + 1
                    ))
                    .hint("Restore the file with git, or delete the line.")
            })?;
            events.push((event, Some(id)));
        }
    }
    // Records are met in the order in which they were made, as in the clone that made them.
    events.sort_by_key(|(event, _)| event.clock);
    tx.unite(events)
}

/// Appends the events that are in no journal yet.
pub fn write_out(tx: &Tx, folder: &Path) -> Result<()> {
    let unfiled = "SELECT seq FROM events WHERE journal IS NULL ORDER BY seq";
    let unfiled = tx.column::<i64>(unfiled, [])?;
    let mut unfiled = unfiled.iter().peekable();
    while unfiled.peek().is_some() {
        let (name, mut content) = open_own(tx, folder)?;
        let id = remember(tx, &name, "")?;
        while content.len() < FULL_BYTES
            && let Some(seq) = unfiled.next()
        {
            tx.each_event("WHERE e.seq = ?", [seq], |event| {
                serde_json::to_writer(&mut content, &event)
                    .map_err(|e| INTERNAL.error(e.to_string()))
            })?;
            content.push(b'\n');
            tx.run("UPDATE events SET journal = ? WHERE seq = ?", [id, *seq])?;
        }
        let stamp = disk::replace(folder, &name, &content, || true)?;
        remember(tx, &name, &stamp.unwrap_or_default())?;
    }
    Ok(())
}

/// The name and content of this database's journal, or of a new one if that is full or not as we left it.
fn open_own(tx: &Tx, folder: &Path) -> Result<(String, Vec<u8>)> {
    if let Some(name) = tx.setting::<String>(OWN)? {
        let path = folder.join(&name);
        let stamp = tx.value("SELECT stamp FROM files WHERE name = ?", [&name])?;
        let content = disk::read(&path)?;
        if stamp == Some(disk::stamp(&path))
            && content.len() < FULL_BYTES
            && content.ends_with(b"\n")
        {
            return Ok((name, content));
        }
    }
    let name =
        format!("{JOURNALS}/{:.10}-{:.16}.jsonl", tx.now.to_string(), Uid::random().to_string());
    tx.set(OWN, &name)?;
    Ok((name, Vec::new()))
}

fn remember(db: &Db, name: &str, stamp: &str) -> Result<i64> {
    let sql = "INSERT INTO files (name, stamp) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET stamp = ?2 RETURNING id";
    Ok(db.value(sql, [name, stamp])?.unwrap_or_default())
}
