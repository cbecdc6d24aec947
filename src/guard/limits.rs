//! How much a caller may put into a session, and how much of it a result repeats.

use serde_json::{Value, json};

use super::session::Change;
use crate::error::{INVALID_ARGUMENT, Result, TOO_LARGE};
use crate::text::{json_len, non_blank};

/// Of each list in a session.
const MAX_ITEMS: usize = 1000;
pub const WORD: usize = 256;
pub const LINE: usize = 16 << 10;
pub const TEXT: usize = 256 << 10;
/// Of all that one call adds.
pub const MAX_CHANGE_BYTES: usize = 1 << 20;
/// Past this, a result that lists what it made gives only the ids.
const MAX_ECHO_BYTES: usize = 8000;

pub fn optional(name: &str, text: Option<&String>, max_bytes: usize) -> Result<Option<String>> {
    match non_blank(text) {
        Some(text) if text.len() > max_bytes => Err(TOO_LARGE
            .error(format!("`{name}` has {} bytes, and the limit is {max_bytes}", text.len()))),
        text => Ok(text.cloned()),
    }
}

pub fn required(name: &str, text: &String, max_bytes: usize) -> Result<String> {
    optional(name, Some(text), max_bytes)?
        .ok_or_else(|| INVALID_ARGUMENT.error(format!("`{name}` must not be blank")))
}

/// Without the blank ones.
pub fn lines(name: &str, texts: &[String]) -> Result<Vec<String>> {
    at_most(name, texts.len())?;
    texts.iter().filter_map(|text| optional(name, Some(text), LINE).transpose()).collect()
}

pub fn at_most(name: &str, count: usize) -> Result<()> {
    if count > MAX_ITEMS {
        return Err(TOO_LARGE.error(format!("`{name}` can hold at most {MAX_ITEMS} items")));
    }
    Ok(())
}

pub fn small(changes: &[Change]) -> Result<&[Change]> {
    if json_len(changes) > MAX_CHANGE_BYTES {
        return Err(TOO_LARGE.error(format!("One call can add at most {MAX_CHANGE_BYTES} bytes")));
    }
    Ok(changes)
}

pub fn echo(items: Vec<Value>) -> Vec<Value> {
    if json_len(&items) <= MAX_ECHO_BYTES {
        return items;
    }
    items.iter().map(|item| json!({"id": item["id"]})).collect()
}
