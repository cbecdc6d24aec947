//! Finds and reads a project's task files: the root's, a `*.code-workspace`, and its folders'.

use std::path::Path;
use std::sync::Arc;

use path_clean::PathClean;
use serde_json::Value;

use super::json::{self, Document, Object};
use super::reader::Reader;
use super::sources::Sources;
use super::{
    Definition, Fault, Folder, INVALID_TASK, INVALID_TASKS_JSON, Input, Os, Scope, Settings,
};
use crate::error::{Error, Result};
use crate::project::TASKS_JSON;

#[derive(Debug)]
pub struct Workspace {
    pub folders: Vec<Folder>,
    /// One for each task file that could be read, the root's first.
    pub scopes: Vec<Arc<Scope>>,
    pub definitions: Vec<Definition>,
    /// The task files that could not be read, by name.
    pub broken_files: Vec<(String, Error)>,
    /// What is wrong and belongs to no definition.
    pub faults: Vec<Fault>,
    pub sources: Sources,
}

impl Workspace {
    pub fn load(root: &Path, origin: &Path, os: Os) -> Self {
        let mut this = Self {
            folders: Vec::new(),
            scopes: Vec::new(),
            definitions: Vec::new(),
            broken_files: Vec::new(),
            faults: Vec::new(),
            sources: Sources::new(root, origin),
        };
        let workspace = this.sources.workspace_file().and_then(|path| this.document(root, &path));
        let own = this.document(root, &root.join(TASKS_JSON));
        // A workspace file that was saved as tasks.json is read as what it is.
        let (workspace, mut own) = match (workspace, own) {
            (None, Some(own)) if own.1.root.get("tasks").is_some_and(Value::is_object) => {
                (Some(own), None)
            }
            both => both,
        };
        let described = |key| workspace.as_ref().and_then(|(_, document)| document.root.get(key));
        let shared =
            Settings::default().with(described("settings").and_then(Value::as_object).cloned());
        let listed = described("folders").map(json::one_or_many).unwrap_or_default();
        this.folders = listed
            .iter()
            .filter_map(|entry| {
                Some(folder(&root.join(entry["path"].as_str()?), entry["name"].as_str()))
            })
            .collect();
        if !this.folders.iter().any(|folder| folder.path == root) {
            this.folders.push(folder(root, None));
        }

        let mut folders = this.folders.clone();
        folders.sort_by_key(|folder| (folder.path != root, folder.path.clone()));
        folders.dedup_by(|a, b| a.path == b.path);
        for folder in folders {
            let file = if folder.path == root {
                own.take()
            } else {
                this.document(root, &folder.path.join(TASKS_JSON))
            };
            if let Some(file) = file {
                this.add(root, file, folder, false, &shared, os);
            }
        }
        if let Some((name, mut document)) = workspace {
            document.root = match document.root.swap_remove("tasks") {
                Some(Value::Object(section)) => section,
                _ => Object::new(),
            };
            this.add(root, (name, document), this.folders[0].clone(), true, &shared, os);
        }
        this
    }

    fn document(&mut self, root: &Path, path: &Path) -> Option<(String, Document)> {
        let name = name_from(root, path);
        let parse = |text: String| json::parse(&text, &name, &json::json5(), INVALID_TASKS_JSON);
        let document =
            self.sources.read(path).transpose()?.and_then(parse).and_then(
                |document| match document.root.get("tasks") {
                    _ if document.is_blank => Err(INVALID_TASKS_JSON
                        .error(format!("{name}, line 1: the file is empty"))
                        .hint("A file with no tasks holds {}.")),
                    None | Some(Value::Array(_)) => Ok(document),
                    Some(Value::Object(section))
                        if section
                            .get("tasks")
                            .map_or(!path.ends_with(TASKS_JSON), Value::is_array) =>
                    {
                        Ok(document)
                    }
                    Some(_) => {
                        Err(INVALID_TASKS_JSON.error(format!("{name}: `tasks` must be a list")))
                    }
                },
            );
        document
            .map_err(|error| self.broken_files.push((name.clone(), error)))
            .ok()
            .map(|document| (name, document))
    }

    fn add(
        &mut self,
        root: &Path,
        (file, mut document): (String, Document),
        folder: Folder,
        is_workspace_file: bool,
        shared: &Settings,
        os: Os,
    ) {
        let settings_path = folder.path.join(".vscode/settings.json");
        let settings = shared
            .clone()
            .with_file(&name_from(root, &settings_path), self.sources.read(&settings_path));
        let mut fault =
            |line, error: Error| self.faults.push(Fault::error(&file, line, None, &error));

        let mut inputs = std::collections::HashMap::new();
        for (input, &line) in entries(&mut document.root, "inputs").zip(&document.input_lines) {
            match input.and_then(|input| Ok((id_of(&input)?, input))) {
                Ok((id, input)) => {
                    let input =
                        Input::read(&id, &input).inspect_err(|error| fault(line, error.clone()));
                    inputs.insert(id, input);
                }
                Err(error) => fault(line, error),
            }
        }
        let scope =
            Arc::new(Scope { file: file.clone(), is_workspace_file, folder, os, settings, inputs });
        // The oldest files have one command at the top and no list, and that is their task.
        if let (true, Some(command)) =
            (document.task_lines.is_empty(), document.root.get("command"))
        {
            document.root.insert(
                "tasks".into(),
                serde_json::json!([{"label": command, "suppressTaskName": true}]),
            );
            document.task_lines.push(1);
        }
        // A system's block may have a list of its own. Of one label, its task stands for the other.
        let block = document.root.get_mut(os.key()).and_then(Value::as_object_mut);
        let own: Vec<_> = block.into_iter().flat_map(|block| entries(block, "tasks")).collect();
        let own_labels: Vec<_> =
            own.iter().flatten().filter_map(|task| task.get("label").cloned()).collect();
        let is_replaced =
            |task: &Object| task.get("label").is_some_and(|label| own_labels.contains(label));
        let after_common = document.task_lines.len() + 1;
        let common = entries(&mut document.root, "tasks").zip(document.task_lines).zip(1..);
        let common = common.filter(|((task, _), _)| !task.as_ref().is_ok_and(is_replaced));
        let tasks = common.chain(own.into_iter().zip(std::iter::repeat(1)).zip(after_common..));
        let reader = Reader::new(&scope, &document.root);
        for ((task, line), position) in tasks {
            match task.and_then(|task| reader.read(task, position, line)) {
                Ok(definition) => self.definitions.push(definition),
                Err(error) => fault(line, error),
            }
        }
        self.scopes.push(scope.clone());
    }
}

fn entries(root: &mut Object, key: &'static str) -> impl Iterator<Item = Result<Object>> + use<> {
    let list = match root.swap_remove(key) {
        Some(Value::Array(list)) => list,
        _ => Vec::new(),
    };
    list.into_iter().map(move |entry| match entry {
        Value::Object(object) => Ok(object),
        _ => Err(INVALID_TASK.error(format!("this entry of `{key}` is not a {{...}} object"))),
    })
}

fn id_of(input: &Object) -> Result<String> {
    json::string(input, "id")
        .map(str::to_owned)
        .ok_or_else(|| INVALID_TASK.error("this input has no `id`"))
}

fn folder(path: &Path, name: Option<&str>) -> Folder {
    let path = path.clean();
    let name = name.map_or_else(
        || path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        str::to_owned,
    );
    Folder { name, path }
}

fn name_from(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).to_string_lossy().replace('\\', "/")
}
