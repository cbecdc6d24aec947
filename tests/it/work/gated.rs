//! Where git mode meets the guard: hand edits, worktrees, and sessions that travel with the tasks.

use super::*;

/// Its `test` tool is a `doneCheck`, and passes where the file `fixed` is.
fn gated(config: &str) -> Scratch {
    let mcp = json!({"tool": "test", "doneCheck": true});
    let test = json!({"label": "test", "type": "shell", "command": "test -f fixed", "options": {"mcp": mcp}});
    let scratch = Scratch::new(json!([test]));
    scratch.write(".mcp-tasks.edn", config);
    scratch.with_git()
}

#[test]
fn a_line_closed_by_hand_passes_the_gate_or_lands_in_review() {
    let scratch = gated("{}");
    scratch.cli(&["git", "init"]).ok();
    scratch.cli(&["task", "add", "T"]).ok();
    let close = |from: &str| {
        scratch.write(
            ".mcp-tasks/tasks.ednl",
            scratch.read(".mcp-tasks/tasks.ednl").replace(from, ":closed"),
        );
        scratch.json(&["task", "show", "1"])[0].take()
    };
    let refused = close(":open");
    assert_eq!(refused["state"], "review");
    assert_eq!(column(&refused["events"], "kind").last().unwrap(), "gate_refused");
    scratch.write("fixed", "");
    scratch.cli(&["run", "test"]).ok();
    assert_eq!(close(":done")["state"], "done");
}

#[test]
fn proof_is_of_the_tasks_worktree() {
    let scratch = gated("{:worktree-management? true}");
    let mut ann = agent(&scratch, "ann");
    scratch.write("fixed", "");
    assert_eq!(ann.ok("test", json!({}))["status"], "passed");
    for title in ["One", "Two"] {
        let task = add(&mut ann, title, json!({}));
        ann.ok("task_start", json!({"ref": task}));
    }
    assert_eq!(code(&ann.call("task_done", json!({"ref": 2}))), "not_verified");
    assert_eq!(ann.call("test", json!({}))["status"], "failed");
    scratch.write("../project-two/fixed", "");
    assert_eq!(ann.call("test", json!({}))["status"], "passed");
    assert_eq!(code(&ann.call("task_done", json!({"ref": 1}))), "not_verified");
    assert_eq!(ann.ok("task_done", json!({"ref": 2}))["warnings"], Value::Null);
    assert_eq!(code(&scratch.json(&["-a", "ann", "task", "done", "1"])), "not_verified");
}

#[test]
fn deleting_the_database_loses_no_task_fact_or_session() {
    let scratch = project();
    scratch.cli(&["git", "init"]).ok();
    let mut ann = agent(&scratch, "ann");
    let task = json!({"ref": add(&mut ann, "T", json!({"priority": "high", "labels": ["a"]}))});
    ann.ok("task_start", task.clone());
    ann.ok("fact_add", json!({"claim": "F", "proof": "p"}));
    let goal = json!({"title": "G", "goal": "g", "task": "TASK-1", "doneCriteria": [{"description": "c"}]});
    let session = json!({"sessionId": ann.ok("taskguard_define_goal", goal)["sessionId"]});
    let calls = [
        ("task_show", &task),
        ("fact_show", &json!({"ref": 1})),
        ("taskguard_get_status", &session),
    ];
    let mut state = || calls.map(|(tool, arguments)| ann.ok(tool, arguments.clone()));
    let before = state();
    std::fs::remove_dir_all(scratch.path(".git/taskrig")).unwrap();
    assert_eq!(state(), before);
    assert_eq!(code(&ann.call("task_done", task.clone())), "not_verified");
}
