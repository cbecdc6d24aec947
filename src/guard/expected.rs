//! The doneChecks that a task has been under, which must still be there when it is finished. They are
//! among the task's events, so every clone and every rebuild knows them.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::session::Binding;
use crate::error::Result;
use crate::store::{Db, RecordId, Tx};
use crate::tracker::{Change, State, TASKS, Task};

/// What [`Change::Gated`] holds.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Expected {
    /// From when the task was added. Whoever takes it up is held to those of that day instead, so
    /// that a project can drop a check without shutting the gate on its whole backlog.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    added: Vec<Binding>,
    /// From any work on it. Starting it again takes none away.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    worked: Vec<Binding>,
}

impl Expected {
    fn of(db: &Db, task: RecordId) -> Result<Self> {
        let mut this = Self::default();
        for event in db.events_of(task)? {
            match event.read()? {
                Change::Gated(more) => {
                    let Self { added, worked } = serde_json::from_value(more).unwrap_or_default();
                    this.added.extend(added);
                    this.worked.extend(worked);
                }
                Change::Claimed | Change::State(State::InProgress) => this.added.clear(),
                Change::State(State::Done) => this = Self::default(),
                _ => {}
            }
        }
        Ok(this)
    }

    fn log(&self, tx: &Tx, task: &Task) -> Result<()> {
        if !self.added.is_empty() || !self.worked.is_empty() {
            tx.emit(&TASKS, task.uid, &[Change::Gated(json!(self))])?;
        }
        Ok(())
    }
}

/// Each as it was first seen.
pub fn of(db: &Db, task: RecordId) -> Result<Vec<Binding>> {
    let Expected { added, worked } = Expected::of(db, task)?;
    let mut all: Vec<Binding> = Vec::new();
    for check in added.into_iter().chain(worked) {
        if !all.iter().any(|known| known.has_names_of(&check)) {
            all.push(check);
        }
    }
    Ok(all)
}

pub fn when_added(tx: &Tx, task: &Task, checks: &[Binding]) -> Result<()> {
    Expected { added: checks.into(), worked: Vec::new() }.log(tx, task)
}

pub fn when_worked_on(tx: &Tx, task: &Task, workspace: &Path, checks: &[Binding]) -> Result<()> {
    if checks.is_empty() {
        return Ok(());
    }
    let row = (task.id, workspace.to_string_lossy());
    tx.run("INSERT OR REPLACE INTO workplaces VALUES (?, ?)", row)?;
    let known = Expected::of(tx, task.id)?.worked;
    let new = checks.iter().filter(|check| !known.iter().any(|known| known.has_names_of(check)));
    Expected { added: Vec::new(), worked: new.cloned().collect() }.log(tx, task)
}

/// The tasks in progress that were under a doneCheck on this machine, and where.
pub fn workplaces(db: &Db) -> Result<Vec<(RecordId, PathBuf)>> {
    let sql = "SELECT w.task, w.workspace FROM workplaces w
               JOIN tasks t ON t.id = w.task WHERE t.state = 'in_progress'";
    let rows = db.rows::<(_, String)>(sql, [])?.into_iter();
    Ok(rows.map(|(task, workspace)| (task, workspace.into())).collect())
}
