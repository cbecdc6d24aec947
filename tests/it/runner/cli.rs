//! The commands, as a person uses them.

use serde_json::json;

use super::*;
use crate::harness::*;

#[test]
fn run_streams_the_output_gives_each_step_a_line_and_exits_with_the_code() {
    let scratch = Scratch::new(json!([
        tool("first", "echo one"),
        with(tool("t", "printf two; exit 3"), json!({"dependsOn": "first"}))
    ]));
    let finished = scratch.cli(&["run", "t"]);
    assert_eq!((finished.code, &*finished.stdout), (Some(3), "one\ntwo"));
    let lines: Vec<_> =
        finished.stderr.lines().map(|line| line.split(" (").next().unwrap()).collect();
    assert_eq!(
        lines,
        [
            "> first $ echo one",
            "✓ first passed",
            "> t $ printf two; exit 3",
            "",
            "✗ t failed with exit code 3"
        ]
    );
}

#[test]
fn a_wrong_label_gets_a_guess() {
    let finished = Scratch::new(json!([{"label": "Unit tests", "command": "true"}]))
        .cli(&["run", "unit test"]);
    assert_eq!(
        (finished.code, &*finished.stderr),
        (Some(3), "error: No task is called 'unit test'\nhint: Did you mean 'Unit tests'?\n")
    );
}

#[test]
fn a_usage_error_is_json_for_a_script() {
    assert_refused(
        &one("true", json!({})).json(&["run", "t", "--input", "x"]),
        "usage_error",
        "ID=VALUE",
    );
}

#[test]
fn a_dry_run_runs_and_writes_nothing() {
    let scratch = one("touch ran", json!({}));
    assert!(scratch.cli(&["run", "t", "--dry-run"]).ok().contains("\n  touch ran\n"));
    assert_eq!(scratch.root.read_dir().unwrap().count(), 1);
}

#[test]
fn a_file_is_named_from_the_current_folder() {
    let scratch = one("echo ${relativeFile}", json!({}));
    scratch.write("src/a.c", "");
    assert_eq!(
        finish(scratch.command(&["run", "t", "--file", "a.c"]).current_dir(scratch.path("src")))
            .ok(),
        "src/a.c\n"
    );
}

#[test]
fn list_shows_a_label_that_holds_escapes_as_text() {
    let scratch = Scratch::new(
        json!([tool("t", "make"), {"label": "a\u{1b}[2Jb", "command": "x", "args": ["y z"]}]),
    );
    assert_eq!(
        scratch.cli(&["list"]).ok(),
        "LABEL        TOOL  COMMAND\nt            t     make\na\\u{1b}[2Jb  -     x 'y z'\n"
    );
    assert_eq!(
        scratch.json(&["list"])["tasks"][0],
        json!({"label": "t", "tool": "t", "command": "make", "runnable": true})
    );
}

/// Runs the CLI on a pseudo-terminal, typing each reply once its cue has been printed.
fn at_a_terminal(scratch: &Scratch, args: &[&str], dialogue: &[(&str, &str)]) -> String {
    const DRIVER: &str = r#"
import json, os, pty, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execv(sys.argv[2], sys.argv[2:])
dialogue, screen = json.loads(sys.argv[1]), b""
try:
    while data := os.read(terminal, 4096):
        screen += data
        if dialogue and dialogue[0][0].encode() in screen:
            os.write(terminal, dialogue.pop(0)[1].encode())
except OSError:
    pass
print(screen.decode(), os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
"#;
    let mut driver = std::process::Command::new("python3");
    driver
        .current_dir(&scratch.root)
        .env("TERM", "xterm")
        .env("SHELL", "/bin/bash")
        .env_remove("NO_COLOR");
    finish(driver.args(["-c", DRIVER, &json!(dialogue).to_string(), BIN]).args(args)).ok()
}

#[test]
fn at_a_terminal_it_asks_for_inputs_and_the_task_has_colours_and_the_keyboard() {
    let command = r"[ -t 1 ] && printf '\033[32m%s\033[0m\n' ${input:name}; printf 'Go%s' '?'; read answer; echo got $answer";
    let scratch = Scratch::new(
        json!({"inputs": [with(prompt("name"), json!({"description": "Your name"}))], "tasks": [tool("t", command)]}),
    );
    let screen =
        at_a_terminal(&scratch, &["run", "t"], &[("Your name", "Ada\n"), ("Go?", "yes\n")]);
    assert!(
        screen.contains("\u{1b}[32mAda\u{1b}[0m\r\n")
            && screen.contains("got yes")
            && screen.ends_with(" 0\n"),
        "{screen:?}"
    );
    assert!(scratch.read(".mcp-tasks/logs/t.log").contains("\nAda\n"));
}

#[test]
fn at_a_terminal_ctrl_c_reaches_the_task_once() {
    let scratch = one(
        "trap 'echo x >>caught; sleep 0.3; exit 1' INT; echo wait''ing; while :; do sleep 0.05; done",
        json!({}),
    );
    let screen = at_a_terminal(&scratch, &["run", "t"], &[("waiting", "\u{3}")]);
    assert!(screen.contains("t cancelled") && screen.ends_with(" -2\n"), "{screen:?}");
    assert_eq!(scratch.read("caught"), "x\n");
}

#[test]
fn a_task_of_the_server_cannot_wait_on_the_terminal() {
    let scratch = one("read password </dev/tty", json!({}));
    let call = super::protocol::stateless(json!({"name": "t"}));
    scratch.write(
        "request",
        format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})),
    );
    let serve =
        format!("(cat request; until [ -s reply ]; do sleep 0.05; done) | {BIN} serve >reply");
    scratch.set_tasks(json!([tool("t", "read password </dev/tty"), tool("client", &serve)]));
    at_a_terminal(&scratch, &["run", "client"], &[]);
    assert!(scratch.read("reply").contains(r#""status":"failed""#), "{}", scratch.read("reply"));
}

#[test]
fn at_a_terminal_a_prompt_shows_beside_a_password_and_no_child_is_left() {
    let command = "sleep 1000 & echo $! >child; printf 'Use %s?' ${input:key}; read answer";
    let scratch = Scratch::new(
        json!({"inputs": [with(prompt("key"), json!({"password": true}))], "tasks": [tool("t", command)]}),
    );
    // The outer task keeps the terminal open, so that its closing is not what ends the child.
    let inner = format!(
        "{BIN} -p {} run t -i key=hunter2; while kill -0 $(cat {}) 2>/dev/null && ! ps -o stat= -p $(cat {1}) | grep -q Z; do sleep 0.05; done",
        scratch.root.display(),
        scratch.path("child").display()
    );
    let screen = at_a_terminal(&one(&inner, json!({})), &["run", "t"], &[("Use ***?", "yes\n")]);
    assert!(screen.ends_with(" 0\n"), "{screen:?}");
}

#[test]
fn a_run_stops_when_nobody_reads_its_output() {
    let scratch = one("yes", json!({}));
    assert_eq!(
        finish(scratch.program("sh").args(["-c", &format!("{BIN} run t | head -n 1")])).ok(),
        "y\n"
    );
}
