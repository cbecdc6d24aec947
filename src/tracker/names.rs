//! `TASK-n` and `FACT-n`: a name is read here, and resolved to the record that its user meant.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::*;
use crate::error::{Error, INVALID_ARGUMENT, Result, TOO_LARGE};
use crate::store::{Db, RecordId, Scope};
use crate::text::shorten;

/// Leaves room to count on, and fits a JSON number.
pub const MAX_NUMBER: i64 = 1 << 50;
const MAX_REFS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Namespace {
    Task,
    Fact,
}

impl Namespace {
    /// Also the name of its records' kind.
    pub fn noun(self) -> &'static str {
        self.pick("task", "fact")
    }

    pub fn pick<T>(self, task: T, fact: T) -> T {
        match self {
            Self::Task => task,
            Self::Fact => fact,
        }
    }

    pub fn name(self, scope: Scope, number: i64) -> Name {
        Name { namespace: self, scope, number }
    }

    /// Above every number that was ever given out.
    pub fn next_number(self, db: &Db) -> Result<i64> {
        let highest = db.value("SELECT max(number) FROM records WHERE kind = ?", [self.noun()])?;
        let mut number = highest.unwrap_or(0_i64).saturating_add(1);
        while number < MAX_NUMBER && !self.is_free(db, number)? {
            number += 1;
        }
        Ok(number)
    }

    /// Not if a task file refers to it: a new task must not turn out to be somebody's blocker or parent.
    pub fn is_free(self, db: &Db, number: i64) -> Result<bool> {
        let sql = "SELECT 1 FROM records WHERE kind = ?1 AND number = ?2
                   UNION ALL SELECT 1 FROM awaited WHERE ?1 = 'task' AND number = ?2";
        Ok(!db.any(sql, (self.noun(), number))?)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    pub namespace: Namespace,
    pub scope: Scope,
    pub number: i64,
}

impl Name {
    /// A whole name, in any case.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_uppercase();
        let (namespace, rest) = [Namespace::Task, Namespace::Fact]
            .into_iter()
            .find_map(|one| Some((one, text.strip_prefix(one.pick("TASK-", "FACT-"))?)))?;
        match rest.strip_prefix("GLOBAL-") {
            Some(digits) => Some(namespace.name(Scope::Global, number(digits)?)),
            None => Some(namespace.name(Scope::Local, number(rest)?)),
        }
    }

    pub fn all_in(text: &str) -> impl Iterator<Item = Self> {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        words.filter_map(|word| Self::parse(word.trim_matches('-')))
    }

    pub fn not_found(self) -> Error {
        let noun = self.namespace.noun();
        (self.namespace.pick(TASK_NOT_FOUND, FACT_NOT_FOUND))
            .error(format!("There is no {noun} {self}"))
            .with(&format!("{noun}_id"), self)
    }

    /// The record that has this name now.
    pub fn holder(self, db: &Db) -> Result<Option<RecordId>> {
        let sql = "SELECT id FROM records WHERE kind = ? AND number = ?";
        db.value(sql, (self.namespace.noun(), self.number))
    }

    /// The record that the caller means by this name, which a merge may have moved to another.
    pub fn resolve(self, db: &Db) -> Result<RecordId> {
        let noun = self.namespace.noun();
        let sql = "SELECT n.record, r.number, n.at >= ?3,
                          (?4, n.number, n.record) IN (SELECT actor, number, record FROM unaware)
                   FROM renames n JOIN records r ON r.id = n.record
                   WHERE n.kind = ?1 AND n.number = ?2 ORDER BY n.at";
        let params = (noun, self.number, db.caller.began, &db.caller.actor);
        for (record, number, during_this_call, unaware) in db.rows(sql, params)? {
            let new = Self { number, ..self };
            if during_this_call {
                return Ok(record);
            }
            if unaware {
                return Err((self.namespace.pick(TASK_RENAMED, FACT_RENAMED))
                    .error(format!(
                        "The {noun} that you knew as {self} is now {new}: another clone had given \
                         that number to a different {noun}. Nothing was changed"
                    ))
                    .hint(format!("Use {new} for yours. From now on {self} means the other one."))
                    .with("old_id", self)
                    .with("new_id", new));
            }
        }
        self.holder(db)?.ok_or_else(|| self.not_found())
    }
}

