//! Git mode in one clone: commits, kills, lost databases, and remotes that do not answer.

use std::os::unix::fs::PermissionsExt;

use super::clones::Team;
use super::model::everything;
use super::*;
use crate::harness::finish;

fn script(scratch: &Scratch, path: &str, body: &str) {
    scratch.write(path, format!("#!/bin/sh\n{body}\n"));
    std::fs::set_permissions(scratch.path(path), std::fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn defect_4_each_change_is_a_commit_in_any_tasks_folder_and_none_in_the_project() {
    for config in [
        r#"{:tasks-dir "tasks"}"#,
        r#"{:tasks-dir "tasks" :use-git? true :enable-git-sync? false}"#,
    ] {
        let scratch = project();
        scratch.git(&["init", "-q", "tasks"]);
        scratch.write(".mcp-tasks.edn", config);
        scratch.write("tasks/notes.txt", "the user's");
        // No identity, a signature that nobody can give, and the variables of a git hook.
        scratch.write(
            "../home/.gitconfig",
            "[commit]\ngpgsign = true\n[user]\nuseConfigOnly = true\n",
        );
        let mut command = scratch.command(&["serve", "--toolsets", "all"]);
        let mut server = Client::start(
            command
                .env("GIT_DIR", scratch.path(".git"))
                .env("GIT_INDEX_FILE", scratch.path(".git/index")),
        );
        add(&mut server, &"Long ".repeat(11), json!({"description": "Make it so"}));
        server.ok("task_update", json!({"refs": [1], "title": "--T"}));
        let done = server.ok("task_done", json!({"ref": 1}));
        assert_eq!(done["modified-files"], json!(["tasks.ednl", "complete.ednl"]));
        assert_eq!(
            (&done["message"], &done["warnings"]),
            (&json!("Task completed: Make it so"), &Value::Null)
        );
        server.ok("task_reopen", json!({"ref": 1}));
        server.ok("task_cancel", json!({"ref": 1}));
        let log = scratch.git(&["-C", "tasks", "log", "--reverse", "--format=%s"]);
        let expected = "Add task #1: Long Long Long Long Long Long Long Long Long Lo...\nUpdate task #1: --T\n\
                        Complete task #1: --T\nReopen task #1: --T\nDelete task #1: --T\n";
        assert_eq!(log, expected);
        assert_eq!(scratch.git(&["-C", "tasks", "status", "--porcelain"]), "?? notes.txt\n");
        assert!(!scratch.git(&["-C", "tasks", "ls-files"]).contains("taskrig"));
        assert_eq!(scratch.git(&["log", "--format=%s"]), "Start\n");
    }
}

#[test]
fn an_explicit_false_beats_detection() {
    let scratch = project();
    scratch.git(&["init", "-q", ".mcp-tasks"]);
    scratch.write(".mcp-tasks.edn", "{:use-git? false}");
    scratch.cli(&["task", "add", "T"]).ok();
    let done = &scratch.json(&["task", "done", "1"])[0];
    assert_eq!(
        (&done["message"], &done["modified-files"]),
        (&json!("Task completed: T"), &Value::Null)
    );
    assert_eq!(scratch.git(&["-C", ".mcp-tasks", "rev-list", "--all"]), "");
}

#[test]
fn a_checkout_a_stash_a_reset_and_a_lost_database_lose_nothing() {
    let team = Team::new(&["a"], "{}");
    for command in [
        "task add One",
        "task add Two",
        "task update 1 --title Uno --priority high",
        "task start 2",
        "task done 1",
        "fact add F --proof p",
    ] {
        team.ok("a", command);
    }
    let state = || everything(&team.scratch, "../a");
    let (expected, queue) = (state(), team.queue("a"));
    let delete_database =
        || std::fs::remove_file(&databases(&team.scratch.base.join("a"))[0]).unwrap();
    let old_files =
        || drop(team.git("a", &["checkout", "-q", "HEAD~4", "--", "tasks.ednl", "complete.ednl"]));
    let steps: [&dyn Fn(); 7] = [
        &old_files,
        &|| drop(team.git("a", &["stash", "-q"])),
        &|| drop(team.git("a", &["stash", "pop", "-q"])),
        &delete_database,
        &|| drop(team.git("a", &["reset", "-q", "--hard", "HEAD~5"])),
        &|| drop(team.ok("a", "task unassign 1")),
        &delete_database,
    ];
    for (index, step) in steps.iter().enumerate() {
        step();
        assert_eq!(state(), expected, "step {index}");
    }
    assert_eq!(team.queue("a"), queue);
    team.sync(&["a"]);
    team.join("fresh", "{}");
    assert_eq!(everything(&team.scratch, "../fresh"), expected);
}

/// Stands in for git, and kills its caller before or after call number `$KILL_AT / 2`. A kill before
/// a call also leaves what a git that died in it would: its locks, and half a file.
const KILLER: &str = r#"
count=$(($(cat "$COUNT") + 2)); echo $count > "$COUNT"
if [ $count = "$KILL_AT" ]; then
    kill -9 $PPID
    case " $* " in
        *" add "* | *" commit "*) touch .git/index.lock ;;
        " merge "*) touch .git/index.lock; printf '{:id 1, :tit' > tasks.ednl ;;
    esac
    touch "$COUNT.end"; exit 1
fi
"$REAL_GIT" "$@"; status=$?
if [ $((count + 1)) = "$KILL_AT" ]; then kill -9 $PPID; touch "$COUNT.end"; fi
exit $status"#;

