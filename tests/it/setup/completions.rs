//! Completion, in a real bash and as the other shells' scripts ask for it.

use serde_json::json;

use super::path_with_taskrig;
use super::terminal::Terminal;
use crate::harness::{Scratch, finish};

const TRAP: &str = "x $(touch ran) `touch ran` 'a' \"b\" !1";

/// Each task appends its place in the list to the file `log`.
fn project() -> Scratch {
    let task = |(at, label)| json!({"label": label, "type": "shell", "command": format!("printf {at} >>log")});
    Scratch::new(
        ["Unit tests", "npm: build", TRAP, "two\nlines"].iter().enumerate().map(task).collect(),
    )
}

#[test]
fn bash_completes_a_label_as_one_harmless_word() {
    let scratch = project();
    scratch.write("../home/rc", "eval \"$(taskrig completions bash)\"\nPS1='ready> '\n");
    let mut bash = scratch.program("bash");
    bash.args(["--noprofile", "--rcfile", "../home/rc", "-i"]).env("PATH", path_with_taskrig());
    let mut terminal = Terminal::start(bash);
    for typed in [
        "ru\tUn",
        "run Unit\\ t",
        "run 'Unit t",
        "run npm:\\ b",
        "run np",
        "run x",
        "run 'x",
        "run \"x",
    ] {
        terminal.answer("ready> ", &format!("taskrig {typed}\t --json\r"));
    }
    terminal.answer("ready> ", "exit\r");
    terminal.succeeds();
    assert_eq!(scratch.read("log"), "00011222");
    assert!(!scratch.path("ran").exists());
}

#[test]
fn the_other_shells_get_a_script_and_the_labels() {
    let scratch = project();
    for (shell, typed, expected) in [
        ("zsh", "npm:\\ b", "npm\\: build"),
        ("fish", "'npm: b", "npm: build\n"),
        ("elvish", "np", "npm: build"),
        ("powershell", "np", "'npm: build'\n"),
    ] {
        assert!(scratch.cli(&["completions", shell]).ok().contains("TASKRIG_COMPLETE"));
        for command in ["run", "expose", "logs"] {
            let mut asked = scratch.command(&["--", "taskrig", command, typed]);
            asked.env("TASKRIG_COMPLETE", shell).env("_CLAP_COMPLETE_INDEX", "2");
            assert_eq!(finish(&mut asked).ok(), expected, "{shell} {command}");
        }
    }
}

#[test]
fn outside_a_project_there_is_nothing_to_offer_and_no_error() {
    let scratch = Scratch::empty();
    let asked =
        finish(scratch.command(&["--", "taskrig run U", "U"]).env("TASKRIG_COMPLETE", "bash"));
    assert_eq!((asked.code, &*asked.stdout, &*asked.stderr), (Some(0), "", ""));
}

#[test]
fn labels_come_from_the_project_that_the_line_names() {
    let scratch = project();
    scratch.write("../other/.vscode/tasks.json", r#"{"tasks": [{"label": "Up", "command": "x"}]}"#);
    for (shell, line) in [
        ("bash", &["taskrig -p '../other' run U", "U"][..]),
        ("fish", &["taskrig", "run", "--project-root", "../other", "U"]),
    ] {
        let mut asked = scratch.command(&["--"]);
        assert_eq!(finish(asked.args(line).env("TASKRIG_COMPLETE", shell)).ok(), "Up\n");
    }
}
