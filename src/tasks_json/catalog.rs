//! All of a project's definitions at one moment, and how a name leads to one.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde::Serialize;

use super::json::{self, Object};
use super::reader::Reader;
use super::sources::Sources;
use super::workspace::Workspace;
use super::{
    Action, Definition, Folder, INVALID_TASK, MISSING_DEPENDENCY, NO_TASKS_JSON, Os, Reference,
    Scope, Severity, UNKNOWN_TASK, providers, tool_name_for,
};
use crate::error::{Error, Front, Result};
use crate::project::TASKS_JSON;
use crate::text::closest;

/// Something wrong in a task file.
#[derive(Clone, Debug, Serialize)]
pub struct Fault {
    pub file: String,
    pub line: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    pub severity: Severity,
    pub message: String,
}

impl Fault {
    pub fn error(file: &str, line: usize, label: Option<&str>, error: &Error) -> Self {
        let (label, message) = (label.map(str::to_owned), error.reason(Front::Cli));
        Self { file: file.to_owned(), line, label, severity: Severity::Error, message }
    }
}

#[derive(Debug)]
pub struct Catalog {
    pub root: PathBuf,
    pub folders: Vec<Folder>,
    pub scopes: Vec<Arc<Scope>>,
    /// In the order of their files.
    pub definitions: Vec<Arc<Definition>>,
    /// The task files that cannot be read, by name.
    pub broken_files: Vec<(String, Error)>,
    /// What is wrong and belongs to no definition.
    pub faults: Vec<Fault>,
    by_label: HashMap<String, Vec<usize>>,
    names: OnceLock<Vec<Option<String>>>,
    sources: Sources,
}

impl Catalog {
    /// The tasks in the files under `origin`, to be run in `root`; the two are nearly always one.
    ///
    /// Never fails. The tasks that `previous` had from a file that is now broken are kept, marked
    /// as outdated, so that a half-saved file doesn't make an agent's tools vanish.
    pub fn load(root: &Path, origin: &Path, os: Os, previous: Option<&Catalog>) -> Self {
        let Workspace { folders, scopes, mut definitions, broken_files, faults, sources } =
            Workspace::load(root, origin, os);
        for (file, error) in &broken_files {
            let kept = previous
                .iter()
                .flat_map(|catalog| &catalog.definitions)
                .filter(|d| d.scope.file == *file);
            definitions.extend(
                kept.map(|d| Definition { outdated: Some(error.clone()), ..Definition::clone(d) }),
            );
        }
        let mut by_label: HashMap<String, Vec<usize>> = HashMap::new();
        let mut tools: HashMap<String, String> = HashMap::new();
        for index in 0..definitions.len() {
            let same_label = by_label.entry(definitions[index].label.clone()).or_default();
            same_label.push(index);
            let first_file = definitions[same_label[0]].scope.clone();
            let definition = &mut definitions[index];
            definition.namesakes = same_label.len() - 1;
            if first_file.file != definition.scope.file {
                let scope = &definition.scope;
                let place = if scope.is_workspace_file { "workspace" } else { &scope.folder.name };
                definition.title = format!("{} ({place})", definition.label);
            }
            let Some(name) = definition.tool_name().map(str::to_owned) else { continue };
            if let Some(owner) = tools.get(&name) {
                let error = INVALID_TASK
                    .error(format!("the tool name '{name}' is taken by the task '{owner}'"));
                definition.tool = Some(Err(error.hint("Give each task a name of its own.")));
            } else {
                tools.insert(name, definition.title.clone());
            }
        }
        let definitions = definitions.into_iter().map(Arc::new).collect();
        let root = root.to_owned();
        Self {
            root,
            folders,
            scopes,
            definitions,
            broken_files,
            faults,
            by_label,
            names: OnceLock::new(),
            sources,
        }
    }

    /// Whether loading again would give the same.
    pub fn is_current(&self) -> bool {
        self.sources.are_unchanged()
    }

    /// Why some or all of the tasks cannot be known: a broken file, or no file.
    pub fn error(&self) -> Option<Error> {
        let missing = || {
            NO_TASKS_JSON
                .error(format!("There is no {TASKS_JSON} in {}", self.root.display()))
                .hints("Ask the user to run `taskrig init`.", "`taskrig init` proposes one.")
        };
        self.broken_files
            .first()
            .map(|(_, error)| error.clone())
            .or_else(|| self.scopes.is_empty().then(missing))
    }

    /// The tools, with their names: the tasks that ask for it, or with `all` every task.
    pub fn tools(&self, all: bool) -> impl Iterator<Item = (&str, &Arc<Definition>)> {
        self.definitions.iter().enumerate().filter_map(move |(index, definition)| {
            let made = || all.then(|| self.made_names()[index].as_deref())?;
            Some((definition.tool_name().or_else(made)?, definition))
        })
    }

