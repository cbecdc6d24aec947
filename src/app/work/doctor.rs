//! Looks a store over: its size, its soundness, and work that seems stuck.

use std::hash::{DefaultHasher, Hasher};

use serde::Serialize;
use serde_json::{Map, Value};

use super::Noted;
use super::access::SCHEMA;
use crate::app::App;
use crate::error::Result;
use crate::store::{Db, RecordId, Scope, Span, Tx};
use crate::tracker::query::{Order, Page, TaskFilter};
use crate::tracker::words::Scopes;
use crate::tracker::{FactStatus, State, Task, links};

const MOST_NAMED: usize = 20;

/// What the events of tasks and facts must produce, whatever order they arrived in. The rows of
/// `texts` have ids that depend on that order.
const DERIVED: [(&str, &str); 9] = [
    ("tasks", "*"),
    ("facts", "*"),
    ("links", "*"),
    ("mentions", "*"),
    ("versions", "*"),
    ("awaited", "*"),
    ("labels", "*"),
    ("task_labels", "*"),
    ("texts", "record, side, folded"),
];

/// A store that was not asked about is `None`, as is a global one that was never written.
#[derive(Debug, Serialize)]
pub struct Checkup {
    pub schema_version: usize,
    pub local: Option<Health>,
    pub global: Option<Health>,
}

#[derive(Debug, Serialize)]
pub struct Health {
    pub db_path: String,
    pub tasks: TaskCounts,
    pub facts: FactCounts,
    pub labels: usize,
    pub events: usize,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Serialize)]
pub struct TaskCounts {
    pub total: usize,
    pub by_state: Map<String, Value>,
    pub claimed: usize,
    pub stale: usize,
}

#[derive(Debug, Serialize)]
pub struct FactCounts {
    pub total: usize,
    pub by_status: Map<String, Value>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub kind: &'static str,
    /// The store is damaged, or its work cannot go on. Any other finding is only worth a look.
    pub is_problem: bool,
    pub message: String,
}

impl App {
    /// With `rebuild`, tables that differ from the events are replaced.
    pub fn doctor(&self, scopes: Scopes, stale: Span, rebuild: bool) -> Result<Noted<Checkup>> {
        let mut checkup =
            Checkup { schema_version: SCHEMA.migrations.len(), local: None, global: None };
        let examined = Noted::gather(self.scopes(scopes).iter().map(|scope| {
            let health = self.examine(*scope, stale, rebuild)?;
            Ok(health.map(|health| match scope {
                Scope::Local => checkup.local = Some(health),
                Scope::Global => checkup.global = (health.events > 0).then_some(health),
            }))
        }))?;
        Ok(examined.map(|_| checkup))
    }

    fn examine(&self, scope: Scope, stale: Span, rebuild: bool) -> Result<Noted<Health>> {
        let site = self.site(scope)?;
        let path = site.store.path().display().to_string();
        let mut health = self.read_at(&site, |db| health(db, path, stale))?;
        let trial = |tx: &Tx| Ok((differs_from_events(tx)?, rebuild));
        if site.store.exists() && site.store.write_or_undo(&self.work.caller(None)?, trial)? {
            let message = match rebuild {
                true => "The tables differed from the events, and were rebuilt",
                false => "The tables differ from the events: run `taskrig doctor --rebuild`",
            };
            let (kind, message) = ("tables_differ", message.into());
            health.value.findings.push(Finding { kind, is_problem: !rebuild, message });
        }
        Ok(health)
    }
}

