//! Where the database is, when it is made, and what happens when it or its disk fails.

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
fn a_database_from_before_git_init_moves_out_of_the_reach_of_git_clean() {
    let scratch = Scratch::new(json!([]));
    let mut servers = [(); 4].map(|()| scratch.serve(&[]));
    for server in &mut servers {
        add(server, "Before", json!({}));
    }
    // These are under way while the repository appears and the first of them moves the database.
    let task = json!({"title": "During", "description": "d"});
    let begin = |servers: &mut [Client; 4]| {
        servers.each_mut().map(|server| [(); 10].map(|()| server.begin("task_add", task.clone())))
    };
    let early = begin(&mut servers);
    let scratch = scratch.with_git();
    let late = begin(&mut servers);
    for (server, calls) in servers.iter_mut().zip(early.iter().zip(&late)) {
        for call in calls.0.iter().chain(calls.1) {
            assert_eq!(server.result(*call)["title"], "During");
        }
    }
    assert_eq!(titles(&scratch).len(), 84);
    scratch.git(&["clean", "-xfdq"]);
    scratch.git(&["worktree", "add", "-q", "../sibling"]);
    for server in &mut servers {
        add(server, "After", json!({}));
    }
    for way in [["-p", "."], ["-p", "../sibling"], ["--tasks-dir", ".mcp-tasks"]] {
        assert_eq!(ids(&scratch.json(&[way[0], way[1], "task", "list"])).len(), 88, "{way:?}");
    }
    assert_eq!(databases(&scratch.base).len(), 1);
    scratch.cli(&["doctor"]).ok();
}

#[test]
fn a_first_write_that_git_init_overtakes_makes_no_second_database() {
    let scratch = Scratch::new(json!([]));
    let mut server = scratch.serve(&[]);
    let turn = std::fs::File::open(&scratch.root).unwrap();
    turn.lock().unwrap();
    let call = server.begin("task_add", json!({"title": "Early", "description": "d"}));
    server.ok("brief", json!({}));
    scratch.git(&["init", "-q"]);
    drop(turn);
    scratch.cli(&["task", "add", "Late"]).ok();
    assert_eq!(server.result(call)["title"], "Early");
    assert_eq!(titles(&scratch).len(), 2);
    assert_eq!(databases(&scratch.base), [scratch.path(".git/taskrig/taskrig.db")]);
}

#[test]
fn projects_that_one_repository_comes_to_hold_keep_their_own_tasks() {
    let scratch = Scratch::empty();
    for name in ["a", "b"] {
        scratch.write(format!("{name}/kept"), "");
        scratch.cli(&["-p", name, "task", "add", name]).ok();
    }
    let scratch = scratch.with_git();
    for name in ["a", "b", "a", "b"] {
        let listed =
            finish(scratch.command(&["task", "list", "--json"]).current_dir(scratch.path(name)));
        assert_eq!(column(&listed.json(), "title"), [name]);
        scratch.git(&["clean", "-xfdq", name]);
    }
}

