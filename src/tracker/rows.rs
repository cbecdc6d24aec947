//! Turns a task's events into its rows, and keeps "ready" true for the tasks around it.

use std::collections::BTreeSet;

use super::history::Entry;
use super::search::{self, Side};
use super::{Change, Link, Name, State, Task};
use crate::error::{INTERNAL, Result};
use crate::store::{Db, Event, Json, Kind, RecordId, Tx, Uid};

pub const TASKS: Kind = Kind { name: "task", apply, clear };

/// The names of labels that came by import, which are listed even if no task has them.
pub const LABELS: Kind = Kind {
    name: "labels",
    apply: |db, _, events| events.iter().try_for_each(|e| know_label(db, &e.read::<String>()?)),
    clear: |_, _| Ok(()),
};

impl Task {
    pub fn find(db: &Db, id: RecordId) -> Result<Option<Self>> {
        let sql = "SELECT r.uid, t.body FROM tasks t JOIN records r USING (id) WHERE id = ?";
        Ok(db.row(sql, [id])?.map(|(uid, Json(task))| Self { id, uid, ..task }))
    }

    /// For an `id` that this transaction found among the tasks.
    pub fn at(db: &Db, id: RecordId) -> Result<Self> {
        Self::find(db, id)?.ok_or_else(|| INTERNAL.error("A task's row is missing"))
    }

    pub fn with_uid(db: &Db, uid: Uid) -> Result<Option<Self>> {
        db.record_id(uid)?.map_or(Ok(None), |id| Self::find(db, id))
    }

    pub fn named(db: &Db, name: Name) -> Result<Self> {
        Self::find(db, name.resolve(db)?)?.ok_or_else(|| name.not_found())
    }

    /// Logs `changes` and brings `self` up to date.
    pub fn change(&mut self, tx: &Tx, changes: &[Change]) -> Result<()> {
        if !changes.is_empty() {
            *self = Self::at(tx, tx.emit(&TASKS, self.uid, changes)?)?;
        }
        Ok(())
    }
}

fn apply(db: &Db, id: RecordId, events: &[Event]) -> Result<()> {
    let before = Task::find(db, id)?;
    let mut task = before.clone();
    let mut purged = None;
    for event in events {
        let change = event.read()?;
        match &change {
            Change::Comment(body) => search::add(db, id, Side::Yes, body)?,
            Change::Imported(entry) => {
                if let Entry { body: Some(body), .. } = &**entry {
                    search::add(db, id, Side::Yes, body)?;
                }
            }
            Change::Labelled(label) => know_label(db, label)?,
            Change::Linked(link) | Change::Unlinked(link) => {
                let row = (db.enrol(TASKS.name, link.source)?, event.clock, id, event.at);
                db.run("INSERT OR IGNORE INTO mentions VALUES (?, ?, ?, ?)", row)?;
            }
            Change::Filed { number, print } => {
                db.run(
                    "INSERT OR IGNORE INTO versions VALUES (?, ?, ?, ?)",
                    (id, number, print, event.clock),
                )?;
            }
            Change::Awaits(number) => {
                db.run("INSERT OR IGNORE INTO awaited VALUES (?)", [number])?;
            }
            Change::Purged(number) => purged = Some(*number),
            _ => {}
        }
        match (&mut task, change) {
            (Some(task), change) => task.apply(change, event),
            (None, Change::Created(new) | Change::Restored(new)) => task = Some(*new),
            (None, _) => {}
        }
    }
    if purged.is_some() {
        task = None;
    }
    save(db, id, before.as_ref(), task.as_ref())?;
    if let Some(number) = purged {
        db.run("UPDATE records SET number = ? WHERE id = ?", (number, id))?;
        erase_text(db, id)?;
    }
    Ok(())
}

/// Leaves only what other records' histories, the list of labels and the knowledge of old copies need.
fn erase_text(db: &Db, id: RecordId) -> Result<()> {
    for event in db.events_of(id)? {
        use Change::{Awaits, Filed, Labelled, Linked, Purged, Unlinked};
        if !matches!(
            event.read()?,
            Labelled(_) | Linked(_) | Unlinked(_) | Filed { .. } | Awaits(_) | Purged(_)
        ) {
            db.forget(id, &event)?;
        }
    }
    search::remove_all(db, id)
}

fn clear(db: &Db, id: RecordId) -> Result<()> {
    save(db, id, Task::find(db, id)?.as_ref(), None)?;
    db.run("DELETE FROM mentions WHERE target = ?", [id])?;
    db.run("DELETE FROM versions WHERE record = ?", [id])?;
    search::remove_all(db, id)
}

fn know_label(db: &Db, label: &str) -> Result<()> {
    db.run("INSERT OR IGNORE INTO labels (name) VALUES (?)", [label]).map(drop)
}

