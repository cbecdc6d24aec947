//! Which changes to the files make a pass stale, and which don't.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::*;
use crate::harness::{assert_has, finish};

fn passed(scratch: Scratch) -> Agent {
    let mut agent = Agent::in_project(scratch);
    agent.passes();
    agent.is_ready();
    agent
}

fn plain() -> Scratch {
    project(tasks(json!({}), &[]))
}

fn with_and_without_git() -> [Agent; 2] {
    [passed(plain().with_git()), passed(plain())]
}

#[test]
fn an_edit_an_addition_a_deletion_a_rename_and_a_new_mode_are_stale() {
    for mut agent in with_and_without_git() {
        let path = |agent: &Agent, name: &str| agent.scratch.path(name);
        agent.scratch.write("src/a.txt", "edited");
        agent.is_stale_by(&["src/a.txt"]);
        agent.scratch.write("new/deep/.empty", "");
        agent.is_stale_by(&["new/deep/.empty"]);
        fs::set_permissions(path(&agent, "src/a.txt"), Permissions::from_mode(0o755)).unwrap();
        agent.is_stale_by(&["src/a.txt"]);
        fs::rename(path(&agent, "src/a.txt"), path(&agent, "src/b.txt")).unwrap();
        agent.is_stale_by(&["src/a.txt", "src/b.txt"]);
        agent.remove("src/b.txt");
        agent.is_stale_by(&["src/b.txt"]);
        agent.scratch.write("src/a.txt/now-a-folder", "x");
        agent.is_stale_by(&["src/a.txt/now-a-folder"]);
    }
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_stale() {
    for mut agent in with_and_without_git() {
        let file = agent.scratch.path("src/a.txt");
        let time = file.metadata().unwrap().modified().unwrap();
        // First when the file is old enough for its hash to be reused, then in quick succession.
        wait_until("the file to settle", || time.elapsed().unwrap().as_millis() > 200);
        agent.is_ready();
        for content in ["two", "six", "ten"] {
            fs::write(&file, content).unwrap();
            File::options().write(true).open(&file).unwrap().set_modified(time).unwrap();
            agent.is_stale_by(&["src/a.txt"]);
        }
    }
}

#[test]
fn an_ignored_file_a_touch_and_an_edit_that_was_undone_stay_ready() {
    for mut agent in with_and_without_git() {
        agent.scratch.write("ignored/out.o", "x");
        agent.scratch.write("src/a.tmp", "x");
        agent.scratch.write("src/a.txt", "one");
        fs::create_dir(agent.scratch.path("empty")).unwrap();
        finish(agent.scratch.program("mkfifo").arg("pipe")).ok();
        agent.is_ready();
        agent.scratch.write("src/a.txt", "two");
        agent.is_not_ready("stale");
        agent.scratch.write("src/a.txt", "one");
        agent.is_ready();
    }
}

#[test]
fn what_git_does_without_changing_a_file_stays_ready() {
    let scratch = plain();
    scratch.write("gone.txt", "x");
    let mut agent = passed(scratch);
    agent.scratch.git(&["init", "-q"]);
    agent.scratch.git(&["add", "-A"]);
    agent.is_ready();
    agent.remove("gone.txt");
    agent.scratch.write("new.txt", "x");
    agent.is_stale_by(&["gone.txt", "new.txt"]);
    let commands: [&[&str]; 4] = [
        &["add", "-A"],
        &["commit", "-qm", "Work"],
        &["switch", "-qc", "topic"],
        &["rm", "-q", "--cached", "new.txt"],
    ];
    for command in commands {
        agent.scratch.git(command);
        agent.is_ready();
    }
}

#[test]
fn git_decides_what_is_ignored() {
    let scratch = plain();
    scratch.write("tracked.tmp", "one");
    scratch.write("../home/.config/git/ignore", "*.swp\n");
    let scratch = scratch.with_git();
    scratch.git(&["add", "-f", "tracked.tmp"]);
    scratch.git(&["update-index", "--assume-unchanged", "src/a.txt"]);
    scratch.write(".git/info/exclude", "notes\n");
    scratch.write(".ignore", "src\n");
    let mut agent = passed(scratch);
    agent.scratch.write("a.swp", "x");
    agent.scratch.write("notes", "x");
    agent.is_ready();
    agent.scratch.write("tracked.tmp", "two");
    agent.scratch.write("src/a.txt", "two");
    agent.is_stale_by(&["src/a.txt", "tracked.tmp"]);
}

#[test]
fn a_link_counts_by_where_it_points_and_any_name_will_do() {
    for mut agent in with_and_without_git() {
        symlink(".", agent.scratch.path("loop")).unwrap();
        symlink("nowhere", agent.scratch.path("link")).unwrap();
        agent.is_stale_by(&["link", "loop"]);
        agent.remove("link");
        symlink("src/a.txt", agent.scratch.path("link")).unwrap();
        agent.is_stale_by(&["link"]);
        agent.remove("link");
        agent.scratch.write("link", "src/a.txt");
        agent.is_stale_by(&["link"]);

        agent.scratch.write("-a \"b\"\n*é", "x");
        agent.is_stale_by(&["-a \"b\"\n*é"]);
        // Not every file system takes a name that is not UTF-8.
        let raw = agent.scratch.path(OsStr::from_bytes(b"bad\xff"));
        for content in ["one", "two"] {
            if fs::write(&raw, content).is_ok() {
                agent.is_stale_by(&["bad\u{fffd}"]);
            }
        }
    }
}

#[test]
fn submodules_and_nested_repositories_count_and_a_worktree_inside_does_not() {
    let scratch = plain().with_git();
    for folder in ["module", "nested"] {
        scratch.write(format!("{folder}/lib.txt"), "one");
        scratch.write(format!("{folder}/.gitignore"), "out\n");
        scratch.git(&["-C", folder, "init", "-q"]);
        scratch.git(&["-C", folder, "add", "-A"]);
        scratch.git(&["-C", folder, "commit", "-qm", "Start"]);
    }
    scratch.git(&["submodule", "-q", "add", "./module", "module"]);
    scratch.git(&["submodule", "-q", "absorbgitdirs"]);
    let mut agent = passed(scratch);
    for folder in ["module", "nested"] {
        agent.scratch.write(format!("{folder}/out"), "x");
        agent.is_ready();
        agent.scratch.write(format!("{folder}/lib.txt"), "two");
        agent.is_stale_by(&[&format!("{folder}/lib.txt")]);
        agent.scratch.git(&["-C", folder, "commit", "-qam", "Work"]);
        agent.is_ready();
    }
    agent.scratch.git(&["worktree", "add", "-q", "trees/other"]);
    agent.is_ready();
}

#[test]
fn all_of_the_checkout_counts_unless_it_ignores_the_project() {
    let scratch = plain();
    scratch.write("../.gitignore", "/home\n/started\n");
    scratch.write("../library/lib.txt", "one");
    scratch.git(&["init", "-q", ".."]);
    let mut agent = passed(scratch);
    agent.scratch.write("../library/lib.txt", "two");
    agent.is_stale_by(&["../library/lib.txt"]);

    agent.scratch.write("../.gitignore", "/home\n/started\n/project\n");
    agent.passes();
    agent.scratch.write("src/a.txt", "two");
    agent.is_stale_by(&["src/a.txt"]);
}

#[test]
fn the_other_folders_of_a_workspace_count() {
    let scratch = plain();
    scratch.write("all.code-workspace", r#"{"folders": [{"path": "."}, {"path": "../api"}]}"#);
    scratch.write("../api/main.txt", "one");
    let mut agent = passed(scratch.with_git());
    agent.scratch.write("../api/main.txt", "two");
    agent.is_stale_by(&["../api/main.txt"]);
}

#[test]
fn a_tasks_folder_or_a_log_folder_that_holds_the_project_does_not_hide_it() {
    let scratch = project(tasks(json!({"doneCheck": true}), &[]));
    let cli =
        |args: &[&str]| scratch.json(&[&["--tasks-dir", ".", "--log-dir", "."], args].concat());
    cli(&["run", "test"]);
    assert_eq!(cli(&["guard", "verify"])["ready"], true);
    scratch.write("src/a.txt", "two");
    assert_eq!(cli(&["guard", "verify"])["remaining"][0]["changedFiles"], json!(["src/a.txt"]));
}

#[test]
fn a_file_too_large_to_read_counts_by_its_times() {
    let scratch = plain();
    let image = File::create(scratch.path("disk.img")).unwrap();
    image.set_len(1 << 36).unwrap();
    let mut agent = passed(scratch);
    image.set_modified(std::time::UNIX_EPOCH).unwrap();
    agent.is_stale_by(&["disk.img"]);
}

#[test]
fn damaged_snapshots_cost_only_the_list_of_files() {
    let mut agent = passed(plain().with_git());
    for file in fs::read_dir(agent.scratch.path(".git/taskrig/snapshots")).unwrap() {
        fs::write(file.unwrap().path(), [7; 100]).unwrap();
    }
    agent.is_ready();
    agent.scratch.write("src/a.txt", "two");
    assert_eq!(agent.is_not_ready("stale")["message"], "test passed, but then files changed");
}

#[test]
fn files_that_cannot_be_listed_keep_it_shut() {
    let mut agent = passed(plain().with_git());
    agent.scratch.write(".git/index", "damaged");
    assert_has(&agent.is_not_ready("unavailable")["message"], "git ls-files failed");
    assert_has(&agent.client.ok("test", json!({}))["warnings"][0], "not recorded as proof");
    assert_has(&agent.is_not_ready("unavailable")["message"], "git ls-files failed");
    agent.remove(".git/index");
    assert_has(&agent.is_not_ready("stale")["message"], "could not be listed");
    agent.passes();
    agent.is_ready();
}

#[test]
fn a_repository_can_be_judged_where_git_is_not_installed() {
    let agent = passed(plain().with_git());
    let verify =
        || finish(agent.scratch.command(&["guard", "verify"]).env("PATH", "/nowhere")).code;
    assert_eq!(verify(), Some(0));
    agent.scratch.write("src/a.txt", "two");
    assert_eq!(verify(), Some(5));
}

#[test]
fn a_tracked_file_that_the_check_rewrites_counts_until_the_next_step_is_followed() {
    let stamp = tool("Unit tests", "echo x >> src/a.txt", json!({"tool": "test"}));
    let mut agent = Agent::in_project(project(json!([stamp])).with_git());
    agent.scratch.write(".gitignore", "a.txt\n");
    agent.passes();
    assert_has(&agent.is_not_ready("stale")["next"], "git rm --cached");
    agent.scratch.git(&["rm", "-q", "--cached", "src/a.txt"]);
    agent.passes();
    agent.is_ready();
}
