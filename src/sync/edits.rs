//! Turns lines that someone else wrote into events. A claim does not stop them, since the file knows
//! of none, but a move to done must pass what any other does.

use std::collections::{BTreeSet, HashMap};

use super::inflow::{Taken, identity};
use super::line::{Line, NO_NUMBER, Part, Print, RELATIONS};
use super::outflow;
use crate::error::Result;
use crate::store::{RecordId, Time, Tx, Uid};
use crate::tracker::names::MAX_NUMBER;
use crate::tracker::rules::{self, Edit, Watcher};
use crate::tracker::{Change, Link, Namespace, Relation, State, TASKS, Task};

/// A line that is no version of any task.
pub struct Found {
    pub line: Line,
    pub print: Print,
    pub text: String,
    pub archived: bool,
    pub position: i64,
    pub subject: Subject,
}

pub enum Subject {
    /// It was made from this version of this task.
    Edit(RecordId, Print),
    New {
        keeps_number: bool,
    },
}

/// The new tasks by the number on their lines, which is what other lines of these files mean by it.
type Newcomers = HashMap<i64, Uid>;

/// With `is_archive` the lines are a record of earlier work, and a new one that is closed is done.
pub fn apply(tx: &Tx, watcher: &dyn Watcher, found: Vec<Found>, is_archive: bool) -> Result<Taken> {
    let mut taken = Taken::default();
    // Later tasks are numbered from the highest, and each needs a number that can be read back.
    let leaves_room = |number: &i64| *number <= MAX_NUMBER / 2;
    let numbers = found.iter().filter_map(|one| one.line.number);
    let highest = numbers.filter(leaves_room).max().unwrap_or(0);
    let referred: BTreeSet<_> = found.iter().flat_map(|one| one.line.references()).collect();
    let mut spare = Namespace::Task.next_number(tx)?.max(highest + 1)..;
    let mut next_spare = || -> Result<i64> {
        for number in spare.by_ref().filter(|number| !referred.contains(number)) {
            if Namespace::Task.is_free(tx, number)? {
                return Ok(number);
            }
        }
        Ok(MAX_NUMBER)
    };
    let (mut newcomers, mut new) = (Newcomers::new(), Vec::new());
    for one in &found {
        let Subject::New { keeps_number } = one.subject else { continue };
        let asked = one.line.number;
        let mut uid = asked.map_or_else(Uid::random, |number| identity(number, &one.line.title));
        if tx.record_id(uid)?.is_some() {
            uid = Uid::random();
        }
        tx.enrol(TASKS.name, uid)?;
        let is_first = asked.is_some_and(|number| *newcomers.entry(number).or_insert(uid) == uid);
        let kept = asked.filter(|number| keeps_number && is_first && leaves_room(number));
        let number = kept.map_or_else(&mut next_spare, Ok)?;
        if asked != Some(number) {
            taken.needs_writing = true;
            let title = crate::text::shorten(&one.line.title, 80);
            tx.warn(format!("The line \"{title}\" had no id of its own, and is now TASK-{number}"));
        }
        new.push((one, uid, number));
    }
    let (mut finishing, mut lines) = (Vec::new(), Vec::new());
    let new_uids: BTreeSet<_> = new.iter().map(|(_, uid, _)| *uid).collect();
    for (index, (one, uid, number)) in new.into_iter().enumerate() {
        // Of equal priority the newest comes first, and a file is in working order.
        let created_at = Time(tx.now.0 - index as i64);
        let must_pass = one.line.state == State::Done && !is_archive;
        let task = Task {
            number,
            state: if must_pass { State::Open } else { one.line.state },
            created_at,
            updated_at: tx.now,
            ..as_task(tx, &one.line, &Task { uid, ..Task::default() }, &newcomers)?
        };
        let id = tx.emit(&TASKS, uid, &[Change::Created(Box::new(task))])?;
        keep_text(tx, id, one, one.position)?;
        lines.push((one, id));
        taken.needs_writing |= must_pass;
        finishing.extend(must_pass.then_some(id));
    }

    for one in &found {
        let Subject::Edit(id, version) = &one.subject else { continue };
        taken.needs_writing = true;
        let Some(mut task) = Task::find(tx, *id)? else { continue };
        let changed = |part| one.print.differs(version, part);
        let wanted = as_task(tx, &one.line, &task, &newcomers)?;
        task.change(tx, &field_changes(&task, &wanted, changed))?;
        if changed(Part::State) && wanted.state != task.state {
            match wanted.state {
                State::Done => finishing.push(task.id),
                state => move_to(tx, watcher, &mut task, state, wanted.unblocks)?,
            }
        }
        let position = tx.value("SELECT position FROM lines WHERE record = ?", [id])?;
        keep_text(tx, *id, one, position.unwrap_or(one.position))?;
        outflow::render_one(tx, *id)?;
        lines.push((one, *id));
    }
    for (one, id) in lines {
        taken.records.push(id);
        for number in one.line.references() {
            if Namespace::Task.is_free(tx, number)? {
                Task::at(tx, id)?.change(tx, &[Change::Awaits(number)])?;
            }
        }
    }
    if !new_uids.is_empty() {
        taken.records.extend(link_awaited(tx, &newcomers, &new_uids)?);
    }
    finish(tx, watcher, finishing)?;
    Ok(taken)
}

