//! Where the database is, when it is made, and which ones are refused.

use super::*;
use crate::harness::finish;

fn titles(scratch: &Scratch) -> Vec<String> {
    column(&scratch.json(&["task", "list"]), "title")
}

#[test]
fn only_a_write_creates_a_database() {
    let task = json!({"label": "hi", "type": "process", "command": "true", "options": {"mcp": {"tool": "hi"}}});
    let scratch = Scratch::new(json!([task])).with_git();
    let mut server = scratch.serve(&[]);
    assert_eq!(server.ok("hi", json!({}))["status"], "passed");
    server.ok("brief", json!({}));
    assert_eq!(code(&server.call("task_claim", json!({"ref": 1}))), "task_not_found");
    assert_eq!(code(&server.call("task_next", json!({}))), "no_ready_task");
    scratch.cli(&["doctor"]).ok();
    assert!(databases(&scratch.base).is_empty());
    add(&mut server, "First", json!({}));
    assert_eq!(databases(&scratch.base), [scratch.path(".git/taskrig/taskrig.db")]);
    assert_eq!(scratch.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_database_is_found_again_after_git_init_and_after_a_config() {
    let scratch = Scratch::new(json!([]));
    let mut server = scratch.serve(&[]);
    scratch.cli(&["task", "add", "Kept"]).ok();
    scratch.git(&["init", "-q"]);
    assert_eq!(titles(&scratch), ["Kept"]);
    scratch.write("tasks/.keep", "");
    scratch.write(".mcp-tasks.edn", r#"{:tasks-dir "tasks"}"#);
    assert_eq!(add(&mut server, "Too", json!({})), "TASK-2");
    assert_eq!(databases(&scratch.base).len(), 1);
}

#[test]
fn the_folders_of_a_repository_share_a_store_unless_one_has_its_own_config() {
    let scratch = Scratch::empty().with_git();
    for folder in ["a", "b", "c"] {
        scratch.write(format!("{folder}/.vscode/tasks.json"), "{}");
    }
    scratch.write("c/.mcp-tasks.edn", "{}");
    let add = |folder| ids(&scratch.json(&["-p", folder, "task", "add", "t"])).remove(0);
    assert_eq!([add("a"), add("b"), add("c")], ["TASK-1", "TASK-2", "TASK-1"]);
    scratch.write("a/.mcp-tasks.edn", "{}");
    assert_eq!(add("a"), "TASK-3");
}

#[test]
fn a_named_folder_holds_the_store_with_or_without_a_project() {
    let scratch = Scratch::empty();
    scratch.cli(&["--tasks-dir", "../state", "task", "add", "Named"]).ok();
    for (variable, value) in
        [("TASKGUARD_STATE_DIR", "../state"), ("TASKGUARD_STATE_FILE", "../state/s.json")]
    {
        let listed = finish(scratch.command(&["task", "list", "--json"]).env(variable, value));
        assert_eq!(column(&listed.json(), "title"), ["Named"]);
    }
    assert_eq!(std::fs::read_dir(&scratch.root).unwrap().count(), 0);
}

#[test]
fn without_a_project_only_the_global_store_is_used() {
    let scratch = Scratch::empty();
    let mut server = scratch.serve(&[]);
    assert_eq!(
        code(&server.call("task_add", json!({"title": "t", "description": "d"}))),
        "no_project"
    );
    assert_eq!(add(&mut server, "Anywhere", json!({"is_global": true})), "TASK-GLOBAL-1");
    assert_eq!(server.ok("task_next", json!({}))["id"], "TASK-GLOBAL-1");
    assert_eq!(ids(&server.ok("brief", json!({}))["mine"]), ["TASK-GLOBAL-1"]);
    assert_eq!(std::fs::read_dir(&scratch.root).unwrap().count(), 0);
}

#[test]
fn a_newer_or_damaged_database_is_refused_and_left_alone() {
    let scratch = project();
    let mut server = scratch.serve(&[]);
    add(&mut server, "Kept", json!({}));
    let path = databases(&scratch.base).remove(0);
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 999).unwrap();
    assert_eq!(
        code(&server.call("task_add", json!({"title": "t", "description": "d"}))),
        "schema_too_new"
    );
    server.close();
    assert_eq!(code(&scratch.json(&["task", "list"])), "schema_too_new");

    for (content, expected) in
        [(std::fs::read(&path).unwrap(), "schema_too_new"), (vec![7; 9000], "unusable_database")]
    {
        std::fs::write(&path, &content).unwrap();
        let refused = scratch.cli(&["task", "add", "t", "--json"]);
        assert_eq!((code(&refused.json()), refused.code), (expected, Some(6)));
        assert_has(&refused.json()["error"]["message"], "taskrig.db");
        assert_eq!(std::fs::read(&path).unwrap(), content);
    }
}