    /// Names from labels, for the tasks that have none and that their label leads to.
    fn made_names(&self) -> &[Option<String>] {
        self.names.get_or_init(|| {
            let mut taken: HashSet<String> =
                self.tools(false).map(|(name, _)| name.to_owned()).collect();
            let name = |definition: &Arc<Definition>| {
                (definition.tool_name().is_none() && !self.is_shadowed(definition)).then(|| {
                    let name = tool_name_for(&definition.title, |name| taken.contains(name));
                    taken.insert(name.clone());
                    name
                })
            };
            self.definitions.iter().map(name).collect()
        })
    }

    fn labelled(&self, label: &str) -> impl DoubleEndedIterator<Item = &Arc<Definition>> {
        self.by_label.get(label).into_iter().flatten().map(|&index| &self.definitions[index])
    }

    /// Whether running its label takes a later task.
    pub fn is_shadowed(&self, definition: &Arc<Definition>) -> bool {
        let taken =
            self.labelled(&definition.label).filter(|other| other.title == definition.title);
        preferred(taken.rev()).is_some_and(|other| !Arc::ptr_eq(other, definition))
    }

    /// The task that a person means by `name`: a label, a tool's name, or a provider's own label.
    pub fn find(&self, name: &str) -> Result<Arc<Definition>> {
        let found =
            preferred(self.definitions.iter().rev().filter(|definition| definition.title == name))
                .or_else(|| {
                    self.tools(true)
                        .find(|(tool, _)| *tool == name)
                        .map(|(_, definition)| definition)
                });
        if let Some(found) = found.cloned().or_else(|| self.provided(self.scopes.first()?, name)) {
            return Ok(found);
        }
        Err(self.error().unwrap_or_else(|| {
            let names = self
                .definitions
                .iter()
                .flat_map(|d| [Some(d.title.as_str()), d.tool_name()])
                .flatten();
            let error = UNKNOWN_TASK.error(format!("No task is called '{name}'"));
            match closest(name, names) {
                Some(guess) => error.hint(format!("Did you mean '{guess}'?")),
                None => error.hints(
                    "run_status lists the tasks that are unavailable.",
                    "`taskrig list` shows the tasks.",
                ),
            }
        }))
    }

    /// The task that `reference`, in the `dependsOn` of `from`, names.
    pub fn dependency(&self, from: &Definition, reference: &Reference) -> Result<Arc<Definition>> {
        let scope = &from.scope;
        let label = match reference {
            Reference::Label(label) => label.clone(),
            Reference::Fields(fields) => label_for(fields, scope.os),
        };
        let near = self.labelled(&label).filter(|other| other.scope.file == scope.file);
        // A workspace file's tasks and its folders' see each other; two folders' don't.
        let far = self
            .labelled(&label)
            .filter(|other| other.scope.is_workspace_file || scope.is_workspace_file);
        let by_label = preferred(near).or_else(|| preferred(far)).cloned();
        let has_identifier = |other: &&Arc<Definition>| {
            other.scope.file == scope.file
                && json::string(&other.written, "identifier") == Some(&label)
        };
        let by_identifier = || self.definitions.iter().find(has_identifier).cloned();
        let found = by_label.or_else(by_identifier).or_else(|| self.provided(scope, &label));
        found.ok_or_else(|| {
            let error =
                MISSING_DEPENDENCY.error(format!("it depends on '{label}', which is not a task"));
            let others = self
                .definitions
                .iter()
                .map(|d| d.label.as_str())
                .filter(|other| *other != from.label);
            let guess =
                closest(&label, others.take(1000)).map(|guess| format!(" Did you mean '{guess}'?"));
            error.hint(format!(
                "Add that task, or take it out of `dependsOn`.{}",
                guess.unwrap_or_default()
            ))
        })
    }

    /// The task that a provider calls `label`: as the file customizes it, or else as detected.
    fn provided(&self, scope: &Arc<Scope>, label: &str) -> Option<Arc<Definition>> {
        let customized = self.definitions.iter().find(|other| {
            other.scope.file == scope.file
                && matches!(&other.action, Ok(Action::Provided(task)) if task.label() == label)
        });
        customized.cloned().or_else(|| {
            let task = providers::detect(label, &scope.folder.path)?;
            Reader::new(scope, &Object::new()).read(task, 0, 1).ok().map(Arc::new)
        })
    }
}

/// The first that is not broken, as VS Code drops those; or else the first, for its reason.
fn preferred<'a>(
    candidates: impl Iterator<Item = &'a Arc<Definition>>,
) -> Option<&'a Arc<Definition>> {
    candidates.min_by_key(|definition| definition.action.is_err())
}

fn label_for(fields: &Object, os: Os) -> String {
    let type_name = json::string(fields, "type").unwrap_or_default();
    match (
        providers::find(type_name),
        json::string(fields, "label").or(json::string(fields, "task")),
    ) {
        (Some(provider), _) => provider.customized(fields, os, Default::default()).label(),
        (None, Some(label)) => label.to_owned(),
        (None, None) => providers::label_of_unknown(type_name, fields),
    }
}
