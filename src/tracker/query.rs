//! Which tasks or facts a list holds, and in what order. Loads only those that it returns.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rusqlite::params_from_iter;
use rusqlite::types::Value;

use super::{Fact, FactStatus, Name, Priority, Relation, State, Task, TaskType, search};
use crate::error::Result;
use crate::store::{Db, RecordId, Scope, Span, Time};

/// A claim that is older is reported. It never expires.
pub const STALE_AFTER: Span = Span(4 * 3_600_000);

/// When the task `t` last changed, counting links that were made from it.
pub const UPDATED_AT: &str = "max(t.updated_at, coalesce(
    (SELECT at FROM mentions WHERE source = t.id ORDER BY clock DESC LIMIT 1), 0))";

/// A place in a list that may span both stores. Greater comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    rank: i64,
    time: i64,
    number: i64,
    scope: Reverse<Scope>,
}

impl Place {
    pub fn of_fact(db: &Db, fact: &Fact) -> Self {
        Self { rank: 0, time: fact.created_at.0, number: fact.number, scope: Reverse(db.scope) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Page {
    pub after: Option<Place>,
    pub limit: usize,
    /// Whether the rows past the limit must be counted, which costs a visit to each.
    pub counted: bool,
}

impl Page {
    pub fn first(limit: usize) -> Self {
        Self { after: None, limit, counted: false }
    }

    pub fn counted(self) -> Self {
        Self { counted: true, ..self }
    }
}

/// The first rows of a list, and how many rows it has in all.
pub struct Hits {
    pub first: Vec<(Place, RecordId)>,
    pub total: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// The highest priority, then the newest.
    #[default]
    Best,
    LatestClaim,
    OldestClaim,
}

impl Order {
    fn keys(self) -> [&'static str; 2] {
        match self {
            Self::Best => ["t.rank", "t.created_at"],
            Self::LatestClaim => ["coalesce(t.claimed_at, 0)", "t.rank"],
            Self::OldestClaim => ["-t.claimed_at", "t.rank"],
        }
    }

    /// Where the task stands in this order, whether or not a list has it.
    pub fn place(self, db: &Db, name: Name) -> Result<Place> {
        let [rank, time] = self.keys();
        let sql = format!("SELECT coalesce({rank}, 0), {time}, t.number FROM tasks t WHERE id = ?");
        let row = db.row(&sql, [name.resolve(db)?])?;
        let (rank, time, number) = row.ok_or_else(|| name.not_found())?;
        Ok(Place { rank, time, number, scope: Reverse(db.scope) })
    }
}

#[derive(Clone, Debug, Default)]
pub struct TaskFilter {
    pub finished_too: bool,
    pub state: Option<State>,
    pub not_state: Option<State>,
    pub kind: Option<TaskType>,
    pub priority: Option<Priority>,
    pub labels: BTreeSet<String>,
    pub category: Option<String>,
    pub ready: Option<bool>,
    pub claimed_by: Option<String>,
    pub unclaimed: bool,
    pub assigned_to: Option<String>,
    /// Held by the caller, or unclaimed and assigned to the caller.
    pub mine: bool,
    pub stale: Option<Span>,
    pub since: Option<Span>,
    pub linked: Vec<(Linked, Name)>,
    pub text: Option<String>,
    pub in_comments: bool,
    pub order: Order,
}

/// How the listed tasks stand to a named one.
#[derive(Clone, Copy, Debug)]
pub enum Linked {
    TargetsOf(Relation),
    SourcesOf(Relation),
    EitherWay(Relation),
}

impl TaskFilter {
    pub fn run(&self, db: &Db, page: Page) -> Result<Hits> {
        let mut c = Conditions::default();
        match self.ready {
            Some(true) => c.push("t.ready"),
            Some(false) => c.push("NOT t.ready"),
            None => {}
        }
        // Where it is implied, saying so would only lead SQLite to a worse index.
        let implied = self.ready == Some(true) || self.stale.is_some() || self.claimed_by.is_some();
        if !(implied || self.finished_too || self.state.is_some_and(State::is_finished)) {
            c.push("NOT t.finished");
        }
        if self.state == Some(State::Blocked) {
            c.push(
                "(t.state = 'blocked' OR t.state = 'open' AND EXISTS (
                    SELECT 1 FROM links l CROSS JOIN tasks b ON b.id = l.source
                    WHERE l.target = t.id AND l.relation = 'blocks' AND b.blocking))",
            );
        } else {
            c.compare("t.state =", self.state.map(|state| state.to_string()));
        }
        c.compare("t.state !=", self.not_state.map(|state| state.to_string()));
        c.compare("t.type =", self.kind.map(|kind| kind.to_string()));
        c.compare("t.rank =", self.priority.map(|priority| priority as i64));
        c.compare("t.category =", self.category.clone());
        c.compare("t.assigned_to =", self.assigned_to.clone());
        c.compare("t.claimed_at IS NOT NULL AND t.claimed_by =", self.claimed_by.clone());
        c.compare("t.claimed_at <", self.stale.map(|age| db.now.minus(age).0));
        c.compare(&format!("{UPDATED_AT} >="), self.since.map(|age| db.now.minus(age).0));
        if self.unclaimed {
            c.push("t.claimed_by IS NULL");
        }
        if self.mine {
            let me = c.bind(db.caller.actor.clone());
            c.among(format!(
                "t.id IN (SELECT id FROM tasks WHERE claimed_at IS NOT NULL AND claimed_by = {me}
                          UNION ALL SELECT id FROM tasks
                          WHERE assigned_to = {me} AND NOT finished AND claimed_by IS NULL)"
            ));
        }
        for label in &self.labels {
            let label = c.bind(label.clone());
            c.among(format!("t.id IN (SELECT task FROM task_labels WHERE label = {label})"));
        }
        for (linked, name) in &self.linked {
            let other = c.bind(Task::named(db, *name)?.id.0);
            let ends = |wanted, known, relation| {
                format!(
                    "SELECT {wanted} FROM links WHERE {known} = {other} AND relation = '{relation}'"
                )
            };
            let ids = match linked {
                Linked::TargetsOf(r) => ends("target", "source", r),
                Linked::SourcesOf(r) => ends("source", "target", r),
                Linked::EitherWay(r) => {
                    [ends("target", "source", r), ends("source", "target", r)].join(" UNION ")
                }
            };
            c.among(format!("t.id IN ({ids})"));
        }
        if let Some(text) = &self.text {
            search::narrow(&mut c, text, self.in_comments);
        }
        c.run(db, "tasks", self.order.keys(), page)
    }

