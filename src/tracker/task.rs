//! A task, its changes, and what each change does to it. No rule is checked here: after a merge any
//! change can meet any task.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::history::Entry;
use super::{Name, Namespace, Priority, Relation, State, TaskType};
use crate::store::{Db, Event, RecordId, Time, Uid};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    #[serde(skip)]
    pub id: RecordId,
    #[serde(skip)]
    pub uid: Uid,
    pub number: i64,
    pub title: String,
    pub description: String,
    #[serde(rename = "type")]
    pub kind: TaskType,
    pub priority: Priority,
    pub state: State,
    pub created_at: Time,
    pub updated_at: Time,
    #[serde(skip_serializing_if = "is_default")]
    pub claim: Option<Claim>,
    #[serde(skip_serializing_if = "is_default")]
    pub assigned_to: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub labels: BTreeSet<String>,
    /// The links that point at this task.
    #[serde(skip_serializing_if = "is_default")]
    pub links: BTreeSet<Link>,
    #[serde(skip_serializing_if = "is_default")]
    pub category: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub design: String,
    #[serde(skip_serializing_if = "is_default")]
    pub meta: BTreeMap<String, String>,
    /// Makes a repeated `task_add` find this task.
    #[serde(skip_serializing_if = "is_default")]
    pub key: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub branch: Option<String>,
    /// Its state is a task file's `:done`: in review, yet nothing waits for it.
    #[serde(skip_serializing_if = "is_default")]
    pub unblocks: bool,
    /// What its line in a task file has beyond all this, as an EDN map.
    #[serde(skip_serializing_if = "is_default")]
    pub extra: String,
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub by: String,
    pub at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Link {
    pub relation: Relation,
    pub source: Uid,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Created(Box<Task>),
    /// Like `Created`, for a task whose past comes as `Imported` entries.
    Restored(Box<Task>),
    Imported(Box<Entry>),
    Title(String),
    Description(String),
    Type(TaskType),
    Priority(Priority),
    State(State),
    Category(Option<String>),
    Design(String),
    Meta(BTreeMap<String, String>),
    AssignedTo(Option<String>),
    Branch(String),
    Extra(String),
    Unblocks,
    Claimed,
    Renewed,
    /// Names the holder, so that it cannot end a claim that its author had not seen.
    Released(String),
    /// An unclaimed task is held for the length of an edit. Only its history shows that.
    Borrowed,
    Returned,
    Comment(String),
    /// Something that taskrig did or allowed, for the history.
    Remark {
        kind: String,
        text: String,
    },
    Labelled(String),
    Unlabelled(String),
    Linked(Link),
    Unlinked(Link),
    Renumbered(i64),
    /// The fingerprint of a line that was written for the task, by which an old copy is known.
    Filed {
        number: i64,
        print: String,
    },
    /// The checks that it came under. Only the guard reads this.
    Gated(serde_json::Value),
    /// Its line names a task that does not exist. Only a line may bring that number into use.
    Awaits(i64),
    /// Holds the number, which stays taken.
    Purged(i64),
}

impl Task {
    pub fn name(&self, db: &Db) -> Name {
        Namespace::Task.name(db.scope, self.number)
    }

    pub fn holder(&self) -> Option<&str> {
        self.claim.as_ref().map(|claim| claim.by.as_str())
    }

    pub fn sources(&self, relation: Relation) -> impl Iterator<Item = Uid> {
        self.links.iter().filter(move |link| link.relation == relation).map(|link| link.source)
    }

    pub fn parent(&self) -> Option<Uid> {
        self.sources(Relation::ParentOf).next()
    }

    pub fn is_blocking(&self) -> bool {
        !self.state.is_finished() && !self.unblocks
    }

    /// Applies a change to a task that exists.
    pub fn apply(&mut self, change: Change, event: &Event) {
        let renew = |claim: &mut Option<Claim>| {
            claim.iter_mut().filter(|c| c.by == event.actor).for_each(|c| c.at = event.at);
        };
        match change {
            Change::Created(_) | Change::Restored(_) | Change::Imported(_) => return,
            Change::Filed { .. } | Change::Gated(_) | Change::Awaits(_) | Change::Purged(_) => {
                return;
            }
            Change::Title(title) => self.title = title,
            Change::Description(description) => self.description = description,
            Change::Type(kind) => self.kind = kind,
            Change::Priority(priority) => self.priority = priority,
            Change::State(state) => (self.state, self.unblocks) = (state, false),
            Change::Category(category) => self.category = category,
            Change::Design(design) => self.design = design,
            Change::Meta(meta) => self.meta = meta,
            Change::AssignedTo(actor) => self.assigned_to = actor,
            Change::Branch(branch) => self.branch = Some(branch),
            Change::Extra(extra) => self.extra = extra,
            Change::Unblocks => self.unblocks = self.state == State::Review,
            Change::Claimed => self.claim = Some(Claim { by: event.actor.clone(), at: event.at }),
            Change::Renewed | Change::Comment(_) => renew(&mut self.claim),
            Change::Released(holder) => drop(self.claim.take_if(|claim| claim.by == holder)),
            Change::Borrowed | Change::Returned | Change::Remark { .. } => {}
            Change::Labelled(label) => drop(self.labels.insert(label)),
            Change::Unlabelled(label) => drop(self.labels.remove(&label)),
            Change::Linked(link) => {
                // Of two parents that two clones gave it, the later stands.
                if link.relation == Relation::ParentOf {
                    self.links.retain(|other| other.relation != Relation::ParentOf);
                }
                self.links.insert(link);
            }
            Change::Unlinked(link) => drop(self.links.remove(&link)),
            Change::Renumbered(number) => self.number = number,
        }
        self.updated_at = event.at;
    }
}
