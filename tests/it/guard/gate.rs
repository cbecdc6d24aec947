//! The gate on "done", and `doneCheck`.

use serde_json::json;

use super::*;
use crate::harness::assert_has;

/// An agent that holds TASK-1 with no session, where `test` is a doneCheck.
fn under_done_check() -> (Scratch, Client) {
    let scratch = project(tasks(json!({"doneCheck": true}), &[])).with_git();
    let mut client = scratch.serve(&[]);
    start_task(&mut client);
    (scratch, client)
}

#[track_caller]
fn refused(client: &mut Client, reason: &str) -> Value {
    let mut refusal = client.call("task_done", json!({"ref": "TASK-1"}));
    assert_code(&refusal, "not_verified");
    assert_eq!(refusal["error"]["remaining"][0]["reason"], reason, "{refusal}");
    refusal["error"].take()
}

#[test]
fn a_done_check_gates_every_task_with_its_defaults() {
    let (scratch, mut client) = under_done_check();
    client.ok("task_add", json!({"title": "Never started", "description": "x"}));
    assert_code(&client.call("task_done", json!({"ref": "TASK-2"})), "not_verified");
    client.ok("test", json!({"filter": "one"}));
    assert_eq!(refused(&mut client, "not_run")["remaining"][0]["id"], "test");
    scratch.cli(&["run", "Unit tests"]).ok();
    let done = client.ok("task_update", json!({"refs": ["TASK-1", "TASK-2"], "state": "done"}));
    assert_eq!(done["result"][1]["state"], "done");
}

#[test]
fn every_way_to_done_is_gated_and_other_moves_are_not() {
    let mut agent = Agent::new();
    agent.client.ok("task_add", json!({"title": "Free", "description": "x"}));
    let both = json!({"refs": ["TASK-2", "TASK-1"], "state": "done", "title": "Changed"});
    assert_code(&agent.client.call("task_update", both), "not_verified");
    assert_code(
        &agent.client.call("task_done", json!({"ref": "TASK-1", "force": true})),
        "not_verified",
    );
    assert_eq!(agent.client.ok("task_show", json!({"ref": "TASK-2"}))["state"], "open");
    agent.client.ok("task_review", json!({"ref": "TASK-1"}));
    agent.is_not_ready("not_run");
    for command in [&["done", "TASK-1"][..], &["update", "TASK-1", "--state", "done"]] {
        let refusal = agent.scratch.cli(&[&["--actor", "agent", "task"], command].concat());
        assert_eq!(refusal.code, Some(5));
        assert_holds(
            refusal.stderr,
            &["TASK-1 is not done: test has not been run", "Run `taskrig run test`."],
        );
    }
    agent.client.ok("task_done", json!({"ref": "TASK-2"}));
    agent.client.ok("task_cancel", json!({"ref": "TASK-1"}));
}

#[test]
fn all_of_a_tasks_sessions_must_be_ready() {
    let mut agent = Agent::new();
    agent
        .client
        .ok("taskguard_define_goal", json!({"title": "Easier", "goal": "Nothing", "task": 1}));
    agent.is_not_ready("not_run");
}

#[test]
fn a_broken_tasks_json_keeps_it_shut() {
    let (scratch, mut client) = under_done_check();
    client.ok("test", json!({}));
    let whole = scratch.read(".vscode/tasks.json");
    scratch.write(".vscode/tasks.json", "{\"tasks\": [");
    assert_has(&refused(&mut client, "unavailable")["message"], "tasks.json");
    assert_eq!(scratch.cli(&["guard", "verify"]).code, Some(5));
    scratch.write(".vscode/tasks.json", whole);
    client.ok("task_done", json!({"ref": "TASK-1"}));

    let mut agent = Agent::new();
    agent.passes();
    agent.scratch.write(".vscode/tasks.json", "{\"tasks\": [");
    agent.is_not_ready("unavailable");
    agent.scratch.set_tasks(json!([]));
    assert_has(&agent.is_not_ready("unavailable")["message"], "'Unit tests' is not in");
}

#[test]
fn a_done_check_that_was_removed_keeps_it_shut_across_a_restart() {
    let (scratch, mut client) = under_done_check();
    scratch.set_tasks(tasks(json!({}), &[]));
    client.ok("test", json!({}));
    assert_has(&refused(&mut client, "removed")["hint"], "doneCheck");
    client.close();
    let mut client = scratch.serve(&[]);
    client.ok("task_start", json!({"ref": "TASK-1"}));
    std::fs::remove_file(scratch.path(".vscode/tasks.json")).unwrap();
    refused(&mut client, "removed");
    assert_eq!(scratch.json(&["guard", "verify"])["remaining"][0]["reason"], "removed");
    start_task(&mut client);
    client.ok("task_done", json!({"ref": "TASK-2"}));
}