/// A line may name a task whose own line is only saved later. Gives the tasks that gained links.
fn link_awaited(tx: &Tx, newcomers: &Newcomers, new: &BTreeSet<Uid>) -> Result<Vec<RecordId>> {
    let sql = "SELECT id FROM tasks WHERE instr(body, ':relates-to') OR instr(body, ':parent-id')";
    let mut linked = Vec::new();
    for id in tx.column(sql, [])? {
        let mut task = Task::at(tx, id)?;
        let mut awaited = Line::of_extra(&task);
        awaited.parent.take_if(|_| task.parent().is_some());
        let Task { links, extra, .. } = as_task(tx, &awaited, &task, newcomers)?;
        if links.iter().any(|link| new.contains(&link.source)) {
            let links = links.difference(&task.links).copied().map(Change::Linked);
            let changes: Vec<_> = links.chain([Change::Extra(extra)]).collect();
            task.change(tx, &changes)?;
            linked.push(id);
        }
    }
    Ok(linked)
}

/// The line becomes the task's own, and stays as it is if it says just what the task does.
fn keep_text(tx: &Tx, id: RecordId, one: &Found, position: i64) -> Result<()> {
    if one.line.number.is_none() {
        outflow::remember_version(tx, &mut Task::at(tx, id)?, NO_NUMBER, &one.print.0)?;
    }
    let row =
        (id, one.archived, position, one.line.number.unwrap_or(NO_NUMBER), &one.print.0, &one.text);
    tx.run("INSERT OR REPLACE INTO lines VALUES (?, ?, ?, ?, ?, ?)", row).map(drop)
}

/// What `line` would make of `task`, which may be blank but for its identity.
fn as_task(tx: &Tx, line: &Line, task: &Task, newcomers: &Newcomers) -> Result<Task> {
    let mut links = BTreeSet::new();
    let mut link = |relation: Option<Relation>, number: i64| -> Result<bool> {
        let sql = "SELECT r.uid FROM records r JOIN tasks USING (id) WHERE r.kind = 'task' AND r.number = ?";
        let known = tx.value::<Uid>(sql, [number])?;
        // A line that was copied with its id takes over no link to the original.
        let linked = known.filter(|known| task.links.iter().any(|link| link.source == *known));
        let newcomer = newcomers.get(&number).copied().filter(|new| *new != task.uid);
        let source = linked.or(newcomer).or(known);
        let found = relation.zip(source.filter(|source| *source != task.uid));
        links.extend(found.map(|(relation, source)| Link { relation, source }));
        Ok(found.is_some())
    };
    let mut lost_parent = line.parent;
    if let Some(number) = line.parent
        && link(Some(Relation::ParentOf), number)?
    {
        lost_parent = None;
    }
    let mut lost = BTreeSet::new();
    for (name, number) in &line.relations {
        if !link(RELATIONS.iter().find(|row| row.1 == name).map(|row| row.0), *number)? {
            lost.insert((name.clone(), *number));
        }
    }
    Ok(Task {
        title: line.title.clone(),
        description: line.description.clone(),
        design: line.design.clone(),
        category: Some(line.category.clone()),
        state: line.state,
        unblocks: line.state == State::Review,
        kind: line.kind,
        meta: line.meta.clone(),
        extra: line.extra(lost_parent, &lost),
        links,
        ..Task::default()
    })
}

