//! Watchers and servers.

use serde_json::json;

use super::*;
use crate::harness::*;

/// Runs a cycle each time the test writes `cycleN`, which holds what it prints; `endN` ends it.
fn watcher() -> Value {
    let cycle = format!(
        "{}; echo begin; cat cycle$n; echo $n >begun$n; {}; echo end",
        until("cycle$n"),
        until("end$n")
    );
    let matcher =
        json!({"base": "$gcc", "background": {"beginsPattern": "^begin", "endsPattern": "^end"}});
    let command = format!("echo $$ >>pid; for n in 1 2 3; do {cycle}; done");
    with(tool("watch", &command), json!({"isBackground": true, "problemMatcher": matcher}))
}

fn finish_cycle(scratch: &Scratch, number: u32, text: &str) {
    scratch.write(format!("end{number}"), "");
    scratch.write("next", text);
    std::fs::rename(scratch.path("next"), scratch.path(format!("cycle{number}"))).unwrap();
}

#[test]
fn a_watcher_reports_its_latest_finished_cycle_and_never_a_running_one_as_clean() {
    let scratch = Scratch::new(json!([watcher()]));
    finish_cycle(&scratch, 1, "a.c:1:2: error: first\n");
    let mut client = scratch.serve(&[]);
    let ready = client.ok("watch", json!({}));
    assert_eq!(
        (&ready["status"], &ready["problems"][0]["message"]),
        (&json!("ready"), &json!("first"))
    );

    scratch.write("cycle2", "");
    let now = json!({"runId": ready["runId"], "wait": 0});
    let busy = wait_for("the second cycle", || {
        Some(client.ok("run_status", now.clone())).filter(|r| r["status"] != "ready")
    });
    assert_eq!((&busy["status"], &busy["problems"]), (&json!("running"), &ready["problems"]));

    let waiting = client.begin("run_status", json!({"runId": ready["runId"], "wait": 40}));
    scratch.write("end2", "");
    let clean = client.result(waiting);
    assert_eq!((&clean["status"], &clean["problems"]), (&json!("ready"), &json!([])));
    assert_eq!(clean["stdout"], "begin\nend\n");
}

#[test]
fn a_running_watcher_is_reused_by_calls_and_by_dependents() {
    let scratch = Scratch::new(json!([
        watcher(),
        with(tool("test", "echo tested"), json!({"dependsOn": "watch"}))
    ]));
    finish_cycle(&scratch, 1, "");
    let mut client = scratch.serve(&[]);
    let first = client.ok("test", json!({}));
    let run_id = &first["steps"][0]["runId"];
    assert_eq!(
        (&first["status"], &first["steps"][0]["status"]),
        (&json!("passed"), &json!("ready"))
    );
    assert_eq!(client.ok("test", json!({}))["steps"][0]["runId"], *run_id);
    assert_eq!(client.ok("watch", json!({}))["runId"], *run_id);
    assert_eq!(scratch.read("pid").lines().count(), 1);

    assert_eq!(client.call("run_stop", json!({ "runId": run_id }))["status"], "cancelled");
    assert!(!is_alive(&pid_in(&scratch, "pid")));
    assert_ne!(client.ok("watch", json!({}))["runId"], *run_id);
}

#[test]
fn stopping_a_run_stops_the_watcher_that_it_started() {
    let scratch = Scratch::new(json!([
        watcher(),
        with(tool("test", &until("never")), json!({"dependsOn": "watch"}))
    ]));
    let mut client = scratch.serve(&["--wait", "0"]);
    let run = client.ok("test", json!({}));
    let watcher = pid_in(&scratch, "pid");
    assert_eq!(client.call("run_stop", json!({"runId": run["runId"]}))["status"], "cancelled");
    assert!(!is_alive(&watcher));
}

#[test]
fn a_dependency_that_ends_in_its_first_cycle_fails_the_run() {
    let dies = with(watcher(), json!({"command": "echo begin; echo out of memory"}));
    let scratch =
        Scratch::new(json!([dies, with(tool("test", "touch ran"), json!({"dependsOn": "watch"}))]));
    let result = scratch.json(&["run", "test"]);
    assert_eq!(result["status"], "failed");
    assert_has(&result["stdout"], "out of memory");
    assert_has(&result["warnings"][0], "ended before it was ready");
    assert_eq!(scratch.cli(&["run", "test"]).code, Some(1));
    assert!(!scratch.path("ran").exists());
}

