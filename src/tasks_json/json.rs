//! JSON5 text to values, with the lines that messages need.

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};
use serde_json::{Map, Value};

use crate::error::{Code, Result};

pub type Object = Map<String, Value>;

pub const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub struct Document {
    pub root: Object,
    /// It holds nothing but space and comments.
    pub is_blank: bool,
    /// The line on which each task starts, and each input.
    pub task_lines: Vec<usize>,
    pub input_lines: Vec<usize>,
}

/// JSON5 exactly. A missing comma is refused: what it was meant to be would be a guess.
pub fn json5() -> ParseOptions {
    ParseOptions { allow_missing_commas: false, ..ParseOptions::default() }
}

/// An empty file is an empty object. `name` is the file, as messages call it.
pub fn parse(text: &str, name: &str, options: &ParseOptions, code: Code) -> Result<Document> {
    let parsed =
        jsonc_parser::parse_to_ast(text, &CollectOptions::default(), options).map_err(|e| {
            let (line, column) = (e.line_display(), e.column_display());
            code.error(format!("{name}, line {line}, column {column}: {}", e.kind()))
                .with("file", name)
                .with("line", line)
                .with("column", column)
        })?;
    let root = match parsed.value {
        None => return Ok(Document { is_blank: true, ..Document::default() }),
        Some(ast::Value::Object(root)) => root,
        Some(_) => {
            return Err(
                code.error(format!("{name}, line 1: the file must hold one {{...}} object"))
            );
        }
    };
    // A workspace file has the same lists one level down.
    let section = last(&root, "tasks").and_then(ast::Value::as_object).unwrap_or(&root);
    let lines = |key| item_lines(text, last(section, key));
    Ok(Document {
        task_lines: lines("tasks"),
        input_lines: lines("inputs"),
        root: object(root),
        is_blank: false,
    })
}

fn last<'a>(object: &'a ast::Object<'a>, key: &str) -> Option<&'a ast::Value<'a>> {
    object
        .properties
        .iter()
        .rfind(|property| property.name.as_str() == key)
        .map(|property| &property.value)
}

fn item_lines(text: &str, list: Option<&ast::Value>) -> Vec<usize> {
    let (mut line, mut counted) = (1, 0);
    let items = list.and_then(ast::Value::as_array).into_iter().flat_map(|array| &array.elements);
    items
        .map(|item| {
            line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..item.start()]).count();
            counted = item.start();
            line
        })
        .collect()
}

fn object(node: ast::Object) -> Object {
    node.properties
        .into_iter()
        .map(|property| (property.name.into_string(), property.value.into()))
        .collect()
}

/// A string, or a number or boolean as text.
pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) if number.is_f64() => Some(number.as_f64()?.to_string()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// The same, or a list as its items with commas between them, as JavaScript would make it.
pub fn joined(value: &Value) -> Option<String> {
    let Value::Array(items) = value else { return scalar(value) };
    Some(items.iter().map(scalar).collect::<Option<Vec<_>>>()?.join(","))
}

pub fn string<'a>(object: &'a Object, key: &str) -> Option<&'a str> {
    object.get(key)?.as_str()
}

/// The items of a list, or a lone value as a list of one.
pub fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

pub fn strings(value: &Value) -> Vec<String> {
    one_or_many(value).iter().filter_map(Value::as_str).map(str::to_owned).collect()
}
