//! Finds the `${...}` in a string. Knows no variable's name.

use std::collections::HashMap;
use std::ops::Range;

pub enum Part<'a> {
    Literal(&'a str),
    /// What stands between the braces, which may hold variables itself.
    Variable(&'a str),
}

/// Braces nest, and a `${` that is never closed is literal. Linear in the length of `text`.
pub fn parts(text: &str) -> Vec<Part<'_>> {
    if !text.contains("${") {
        return vec![Part::Literal(text)];
    }
    let mut closers = HashMap::new();
    let mut open = Vec::new();
    for position in memchr::memchr2_iter(b'{', b'}', text.as_bytes()) {
        if text.as_bytes()[position] == b'{' {
            open.push(position);
        } else if let Some(opener) = open.pop() {
            closers.insert(opener, position);
        }
    }
    let variables = text
        .match_indices("${")
        .filter_map(|(start, _)| Some(start..closers.get(&(start + 1))? + 1));
    let mut parts = Vec::new();
    let mut done = 0;
    for Range { start, end } in variables {
        if start >= done {
            parts.extend([
                Part::Literal(&text[done..start]),
                Part::Variable(&text[start + 2..end - 1]),
            ]);
            done = end;
        }
    }
    parts.push(Part::Literal(&text[done..]));
    parts
}
