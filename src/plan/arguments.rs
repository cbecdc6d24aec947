//! What a caller may and must supply, and the check of what they did.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::MASK;
use crate::error::{INVALID_ARGUMENT, MISSING_ARGUMENT, Result, TOO_LARGE, UNKNOWN_ARGUMENT};
use crate::tasks_json::InputRule;
use crate::tasks_json::json::{self, Object};
use crate::text::{closest, shorten};

/// Below what Linux allows for one argument of a program.
const MAX_VALUE_BYTES: usize = 100 << 10;
const MAX_NAME_BYTES: usize = 60;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Input(String),
    /// `file`, `lineNumber`, `columnNumber` or `selectedText`.
    Editor(&'static str),
}

impl Source {
    pub fn id(&self) -> &str {
        match self {
            Self::Input(id) => id,
            Self::Editor(name) => name,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Argument {
    /// Its source's id, where every client accepts that as a property's name.
    pub name: String,
    pub source: Source,
    pub description: Option<String>,
    /// Each value, and its label if it has one. Empty for free text.
    pub choices: Vec<(String, Option<String>)>,
    pub default: Option<String>,
    pub is_required: bool,
    pub is_password: bool,
    pub rule: InputRule,
}

impl Argument {
    pub(super) fn of_editor(name: &'static str) -> Self {
        let description = match name {
            "file" => "A file's path, relative to the project",
            "lineNumber" => "A line in the file, from 1",
            "columnNumber" => "A column in the line, from 1",
            _ => "The text to work on",
        };
        Self {
            name: name.into(),
            source: Source::Editor(name),
            description: Some(description.into()),
            choices: Vec::new(),
            default: None,
            is_required: true,
            is_password: false,
            rule: InputRule::default(),
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self.source, Source::Editor("lineNumber" | "columnNumber"))
    }
}

/// One argument for each source.
pub(super) fn distinct(uses: impl IntoIterator<Item = Argument>) -> Vec<Argument> {
    let mut arguments: Vec<Argument> = Vec::new();
    for one in uses {
        match arguments.iter_mut().find(|known| known.source == one.source) {
            Some(known) => known.is_required |= one.is_required,
            None => arguments.push(one),
        }
    }
    arguments
}

/// Under names that differ.
pub(super) fn named(mut arguments: Vec<Argument>) -> Vec<Argument> {
    for index in 0..arguments.len() {
        let Source::Input(id) = &arguments[index].source else { continue };
        let portable = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
        let mut name = deunicode::deunicode(id).replace(|c| !portable(c), "_");
        name.truncate(MAX_NAME_BYTES);
        // Zed takes the first three for keywords, wherever they stand.
        let is_taken = |name: &str| {
            matches!(name, "if" | "then" | "else" | "")
                || arguments.iter().enumerate().any(|(place, other)| {
                    other.name == name
                        && (place < index || matches!(other.source, Source::Editor(_)))
                })
        };
        let numbered = (1..).map(|n| if n == 1 { name.clone() } else { format!("{name}_{n}") });
        arguments[index].name =
            numbered.into_iter().find(|name| !is_taken(name)).unwrap_or_default();
    }
    arguments
}

#[derive(Default)]
pub(super) struct Answers(HashMap<Source, String>);

impl Answers {
    /// Checks names and presence. A value is checked where it is used, by that task's rules.
    pub fn check(arguments: &[Argument], given: &Object) -> Result<Self> {
        let names = || arguments.iter().map(|argument| argument.name.as_str());
        let mut answers = HashMap::new();
        for (name, value) in given {
            let by_id = || arguments.iter().find(|argument| argument.source.id() == name);
            let Some(argument) =
                arguments.iter().find(|argument| argument.name == *name).or_else(by_id)
            else {
                let error =
                    UNKNOWN_ARGUMENT.error(format!("it has no argument `{}`", shorten(name, 100)));
                return Err(error.hint(match closest(name, names()) {
                    Some(guess) => format!("Did you mean `{guess}`?"),
                    None if arguments.is_empty() => "It takes none.".into(),
                    None => {
                        format!("Its arguments are: {}.", names().collect::<Vec<_>>().join(", "))
                    }
                }));
            };
            if !value.is_null() {
                answers.insert(argument.source.clone(), text_of(argument, value)?);
            }
        }
        let missing: Vec<_> = arguments
            .iter()
            .filter(|a| a.is_required && !answers.contains_key(&a.source))
            .collect();
        if missing.is_empty() { Ok(Self(answers)) } else { Err(missing_error(&missing)) }
    }

    pub fn get(&self, source: &Source) -> Option<&str> {
        self.0.get(source).map(String::as_str)
    }

    pub fn beyond_defaults(&self, arguments: &[Argument]) -> BTreeMap<String, String> {
        let given = |argument: &Argument| {
            let value = self
                .get(&argument.source)
                .filter(|value| Some(*value) != argument.default.as_deref())?;
            Some((
                argument.name.clone(),
                if argument.is_password { MASK } else { value }.to_owned(),
            ))
        };
        arguments.iter().filter_map(given).collect()
    }
}

fn text_of(argument: &Argument, value: &Value) -> Result<String> {
    let invalid =
        |why: &str| INVALID_ARGUMENT.error(format!("the argument `{}` {why}", argument.name));
    let text = json::scalar(value).ok_or_else(|| invalid("must be a string"))?;
    if text.len() > MAX_VALUE_BYTES {
        let limit = MAX_VALUE_BYTES >> 10;
        return Err(TOO_LARGE
            .error(format!("the argument `{}` is over the limit of {limit} KiB", argument.name)));
    }
    if text.contains('\0') {
        return Err(invalid("holds a NUL character, which no program can be given"));
    }
    if argument.is_number() && text.parse::<u32>().is_err() {
        return Err(invalid("must be a whole number"));
    }
    Ok(text)
}

pub(super) fn missing_error(missing: &[&Argument]) -> crate::error::Error {
    let list = |each: &dyn Fn(&Argument, String) -> String, separator| {
        let choices = |a: &Argument| {
            a.choices.iter().map(|(value, _)| value.as_str()).collect::<Vec<_>>().join("|")
        };
        missing
            .iter()
            .map(|argument| each(argument, choices(argument)))
            .collect::<Vec<_>>()
            .join(separator)
    };
    let named = list(
        &|a, choices| {
            if choices.is_empty() {
                format!("`{}`", a.name)
            } else {
                format!("`{}` ({choices})", a.name)
            }
        },
        ", ",
    );
    let flags = list(
        &|a, _| {
            if a.source == Source::Editor("file") {
                "--file PATH".into()
            } else {
                format!("--input {}=VALUE", a.name)
            }
        },
        " ",
    );
    MISSING_ARGUMENT
        .error(format!("it needs {named}"))
        .hints("Call it again with that.", format!("Add {flags}."))
}
