//! Which runs count as proof.

use std::fs;

use serde_json::json;

use super::*;
use crate::harness::{assert_has, finish};

#[test]
fn refused_then_run_then_accepted() {
    let mut agent = Agent::new();
    let remaining = agent.is_not_ready("not_run");
    assert_eq!((&remaining["id"], &remaining["next"]), (&agent.criterion, &json!("Call test().")));
    assert_eq!(agent.done()["error"]["hint"], "Call test().");
    assert!(!agent.scratch.path("../started").exists(), "verifying ran the check");
    agent.passes();
    agent.is_ready();
    assert_eq!(agent.done()["state"], "done");
}

#[test]
fn a_failure_counts_whether_or_not_a_pass_came_before() {
    let mut agent = Agent::new();
    agent.fails();
    assert_has(&agent.is_not_ready("failed")["next"], "run_log(runId=");
    agent.passes();
    agent.is_ready();
    agent.fails();
    assert_has(&agent.is_not_ready("failed")["message"], "exit code 1");
}

#[test]
fn an_edit_during_the_run_spoils_it_even_if_it_is_undone_afterwards() {
    let mut agent = Agent::new();
    let call = agent.holds_a_run();
    agent.scratch.write("src/a.txt", "two");
    agent.remove("../hold");
    assert_eq!(agent.client.result(call)["status"], "passed");
    assert_has(&agent.is_not_ready("stale")["message"], "src/a.txt changed while it ran");
    agent.scratch.write("src/a.txt", "one");
    agent.is_stale_by(&["src/a.txt"]);
}

#[test]
fn a_run_that_is_going_or_was_stopped_or_was_killed_proves_nothing() {
    let mut agent = Agent::new();
    agent.passes();
    let call = agent.holds_a_run();
    let next = agent.is_not_ready("not_run")["next"].to_string();
    assert_holds(&next, &["run_status"]);
    agent.client.call("run_stop", json!({"runId": next.split("\\\"").nth(1).unwrap()}));
    assert_eq!(agent.client.result(call)["status"], "cancelled");
    assert_has(&agent.is_not_ready("not_run")["message"], "cancelled");

    agent.remove("../hold");
    agent.passes();
    agent.holds_a_run();
    agent.client.child.kill().unwrap();
    agent.restart();
    agent.remove("../hold");
    assert_eq!(agent.is_not_ready("not_run")["next"], "Call test() again.");
}

#[test]
fn a_run_that_timed_out_proves_nothing() {
    let mut agent = Agent::in_project(project(tasks(json!({"timeout": 0.05}), &[])));
    agent.scratch.write("../hold", "");
    assert_eq!(agent.client.call("test", json!({}))["status"], "timed_out");
    assert_has(&agent.is_not_ready("failed")["message"], "timed out");
}

#[test]
fn only_a_run_with_the_checks_arguments_counts() {
    let mut agent = Agent::new();
    agent.client.ok("test", json!({"filter": "one"}));
    finish(agent.scratch.command(&["run", "test"]).env("TASKRIG_INPUT_FILTER", "one")).ok();
    assert_has(&agent.is_not_ready("not_run")["message"], "with these arguments");
    agent.client.ok("test", json!({"filter": "all"}));
    agent.is_ready();

    let criterion =
        json!({"description": "CSV", "check": "test", "checkArguments": {"filter": "csv"}});
    let mut agent =
        Agent::with_goal(project(tasks(json!({}), &[])), json!({"doneCriteria": [criterion]}));
    agent.passes();
    assert_eq!(agent.is_not_ready("not_run")["next"], "Call test(filter=\"csv\").");
    agent.scratch.cli(&["run", "Unit tests", "--input", "filter=csv"]).ok();
    agent.is_ready();
}

#[test]
fn a_file_is_the_same_argument_from_either_front_and_a_password_is_none() {
    let mut file = tasks(
        json!({}),
        &[tool("lint", "test -e ${file} -a -n ${input:key}", json!({"tool": "lint"}))],
    );
    file["inputs"]
        .as_array_mut()
        .unwrap()
        .push(json!({"id": "key", "type": "promptString", "password": true}));
    let arguments = json!({"file": "./src/a.txt", "key": "hunter2"});
    let criteria = json!([{"description": "Clean", "check": "lint", "checkArguments": arguments}]);
    let mut agent = Agent::with_goal(project(file), json!({"doneCriteria": criteria}));
    let run = ["run", "lint", "--file", "a.txt", "--input", "key=swordfish"];
    finish(agent.scratch.command(&run).current_dir(agent.scratch.path("src"))).ok();
    agent.is_ready();
    let found = finish(agent.scratch.program("grep").args(["-rlE", "hunter2|swordfish", "."]));
    assert_eq!(found.stdout, "");
}

