//! Long runs, and several calls at once.

use serde_json::json;

use super::*;
use crate::harness::*;

#[test]
fn a_long_run_gives_progress_then_a_handle() {
    let scratch = one(&format!("echo compiling; {}; echo linked", until("go")), json!({}));
    let mut client = scratch.serve(&["--wait", "0.1"]);
    let handle = client.ok("t", json!({}));
    assert_eq!((&handle["status"], &handle["exitCode"]), (&json!("running"), &Value::Null));
    assert_has(&handle["next"], handle["runId"].as_str().unwrap());

    let arguments = json!({"runId": handle["runId"], "wait": 40});
    let call = client.ask(
        "tools/call",
        json!({"name": "run_status", "arguments": arguments, "_meta": {"progressToken": "p"}}),
    );
    let progress =
        client.try_message(|message| message["params"]["message"] == "t: compiling").unwrap();
    assert_eq!(
        (&progress["method"], &progress["params"]["progressToken"]),
        (&json!("notifications/progress"), &json!("p"))
    );
    scratch.write("go", "");
    let result = client.result(call);
    assert_eq!(
        (&result["status"], &result["stdout"]),
        (&json!("passed"), &json!("compiling\nlinked\n"))
    );
    assert_refused(
        &client.call("run_status", json!({"runId": "../x"})),
        "unknown_run",
        "run_status()",
    );
}

#[test]
fn calls_to_one_task_take_turns_and_each_has_its_own_run() {
    let scratch = one(
        "mkdir busy || exit 9; echo x >>count; sleep 0.05; wc -l <count; rmdir busy",
        json!({}),
    );
    let mut client = scratch.serve(&[]);
    let calls: Vec<_> = (0..4).map(|_| client.begin("t", json!({}))).collect();
    let counts: Vec<_> = calls
        .into_iter()
        .map(|call| client.result(call)["stdout"].as_str().unwrap().trim().to_owned())
        .collect();
    assert_eq!(counts, ["1", "2", "3", "4"]);
}

#[test]
fn instance_limit_lets_that_many_run_at_once() {
    let scratch = one(
        &format!("echo x >>started; {}", until("go")),
        json!({"runOptions": {"instanceLimit": 2}}),
    );
    let mut client = scratch.serve(&["--wait", "0.05"]);
    let runs: Vec<_> = (0..4).map(|_| client.ok("t", json!({}))).collect();
    assert_has(&runs[2]["next"], "queued");
    assert_eq!(client.call("run_stop", json!({"runId": runs[3]["runId"]}))["status"], "cancelled");
    wait_until("two to start", || {
        std::fs::read(scratch.path("started")).is_ok_and(|text| text == b"x\nx\n")
    });
    scratch.write("go", "");
    for run in &runs[..3] {
        assert_eq!(
            client.ok("run_status", json!({"runId": run["runId"], "wait": 40}))["status"],
            "passed"
        );
    }
    assert_eq!(scratch.read("started"), "x\nx\nx\n");
}

#[test]
fn two_tools_take_turns_at_a_dependency_that_they_share() {
    let after_build = |name| with(tool(name, "true"), json!({"dependsOn": "build"}));
    let scratch = Scratch::new(json!([
        tool("build", "mkdir busy || exit 9; sleep 0.1; rmdir busy"),
        after_build("a"),
        after_build("b")
    ]));
    let mut client = scratch.serve(&[]);
    for call in ["a", "b", "build"].map(|name| client.begin(name, json!({}))) {
        assert_eq!(client.result(call)["status"], "passed");
    }
}

#[test]
fn the_result_lists_the_steps_and_shows_the_one_that_failed() {
    let all = with(
        tool("t", "echo own"),
        json!({"dependsOn": ["a", "b", "c"], "dependsOrder": "sequence"}),
    );
    let result = Scratch::new(json!([
        tool("a", "echo a"),
        tool("b", "echo b; exit 3"),
        tool("c", "echo c"),
        all
    ]))
    .json(&["run", "t"]);
    assert_eq!(
        (&result["stdout"], &result["command"], &result["exitCode"]),
        (&json!("b\n"), &json!("echo b; exit 3"), &json!(3))
    );
    let step = |label, status, code: Option<i32>| json!({"label": label, "status": status, "exitCode": code});
    assert_eq!(
        result["steps"],
        json!([
            step("a", "passed", Some(0)),
            step("b", "failed", Some(3)),
            step("c", "skipped", None),
            step("t", "skipped", None)
        ])
    );
}

#[test]
fn a_task_may_depend_on_an_earlier_one_with_its_own_label() {
    let build = |text| json!({"label": "build", "command": "echo", "args": [text]});
    let scratch =
        Scratch::new(json!([build("1"), with(build("2"), json!({"dependsOn": "build"}))]));
    assert_eq!(scratch.cli(&["run", "build"]).ok(), "1\n2\n");
}

#[test]
#[cfg(target_os = "linux")]
fn many_runs_leave_no_open_file_and_no_child_but_the_watchdog() {
    let many = json!({"runOptions": {"instanceLimit": 8}});
    let scratch = Scratch::new(json!([
        with(tool("t", "seq 5000; sleep 1000 &"), many.clone()),
        with(tool("endless", "sleep 1000"), many)
    ]));
    let mut client = scratch.serve(&["--toolsets", "run"]);
    let pid = client.child.id().to_string();
    let open_files = || std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
    let before = open_files();
    for call in Vec::from_iter(
        (0..32).map(|_| (client.begin("t", json!({})), client.begin("endless", json!({})))),
    ) {
        assert_eq!(client.result(call.0)["status"], "passed");
        client.send(json!({"method": "notifications/cancelled", "params": {"requestId": call.1}}));
    }
    let children = || finish(scratch.program("pgrep").args(["-P", &pid])).stdout.lines().count();
    wait_until("all to be closed", || open_files() == before + 1 && children() == 1);
}
