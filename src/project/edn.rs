//! Reads one EDN map, as the config file and each line of a task file hold.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use clojure_reader::edn::{self, Edn};
use clojure_reader::error::Code;
use regex::{Captures, Regex};

/// Writing a value out again recurses.
const MAX_DEPTH: usize = 100;

pub type EdnMap = BTreeMap<Edn<'static>, Edn<'static>>;

#[derive(Debug)]
pub struct Fault {
    pub what: String,
    pub line: usize,
    pub column: usize,
}

/// The one map that `text` holds, or `None` if it has only blanks and comments.
pub fn read_map(text: &str) -> Result<Option<EdnMap>, Fault> {
    let text = with_raw_escapes(text);
    // In a vector, "nothing" and "more than one thing" are both plain to see.
    let wrapped = format!("[{text}\n]");
    let at_end = |what: &str| Fault {
        what: what.to_owned(),
        line: text.lines().count().max(1),
        column: text.lines().last().map_or(0, |line| line.chars().count()) + 1,
    };
    let (mut forms, rest) = edn::read(&wrapped).map_err(|error| {
        let what = match error.code {
            _ if error.ptr.is_none_or(|at| at > text.len()) => {
                return at_end("a bracket or a string is not closed");
            }
            Code::HashMapDuplicateKey | Code::SetDuplicateKey => "a key is given twice".into(),
            Code::UnexpectedEOF => "a key has no value".into(),
            Code::UnmatchedDelimiter(c) => format!("`{c}` closes nothing"),
            Code::InvalidEscape => "a string has an unknown escape".into(),
            Code::InvalidNumber | Code::InvalidRadix(_) => "a number is malformed".into(),
            _ => "this is not EDN".into(),
        };
        let line = error.line.unwrap_or(1);
        Fault { what, line, column: error.column.unwrap_or(2) - usize::from(line == 1) }
    })?;
    if is_too_deep(&forms) {
        return Err(at_end(&format!("it nests more than {MAX_DEPTH} deep")));
    }
    let Edn::Vector(forms) = &mut forms else { return Ok(None) };
    match (forms.pop().map(Edn::into_owned).as_mut(), forms.is_empty() && rest.is_empty()) {
        (None, true) => Ok(None),
        (Some(Edn::Map(map)), true) => Ok(Some(std::mem::take(map))),
        _ => Err(at_end("expected one map, in braces, and nothing else")),
    }
}

fn is_too_deep(value: &Edn) -> bool {
    let mut pending = vec![(value, 0)];
    while let Some((value, depth)) = pending.pop() {
        let below = |inner| (inner, depth + 1);
        match value {
            _ if depth > MAX_DEPTH => return true,
            Edn::Vector(items) | Edn::List(items) => pending.extend(items.iter().map(below)),
            Edn::Set(items) => pending.extend(items.iter().map(below)),
            Edn::Map(map) => pending.extend(map.keys().chain(map.values()).map(below)),
            Edn::Tagged(_, inner) => pending.push(below(inner)),
            _ => {}
        }
    }
    false
}

/// Clojure also writes `\f`, `\b` and `\uXXXX` in strings, which the reader does not know.
fn with_raw_escapes(text: &str) -> Cow<'_, str> {
    static PATTERNS: LazyLock<Result<(Regex, Regex), regex::Error>> = LazyLock::new(|| {
        let token = Regex::new(r#"(?s)"(?:[^"\\]|\\.)*"|;[^\n]*|\\."#)?;
        Ok((token, Regex::new(r"(?s)(?:\\u[[:xdigit:]]{4})+|\\.")?))
    });
    let needed = ["\\f", "\\b", "\\u"].iter().any(|escape| text.contains(escape));
    let Some(Ok((token, escape))) = needed.then(|| &*PATTERNS) else { return text.into() };
    let raw = |found: &Captures| match &found[0] {
        "\\f" => "\u{c}".to_owned(),
        "\\b" => "\u{8}".to_owned(),
        units if units.len() >= 6 => {
            let units = units.split("\\u").filter_map(|hex| u16::from_str_radix(hex, 16).ok());
            let text = String::from_utf16_lossy(&units.collect::<Vec<_>>());
            text.replace('\\', "\\\\").replace('"', "\\\"")
        }
        other => other.to_owned(),
    };
    token.replace_all(text, |found: &Captures| match &found[0] {
        string if string.starts_with('"') => escape.replace_all(string, raw).into_owned(),
        other => other.to_owned(),
    })
}
