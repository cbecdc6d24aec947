//! Expands VS Code's variables in the strings of one task.

mod file;
mod input;

use std::collections::BTreeMap;
use std::path::Path;

use file::file_part;

use super::arguments::{Answers, Argument, missing_error};
use super::template::{self, Part};
use super::text::{CallerText, Text, View};
use super::{Host, UNRESOLVED_VARIABLE, literal};
use crate::error::{Error, Result, TOO_LARGE};
use crate::tasks_json::{Catalog, Definition, Folder, INVALID_TASK, Os, json};

const MAX_DEPTH: usize = 32;
const MAX_VARIABLES: usize = 100_000;
const MAX_BYTES: usize = 16 << 20;

pub struct Expander<'a> {
    catalog: &'a Catalog,
    pub host: &'a Host,
    pub definition: &'a Definition,
    /// The task that was asked for: its `values` and input rules serve its dependencies too.
    root: &'a Definition,
    /// `None` while only finding out what a caller must supply.
    answers: Option<&'a Answers>,
    /// Each use of an argument.
    pub uses: Vec<Argument>,
    pub secrets: Vec<String>,
    pub presets: BTreeMap<String, String>,
    /// Counts the arguments met whose value is not known yet.
    unknowns: usize,
    depth: usize,
    variables: usize,
    bytes: usize,
}

impl<'a> Expander<'a> {
    pub fn new(
        catalog: &'a Catalog,
        host: &'a Host,
        definition: &'a Definition,
        root: &'a Definition,
        answers: Option<&'a Answers>,
    ) -> Self {
        let (uses, secrets, presets) = Default::default();
        Self {
            catalog,
            host,
            definition,
            root,
            answers,
            uses,
            secrets,
            presets,
            unknowns: 0,
            depth: 0,
            variables: 0,
            bytes: 0,
        }
    }

    pub fn expand(&mut self, source: &str) -> Result<Text> {
        self.bytes += source.len();
        if self.depth > MAX_DEPTH {
            return Err(TOO_LARGE
                .error(format!("its variables are nested more than {MAX_DEPTH} deep"))
                .hint("Look for a setting or an input that names itself."));
        }
        if self.variables > MAX_VARIABLES || self.bytes > MAX_BYTES {
            let limit = format!("{MAX_VARIABLES} variables or {} MiB", MAX_BYTES >> 20);
            return Err(TOO_LARGE.error(format!("it expands to more than {limit}")));
        }
        if source.contains(char::REPLACEMENT_CHARACTER) {
            let error = INVALID_TASK.error(
                "it holds text that is not valid UTF-8, and would run with that text changed",
            );
            return Err(error.hint("Save tasks.json and settings.json as UTF-8."));
        }
        let mut text = Text::default();
        for part in template::parts(source) {
            match part {
                Part::Literal(literal) => text.push_str(literal),
                Part::Variable(inside) => {
                    self.variables += 1;
                    self.depth += 1;
                    let value = self.variable(inside);
                    self.depth -= 1;
                    text.append(value?);
                }
            }
        }
        Ok(text)
    }

    /// For a string that the task can do without: its faults and its arguments don't count.
    pub fn expand_if_possible(&mut self, source: &str) -> Text {
        let required = self.uses.len();
        let text = self.expand(source).unwrap_or_else(|_| source.into());
        self.uses[required..].iter_mut().for_each(|argument| argument.is_required = false);
        text
    }

