//! `problemMatcher`, checked and with its defaults filled in. Compiles no pattern.

use serde::Serialize;
use serde_json::Value;

use super::json::{self, Object};
use super::named_matchers;

#[derive(Clone, Debug, Default)]
pub struct Matcher {
    /// For adjacent lines, in order.
    pub patterns: Vec<LinePattern>,
    /// Whether the last pattern may match line after line.
    pub loops: bool,
    /// How many other lines may stand before the last one. Only named matchers have any.
    pub gap: usize,
    /// For a line that gives none.
    pub severity: Severity,
    pub location: FileLocation,
    pub background: Option<Background>,
}

#[derive(Clone, Debug)]
pub struct LinePattern {
    /// In JavaScript's dialect.
    pub regexp: String,
    pub groups: Groups,
}

/// Which capture group holds what.
#[derive(Clone, Copy, Debug, Default)]
pub struct Groups {
    pub file: Option<usize>,
    /// `line`, `line,column` or `line,column,endLine,endColumn`.
    pub location: Option<usize>,
    pub line: Option<usize>,
    pub column: Option<usize>,
    pub severity: Option<usize>,
    pub code: Option<usize>,
    pub message: Option<usize>,
    /// The problem is with the whole file, so it needs no line.
    pub whole_file: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    #[default]
    Error,
    Warning,
    Info,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Info => "info",
        }
    }

    pub fn parse(word: &str) -> Option<Self> {
        match (word, word.to_ascii_lowercase().as_str()) {
            ("E", _) | (_, "error") => Some(Self::Error),
            ("W", _) | (_, "warning" | "warn") => Some(Self::Warning),
            ("I", _) | (_, "info" | "note" | "hint") => Some(Self::Info),
            _ => None,
        }
    }
}

/// How a printed path becomes a file. Folders may hold variables until they are planned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileLocation {
    Absolute,
    Relative(String),
    /// Relative if that file exists.
    AutoDetect(String),
    Search {
        include: Vec<String>,
        exclude: Vec<String>,
    },
    /// As compilers print paths: absolute, or from the task's folder or one above it.
    NearTask,
}

const WORKSPACE: &str = "${workspaceFolder}";

impl Default for FileLocation {
    fn default() -> Self {
        Self::Relative(WORKSPACE.into())
    }
}

#[derive(Clone, Debug)]
pub struct Background {
    pub active_on_start: bool,
    pub begins: String,
    pub ends: String,
}

impl Matcher {
    pub fn regexps(&self) -> impl Iterator<Item = &String> {
        let signals =
            self.background.iter().flat_map(|background| [&background.begins, &background.ends]);
        self.patterns.iter().map(|pattern| &pattern.regexp).chain(signals)
    }

    /// One that cannot be used is left out with a warning: the task still runs.
    pub(super) fn read_all(value: &Value, warnings: &mut Vec<String>) -> Vec<Self> {
        let read = |one| {
            Self::read(one)
                .map_err(|why| warnings.push(format!("a problem matcher is skipped: {why}")))
                .ok()
        };
        json::one_or_many(value).iter().filter_map(read).collect()
    }

    fn read(value: &Value) -> Result<Self, String> {
        let named =
            |name: &str| named_matchers::find(name).ok_or_else(|| format!("{name} is not known"));
        let object = match value {
            Value::String(name) => return named(name),
            Value::Object(object) => object,
            other => return Err(format!("{other} is neither a name nor an object")),
        };
        let background = Background::read(object);
        let mut matcher = match json::string(object, "base").map(named) {
            // Without its ready signal, whatever depends on the task would wait for ever.
            Some(Err(_)) if background.is_some() => Self::default(),
            Some(base) => base?,
            None => Self::default(),
        };
        match object.get("pattern") {
            Some(Value::String(name)) => {
                let source = named_matchers::find_pattern(name).map_or_else(|| named(name), Ok)?;
                (matcher.patterns, matcher.loops, matcher.gap) =
                    (source.patterns, source.loops, source.gap);
            }
            Some(patterns) => {
                let patterns = json::one_or_many(patterns);
                matcher.patterns = patterns
                    .iter()
                    .map(LinePattern::read)
                    .collect::<Option<_>>()
                    .unwrap_or_default();
                matcher.gap = 0;
                matcher.loops =
                    patterns.len() > 1 && patterns.last().is_some_and(|last| last["loop"] == true);
                if let ([only], false) = (&mut matcher.patterns[..], object["pattern"].is_array()) {
                    only.groups.fill_defaults();
                }
            }
            None => {}
        }
        matcher.severity =
            json::string(object, "severity").and_then(Severity::parse).unwrap_or(matcher.severity);
        matcher.location =
            object.get("fileLocation").and_then(FileLocation::read).unwrap_or(matcher.location);
        matcher.background = background.or(matcher.background);
        if matcher.patterns.is_empty() && matcher.background.is_none() {
            return Err("it has no `pattern` with a `regexp`".into());
        }
        Ok(matcher)
    }
}

impl LinePattern {
    fn read(pattern: &Value) -> Option<Self> {
        let group = |key: &str| pattern[key].as_u64().and_then(|index| index.try_into().ok());
        let whole_file =
            pattern["kind"].as_str().is_some_and(|kind| kind.eq_ignore_ascii_case("file"));
        let groups = Groups {
            file: group("file"),
            location: group("location").filter(|_| !whole_file),
            line: group("line").filter(|_| !whole_file),
            column: group("column"),
            severity: group("severity"),
            code: group("code"),
            message: group("message"),
            whole_file,
        };
        Some(Self { regexp: pattern["regexp"].as_str()?.to_owned(), groups })
    }
}

impl Groups {
    fn fill_defaults(&mut self) {
        self.file.get_or_insert(1);
        self.message.get_or_insert(0);
        if self.location.is_none() && !self.whole_file {
            self.line.get_or_insert(2);
            self.column.get_or_insert(3);
        }
    }
}

impl FileLocation {
    fn read(value: &Value) -> Option<Self> {
        let parts = json::one_or_many(value);
        let detail = parts.get(1).unwrap_or(&Value::Null);
        let folder = || detail.as_str().unwrap_or(WORKSPACE).to_owned();
        Some(match parts.first()?.as_str()?.to_ascii_lowercase().as_str() {
            "absolute" => Self::Absolute,
            "relative" => Self::Relative(folder()),
            "autodetect" => Self::AutoDetect(folder()),
            "search" => Self::Search {
                include: detail
                    .get("include")
                    .map_or_else(|| vec![WORKSPACE.into()], json::strings),
                exclude: json::strings(&detail["exclude"]),
            },
            _ => return None,
        })
    }
}

impl Background {
    fn read(matcher: &Object) -> Option<Self> {
        let regexp =
            |value: &Value| Some(value.get("regexp").unwrap_or(value).as_str()?.to_owned());
        let Some(block) = matcher.get("background").or(matcher.get("watching")) else {
            let begins = regexp(matcher.get("watchedTaskBeginsRegExp")?)?;
            return Some(Self {
                active_on_start: false,
                begins,
                ends: regexp(matcher.get("watchedTaskEndsRegExp")?)?,
            });
        };
        Some(Self {
            active_on_start: block["activeOnStart"] == true,
            begins: regexp(&block["beginsPattern"])?,
            ends: regexp(&block["endsPattern"])?,
        })
    }
}
