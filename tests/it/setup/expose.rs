//! `taskrig expose`.

use serde_json::{Value, json};

use super::{TASKS, assert_refused, jsonc, with_file};
use crate::harness::{Scratch, assert_has};

fn tools(result: &Value) -> Vec<&str> {
    result["tasks"].as_array().unwrap().iter().map(|task| task["tool"].as_str().unwrap()).collect()
}

fn labelled(labels: &[&str]) -> Scratch {
    Scratch::new(labels.iter().map(|label| json!({"label": label, "command": "true"})).collect())
}

/// `«` and `»` mark what is added to the task.
#[test]
fn it_only_adds_and_in_the_manner_of_the_task() {
    for task in [
        r#"{"label": "Unit tests", "command": "true"«, "options": { "mcp": { "tool": "unit_tests" } }»}"#,
        r#"{label: 'Unit tests', command: 'true'«, "options": { "mcp": { "tool": "unit_tests" } }», /* } */ }"#,
        "{\n    \"label\": \"Unit tests\",\n\n    \"command\": \"true\"«,» // a, b  «\n    \"options\": { \"mcp\": { \"tool\": \"unit_tests\" } }»\n  }",
        "{\n\t\"label\": \"Unit tests\",\n\t\"command\": \"true\" /* , */,\n\t// \"x\": 1«\n\t\"options\": { \"mcp\": { \"tool\": \"unit_tests\" } },»\n\n}",
        "{\"label\": \"Unit tests\", \"command\": \"true\", \"options\": {\n      \"cwd\": \".\"«,\n      \"mcp\": { \"tool\": \"unit_tests\" }»\n}}",
        r#"{"label": "Unit tests", "command": "true", "options": {« "mcp": { "tool": "unit_tests" } »}}"#,
        r#"{"label": "Unit tests", "command": "true", "options": {"mcp": {"timeout": 5«, "tool": "unit_tests"»}}}"#,
        r#"{"options": {"cwd": "x"}, "label": "Unit tests", "command": "true", "options": {"env": {}«, "mcp": { "tool": "unit_tests" }»}}"#,
    ] {
        let file =
            format!("// é\n{{\"tasks\": [\n  3, {{\"label\": \"other\"}},\n  {task}\n]}} // End.");
        let before: String = file.split(['«', '»']).step_by(2).collect();
        let scratch = with_file(TASKS, &before);
        scratch.cli(&["expose", "Unit tests"]).ok();
        assert_eq!(scratch.read(TASKS), file.replace(['«', '»'], ""));
        assert_eq!(scratch.json(&["run", "unit_tests"])["status"], "passed");
    }
}

#[test]
fn a_running_server_gets_the_tool_and_a_second_time_changes_nothing() {
    let scratch = labelled(&["Unit tests"]);
    let mut client = scratch.serve(&[]);
    assert_eq!(
        scratch.json(&["expose", "Unit tests", "Unit tests"])["tasks"].as_array().unwrap().len(),
        1
    );
    assert_eq!(client.ok("unit_tests", json!({}))["status"], "passed");
    let before = scratch.read(TASKS);
    assert_eq!(scratch.json(&["expose", "Unit tests"])["tasks"][0]["changed"], false);
    assert_eq!(scratch.read(TASKS), before);
}

#[test]
fn names_never_clash() {
    let labels = ["a b", "A-B", "task add", "🚀", "Тест", "say \"hi\""];
    let scratch = labelled(&labels);
    scratch.cli(&["expose", "A-B"]).ok();
    let result = scratch.json(&[&["expose"], &labels[..]].concat());
    assert_eq!(tools(&result), ["a_b_2", "a_b", "task_add_2", "task", "test", "say_hi"]);
    assert_eq!(scratch.json(&["check"])["faults"], json!([]));
}

#[test]
fn it_edits_the_task_and_the_block_that_count() {
    let system = json!({"options": {"mcp": {"tool": "not valid"}}});
    let scratch = Scratch::new(json!([
        {"label": "twice", "command": "false"},
        {"label": "twice", "command": "true", "options": null},
        {"label": "system", "command": "true", "linux": system, "osx": system},
    ]));
    scratch.cli(&["expose", "twice", "system"]).ok();
    let mut client = scratch.serve(&[]);
    assert_eq!(client.ok("twice", json!({}))["status"], "passed");
    assert_eq!(client.ok("system", json!({}))["status"], "passed");
}

