//! The logs on disk, and reading them.

use serde_json::json;

use super::*;
use crate::harness::*;

#[test]
fn a_run_has_a_log_that_is_also_its_tools_latest_and_git_sees_neither() {
    let scratch = one("echo out; exit 3", json!({})).with_git();
    let result = scratch.serve(&[]).call("t", json!({}));
    let log = scratch.read(result["logFile"].as_str().unwrap());
    assert!(
        log.starts_with("[t] $ echo out; exit 3\nout\n[t] exit code 3\n[t: failed in "),
        "{log}"
    );
    assert_eq!(scratch.read(".mcp-tasks/logs/t.log"), log);
    assert_eq!(scratch.cli(&["logs", "t"]).ok(), log);
    assert_eq!(scratch.json(&["logs"])["runs"][0]["runId"], result["runId"]);
    assert!(scratch.cli(&["logs", "server"]).ok().contains("of t: failed"));
    assert_eq!(scratch.git(&["status", "--porcelain"]), "");
}

#[test]
fn the_folder_can_be_chosen() {
    let scratch = one("echo out", json!({}));
    scratch.serve(&["--log-dir", "build/vsc_tasks_mcp"]).ok("t", json!({}));
    assert!(scratch.read("build/vsc_tasks_mcp/t.log").contains("out\n"));
    assert!(scratch.path("build/vsc_tasks_mcp/mcp_server.log").exists());
    assert!(!scratch.path(".mcp-tasks").exists());
}

#[test]
fn a_folder_that_is_deleted_or_cannot_be_written_fails_no_task() {
    let scratch = one(
        "echo before; until [ -e .mcp-tasks/logs/t.log ]; do sleep 0.01; done; sleep 0.1; rm -rf .mcp-tasks; echo after",
        json!({}),
    );
    let result = scratch.json(&["run", "t"]);
    assert!(scratch.read(result["logFile"].as_str().unwrap()).contains("before\nafter\n"));

    let scratch = one("echo out", json!({}));
    scratch.write(".mcp-tasks", "a file where the folder should be");
    let result = scratch.json(&["run", "t"]);
    assert_eq!(
        (&result["status"], &result["stdout"], &result["logFile"]),
        (&json!("passed"), &json!("out\n"), &Value::Null)
    );
    assert_has(&result["warnings"][0], "Cannot write the log");
}

#[test]
fn old_logs_are_pruned_but_not_that_of_a_run_still_going() {
    let scratch = Scratch::new(json!([
        tool("t", "true"),
        with(tool("server", "sleep 1000"), json!({"isBackground": true}))
    ]));
    let mut client = scratch.serve(&[]);
    let server = client.ok("server", json!({}));
    let first = client.ok("t", json!({}))["logFile"].take();
    let made = (1..400).find(|_| {
        client.ok("t", json!({})).is_object() && !scratch.path(first.as_str().unwrap()).exists()
    });
    assert!(made.is_some_and(|made| made >= 80), "{made:?}");
    let runs = scratch.json(&["logs"])["runs"].as_array().unwrap().clone();
    assert_eq!(runs.len(), 81);
    assert_eq!(runs.last().unwrap()["runId"], server["runId"]);
}

#[test]
fn run_log_pages_and_searches_also_after_a_restart() {
    let scratch = one("seq 200000", json!({}));
    let id = scratch.json(&["run", "t"])["runId"].take();
    let mut client = scratch.serve(&[]);
    let mut page = |request| client.ok("run_log", with(json!({ "runId": id }), request));
    let expected = json!({"text": "150000\n150001\n", "offset": 150_000, "totalLines": 200_003, "nextOffset": 150_002});
    assert_eq!(page(json!({"offset": 150_000, "limit": 2})), expected);
    assert_eq!(page(json!({"offset": -3, "limit": 1}))["text"], "200000\n");
    assert_eq!(page(json!({"offset": 999_999}))["text"], "");
    let first = page(json!({"grep": "^1?77777$", "limit": 1}));
    assert_eq!(first["text"], "77778: 77777\n");
    let second = page(json!({"grep": "^1?77777$", "offset": first["nextOffset"]}));
    assert_eq!((&second["text"], second.get("nextOffset")), (&json!("177778: 177777\n"), None));
    assert_eq!(page(json!({"grep": "[t"}))["text"].as_str().unwrap().lines().count(), 3);
    assert!(page(json!({"limit": 1_000_000})).to_string().len() <= 8192);
    assert_eq!(page(json!({"offset": "1", "limit": "1"}))["text"], "1\n");
    assert_refused(
        &client.call("run_log", json!({"runId": id, "limit": "few"})),
        "invalid_argument",
        "`limit`",
    );
}

#[test]
fn a_long_line_is_read_in_parts() {
    let scratch = one("seq 3000 | tr '\\n' '\"'", json!({}));
    let mut client = scratch.serve(&[]);
    let id = client.ok("t", json!({}))["runId"].take();
    let (mut whole, mut column) = (String::new(), Some(0));
    while column.is_some() {
        let page =
            client.ok("run_log", json!({"runId": id, "offset": 1, "limit": 1, "column": column}));
        let mut parts = page["text"]
            .as_str()
            .unwrap()
            .trim_matches(['…', ']', '\n'])
            .split("[… goes on at column ");
        whole += parts.next().unwrap();
        column = parts.next().map(|number| number.parse::<u64>().unwrap());
    }
    assert_eq!(whole, (1..=3000).map(|n| format!("{n}\"")).collect::<String>());
}
