//! `.mcp-tasks.edn`, and the reading of EDN that the task files share with it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use clojure_reader::edn::{self, Edn};
use clojure_reader::error::Code;
use regex::{Captures, Regex};

use super::read_text;
use crate::error::{Error, Result};

crate::codes! {
    INVALID_CONFIG = "invalid_config", Environment;
}

pub const FILE: &str = ".mcp-tasks.edn";
const MAX_BYTES: u64 = 1 << 20;
/// Writing a value out again recurses.
const MAX_DEPTH: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    /// `None` leaves it to whether the tasks folder is a repository.
    pub use_git: Option<bool>,
    /// `None` follows git mode.
    pub git_sync: Option<bool>,
    pub git_push: bool,
    pub git_timeout: Duration,
    pub branches: bool,
    pub worktrees: bool,
    pub prefix_worktrees: bool,
    pub tasks_dir: Option<String>,
    pub base_branch: Option<String>,
    /// `None` is all of them.
    pub title_words: Option<usize>,
    pub lock_timeout: Duration,
    pub lock_poll: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            use_git: None,
            git_sync: None,
            git_push: false,
            git_timeout: Duration::from_secs(10),
            branches: false,
            worktrees: false,
            prefix_worktrees: true,
            tasks_dir: None,
            base_branch: None,
            title_words: None,
            lock_timeout: Duration::from_secs(30),
            lock_poll: Duration::from_millis(100),
        }
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_text(path, MAX_BYTES)?.unwrap_or_default();
        Self::parse(&text).map_err(|error| error.hint(format!("Correct {}.", path.display())))
    }

    fn parse(text: &str) -> Result<Self> {
        let map = read_map(text).map_err(|Fault { what, line, column }| {
            let place = format!("line {line}, column {column}");
            INVALID_CONFIG.error(format!("Malformed EDN in {FILE}: {what} at {place}"))
        })?;
        let mut config = Self::default();
        for (key, value) in &map.unwrap_or_default() {
            let Edn::Key(key) = key else { continue };
            let entry = Entry { key, value };
            match key.as_ref() {
                "use-git?" => config.use_git = Some(entry.boolean()?),
                "enable-git-sync?" => config.git_sync = Some(entry.boolean()?),
                "git-push?" => config.git_push = entry.boolean()?,
                "git-timeout-ms" => config.git_timeout = entry.milliseconds()?,
                "branch-management?" => config.branches = entry.boolean()?,
                "worktree-management?" => config.worktrees = entry.boolean()?,
                "worktree-prefix" => config.prefix_worktrees = entry.prefix()?,
                "tasks-dir" => config.tasks_dir = Some(entry.text()?),
                "base-branch" => config.base_branch = Some(entry.text()?),
                "branch-title-words" if *value == Edn::Nil => config.title_words = None,
                "branch-title-words" => config.title_words = Some(entry.positive()? as usize),
                "lock-timeout-ms" => config.lock_timeout = entry.milliseconds()?,
                "lock-poll-interval-ms" => config.lock_poll = entry.milliseconds()?,
                _ => {}
            }
        }
        config.branches |= config.worktrees;
        Ok(config)
    }
}

struct Entry<'a> {
    key: &'a str,
    value: &'a Edn<'a>,
}

impl Entry<'_> {
    fn must_be(&self, what: &str) -> Error {
        let Self { key, value } = self;
        INVALID_CONFIG.error(format!("Invalid config: :{key} must be {what}, not {value}"))
    }

    fn boolean(&self) -> Result<bool> {
        let Edn::Bool(value) = self.value else { return Err(self.must_be("a boolean")) };
        Ok(*value)
    }

    fn text(&self) -> Result<String> {
        match self.value {
            Edn::Str(text) if !text.trim().is_empty() => Ok(text.to_string()),
            _ => Err(self.must_be("a string that is not empty")),
        }
    }

    fn positive(&self) -> Result<u64> {
        match self.value {
            Edn::Int(number @ 1..) => Ok(*number as u64),
            _ => Err(self.must_be("a positive integer")),
        }
    }

    fn milliseconds(&self) -> Result<Duration> {
        self.positive().map(Duration::from_millis)
    }

    fn prefix(&self) -> Result<bool> {
        match self.value {
            Edn::Key(word) if word == "project-name" => Ok(true),
            Edn::Key(word) if word == "none" => Ok(false),
            _ => Err(self.must_be(":project-name or :none")),
        }
    }
}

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
