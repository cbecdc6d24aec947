//! Tasks whose type one of VS Code's extensions provides.

mod table;

use std::path::Path;

use serde_json::Value;
use table::PROVIDERS;

use super::json::{self, Object};
use super::{
    Command, CommandOptions, INVALID_TASK, Kind, Os, Provided, Scope, UNSUPPORTED_TYPE, Word,
    read_env,
};
use crate::error::{Error, Result};

#[derive(Debug)]
pub struct Provider {
    type_name: &'static str,
    /// What the label of a task without one starts with. Its `identity` follows.
    prefix: &'static str,
    /// The fields that tell one of its tasks from another.
    identity: &'static [&'static str],
    /// The matcher that a task has unless it names its own, and whether it runs in the background.
    implied: fn(&Provided) -> (Option<&'static str>, bool),
    command: fn(&Provided, &Scope) -> Result<Command>,
    /// The fields of the task that a label names without its being in the file, given the label
    /// less the prefix.
    detect: fn(&str, &Path) -> Option<Value>,
}

pub fn find(type_name: &str) -> Option<&'static Provider> {
    PROVIDERS.iter().find(|provider| provider.type_name == type_name)
}

/// The task that an extension would offer under `label`, written as it would be in the file.
pub fn detect(label: &str, folder: &Path) -> Option<Object> {
    PROVIDERS.iter().find_map(|provider| {
        let Value::Object(mut task) =
            (provider.detect)(label.strip_prefix(provider.prefix)?, folder)?
        else {
            return None;
        };
        task.insert("type".into(), provider.type_name.into());
        Some(task)
    })
}

pub fn unsupported(type_name: &str) -> Error {
    UNSUPPORTED_TYPE.error(format!("its type '{type_name}' needs an editor extension")).hint(
        "Write it as a \"shell\" or \"process\" task with the command that the extension runs.",
    )
}

/// So that a task of an unknown type can be listed.
pub fn label_of_unknown(type_name: &str, task: &Object) -> String {
    match ["task", "command", "script"].into_iter().find_map(|key| json::string(task, key)) {
        Some(name) => format!("{type_name}: {name}"),
        None => type_name.to_owned(),
    }
}

impl Provider {
    pub fn customized(&'static self, task: &Object, os: Os, options: CommandOptions) -> Provided {
        let mut fields = task.clone();
        // Swift's extension calls the block `macos`.
        let blocks = [Some(os.key()), (os == Os::MacOs).then_some("macos")];
        for block in blocks.into_iter().flatten().filter_map(|key| task.get(key)?.as_object()) {
            fields.extend(block.clone());
        }
        let older_name = fields.get("subcommand").cloned();
        match self.type_name {
            "typescript" => _ = fields.entry("option").or_insert("build".into()),
            "cargo" => _ = fields.entry("command").or_insert(older_name.into()),
            _ => {}
        }
        Provided { provider: self, fields, options }
    }
}

impl Provided {
    pub(super) fn label(&self) -> String {
        let part = |key: &&str| {
            Some(json::strings(self.fields.get(*key)?).join(" ")).filter(|text| !text.is_empty())
        };
        let parts: Vec<_> = self.provider.identity.iter().filter_map(part).collect();
        let separator = if self.provider.identity.contains(&"args") { " " } else { " - " };
        format!("{}{}", self.provider.prefix, parts.join(separator).trim_end_matches('/'))
    }

    pub(super) fn implied(&self) -> (Option<&'static str>, bool) {
        (self.provider.implied)(self)
    }

    pub(super) fn command(&self, scope: &Scope) -> Result<Command> {
        let mut command = (self.provider.command)(self, scope)?;
        if !matches!(self.provider.type_name, "npm" | "typescript" | "gulp" | "grunt") {
            let cwd = json::string(&self.fields, "cwd").map(str::to_owned);
            let env = self.fields.get("env").and_then(read_env);
            command.options =
                CommandOptions { cwd, env, ..CommandOptions::default() }.over(&command.options);
        }
        command.options = self.options.clone().over(&command.options);
        Ok(command)
    }

    fn field(&self, key: &str) -> &str {
        json::string(&self.fields, key).unwrap_or_default()
    }

    fn required(&self, key: &str) -> Result<&str> {
        let missing = || {
            INVALID_TASK.error(format!("a task of type {} needs `{key}`", self.provider.type_name))
        };
        Some(self.field(key)).filter(|text| !text.is_empty()).ok_or_else(missing)
    }

    fn args_after(&self, first: impl IntoIterator<Item = Word>) -> Vec<Word> {
        let args = self.fields.get("args").map(json::one_or_many).unwrap_or_default();
        first.into_iter().chain(args.iter().filter_map(Word::read)).collect()
    }

    fn subcommand_of(&self, program: &str) -> Result<Command> {
        Ok(process(program, self.args_after([self.required("command")?.into()])))
    }
}

fn process(program: impl Into<Word>, args: Vec<Word>) -> Command {
    let options = CommandOptions::default();
    Command {
        kind: Kind::Process,
        program: program.into(),
        args,
        options,
        makes_output_folder: false,
    }
}
