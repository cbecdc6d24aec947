//! Finding the project.

use serde_json::json;

use super::*;
use crate::harness::*;

fn list_from(scratch: &Scratch, folder: &str) -> Value {
    std::fs::create_dir_all(scratch.path(folder)).unwrap();
    finish(scratch.command(&["list", "--json"]).current_dir(scratch.path(folder))).json()
}

#[test]
fn it_is_found_up_to_ten_parents_away() {
    let scratch = one("true", json!({}));
    assert_eq!(list_from(&scratch, &"d/".repeat(10))["tasks"][0]["label"], "t");
    assert_refused(&list_from(&scratch, &"d/".repeat(11)), "no_project", "--project-root");
}

#[test]
fn the_walk_enters_neither_home_nor_a_shared_folder_and_leaves_no_worktree() {
    let scratch = one("true", json!({}));
    scratch.write("../home/.vscode/tasks.json", "{}");
    assert_eq!(list_from(&scratch, "../home/work")["error"]["code"], "no_project");

    scratch.write("../public/.vscode/tasks.json", "{}");
    std::fs::set_permissions(scratch.path("../public"), PermissionsExt::from_mode(0o1777)).unwrap();
    assert_eq!(list_from(&scratch, "../public/work")["error"]["code"], "no_project");

    scratch.write(".gitignore", ".vscode\n");
    let scratch = scratch.with_git();
    scratch.git(&["worktree", "add", "-q", "inner"]);
    assert_refused(&list_from(&scratch, "inner/src"), "no_tasks_json", "project/inner");
}

#[test]
fn a_root_that_is_named_must_be_valid() {
    let finished = Scratch::empty().cli(&["serve", "--project-root", "${workspaceFolder}"]);
    assert_eq!((finished.code, &*finished.stdout), (Some(6), ""));
    assert!(finished.stderr.contains("did not expand"), "{finished:?}");
}

#[test]
fn a_clients_variable_beats_the_working_folder() {
    let scratch = one("true", json!({}));
    for variable in ["TASKRIG_PROJECT_ROOT", "CLAUDE_PROJECT_DIR", "WORKSPACE_FOLDER_PATHS"] {
        let mut client = Client::start(
            scratch.command(&["serve"]).current_dir("/").env(variable, &scratch.root),
        );
        assert_eq!(client.tool_names()[0], "t");
    }
}

#[test]
fn the_clients_roots_are_the_last_resort() {
    let scratch = Scratch::empty();
    scratch
        .write("../my app/.vscode/tasks.json", json!({"tasks": [tool("t", "true")]}).to_string());
    let mut client = Client::spawn(&mut scratch.command(&["serve"]));
    client.initialize(json!({"roots": {}}));
    let listing = client.ask("tools/list", json!({}));
    let id = client.notification("roots/list")["id"].take();
    client.send(json!({"id": id, "result": {"roots": [{"uri": format!("file://{}/my%20app", scratch.base.display())}]}}));
    assert_eq!(client.reply(listing)["result"]["tools"][0]["name"], "t");
}

#[test]
fn with_no_project_the_server_says_so_and_writes_nothing() {
    let scratch = Scratch::empty();
    let mut client = scratch.serve(&[]);
    assert_has(&client.info["instructions"], "global-only");
    client.ok("run_status", json!({}));
    client.close();
    assert_eq!(scratch.root.read_dir().unwrap().count(), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_whose_name_is_not_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let scratch = one("echo ran", json!({}));
    let folder = scratch.base.join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    std::fs::rename(&scratch.root, &folder).unwrap();
    let json =
        |args: &[&str]| finish(scratch.command(args).arg("--json").current_dir(&folder)).json();
    assert_eq!(json(&["run", "t"])["stdout"], "ran\n");
    assert_eq!(json(&["logs"])["runs"][0]["tool"], "t");
}
