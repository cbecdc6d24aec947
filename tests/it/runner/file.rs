//! Reading task files as people save them, and `check`.

use serde_json::json;

use super::*;
use crate::harness::*;

fn run_saved(bytes: impl AsRef<[u8]>) -> Value {
    let scratch = Scratch::empty();
    scratch.write(".vscode/tasks.json", bytes);
    scratch.json(&["run", "t"])
}

const FILE: &str = "// é\n{tasks: [{label: 't', type: 'shell', command: 'echo é \\\nok',},]}\n";

#[test]
fn json5_in_any_unicode_encoding_and_with_any_line_ending() {
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{FILE}").encode_utf16().flat_map(order).collect::<Vec<_>>()
    };
    let saved = [
        FILE.into(),
        FILE.replace('\n', "\r\n").into(),
        FILE.replace('\n', "\r").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for bytes in saved {
        assert_eq!(run_saved(bytes)["stdout"], "é ok\n");
    }
}

#[test]
fn bytes_that_are_not_utf8_cost_only_a_task_that_would_run_them() {
    let latin1 = |text: &str| text.chars().map(|c| c as u8).collect::<Vec<_>>();
    assert_eq!(run_saved(latin1(&FILE.replace("echo é", "echo")))["stdout"], "ok\n");
    assert_refused(&run_saved(latin1(FILE)), "invalid_task", "UTF-8");
}

#[test]
fn a_syntax_error_has_its_line_and_column() {
    assert_refused(
        &run_saved("{\"tasks\": [\n  {\"label\": \"t\"\n   \"command\": \"x\"}]}"),
        "invalid_tasks_json",
        "tasks.json, line 2, column 16",
    );
    assert_refused(&run_saved("[]"), "invalid_tasks_json", "object");
    assert_refused(&run_saved(""), "invalid_tasks_json", "empty");
}

#[test]
fn broken_settings_stop_only_what_needs_them() {
    let scratch = Scratch::new(json!([tool("plain", "true"), tool("t", "echo ${config:a.b}")]));
    scratch.write(".vscode/settings.json", "{\"a.b\": \"x\"\n \"editor.tabSize\": 2}");
    assert_eq!(scratch.json(&["run", "t"])["stdout"], "x\n");
    scratch.write(".vscode/settings.json", "{\"a.b\": ");
    assert_refused(&scratch.json(&["run", "t"]), "invalid_settings", "settings.json, line 1");
    assert_eq!(scratch.json(&["run", "plain"])["status"], "passed");
}

#[test]
fn check_gives_every_fault_with_its_line_and_the_sound_task_still_runs() {
    let lines = [
        tool("t", "echo fine"),
        with(tool("same", "true"), json!({"options": {"mcp": {"tool": "t"}}})),
        tool("two words", "true"),
        tool("brief", "true"),
        with(tool("a", "true"), json!({"dependsOn": ["gone", "t"]})),
        with(tool("b", "true"), json!({"dependsOn": "b"})),
        tool("c", "echo ${input:none}"),
        with(tool("d", "true"), json!({"problemMatcher": {"pattern": {"regexp": "(a"}}})),
        with(tool("e", "true"), json!({"options": {"mcp": {"timeout": "soon"}}})),
        with(tool("f", "true"), json!({"type": "docker-run"})),
        json!({"command": "true"}),
        json!(7),
        with(
            tool("g", "true"),
            json!({"args": [4], "problemMatcher": "$nope", "options": {"mcp": {"donecheck": true}}}),
        ),
    ];
    let scratch = Scratch::empty();
    scratch.write(
        ".vscode/tasks.json",
        format!("{{\"tasks\": [{}]}}", lines.map(|task| task.to_string()).join(",\n")),
    );
    let expected = [
        (2, "error: 'same': the tool name 't' is taken"),
        (3, "error: 'two words': the tool name 'two words' must be"),
        (4, "error: 'brief': the tool name 'brief' is taskrig's own"),
        (5, "error: 'a': it depends on 'gone'"),
        (6, "it depends on itself: b -> b"),
        (7, "error: 'c': ${input:none} has no value"),
        (8, "error: 'd': the pattern (a is not valid"),
        (9, "error: 'e': `options.mcp.timeout`"),
        (10, "error: 'f': its type 'docker-run' needs an editor extension"),
        (11, "error: this task has no `label`"),
        (12, "error: this entry of `tasks` is not"),
        (13, "warning: 'g': a problem matcher is skipped: $nope"),
        (13, "did you mean `doneCheck`?"),
        (13, "warning: 'g': the argument 4 has no text"),
    ];
    let checked = scratch.cli(&["check"]);
    assert_eq!(
        (checked.code, checked.stdout.lines().count()),
        (Some(1), expected.len() + 1),
        "{}",
        checked.stdout
    );
    for (printed, (line, part)) in checked.stdout.lines().zip(expected) {
        assert!(
            printed.starts_with(&format!(".vscode/tasks.json:{line}: ")) && printed.contains(part),
            "{printed}"
        );
    }
    let mut client = scratch.serve(&["--toolsets", "run"]);
    assert_eq!(client.tool_names()[..4], ["t", "d", "g", "run_status"]);
    assert_eq!(client.ok("t", json!({}))["stdout"], "fine\n");
    assert_refused(&client.call("a", json!({})), "missing_dependency", "'gone'");
}

#[test]
fn a_file_with_only_a_top_level_command_has_that_task() {
    let scratch = Scratch::new(
        json!({"version": "0.1.0", "command": "echo", "isShellCommand": true, "args": ["hi"]}),
    );
    assert_eq!(scratch.json(&["run", "echo"])["stdout"], "hi\n");
}

#[test]
fn a_check_that_is_written_wrongly_keeps_the_gate_shut() {
    let check = json!({"command": "true", "options": {"mcp": {"tool": "test", "doneCheck": true}}});
    for (file, cause) in
        [(json!({"tasks": [check]}), "has no `label`"), (json!({"tasks": check}), "must be a list")]
    {
        let scratch = Scratch::new(file);
        scratch.cli(&["task", "add", "Work"]).ok();
        assert_refused(&scratch.json(&["task", "done", "1"]), "not_verified", cause);
    }
}