#[test]
fn a_server_with_no_ready_signal_answers_running() {
    let scratch = one("printf 'listening'; exec sleep 1000", json!({"isBackground": true}));
    let mut client = scratch.serve(&["--wait", "1000"]);
    let result = client.ok("t", json!({}));
    assert_eq!((&result["status"], &result["stdout"]), (&json!("running"), &json!("listening")));
    assert_has(&result["next"], "run_stop");
}

#[test]
fn a_dev_server_stays_ready_when_any_line_would_begin_a_cycle() {
    let signals = json!({"activeOnStart": true, "beginsPattern": ".", "endsPattern": "ready in"});
    let matcher = json!({"pattern": {"regexp": "^$"}, "background": signals});
    let scratch = one(
        "printf 'ready in 9 ms\\nLocal: here\\n'; exec sleep 1000",
        json!({"isBackground": true, "problemMatcher": matcher}),
    );
    let mut client = scratch.serve(&[]);
    wait_until("the line after the signal", || {
        let result = client.ok("t", json!({}));
        assert_eq!(result["status"], "ready");
        result["stdout"] == "ready in 9 ms\nLocal: here\n"
    });
}

#[test]
fn the_cli_ends_a_watcher_when_it_has_answered_a_script() {
    let scratch = Scratch::new(json!([watcher()]));
    finish_cycle(&scratch, 1, "");
    assert_eq!(scratch.json(&["run", "watch"])["status"], "ready");
    assert!(!is_alive(&pid_in(&scratch, "pid")));
}

#[test]
fn a_watcher_that_only_says_when_it_is_done_still_has_cycles() {
    let command = format!("for n in 1 2; do {}; cat cycle$n; done; sleep 1000", until("cycle$n"));
    let scratch =
        one(&command, json!({"isBackground": true, "problemMatcher": "$ts-checker-webpack-watch"}));
    finish_cycle(
        &scratch,
        1,
        "ERROR in a.ts:1:2\nTS1: old\nclient compiled with 1 error\nserver compiled successfully\n",
    );
    let mut client = scratch.serve(&[]);
    assert_eq!(client.ok("t", json!({}))["problems"][0]["message"], "old");
    finish_cycle(&scratch, 2, "webpack compiled successfully\n");
    let clean = wait_for("the second cycle", || {
        Some(client.ok("t", json!({}))).filter(|result| result["problems"] == json!([]))
    });
    assert_eq!([&clean["status"], &clean["stdout"]], ["ready", "webpack compiled successfully\n"]);
}

#[test]
fn a_watcher_that_stops_at_the_end_of_its_input_goes_on() {
    let scratch = Scratch::new(json!([with(
        watcher(),
        json!({"command": "echo begin; (sleep 0.2; echo end) & cat"})
    )]));
    assert_eq!(scratch.serve(&[]).ok("watch", json!({}))["status"], "ready");
    assert_eq!(scratch.json(&["run", "watch"])["status"], "ready");
}

#[test]
fn the_cli_fails_when_a_watcher_that_it_stays_for_does() {
    let dies = with(watcher(), json!({"command": "echo begin; echo end; sleep 0.3; exit 3"}));
    assert_eq!(
        Scratch::new(json!([dies, {"label": "dev", "dependsOn": "watch"}]))
            .cli(&["run", "dev"])
            .code,
        Some(3)
    );
}

#[test]
fn a_log_that_is_deleted_under_a_watcher_comes_back() {
    let scratch = Scratch::new(json!([watcher()]));
    finish_cycle(&scratch, 1, "first\n");
    let mut client = scratch.serve(&[]);
    let id = client.ok("watch", json!({}))["runId"].take();
    std::fs::remove_dir_all(scratch.path(".mcp-tasks")).unwrap();
    assert_has(&client.ok("run_log", json!({ "runId": id }))["text"], "begin\nfirst\nend\n");
}
