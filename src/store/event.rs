//! An event, in the one shape that the database, an export and git mode's files all hold.

use std::fmt;

use rusqlite::ToSql;
use rusqlite::types::{Assign, FromSql, FromSqlResult, ValueRef};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use uuid::Uuid;

use super::{INVALID_EVENT, Time};
use crate::error::Result;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub id: Uid,
    pub kind: String,
    pub record: Uid,
    /// Microseconds since 1970, or just more than the record's latest event if that is later. So an
    /// event sorts after all that its author had seen, however wrong a machine's clock is.
    pub clock: i64,
    pub at: Time,
    pub actor: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// Only the record's [`Kind`](super::Kind) knows what this holds.
    pub change: Box<RawValue>,
}

impl Event {
    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(self.change.get()).map_err(|cause| self.invalid(cause))
    }

    pub(super) fn invalid(&self, cause: impl fmt::Display) -> crate::error::Error {
        INVALID_EVENT
            .error(format!("Event {} cannot be read: {cause}", self.id))
            .hint("If a newer taskrig wrote it, upgrade this one.")
    }
}

/// The identity of a record or an event, the same in every clone.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Uid(#[serde(with = "uuid::serde::simple")] Uuid);

impl Uid {
    pub fn random() -> Self {
        Self(Uuid::new_v4())
    }

    /// For a record that several clones may each read from one file, and must agree on.
    pub fn derived(from: &str) -> Self {
        Self(Uuid::from_u128(xxhash_rust::xxh3::xxh3_128(from.as_bytes())))
    }
}

impl fmt::Display for Uid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.simple().fmt(f)
    }
}

impl ToSql for Uid {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        self.0.as_bytes().as_slice().to_sql(to)
    }
}

impl FromSql for Uid {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        FromSql::column_result(value).map(|bytes| Self(Uuid::from_bytes(bytes)))
    }
}

/// A record's handle in one database. It means nothing in another, so no event holds one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RecordId(pub i64);

impl ToSql for RecordId {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(to)
    }
}

impl FromSql for RecordId {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}
