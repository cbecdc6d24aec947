//! Tests of the runner, beyond what `tests/conformance` recorded from VS Code.

mod arguments;
mod background;
mod cli;
mod discovery;
mod ending;
mod environments;
mod file;
mod fuzz;
mod limits;
mod literal;
mod logs;
mod matchers;
mod output;
mod patterns;
mod protocol;
mod providers;
mod queue;
mod reload;
mod workspace;

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::harness::{Scratch, finish, wait_for};

/// A shell task that is the tool `name`.
fn tool(name: &str, command: &str) -> Value {
    json!({"label": name, "type": "shell", "command": command, "options": {"mcp": {"tool": name}}})
}

/// `base` with `extra` merged into it, at any depth.
fn with(mut base: Value, extra: Value) -> Value {
    let (true, Some(extra)) = (base.is_object(), extra.as_object().cloned()) else { return extra };
    for (key, value) in extra {
        base[&key] = with(base[&key].take(), value);
    }
    base
}

/// A project whose one task is the tool `t`.
fn one(command: &str, extra: Value) -> Scratch {
    Scratch::new(json!([with(tool("t", command), extra)]))
}

fn prompt(id: &str) -> Value {
    json!({"id": id, "type": "promptString"})
}

/// A shell loop that ends when the test makes the file `name`.
fn until(name: &str) -> String {
    format!("until [ -e {name} ]; do sleep 0.02; done")
}

fn script(scratch: &Scratch, name: &str, text: &str) {
    // Through another process: a file that we hold open while a sibling test forks is "busy".
    scratch.write(format!("{name}.text"), text);
    finish(scratch.program("cp").args([&format!("{name}.text"), name])).ok();
    std::fs::set_permissions(scratch.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

/// The process id that a task writes to the file `name`.
fn pid_in(scratch: &Scratch, name: &str) -> String {
    let whole = |text: String| text.strip_suffix('\n').map(str::to_owned);
    wait_for(name, || whole(std::fs::read_to_string(scratch.path(name)).ok()?))
}

fn is_alive(pid: &str) -> bool {
    let state = finish(std::process::Command::new("ps").args(["-o", "stat=", "-p", pid])).stdout;
    !state.trim().is_empty() && !state.trim().starts_with('Z')
}

fn signal(name: &str, pid: u32) {
    finish(std::process::Command::new("kill").args(["-s", name, &pid.to_string()])).ok();
}

#[track_caller]
fn assert_refused(result: &Value, code: &str, part: &str) {
    assert_eq!(result["error"]["code"], code, "{result}");
    assert!(result["error"].to_string().contains(part), "no {part:?} in {result}");
}
