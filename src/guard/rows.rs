//! Turns a session's events into its rows, and finds sessions and what this machine knows of them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rusqlite::Params;

use super::SESSION_NOT_FOUND;
use super::fingerprint::Digest;
use super::session::{Change, Session};
use crate::error::{Error, Result};
use crate::store::{Db, Event, Json, Kind, RecordId, Tx, Uid};
use crate::text::shorten;

pub const SESSIONS: Kind = Kind { name: "session", apply, clear };

/// Of what no unfinished work needs, this many snapshots of each sort are kept.
const RECENT_SNAPSHOTS: i64 = 20;

/// The sessions `s` that are neither archived nor tied to a finished task.
const IS_LIVE: &str = "NOT s.archived AND NOT EXISTS (
    SELECT 1 FROM records r JOIN tasks t USING (id) WHERE r.uid = s.task AND t.finished)";

fn apply(db: &Db, id: RecordId, events: &[Event]) -> Result<()> {
    let mut session = select(db, "WHERE s.id = ?", [id])?.pop();
    let mut is_deleted = false;
    for event in events {
        let change = event.read()?;
        is_deleted |= matches!(change, Change::Deleted);
        session = Session::after(session, change, event);
    }
    clear(db, id)?;
    if is_deleted {
        return erase(db, id);
    }
    let Some(session) = session else { return Ok(()) };
    let is_archived = session.archived.is_some();
    let row = (id, &session.id, session.task, is_archived, session.created.at, Json(&session));
    db.run("INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?)", row)?;
    for (_, check) in session.checked_criteria().filter(|_| !is_archived) {
        let sql = "INSERT OR IGNORE INTO watched VALUES (?2, ?1), (?3, ?1)";
        db.run(sql, (id, &check.label, &check.tool))?;
    }
    Ok(())
}

fn clear(db: &Db, id: RecordId) -> Result<()> {
    db.run("DELETE FROM sessions WHERE id = ?", [id])?;
    db.run("DELETE FROM watched WHERE session = ?", [id]).map(drop)
}

/// Leaves only the event that says that it was deleted.
fn erase(db: &Db, id: RecordId) -> Result<()> {
    for event in db.events_of(id)? {
        if !matches!(event.read()?, Change::Deleted) {
            db.forget(id, &event)?;
        }
    }
    db.run("DELETE FROM baselines WHERE session = ?", [id]).map(drop)
}

fn select(db: &Db, clauses: &str, params: impl Params) -> Result<Vec<Session>> {
    let sql =
        format!("SELECT s.id, o.uid, s.body FROM sessions s JOIN records o USING (id) {clauses}");
    let whole = |(record, uid, Json(session))| Session { record, uid, ..session };
    Ok(db.rows(&sql, params)?.into_iter().map(whole).collect())
}

pub fn not_found(id: &str) -> Error {
    SESSION_NOT_FOUND
        .error(format!("There is no session `{}`", shorten(id, 100)))
        .hints("taskguard_get_status() lists the sessions.", "`taskrig guard status` lists them.")
}

impl Session {
    pub fn exists(db: &Db, id: &str) -> Result<bool> {
        db.any("SELECT 1 FROM sessions WHERE name = ?", [id])
    }

    pub fn named(db: &Db, id: &str) -> Result<Self> {
        select(db, "WHERE s.name = ?", [id])?.pop().ok_or_else(|| not_found(id))
    }

    /// Those that gate the task, the oldest first.
    pub fn of_task(db: &Db, task: Uid) -> Result<Vec<Self>> {
        select(db, "WHERE s.task = ? AND NOT s.archived ORDER BY s.created_at, s.id", [task])
    }

    /// A page of those that are not archived, the newest first, and how many there are in all.
    pub fn listed(db: &Db, offset: usize, limit: usize) -> Result<(Vec<Self>, usize)> {
        let number = |count: usize| i64::try_from(count).unwrap_or(i64::MAX);
        let page = "WHERE s.archived = 0 ORDER BY s.created_at DESC, s.id DESC LIMIT ? OFFSET ?";
        let total = db.count("SELECT count(*) FROM sessions WHERE archived = 0", [])?;
        Ok((select(db, page, [number(limit), number(offset)])?, total))
    }

    /// Those whose work goes on, the oldest first.
    pub fn live(db: &Db) -> Result<Vec<Self>> {
        select(db, &format!("WHERE {IS_LIVE} ORDER BY s.created_at, s.id"), [])
    }

    pub fn change(&self, tx: &Tx, changes: &[Change]) -> Result<()> {
        tx.emit(&SESSIONS, self.uid, changes).map(drop)
    }

    /// Where its goal was defined, if on this machine, and the files then.
    pub fn baseline(&self, db: &Db) -> Result<Option<(PathBuf, Option<Digest>)>> {
        let sql = "SELECT workspace, fingerprint FROM baselines WHERE session = ?";
        let row = db.row::<(String, Option<String>)>(sql, [self.record])?;
        Ok(row.map(|(workspace, fingerprint)| (workspace.into(), fingerprint.map(Digest))))
    }

    pub fn set_baseline(&self, db: &Db, workspace: &Path, files: Option<&Digest>) -> Result<()> {
        let row = (self.record, workspace.to_string_lossy(), files.map(|digest| &digest.0));
        db.run("INSERT OR REPLACE INTO baselines VALUES (?, ?, ?)", row).map(drop)
    }
}

/// Whether a session waits for runs of the task with this label or this tool name.
pub fn is_watched(db: &Db, label: &str, tool: &str) -> Result<bool> {
    db.any("SELECT 1 FROM watched WHERE name IN (?, ?)", [label, tool])
}

/// The fingerprints whose lists of files may still be asked for.
pub fn needed_snapshots(db: &Db) -> Result<HashSet<String>> {
    let sql = format!(
        "SELECT fingerprint FROM baselines b JOIN sessions s ON s.id = b.session WHERE {IS_LIVE}
         UNION SELECT * FROM (SELECT fingerprint FROM baselines ORDER BY session DESC LIMIT ?1)
         UNION SELECT * FROM (SELECT fingerprint FROM proofs WHERE fingerprint IS NOT NULL
                              ORDER BY began DESC LIMIT ?1)"
    );
    Ok(db.column::<Option<String>>(&sql, [RECENT_SNAPSHOTS])?.into_iter().flatten().collect())
}

/// The task in progress that the caller claimed last.
pub fn task_in_hand(db: &Db) -> Result<Option<RecordId>> {
    let sql = "SELECT id FROM tasks WHERE claimed_at IS NOT NULL AND claimed_by = ?
               AND state = 'in_progress' ORDER BY claimed_at DESC LIMIT 1";
    db.value(sql, [&db.caller.actor])
}
