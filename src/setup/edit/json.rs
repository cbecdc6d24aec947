//! Adds to JSON with comments by splicing text in, in the manner of the text around it. The
//! parser's own editing tree would spread a one-line task over many, and drop blank lines.

use std::ops::Range;

use jsonc_parser::ast::{self, Value as Node};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, Scanner, ScannerOptions};
use serde_json::Value;

use crate::error::{Code, INTERNAL, Result};
use crate::tasks_json::json::{self, Object};

const LINE_ENDS: [char; 2] = ['\r', '\n'];

/// `text` with the changes that `change` makes to its outer object. `name` is the file as messages
/// call it, and `code` is for a file that cannot be understood.
pub fn edit(
    text: &str,
    name: &str,
    code: Code,
    change: impl FnOnce(&mut Editor, &ast::Object) -> Result<()>,
) -> Result<String> {
    json::parse(text, name, &json::json5(), code)?;
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let tree = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &json::json5());
    let Some(Node::Object(root)) = tree.ok().and_then(|tree| tree.value) else {
        let end_of_comments = if text.is_empty() || text.ends_with('\n') { "" } else { newline };
        return edit(&format!("{text}{end_of_comments}{{}}{newline}"), name, code, change);
    };
    let unit = root.properties.iter().find_map(|first| indent_of_first(text, first.start()));
    let unit = unit.filter(|unit| !unit.is_empty()).unwrap_or("  ");
    let mut editor =
        Editor { text, name, code, newline, unit, root_start: root.start(), splices: Vec::new() };
    change(&mut editor, &root)?;
    let edited = editor.finish();
    json::parse(&edited, name, &json::json5(), INTERNAL)
        .map_err(|error| error.at("The edit would have broken the file, so it was not made"))?;
    Ok(edited)
}

/// `object` as the whole of a new file.
pub fn new_file(object: &Object) -> Result<String> {
    edit("", "", INTERNAL, |editor, root| editor.merge(root, object))
}

/// The patch that puts `inner` at `path`.
pub fn nested(path: &[&str], inner: Object) -> Object {
    path.iter().rfold(inner, |inner, key| Object::from_iter([((*key).into(), inner.into())]))
}

/// Of two properties with one name, readers take the last.
pub fn property<'a>(object: &'a ast::Object<'a>, key: &str) -> Option<&'a Node<'a>> {
    let found = object.properties.iter().rfind(|property| property.name.as_str() == key);
    found.map(|property| &property.value)
}

/// Each object or list may be added to once.
pub struct Editor<'a> {
    text: &'a str,
    name: &'a str,
    code: Code,
    newline: &'static str,
    /// One level of indentation.
    unit: &'a str,
    root_start: usize,
    splices: Vec<(Range<usize>, String)>,
}

type Member<'a> = (Option<&'a str>, &'a Value);