#[test]
fn each_worktree_has_its_own_proof() {
    let mut agent = Agent::new();
    agent.scratch.git(&["worktree", "add", "-q", "../other"]);
    agent.scratch.write("../other/src/a.txt", "other");
    let run_there = |agent: &Agent| {
        finish(agent.scratch.command(&["run", "test"]).current_dir(agent.scratch.path("../other")))
            .code
    };
    assert_eq!(run_there(&agent), Some(0));
    agent.is_not_ready("not_run");

    agent.passes();
    agent.scratch.write("../fail", "");
    assert_eq!(run_there(&agent), Some(1));
    agent.is_ready();
    let there = ["-p", "../other", "guard", "verify", "TASK-1"];
    assert_eq!(agent.scratch.json(&there)["remaining"][0]["reason"], "failed");
}

#[test]
fn a_claim_is_no_proof() {
    let mut agent = Agent::new();
    let id = agent.criterion.clone();
    let claim =
        json!({"kind": "test", "summary": "Green", "command": "test", "doneCriterionIds": [id]});
    let evidence = agent.guard("add_evidence", claim);
    assert_has(&evidence["warnings"][0], "Only a passing run of test");
    let by_hand =
        json!({"criterionId": id, "status": "met", "evidenceIds": [evidence["evidenceId"]]});
    assert_code(&agent.guard("update_criterion", by_hand), "proof_required");
    agent.is_not_ready("not_run");
    assert_eq!(agent.guard("verify_done", json!({"strict": false}))["ready"], false);
}

#[test]
fn a_tracker_write_and_a_restart_leave_it_ready() {
    for is_in_git in [true, false] {
        let scratch = project(tasks(json!({}), &[]));
        let mut agent = Agent::in_project(if is_in_git { scratch.with_git() } else { scratch });
        agent.passes();
        agent.client.ok("task_comment", json!({"ref": "TASK-1", "text": "Nearly"}));
        agent.scratch.write(".mcp-tasks/prompts/simple.md", "Do it");
        agent.is_ready();
        agent.restart();
        agent.is_ready();
        assert_eq!(agent.done()["state"], "done");
    }
}

#[test]
fn a_check_counts_as_another_tasks_dependency_too() {
    let ci =
        json!({"label": "ci", "dependsOn": ["lint", "Unit tests"], "dependsOrder": "sequence"});
    let lint = tool("lint", "test ! -e ../lint-fails", json!({"tool": "lint"}));
    let mut agent = Agent::in_project(project(tasks(json!({}), &[ci, lint])));
    agent.scratch.cli(&["run", "ci", "--input", "filter=one"]).ok();
    agent.is_not_ready("not_run");
    agent.scratch.cli(&["run", "ci"]).ok();
    agent.is_ready();

    agent.scratch.write("../lint-fails", "");
    assert_eq!(agent.scratch.cli(&["run", "ci"]).code, Some(1));
    agent.is_ready();
    fs::rename(agent.scratch.path("../lint-fails"), agent.scratch.path("../fail")).unwrap();
    assert_eq!(agent.scratch.cli(&["run", "ci"]).code, Some(1));
    agent.is_not_ready("failed");
}

#[test]
fn a_pass_that_began_before_a_failure_does_not_hide_it() {
    let mut file = tasks(json!({}), &[]);
    file["tasks"][0]["command"] = format!("test -z \"$BREAK\" || exit 3; {TEST}").into();
    let mut agent = Agent::in_project(project(file));
    let call = agent.holds_a_run();
    assert_eq!(finish(agent.scratch.command(&["run", "test"]).env("BREAK", "1")).code, Some(3));
    agent.remove("../hold");
    assert_eq!(agent.client.result(call)["status"], "passed");
    agent.is_not_ready("failed");
}

#[test]
fn a_failure_that_nobody_watched_still_ends_an_old_pass() {
    let mut agent = Agent::new();
    agent.passes();
    let set = |agent: &mut Agent, status| {
        agent.guard(
            "update_criterion",
            json!({"criterionId": agent.criterion, "status": status, "note": "Slow"}),
        )
    };
    set(&mut agent, "waived");
    agent.fails();
    set(&mut agent, "pending");
    agent.is_not_ready("not_run");
}

