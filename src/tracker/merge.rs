//! Restores the tracker's invariants after events of other clones were united with the log. Each
//! repair is an event, so it is made once, reaches every clone, and shows in the history.

use std::collections::BTreeSet;

use super::links::{self, Edge};
use super::{Change, FACTS, Link, Namespace, TASKS, Task, fact};
use crate::error::Result;
use crate::store::{RecordId, Tx, Uid};

/// An actor, and the newest record that existed at its last call.
pub type Witness = (String, RecordId);

/// `arrived` are the records that gained events.
pub fn repair(tx: &Tx, arrived: &[RecordId], witnesses: &dyn Fn() -> Vec<Witness>) -> Result<()> {
    separate_numbers(tx, arrived, witnesses)?;
    let mut has_links = false;
    for id in arrived {
        if let Some(mut task) = Task::find(tx, *id)? {
            has_links |= !task.links.is_empty();
            if let Some(holder) = task.holder().filter(|_| task.state.is_finished()) {
                task.change(tx, &[Change::Released(holder.to_owned())])?;
            }
        }
        let dangling = "SELECT source, relation, target FROM links
                        WHERE (source = ?1 OR target = ?1) AND source NOT IN (SELECT id FROM tasks)
                        AND (SELECT number FROM records WHERE id = source) IS NOT NULL";
        for edge in tx.rows(dangling, [id])? {
            drop_link(tx, edge, "the other task was purged")?;
        }
    }
    while has_links && let Some(cycle) = links::find_cycle(tx)? {
        let mut dated = Vec::new();
        for edge @ (source, _, target) in cycle {
            let made = "SELECT max(clock) FROM mentions WHERE source = ? AND target = ?";
            dated.push((tx.value::<i64>(made, [source, target])?, edge));
        }
        if let Some((_, newest)) = dated.into_iter().max() {
            drop_link(tx, newest, "it closed a cycle")?;
        }
    }
    Ok(())
}

/// Of records that share a number, one that just arrived keeps it. It has been published under that
/// number, while the one from here has not, so the only people who must learn a new name are here.
pub fn separate_numbers(
    tx: &Tx,
    arrived: &[RecordId],
    witnesses: &dyn Fn() -> Vec<Witness>,
) -> Result<()> {
    let arrived = arrived.iter().copied().collect();
    separate(tx, Namespace::Task, &arrived, witnesses)?;
    separate(tx, Namespace::Fact, &arrived, witnesses)
}

fn separate(
    tx: &Tx,
    namespace: Namespace,
    arrived: &BTreeSet<RecordId>,
    witnesses: &dyn Fn() -> Vec<Witness>,
) -> Result<()> {
    let noun = namespace.noun();
    let mut shared = BTreeSet::new();
    for id in arrived {
        let sql = "SELECT a.number FROM records a JOIN records b USING (kind, number)
                   WHERE a.id = ? AND a.kind = ? AND b.id != a.id";
        shared.extend(tx.value::<i64>(sql, (id, noun))?);
    }
    let witnesses = if shared.is_empty() { Vec::new() } else { witnesses() };
    for number in shared {
        let sql = "SELECT id, uid, id IN (SELECT id FROM tasks) OR id IN (SELECT id FROM facts)
                   FROM records WHERE kind = ? AND number = ?";
        let mut holders = tx.rows::<(RecordId, Uid, bool)>(sql, (noun, number))?;
        holders.sort_by_key(|(id, ..)| (arrived.contains(id), *id));
        holders.pop();
        for (id, uid, is_alive) in holders {
            let (old, new) = (number, namespace.next_number(tx)?);
            match (namespace, is_alive) {
                (Namespace::Task, true) => tx.emit(&TASKS, uid, &[Change::Renumbered(new)]),
                (Namespace::Task, false) => tx.emit(&TASKS, uid, &[Change::Purged(new)]),
                (Namespace::Fact, true) => tx.emit(&FACTS, uid, &[fact::Change::Renumbered(new)]),
                (Namespace::Fact, false) => tx.emit(&FACTS, uid, &[fact::Change::Deleted(new)]),
            }?;
            tx.run("INSERT OR REPLACE INTO renames VALUES (?, ?, ?, ?)", (noun, old, id, tx.now))?;
            let authors = "SELECT DISTINCT actor FROM events WHERE record = ? AND at < ?";
            let authors: Vec<String> = tx.column(authors, (id, tx.now))?;
            let readers = witnesses.iter().filter(|(_, seen)| *seen >= id).map(|(actor, _)| actor);
            for actor in readers.chain(&authors) {
                tx.run("INSERT OR IGNORE INTO unaware VALUES (?, ?, ?)", (actor, old, id))?;
            }
            let [old, new] = [old, new].map(|number| namespace.name(tx.scope, number));
            tx.warn(format!("{old} is now {new}: another clone had used that number"));
        }
    }
    Ok(())
}

fn drop_link(tx: &Tx, (source, relation, target): Edge, why: &str) -> Result<()> {
    let mut task = Task::at(tx, target)?;
    let (source, number) =
        tx.row("SELECT uid, number FROM records WHERE id = ?", [source])?.unwrap_or_default();
    let (from, to) = (Namespace::Task.name(tx.scope, number), task.name(tx));
    let text = format!("The link {from} {relation} {to} was removed in a merge: {why}");
    tx.warn(&text);
    let remark = Change::Remark { kind: "merge".into(), text };
    task.change(tx, &[Change::Unlinked(Link { relation, source }), remark])
}
