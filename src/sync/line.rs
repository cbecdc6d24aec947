//! One line of a task file, in mcp-tasks' format: reading it, writing it, and its fingerprint.

use std::collections::{BTreeMap, BTreeSet};

use clojure_reader::edn::Edn;
use serde_json::{Map, Value};

use crate::error::Result;
use crate::project::edn::{EdnMap, read_map};
use crate::store::{Db, Uid};
use crate::tracker::names::MAX_NUMBER;
use crate::tracker::{Relation, State, Task, TaskType};

const STATES: [(State, &str); 6] = [
    (State::Open, "open"),
    (State::InProgress, "in-progress"),
    (State::Blocked, "blocked"),
    (State::Review, "done"),
    (State::Done, "closed"),
    (State::Cancelled, "deleted"),
];

/// The format has no spike, so that is written as the first of these.
const TYPES: [(TaskType, &str); 5] = [
    (TaskType::Task, "task"),
    (TaskType::Bug, "bug"),
    (TaskType::Feature, "feature"),
    (TaskType::Epic, "story"),
    (TaskType::Chore, "chore"),
];

/// A line lists the links that point at its task.
pub const RELATIONS: [(Relation, &str); 3] = [
    (Relation::Blocks, "blocked-by"),
    (Relation::RelatesTo, "related"),
    (Relation::Discovered, "discovered-during"),
];

/// What the tables hold as the number of a line without an `:id`.
pub const NO_NUMBER: i64 = -1;

/// The format needs a category on every line.
const DEFAULT_CATEGORY: &str = "simple";