fn kill_at_every_git_call(config: &str) {
    let team = Team::new(&["a", "b"], config);
    let scratch = &team.scratch;
    script(scratch, "../bin/git", &format!("trap '' TERM{KILLER}"));
    let path = format!("{}:{}", scratch.base.join("bin").display(), std::env::var("PATH").unwrap());
    for step in 2.. {
        // So that the write has a merge to make.
        team.ok("b", &format!("task add Theirs{step}"));
        scratch.write("../a/.mcp-tasks.edn", "{:enable-git-sync? false}");
        team.ok("a", &format!("fact add Local{step}"));
        scratch.write("../a/.mcp-tasks.edn", config);
        team.sync(&["b"]);

        let (count, write) =
            (format!("../count{step}"), format!("task add Mine{step} --key {step}"));
        scratch.write(&count, "0");
        let mut command = scratch.command(&["-p", "../a"]);
        command
            .args(write.split(' '))
            .env("PATH", &path)
            .env("REAL_GIT", which::which("git").unwrap());
        let killed =
            finish(command.env("COUNT", scratch.path(&count)).env("KILL_AT", step.to_string()))
                .code
                .is_none();
        if killed {
            crate::harness::wait_until("the stand-in to end", || {
                scratch.path(format!("{count}.end")).exists()
            });
        }
        team.ok("a", if step % 3 == 0 { "brief" } else { "doctor" });
        let retried = &team.ok("a", &write)[0];
        assert!(!retried["warnings"].to_string().contains("saved"), "step {step}: {retried}");
        assert_eq!(team.git("a", &["status", "--porcelain"]), "", "step {step}");
        assert_eq!(
            ids(&team.ok("a", "task list")).len(),
            2 * (step - 1),
            "step {step}: {}",
            team.titles("a")
        );
        team.sync(&["a"]);
        if !killed {
            assert!(step > 20, "the write made only {step} calls");
            break;
        }
    }
    team.sync(&["b"]);
    assert_eq!(team.queue("a"), team.queue("b"));
}

#[test]
fn a_kill_at_any_step_of_a_write_is_mended_by_the_next_call() {
    kill_at_every_git_call("{}");
}

#[test]
fn a_kill_at_any_step_of_a_pushing_write_is_mended_by_the_next_call() {
    kill_at_every_git_call("{:git-push? true}");
}

#[test]
fn a_commit_that_fails_loses_nothing() {
    let team = Team::new(&["a"], "{}");
    script(&team.scratch, "../a/.mcp-tasks/.git/hooks/pre-commit", "echo not now >&2; exit 1");
    assert_has(&team.ok("a", "task add One")[0]["warnings"][0], "not now");
    std::fs::remove_file(team.scratch.path("../a/.mcp-tasks/.git/hooks/pre-commit")).unwrap();
    team.ok("a", "task add Two");
    assert_eq!(team.git("a", &["show", "HEAD:tasks.ednl"]).lines().count(), 2);
}

#[test]
fn a_silent_remote_is_waited_for_once_and_claims_that_need_it_are_refused() {
    let team = Team::new(&["a"], "{:git-push? true :git-timeout-ms 2000}");
    let scratch = &team.scratch;
    team.ok("a", "task add One");
    let pids = scratch.base.join("pids");
    script(scratch, "../silent", &format!("echo $$ >> '{}'; exec sleep 600", pids.display()));
    team.git(
        "a",
        &["config", "remote.origin.uploadpack", scratch.base.join("silent").to_str().unwrap()],
    );

    for title in ["Two", "Three"] {
        assert_has(
            &team.ok("a", &format!("task add {title}"))[0]["warnings"][0],
            "no answer within",
        );
    }
    for command in ["task claim 1", "task start 1", "task next"] {
        assert_eq!(code(&team.json("a", command)), "remote_unreachable");
    }
    assert_eq!(team.ok("a", "task claims"), json!([]));
    let pids = scratch.read(pids);
    assert_eq!(pids.lines().count(), 1);
    crate::harness::wait_until("the transport to be ended", || {
        let state = finish(scratch.program("ps").args(["-o", "stat=", "-p", pids.trim()])).stdout;
        state.trim().is_empty() || state.trim().starts_with('Z')
    });

    team.git("a", &["config", "--unset", "remote.origin.uploadpack"]);
    assert_eq!(team.ok("a", "sync")["pushed"], true);
    team.ok("a", "task claim 1");
    team.join("b", "{}");
    assert_eq!(column(&team.ok("b", "task list"), "claimed_by"), ["null", "null", "a"]);
}

#[test]
fn a_remote_that_refuses_a_push_gets_no_claim() {
    let team = Team::new(&["a"], "{:git-push? true}");
    team.ok("a", "task add One");
    script(&team.scratch, "../remote.git/hooks/pre-receive", "echo read only >&2; exit 1");
    let refusal = team.json("a", "task start 1");
    assert_has(&refusal["error"]["message"], "read only");
    assert_has(&team.ok("a", "task comment 1 Kept")[0]["warnings"][0], "saved here only");
    assert_eq!(column(&team.ok("a", "task show 1")[0]["events"], "kind"), ["created", "comment"]);
    assert!(!team.queue("a").contains("in-progress"));
}

#[test]
fn a_push_whose_answer_is_lost_doubles_nothing() {
    let team = Team::new(&["a"], "{:git-push? true}");
    script(&team.scratch, "../remote.git/hooks/post-receive", "exec sleep 600");
    team.scratch.write("../a/.mcp-tasks.edn", "{:git-push? true :git-timeout-ms 2000}");
    assert_has(&team.ok("a", "task add Once")[0]["warnings"][0], "no answer within");
    std::fs::remove_file(team.scratch.path("../remote.git/hooks/post-receive")).unwrap();
    team.sync(&["a"]);
    assert_eq!(team.titles("a"), "1 Once");
}
