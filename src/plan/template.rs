//! Finds the `${...}` in a string. Knows no variable's name.

use std::ops::Range;

pub enum Part<'a> {
    Literal(&'a str),
    /// What stands between the braces, which may hold variables itself.
    Variable(&'a str),
}

/// Braces nest, and a `${` that is never closed is literal.
pub fn parts(text: &str) -> Vec<Part<'_>> {
    if !text.contains("${") {
        return vec![Part::Literal(text)];
    }
    let mut open = Vec::new();
    let mut variables = Vec::new();
    for position in memchr::memchr2_iter(b'{', b'}', text.as_bytes()) {
        if text.as_bytes()[position] == b'{' {
            open.push(position);
        } else if let Some(opener) = open.pop().filter(|opener| text[..*opener].ends_with('$')) {
            variables.push(opener - 1..position + 1);
        }
    }
    variables.sort_unstable_by_key(|variable| variable.start);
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
