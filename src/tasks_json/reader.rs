//! One entry of `tasks` to a [`Definition`], by VS Code's rules of inheritance.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::json::{self, Object};
use super::{
    Action, Command, CommandOptions, Definition, INVALID_TASK, Kind, Matcher, McpOptions, Os,
    Provided, Reference, Scope, Word, exposure, providers,
};
use crate::error::Result;

/// An object together with its block for the current system.
#[derive(Clone, Copy)]
struct Layered<'a> {
    base: &'a Object,
    system: Option<&'a Object>,
}

impl<'a> Layered<'a> {
    fn new(base: &'a Object, os: Os) -> Self {
        Self { base, system: base.get(os.key()).and_then(Value::as_object) }
    }

    fn get(self, key: &str) -> Option<&'a Value> {
        [self.system, Some(self.base)]
            .into_iter()
            .flatten()
            .find_map(|layer| layer.get(key).filter(|v| !v.is_null()))
    }

    fn options(self) -> CommandOptions {
        let base = CommandOptions::read(self.base);
        match self.system {
            Some(system) => CommandOptions::read(system).over(&base),
            None => base,
        }
    }

    /// `options.mcp`, key by key: a timeout for one system must not take a `doneCheck` away.
    fn exposure(self) -> Option<Cow<'a, Value>> {
        let of = |layer: &'a Object| layer.get("options")?.get("mcp");
        match (of(self.base), self.system.and_then(of)) {
            (Some(Value::Object(base)), Some(Value::Object(system))) => {
                Some(Cow::Owned(base.clone().into_iter().chain(system.clone()).collect()))
            }
            (base, system) => system.or(base).map(Cow::Borrowed),
        }
    }

    fn type_name(self) -> Option<&'a str> {
        let legacy = || self.get("isShellCommand").filter(|shell| *shell != false).map(|_| "shell");
        self.get("type").and_then(Value::as_str).or_else(legacy)
    }

    fn program(self) -> Option<Word> {
        self.get("command").and_then(Word::read).filter(|word| !word.text.is_empty())
    }

    fn args(self, warnings: &mut Vec<String>) -> Result<Vec<Word>> {
        let Some(args) = self.get("args") else { return Ok(Vec::new()) };
        let args = args.as_array().ok_or_else(|| INVALID_TASK.error("`args` must be a list"))?;
        let read = |arg: &Value| {
            Word::read(arg).or_else(|| {
                warnings.push(format!(
                    "the argument {arg} has no text, so it is dropped, as VS Code does"
                ));
                None
            })
        };
        Ok(args.iter().filter_map(read).collect())
    }
}

pub struct Reader<'a> {
    scope: &'a Arc<Scope>,
    top: Layered<'a>,
    top_options: CommandOptions,
}

impl<'a> Reader<'a> {
    /// `top` is the file's outer object, whose keys are defaults for its tasks.
    pub fn new(scope: &'a Arc<Scope>, top: &'a Object) -> Self {
        let top = Layered::new(top, scope.os);
        Self { scope, top, top_options: top.options() }
    }

    /// Fails only for a task that has no name to go by.
    pub fn read(&self, written: Object, position: usize, line: usize) -> Result<Definition> {
        let task = Layered::new(&written, self.scope.os);
        let type_name = task.type_name().or(self.top.type_name()).unwrap_or("process");
        let provided = providers::find(type_name)
            .map(|provider| provider.customized(&written, self.scope.os, task.options()));
        let label = ["label", "taskName"]
            .into_iter()
            .find_map(|key| json::string(&written, key))
            .filter(|l| !l.is_empty());
        let exposure = task.exposure();
        let exposure = exposure.as_deref();
        let is_nameless = label.is_none() && kind(type_name).is_some();
        let label = match (label, &provided) {
            (Some(label), _) => label.to_owned(),
            (None, Some(provided)) => provided.label(),
            (None, None) if kind(type_name).is_none() => {
                providers::label_of_unknown(type_name, &written)
            }
            // One that asks to be a tool or a check is kept, so that it is seen to be broken.
            (None, None) if exposure.is_some() => format!("(line {line})"),
            (None, None) => {
                return Err(INVALID_TASK.error("this task has no `label`, so it is left out"));
            }
        };

        let mut warnings = Vec::new();
        let depends_on = references(&written);
        // The top level's defaults are not for a provider's tasks.
        let inherited =
            |key| task.get(key).or_else(|| self.top.get(key).filter(|_| provided.is_none()));
        let (implied_matcher, implied_background) =
            provided.as_ref().map(Provided::implied).unwrap_or_default();
        let implied_matcher = implied_matcher.map(Value::from);
        let matchers = inherited("problemMatcher").or(implied_matcher.as_ref());
        let matchers =
            matchers.map(|value| Matcher::read_all(value, &mut warnings)).unwrap_or_default();
        let is_background =
            inherited("isBackground").or(task.get("isWatching")).and_then(Value::as_bool);

        let mcp = exposure
            .map_or_else(|| Ok(McpOptions::default()), |v| McpOptions::read(v, &mut warnings));
        if written.contains_key("mcp") {
            warnings.push("`mcp` has no effect here: it belongs inside `options`".into());
        }
        let action = match (&mcp, &depends_on, provided) {
            _ if is_nameless => Err(INVALID_TASK.error("it has no `label`").hint("Add one.")),
            (Err(error), ..) | (_, Err(error), _) => Err(error.clone()),
            (.., Some(provided)) => Ok(Action::Provided(provided)),
            (_, Ok(depends_on), None) => {
                self.action(task, type_name, !depends_on.is_empty(), &mut warnings)
            }
        };
        // A check that is broken still has to hold the gate.
        let done_check = exposure.is_some_and(|options| {
            !matches!(options["doneCheck"], Value::Null | Value::Bool(false))
        });
        let group = written.get("group").unwrap_or(&Value::Null);
        let limit = written.get("runOptions").and_then(|options| options["instanceLimit"].as_u64());
        Ok(Definition {
            tool: exposure.map(|options| exposure::checked_tool_name(options, &label)),
            title: label.clone(),
            label,
            line,
            position,
            namesakes: 0,
            scope: self.scope.clone(),
            detail: json::string(&written, "detail").map(str::to_owned),
            action,
            depends_on: depends_on.unwrap_or_default(),
            in_sequence: json::string(&written, "dependsOrder") == Some("sequence"),
            is_background: is_background.unwrap_or(implied_background),
            matchers,
            instance_limit: limit.unwrap_or(1).clamp(1, 10_000) as usize,
            is_default_build: group["kind"] == "build" && group["isDefault"] == true,
            mcp: mcp.unwrap_or_else(|_| McpOptions { done_check, ..McpOptions::default() }),
            warnings,
            written,
            outdated: None,
        })
    }

