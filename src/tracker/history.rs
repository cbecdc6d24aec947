//! A task's events as its history shows them. Old values are not stored: they are found by replay,
//! so they are true after a merge too.

use serde::{Deserialize, Serialize};

use super::{Change, Link, Namespace, Task};
use crate::error::Result;
use crate::store::{Db, Event, RecordId, Time};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    pub kind: String,
    pub field: Option<String>,
    pub old_value: Option<String>,
    pub new_value: Option<String>,
    pub body: Option<String>,
    pub actor: String,
    pub session_id: Option<String>,
    pub created_at: Time,
}

impl Entry {
    fn new(kind: &str, event: &Event) -> Self {
        let (actor, session_id) = (event.actor.clone(), event.session.clone());
        Self { kind: kind.to_owned(), actor, session_id, created_at: event.at, ..Self::default() }
    }

    fn field(event: &Event, field: &str, old: Option<String>, new: Option<String>) -> Self {
        let entry = Self::new("field_change", event);
        Self { field: Some(field.to_owned()), old_value: old, new_value: new, ..entry }
    }
}

/// Oldest first.
pub fn of(db: &Db, id: RecordId) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    let mut task: Option<Task> = None;
    for event in db.events_of(id)? {
        match (&mut task, event.read()?) {
            (Some(task), change) => {
                entries.extend(describe(db, task, &change, &event)?.map(|e| (event.clock, e)));
                task.apply(change, &event);
            }
            (None, Change::Created(new)) => {
                let new_value = Some(new.title.clone());
                entries.push((event.clock, Entry { new_value, ..Entry::new("created", &event) }));
                task = Some(*new);
            }
            (None, Change::Restored(new)) => task = Some(*new),
            (None, _) => {}
        }
    }
    let mentions =
        "JOIN mentions m ON (m.target, m.clock) = (e.record, e.clock) WHERE m.source = ?";
    db.each_event(mentions, [id], |event| {
        let change = event.read()?;
        if let Change::Linked(link) | Change::Unlinked(link) = change {
            let other = Link { source: event.record, ..link };
            entries.push((event.clock, link_entry(db, &change, other, &event)?));
        }
        Ok(())
    })?;
    entries.sort_by_key(|(clock, _)| *clock);
    Ok(entries.into_iter().map(|(_, entry)| entry).collect())
}

pub fn last_comment(db: &Db, id: RecordId) -> Result<Option<Entry>> {
    let latest = "WHERE e.record = ? AND (e.change -> '$.comment' IS NOT NULL
                                          OR e.change ->> '$.imported.kind' = 'comment')
                  ORDER BY e.clock DESC LIMIT 1";
    let mut found = None;
    db.each_event(latest, [id], |event| {
        found = describe(db, &Task::default(), &event.read()?, &event)?;
        Ok(())
    })?;
    Ok(found)
}

fn describe(db: &Db, task: &Task, change: &Change, event: &Event) -> Result<Option<Entry>> {
    fn text(value: impl ToString) -> Option<String> {
        Some(value.to_string()).filter(|text| !text.is_empty())
    }
    let json = |meta| serde_json::to_string(meta).ok();
    let name = |number| text(Namespace::Task.name(db.scope, number));
    let said = |kind, body| Ok(Some(Entry { body: text(body), ..Entry::new(kind, event) }));
    let (holder, actor) = (task.holder().and_then(text), text(&event.actor));
    let (field, old, new) = match change {
        Change::Created(_) | Change::Restored(_) | Change::Purged(_) => return Ok(None),
        Change::Filed { .. } | Change::Gated(_) | Change::Awaits(_) | Change::Unblocks => {
            return Ok(None);
        }
        Change::Imported(entry) => return Ok(Some((**entry).clone())),
        Change::Comment(body) => return said("comment", body),
        Change::Remark { kind, text } => return said(kind, text),
        Change::Linked(link) | Change::Unlinked(link) => {
            return link_entry(db, change, *link, event).map(Some);
        }
        Change::Renumbered(number) => {
            let entry = Entry::field(event, "id", name(task.number), name(*number));
            let body = text("Renamed in a merge: another clone had used the same number");
            return Ok(Some(Entry { body, ..entry }));
        }
        Change::Title(new) => ("title", text(&task.title), text(new)),
        Change::Description(new) => ("description", text(&task.description), text(new)),
        Change::Type(new) => ("type", text(task.kind), text(new)),
        Change::Priority(new) => ("priority", text(task.priority), text(new)),
        Change::State(new) => ("state", text(task.state), text(new)),
        Change::Category(new) => ("category", task.category.clone(), new.clone()),
        Change::Design(new) => ("design", text(&task.design), text(new)),
        Change::Meta(new) => ("meta", json(&task.meta), json(new)),
        Change::AssignedTo(new) => ("assigned_to", task.assigned_to.clone(), new.clone()),
        Change::Branch(new) => ("branch", task.branch.clone(), text(new)),
        Change::Extra(new) => ("extra", text(&task.extra), text(new)),
        Change::Claimed => ("claimed_by", holder, actor),
        Change::Renewed => {
            ("claimed_at", task.claim.as_ref().and_then(|claim| text(claim.at)), text(event.at))
        }
        Change::Released(holder) => ("claimed_by", text(holder), None),
        Change::Borrowed => ("claimed_by", None, actor),
        Change::Returned => ("claimed_by", actor, None),
        Change::Labelled(label) => ("label", None, text(label)),
        Change::Unlabelled(label) => ("label", text(label), None),
    };
    Ok(Some(Entry::field(event, field, old, new)))
}

/// `other.source` is the task at the other end, which is shown under the name that it has now.
fn link_entry(db: &Db, change: &Change, other: Link, event: &Event) -> Result<Entry> {
    let number = db.value("SELECT number FROM records WHERE uid = ?", [other.source])?;
    let name = number.map(|number| Namespace::Task.name(db.scope, number).to_string());
    let (old, new) = if matches!(change, Change::Linked(_)) { (None, name) } else { (name, None) };
    Ok(Entry::field(event, &format!("link:{}", other.relation), old, new))
}