    pub fn best(&self, db: &Db) -> Result<Option<(Place, RecordId)>> {
        Ok(self.run(db, Page::first(1))?.first.pop())
    }
}

#[derive(Clone, Debug, Default)]
pub struct FactFilter {
    pub retracted_too: bool,
    pub status: Option<FactStatus>,
    pub verified_by: Option<String>,
    /// Verified longer ago than this.
    pub stale: Option<Span>,
    pub since: Option<Span>,
    pub text: Option<String>,
    pub in_proof: bool,
}

impl FactFilter {
    pub fn run(&self, db: &Db, page: Page) -> Result<Hits> {
        let mut c = Conditions::default();
        if !self.retracted_too && self.status.is_none() {
            c.push("t.status != 'retracted'");
        }
        c.compare("t.status =", self.status.map(|status| status.to_string()));
        c.compare("t.verified_by =", self.verified_by.clone());
        c.compare("t.verified_at <", self.stale.map(|age| db.now.minus(age).0));
        c.compare("t.updated_at >=", self.since.map(|age| db.now.minus(age).0));
        if let Some(text) = &self.text {
            search::narrow(&mut c, text, self.in_proof);
        }
        c.run(db, "facts", ["NULL", "t.created_at"], page)
    }
}

/// A WHERE clause about the rows `t`. A caller's text enters it only through [`Self::bind`].
#[derive(Default)]
pub struct Conditions {
    sql: Vec<String>,
    values: Vec<Value>,
    /// Whether one of them lists its rows, which is then a better start than any index.
    narrowed: bool,
}

