//! Makes tasks into tools, by writing `options.mcp` into them where they stand.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use jsonc_parser::ast;
use serde::Serialize;
use serde_json::{Value, json};

use super::edit::json::{self as jsonc, Editor};
use super::edit::{Draft, changed};
use crate::error::{Error, Front, INVALID_ARGUMENT, Result};
use crate::plan::{Host, Planner};
use crate::project::take_turn;
use crate::tasks_json::json::Object;
use crate::tasks_json::{Catalog, Definition, INVALID_TASK, INVALID_TASKS_JSON, Os, tool_name_for};

// No doc comment: clap would show it as the description of the command.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Settings {
    /// The tool's name [default: made from the label]
    #[arg(long, value_name = "NAME")]
    pub tool: Option<String>,
    /// When an agent should use the tool
    #[arg(long, value_name = "TEXT")]
    pub description: Option<String>,
    /// Let no tracked task be finished unless this one passes
    #[arg(long)]
    pub done_check: bool,
}

#[derive(Debug, Serialize)]
pub struct Exposed {
    pub label: String,
    pub tool: String,
    pub file: String,
    pub changed: bool,
    /// Why clients won't be offered it as things stand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

/// The tasks that can run here and are no tools yet.
pub fn candidates(root: &Path) -> Result<Vec<Arc<Definition>>> {
    let (catalog, host) = (load(root), Host::current());
    if let Some(error) = catalog.error() {
        return Err(error);
    }
    let mut planner = Planner::new(&catalog, &host);
    let is_candidate = |task: &&Arc<Definition>| {
        task.tool_name().is_none() && !catalog.is_shadowed(task) && planner.signature(task).is_ok()
    };
    Ok(catalog.definitions.iter().filter(is_candidate).cloned().collect())
}

/// If any label is unknown or any file cannot be edited, no file is changed.
pub fn expose(root: &Path, labels: &[String], settings: &Settings) -> Result<Vec<Exposed>> {
    let _turn = take_turn(root);
    let (catalog, host) = (load(root), Host::current());
    let mut tasks = IndexMap::new();
    for label in labels {
        let task = catalog.find(label)?;
        tasks.insert((task.scope.file.clone(), task.position, task.label.clone()), task);
    }
    let mut taken: HashSet<_> = catalog.tools(false).map(|(name, _)| name.to_owned()).collect();
    let mut planner = Planner::new(&catalog, &host);
    let mut by_file: IndexMap<&str, Vec<_>> = IndexMap::new();
    let mut exposed = Vec::new();
    for task in tasks.values() {
        let tool = name(task, settings.tool.as_deref(), &taken)?;
        taken.insert(tool.clone());
        let (path, patch) = (place_of_options(task), patch(&tool, settings));
        let old = path.iter().fold(Value::from(task.written.clone()), |mut outer, key| {
            outer.get_mut(key).map(Value::take).unwrap_or_default()
        });
        let changed = patch.iter().any(|(key, value)| old.get(key) != Some(value));
        let patch = jsonc::nested(&path, patch);
        by_file.entry(&task.scope.file).or_default().push((task.as_ref(), patch));
        let warning = planner.signature(task).err().map(|error| error.reason(Front::Cli));
        let (label, file) = (task.title.clone(), task.scope.file.clone());
        exposed.push(Exposed { label, tool, file, changed, warning });
    }

    let mut drafts = Vec::new();
    for (file, patches) in by_file {
        let mut draft = Draft::open(&root.join(file))?;
        // Tasks are found by their place in the list, so it must be the list that was read.
        if !catalog.is_current() {
            return Err(changed(&draft.path));
        }
        draft.text = jsonc::edit(&draft.text, file, INVALID_TASKS_JSON, |editor, top| {
            write(editor, top, &patches)
        })?;
        drafts.push(draft);
    }
    drafts.iter().try_for_each(|draft| draft.save().map(drop))?;
    Ok(exposed)
}

fn load(root: &Path) -> Catalog {
    Catalog::load(root, root, Os::current(), None)
}

fn name(task: &Definition, wanted: Option<&str>, taken: &HashSet<String>) -> Result<String> {
    let own = task.tool_name();
    let is_taken =
        |name: &str| taken.iter().any(|other| Some(other.as_str()) != own && plain(other) == name);
    let free = |label: &str| tool_name_for(label, is_taken);
    let Some(wanted) = wanted else {
        return Ok(own.map_or_else(|| free(&task.title), str::to_owned));
    };
    if own == Some(wanted) || free(wanted) == plain(wanted) {
        return Ok(wanted.into());
    }
    let form = "letters and digits joined by `_`, `-` or `.`, 40 characters at most";
    Err(INVALID_ARGUMENT
        .error(format!("The name '{wanted}' is taken, or is not {form}"))
        .hint(format!("'{}' would do.", free(wanted))))
}

/// Some clients turn `-` into `_`, so names that differ only so would clash there.
fn plain(name: &str) -> String {
    name.to_ascii_lowercase().replace(['-', '.'], "_")
}

/// The `options.mcp` of this system's block, if it has one, since its keys win.
fn place_of_options(task: &Definition) -> Vec<&'static str> {
    let system = task.scope.os.key();
    let has_own =
        task.written.get(system).and_then(|block| block.pointer("/options/mcp")).is_some();
    has_own.then_some(system).into_iter().chain(["options", "mcp"]).collect()
}

fn patch(tool: &str, settings: &Settings) -> Object {
    let fields = [
        ("tool", Some(json!(tool))),
        ("description", settings.description.as_deref().map(Value::from)),
        ("doneCheck", settings.done_check.then_some(Value::Bool(true))),
    ];
    fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

fn write(editor: &mut Editor, top: &ast::Object, patches: &[(&Definition, Object)]) -> Result<()> {
    // A workspace file has its list one level down.
    let section = jsonc::property(top, "tasks").and_then(ast::Value::as_object).unwrap_or(top);
    let list = jsonc::property(section, "tasks").and_then(ast::Value::as_array);
    let mut detected = Vec::new();
    for (task, patch) in patches {
        // One that an extension would detect, such as `npm: build`, is not in the file yet.
        let Some(index) = task.position.checked_sub(1) else {
            let mut written = Object::from_iter([
                ("label".into(), json!(task.label)),
                ("type".into(), Value::Null),
            ]);
            written.extend(task.written.clone().into_iter().filter(|(_, value)| value != ""));
            written.extend(patch.clone());
            detected.push(Value::Object(written));
            continue;
        };
        let node = list.and_then(|list| list.elements.get(index)?.as_object());
        editor.merge(node.ok_or_else(|| not_in_list(task))?, patch)?;
    }
    match list {
        Some(list) => editor.extend(list, &detected),
        None => editor.merge(section, &Object::from_iter([("tasks".into(), detected.into())]))?,
    }
    Ok(())
}

fn not_in_list(task: &Definition) -> Error {
    INVALID_TASK
        .error("it is not in the file's `tasks` list, as a top-level command is not")
        .hint("Move it into a `tasks` list, with a `label`.")
        .at(task.place())
}