/// Notes that the caller got `error`, a `task_renamed` or a `fact_renamed`, so it comes only once.
pub fn mark_told(db: &Db, error: &Error) -> Result<()> {
    let name = |field| Name::parse(error.field(field)?.as_str()?);
    let (Some(old), Some(new)) = (name("old_id"), name("new_id")) else { return Ok(()) };
    let sql = "DELETE FROM unaware WHERE (actor, number, record) = (?, ?, ?)";
    db.run(sql, (&db.caller.actor, old.number, new.holder(db)?)).map(drop)
}

fn number(digits: &str) -> Option<i64> {
    digits.parse().ok().filter(|_| digits.bytes().all(|b| b.is_ascii_digit()))
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scope = if self.scope == Scope::Global { "GLOBAL-" } else { "" };
        write!(f, "{}-{scope}{}", self.namespace.pick("TASK", "FACT"), self.number)
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A name as a caller gave it: a string or a bare number.
#[derive(Clone, Debug, Default)]
pub struct Ref(pub String);

impl Ref {
    pub fn task(&self) -> Result<Name> {
        self.read(Namespace::Task)
    }

    pub fn fact(&self) -> Result<Name> {
        self.read(Namespace::Fact)
    }

    pub fn if_given(&self) -> Option<&Self> {
        (!self.0.trim().is_empty()).then_some(self)
    }

    /// `None` for the words that mean "no task".
    pub fn task_or_none(&self) -> Result<Option<Name>> {
        (!matches!(self.0.trim(), "" | "none" | "0")).then(|| self.task()).transpose()
    }

    fn read(&self, namespace: Namespace) -> Result<Name> {
        let text = self.0.trim();
        let bare = number(text).map(|number| namespace.name(Scope::Local, number));
        let (noun, value) = (namespace.noun(), shorten(&self.0, 100));
        let error = match bare.or_else(|| Name::parse(text)) {
            Some(name) if name.namespace == namespace => return Ok(name),
            Some(name) => {
                let other = name.namespace.noun();
                WRONG_ID_NAMESPACE
                    .error(format!("{name} is a {other}, not a {noun}"))
                    .hints(format!("Use {other}_show."), format!("Use `taskrig {other} show`."))
            }
            None => {
                let [local, global] = [Scope::Local, Scope::Global].map(|s| namespace.name(s, 7));
                (namespace.pick(INVALID_TASK_ID, INVALID_FACT_ID))
                    .error(format!("`{value}` is not a {noun} id, such as {local}, {global} or 7"))
            }
        };
        Err(error.with("value", value))
    }
}

/// The tasks of one call, each once, and the one scope that they share.
pub fn in_one_scope(refs: &[Ref]) -> Result<(Scope, Vec<Name>)> {
    if refs.len() > MAX_REFS {
        return Err(TOO_LARGE.error(format!("One call takes at most {MAX_REFS} tasks")));
    }
    let names: indexmap::IndexSet<_> = refs.iter().map(Ref::task).collect::<Result<_>>()?;
    let scope =
        names.first().ok_or_else(|| INVALID_ARGUMENT.error("Name at least one task"))?.scope;
    if names.iter().any(|name| name.scope != scope) {
        let values: Vec<_> = refs.iter().take(50).map(|one| shorten(&one.0, 50)).collect();
        return Err(MIXED_SCOPE
            .error("The tasks of one call must be all local or all global")
            .with("values", values));
    }
    Ok((scope, names.into_iter().collect()))
}

impl From<String> for Ref {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl<'de> Deserialize<'de> for Ref {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            Value::Number(number) => Ok(Self(number.to_string())),
            _ => Err(serde::de::Error::custom("expected an id or a number")),
        }
    }
}

impl JsonSchema for Ref {
    fn schema_name() -> Cow<'static, str> {
        "Ref".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string"})
    }
}
