//! Links between tasks, and the rule that no task may come to wait for itself.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::error::Result;
use crate::store::{Db, RecordId, Scope, Tx};

pub fn same_scope(source: Scope, target: Scope) -> Result<()> {
    if source == target {
        return Ok(());
    }
    Err(CROSS_SCOPE_LINK
        .error("A local task and a global one cannot be linked")
        .with("source_scope", source)
        .with("target_scope", target))
}

/// Does nothing if the link is there.
pub fn link(tx: &Tx, source: &Task, relation: Relation, target: &mut Task) -> Result<()> {
    let (from, to) = (source.name(tx), target.name(tx));
    if source.id == target.id {
        return Err(SELF_LINK
            .error(format!("{from} cannot be linked to itself"))
            .with("task_id", from)
            .with("relation", relation));
    }
    let link = Link { relation, source: source.uid };
    let reversed = source.links.contains(&Link { relation, source: target.uid });
    if target.links.contains(&link) || relation == Relation::RelatesTo && reversed {
        return Ok(());
    }
    if relation == Relation::RelatesTo && source.number > target.number {
        return self::link(tx, target, relation, &mut source.clone());
    }
    if let (Relation::ParentOf, Some(parent)) = (relation, parent(tx, target)?) {
        return Err(ALREADY_HAS_PARENT
            .error(format!("{to} already has the parent {parent}"))
            .hints("Move it with task_update(parent).", "Move it with `task update --parent`.")
            .with("task_id", to)
            .with("current_parent", parent));
    }
    if let Some((waiter, awaited)) = wait(source.id, relation, target.id)
        && waits_for(tx, awaited, waiter)?
    {
        return Err(LINK_CYCLE
            .error(format!("With {from} {relation} {to}, each would wait for the other"))
            .with("source_id", from)
            .with("target_id", to)
            .with("relation", relation));
    }
    if relation == Relation::ParentOf && source.state.is_finished() && target.is_blocking() {
        tx.warn(format!("{to} is unfinished, but its parent {from} is {}", source.state));
    }
    target.change(tx, &[Change::Linked(link)])
}

/// Does nothing if there is no such link.
pub fn unlink(tx: &Tx, source: &Task, relation: Relation, target: &mut Task) -> Result<()> {
    let remove = |source: &Task, target: &mut Task| {
        let link = target.links.get(&Link { relation, source: source.uid }).copied();
        target.change(tx, link.map(Change::Unlinked).as_slice())
    };
    if relation == Relation::RelatesTo {
        remove(target, &mut source.clone())?;
    }
    remove(source, target)
}

/// Makes `sources` the only tasks with this relation to `target`.
pub fn set(tx: &Tx, sources: &[Name], relation: Relation, target: &mut Task) -> Result<()> {
    let mut wanted = Vec::new();
    for name in sources {
        same_scope(name.scope, tx.scope)?;
        wanted.push(Task::named(tx, *name)?);
    }
    let kept: BTreeSet<_> = wanted.iter().map(|task| task.uid).collect();
    let gone = target.sources(relation).filter(|source| !kept.contains(source));
    let gone: Vec<_> = gone.map(|source| Change::Unlinked(Link { relation, source })).collect();
    target.change(tx, &gone)?;
    wanted.iter().try_for_each(|source| link(tx, source, relation, target))
}

/// Who waits for whom: a task for its blocker, a parent for its child.
fn wait(source: RecordId, relation: Relation, target: RecordId) -> Option<(RecordId, RecordId)> {
    match relation {
        Relation::Blocks => Some((target, source)),
        Relation::ParentOf => Some((source, target)),
        _ => None,
    }
}

