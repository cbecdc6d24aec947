//! Reads a corvee export as events: each record as it stands, and its history word for word.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::history::Entry;
use super::names::MAX_NUMBER;
use super::task::Claim;
use super::*;
use crate::error::{Error, Result};
use crate::store::{Event, Time, Tx, Uid};

pub const SCHEMA_VERSION: i64 = 3;

#[derive(Deserialize)]
pub struct Dump {
    tasks: Vec<TaskRow>,
    labels: Vec<LabelRow>,
    task_labels: Vec<TaskLabelRow>,
    task_links: Vec<LinkRow>,
    task_events: Vec<EventRow<Entry>>,
    facts: Vec<FactRow>,
    fact_events: Vec<EventRow<fact::Entry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TaskRow {
    id: i64,
    title: String,
    description: Option<String>,
    r#type: TaskType,
    priority: Priority,
    state: State,
    claimed_by: Option<String>,
    claimed_at: Option<Time>,
    assigned_to: Option<String>,
    created_at: Time,
    updated_at: Time,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FactRow {
    id: i64,
    claim: String,
    status: FactStatus,
    verified_at: Option<Time>,
    verified_by: Option<String>,
    proof: Option<String>,
    created_at: Time,
    updated_at: Time,
}

#[derive(Deserialize)]
struct LabelRow {
    id: i64,
    name: String,
}

#[derive(Deserialize)]
struct TaskLabelRow {
    task_id: i64,
    label_id: i64,
}

#[derive(Deserialize)]
struct LinkRow {
    source_id: i64,
    target_id: i64,
    relation: Relation,
}

#[derive(Deserialize)]
struct EventRow<E> {
    id: i64,
    #[serde(alias = "task_id", alias = "fact_id")]
    record: i64,
    #[serde(flatten)]
    entry: E,
}

impl Dump {
    pub fn into_events(mut self, tx: &Tx) -> Result<Vec<Event>> {
        let mut tasks = by_id("tasks", self.tasks.into_iter().map(|row| (row.id, task(row))))?;
        let facts = by_id("facts", self.facts.into_iter().map(|row| (row.id, fact(row))))?;
        let labels = by_id("labels", self.labels.into_iter().map(|row| (row.id, row.name)))?;
        for TaskLabelRow { task_id, label_id } in self.task_labels {
            let label = labels.get(&label_id).ok_or_else(|| missing("task_labels", label_id))?;
            let task = tasks.get_mut(&task_id).ok_or_else(|| missing("task_labels", task_id))?;
            task.labels.insert(label.clone());
        }
        for LinkRow { source_id, target_id, relation } in self.task_links {
            let source = tasks.get(&source_id).ok_or_else(|| missing("task_links", source_id))?.uid;
            let task = tasks.get_mut(&target_id).ok_or_else(|| missing("task_links", target_id))?;
            if relation == Relation::ParentOf && task.parent().is_some_and(|other| other != source)
            {
                let message = format!("task_links gives the task {target_id} two parents");
                return Err(INVALID_IMPORT_JSON.error(message));
            }
            task.links.insert(Link { relation, source });
        }

        let (mut events, catalogue) = (Vec::new(), Uid::random());
        for label in labels.values() {
            events.push(tx.draft(&LABELS, catalogue, label)?);
        }
        for task in tasks.values() {
            events.push(tx.draft(&TASKS, task.uid, &Change::Restored(Box::new(task.clone())))?);
        }
        for fact in facts.values() {
            events.push(tx.draft(&FACTS, fact.uid, &fact::Change::Restored(fact.clone()))?);
        }
        self.task_events.sort_by_key(|row| row.id);
        for EventRow { record, entry, .. } in self.task_events {
            let task = tasks.get(&record).ok_or_else(|| missing("task_events", record))?;
            events.push(tx.draft(&TASKS, task.uid, &Change::Imported(Box::new(entry)))?);
        }
        self.fact_events.sort_by_key(|row| row.id);
        for EventRow { record, entry, .. } in self.fact_events {
            let fact = facts.get(&record).ok_or_else(|| missing("fact_events", record))?;
            events.push(tx.draft(&FACTS, fact.uid, &fact::Change::Imported(entry))?);
        }
        Ok(events)
    }
}

fn task(row: TaskRow) -> Task {
    let claimed_at = row.claimed_at.unwrap_or(row.updated_at);
    Task {
        uid: Uid::random(),
        number: row.id,
        title: row.title,
        description: row.description.unwrap_or_default(),
        kind: row.r#type,
        priority: row.priority,
        state: row.state,
        claim: row.claimed_by.map(|by| Claim { by, at: claimed_at }),
        assigned_to: row.assigned_to,
        created_at: row.created_at,
        updated_at: row.updated_at,
        ..Task::default()
    }
}

fn fact(row: FactRow) -> Fact {
    Fact {
        uid: Uid::random(),
        number: row.id,
        claim: row.claim,
        status: row.status,
        verified_at: row.verified_at,
        verified_by: row.verified_by,
        proof: row.proof,
        created_at: row.created_at,
        updated_at: row.updated_at,
        ..Fact::default()
    }
}

fn by_id<T>(table: &str, rows: impl Iterator<Item = (i64, T)>) -> Result<BTreeMap<i64, T>> {
    let mut found = BTreeMap::new();
    for (id, row) in rows {
        if !(1..=MAX_NUMBER).contains(&id) || found.insert(id, row).is_some() {
            let message = format!("{table} has the id {id}, which is repeated or out of range");
            return Err(INVALID_IMPORT_JSON.error(message));
        }
    }
    Ok(found)
}

fn missing(table: &str, id: i64) -> Error {
    INVALID_IMPORT_JSON.error(format!("{table} refers to the id {id}, which is not in the file"))
}