fn health(db: &Db, db_path: String, stale: Span) -> Result<Health> {
    let count = |rows: &str| db.count(&format!("SELECT count(*) FROM {rows}"), []);
    let each = |column: &str, words: &mut dyn Iterator<Item = String>| -> Result<_> {
        words
            .map(|word| Ok((word.clone(), count(&format!("{column} = '{word}'"))?.into())))
            .collect()
    };
    let filter =
        TaskFilter { stale: Some(stale), order: Order::OldestClaim, ..TaskFilter::default() };
    let stale_ids: Vec<_> =
        filter.run(db, Page::first(usize::MAX))?.first.into_iter().map(|hit| hit.1).collect();
    Ok(Health {
        db_path,
        tasks: TaskCounts {
            total: count("tasks")?,
            by_state: each("tasks WHERE state", &mut State::ALL.iter().map(State::to_string))?,
            claimed: count("tasks WHERE claimed_at IS NOT NULL")?,
            stale: stale_ids.len(),
        },
        facts: FactCounts {
            total: count("facts")?,
            by_status: each(
                "facts WHERE status",
                &mut FactStatus::ALL.iter().map(FactStatus::to_string),
            )?,
        },
        labels: count("labels")?,
        events: count("events")?,
        findings: problems(db)?.into_iter().chain(notices(db, stale, &stale_ids)?).collect(),
    })
}

fn differs_from_events(tx: &Tx) -> Result<bool> {
    // A sum, so that the order of the rows plays no part.
    let digest = || -> Result<u64> {
        let mut sum = 0_u64;
        for (table, columns) in DERIVED {
            tx.each(&format!("SELECT {columns} FROM {table}"), [], |row| {
                let mut hasher = DefaultHasher::new();
                hasher.write(format!("{table} {row:?}").as_bytes());
                sum = sum.wrapping_add(hasher.finish());
                Ok(())
            })?;
        }
        Ok(sum)
    };
    let before = digest()?;
    for (table, _) in DERIVED {
        tx.run(&format!("DELETE FROM {table}"), [])?;
    }
    tx.run("INSERT INTO trigrams (trigrams) VALUES ('delete-all')", [])?;
    tx.rebuild_all()?;
    Ok(before != digest()?)
}

fn problems(db: &Db) -> Result<Vec<Finding>> {
    let damage =
        db.column::<String>("PRAGMA quick_check(5)", [])?.into_iter().filter(|line| line != "ok");
    let mut found: Vec<_> =
        damage.map(|message| Finding { kind: "damaged", is_problem: true, message }).collect();
    if let Some(cycle) = links::find_cycle(db)? {
        let ids: indexmap::IndexSet<_> = cycle.iter().flat_map(|edge| [edge.0, edge.2]).collect();
        let ids: Vec<_> = ids.into_iter().collect();
        found.extend(finding(db, "cycle", "These wait for each other", &ids)?);
    }
    let dangling = db.column(
        "SELECT DISTINCT target FROM links WHERE source NOT IN (SELECT id FROM tasks)",
        [],
    )?;
    found.extend(finding(db, "dangling_link", "Linked to a task that is gone", &dangling)?);
    Ok(found)
}

fn notices(db: &Db, stale: Span, stale_ids: &[RecordId]) -> Result<Vec<Finding>> {
    let shared = "SELECT t.id FROM tasks t JOIN events e ON e.record = t.id
                  WHERE e.actor = t.claimed_by AND t.claimed_at IS NOT NULL AND e.at >= ?
                  GROUP BY t.id HAVING count(DISTINCT e.session) > 1";
    let shared = db.column(shared, [db.now.minus(stale)])?;
    let all = [
        finding(db, "stale_claim", &format!("Claimed, and untouched for over {stale}"), stale_ids)?,
        finding(
            db,
            "shared_actor_sessions",
            "Its holder's name was used by several sessions",
            &shared,
        )?,
    ];
    Ok(all.into_iter().flatten().map(|one| Finding { is_problem: false, ..one }).collect())
}

fn finding(db: &Db, kind: &'static str, what: &str, ids: &[RecordId]) -> Result<Option<Finding>> {
    let mut names = Vec::new();
    for id in ids.iter().take(MOST_NAMED) {
        names.extend(Task::find(db, *id)?.map(|task| task.name(db).to_string()));
    }
    if ids.len() > MOST_NAMED {
        names.push(format!("and {} more", ids.len() - MOST_NAMED));
    }
    Ok((!ids.is_empty()).then(|| Finding {
        kind,
        is_problem: true,
        message: format!("{what}: {}", names.join(", ")),
    }))
}