fn save(db: &Db, id: RecordId, before: Option<&Task>, after: Option<&Task>) -> Result<()> {
    if before == after {
        return Ok(());
    }
    let none = Task::default();
    let (old, new) = (before.unwrap_or(&none), after.unwrap_or(&none));
    match after {
        Some(task) => write_row(db, id, task)?,
        None => drop(db.run("DELETE FROM tasks WHERE id = ?", [id])?),
    }
    if after.is_some() && old.number != new.number {
        db.run("UPDATE records SET number = ? WHERE id = ?", (new.number, id))?;
    }
    if after.is_some() && (&old.title, &old.description) != (&new.title, &new.description) {
        search::replace(db, id, Side::No, &format!("{}\n{}", new.title, new.description))?;
    }
    for label in old.labels.difference(&new.labels) {
        db.run("DELETE FROM task_labels WHERE (label, task) = (?, ?)", (label, id))?;
        db.run("UPDATE labels SET tasks = tasks - 1 WHERE name = ?", [label])?;
    }
    for label in new.labels.difference(&old.labels) {
        know_label(db, label)?;
        db.run("INSERT INTO task_labels VALUES (?, ?)", (label, id))?;
        db.run("UPDATE labels SET tasks = tasks + 1 WHERE name = ?", [label])?;
    }

    let mut unsettled = BTreeSet::from([id]);
    for link @ Link { relation, source } in old.links.symmetric_difference(&new.links) {
        let source = db.enrol(TASKS.name, *source)?;
        let sql = if new.links.contains(link) {
            "INSERT INTO links VALUES (?, ?, ?)"
        } else {
            "DELETE FROM links WHERE (target, relation, source) = (?, ?, ?)"
        };
        db.run(sql, (id, relation, source))?;
        unsettled.insert(source);
    }
    if before.map(Task::is_blocking) != after.map(Task::is_blocking) {
        let around = "SELECT target FROM links WHERE source = ?1 AND relation IN ('blocks', 'parent_of')
                      UNION ALL SELECT source FROM links WHERE target = ?1 AND relation = 'parent_of'";
        unsettled.extend(db.column::<RecordId>(around, [id])?);
    }
    unsettled.into_iter().try_for_each(|id| settle(db, id))
}

fn write_row(db: &Db, id: RecordId, task: &Task) -> Result<()> {
    let sql = "
        INSERT INTO tasks (id, number, rank, state, finished, blocking, created_at, updated_at,
                           claimed_at, claimed_by, assigned_to, type, category, key, branch, body)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16)
        ON CONFLICT DO UPDATE SET (number, rank, state, finished, blocking, updated_at,
                                   claimed_at, claimed_by, assigned_to, type, category, branch, body)
                                = (?2, ?3, ?4, ?5, ?6, ?8, ?9, ?10, ?11, ?12, ?13, ?15, ?16)";
    let claimed_at = task.claim.as_ref().map(|claim| claim.at);
    #[rustfmt::skip]
    let row = (
        id, task.number, task.priority as u8, task.state, task.state.is_finished(),
        task.is_blocking(), task.created_at, task.updated_at, claimed_at, task.holder(),
        &task.assigned_to, task.kind, &task.category, &task.key, &task.branch, Json(task),
    );
    db.run(sql, row).map(drop)
}

/// Works out `ready` and `held` for one task, and for those below it if `held` changed. Stored,
/// they let `brief` and `task_next` read five rows of an index however many tasks are blocked.
fn settle(db: &Db, id: RecordId) -> Result<()> {
    // A child that also blocks its parent must not hold back itself and its siblings.
    let sql = "
        SELECT t.state, t.blocking AND t.claimed_by IS NULL, t.held, t.ready,
            EXISTS (SELECT 1 FROM links l CROSS JOIN tasks b ON b.id = l.source
                    WHERE l.target = t.id AND l.relation = 'blocks' AND b.blocking
                    AND NOT EXISTS (SELECT 1 FROM links c WHERE c.target = b.id
                                    AND c.relation = 'parent_of' AND c.source = t.id))
            OR EXISTS (SELECT 1 FROM links l CROSS JOIN tasks p ON p.id = l.source
                       WHERE l.target = t.id AND l.relation = 'parent_of' AND p.held),
            EXISTS (SELECT 1 FROM links l CROSS JOIN tasks c ON c.id = l.target
                    WHERE l.source = t.id AND l.relation = 'parent_of' AND c.blocking)
        FROM tasks t WHERE t.id = ?";
    let mut pending = vec![id];
    while let Some(id) = pending.pop() {
        let Some((state, free, was_held, was_ready, waits, has_children)) =
            db.row::<(State, bool, bool, bool, bool, bool)>(sql, [id])?
        else {
            continue;
        };
        let held = !state.is_finished() && (waits || state == State::Blocked);
        let ready = free && !held && !has_children;
        if (held, ready) != (was_held, was_ready) {
            db.run("UPDATE tasks SET held = ?, ready = ? WHERE id = ?", (held, ready, id))?;
        }
        if held != was_held {
            let children = "SELECT target FROM links WHERE source = ? AND relation = 'parent_of'";
            pending.extend(db.column::<RecordId>(children, [id])?);
        }
    }
    Ok(())
}