#[test]
fn it_reaches_every_file_of_a_workspace() {
    let scratch = Scratch::empty();
    let tasks = |label| json!({"version": "2.0.0", "tasks": [{"label": label, "command": "true"}]});
    scratch.write(
        "all.code-workspace",
        json!({"folders": [{"path": "app"}], "tasks": tasks("outer")}).to_string(),
    );
    scratch.write("app/.vscode/tasks.json", tasks("inner").to_string());
    scratch.cli(&["expose", "--all"]).ok();
    assert_eq!(scratch.serve(&[]).tool_names()[..2], ["inner", "outer"]);
}

#[test]
fn a_detected_task_is_added_to_the_file() {
    for before in ["{}", "{\"tasks\": []}", "{\"tasks\": [\n  // None.\n]}"] {
        let scratch = with_file(TASKS, before);
        scratch.write("package.json", r#"{"scripts": {"a": "x", "b": "x"}}"#);
        scratch.cli(&["expose", "npm: a", "npm: b"]).ok();
        let second = json!({"label": "npm: b", "type": "npm", "script": "b", "options": {"mcp": {"tool": "npm_b"}}});
        assert_eq!(jsonc(&scratch.read(TASKS))["tasks"][1], second);
    }
}

#[test]
fn flags_set_the_name_the_description_and_the_done_check() {
    let scratch = labelled(&["a", "b"]);
    scratch
        .cli(&["expose", "a", "--tool", "tests", "--description", "Say \"x\"\n", "--done-check"])
        .ok();
    let options =
        json!({"mcp": {"tool": "tests", "description": "Say \"x\"\n", "doneCheck": true}});
    assert_eq!(jsonc(&scratch.read(TASKS))["tasks"][0]["options"], options);
    assert_refused(
        &scratch.json(&["expose", "b", "--tool", "tests"]),
        "invalid_argument",
        "'tests_2' would do",
    );
    assert_refused(&scratch.json(&["expose", "a", "b", "--tool", "x"]), "usage_error", "one task");
}

#[test]
fn a_chosen_name_may_have_capitals_and_dashes_but_no_twin() {
    let scratch = labelled(&["a", "b", "unit tests"]);
    for name in ["unit_tests", "Unit-Tests"] {
        assert_eq!(tools(&scratch.json(&["expose", "a", "--tool", name])), [name]);
    }
    for name in ["unit_tests", "run-log", "a b", "", "é"] {
        assert_refused(
            &scratch.json(&["expose", "b", "--tool", name]),
            "invalid_argument",
            "would do",
        );
    }
    assert_eq!(tools(&scratch.json(&["expose", "unit tests"])), ["unit_tests_2"]);
}

#[test]
fn a_task_that_cannot_run_is_exposed_by_name_with_a_warning_and_not_by_all() {
    let scratch = Scratch::new(
        json!([{"label": "w", "windows": {"command": "x"}}, {"label": "t", "command": "true"}]),
    );
    assert_eq!(tools(&scratch.json(&["expose", "--all"])), ["t"]);
    assert_has(&scratch.json(&["expose", "w"])["tasks"][0]["warning"], "only for windows");
}

#[test]
fn one_refusal_leaves_the_file_as_it_was() {
    let good = r#"{"tasks": [{"label": "build", "command": "true"},
        {"label": "odd", "command": "true", "options": []}]}"#;
    for (before, labels, code, part) in [
        (good, &["build", "biuld"][..], "unknown_task", "Did you mean 'build'?"),
        (good, &["build", "odd"], "invalid_tasks_json", "line 2: `options` must be an object"),
        (good, &[], "usage_error", "'build', 'odd'"),
        (r#"{"version": "0.1.0", "command": "make"}"#, &["make"], "invalid_task", "top-level"),
        (&good[..60], &["build"], "invalid_tasks_json", "line 2"),
    ] {
        let scratch = with_file(TASKS, before);
        assert_refused(&scratch.json(&[&["expose"], labels].concat()), code, part);
        assert_eq!(scratch.read(TASKS), before);
    }
}

#[test]
fn commands_at_the_same_time_lose_no_edit() {
    let labels: Vec<_> = (0..12).map(|n| format!("t{n}")).collect();
    let scratch = labelled(&labels.iter().map(String::as_str).collect::<Vec<_>>());
    std::thread::scope(|scope| {
        for label in &labels {
            scope.spawn(|| scratch.cli(&["expose", label]).ok());
        }
    });
    assert_eq!(tools(&scratch.json(&["list"])), labels);
}
