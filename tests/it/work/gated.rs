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

#[test]
fn a_new_line_that_is_closed_passes_the_gate_unless_an_archive_is_being_opened() {
    let scratch = gated("{}");
    let archive = ".mcp-tasks/complete.ednl";
    scratch.write(archive, "");
    let add_closed = |id: &str| {
        let line = format!("\n{{:id {id} :title \"T{id}\" :status :closed}}");
        scratch.write(archive, scratch.read(archive) + &line);
        scratch.json(&["task", "show", id])[0]["state"].take()
    };
    assert_eq!([add_closed("1"), add_closed("2")], ["done", "review"]);
    assert!(scratch.read(".mcp-tasks/tasks.ednl").contains(":id 2, :status :done"));
    scratch.write("fixed", "");
    scratch.cli(&["run", "test"]).ok();
    assert_eq!(add_closed("3"), "done");
}

#[test]
fn a_remotes_archive_is_history_on_joining_and_what_it_closes_later_is_not() {
    let scratch = gated("{}");
    scratch.cli(&["task", "add", "Mine"]).ok();
    scratch.git(&["init", "-q", "--bare", "../remote.git"]);
    scratch.git(&["clone", "-q", "../remote.git", "../old"]);
    let publish = |file: &str, id: u32| {
        scratch
            .write(format!("../old/{file}"), format!("{{:id {id} :title \"T\" :status :closed}}"));
        for command in ["add -A", "commit -qm Closed", "push -q origin HEAD"] {
            scratch
                .git(&["-C", "../old"].into_iter().chain(command.split(' ')).collect::<Vec<_>>());
        }
    };
    publish("complete.ednl", 5);
    scratch.cli(&["git", "init", "../remote.git"]).ok();
    scratch.git(&["-C", "../old", "pull", "-q"]);
    publish("tasks.ednl", 6);
    scratch.cli(&["sync"]).ok();
    assert_eq!(column(&scratch.json(&["task", "show", "5", "6"]), "state"), ["done", "review"]);
}

#[test]
fn a_worktree_that_left_its_branch_is_still_the_one_that_is_judged() {
    let scratch = gated("{:worktree-management? true}");
    scratch.cli(&["task", "add", "One"]).ok();
    scratch.cli(&["task", "start", "1"]).ok();
    scratch.git(&["-C", "../project-one", "switch", "-q", "--detach"]);
    scratch.write("fixed", "");
    scratch.cli(&["run", "test"]).ok();
    assert_eq!(code(&scratch.json(&["task", "done", "1"])), "not_verified");
}
