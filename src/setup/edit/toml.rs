//! Reads and sets one table in a TOML file.

use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table};

use crate::error::Result;
use crate::setup::INVALID_CONFIG;
use crate::tasks_json::json::Object;

pub fn read(text: &str, name: &str) -> Result<Value> {
    let root = parse(text, name)?.into_table().into_inline_table();
    Ok(from_toml(&root.into()))
}

/// Makes the table at `path` equal to `wanted`, touching only the keys that differ.
pub fn set_table(text: &str, name: &str, path: &[&str], wanted: &Object) -> Result<String> {
    // The library would put a new table between another and the comments that end it. Appending
    // fails to parse if the table exists, or belongs in an inline one.
    let table = edit_table("", name, path, wanted)?;
    let gap = match text {
        "" => "",
        _ if text.ends_with('\n') => "\n",
        _ => "\n\n",
    };
    let appended = format!("{text}{}", with_line_ends_of(text, &format!("{gap}{table}")));
    if read(&appended, name).is_ok_and(|new| holds(&new, path, wanted)) {
        return Ok(appended);
    }
    edit_table(text, name, path, wanted)
}

fn holds(root: &Value, path: &[&str], wanted: &Object) -> bool {
    path.iter().fold(root, |outer, key| &outer[key]).as_object() == Some(wanted)
}

fn edit_table(text: &str, name: &str, path: &[&str], wanted: &Object) -> Result<String> {
    let mut document = parse(text, name)?;
    let not_a_table =
        || INVALID_CONFIG.error(format!("{name}: `{}` must be a table", path.join(".")));
    let mut item = document.as_item_mut();
    for key in path {
        // The outer table of `[a.b]` needs no header of its own.
        let mut new = Table::new();
        new.set_implicit(true);
        let new = if item.is_inline_table() { new.into_inline_table().into() } else { new.into() };
        item = item.as_table_like_mut().ok_or_else(not_a_table)?.entry(key).or_insert(new);
    }
    let old = item.clone().into_value().map_or(Value::Null, |old| from_toml(&old));
    if old.as_object() == Some(wanted) {
        return Ok(text.to_owned());
    }
    let table = item.as_table_like_mut().ok_or_else(not_a_table)?;
    for key in old.as_object().into_iter().flat_map(Object::keys) {
        if !wanted.contains_key(key) {
            table.remove(key);
        }
    }
    for (key, value) in wanted.iter().filter(|(key, value)| old.get(key) != Some(value)) {
        let slot = table.entry(key).or_insert(Item::None);
        match slot.as_value_mut() {
            Some(old) => replace(old, value),
            None => *slot = to_toml(value).into(),
        }
    }
    Ok(with_line_ends_of(text, &document.to_string()))
}

/// Keeps the comments around `old`, and those inside it if it is a list.
fn replace(old: &mut toml_edit::Value, new: &Value) {
    if let (Some(list), Some(items)) = (old.as_array_mut(), new.as_array()) {
        list.iter_mut().zip(items).for_each(|(old, new)| replace(old, new));
        list.extend(items.iter().skip(list.len()).map(to_toml));
        while list.len() > items.len() {
            let gone = list.remove(list.len() - 1);
            let around = [gone.decor().prefix(), gone.decor().suffix(), Some(list.trailing())];
            let around: String = around.iter().filter_map(|text| (*text)?.as_str()).collect();
            if around.contains('#') {
                list.set_trailing(around);
            }
        }
    } else if from_toml(old) != *new {
        let decor = old.decor().clone();
        *old = to_toml(new);
        *old.decor_mut() = decor;
    }
}

fn parse(text: &str, name: &str) -> Result<DocumentMut> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        INVALID_CONFIG.error(format!("{name}, line {line}, column {column}: {}", error.message()))
    })
}

/// The library writes LF, whatever it read.
fn with_line_ends_of(original: &str, text: &str) -> String {
    if original.contains("\r\n") {
        text.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        text.into()
    }
}

/// Only strings and what holds them are ours to read. The rest need only equal itself.
fn from_toml(value: &toml_edit::Value) -> Value {
    match value {
        toml_edit::Value::String(text) => text.value().as_str().into(),
        toml_edit::Value::Array(items) => items.iter().map(from_toml).collect(),
        toml_edit::Value::InlineTable(table) => {
            table.iter().map(|(key, value)| (key, from_toml(value))).collect()
        }
        _ => Value::Null,
    }
}

fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(items) => items.iter().map(to_toml).collect(),
        Value::Object(object) => object.iter().map(|(key, value)| (key, to_toml(value))).collect(),
        other => other.as_str().unwrap_or_default().into(),
    }
}
