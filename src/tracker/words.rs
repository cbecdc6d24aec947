//! The tracker's fixed vocabularies, and the table of moves between states.

use std::borrow::Cow;
use std::fmt;

use rusqlite::ToSql;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::{
    INVALID_PRIORITY, INVALID_RELATION, INVALID_SCOPE, INVALID_STATE, INVALID_STATUS, INVALID_TYPE,
};
use crate::error::Result;
use crate::text::shorten;

/// An enum whose values are words, and the error for any other word.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident, $noun:literal, $code:ident:
     $($(#[$about:meta])* $variant:ident = $word:literal),+) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $name { $($(#[$about])* #[serde(rename = $word)] $variant),+ }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];
            pub const WORDS: &[&str] = &[$($word),+];

            pub fn word(self) -> &'static str {
                Self::WORDS[self as usize]
            }

            pub fn parse(text: &str) -> Result<Self> {
                Self::ALL.iter().copied().find(|one| one.word() == text).ok_or_else(|| {
                    let (text, words) = (shorten(text, 100), Self::WORDS.join(", "));
                    $code.error(format!("`{text}` is not a {}: use one of {words}", $noun))
                })
            }

            pub fn parse_if(text: &Option<String>) -> Result<Option<Self>> {
                text.as_deref().map(Self::parse).transpose()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.word())
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": "string", "enum": Self::WORDS})
            }
        }

        impl ToSql for $name {
            fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
                self.word().to_sql(to)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                Self::parse(value.as_str()?).map_err(FromSqlError::other)
            }
        }
    };
}

words! {
    #[derive(Default)]
    State, "state", INVALID_STATE:
    #[default] Open = "open", InProgress = "in_progress", Blocked = "blocked", Review = "review",
    Done = "done", Cancelled = "cancelled"
}

words! {
    #[derive(Default)]
    Priority, "priority", INVALID_PRIORITY:
    Low = "low", #[default] Medium = "medium", High = "high", Critical = "critical"
}

words! {
    #[derive(Default)]
    TaskType, "task type", INVALID_TYPE:
    #[default] Task = "task", Bug = "bug", Feature = "feature", Epic = "epic", Chore = "chore",
    Spike = "spike"
}

words! {
    /// Reads from the source to the target. Work on the source `discovered` the target.
    Relation, "relation", INVALID_RELATION:
    Blocks = "blocks", ParentOf = "parent_of", Duplicates = "duplicates", RelatesTo = "relates_to",
    Discovered = "discovered"
}

words! {
    #[derive(Default)]
    FactStatus, "fact status", INVALID_STATUS:
    #[default] Unverified = "unverified", Verified = "verified", Retracted = "retracted"
}

words! {
    /// Which stores a list draws on.
    #[derive(Default)]
    Scopes, "scope", INVALID_SCOPE: Local = "local", Global = "global", #[default] All = "all"
}

impl State {
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Done | Self::Cancelled)
    }

    /// In the order of their names.
    pub fn next(self) -> &'static [Self] {
        use State::*;
        match self {
            Open => &[Blocked, Cancelled, Done, InProgress],
            InProgress => &[Blocked, Cancelled, Done, Open, Review],
            Blocked => &[Cancelled, InProgress, Open],
            Review => &[Blocked, Cancelled, Done, InProgress],
            Done => &[InProgress, Open],
            Cancelled => &[Open],
        }
    }
}
