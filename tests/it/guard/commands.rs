//! `taskrig guard`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::*;
use crate::harness::finish;

#[test]
fn status_lists_sessions_and_shows_one() {
    let agent = Agent::new();
    let id = agent.session.as_str().unwrap();
    assert_holds(agent.scratch.cli(&["guard", "status"]).ok(), &[id, "TASK-1", "CSV export"]);
    let shown = agent.scratch.cli(&["guard", "status", id]).ok();
    assert_holds(&shown, &["pending  run of test  The suite passes", "Run `taskrig run test`."]);
    assert_eq!(agent.scratch.cli(&["guard", "status", "TASK-1"]).ok(), shown);
    assert_eq!(agent.scratch.cli(&["guard", "status", "session_0"]).code, Some(3));
    assert_eq!(agent.scratch.cli(&["guard", "verify", "TASK-2"]).code, Some(3));
}

#[test]
fn verify_runs_only_when_told_and_only_what_does_not_hold() {
    let lint = tool("lint", "echo ran >> ../lint-runs", json!({"tool": "lint", "doneCheck": true}));
    let mut agent = Agent::in_project(project(tasks(json!({}), &[lint])));
    let refused = agent.scratch.cli(&["guard", "verify"]);
    assert_eq!(refused.code, Some(5));
    assert_holds(
        refused.stdout,
        &["test has not been run", "lint has not been run", "not ready: 2 remaining"],
    );

    agent.scratch.write("../fail", "");
    assert_eq!(
        agent.scratch.json(&["guard", "verify", "--run"])["remaining"][0]["reason"],
        "failed"
    );
    agent.remove("../fail");
    assert_holds(agent.scratch.cli(&["guard", "verify", "--run"]).ok(), &["✓ ready"]);
    assert_eq!(agent.scratch.read("../lint-runs"), "ran\n");
    assert_eq!(agent.done()["state"], "done");
}

#[test]
fn with_nothing_to_verify_it_says_so_and_writes_nothing() {
    let scratch = Scratch::new(json!([]));
    assert_holds(scratch.cli(&["guard", "verify"]).ok(), &["Nothing was verified"]);
    assert_holds(scratch.cli(&["guard", "status"]).ok(), &["No session is open"]);
    assert_eq!(scratch.cli(&["guard", "report"]).code, Some(3));
    assert!(!scratch.path(".mcp-tasks").exists());
    assert_eq!(Scratch::empty().cli(&["guard", "verify"]).code, Some(6));
}

#[test]
fn the_documented_hook_stops_a_push_and_minds_only_its_own_worktree() {
    let scratch = project(tasks(json!({"doneCheck": true}), &[])).with_git();
    let hook = include_str!("../../../docs/guard.md")
        .split("```sh\n")
        .find(|block| block.starts_with("#!"));
    scratch.write(".git/hooks/pre-push", hook.unwrap().split("```").next().unwrap());
    fs::set_permissions(scratch.path(".git/hooks/pre-push"), Permissions::from_mode(0o755))
        .unwrap();
    scratch.git(&["init", "-q", "--bare", "../remote"]);
    scratch.git(&["worktree", "add", "-q", "../other"]);
    let agent = Agent::with_goal(scratch, json!({"doneCriteria": [{"description": "Unfinished"}]}));
    let folder = std::path::Path::new(crate::harness::BIN).parent().unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    let push = |from: &str| {
        finish(
            agent
                .scratch
                .program("git")
                .args(["-C", from, "push", "../remote", "HEAD"])
                .env("PATH", &path),
        )
    };
    assert_eq!(push(".").code, Some(1));
    agent.scratch.write("../fail", "");
    assert_eq!(push("../other").code, Some(1));
    agent.remove("../fail");
    push("../other").ok();
}

#[test]
fn the_next_step_runs_the_check_though_its_tool_is_another_tasks_label() {
    let other = json!({"label": "test", "type": "shell", "command": "true"});
    let scratch = project(tasks(json!({"doneCheck": true}), &[other]));
    let remaining = scratch.json(&["guard", "verify"])["remaining"][0].take();
    assert_eq!(remaining["id"], "test");
    assert_eq!(remaining["next"], "Run `taskrig run 'Unit tests'`.");
    scratch.cli(&["run", "Unit tests"]).ok();
    scratch.cli(&["guard", "verify"]).ok();
}

#[test]
fn verify_names_the_way_past_a_session_that_was_given_up() {
    let agent = Agent::new();
    let id = agent.session.as_str().unwrap();
    let refused = agent.scratch.cli(&["guard", "verify"]);
    assert_holds(refused.stdout, &["\"CSV export\" is not ready", &format!("guard reset {id}`")]);
    agent.scratch.cli(&["guard", "reset", id]).ok();
    agent.scratch.cli(&["guard", "verify"]).ok();
}

#[test]
fn another_clones_session_counts_once_its_task_is_started_here() {
    let (ours, theirs) = (project(tasks(json!({}), &[])), project(tasks(json!({}), &[])));
    ours.git(&["init", "-q", "--bare", "../remote.git"]);
    let remote = ours.base.join("remote.git");
    let join = |clone: &Scratch| {
        clone.write(".mcp-tasks.edn", "{}");
        clone.cli(&["git", "init", remote.to_str().unwrap()]).ok();
    };
    join(&theirs);
    let mut agent = Agent::in_project(theirs);
    agent.client.ok("task_unclaim", json!({"ref": 1}));
    agent.scratch.cli(&["sync"]).ok();
    join(&ours);
    assert_holds(ours.cli(&["guard", "verify"]).ok(), &["other checkouts were not judged: 1"]);
    ours.cli(&["task", "start", "1"]).ok();
    assert_eq!(ours.json(&["guard", "verify"])["remaining"][0]["reason"], "not_run");
}
