//! A first tasks.json, from the build files that a project has. Runs none of them.

use std::collections::HashSet;
use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use super::INVALID_CONFIG;
use super::edit::{Draft, Outcome, json as jsonc};
use crate::error::Result;
use crate::project::{Project, TASKS_JSON, read_text};
use crate::tasks_json::json::{self, MAX_FILE_BYTES, Object};
use crate::tasks_json::{Catalog, Os, tool_name_for};

const MAX_TASKS_PER_FILE: usize = 50;

/// Only scripts with these names become tools: `deploy` or `clean` is for the user to expose.
const HARMLESS: &[&str] = &[
    "all",
    "build",
    "check",
    "compile",
    "lint",
    "test",
    "tests",
    "test:unit",
    "type-check",
    "typecheck",
];
const ENDLESS: &[&str] = &["dev", "serve", "start", "watch"];
/// Lines of a Makefile that may hold a `:` and yet are no rules.
const DIRECTIVES: &[&str] = &["ifeq", "ifneq", "else", "include", "vpath"];

/// Tasks, each with the name of the script or target that it runs.
type Scripts = Vec<(String, Value)>;

struct Source {
    /// The first that exists is the one that the program reads.
    files: &'static [&'static str],
    program: &'static str,
    /// Takes the file's text and its name.
    read: fn(&str, &str) -> Result<Scripts>,
}

const SOURCES: &[Source] = &[
    Source { files: &["Cargo.toml"], program: "cargo", read: cargo },
    Source { files: &["package.json"], program: "npm", read: npm },
    Source { files: &["GNUmakefile", "makefile", "Makefile"], program: "make", read: make },
];

#[derive(Debug, Serialize)]
pub struct Proposed {
    pub label: String,
    pub tool: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Proposal {
    /// The files that it was made from.
    pub sources: Vec<&'static str>,
    pub tasks: Vec<Proposed>,

    #[serde(skip)]
    draft: Draft,
}

impl Proposal {
    /// `None` if the project has task files, or neither needs one nor gives anything to make it of.
    pub fn for_project(root: &Path, warnings: &mut Vec<String>) -> Result<Option<Self>> {
        let catalog = Catalog::load(root, root, Os::current(), None);
        let draft = Draft::open(&root.join(TASKS_JSON));
        let draft = match draft {
            Ok(draft) if draft.text.trim().is_empty() && catalog.definitions.is_empty() => draft,
            _ => return Ok(None),
        };
        let mut this = Self { sources: Vec::new(), tasks: Vec::new(), draft };
        let tasks: Vec<_> =
            SOURCES.iter().flat_map(|source| this.take(root, source, warnings)).collect();
        // Even an empty file marks the root for a server that has to find it.
        let is_found = Project::find(root).is_some_and(|project| project.root == root);
        if tasks.is_empty() && is_found && this.draft.is_new() {
            return Ok(None);
        }
        let file = [("version".into(), "2.0.0".into()), ("tasks".into(), tasks.into())];
        this.draft.text = jsonc::new_file(&Object::from_iter(file))?;
        Ok(Some(this))
    }

    fn take(&mut self, root: &Path, source: &Source, warnings: &mut Vec<String>) -> Vec<Value> {
        let names: HashSet<_> =
            root.read_dir().into_iter().flatten().flatten().map(|e| e.file_name()).collect();
        let Some(&file) =
            source.files.iter().find(|file| names.contains(std::ffi::OsStr::new(file)))
        else {
            return Vec::new();
        };
        let text = read_text(&root.join(file), MAX_FILE_BYTES);
        let mut found = text
            .and_then(|text| (source.read)(&text.unwrap_or_default(), file))
            .unwrap_or_else(|error| {
                warnings.push(format!("No tasks were taken from {file}. {error}"));
                Vec::new()
            });
        found.sort_by_key(|(script, _)| !HARMLESS.contains(&script.as_str()));
        if found.len() > MAX_TASKS_PER_FILE {
            warnings.push(format!(
                "Of the {} tasks in {file}, {MAX_TASKS_PER_FILE} were taken.",
                found.len()
            ));
            found.truncate(MAX_TASKS_PER_FILE);
        }
        self.sources.extend((!found.is_empty()).then_some(file));
        found.into_iter().map(|(script, task)| self.finish(source.program, &script, task)).collect()
    }