    pub fn folders(&self) -> &'a [Folder] {
        &self.catalog.folders
    }

    fn variable(&mut self, inside: &str) -> Result<Text> {
        let unknowns = self.unknowns;
        let inside = self.expand(inside)?;
        let full_name = inside.flatten(View::Real);
        // A caller may complete a variable's argument, but never choose the variable.
        let is_authors_name = |name: &str| inside.outline().split(':').next() == Some(name);
        let (name, argument) = full_name
            .split_once(':')
            .map_or((&*full_name, None), |(name, rest)| (name, Some(rest)));
        if self.unknowns == unknowns && is_authors_name(name) {
            let value = match self.supplied(&full_name) {
                Some(value) => Some(self.supplied_value(name, argument, &value)?),
                None => self.known(name, argument).transpose()?,
            };
            if let Some(value) = value {
                inside.callers().try_for_each(|caller| {
                    literal::require_plain(caller, "a variable's name", self.host.os)
                })?;
                return Ok(if name == "env" {
                    value.shown_as(&format!("${{{}}}", inside.flatten(View::Shown)))
                } else {
                    value
                });
            }
        }
        // An unknown variable is the shell's, and stays as it was written.
        let mut text = Text::from("${");
        text.append(inside);
        text.push_str("}");
        Ok(text)
    }

    fn supplied(&self, full_name: &str) -> Option<String> {
        [self.root, self.definition]
            .into_iter()
            .find_map(|task| json::scalar(task.mcp.values.get(full_name)?))
    }

    fn supplied_value(&mut self, name: &str, argument: Option<&str>, value: &str) -> Result<Text> {
        let input = argument
            .filter(|_| name == "input")
            .and_then(|id| self.definition.scope.inputs.get(id)?.as_ref().ok());
        self.authors_answer(value, input.is_some_and(|input| input.is_password))
    }

    /// `None` if VS Code has no such variable.
    fn known(&mut self, name: &str, argument: Option<&str>) -> Option<Result<Text>> {
        let path = |path: &Path| Text::from(&*path.to_string_lossy());
        Some(match (name, argument) {
            ("workspaceFolder" | "workspaceRoot" | "cwd", _) => {
                self.folder(name, argument).map(|folder| path(&folder.path))
            }
            ("workspaceFolderBasename" | "workspaceRootFolderName", _) => self
                .folder(name, argument)
                .map(|folder| path(folder.path.file_name().unwrap_or_default().as_ref())),
            ("userHome", _) => self
                .host
                .home
                .as_deref()
                .map(path)
                .ok_or_else(|| unresolved(name, "there is no home folder")),
            ("pathSeparator" | "/", _) => {
                Ok(if self.host.os == Os::Windows { "\\" } else { "/" }.into())
            }
            ("env" | "config" | "input" | "command", None | Some("")) => Err(UNRESOLVED_VARIABLE
                .error(format!("${{{name}}} is VS Code's variable, and names nothing"))
                .hint(format!("For the shell's own, write ${name}."))),
            ("env", Some(variable)) => match self.host.variable(variable).unwrap_or_default() {
                value if value.contains(char::REPLACEMENT_CHARACTER) => {
                    Err(unresolved(&format!("env:{variable}"), "it is not valid UTF-8"))
                }
                value => self.expand(value),
            },
            ("config", Some(key)) => self.setting(key),
            ("input", Some(id)) => self.input(id),
            ("command" | "extensionInstallFolder", Some(what)) => {
                Err(editor_only(&format!("{name}:{what}")))
            }
            ("execPath" | "execInstallFolder", _) => Err(editor_only(name)),
            ("defaultBuildTask", _) => self.default_build_task(),
            ("lineNumber", _) => self.editor_text("lineNumber"),
            ("columnNumber", _) => self.editor_text("columnNumber"),
            ("selectedText", _) => self.editor_text("selectedText"),
            _ => self.file(file_part(name)?, argument),
        })
    }

    fn folder(&self, variable: &str, name: Option<&str>) -> Result<&'a Folder> {
        let Some(name) = name.filter(|name| !name.is_empty()) else {
            return Ok(&self.definition.scope.folder);
        };
        let folders = self.folders();
        let found = folders
            .iter()
            .find(|folder| folder.name == name)
            .or_else(|| folders.iter().find(|f| f.path.ends_with(name)));
        found.ok_or_else(|| {
            let known: Vec<_> = folders.iter().map(|folder| folder.name.as_str()).collect();
            unresolved(
                &format!("{variable}:{name}"),
                &format!("the workspace's folders are {}", known.join(", ")),
            )
        })
    }

    fn setting(&mut self, key: &str) -> Result<Text> {
        let settings = &self.definition.scope.settings;
        let variable = format!("config:{key}");
        match settings.get(key)?.filter(|value| !value.is_null()).map(json::joined) {
            Some(Some(value)) => self.expand(&value),
            Some(None) => Err(unresolved(&variable, "the setting is an object")),
            None => Err(settings.error().cloned().unwrap_or_else(|| {
                unresolved(&variable, ".vscode/settings.json has no such setting")
            })),
        }
    }

    fn default_build_task(&self) -> Result<Text> {
        let mut defaults = self.catalog.definitions.iter().filter(|task| task.is_default_build);
        match (defaults.next(), defaults.next()) {
            (Some(only), None) => Ok(only.label.as_str().into()),
            _ => Err(unresolved("defaultBuildTask", "there is not exactly one default build task")),
        }
    }

    /// The caller's value for `argument`; `None` if they gave none, or have not been asked yet.
    fn answer(&mut self, argument: Argument) -> Result<Option<&'a str>> {
        let Some(answers) = self.answers else {
            self.unknowns += 1;
            self.uses.push(argument);
            return Ok(None);
        };
        match answers.get(&argument.source) {
            None if argument.is_required => Err(missing_error(&[&argument])),
            answer => Ok(answer),
        }
    }

    fn editor_text(&mut self, name: &'static str) -> Result<Text> {
        let value = self.answer(Argument::of_editor(name))?.unwrap_or_default();
        Ok(self.callers(name, value.to_owned()).into())
    }

    fn callers(&mut self, name: &str, value: String) -> CallerText {
        self.bytes += value.len();
        CallerText {
            name: name.into(),
            value,
            words: None,
            given_bytes: 0,
            may_start_with_dash: false,
            is_secret: false,
        }
    }
}

fn unresolved(variable: &str, why: &str) -> Error {
    UNRESOLVED_VARIABLE.error(format!("${{{variable}}} has no value: {why}")).hint(format!(
        "Give it one in the task's options.mcp: \"values\": {{\"{variable}\": \"...\"}}."
    ))
}

fn editor_only(variable: &str) -> Error {
    unresolved(variable, "only an editor can supply it")
}