#[test]
fn a_changed_definition_is_stale_even_if_git_ignores_it_and_is_reported() {
    let scratch = project(tasks(json!({}), &[]));
    scratch.write(".gitignore", ".vscode/\n");
    let mut agent = Agent::in_project(scratch.with_git());
    agent.passes();
    let mut file = tasks(json!({"description": "Only words"}), &[]);
    agent.scratch.set_tasks(file.clone());
    assert_eq!(agent.verify()["warnings"], json!([]));
    agent.is_ready();

    file["tasks"][0]["command"] = "true".into();
    agent.scratch.set_tasks(file);
    assert_has(&agent.is_not_ready("stale")["message"], "its definition changed");
    agent.passes();
    assert_eq!(
        agent.done()["warnings"],
        json!(["The definition of test changed since the goal was set"])
    );
    assert_holds(agent.read("/done-report"), &["The definition of test changed"]);
}

#[test]
fn a_task_without_options_is_a_check_only_where_it_is_offered() {
    let scratch = Scratch::new(json!([{"label": "Run all", "type": "shell", "command": "true"}]));
    let goal = json!({"title": "t", "goal": "g", "doneCriteria": [{"description": "d", "check": "run_all"}]});
    assert_code(&scratch.serve(&[]).call("taskguard_define_goal", goal.clone()), "invalid_check");
    let mut client = scratch.serve(&["--all-tasks"]);
    let session = json!({"sessionId": client.ok("taskguard_define_goal", goal)["sessionId"]});
    assert_eq!(
        client.ok("taskguard_verify_done", session.clone())["remaining"][0]["next"],
        "Call run_all()."
    );
    scratch.cli(&["run", "Run all"]).ok();
    assert_eq!(client.ok("taskguard_verify_done", session)["ready"], true);
}

#[test]
fn a_run_that_is_nobodys_check_takes_no_fingerprint_and_makes_no_database() {
    let scratch =
        project(tasks(json!({}), &[tool("build", "true", json!({"tool": "build"}))])).with_git();
    scratch.cli(&["run", "test"]).ok();
    scratch.serve(&[]).ok("build", json!({}));
    assert!(!scratch.path(".git/taskrig/taskrig.db").exists());

    let mut agent = Agent::in_project(scratch);
    let snapshots = agent.scratch.path(".git/taskrig/snapshots");
    fs::remove_dir_all(&snapshots).unwrap();
    agent.client.ok("build", json!({}));
    agent.scratch.cli(&["run", "build"]).ok();
    assert!(!snapshots.exists());
    agent.passes();
    assert!(snapshots.exists());
}

#[test]
fn an_old_pass_does_not_count_while_or_after_the_check_runs_as_a_dependency() {
    let mut ci = tool("ci", "true", json!({"tool": "ci"}));
    ci["dependsOn"] = json!(["Unit tests", "slow"]);
    let slow = tool("slow", "while [ -e ../slow ]; do sleep 0.01; done", json!({"tool": "slow"}));
    let mut agent = Agent::in_project(project(tasks(json!({}), &[ci, slow])));
    let start_ci = |agent: &mut Agent, files: &[&str]| {
        agent.passes();
        agent.remove("../started");
        files.iter().for_each(|file| agent.scratch.write(file, ""));
        let call = agent.client.begin("ci", json!({}));
        wait_until("the check to start", || agent.scratch.path("../started").exists());
        call
    };
    let call = start_ci(&mut agent, &["../slow", "../fail", "../hold"]);
    assert_eq!(agent.is_not_ready("not_run")["next"], "Call test() again.");
    agent.remove("../hold");
    wait_until("the failure to count", || agent.verify()["remaining"][0]["reason"] == "failed");
    agent.remove("../slow");
    assert_eq!(agent.client.result(call)["status"], "failed");
    agent.is_not_ready("failed");

    agent.remove("../fail");
    let call = start_ci(&mut agent, &["../hold"]);
    let run = agent.guard("get_status", json!({}))["evidence"][0]["runId"].take();
    agent.client.call("run_stop", json!({"runId": run}));
    assert_eq!(agent.client.result(call)["status"], "cancelled");
    assert_has(&agent.is_not_ready("not_run")["message"], "cancelled");
}

#[test]
fn a_check_that_a_server_depends_on_counts_as_soon_as_it_ends() {
    let mut serve = tool("serve", "echo ready; sleep 1000", json!({"tool": "serve"}));
    serve["dependsOn"] = "Unit tests".into();
    serve["isBackground"] = true.into();
    serve["problemMatcher"] = json!({
        "pattern": {"regexp": "^never$"},
        "background": {"activeOnStart": true, "beginsPattern": "^again", "endsPattern": "^ready"},
    });
    let mut agent = Agent::in_project(project(tasks(json!({}), &[serve])));
    let run = agent.client.ok("serve", json!({}));
    assert_eq!(run["status"], "ready");
    agent.is_ready();

    agent.scratch.write("src/a.txt", "two");
    agent.client.call("run_stop", json!({"runId": run["runId"]}));
    agent.scratch.write("src/a.txt", "one");
    agent.is_ready();
}