    fn finish(&mut self, program: &str, script: &str, mut task: Value) -> Value {
        match script {
            "build" | "test" => task["group"] = script.into(),
            _ if script.split(':').any(|part| ENDLESS.contains(&part)) => {
                task["isBackground"] = true.into()
            }
            _ => {}
        }
        let is_taken =
            |name: &str| self.tasks.iter().any(|task| task.tool.as_deref() == Some(name));
        let tool = HARMLESS.contains(&script).then(|| {
            let short = tool_name_for(script, |_| false);
            if is_taken(&short) || script == "all" {
                tool_name_for(&format!("{program} {script}"), is_taken)
            } else {
                short
            }
        });
        if let Some(tool) = &tool {
            task["options"] = json!({"mcp": {"tool": tool}});
        }
        self.tasks
            .push(Proposed { label: task["label"].as_str().unwrap_or_default().into(), tool });
        task
    }

    pub fn save(&self) -> Result<Outcome> {
        self.draft.save()
    }
}

fn cargo(_: &str, _: &str) -> Result<Scripts> {
    let task = |script: &str, args: &[&str]| {
        let label = format!("cargo {}", args[0]);
        let task = json!({"label": label, "type": "process", "command": "cargo", "args": args, "problemMatcher": "$rustc"});
        (script.to_owned(), task)
    };
    Ok(vec![
        task("build", &["build", "--workspace"]),
        task("test", &["test", "--workspace"]),
        task("lint", &["clippy", "--workspace", "--all-targets"]),
    ])
}

/// As `npm` tasks, which follow the lockfile to npm, pnpm, Yarn or Bun.
fn npm(text: &str, file: &str) -> Result<Scripts> {
    let package = json::parse(text, file, &json::json5(), INVALID_CONFIG)?.root;
    let Some(Value::Object(scripts)) = package.get("scripts") else { return Ok(Vec::new()) };
    let is_hook = |name: &str| {
        let main = name.strip_prefix("pre").or(name.strip_prefix("post"));
        name == "prepare"
            || main.is_some_and(|main| main == "install" || scripts.contains_key(main))
    };
    let task = |(name, command): (&String, &Value)| {
        // What `npm init` writes can only fail.
        let command = command.as_str().filter(|command| !command.contains("no test specified"))?;
        let has = |word| command.split(' ').any(|other| other == word);
        let matchers = [("tsc", "$tsc"), ("eslint", "$eslint-stylish")];
        let matchers: Vec<_> =
            matchers.iter().filter(|(program, _)| has(*program)).map(|(_, m)| m).collect();
        let task = json!({"label": format!("npm: {name}"), "type": "npm", "script": name, "problemMatcher": matchers});
        (is_plain(name, "_-:.") && !is_hook(name)).then(|| (name.clone(), task))
    };
    Ok(scripts.iter().filter_map(task).collect())
}

/// The targets that are words, not files or patterns. Asking `make` would run the file's `$(shell)`.
fn make(text: &str, _: &str) -> Result<Scripts> {
    let mut targets = indexmap::IndexSet::new();
    let (mut is_in_define, mut has_rule) = (false, false);
    let text = text.replace("\\\r\n", " ").replace("\\\n", " ");
    for line in text.lines().filter(|line| !line.starts_with('\t')) {
        let line = line.split('#').next().unwrap_or_default();
        let opens = line.split_whitespace().take(2).any(|word| word == "define");
        is_in_define = (is_in_define || opens) && line.trim() != "endef";
        let first = line.split([' ', '(']).find(|word| !word.is_empty());
        if is_in_define || first.is_some_and(|word| DIRECTIVES.contains(&word)) {
            continue;
        }
        let line = without_references(line);
        let Some((names, rest)) = line.split_once(':') else { continue };
        let is_assignment =
            names.contains('=') || rest.split(';').next().is_some_and(|r| r.contains('='));
        if !is_assignment {
            has_rule = true;
            let words = names.split_whitespace().filter(|name| is_plain(name, "_-"));
            targets.extend(words.map(str::to_owned));
        }
    }
    let task = |args: &[&str]| {
        let label = [&["make"], args].concat().join(" ");
        json!({"label": label, "type": "process", "command": "make", "args": args, "problemMatcher": "$gcc"})
    };
    // With no target that is a word, the first rule makes a file, and plain `make` is the build.
    let default = (has_rule && targets.is_empty()).then(|| ("build".to_owned(), task(&[])));
    Ok(default
        .into_iter()
        .chain(targets.iter().map(|name| (name.clone(), task(&[name]))))
        .collect())
}

/// `line` with a bare `$` for each `$(…)`, whose words, `:` and `=` are not the line's own.
fn without_references(line: &str) -> String {
    let (mut kept, mut depth) = (String::new(), 0_usize);
    for c in line.chars() {
        match c {
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ if depth == 0 => kept.push(c),
            _ => {}
        }
    }
    kept
}

/// Whether it can be written into a task as it is: neither an option nor a `${variable}`.
fn is_plain(name: &str, marks: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || marks.contains(c))
}