/// Only the parts that were edited, so that an edit to an old copy brings back nothing else of it.
fn field_changes(task: &Task, wanted: &Task, changed: impl Fn(Part) -> bool) -> Vec<Change> {
    let edit = Edit {
        title: changed(Part::Title).then(|| wanted.title.clone()),
        description: changed(Part::Description).then(|| wanted.description.clone()),
        design: changed(Part::Design).then(|| wanted.design.clone()),
        category: changed(Part::Category).then(|| wanted.category.clone()),
        kind: changed(Part::Kind).then_some(wanted.kind),
        meta: changed(Part::Meta).then(|| wanted.meta.clone()),
        ..Edit::default()
    };
    let mut changes = edit.field_changes(task);
    let was_edited = |link: &&Link| match link.relation {
        Relation::ParentOf => changed(Part::Parent),
        relation => changed(Part::Relations) && RELATIONS.iter().any(|row| row.0 == relation),
    };
    changes.extend(
        task.links.difference(&wanted.links).filter(was_edited).copied().map(Change::Unlinked),
    );
    changes.extend(
        wanted.links.difference(&task.links).filter(was_edited).copied().map(Change::Linked),
    );
    if [Part::Rest, Part::Parent, Part::Relations].into_iter().any(changed)
        && task.extra != wanted.extra
    {
        changes.push(Change::Extra(wanted.extra.clone()));
    }
    changes
}

fn move_to(
    tx: &Tx,
    watcher: &dyn Watcher,
    task: &mut Task,
    state: State,
    unblocks: bool,
) -> Result<()> {
    let before = task.clone();
    let release =
        task.holder().filter(|_| state.is_finished()).map(|by| Change::Released(by.to_owned()));
    let changes = [
        (state != task.state).then_some(Change::State(state)),
        unblocks.then_some(Change::Unblocks),
        release,
    ];
    task.change(tx, &changes.into_iter().flatten().collect::<Vec<_>>())?;
    if state == State::InProgress
        && let Err(refusal) = watcher.started(tx, task, &before)
    {
        tx.warn(refusal.message());
    }
    Ok(())
}

/// One save may close a story with its tasks, so each is tried once what it waits for has been.
fn finish(tx: &Tx, watcher: &dyn Watcher, mut pending: Vec<RecordId>) -> Result<()> {
    let mut last_round = false;
    while !pending.is_empty() {
        let count = pending.len();
        for id in std::mem::take(&mut pending) {
            let mut task = Task::at(tx, id)?;
            let verdict = rules::refuse_if_waiting(tx, &task, State::Done);
            if verdict.is_err() && !last_round {
                pending.push(id);
                continue;
            }
            match verdict.and_then(|()| watcher.finishing(tx, &mut task)) {
                Ok(()) => move_to(tx, watcher, &mut task, State::Done, false)?,
                Err(refusal) => {
                    let text = format!(
                        "{} was closed in a task file, but is in review: {refusal}",
                        task.name(tx)
                    );
                    tx.warn(&text);
                    move_to(tx, watcher, &mut task, State::Review, false)?;
                    task.change(tx, &[Change::Remark { kind: "gate_refused".into(), text }])?;
                }
            }
        }
        last_round = pending.len() == count;
    }
    Ok(())
}
