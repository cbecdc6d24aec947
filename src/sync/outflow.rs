//! From the database to the task files: each task's line is kept current, and a file is the lines.

use std::collections::BTreeSet;
use std::path::Path;

use super::disk;
use super::line::Line;
use crate::error::Result;
use crate::project::places::{ARCHIVE, QUEUE};
use crate::store::{Db, RecordId, Tx};
use crate::tracker::{Change, State, Task};

/// By `lines.archived`.
pub const FILES: [&str; 2] = [QUEUE, ARCHIVE];
/// The setting that holds the last event which the lines reflect.
const RENDERED: &str = "rendered";

pub fn is_behind(db: &Db) -> Result<bool> {
    Ok(db.setting(RENDERED)?.unwrap_or(0) < db.last_seq()?)
}

/// The tasks whose lines may be out of date: those with new events, and those whose lines name them.
fn touched(db: &Db) -> Result<BTreeSet<RecordId>> {
    let sql = "WITH changed AS (SELECT record FROM events NOT INDEXED WHERE seq > ?)
               SELECT record FROM changed UNION SELECT target FROM links WHERE source IN changed";
    Ok(db.column(sql, [db.setting::<i64>(RENDERED)?.unwrap_or(0)])?.into_iter().collect())
}

/// Brings the lines up to date.
pub fn render(tx: &Tx) -> Result<()> {
    if is_behind(tx)? {
        touched(tx)?.into_iter().try_for_each(|id| render_one(tx, id))?;
        tx.set(RENDERED, tx.last_seq()?)?;
    }
    Ok(())
}

/// Like [`render`], but leaves out tasks that never had a line. Their numbers are not theirs in the
/// files yet, so a line that has one of them is not about them.
pub fn render_known(tx: &Tx) -> Result<()> {
    for id in touched(tx)? {
        if tx.any("SELECT 1 FROM versions WHERE record = ?", [id])? {
            render_one(tx, id)?;
        }
    }
    Ok(())
}

pub fn render_one(tx: &Tx, id: RecordId) -> Result<()> {
    let sql = "SELECT archived, position, number, print, text FROM lines WHERE record = ?";
    let old = tx.row::<(bool, i64, i64, String, String)>(sql, [id])?;
    let Some(mut task) = Task::find(tx, id)? else {
        tx.run("DELETE FROM lines WHERE record = ?", [id])?;
        return old.map_or(Ok(()), |(archived, ..)| mark_stale(tx, archived));
    };
    let line = Line::of(tx, &task)?;
    let (number, print, archived) = (task.number, line.print().0, is_archived(tx, &task)?);
    remember_version(tx, &mut task, number, &print)?;
    let (position, text) = match old {
        None => (None, line.write("")),
        Some((was_archived, position, old_number, old_print, text)) => {
            let says_the_same = (old_number, &old_print) == (number, &print);
            if says_the_same && was_archived == archived {
                return Ok(());
            }
            mark_stale(tx, was_archived)?;
            let text = if says_the_same { text } else { line.write(&text) };
            ((was_archived == archived).then_some(position), text)
        }
    };
    let sql = "INSERT OR REPLACE INTO lines VALUES (?1, ?2,
                   coalesce(?3, (SELECT max(position) + 1 FROM lines WHERE archived = ?2), 0), ?4, ?5, ?6)";
    tx.run(sql, (id, archived, position, number, print, text))?;
    mark_stale(tx, archived)
}

pub fn remember_version(tx: &Tx, task: &mut Task, number: i64, print: &str) -> Result<()> {
    let is_known = "SELECT 1 FROM versions WHERE record = ? AND number = ? AND print = ?";
    if tx.any(is_known, (task.id, number, print))? {
        return Ok(());
    }
    task.change(tx, &[Change::Filed { number, print: print.to_owned() }])
}

/// A story's closed tasks stay in the queue, and are archived with it.
fn is_archived(db: &Db, task: &Task) -> Result<bool> {
    let parent_is_open = "SELECT 1 FROM links l JOIN tasks p ON p.id = l.source
                          WHERE l.target = ? AND l.relation = 'parent_of' AND NOT p.finished";
    Ok(task.state == State::Cancelled
        || task.state == State::Done && !db.any(parent_is_open, [task.id])?)
}

fn mark_stale(db: &Db, archived: bool) -> Result<()> {
    db.run(
        "UPDATE files SET stale = 1 WHERE name = ? AND NOT stale",
        [FILES[usize::from(archived)]],
    )
    .map(drop)
}

/// Writes the task files that differ from their lines, and gives their names. One that somebody has
/// saved since it was read is left for the next call to take in. So is a link while the change
/// `may_be_undone`, since git could not take back what was written behind it.
pub fn write_out(tx: &Tx, folder: &Path, may_be_undone: bool) -> Result<Vec<&'static str>> {
    let mut written = Vec::new();
    for (archived, name) in [false, true].into_iter().zip(FILES) {
        if may_be_undone && folder.join(name).is_symlink() {
            continue;
        }
        let sql = "SELECT stamp, hash FROM files WHERE name = ? AND stale";
        let Some((mut stamp, old_hash)) = tx.row::<(String, i64)>(sql, [name])? else { continue };
        let mut content = Vec::new();
        tx.each(
            "SELECT text FROM lines WHERE archived = ? ORDER BY position, record",
            [archived],
            |row| {
                content.extend(row.get_ref(0)?.as_bytes().unwrap_or_default());
                content.push(b'\n');
                Ok(())
            },
        )?;
        content.pop();
        let hash = disk::hash(&content);
        if hash != old_hash || stamp.is_empty() {
            let is_unchanged =
                || disk::read(&folder.join(name)).is_ok_and(|now| disk::hash(&now) == old_hash);
            let Some(new_stamp) = disk::replace(folder, name, &content, is_unchanged)? else {
                continue;
            };
            stamp = new_stamp;
            written.extend((hash != old_hash).then_some(name));
        }
        tx.run(
            "UPDATE files SET stamp = ?, hash = ?, stale = 0 WHERE name = ?",
            (stamp, hash, name),
        )?;
    }
    Ok(written)
}