impl Conditions {
    pub fn bind(&mut self, value: impl Into<Value>) -> String {
        self.values.push(value.into());
        format!("?{}", self.values.len())
    }

    pub fn among(&mut self, sql: String) {
        self.narrowed = true;
        self.push(sql);
    }

    fn push(&mut self, sql: impl Into<String>) {
        self.sql.push(sql.into());
    }

    fn compare(&mut self, left: &str, right: Option<impl Into<Value>>) {
        if let Some(right) = right {
            let right = self.bind(right);
            self.push(format!("{left} {right}"));
        }
    }

    fn run(
        mut self,
        db: &Db,
        table: &str,
        [rank, time]: [&str; 2],
        Page { after, limit, counted }: Page,
    ) -> Result<Hits> {
        let scope = Reverse(db.scope);
        let ranked = rank != "NULL";
        if let Some(after) = after {
            let before = if scope < after.scope { "<=" } else { "<" };
            let rest = format!("{}, {}", self.bind(after.time), self.bind(after.number));
            let sql = match ranked {
                true => format!(
                    "({rank}, {time}, t.number) {before} ({}, {rest})",
                    self.bind(after.rank)
                ),
                false => format!("({time}, t.number) {before} ({rest})"),
            };
            self.push(sql);
        }
        self.push("1");
        let hint = if self.narrowed { "NOT INDEXED" } else { "" };
        let from = format!("FROM {table} t {hint} WHERE {}", self.sql.join(" AND "));
        let select = format!("SELECT coalesce({rank}, 0), {time}, t.number, t.id {from}");
        let values = || params_from_iter(&self.values);
        let fetch = |sql: &str| -> Result<Vec<_>> {
            let place = |(rank, time, number, id)| (Place { rank, time, number, scope }, id);
            Ok(db.rows(sql, values())?.into_iter().map(place).collect())
        };
        if self.narrowed {
            // Every hit must be visited to be counted, so it is visited once.
            let mut first = fetch(&select)?;
            let total = first.len();
            first.sort_unstable_by_key(|(place, _)| Reverse(*place));
            first.truncate(limit);
            return Ok(Hits { first, total });
        }
        let by_rank = if ranked { format!("{rank} DESC,") } else { String::new() };
        let most = limit.min(i64::MAX as usize);
        let first =
            fetch(&format!("{select} ORDER BY {by_rank} {time} DESC, t.number DESC LIMIT {most}"))?;
        let total = match first.len() < limit || !counted {
            true => first.len(),
            false => db.count(&format!("SELECT count(*) {from}"), values())?,
        };
        Ok(Hits { first, total })
    }
}

#[derive(Debug, serde::Serialize)]
pub struct LabelCount {
    pub name: String,
    pub task_count: i64,
}

pub fn labels(db: &Db) -> Result<Vec<LabelCount>> {
    let rows = db.rows("SELECT name, tasks FROM labels ORDER BY name", [])?;
    Ok(rows.into_iter().map(|(name, task_count)| LabelCount { name, task_count }).collect())
}

#[derive(Debug, serde::Serialize)]
pub struct ClaimCount {
    pub actor: String,
    pub scope: Scope,
    pub count: i64,
    pub oldest_claimed_at: Time,
}

pub fn claims(db: &Db) -> Result<Vec<ClaimCount>> {
    let sql = "SELECT claimed_by, count(*), min(claimed_at) FROM tasks
               WHERE claimed_at IS NOT NULL GROUP BY claimed_by ORDER BY claimed_by";
    let scope = db.scope;
    let row =
        |(actor, count, oldest_claimed_at)| ClaimCount { actor, scope, count, oldest_claimed_at };
    Ok(db.rows(sql, [])?.into_iter().map(row).collect())
}
