//! Makes any result fit a model's context, says what was left out, and pages through the rest.

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::error::{INVALID_ARGUMENT, Result};
use crate::text::{json_len, shorten};
use crate::tracker::input::CUT_MARK;

/// Leaves room under 16 KiB for the hint that [`fit`] adds.
const MAX_BYTES: usize = 15_500;

#[derive(Clone, Copy)]
struct Step {
    /// Bytes for a text of the result's one record, and for a text in a list.
    own_text: usize,
    listed_text: usize,
    items: usize,
}

/// Tried in turn. Long texts in lists go first, then the ends of lists, and a task's own text last.
const STEPS: [Step; 10] = {
    const fn step(own_text: usize, listed_text: usize, items: usize) -> Step {
        Step { own_text, listed_text, items }
    }
    [
        step(12_000, 2000, 200),
        step(9000, 600, 100),
        step(9000, 300, 60),
        step(9000, 200, 30),
        step(7000, 200, 20),
        step(5000, 160, 10),
        step(3000, 160, 5),
        step(1000, 100, 3),
        step(200, 60, 1),
        step(40, 30, 1),
    ]
};

/// `result` as JSON of under 16 KiB. `next` tells how to get what had to be cut.
pub fn fit(result: &impl Serialize, next: &str) -> Value {
    let mut value = json!(result);
    if json_len(&value) <= MAX_BYTES {
        return value;
    }
    let whole = value.take();
    for step in STEPS {
        value = cut(&whole, step, step.own_text);
        if json_len(&value) <= MAX_BYTES {
            break;
        }
    }
    if let Some(object) = value.as_object_mut() {
        object.insert("cut".into(), next.into());
    }
    value
}

fn cut(value: &Value, step: Step, max_text: usize) -> Value {
    match value {
        Value::String(text) if text.len() > max_text + 40 => {
            let (kept, rest) = text.split_at(text.floor_char_boundary(max_text));
            format!("{kept}… [{}{CUT_MARK}", rest.chars().count()).into()
        }
        Value::Array(items) => {
            items.iter().take(step.items).map(|item| cut(item, step, step.listed_text)).collect()
        }
        Value::Object(fields) => cut_fields(fields, step, max_text).into(),
        other => other.clone(),
    }
}

fn cut_fields(fields: &Map<String, Value>, step: Step, max_text: usize) -> Map<String, Value> {
    let (mut kept, mut dropped) = (Map::new(), Vec::new());
    let small = |item| cut(item, step, step.listed_text);
    for (name, value) in fields {
        let (value, length) = match (name.as_str(), value) {
            // The latest of a history is what matters.
            ("events", Value::Array(all)) => {
                (all[all.len().saturating_sub(step.items)..].iter().map(small).collect(), all.len())
            }
            ("meta" | "extra", Value::Object(all)) => {
                let entry = |(key, item): (&String, _)| {
                    (shorten(key, step.listed_text).into(), small(item))
                };
                (Value::Object(all.iter().take(step.items).map(entry).collect()), all.len())
            }
            _ => (cut(value, step, max_text), value.as_array().map_or(0, Vec::len)),
        };
        kept.insert(name.clone(), value);
        if length > step.items {
            let count = if name == "result" { "omitted".into() } else { format!("{name}_omitted") };
            dropped.push((count, (length - step.items) as u64));
        }
    }
    for (count, more) in dropped {
        let before = kept.get(&count).and_then(Value::as_u64).unwrap_or(0);
        kept.insert(count, (before + more).into());
    }
    kept
}

/// One field of `record` from the character `offset` on. A list is given as JSON, an item a line.
pub fn part(record: &impl Serialize, part: &str, offset: usize) -> Result<Value> {
    let record = json!(record);
    let text = match record.get(part) {
        Some(Value::String(text)) => text.clone(),
        Some(Value::Array(items)) => items.iter().map(|item| format!("{item}\n")).collect(),
        Some(other) => other.to_string(),
        None => {
            let parts: Vec<_> =
                record.as_object().into_iter().flat_map(Map::keys).cloned().collect();
            return Err(INVALID_ARGUMENT
                .error(format!(
                    "{} has no part `{}`",
                    record["id"].as_str().unwrap_or_default(),
                    shorten(part, 100)
                ))
                .hint(format!("Its parts are: {}.", parts.join(", "))));
        }
    };
    let mut room = MAX_BYTES;
    let fits = |c: &char| room.checked_sub(json_len(c) - 2).map(|left| room = left).is_some();
    let page: String = text.chars().skip(offset).take_while(fits).collect();
    let (end, length) = (offset.saturating_add(page.chars().count()), text.chars().count());
    let next_offset = (end < length).then_some(end);
    Ok(
        json!({"id": record["id"], "part": part, "text": page, "length": length, "next_offset": next_offset}),
    )
}
