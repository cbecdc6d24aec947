//! Looks a store over: its size, its soundness, and work that seems stuck.

use std::hash::{DefaultHasher, Hasher};

use serde::Serialize;

use super::Noted;
use super::transfer::Counts;
use crate::app::App;
use crate::error::Result;
use crate::store::{Db, RecordId, Scope, Span, Tx};
use crate::tracker::query::{Order, Page, TaskFilter};
use crate::tracker::{Task, links};

const MOST_NAMED: usize = 20;

/// What the events of tasks and facts must produce, whatever order they arrived in.
const DERIVED: [&str; 8] = [
    "SELECT * FROM tasks ORDER BY id",
    "SELECT * FROM facts ORDER BY id",
    "SELECT * FROM links",
    "SELECT * FROM mentions",
    "SELECT * FROM versions",
    "SELECT * FROM labels",
    "SELECT * FROM task_labels",
    "SELECT record, side, folded FROM texts ORDER BY 1, 2, 3",
];

#[derive(Debug, Serialize)]
pub struct Health {
    pub scope: Scope,
    pub database: String,
    #[serde(flatten)]
    pub counts: Counts,
    /// The store is damaged, or its work cannot go on.
    pub problems: Vec<Finding>,
    /// Worth a look.
    pub notices: Vec<Finding>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub kind: &'static str,
    pub message: String,
}

impl App {
    /// With `rebuild`, tables that differ from the events are replaced, not reported.
    pub fn doctor(&self, scope: Scope, stale: Span, rebuild: bool) -> Result<Noted<Health>> {
        let site = self.site(scope)?;
        let mut health = self.read_at(&site, |db| {
            let (problems, notices) = (problems(db)?, notices(db, stale)?);
            let database = site.store.path().to_string_lossy().into_owned();
            Ok(Health { scope, database, counts: Counts::of(db)?, problems, notices })
        })?;
        if site.store.exists() {
            let trial = |tx: &Tx| Ok((differs_from_events(tx)?, rebuild));
            if site.store.write_or_undo(&self.work.caller(None)?, trial)? {
                let Health { problems, notices, .. } = &mut health.value;
                let (findings, message) = match rebuild {
                    true => (notices, "The tables differed from the events, and were rebuilt"),
                    false => (
                        problems,
                        "The tables differ from the events: run `taskrig doctor --rebuild`",
                    ),
                };
                findings.push(Finding { kind: "tables_differ", message: message.into() });
            }
        }
        Ok(health)
    }
}

fn differs_from_events(tx: &Tx) -> Result<bool> {
    let digest = || -> Result<u64> {
        let mut hasher = DefaultHasher::new();
        for sql in DERIVED {
            tx.each(sql, [], |row| {
                hasher.write(format!("{row:?}").as_bytes());
                Ok(())
            })?;
        }
        Ok(hasher.finish())
    };
    let before = digest()?;
    for table in
        ["tasks", "facts", "links", "mentions", "versions", "labels", "task_labels", "texts"]
    {
        tx.run(&format!("DELETE FROM {table}"), [])?;
    }
    tx.run("INSERT INTO trigrams (trigrams) VALUES ('delete-all')", [])?;
    tx.rebuild_all()?;
    Ok(before != digest()?)
}

fn problems(db: &Db) -> Result<Vec<Finding>> {
    let damage =
        db.column::<String>("PRAGMA quick_check(5)", [])?.into_iter().filter(|line| line != "ok");
    let mut found: Vec<_> = damage.map(|message| Finding { kind: "damaged", message }).collect();
    if let Some(cycle) = links::find_cycle(db)? {
        let ids: indexmap::IndexSet<_> = cycle.iter().flat_map(|edge| [edge.0, edge.2]).collect();
        let ids: Vec<_> = ids.into_iter().collect();
        found.extend(finding(db, "link_cycle", "These wait for each other", &ids)?);
    }
    let dangling = db.column(
        "SELECT DISTINCT target FROM links WHERE source NOT IN (SELECT id FROM tasks)",
        [],
    )?;
    found.extend(finding(db, "dangling_link", "Linked to a task that is gone", &dangling)?);
    Ok(found)
}

fn notices(db: &Db, stale: Span) -> Result<Vec<Finding>> {
    let filter =
        TaskFilter { stale: Some(stale), order: Order::OldestClaim, ..TaskFilter::default() };
    let stale_ids: Vec<_> =
        filter.run(db, Page::first(usize::MAX))?.first.into_iter().map(|hit| hit.1).collect();
    let shared = "SELECT t.id FROM tasks t JOIN events e ON e.record = t.id
                  WHERE e.actor = t.claimed_by AND t.claimed_at IS NOT NULL AND e.at >= ?
                  GROUP BY t.id HAVING count(DISTINCT e.session) > 1";
    let shared = db.column(shared, [db.now.minus(stale)])?;
    let all = [
        finding(
            db,
            "stale_claim",
            &format!("Claimed, and untouched for over {stale}"),
            &stale_ids,
        )?,
        finding(db, "shared_actor", "Its holder's name was used by several sessions", &shared)?,
    ];
    Ok(all.into_iter().flatten().collect())
}

fn finding(db: &Db, kind: &'static str, what: &str, ids: &[RecordId]) -> Result<Option<Finding>> {
    let mut names = Vec::new();
    for id in ids.iter().take(MOST_NAMED) {
        names.extend(Task::find(db, *id)?.map(|task| task.name(db).to_string()));
    }
    if ids.len() > MOST_NAMED {
        names.push(format!("and {} more", ids.len() - MOST_NAMED));
    }
    Ok((!ids.is_empty())
        .then(|| Finding { kind, message: format!("{what}: {}", names.join(", ")) }))
}
