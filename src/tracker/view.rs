//! Tasks and facts in the shapes that results have.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::history::{self, Entry};
use super::query::UPDATED_AT;
use super::task::is_default;
use super::*;
use crate::error::Result;
use crate::store::{Db, RecordId, Scope, Span, Time};

#[derive(Clone, Debug, Serialize)]
pub struct TaskView {
    pub id: Name,
    pub title: String,
    pub description: String,
    #[serde(rename = "type")]
    pub kind: TaskType,
    pub priority: Priority,
    pub state: State,
    pub claimed_by: Option<String>,
    pub claimed_at: Option<Time>,
    pub assigned_to: Option<String>,
    pub created_at: Time,
    pub updated_at: Time,
    pub scope: Scope,
    pub blocked_by: Vec<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub parent: Option<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub labels: Option<BTreeSet<String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub category: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub design: String,
    #[serde(skip_serializing_if = "is_default")]
    pub meta: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub branch: Option<String>,
    /// Only where a result has several tasks: those of the call's warnings that are about this one.
    #[serde(skip_serializing_if = "is_default")]
    pub warnings: Vec<String>,
}

impl TaskView {
    pub fn of(db: &Db, task: Task) -> Result<Self> {
        let updated_at = format!("SELECT {UPDATED_AT} FROM tasks t WHERE id = ?");
        Ok(Self {
            id: task.name(db),
            updated_at: db.value(&updated_at, [task.id])?.unwrap_or(task.updated_at),
            blocked_by: links::open_blockers(db, &task)?,
            parent: links::parent(db, &task)?,
            scope: db.scope,
            title: task.title,
            description: task.description,
            kind: task.kind,
            priority: task.priority,
            state: task.state,
            claimed_at: task.claim.as_ref().map(|claim| claim.at),
            claimed_by: task.claim.map(|claim| claim.by),
            assigned_to: task.assigned_to,
            created_at: task.created_at,
            labels: Some(task.labels).filter(|labels| !labels.is_empty()),
            category: task.category,
            design: task.design,
            meta: task.meta,
            branch: task.branch,
            warnings: Vec::new(),
        })
    }

    pub fn at(db: &Db, id: RecordId) -> Result<Self> {
        Self::of(db, Task::at(db, id)?)
    }
}

/// One of the caller's tasks, with where it was left.
#[derive(Clone, Debug, Serialize)]
pub struct MyTask {
    #[serde(flatten)]
    pub task: TaskView,
    pub last_comment: Option<Comment>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Comment {
    pub body: String,
    pub actor: String,
    pub session_id: Option<String>,
    pub created_at: Time,
}

impl MyTask {
    pub fn at(db: &Db, id: RecordId) -> Result<Self> {
        let comment = |Entry { body, actor, session_id, created_at, .. }| Comment {
            body: body.unwrap_or_default(),
            actor,
            session_id,
            created_at,
        };
        let last_comment = history::last_comment(db, id)?.map(comment);
        Ok(Self { task: TaskView::at(db, id)?, last_comment })
    }
}

#[derive(Debug, Serialize)]
pub struct TaskDetails {
    #[serde(flatten)]
    pub task: TaskView,
    /// The keys of its line in a task file that have no field here.
    #[serde(skip_serializing_if = "is_default")]
    pub extra: serde_json::Map<String, serde_json::Value>,
    pub links: Vec<LinkView>,
    pub subtasks: Vec<Name>,
    pub events: Vec<Entry>,
    pub events_omitted: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub referenced: Option<Vec<Name>>,
}

#[derive(Debug, Serialize)]
pub struct LinkView {
    pub relation: Relation,
    pub task_id: Name,
    pub direction: &'static str,
}

impl TaskDetails {
    pub fn of(db: &Db, task: Task, since: Option<Span>) -> Result<Self> {
        let sql =
            "SELECT l.relation, t.number, 1 FROM links l CROSS JOIN tasks t ON t.id = l.target
                   WHERE l.source = ?1 UNION ALL
                   SELECT l.relation, t.number, 0 FROM links l CROSS JOIN tasks t ON t.id = l.source
                   WHERE l.target = ?1 ORDER BY 2, 1, 3";
        let (mut links, mut subtasks) = (Vec::new(), Vec::new());
        for (relation, number, outgoing) in db.rows::<(_, _, bool)>(sql, [task.id])? {
            let task_id = Namespace::Task.name(db.scope, number);
            subtasks.extend((outgoing && relation == Relation::ParentOf).then_some(task_id));
            let direction = if outgoing { "outgoing" } else { "incoming" };
            links.push(LinkView { relation, task_id, direction });
        }
        let mut events = history::of(db, task.id)?;
        let all = events.len();
        events.retain(|entry| since.is_none_or(|age| entry.created_at >= db.now.minus(age)));
        let mut task = TaskView::of(db, task)?;
        task.labels.get_or_insert_default();
        let (extra, events_omitted) = (serde_json::Map::new(), all - events.len());
        Ok(Self { task, extra, links, subtasks, events, events_omitted, referenced: None })
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct FactView {
    pub id: Name,
    pub claim: String,
    pub status: FactStatus,
    pub verified_at: Option<Time>,
    pub verified_by: Option<String>,
    pub proof: Option<String>,
    pub created_at: Time,
    pub updated_at: Time,
    pub scope: Scope,
}

impl FactView {
    pub fn of(db: &Db, fact: Fact) -> Self {
        let (id, scope) = (fact.name(db), db.scope);
        let Fact { claim, status, verified_at, verified_by, proof, created_at, updated_at, .. } =
            fact;
        Self { id, claim, status, verified_at, verified_by, proof, created_at, updated_at, scope }
    }
}

#[derive(Debug, Serialize)]
pub struct FactDetails {
    #[serde(flatten)]
    pub fact: FactView,
    pub events: Vec<fact::Entry>,
}