impl Editor<'_> {
    /// Sets all that `patch` holds, at any depth, and leaves the rest of `object`.
    pub fn merge(&mut self, object: &ast::Object, patch: &Object) -> Result<()> {
        let mut missing = Vec::new();
        for (key, value) in patch {
            match (property(object, key), value) {
                (None, _) => missing.push((Some(key.as_str()), value)),
                (Some(Node::Object(inner)), Value::Object(patch)) => self.merge(inner, patch)?,
                (Some(Node::Array(list)), Value::Array(items)) if !items.is_empty() => {
                    list.elements.iter().zip(items).for_each(|(old, new)| self.replace(old, new));
                    self.extend(list, items.get(list.elements.len()..).unwrap_or_default());
                    self.remove_after_first(
                        list.elements.get(items.len() - 1..).unwrap_or_default(),
                    );
                }
                (Some(node), Value::Object(_)) if node.as_null_keyword().is_none() => {
                    let line = self.text[..node.start()].matches('\n').count() + 1;
                    let cause = format!("{}, line {line}: `{key}` must be an object", self.name);
                    return Err(self.code.error(cause));
                }
                (Some(node), _) => self.replace(node, value),
            }
        }
        let present = object.properties.iter().map(|property| property.start()..property.end());
        self.append(object.start()..object.end(), present, &missing);
        Ok(())
    }

    pub fn extend(&mut self, list: &ast::Array, items: &[Value]) {
        let present = list.elements.iter().map(|element| element.start()..element.end());
        let added: Vec<_> = items.iter().map(|item| (None, item)).collect();
        self.append(list.start()..list.end(), present, &added);
    }

    pub fn replace(&mut self, node: &Node, value: &Value) {
        if Value::from(node.clone()) != *value {
            let written = self.render(value, Some(indent_at(self.text, node.start())));
            self.splices.push((node.start()..node.end(), written));
        }
    }

    /// The comments between them stay.
    fn remove_after_first(&mut self, elements: &[Node]) {
        for (before, node) in elements.iter().zip(elements.iter().skip(1)) {
            let gap = &self.text[before.end()..node.start()];
            let comma = comma_in(gap).filter(|_| gap.trim() != ",").map(|at| before.end() + at);
            let start = if comma.is_some() { node.start() } else { before.end() };
            self.splices.extend(comma.map(|at| (at..at + 1, String::new())));
            self.splices.push((start..node.end(), String::new()));
        }
    }

    fn append(
        &mut self,
        container: Range<usize>,
        present: impl DoubleEndedIterator<Item = Range<usize>> + Clone,
        added: &[Member],
    ) {
        if added.is_empty() {
            return;
        }
        let (text, close) = (self.text, container.end - 1);
        let last_end = present.clone().next_back().map(|last| last.end);
        // What follows the last member, such as a comment on it, stays with that member.
        let content_end = text[..close].trim_end().len();
        let line_end = text[content_end..close].find(LINE_ENDS).map(|at| content_end + at);

        if let (Some(end), None) = (last_end, line_end) {
            return self.insert(end, format!(", {}", self.members(added, None)));
        }
        let outer = indent_at(text, container.start);
        let indent = present.rev().find_map(|member| indent_of_first(text, member.start));
        let indent = indent.map_or_else(|| format!("{outer}{}", self.unit), str::to_owned);
        let mut lines = format!("{}{indent}{}", self.newline, self.members(added, Some(&indent)));
        match last_end {
            Some(end) if comma_in(&text[end..close]).is_some() => lines.push(','),
            Some(end) => self.insert(end, ",".into()),
            None => {}
        }
        match (line_end, added) {
            (Some(at), _) => self.insert(at, lines),
            (None, [(Some(_), only)]) if is_small(only) && container.start != self.root_start => {
                self.insert(content_end, format!(" {} ", self.members(added, None)));
            }
            (None, _) => self.insert(content_end, format!("{lines}{}{outer}", self.newline)),
        }
    }

    fn insert(&mut self, at: usize, text: String) {
        self.splices.push((at..at, text));
    }

    /// With an `indent`, each on a line of its own.
    fn members(&self, members: &[Member], indent: Option<&str>) -> String {
        let written = members.iter().map(|(key, value)| {
            let key = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
            key + &self.render(value, indent)
        });
        let separator = indent.map_or(", ".into(), |indent| format!(",{}{indent}", self.newline));
        written.collect::<Vec<_>>().join(&separator)
    }

    /// Without an `indent`, on one line.
    fn render(&self, value: &Value, indent: Option<&str>) -> String {
        let (open, close, members): (_, _, Vec<Member>) = match value {
            Value::Array(items) => ("[", "]", items.iter().map(|item| (None, item)).collect()),
            Value::Object(object) if !object.is_empty() => {
                ("{ ", " }", object.iter().map(|(key, item)| (Some(key.as_str()), item)).collect())
            }
            _ => return value.to_string(),
        };
        let Some(outer) = indent.filter(|_| !is_small(value)) else {
            return format!("{open}{}{close}", self.members(&members, None));
        };
        let (inner, newline) = (format!("{outer}{}", self.unit), self.newline);
        let members = self.members(&members, Some(&inner));
        format!("{}{newline}{inner}{members}{newline}{outer}{}", open.trim(), close.trim())
    }

    fn finish(mut self) -> String {
        self.splices.sort_by_key(|(range, _)| range.start);
        let (mut edited, mut copied) = (String::with_capacity(self.text.len()), 0);
        for (range, text) in &self.splices {
            edited += &self.text[copied..range.start];
            edited += text;
            copied = range.end;
        }
        edited + &self.text[copied..]
    }
}

/// Whether it reads best on one line, as `["serve"]` and `{ "mcp": { "tool": "build" } }` do.
fn is_small(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.iter().any(Value::is_object),
        Value::Object(object) => object.len() <= 1 && object.values().all(is_small),
        _ => true,
    }
}

/// The indentation of the line that holds `at`.
fn indent_at(text: &str, at: usize) -> &str {
    let line = text[..at].rsplit(LINE_ENDS).next().unwrap_or_default();
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The indentation before `at`, if nothing else precedes it on its line.
fn indent_of_first(text: &str, at: usize) -> Option<&str> {
    let before = text[..at].trim_end_matches([' ', '\t']);
    before.ends_with(LINE_ENDS).then(|| &text[before.len()..at])
}

/// `gap` holds only comments, space and perhaps a comma.
fn comma_in(gap: &str) -> Option<usize> {
    let mut scanner = Scanner::new(gap, &ScannerOptions::default());
    while scanner.scan().ok()?? != Token::Comma {}
    Some(scanner.token_start())
}