fn word<T: PartialEq>(table: &[(T, &'static str)], value: T) -> &'static str {
    table.iter().find(|row| row.0 == value).unwrap_or(&table[0]).1
}

fn key(name: &'static str) -> Edn<'static> {
    Edn::key(name)
}

#[derive(Clone, Debug, Default)]
pub struct Line {
    /// `None` on a line that someone added without an `:id`.
    pub number: Option<i64>,
    pub title: String,
    pub description: String,
    pub design: String,
    pub category: String,
    pub state: State,
    pub kind: TaskType,
    pub meta: BTreeMap<String, String>,
    pub parent: Option<i64>,
    /// Each `:as-type` with its `:relates-to`.
    pub relations: BTreeSet<(String, i64)>,
    /// Every other key.
    pub rest: EdnMap,
}

/// The parts of a line that can be edited apart, in the order that a [`Print`] has them.
#[derive(Clone, Copy)]
pub enum Part {
    Title,
    Description,
    Design,
    Category,
    State,
    Kind,
    Meta,
    Parent,
    Relations,
    Rest,
}

/// A short hash of each [`Part`]. It ignores spacing and the order of keys, and shows which parts two
/// versions differ in without the text of either.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Print(pub String);

impl Print {
    const WIDTH: usize = 10;

    pub fn part(&self, part: Part) -> &str {
        self.0
            .get(part as usize * Self::WIDTH..(part as usize + 1) * Self::WIDTH)
            .unwrap_or_default()
    }

    pub fn differs(&self, other: &Self, part: Part) -> bool {
        self.part(part) != other.part(part)
    }

    pub fn distance(&self, other: &Self) -> usize {
        let [mine, theirs] = [self, other].map(|print| print.0.as_bytes().chunks(Self::WIDTH));
        mine.zip(theirs).filter(|(a, b)| a != b).count()
    }
}

impl Line {
    /// `None` for a line of blanks or a comment. The error says what is wrong, not where.
    pub fn parse(text: &str) -> Result<Option<Self>, String> {
        let map =
            read_map(text).map_err(|fault| format!("{} (column {})", fault.what, fault.column))?;
        let Some(map) = map else { return Ok(None) };
        if !map.contains_key(&key("title")) {
            return Err("it has no :title".into());
        }
        Self::from_map(map).map(Some)
    }

    fn from_map(mut map: EdnMap) -> Result<Self, String> {
        let mut take = |name| (name, map.remove(&key(name)).filter(|value| *value != Edn::Nil));
        Ok(Self {
            number: number(take("id"))?,
            title: string(take("title"))?.unwrap_or_default(),
            description: string(take("description"))?.unwrap_or_default(),
            design: string(take("design"))?.unwrap_or_default(),
            category: string(take("category"))?.unwrap_or_else(|| DEFAULT_CATEGORY.into()),
            state: keyword(&STATES, take("status"))?,
            kind: keyword(&TYPES, take("type"))?,
            meta: meta(take("meta").1.as_ref()).ok_or(":meta must be a map")?,
            parent: number(take("parent-id"))?,
            relations: (items(take("relations").1.as_ref()))
                .and_then(|items| items.iter().map(relation).collect())
                .ok_or(":relations must be a vector of maps with :as-type and :relates-to")?,
            rest: map,
        })
    }

    /// Only the keys that [`Task::extra`] holds.
    pub fn of_extra(task: &Task) -> Self {
        Self::from_map(read_map(&task.extra).ok().flatten().unwrap_or_default()).unwrap_or_default()
    }

    /// The numbers of the other tasks that it names.
    pub fn references(&self) -> impl Iterator<Item = i64> {
        self.parent.into_iter().chain(self.relations.iter().map(|(_, number)| *number))
    }

    /// The line that says what `task` says.
    pub fn of(db: &Db, task: &Task) -> Result<Self> {
        let mut line = Self {
            number: Some(task.number),
            title: task.title.clone(),
            description: task.description.clone(),
            design: task.design.clone(),
            category: task.category.clone().unwrap_or_else(|| DEFAULT_CATEGORY.into()),
            state: task.state,
            kind: task.kind,
            meta: task.meta.clone(),
            ..Self::of_extra(task)
        };
        for link in &task.links {
            let Some(number) = number_of(db, link.source)? else { continue };
            if link.relation == Relation::ParentOf {
                line.parent = Some(number);
            } else if let Some((_, name)) = RELATIONS.iter().find(|row| row.0 == link.relation) {
                line.relations.insert(((*name).to_owned(), number));
            }
        }
        Ok(line)
    }

    /// What [`Task::extra`] must hold: the other keys, and the references that lead to no task.
    pub fn extra(&self, lost_parent: Option<i64>, lost: &BTreeSet<(String, i64)>) -> String {
        let mut map = self.rest.clone();
        map.extend(lost_parent.map(|number| (key("parent-id"), Edn::Int(number))));
        map.extend((!lost.is_empty()).then(|| (key("relations"), relations(lost, &[]))));
        if map.is_empty() { String::new() } else { written(&Edn::Map(map)) }
    }

    pub fn print(&self) -> Print {
        let json = |value: Value| value.to_string();
        let parts: [&str; 10] = [
            &self.title,
            &self.description,
            &self.design,
            &self.category,
            word(&STATES, self.state),
            word(&TYPES, self.kind),
            &json(serde_json::json!(self.meta)),
            &json(self.parent.into()),
            &json(serde_json::json!(self.relations)),
            &written(&Edn::Map(self.rest.clone())),
        ];
        let short =
            |part: &str| format!("{:010x}", xxhash_rust::xxh3::xxh3_64(part.as_bytes()) >> 24);
        Print(parts.map(short).concat())
    }

    /// Keeps what the task's `previous` line had that a `Line` does not: the ids and other keys of
    /// its relations, and values in `:meta` that are not strings.
    pub fn write(&self, previous: &str) -> String {
        let old = read_map(previous).ok().flatten().unwrap_or_default();
        let text = |text: &String| Edn::string(text.clone());
        let old_meta =
            old.get(&key("meta")).filter(|old| meta(Some(old)).as_ref() == Some(&self.meta));
        let new_meta =
            || Edn::Map(self.meta.iter().map(|(name, value)| (text(name), text(value))).collect());
        let parent = self.parent.map(Edn::Int).or(old.get(&key("parent-id")).map(|_| Edn::Nil));
        let fields = [
            ("id", self.number.map(Edn::Int)),
            ("status", Some(key(word(&STATES, self.state)))),
            ("title", Some(text(&self.title))),
            ("description", Some(text(&self.description))),
            ("design", Some(text(&self.design))),
            ("category", Some(text(&self.category))),
            ("type", Some(key(word(&TYPES, self.kind)))),
            ("meta", Some(old_meta.cloned().unwrap_or_else(new_meta))),
            (
                "relations",
                Some(relations(&self.relations, items(old.get(&key("relations"))).unwrap_or(&[]))),
            ),
            ("parent-id", parent),
        ];
        let fields = fields
            .into_iter()
            .filter_map(|(name, value)| Some(format!(":{name} {}", written(&value?))));
        let rest = self.rest.iter().map(pair);
        format!("{{{}}}", fields.chain(rest).collect::<Vec<_>>().join(", "))
    }
}

/// The library would write `1.0` as `1`, and leave raw the characters that make tools split a line or
/// take the file for binary.
fn written(value: &Edn) -> String {
    let all =
        |items: &mut dyn Iterator<Item = &Edn>| items.map(written).collect::<Vec<_>>().join(" ");
    match value {
        Edn::Map(map) => format!("{{{}}}", map.iter().map(pair).collect::<Vec<_>>().join(", ")),
        Edn::Vector(items) => format!("[{}]", all(&mut items.iter())),
        Edn::List(items) => format!("({})", all(&mut items.iter())),
        Edn::Set(items) => format!("#{{{}}}", all(&mut items.iter())),
        Edn::Tagged(tag, inner) => format!("#{tag} {}", written(inner)),
        Edn::Double(number) if number.0.is_infinite() => format!("{}e999", number.0.signum()),
        Edn::Double(number) => format!("{:?}", number.0),
        // JSON's escapes are all EDN's too.
        Edn::Str(text) => Value::from(text.as_ref()).to_string(),
        other => other.to_string(),
    }
}

fn pair((name, value): (&Edn, &Edn)) -> String {
    format!("{} {}", written(name), written(value))
}

fn number_of(db: &Db, uid: Uid) -> Result<Option<i64>> {
    db.value("SELECT t.number FROM records r JOIN tasks t USING (id) WHERE r.uid = ?", [uid])
}

type Field = (&'static str, Option<Edn<'static>>);

fn number((name, value): Field) -> Result<Option<i64>, String> {
    match value {
        None => Ok(None),
        Some(Edn::Int(number @ 0..=MAX_NUMBER)) => Ok(Some(number)),
        Some(_) => Err(format!(":{name} must be a whole number from 0 to {MAX_NUMBER}")),
    }
}

fn string((name, value): Field) -> Result<Option<String>, String> {
    match &value {
        None => Ok(None),
        Some(Edn::Str(text)) => Ok(Some(text.to_string())),
        Some(_) => Err(format!(":{name} must be a string")),
    }
}

fn keyword<T: Copy>(table: &[(T, &'static str)], (name, value): Field) -> Result<T, String> {
    let row = table.iter().find(|row| value.as_ref().is_none_or(|value| *value == key(row.1)));
    row.map(|row| row.0).ok_or_else(|| {
        let words: Vec<_> = table.iter().map(|row| format!(":{}", row.1)).collect();
        format!(":{name} must be one of {}", words.join(" "))
    })
}

fn plain(value: &Edn) -> String {
    if let Edn::Str(text) = value { text.to_string() } else { value.to_string() }
}

fn meta(value: Option<&Edn>) -> Option<BTreeMap<String, String>> {
    match value {
        None => Some(BTreeMap::new()),
        Some(Edn::Map(map)) => {
            Some(map.iter().map(|(name, value)| (plain(name), plain(value))).collect())
        }
        Some(_) => None,
    }
}

fn items<'a>(value: Option<&'a Edn<'static>>) -> Option<&'a [Edn<'static>]> {
    match value {
        None => Some(&[]),
        Some(Edn::Vector(items) | Edn::List(items)) => Some(items),
        Some(_) => None,
    }
}

fn relation(item: &Edn<'static>) -> Option<(String, i64)> {
    match (item.get(&key("as-type"))?, item.get(&key("relates-to"))?) {
        (Edn::Key(name), Edn::Int(number)) => Some((name.to_string(), *number)),
        _ => None,
    }
}

fn relations(wanted: &BTreeSet<(String, i64)>, old: &[Edn<'static>]) -> Edn<'static> {
    let id =
        |item: &Edn<'static>| if let Some(Edn::Int(id)) = item.get(&key("id")) { *id } else { 0 };
    let mut last_id = old.iter().map(id).max().unwrap_or(0);
    let mut missing = wanted.clone();
    let still_holds = |item: &&Edn<'static>| relation(item).is_some_and(|one| missing.remove(&one));
    let mut all: Vec<_> = old.iter().filter(still_holds).cloned().collect();
    for (name, number) in missing {
        last_id = last_id.saturating_add(1);
        let fields = [
            ("id", Edn::Int(last_id)),
            ("relates-to", Edn::Int(number)),
            ("as-type", Edn::key(name)),
        ];
        all.push(Edn::Map(fields.into_iter().map(|(name, value)| (key(name), value)).collect()));
    }
    Edn::Vector(all)
}

/// [`Task::extra`] as a result shows it.
pub fn extra_as_json(extra: &str) -> Map<String, Value> {
    fn object(map: &BTreeMap<Edn, Edn>) -> Map<String, Value> {
        let name =
            |name| if let Value::String(name) = json(name) { name } else { name.to_string() };
        map.iter().map(|(key, value)| (name(key), json(value))).collect()
    }
    fn json(value: &Edn) -> Value {
        match value {
            Edn::Map(map) => object(map).into(),
            Edn::Vector(items) | Edn::List(items) => items.iter().map(json).collect(),
            Edn::Key(text) | Edn::Str(text) => text.as_ref().into(),
            Edn::Int(number) => (*number).into(),
            Edn::Bool(truth) => (*truth).into(),
            Edn::Nil => Value::Null,
            other => other.to_string().into(),
        }
    }
    read_map(extra).ok().flatten().map(|map| object(&map)).unwrap_or_default()
}
