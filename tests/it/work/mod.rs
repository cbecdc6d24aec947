//! Tests of the tracker: the store, its two fronts, and git mode.

mod bounds;
mod branches;
mod clones;
mod commands;
mod corvee;
mod files;
mod fuzz;
mod gated;
mod git_mode;
mod model;
mod places;
mod races;
mod rules;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{Client, Scratch, assert_has};

fn project() -> Scratch {
    Scratch::new(json!([])).with_git()
}

fn agent(scratch: &Scratch, name: &str) -> Client {
    scratch.serve(&["--toolsets", "all", "--actor", name])
}

fn sample(name: &str) -> String {
    format!("{}/tests/data/tracker/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// Adds a task with this title and the other `arguments`, and gives its id.
#[track_caller]
fn add(client: &mut Client, title: &str, mut arguments: Value) -> String {
    arguments["title"] = title.into();
    arguments.as_object_mut().unwrap().entry("description").or_insert("d".into());
    client.ok("task_add", arguments)["id"].as_str().unwrap().to_owned()
}

/// One field of each item of a list, as text.
#[track_caller]
fn column(list: &Value, field: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let items = list.as_array().unwrap_or_else(|| panic!("not a list: {list}"));
    items.iter().map(|item| text(&item[field])).collect()
}

#[track_caller]
fn ids(list: &Value) -> Vec<String> {
    column(list, "id")
}

#[track_caller]
fn code(result: &Value) -> &str {
    result["error"]["code"].as_str().unwrap_or_else(|| panic!("not an error: {result}"))
}

/// The kinds of the problems in a report of `doctor`.
#[track_caller]
fn problems(report: &Value) -> Vec<&str> {
    let findings = report["local"]["findings"].as_array().unwrap_or_else(|| panic!("{report}"));
    findings
        .iter()
        .filter(|one| one["is_problem"] == true)
        .map(|one| one["kind"].as_str().unwrap())
        .collect()
}

/// Every database at or below `folder`.
fn databases(folder: &Path) -> Vec<PathBuf> {
    let all = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    all.map(|entry| entry.into_path()).filter(|path| path.ends_with("taskrig.db")).collect()
}
