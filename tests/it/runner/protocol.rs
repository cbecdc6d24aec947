//! Both revisions of the protocol.

use serde_json::json;

use super::*;
use crate::harness::*;

pub fn stateless(params: Value) -> Value {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
    });
    with(params, json!({ "_meta": meta }))
}

#[test]
fn a_stateless_client_lists_and_calls() {
    let scratch = one("echo hi", json!({}));
    let mut client = Client::spawn(&mut scratch.command(&["serve"]));
    assert_has(
        &client.request("server/discover", stateless(json!({})))["result"]["instructions"],
        scratch.root.to_str().unwrap(),
    );
    assert_eq!(
        client.request("tools/list", stateless(json!({})))["result"]["tools"][0]["name"],
        "t"
    );
    let reply = client.request("tools/call", stateless(json!({"name": "t"})));
    assert_eq!(reply["result"]["structuredContent"]["stdout"], "hi\n");
}

#[test]
fn a_failure_is_an_error_result_with_the_same_object_as_text() {
    let scratch = one("exit 2", json!({}));
    let mut client = scratch.serve(&[]);
    assert_eq!(client.info["serverInfo"]["name"], "taskrig");
    let result = client.request("tools/call", json!({"name": "t"}))["result"].take();
    assert_eq!(result["isError"], true);
    assert_eq!(result["content"][0]["text"], result["structuredContent"].to_string());
    assert_eq!(client.request("tools/call", json!({"name": "nope"}))["error"]["code"], -32602);
}

#[test]
fn only_exposed_tasks_are_tools_unless_all_are_asked_for() {
    let plain = |label| json!({"label": label, "command": "true"});
    let scratch = Scratch::new(json!([
        plain("Unit tests"),
        tool("unit_tests", "true"),
        plain("🚀 Größe"),
        plain("run log"),
        plain("!")
    ]));
    let mut client = scratch.serve(&["--toolsets", "run"]);
    assert_eq!(client.tool_names(), ["unit_tests", "run_status", "run_log", "run_stop"]);
    assert_eq!(client.request("tools/call", json!({"name": "grosse"}))["error"]["code"], -32602);
    let mut client = Client::start(scratch.command(&["serve"]).env("TASKRIG_ALL_TASKS", "1"));
    assert_eq!(
        client.tool_names()[..5],
        ["unit_tests_2", "unit_tests", "grosse", "run_log_2", "task"]
    );
}

#[test]
fn no_task_can_take_a_built_in_tools_name() {
    let scratch = Scratch::new(json!([]));
    for name in scratch.serve(&["--toolsets", "all"]).tool_names() {
        assert!(
            taskrig::tasks_json::RESERVED_TOOL_NAMES.split(' ').any(|reserved| reserved == name),
            "{name}"
        );
    }
}

#[test]
fn a_client_that_leaves_at_once_is_a_clean_exit_with_nothing_on_stdout() {
    let scratch = one("touch ran", json!({"runOptions": {"runOn": "folderOpen"}}));
    let finished = scratch.cli(&["serve"]);
    assert_eq!(finished.stderr, format!("taskrig: Project: {}\n", scratch.root.display()));
    assert_eq!(finished.ok(), "");
    assert!(!scratch.path("ran").exists());
}

#[test]
fn an_empty_variable_counts_as_unset() {
    let scratch = one("true", json!({}));
    let empty = ["HTTP", "WAIT", "TOOLSETS", "PROJECT_ROOT", "LOG_DIR", "TASKS_DIR"]
        .map(|name| (format!("TASKRIG_{name}"), ""));
    assert_eq!(
        Client::start(scratch.command(&["serve"]).envs(empty)).ok("t", json!({}))["status"],
        "passed"
    );
}