    fn action(
        &self,
        task: Layered,
        type_name: &str,
        has_dependencies: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Action> {
        let kind = kind(type_name).ok_or_else(|| providers::unsupported(type_name))?;
        let (program, args) = match (task.program(), self.top.program()) {
            (Some(program), _) => (program, task.args(warnings)?),
            // Passing because the dependencies did would hide that this task's own command never ran.
            (None, _)
                if task.get("command").is_some_and(|command| Word::read(command).is_none()) =>
            {
                return Err(INVALID_TASK.error("`command` must be a string or a list of strings"));
            }
            // An empty command in a system's block says that there is nothing to do on that system.
            (None, _)
                if has_dependencies
                    || task.system.is_some_and(|block| block.contains_key("command")) =>
            {
                return Ok(Action::OnlyDependencies);
            }
            (None, Some(program)) if task.get("command").is_none() => (
                program,
                [
                    self.top.args(warnings)?,
                    Vec::from_iter(self.name_argument(task)),
                    task.args(warnings)?,
                ]
                .concat(),
            ),
            (None, _) => return Err(self.no_command(task)),
        };
        let options = task.options().or(&self.top_options);
        Ok(Action::Run(Command { kind, program, args, options, makes_output_folder: false }))
    }

    /// In the oldest files a task's name is an argument of the top-level command.
    fn name_argument(&self, task: Layered) -> Option<Word> {
        let is_old = self.top.get("version").is_some_and(|version| version == "0.1.0");
        let suppresses = task.get("suppressTaskName").or(self.top.get("suppressTaskName"));
        let is_wanted = suppresses.map_or(is_old, |suppresses| suppresses == false);
        task.get("label").or(task.get("taskName")).filter(|_| is_wanted).and_then(Word::read)
    }

    fn no_command(&self, task: Layered) -> crate::error::Error {
        let has_command = |os: &Os| Layered::new(task.base, *os).program().is_some();
        let systems: Vec<_> = [Os::Linux, Os::MacOs, Os::Windows]
            .into_iter()
            .filter(has_command)
            .map(Os::key)
            .collect();
        if systems.is_empty() {
            return INVALID_TASK
                .error("it has no `command` and no `dependsOn`")
                .hint("Add one of them.");
        }
        INVALID_TASK
            .error(format!("it has a `command` only for {}", systems.join(" and ")))
            .hint(format!("Add one under \"{}\" to run it here.", self.scope.os.key()))
    }
}

fn kind(type_name: &str) -> Option<Kind> {
    match type_name {
        "shell" => Some(Kind::Shell),
        "process" => Some(Kind::Process),
        _ => None,
    }
}

fn references(task: &Object) -> Result<Vec<Reference>> {
    let reference =
        |value: &Value| match value {
            Value::String(label) => Ok(Reference::Label(label.clone())),
            Value::Object(fields) => Ok(Reference::Fields(fields.clone())),
            other => Err(INVALID_TASK
                .error(format!("`dependsOn` holds {other}, which is not a task's label"))),
        };
    let listed = task.get("dependsOn").map(json::one_or_many).unwrap_or_default();
    listed.iter().filter(|value| *value != "").map(reference).collect()
}
