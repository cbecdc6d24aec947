//! The one error type. Each module declares the [`Code`]s that it can raise; only the fronts
//! know how an error is shown.

use std::fmt;
use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::text::shorten;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Messages quote what the caller sent, which can be of any size.
const MAX_MESSAGE_BYTES: usize = 2000;

/// Who is asking. A hint names a tool to one and a command to the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Front {
    #[default]
    Cli,
    Mcp,
}

/// The class of an error, which is also the CLI's exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Internal = 1,
    Invalid = 2,
    NotFound = 3,
    Conflict = 4,
    Refused = 5,
    Environment = 6,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code {
    pub name: &'static str,
    pub exit: Exit,
}

/// Declares a module's error codes as a table: `NAME = "wire_name", Class;`.
#[macro_export]
macro_rules! codes {
    ($($constant:ident = $name:literal, $exit:ident;)*) => {$(
        pub const $constant: $crate::error::Code =
            $crate::error::Code { name: $name, exit: $crate::error::Exit::$exit };
    )*};
}

codes! {
    INTERNAL = "internal_error", Internal;
    USAGE = "usage_error", Invalid;
    UNKNOWN_ARGUMENT = "unknown_argument", Invalid;
    MISSING_ARGUMENT = "missing_argument", Invalid;
    INVALID_ARGUMENT = "invalid_argument", Invalid;
    TOO_LARGE = "too_large", Invalid;
    NO_PROJECT = "no_project", Environment;
    IO = "io_error", Environment;
}

impl Code {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error(Box::new(Details {
            code: self,
            message: shorten(&message.into(), MAX_MESSAGE_BYTES).into_owned(),
            hints: None,
            fields: Map::new(),
        }))
    }
}

#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    code: Code,
    message: String,
    /// For MCP, then for the CLI.
    hints: Option<(String, String)>,
    fields: Map<String, Value>,
}

impl Error {
    /// `action` completes "Cannot ... PATH".
    pub fn io(action: &str, path: &Path, cause: impl fmt::Display) -> Self {
        IO.error(format!("Cannot {action} {}: {cause}", path.display()))
    }

    /// The next step, where it reads the same on both fronts.
    pub fn hint(self, hint: impl Into<String>) -> Self {
        let hint = hint.into();
        self.hints(hint.clone(), hint)
    }

    pub fn hints(mut self, mcp: impl Into<String>, cli: impl Into<String>) -> Self {
        self.0.hints = Some((mcp.into(), cli.into()));
        self
    }

    /// Adds a fact that a program can read from the error object.
    pub fn with(mut self, field: &str, value: impl Serialize) -> Self {
        self.0.fields.insert(field.to_owned(), json!(value));
        self
    }

    /// Puts the place in front of the message.
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        let message = format!("{place}: {}", self.0.message);
        self.0.message = shorten(&message, MAX_MESSAGE_BYTES).into_owned();
        self
    }

    pub fn code(&self) -> Code {
        self.0.code
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn field(&self, name: &str) -> Option<&Value> {
        self.0.fields.get(name)
    }

    pub fn hint_for(&self, front: Front) -> Option<&str> {
        self.0.hints.as_ref().map(|(mcp, cli)| match front {
            Front::Mcp => mcp.as_str(),
            Front::Cli => cli.as_str(),
        })
    }

    /// The message and the hint as one line, for a list of reasons.
    pub fn reason(&self, front: Front) -> String {
        match self.hint_for(front) {
            Some(hint) => format!("{}. {hint}", self.message().trim_end_matches('.')),
            None => self.message().to_owned(),
        }
    }

    pub fn to_json(&self, front: Front) -> Value {
        let mut object = Map::new();
        object.insert("code".into(), self.0.code.name.into());
        object.insert("message".into(), self.message().into());
        object.insert("exit_code".into(), (self.0.code.exit as u8).into());
        if let Some(hint) = self.hint_for(front) {
            object.insert("hint".into(), shorten(hint, MAX_MESSAGE_BYTES).into());
        }
        object.extend(self.0.fields.clone());
        json!({ "error": object })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}
