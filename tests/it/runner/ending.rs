//! However a run ends, nothing of it is left.

use serde_json::json;

use super::*;
use crate::harness::*;

use std::os::unix::process::ExitStatusExt;

/// Each ignores TERM. They stay in the group, take a group of their own, become a daemon, and
/// clear their environment.
const FAMILY: &str = r#"
stubborn='trap "" TERM HUP INT; echo $$ >$0; while :; do sleep 1; done'
(sh -c "$stubborn" plain; true) &
perl -e 'setpgrp; exec @ARGV' sh -c "$stubborn" grouped &
(perl -MPOSIX -e 'setsid; exec @ARGV' sh -c "$stubborn" daemon &)
(env -i /bin/sh -c "$stubborn" bare &)
echo $$ >root; wait"#;

fn family(scratch: &Scratch) -> Vec<String> {
    ["root", "plain", "grouped", "daemon", "bare"].map(|name| pid_in(scratch, name)).into()
}

#[track_caller]
fn assert_gone(family: &[String]) {
    assert_eq!(Vec::from_iter(family.iter().filter(|pid| is_alive(pid))), Vec::<&String>::new());
}

fn started() -> (Scratch, Client, u64, Vec<String>) {
    let scratch = one(FAMILY, json!({}));
    let mut client = scratch.serve(&[]);
    let call = client.begin("t", json!({}));
    let family = family(&scratch);
    (scratch, client, call, family)
}

#[test]
fn cancel() {
    let (_scratch, mut client, call, family) = started();
    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": call}}));
    wait_until("the end", || {
        client.ok("run_status", json!({}))["runs"][0]["status"] == "cancelled"
    });
    assert_gone(&family);
}

#[test]
fn stop() {
    let (_scratch, mut client, call, family) = started();
    let id = client.ok("run_status", json!({}))["runs"][0]["runId"].take();
    assert_eq!(client.call("run_stop", json!({ "runId": id }))["status"], "cancelled");
    assert_gone(&family);
    assert_eq!(client.reply(call)["result"]["isError"], true);
}

#[test]
fn timeout() {
    let scratch = one(FAMILY, json!({"options": {"mcp": {"timeout": 3}}}));
    let mut client = scratch.serve(&[]);
    let result = client.call("t", json!({}));
    assert_eq!((&result["status"], &result["exitCode"]), (&json!("timed_out"), &Value::Null));
    assert_gone(&family(&scratch));
}

#[test]
fn input_closed() {
    let (_scratch, mut client, _, family) = started();
    assert!(client.close().success());
    assert_gone(&family);
}

#[test]
fn sigterm() {
    let (_scratch, mut client, _, family) = started();
    signal("TERM", client.child.id());
    client.child.wait().unwrap();
    assert_gone(&family);
}

#[test]
fn sigkill() {
    let (_scratch, mut client, _, family) = started();
    client.child.kill().unwrap();
    wait_until("the watchdog", || !family.iter().any(|pid| is_alive(pid)));
}

#[test]
fn sigkill_of_the_cli() {
    let scratch = one(FAMILY, json!({}));
    let mut cli = without_terminal(&scratch, &["run", "t", "--json"]).spawn().unwrap();
    let family = family(&scratch);
    let watchdog = ["-P", &cli.id().to_string(), "-f", "sweep"];
    wait_until("its watchdog to start", || {
        finish(scratch.program("pgrep").args(watchdog)).code == Some(0)
    });
    cli.kill().unwrap();
    cli.wait().unwrap();
    wait_until("the watchdog", || !family.iter().any(|pid| is_alive(pid)));
}

/// The CLI as an agent's shell starts it, even if the tests are run from a terminal.
fn without_terminal(scratch: &Scratch, args: &[&str]) -> std::process::Command {
    let mut command = scratch.program("perl");
    command
        .args(["-MPOSIX", "-e", "setsid; exec @ARGV", BIN])
        .args(args)
        .stdout(std::process::Stdio::piped());
    command
}

#[test]
fn ctrl_c_lets_the_task_clean_up_starts_nothing_more_and_is_passed_on() {
    let first = tool(
        "first",
        &format!("trap 'echo cleaned; exit 0' INT; echo $$ >pid; {}", until("never")),
    );
    let scratch =
        Scratch::new(json!([first, with(tool("t", "touch ran"), json!({"dependsOn": "first"}))]));
    let cli = without_terminal(&scratch, &["run", "t", "--json"]).spawn().unwrap();
    pid_in(&scratch, "pid");
    signal("INT", cli.id());
    let output = cli.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(2));
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&result["status"], &result["stdout"]), (&json!("cancelled"), &json!("cleaned\n")));
    assert!(!scratch.path("ran").exists());
}

#[test]
fn a_task_that_exits_0_on_term_has_not_passed() {
    let scratch = one(
        &format!("trap 'exit 0' TERM; {}", until("never")),
        json!({"options": {"mcp": {"timeout": 0.3}}}),
    );
    assert_eq!(scratch.json(&["run", "t"])["status"], "timed_out");
    assert_eq!(scratch.cli(&["run", "t"]).code, Some(124));
}

#[test]
fn a_dependency_keeps_its_own_timeout() {
    let slow = with(tool("slow", "sleep 1000"), json!({"options": {"mcp": {"timeout": 0.2}}}));
    let result = Scratch::new(json!([slow, with(tool("t", "true"), json!({"dependsOn": "slow"}))]))
        .json(&["run", "t"]);
    assert_eq!(result["status"], "timed_out");
    assert_eq!(
        [&result["steps"][0]["status"], &result["steps"][1]["status"]],
        ["timed_out", "skipped"]
    );
}

#[test]
fn the_run_ends_with_its_process_and_what_was_set_apart_ends_with_the_server() {
    let command = format!(
        "sleep 1000 & echo $! >child; (trap '' HUP; echo >ready; exec yes >&2) & echo $! >apart; {}; cat; echo done",
        until("ready")
    );
    let scratch = one(&command, json!({}));
    let mut client = scratch.serve(&[]);
    let result = client.ok("t", json!({}));
    assert_eq!((&result["status"], &result["stdout"]), (&json!("passed"), &json!("done\n")));
    wait_until("the hang-up", || !is_alive(&pid_in(&scratch, "child")));
    assert!(is_alive(&pid_in(&scratch, "apart")));
    client.close();
    assert_gone(&[pid_in(&scratch, "apart")]);
}

#[test]
fn a_task_that_is_killed_has_failed() {
    let result = one("kill -9 $$", json!({})).json(&["run", "t"]);
    assert_eq!((&result["status"], &result["exitCode"]), (&json!("failed"), &json!(137)));
}

#[test]
fn a_missing_program_is_named_with_the_path() {
    let task = |kind| json!({"type": kind, "options": {"env": {"PATH": "/nowhere:/usr/bin"}}});
    let process = one("no-such-program", task("process")).json(&["run", "t"]);
    assert_eq!(
        process["stderr"],
        "The program 'no-such-program' was not found. The PATH was: /nowhere:/usr/bin\n"
    );
    assert_eq!(process["exitCode"], 127);
    let shell = one("no-such-program", task("shell")).json(&["run", "t"]);
    assert_has(&shell["stderr"], "no-such-program");
    assert_has(&shell["warnings"][0], "/nowhere:/usr/bin");
}
