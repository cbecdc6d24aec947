//! A task as its author defined it, for one operating system, with its variables unexpanded.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::json::{self, Object};
use super::providers::Provider;
use super::{Matcher, McpOptions, Scope};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Os {
    Linux,
    MacOs,
    Windows,
}

impl Os {
    pub fn current() -> Self {
        match std::env::consts::OS {
            "windows" => Self::Windows,
            "macos" => Self::MacOs,
            _ => Self::Linux,
        }
    }

    /// Its name in tasks.json and in settings.
    pub fn key(self) -> &'static str {
        match self {
            Self::Linux => "linux",
            Self::MacOs => "osx",
            Self::Windows => "windows",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Definition {
    /// As `dependsOn` names it.
    pub label: String,
    /// The label, with its folder's name where another folder has the same label.
    pub title: String,
    pub line: usize,
    /// Its place in its file's list, from 1. A detected task has 0, and one
    /// from a system's own list a place past the end.
    pub position: usize,
    /// How many tasks before it have the same label.
    pub namesakes: usize,
    pub scope: Arc<Scope>,
    pub detail: Option<String>,
    /// What it runs, or why it cannot.
    pub action: Result<Action>,
    pub depends_on: Vec<Reference>,
    pub in_sequence: bool,
    pub is_background: bool,
    pub matchers: Vec<Matcher>,
    pub instance_limit: usize,
    pub is_default_build: bool,
    pub mcp: McpOptions,
    /// The name that `options.mcp.tool` gives it, or why it has none. `None` without `options.mcp`.
    pub tool: Option<Result<String>>,
    /// What is odd about it but doesn't stop it.
    pub warnings: Vec<String>,
    /// The task as written.
    pub written: Object,
    /// Set on a definition that is kept from before its file broke.
    pub outdated: Option<Error>,
}

impl Definition {
    pub fn tool_name(&self) -> Option<&str> {
        self.tool.as_ref()?.as_deref().ok()
    }

    /// What its logs are named after.
    pub fn log_name(&self) -> String {
        self.tool_name().map_or_else(|| super::tool_name_for(&self.title, |_| false), str::to_owned)
    }

    /// What it would run now, or `None` if it only has dependencies.
    pub fn command(&self) -> Result<Option<std::borrow::Cow<'_, Command>>> {
        use std::borrow::Cow;
        match self.action.as_ref().map_err(Error::clone)? {
            Action::OnlyDependencies => Ok(None),
            Action::Run(command) => Ok(Some(Cow::Borrowed(command))),
            Action::Provided(provided) => {
                provided.command(&self.scope).map(|c| Some(Cow::Owned(c)))
            }
        }
    }

    /// For the front of a message.
    pub fn place(&self) -> impl fmt::Display {
        format!(
            "Task '{}' ({}, line {})",
            crate::text::shorten(&self.title, 100),
            self.scope.file,
            self.line
        )
    }
}

#[derive(Clone, Debug)]
pub enum Action {
    OnlyDependencies,
    Run(Command),
    /// Settled when it is planned, since it depends on files such as a lockfile.
    Provided(Provided),
}

#[derive(Clone, Debug)]
pub struct Provided {
    pub(super) provider: &'static Provider,
    pub(super) fields: Object,
    pub(super) options: CommandOptions,
}

#[derive(Clone, Debug)]
pub enum Reference {
    Label(String),
    /// Such as `{"type": "npm", "script": "build"}`.
    Fields(Object),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Shell,
    Process,
}

#[derive(Clone, Debug)]
pub struct Command {
    pub kind: Kind,
    pub program: Word,
    pub args: Vec<Word>,
    pub options: CommandOptions,
    /// Whether the folder of the file after `-o` is made first.
    pub makes_output_folder: bool,
}

impl Command {
    /// On one line for people to read, with its variables unexpanded.
    pub fn as_written(&self) -> String {
        let mut line = self.program.text.clone();
        for Word { text, .. } in &self.args {
            let quote = if text.contains(' ') { "'" } else { "" };
            line.extend([" ", quote, text, quote]);
        }
        line
    }
}

#[derive(Clone, Debug)]
pub struct Word {
    pub text: String,
    /// `None` quotes it only if it has a space.
    pub quoting: Option<Quoting>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    Escape,
    Strong,
    Weak,
}

impl Word {
    /// `None` for what VS Code drops, such as a number.
    pub(super) fn read(value: &Value) -> Option<Self> {
        let joined = |value: &Value| match value {
            Value::String(text) => Some(text.clone()),
            Value::Array(parts) => {
                Some(parts.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?.join(" "))
            }
            _ => None,
        };
        let Value::Object(object) = value else { return joined(value).map(Self::from) };
        let quoting = match json::string(object, "quoting").map(str::to_ascii_lowercase).as_deref()
        {
            Some("escape") => Quoting::Escape,
            Some("weak") => Quoting::Weak,
            _ => Quoting::Strong,
        };
        Some(Self {
            text: joined(object.get("value")?).filter(|text| !text.is_empty())?,
            quoting: Some(quoting),
        })
    }
}

impl<T: Into<String>> From<T> for Word {
    fn from(text: T) -> Self {
        Self { text: text.into(), quoting: None }
    }
}

/// `None` removes the variable.
pub type Env = Vec<(String, Option<String>)>;

pub fn read_env(value: &Value) -> Option<Env> {
    Some(
        value
            .as_object()?
            .iter()
            .map(|(name, value)| (name.clone(), json::joined(value)))
            .collect(),
    )
}

#[derive(Clone, Debug, Default)]
pub struct CommandOptions {
    pub cwd: Option<String>,
    /// Later entries win.
    pub env: Option<Env>,
    pub shell_executable: Option<String>,
    pub shell_args: Option<Vec<String>>,
    /// `options.shell.quoting`.
    pub shell_quoting: Option<Object>,
}

impl CommandOptions {
    pub(super) fn read(owner: &Object) -> Self {
        let Some(options) = owner.get("options") else { return Self::default() };
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let shell = &options["shell"];
        Self {
            cwd: text(&options["cwd"]),
            env: read_env(&options["env"]),
            shell_executable: text(&shell["executable"]).filter(|name| !name.is_empty()),
            shell_args: shell.get("args").map(json::strings),
            shell_quoting: shell["quoting"].as_object().cloned(),
        }
    }

    /// With `defaults` for what is unset. An `env` that is set hides the other whole.
    pub(super) fn or(self, defaults: &Self) -> Self {
        Self {
            cwd: self.cwd.or_else(|| defaults.cwd.clone()),
            env: self.env.or_else(|| defaults.env.clone()),
            shell_executable: self.shell_executable.or_else(|| defaults.shell_executable.clone()),
            shell_args: self.shell_args.or_else(|| defaults.shell_args.clone()),
            shell_quoting: self.shell_quoting.or_else(|| defaults.shell_quoting.clone()),
        }
    }

    /// Like [`Self::or`], but the two `env`s are merged.
    pub(super) fn over(mut self, base: &Self) -> Self {
        if let (Some(own), Some(below)) = (&mut self.env, &base.env) {
            own.splice(0..0, below.iter().cloned());
        }
        self.or(base)
    }
}
