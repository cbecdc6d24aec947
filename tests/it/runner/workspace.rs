//! Workspace files and their folders.

use serde_json::json;

use super::*;
use crate::harness::*;

fn multi_root() -> Scratch {
    let scratch = Scratch::empty();
    let folders = json!([{"path": "client", "name": "Web"}, {"path": "../server"}]);
    let tasks = [
        with(
            tool("all", "echo ${workspaceFolder:server} ${config:mode}; pwd"),
            json!({"dependsOn": "lint"}),
        ),
        tool("show", "cat ${file}"),
    ];
    scratch.write(
        "app.code-workspace",
        json!({"folders": folders, "settings": {"mode": "shared"}, "tasks": {"tasks": tasks}})
            .to_string(),
    );
    let build = json!({"label": "build", "type": "shell", "command": "echo ${workspaceFolderBasename} ${config:mode}"});
    scratch.write(
        "client/.vscode/tasks.json",
        json!({"tasks": [build, tool("lint", "touch linted")]}).to_string(),
    );
    scratch.write(
        "../server/.vscode/tasks.json",
        json!({"tasks": [build, {"label": "own", "dependsOn": "build"}]}).to_string(),
    );
    scratch.write("../server/.vscode/settings.json", r#"{"mode": "own"}"#);
    scratch
}

#[test]
fn its_tasks_run_in_the_first_folder_and_can_name_the_others() {
    let scratch = multi_root();
    let mut client = scratch.serve(&[]);
    let base = scratch.base.display();
    assert_eq!(
        client.ok("all", json!({}))["stdout"],
        format!("{base}/server shared\n{base}/project/client\n")
    );
    assert!(scratch.path("client/linted").exists());
    assert_has(
        &client.ok("show", json!({"file": "../server/.vscode/settings.json"}))["stdout"],
        "own",
    );
}

#[test]
fn each_folder_has_its_own_tasks_and_settings() {
    let scratch = multi_root();
    assert_eq!(scratch.json(&["run", "build"])["stdout"], "client shared\n");
    assert_eq!(scratch.json(&["run", "build (server)"])["stdout"], "server own\n");
    assert_eq!(scratch.json(&["run", "own"])["stdout"], "server own\n");
}

#[test]
fn one_broken_file_costs_only_its_own_tasks() {
    let scratch = multi_root();
    scratch.write("../server/.vscode/tasks.json", "{");
    assert_eq!(scratch.serve(&[]).ok("all", json!({}))["status"], "passed");
    assert!(scratch.cli(&["check"]).stdout.contains("server/.vscode/tasks.json:1: error"));
}