#[test]
fn a_done_check_is_missed_from_when_the_task_was_added_unless_it_is_taken_up_without_it() {
    let first = json!({"ref": 1});
    for (before, after, is_missed) in [
        (None, None, true),
        (None, Some("task_done"), true),
        (None, Some("task_start"), false),
        (Some("task_claim"), Some("task_start"), true),
        (Some("task_done"), Some("task_start"), true),
    ] {
        let scratch = project(tasks(json!({"doneCheck": true}), &[]));
        let mut client = scratch.serve(&[]);
        client.ok("task_add", json!({"title": "Export", "description": "As CSV"}));
        before.map(|tool| client.call(tool, first.clone()));
        scratch.set_tasks(tasks(json!({}), &[]));
        after.map(|tool| client.call(tool, first.clone()));
        let result = client.call("task_done", first.clone());
        match is_missed {
            true => assert_eq!(result["error"]["remaining"][0]["reason"], "removed", "{result}"),
            false => assert_eq!(result["state"], "done", "{result}"),
        }
    }
}

#[test]
fn a_tasks_done_checks_outlive_the_database_in_git_mode_and_cost_no_commit() {
    let scratch = project(tasks(json!({}), &[])).with_git();
    scratch.cli(&["git", "init"]).ok();
    let commits = || scratch.git(&["-C", ".mcp-tasks", "log", "--format=%s"]);
    let before = commits();
    scratch.cli(&["task", "add", "One"]).ok();
    scratch.set_tasks(tasks(json!({"doneCheck": true}), &[]));
    assert_code(&scratch.json(&["task", "done", "1"]), "not_verified");
    scratch.cli(&["doctor"]).ok();
    scratch.cli(&["task", "add", "Two"]).ok();
    scratch.cli(&["task", "start", "2"]).ok();
    assert_eq!(
        commits(),
        format!("Update task #2: Two\nAdd task #2: Two\nAdd task #1: One\n{before}")
    );

    std::fs::remove_dir_all(scratch.path(".git/taskrig")).unwrap();
    scratch.set_tasks(tasks(json!({}), &[]));
    for task in ["1", "2"] {
        let refusal = scratch.json(&["task", "done", task]);
        assert_eq!(refusal["error"]["remaining"][0]["reason"], "removed", "{refusal}");
    }
}

#[test]
fn a_done_check_that_was_renamed_is_the_same_and_one_that_was_weakened_is_reported() {
    let (scratch, mut client) = under_done_check();
    scratch.set_tasks(json!([tool(
        "Quick tests",
        "true",
        json!({"tool": "test", "doneCheck": true})
    )]));
    client.ok("test", json!({}));
    let done = client.ok("task_done", json!({"ref": "TASK-1"}));
    assert_eq!(
        done["warnings"],
        json!(["The definition of test changed since the task was started"])
    );
}

#[test]
fn a_done_check_that_cannot_run_keeps_it_shut() {
    let broken = [
        tool("a", "true", json!({"tool": "a", "doneCheck": "yes"})),
        tool("a", "true", json!({"tool": "a", "doneCheck": true, "timeout": -1})),
        tool("a", "cat ${file}", json!({"tool": "a", "doneCheck": true})),
    ];
    for task in broken {
        let scratch = Scratch::new(json!([task]));
        let mut client = scratch.serve(&[]);
        start_task(&mut client);
        refused(&mut client, "unavailable");
    }
}

#[test]
fn a_systems_own_options_leave_the_done_check_in_force() {
    let mut task = tool("a", "false", json!({"tool": "a", "doneCheck": true}));
    for system in ["linux", "osx"] {
        task[system] = json!({"command": "true", "options": {"mcp": {"timeout": 600}}});
    }
    let scratch = Scratch::new(json!([task]));
    let mut client = scratch.serve(&[]);
    start_task(&mut client);
    refused(&mut client, "not_run");
    assert_eq!(client.ok("a", json!({}))["status"], "passed");
    assert_eq!(client.ok("task_done", json!({"ref": 1}))["state"], "done");
}

#[test]
fn a_waiver_needs_a_note_is_reported_and_does_not_reach_a_done_check() {
    let waive = |agent: &mut Agent, note| {
        agent.guard(
            "update_criterion",
            json!({"criterionId": agent.criterion, "status": "waived", "note": note}),
        )
    };
    let mut agent = Agent::new();
    assert_code(&waive(&mut agent, " "), "note_required");
    waive(&mut agent, "No database here");
    assert_eq!(
        agent.done()["warnings"],
        json!(["\"The suite passes\" (check test) was waived: No database here"])
    );

    let mut agent = Agent::in_project(project(tasks(json!({"doneCheck": true}), &[])));
    assert_eq!(agent.verify()["remaining"].as_array().unwrap().len(), 1);
    waive(&mut agent, "Slow");
    assert_eq!(agent.is_not_ready("not_run")["id"], "test");
}

