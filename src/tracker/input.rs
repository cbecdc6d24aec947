//! What a caller's text must satisfy before it is stored: the limits, in one table.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::*;
use crate::error::{Code, INVALID_ARGUMENT, Result, TOO_LARGE};
use crate::text::{json_len, non_blank, shorten};

const SHORT: usize = 256;
const LINE: usize = 16 << 10;
const LONG: usize = 4 << 20;
pub const MAX_LINKS: usize = 10_000;
const MAX_LABELS: usize = 1000;

/// How a text that was cut to fit a result ends, after a count.
pub const CUT_MARK: &str = " more characters cut]";

pub struct Text {
    name: &'static str,
    /// The error for a blank one.
    blank: Code,
    max_bytes: usize,
}

const fn text(name: &'static str, blank: Code, max_bytes: usize) -> Text {
    Text { name, blank, max_bytes }
}

pub const TITLE: Text = text("title", INVALID_TITLE, LINE);
pub const DESCRIPTION: Text = text("description", INVALID_DESCRIPTION, LONG);
pub const DESIGN: Text = text("design", INVALID_ARGUMENT, LONG);
pub const META: Text = text("meta", INVALID_ARGUMENT, LONG);
pub const COMMENT: Text = text("comment", COMMENT_REQUIRED, LONG);
pub const CLAIM: Text = text("claim", INVALID_CLAIM, LONG);
pub const PROOF: Text = text("proof", INVALID_PROOF, LONG);
pub const NOTE: Text = text("note", INVALID_ARGUMENT, LONG);
pub const SEARCH: Text = text("search text", INVALID_ARGUMENT, 4096);
pub const TARGET: Text = text("target", INVALID_TARGET, SHORT);
pub const ACTOR: Text = text("actor", INVALID_ARGUMENT, SHORT);
pub const SESSION: Text = text("session id", INVALID_ARGUMENT, SHORT);
pub const CATEGORY: Text = text("category", INVALID_ARGUMENT, SHORT);
pub const KEY: Text = text("key", INVALID_ARGUMENT, SHORT);

impl Text {
    pub fn required(&self, text: String) -> Result<String> {
        self.optional(Some(text))?
            .ok_or_else(|| self.blank.error(format!("The {} must not be blank", self.name)))
    }

    /// A blank text counts as none.
    pub fn optional(&self, text: Option<String>) -> Result<Option<String>> {
        let Self { name, max_bytes, .. } = self;
        let Some(text) = non_blank(text) else { return Ok(None) };
        if text.len() > *max_bytes {
            let size = text.len();
            return Err(TOO_LARGE
                .error(format!("The {name} has {size} bytes, and the limit is {max_bytes}")));
        }
        Ok(Some(text))
    }

    /// For a text that replaces a stored one, whose end must not be lost to a round trip.
    pub fn refuse_cut(&self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        if texts.into_iter().any(|text| text.as_ref().contains(CUT_MARK)) {
            let name = self.name;
            return Err((self.blank)
                .error(format!("The new {name} holds the mark of a text that was cut"))
                .hint(format!("Read all of it first: call the show tool with part `{name}`.")));
        }
        Ok(())
    }
}

pub fn label(given: &str) -> Result<String> {
    let label = given.trim().to_lowercase();
    let plain = |b: u8| b.is_ascii_lowercase() || b.is_ascii_digit();
    if label.len() <= 50
        && label.bytes().next().is_some_and(plain)
        && label.bytes().all(|b| plain(b) || b"._/-".contains(&b))
    {
        return Ok(label);
    }
    let given = shorten(given, 100);
    Err(INVALID_LABEL
        .error(format!("The label `{given}` must match [a-z0-9][a-z0-9._/-]{{0,49}}"))
        .with("label", given))
}

pub fn labels(given: &[String]) -> Result<BTreeSet<String>> {
    at_most(MAX_LABELS, given, "labels")?;
    given.iter().map(|one| label(one)).collect()
}

pub fn at_most<T>(limit: usize, items: &[T], what: &str) -> Result<()> {
    if items.len() > limit {
        return Err(TOO_LARGE.error(format!("One call takes at most {limit} {what}")));
    }
    Ok(())
}

/// The task files hold only strings, so any other value is kept as its JSON.
pub fn meta(given: Map<String, Value>) -> Result<BTreeMap<String, String>> {
    if json_len(&given) > META.max_bytes {
        return Err(TOO_LARGE.error(format!("The meta map is over the limit of {LONG} bytes")));
    }
    let entry = |(key, value)| match value {
        Value::Null => None,
        Value::String(text) => Some((key, text)),
        other => Some((key, other.to_string())),
    };
    Ok(given.into_iter().filter_map(entry).collect())
}

pub fn limit(given: Option<i64>) -> Result<Option<usize>> {
    match given {
        Some(limit @ ..=0) => Err(INVALID_LIMIT.error(format!("The limit {limit} is less than 1"))),
        other => Ok(other.map(|limit| limit as usize)),
    }
}
