//! What containers and clients leave a server with.

use std::process::Command;

use serde_json::json;

use super::*;
use crate::harness::*;

/// taskrig, started by a Perl program that first does `setup`.
fn after(setup: &str, scratch: &Scratch, args: &[&str]) -> Command {
    let mut command = scratch.program("perl");
    command.args(["-MPOSIX", "-e", &format!("{setup}; exec @ARGV"), BIN]).args(args);
    command
}

#[test]
fn exit_codes_are_known_though_sigchld_was_ignored() {
    let ignore = "$SIG{CHLD} = 'IGNORE'";
    let check = json!({"options": {"mcp": {"doneCheck": true}}});
    let scratch = Scratch::new(json!([tool("bad", "exit 3"), with(tool("t", "true"), check)]));
    let scratch = scratch.with_git();
    assert_eq!(finish(&mut after(ignore, &scratch, &["run", "bad"])).code, Some(3));
    scratch.cli(&["run", "t"]).ok();
    // This one runs git, and no task.
    finish(&mut after(ignore, &scratch, &["guard", "verify"])).ok();
}

#[test]
fn signals_that_were_blocked_reach_the_server_and_its_tasks() {
    let block = "sigprocmask(SIG_BLOCK, POSIX::SigSet->new(SIGTERM))";
    let task = json!({"type": "process", "args": ["-e", "kill 'TERM', $$"]});
    let scratch = one("perl", task);
    let mut client = Client::start(&mut after(block, &scratch, &["serve"]));
    assert_eq!(client.call("t", json!({}))["exitCode"], 143);
    signal("TERM", client.child.id());
    wait_for("the server to end", || client.child.try_wait().unwrap());
}

#[test]
fn output_that_was_left_non_blocking_is_written_in_full() {
    let scratch = one("seq 300000", json!({}));
    for verb in ["run", "logs"] {
        let mut command = after("fcntl(STDOUT, F_SETFL, O_NONBLOCK)", &scratch, &[verb, "t"]);
        let numbers =
            finish(&mut command).ok().lines().filter(|line| !line.starts_with('[')).count();
        assert_eq!(numbers, 300_000);
    }
}

#[test]
fn a_limit_on_file_size_costs_only_the_log() {
    let scratch = one("seq 100000", json!({}));
    let limited = ["-c", "ulimit -f 64; exec \"$0\" run t --json", BIN];
    let result = finish(scratch.program("sh").args(limited)).json();
    assert_eq!(result["status"], "passed");
    assert_has(&result["warnings"][0], "log");
}

#[test]
fn programs_and_a_shell_are_found_with_no_path_and_a_shell_of_another_machine() {
    for kind in ["process", "shell"] {
        let scratch = one("echo", json!({"type": kind, "args": ["found"]}));
        let mut command = scratch.command(&["run", "t"]);
        assert_eq!(finish(command.env_clear().env("SHELL", "/no/such/zsh")).ok(), "found\n");
    }
}

#[test]
fn a_variable_that_is_not_utf8_is_inherited_and_never_substituted() {
    use std::os::unix::ffi::OsStrExt;
    let tasks = [tool("t", "printf %s \"$V\" | od -An -tx1"), tool("named", "echo ${env:V}")];
    let scratch = Scratch::new(json!(tasks));
    let value = std::ffi::OsStr::from_bytes(b"\xff");
    let mut client = Client::start(scratch.command(&["serve"]).env("V", value));
    assert_has(&client.ok("t", json!({}))["stdout"], "ff");
    assert_refused(&client.call("named", json!({})), "unresolved_variable", "${env:V}");
}

/// The server in namespaces of its own, where its session and its group are both 0. `start` is the
/// script of the first process, with the server as its arguments.
#[cfg(target_os = "linux")]
fn contained(scratch: &Scratch, namespaces: &[&str], start: &str) -> Client {
    let mut command = scratch.program("unshare");
    command.arg("--map-root-user").args(namespaces).args(["sh", "-c", start, "sh", BIN, "serve"]);
    Client::start(&mut command)
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs the right to make namespaces"]
fn no_zombie_is_left_in_a_container_whose_first_process_is_the_server_or_collects_none() {
    let orphans = "sleep 1000 & (setsid true &); (true &); echo inside";
    let scratch = Scratch::new(json!([tool("t", orphans), tool("ps", "ps -eo stat=,comm=")]));
    for start in ["exec \"$@\"", "exec 3<&0; \"$@\" <&3 & exec tail -f /dev/null"] {
        let mut client = contained(&scratch, &["--pid", "--kill-child", "--mount-proc"], start);
        assert_eq!(client.ok("t", json!({}))["stdout"], "inside\n");
        wait_until("the orphans to be collected", || {
            let list = client.ok("ps", json!({}))["stdout"].to_string();
            list.contains("taskrig") && !list.contains("sleep") && !list.contains('Z')
        });
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs the right to make namespaces"]
fn a_run_is_stopped_where_there_is_no_proc() {
    let scratch = one("sh -c 'trap \"\" TERM; echo $$ >pid; exec sleep 1000' & wait", json!({}));
    let mut client = contained(&scratch, &["--mount"], "mount -t tmpfs none /proc && exec \"$@\"");
    client.begin("t", json!({}));
    let pid = pid_in(&scratch, "pid");
    let id = client.ok("run_status", json!({}))["runs"][0]["runId"].take();
    assert_eq!(client.call("run_stop", json!({ "runId": id }))["status"], "cancelled");
    assert!(!is_alive(&pid));
}
