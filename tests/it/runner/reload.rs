//! Task files that change under a running server.

use serde_json::json;

use super::*;
use crate::harness::*;

use super::protocol::stateless;

const CHANGED: &str = "notifications/tools/list_changed";

#[test]
fn a_call_always_sees_the_file_as_it_is() {
    let scratch = one("echo 0", json!({}));
    let mut client = scratch.serve(&[]);
    for n in 1..10 {
        scratch.set_tasks(json!([tool("t", &format!("echo {n}"))]));
        assert_eq!(client.ok("t", json!({}))["stdout"], format!("{n}\n"));
    }
}

#[test]
fn a_client_with_a_handshake_is_told() {
    let scratch = one("true", json!({}));
    let mut client = scratch.serve(&[]);
    scratch.set_tasks(json!([tool("new", "true")]));
    client.notification(CHANGED);
    assert_eq!(client.tool_names()[..2], ["new", "run_status"]);
}

#[test]
fn a_stateless_client_is_told_on_its_subscription() {
    let scratch = one("true", json!({}));
    let mut client = Client::spawn(&mut scratch.command(&["serve"]));
    client.request("tools/list", stateless(json!({})));
    let id = client.ask(
        "subscriptions/listen",
        stateless(json!({"notifications": {"toolsListChanged": true}})),
    );
    client.notification("notifications/subscriptions/acknowledged");
    scratch.set_tasks(json!([tool("new", "true")]));
    assert_eq!(
        client.notification(CHANGED)["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"],
        id
    );
    client.request("tools/list", stateless(json!({})));
    assert_eq!(client.unread, Vec::<Value>::new());
}

#[test]
fn while_the_file_is_broken_its_tools_stay_and_give_its_error() {
    let scratch = one("echo ran", json!({}));
    let mut client = scratch.serve(&[]);
    for _ in 0..2 {
        scratch.write(".vscode/tasks.json", "{\n  \"tasks\": [\n    {\"label\" \"t\"}");
        assert_refused(&client.call("t", json!({})), "invalid_tasks_json", "line 3, column 14");
        assert_eq!(client.tool_names()[0], "t");
    }
    scratch.set_tasks(json!([tool("t", "echo mended")]));
    assert_eq!(client.ok("t", json!({}))["stdout"], "mended\n");
}

#[test]
fn the_server_starts_on_a_broken_file() {
    let scratch = Scratch::empty();
    scratch.write(".vscode/tasks.json", "{");
    assert_has(
        &scratch.serve(&[]).ok("run_status", json!({}))["unavailable"][0]["reason"],
        "line 1",
    );
}

#[test]
fn the_file_may_appear_later() {
    for scratch in [Scratch::empty(), Scratch::empty().with_git()] {
        let mut client = scratch.serve(&[]);
        scratch.set_tasks(json!([tool("t", "echo here")]));
        client.notification(CHANGED);
        assert_eq!(client.ok("t", json!({}))["stdout"], "here\n");
    }
}

#[test]
fn a_deleted_project_is_a_clear_error_and_stays_deleted() {
    let scratch = one("rm -rf \"$PWD\"", json!({}));
    let mut client = scratch.serve(&[]);
    client.call("t", json!({}));
    std::fs::remove_dir_all(&scratch.root).ok();
    assert_refused(&client.call("t", json!({})), "no_tasks_json", "There is no .vscode/tasks.json");
    assert!(!scratch.root.exists());
}
