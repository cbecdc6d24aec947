//! Tests of all that comes before the first task: init, expose, completions, HTTP, the dev
//! container Feature, and the rules of other systems.

mod clients;
mod completions;
mod expose;
mod feature;
mod files;
mod http;
mod init;
mod proposal;
mod schemas;
mod systems;
mod terminal;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::harness::{BIN, Scratch};

const TASKS: &str = ".vscode/tasks.json";

/// A project with the tool `hello`, which prints the folder that it runs in.
fn project() -> Scratch {
    Scratch::new(json!([
        {"label": "Hello", "type": "shell", "command": "pwd -P", "options": {"mcp": {"tool": "hello"}}},
    ]))
}

fn with_file(name: &str, content: impl AsRef<[u8]>) -> Scratch {
    let scratch = project();
    scratch.write(name, content);
    scratch
}

/// The PATH of a user who has installed taskrig.
fn path_with_taskrig() -> OsString {
    let inherited = std::env::var_os("PATH").unwrap();
    let ours = Path::new(BIN).parent().unwrap().to_owned();
    std::env::join_paths([ours].into_iter().chain(std::env::split_paths(&inherited))).unwrap()
}

fn jsonc(text: &str) -> Value {
    jsonc_parser::parse_to_serde_value(text, &Default::default()).unwrap()
}

fn in_repository(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn desktop_config(scratch: &Scratch) -> PathBuf {
    let folder = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
    scratch.home.join(folder).join("Claude/claude_desktop_config.json")
}

#[track_caller]
fn assert_refused(result: &Value, code: &str, part: &str) {
    assert_eq!(result["error"]["code"], code, "{result}");
    assert!(result["error"].to_string().contains(part), "no {part:?} in {result}");
}
