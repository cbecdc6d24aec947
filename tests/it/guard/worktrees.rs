//! Proof and changed files follow a task into its worktree.

use serde_json::json;

use super::*;
use crate::harness::{assert_has, finish};

fn with_worktrees() -> Scratch {
    let scratch = project(tasks(json!({}), &[]));
    scratch.write(".mcp-tasks.edn", "{:worktree-management? true}");
    scratch.with_git()
}

#[test]
fn a_goal_from_before_the_start_is_judged_in_the_worktree() {
    let scratch = with_worktrees();
    scratch.write("only-in-main.txt", "x");
    let mut client = scratch.serve(&["--actor", "agent"]);
    client.ok("task_add", json!({"title": "Export", "description": "As CSV"}));
    let criteria = json!([{"description": "The suite passes", "check": "test"}]);
    let goal = json!({"title": "t", "goal": "g", "task": 1, "doneCriteria": criteria});
    let session = client.ok("taskguard_define_goal", goal)["sessionId"].take();
    let mut agent = Agent { client, scratch, session, criterion: Value::Null };
    agent.passes();
    let worktree = agent.client.ok("task_start", json!({"ref": 1}))["worktree"].take();
    agent.is_not_ready("not_run");
    agent.scratch.write(format!("{}/src/a.txt", worktree.as_str().unwrap()), "two");
    assert_eq!(agent.guard("check_scope_drift", json!({}))["changedFiles"], json!(["src/a.txt"]));
    agent.passes();
    agent.scratch.write("src/a.txt", "edited in main");
    assert_eq!(agent.done()["state"], "done");
    assert_holds(agent.read("/done-report"), &["**Ready.**", "Files changed (1)"]);
}

#[test]
fn a_pass_for_one_held_task_does_not_finish_another() {
    let mut agent = Agent::in_project(with_worktrees());
    agent.client.ok("task_add", json!({"title": "Other", "description": "x"}));
    agent.client.ok("task_start", json!({"ref": 2}));
    agent.passes();
    assert_has(&agent.is_not_ready("not_run")["next"], "Call task_start on this task");
    agent.client.ok("task_start", json!({"ref": 1}));
    agent.passes();
    assert_eq!(agent.done()["state"], "done");
}

#[test]
fn a_pass_in_the_main_checkout_does_not_finish_work_that_is_in_a_worktree() {
    let mut agent = Agent::in_project(with_worktrees());
    agent.scratch.cli(&["run", "test"]).ok();
    let refusal = agent.scratch.json(&["--actor", "agent", "task", "done", "1"]);
    assert_has(&refusal["error"]["hint"], "Change to ");
    agent.restart();
    agent.is_not_ready("not_run");
    agent.scratch.cli(&["guard", "verify", "TASK-1", "--run"]).ok();
    assert_eq!(agent.done()["state"], "done");
}

/// Gives the tasks.json in `folder` a doneCheck of its own.
fn add_done_check(scratch: &Scratch, folder: &str) {
    let lint = tool("lint", "true", json!({"tool": "lint", "doneCheck": true}));
    scratch.write(format!("{folder}/.vscode/tasks.json"), tasks(json!({}), &[lint]).to_string());
}

#[test]
fn a_done_check_in_one_tasks_worktree_binds_neither_the_next_task_nor_the_main_checkout() {
    let scratch = with_worktrees();
    let mut client = scratch.serve(&[]);
    for title in ["Add a linter", "Other"] {
        client.ok("task_add", json!({"title": title, "description": "x"}));
    }
    let worktree = client.ok("task_start", json!({"ref": 1}))["worktree"].take();
    add_done_check(&scratch, worktree.as_str().unwrap());
    assert_code(&client.call("task_done", json!({"ref": 1})), "not_verified");
    scratch.cli(&["guard", "verify"]).ok();

    client.ok("taskguard_define_goal", json!({"title": "t", "goal": "g", "task": 2}));
    client.ok("task_start", json!({"ref": 2}));
    assert_eq!(client.call("task_done", json!({"ref": 2}))["state"], "done");
}

#[test]
fn a_done_check_is_missed_only_in_the_checkout_that_had_it() {
    let scratch = project(tasks(json!({}), &[])).with_git();
    scratch.git(&["worktree", "add", "-q", "../other"]);
    add_done_check(&scratch, "../other");
    start_task(&mut scratch.serve(&["-p", "../other"]));
    scratch.git(&["-C", "../other", "checkout", "."]);
    scratch.cli(&["guard", "verify"]).ok();
    let there = scratch.json(&["-p", "../other", "guard", "verify"]);
    assert_eq!(there["remaining"][0]["reason"], "removed");
}

#[test]
fn a_pass_on_another_tasks_branch_is_refused_and_one_on_the_base_is_reported() {
    let scratch = project(tasks(json!({}), &[]));
    scratch.write(".mcp-tasks.edn", "{:branch-management? true}");
    let mut agent = Agent::in_project(scratch.with_git());
    agent.scratch.write("src/a.txt", "two");
    agent.scratch.git(&["commit", "-qam", "Export"]);
    agent.client.ok("task_add", json!({"title": "Other", "description": "x"}));
    agent.client.ok("task_start", json!({"ref": 2}));
    agent.passes();
    assert_has(&agent.is_not_ready("other_branch")["next"], "Call task_start(ref=\"TASK-1\")");
    agent.client.ok("task_start", json!({"ref": 1}));
    agent.is_stale_by(&["src/a.txt"]);
    assert_eq!(agent.verify()["warnings"], json!([]));

    agent.scratch.git(&["switch", "-q", "main"]);
    agent.scratch.git(&["merge", "-q", "--squash", "export"]);
    assert_has(&agent.done()["warnings"][0], "lacks the commits on export");
}

#[test]
fn a_failure_whose_log_is_in_the_worktree_is_not_sent_to_run_log() {
    let mut agent = Agent::in_project(with_worktrees());
    agent.scratch.write("../fail", "");
    assert_eq!(agent.scratch.cli(&["-p", "../project-export", "run", "test"]).code, Some(1));
    assert_eq!(agent.is_not_ready("failed")["next"], "Call test() again, and fix what it shows.");
}

#[test]
fn a_done_check_that_git_does_not_have_can_be_met_from_inside_the_worktree() {
    let lint = tool("lint", "true", json!({"tool": "lint", "doneCheck": true}));
    for (ignored, file, tool) in [
        (".vscode", tasks(json!({"doneCheck": true}), &[]), "test"),
        ("", tasks(json!({"doneCheck": true}), &[]), "test"),
        ("", tasks(json!({}), &[lint]), "lint"),
    ] {
        let scratch = project(tasks(json!({}), &[]));
        scratch.write(".mcp-tasks.edn", "{:worktree-management? true}");
        scratch.write(".gitignore", ignored);
        let scratch = scratch.with_git();
        scratch.set_tasks(file);
        scratch.cli(&["task", "add", "Export"]).ok();
        scratch.cli(&["task", "start", "1"]).ok();
        let there = |args: &[&str]| {
            finish(scratch.command(args).current_dir(scratch.path("../project-export")))
        };
        assert_holds(there(&["list"]).ok(), &["Unit tests"]);
        assert_holds(
            there(&["task", "done", "1"]).stderr,
            &[&format!("Run `taskrig run {tool}`.")],
        );
        there(&["run", tool]).ok();
        there(&["task", "done", "1"]).ok();
    }
}