/// Searches from both ends in turn and stops with the smaller side, so that adding to either end of
/// a long chain does not walk the chain.
fn waits_for(db: &Db, waiter: RecordId, awaited: RecordId) -> Result<bool> {
    const STEPS: [&str; 2] = [
        "SELECT source FROM links WHERE target = ?1 AND relation = 'blocks'
         UNION ALL SELECT target FROM links WHERE source = ?1 AND relation = 'parent_of'",
        "SELECT target FROM links WHERE source = ?1 AND relation = 'blocks'
         UNION ALL SELECT source FROM links WHERE target = ?1 AND relation = 'parent_of'",
    ];
    let mut seen = [waiter, awaited].map(|id| BTreeSet::from([id]));
    let mut pending = [vec![waiter], vec![awaited]];
    for side in [0, 1].into_iter().cycle() {
        let Some(id) = pending[side].pop() else { break };
        for next in db.column(STEPS[side], [id])? {
            if seen[1 - side].contains(&next) {
                return Ok(true);
            }
            if seen[side].insert(next) {
                pending[side].push(next);
            }
        }
    }
    Ok(false)
}

/// A row of `links`: source, relation, target.
pub type Edge = (RecordId, Relation, RecordId);

/// The links of one cycle of waiting, if there is any. Only a merge or an import can make one.
pub fn find_cycle(db: &Db) -> Result<Option<Vec<Edge>>> {
    let mut waits: BTreeMap<RecordId, Vec<(RecordId, Edge)>> = BTreeMap::new();
    for edge in db.rows::<Edge>("SELECT source, relation, target FROM links", [])? {
        if let Some((waiter, awaited)) = wait(edge.0, edge.1, edge.2) {
            waits.entry(waiter).or_default().push((awaited, edge));
        }
    }
    // Depth first, using up each link, so none is followed twice.
    for start in waits.keys().copied().collect::<Vec<_>>() {
        let mut path = indexmap::IndexMap::from([(start, None)]);
        while let Some((&id, _)) = path.last() {
            let Some((next, edge)) = waits.get_mut(&id).and_then(Vec::pop) else {
                path.pop();
                continue;
            };
            if let Some(index) = path.get_index_of(&next) {
                let cycle = path.values().skip(index + 1).flatten().copied().chain([edge]);
                return Ok(Some(cycle.collect()));
            }
            path.insert(next, Some(edge));
        }
    }
    Ok(None)
}

pub fn parent(db: &Db, task: &Task) -> Result<Option<Name>> {
    let sql = "SELECT t.number FROM links l CROSS JOIN tasks t ON t.id = l.source
               WHERE l.target = ? AND l.relation = 'parent_of'";
    Ok(task.parent().map(|_| names(db, sql, task)).transpose()?.and_then(|mut all| all.pop()))
}

pub fn open_blockers(db: &Db, task: &Task) -> Result<Vec<Name>> {
    let sql = "SELECT t.number FROM links l CROSS JOIN tasks t ON t.id = l.source
               WHERE l.target = ? AND l.relation = 'blocks' AND t.blocking ORDER BY 1";
    if task.links.is_empty() { Ok(Vec::new()) } else { names(db, sql, task) }
}

pub fn open_children(db: &Db, task: &Task) -> Result<Vec<Name>> {
    let sql = "SELECT t.number FROM links l CROSS JOIN tasks t ON t.id = l.target
               WHERE l.source = ? AND l.relation = 'parent_of' AND t.blocking ORDER BY 1";
    names(db, sql, task)
}

fn names(db: &Db, sql: &str, task: &Task) -> Result<Vec<Name>> {
    let name = |number| Namespace::Task.name(db.scope, number);
    Ok(db.column(sql, [task.id])?.into_iter().map(name).collect())
}

/// Everything below `task` with its depth, each parent before its children.
pub fn descendants(db: &Db, task: &Task) -> Result<Vec<(usize, RecordId)>> {
    let sql = "SELECT t.id FROM links l CROSS JOIN tasks t ON t.id = l.target
               WHERE l.source = ? AND l.relation = 'parent_of' ORDER BY t.number DESC";
    let (mut found, mut pending) = (Vec::new(), vec![(0, task.id)]);
    while let Some((depth, id)) = pending.pop() {
        found.extend((depth > 0).then_some((depth, id)));
        // With one parent each, a walk that meets any task again meets the first.
        let children = db.column(sql, [id])?.into_iter().filter(|child| *child != task.id);
        pending.extend(children.map(|child| (depth + 1, child)));
    }
    Ok(found)
}
