//! The file's `inputs`.

use serde_json::Value;

use super::INVALID_TASK;
use super::json::{self, Object};
use crate::error::Result;

#[derive(Clone, Debug)]
pub struct Input {
    pub kind: InputKind,
    pub description: Option<String>,
    pub default: Option<String>,
    pub is_password: bool,
}

#[derive(Clone, Debug)]
pub enum InputKind {
    Prompt,
    /// Each option's value, and its label if it has one.
    Pick(Vec<(String, Option<String>)>),
    /// The name of a command that only an editor can run.
    Command(String),
}

impl Input {
    pub(super) fn read(id: &str, input: &Object) -> Result<Self> {
        let invalid = |why: &str| INVALID_TASK.error(format!("the input '{id}' {why}"));
        let kind = match json::string(input, "type") {
            Some("promptString") => InputKind::Prompt,
            Some("command") => {
                InputKind::Command(json::string(input, "command").unwrap_or_default().into())
            }
            Some("pickString") => {
                let options =
                    input.get("options").and_then(Value::as_array).filter(|list| !list.is_empty());
                let options =
                    options.ok_or_else(|| invalid("is a pickString with no `options`"))?;
                let options = options.iter().map(option).collect::<Option<_>>();
                InputKind::Pick(options.ok_or_else(|| invalid("has an option with no `value`"))?)
            }
            _ => return Err(invalid("needs a `type` of promptString, pickString or command")),
        };
        Ok(Self {
            kind,
            description: json::string(input, "description").map(str::to_owned),
            default: input.get("default").and_then(json::scalar),
            is_password: input.get("password") == Some(&Value::Bool(true)),
        })
    }
}

fn option(option: &Value) -> Option<(String, Option<String>)> {
    let value = json::scalar(option.get("value").unwrap_or(option))?;
    Some((value, option["label"].as_str().map(str::to_owned)))
}