#[test]
fn only_a_person_can_reset_a_gating_session_and_that_is_recorded() {
    let mut agent = Agent::new();
    for mode in ["archive", "delete"] {
        assert_code(&agent.guard("reset_session", json!({"mode": mode})), "session_gates_task");
        agent.is_not_ready("not_run");
    }
    agent.scratch.cli(&["guard", "reset", agent.session.as_str().unwrap()]).ok();
    assert_eq!(agent.done()["state"], "done");
    assert_holds(
        agent.client.ok("task_show", json!({"ref": 1})),
        &["session_reset", "was archived"],
    );
}

#[test]
fn only_a_person_can_override_and_that_is_recorded() {
    let mut agent = Agent::new();
    assert_code(
        &agent.client.call("task_done", json!({"ref": 1, "override": true})),
        "unknown_argument",
    );
    agent.scratch.cli(&["--actor", "agent", "task", "done", "1", "--override"]).ok();
    assert_holds(
        agent.client.ok("task_show", json!({"ref": 1})),
        &["gate_overridden", "test has not been run"],
    );
    assert_holds(agent.read("/done-report"), &["**Not ready:** 1 remaining"]);
}

#[test]
fn a_task_that_is_reopened_is_gated_again() {
    let mut agent = Agent::new();
    agent.passes();
    assert_eq!(agent.done()["state"], "done");
    agent.client.ok("task_start", json!({"ref": 1}));
    agent.scratch.write("src/a.txt", "two");
    agent.is_not_ready("stale");
    assert_holds(agent.read("/done-report"), &["**Not ready:**"]);
}

#[test]
fn a_global_task_is_gated_by_its_sessions_and_by_no_project() {
    let (scratch, mut client) = under_done_check();
    for _ in 0..2 {
        scratch.cli(&["task", "add", "Renew the domain", "--global"]).ok();
    }
    let goal = |criterion| json!({"title": "t", "goal": "g", "task": "TASK-GLOBAL-1", "doneCriteria": [criterion]});
    let checked = goal(json!({"description": "d", "check": "test"}));
    assert_code(&client.call("taskguard_define_goal", checked), "invalid_check");
    client.ok("taskguard_define_goal", goal(json!({"description": "d"})));
    assert_code(&client.call("task_done", json!({"ref": "TASK-GLOBAL-1"})), "not_verified");
    client.ok("task_done", json!({"ref": "TASK-GLOBAL-2"}));
}

#[test]
fn a_session_that_was_reset_while_its_task_was_cancelled_is_named_at_the_finish() {
    let mut agent = Agent::new();
    agent.client.ok("task_cancel", json!({"ref": 1}));
    agent.guard("reset_session", json!({"mode": "delete"}));
    agent.client.ok("task_update", json!({"refs": [1], "state": "open"}));
    assert_has(&agent.done()["warnings"][0], "(\"CSV export\") was deleted by agent");
}

#[test]
fn a_goal_that_leaves_out_the_task_in_hand_is_told_so() {
    let (scratch, mut client) = under_done_check();
    let goal = json!({"title": "t", "goal": "g"});
    assert_has(&client.ok("taskguard_define_goal", goal.clone())["warnings"][0], "task=\"TASK-1\"");
    let mut other = scratch.serve(&["--actor", "other"]);
    assert_eq!(other.ok("taskguard_define_goal", goal)["warnings"], Value::Null);
}

#[test]
fn expose_and_check_name_a_done_check_that_can_never_hold() {
    let mut watch = tool("watch", "true", json!({"tool": "watch"}));
    watch["isBackground"] = true.into();
    let lint = tool("lint", "cat ${file}", json!({"tool": "lint"}));
    let scratch = project(tasks(json!({}), &[watch, lint]));
    assert_eq!(scratch.cli(&["expose", "test", "--done-check"]).stderr, "");
    let exposed = scratch.cli(&["expose", "watch", "lint", "--done-check"]);
    assert_holds(exposed.stderr, &["'watch'", "in the background", "'lint'", "has no default"]);
    let checked = scratch.cli(&["check"]);
    assert_holds(
        checked.stdout + &checked.stderr,
        &["in the background", "has no default", "2 errors"],
    );
}

#[test]
fn a_done_check_in_another_spelling_still_gates() {
    for key in ["donecheck", "done_check", "done-check"] {
        let scratch = project(tasks(json!({key: true}), &[]));
        let mut client = scratch.serve(&[]);
        start_task(&mut client);
        refused(&mut client, "not_run");
    }
}