#[test]
fn a_database_that_was_emptied_is_an_error_and_is_left_alone() {
    for size in [0, 1] {
        let scratch = project();
        scratch.cli(&["task", "add", "Lost"]).ok();
        let mut server = scratch.serve(&[]);
        server.ok("brief", json!({}));
        scratch.write(".git/taskrig/taskrig.db", vec![b'\n'; size]);
        for refusal in [
            scratch.json(&["task", "list"]),
            scratch.json(&["task", "add", "t"]),
            server.call("brief", json!({})),
            server.call("task_add", json!({"title": "t", "description": "d"})),
        ] {
            assert_eq!(code(&refusal), "unusable_database");
            assert_has(&refusal["error"]["message"], "taskrig.db: the file was cut");
        }
        assert_eq!(scratch.read(".git/taskrig/taskrig.db").len(), size);
    }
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

#[test]
fn a_server_that_started_before_git_init_uses_the_same_database_as_a_command() {
    let scratch = Scratch::new(json!([]));
    let mut server = scratch.serve(&[]);
    server.ok("brief", json!({}));
    scratch.git(&["init", "-q"]);
    scratch.cli(&["task", "add", "Command"]).ok();
    add(&mut server, "Server", json!({}));
    assert_eq!(titles(&scratch), ["Server", "Command"]);
}

#[test]
fn a_running_server_never_writes_to_a_database_that_was_deleted() {
    let scratch = project();
    let mut server = scratch.serve(&[]);
    add(&mut server, "Before", json!({}));
    std::fs::remove_file(&databases(&scratch.base)[0]).unwrap();
    scratch.cli(&["task", "add", "Between"]).ok();
    // The TASK-1 that the agent knows is no longer the one with that name.
    assert_eq!(code(&server.call("task_cancel", json!({"ref": 1}))), "unusable_database");
    add(&mut server, "After", json!({}));
    assert_eq!(titles(&scratch), ["After", "Between"]);
}

#[test]
fn a_running_server_saves_a_deleted_database_and_says_so() {
    for (folder, tool, arguments) in [
        (".git/taskrig", "brief", json!({})),
        (".git/taskrig", "task_claim", json!({"ref": 1})),
        (".git", "task_add", json!({"title": "t", "description": "d"})),
    ] {
        let scratch = project();
        let mut server = scratch.serve(&[]);
        add(&mut server, "Kept", json!({}));
        std::fs::remove_dir_all(scratch.path(folder)).unwrap();
        let refusal = server.call(tool, arguments);
        assert_eq!(code(&refusal), "unusable_database");
        let command = refusal["error"]["hint"].as_str().unwrap().split('`').nth(1).unwrap();
        scratch.cli(&["import", command.strip_prefix("taskrig import ").unwrap()]).ok();
        assert_eq!(server.ok("task_show", json!({"ref": 1}))["title"], "Kept");
    }
}

#[test]
fn a_project_that_was_moved_away_is_an_error_and_is_not_made_again() {
    for scratch in [project(), Scratch::new(json!([]))] {
        let mut server = scratch.serve(&[]);
        add(&mut server, "Kept", json!({}));
        let elsewhere = scratch.base.join("elsewhere");
        std::fs::rename(&scratch.root, &elsewhere).unwrap();
        let task = json!({"title": "t", "description": "d"});
        assert_eq!(code(&server.call("brief", json!({}))), "no_project");
        assert_eq!(code(&server.call("task_add", task)), "no_project");
        assert!(!scratch.root.exists());
        std::fs::rename(&elsewhere, &scratch.root).unwrap();
        assert_eq!(add(&mut server, "Next", json!({})), "TASK-2");
    }
}

#[test]
fn a_database_that_is_damaged_under_a_server_refuses_writes() {
    let scratch = project();
    scratch.cli(&["task", "add", "First"]).ok();
    let mut server = scratch.serve(&[]);
    server.ok("brief", json!({}));
    scratch.write(".git/taskrig/taskrig.db", [7; 9000]);
    let refusal = server.call("task_add", json!({"title": "t", "description": "d"}));
    assert_eq!(code(&refusal), "unusable_database");
    assert_has(&refusal["error"]["hint"], "import");
}

/// `run` gives a command's `--json` output on a disk that takes no writes.
#[cfg(unix)]
fn only_reads_work(scratch: &Scratch, hint: &str, run: impl Fn(&[&str]) -> Value) {
    assert_eq!(column(&run(&["task", "search", "kept"]), "title"), ["Kept"]);
    assert_eq!(run(&["export"])["events"].as_array().unwrap().len(), 1);
    let refusal = run(&["task", "add", "Refused"]);
    assert_eq!(code(&refusal), "unusable_database");
    assert_has(&refusal["error"]["hint"], hint);
    assert_eq!(titles(scratch), ["Kept"]);
}

#[cfg(unix)]
#[test]
fn on_a_full_disk_tasks_can_be_read_and_a_write_says_why_it_failed() {
    let scratch = project();
    scratch.cli(&["task", "add", "Kept"]).ok();
    let no_room = ["-c", r#"trap "" XFSZ; ulimit -f 0; exec "$0" --json "$@""#];
    only_reads_work(&scratch, "full", |args| {
        finish(scratch.program("sh").args(no_room).arg(env!("CARGO_BIN_EXE_taskrig")).args(args))
            .json()
    });
}

#[cfg(unix)]
#[test]
fn a_read_only_store_can_be_read_and_a_closed_one_does_not_pass_for_empty() {
    use std::os::unix::{fs::PermissionsExt, process::CommandExt};
    let scratch = project();
    scratch.cli(&["task", "add", "Kept"]).ok();
    let chmod = |path: &Path, mode| {
        std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
    };
    // Modes don't bind root, so root runs it as nobody, from where nobody can reach it.
    let (built, program) = (env!("CARGO_BIN_EXE_taskrig"), scratch.base.join("taskrig"));
    std::fs::hard_link(built, &program)
        .or_else(|_| std::fs::copy(built, &program).map(drop))
        .unwrap();
    finish(scratch.program("chmod").args(["-R", "a+rX"]).arg(&scratch.base)).ok();
    let run = |args: &[&str]| {
        let mut command = scratch.program(program.to_str().unwrap());
        if rustix::process::geteuid().is_root() {
            command.uid(65534).gid(65534);
        }
        finish(command.arg("--json").args(args)).json()
    };
    let store = scratch.path(".git/taskrig");
    chmod(&store, 0o555);
    only_reads_work(&scratch, "write access", run);
    chmod(&store, 0o000);
    let refusal = run(&["task", "list"]);
    chmod(&store, 0o755);
    assert_eq!(code(&refusal), "unusable_database");
}
