//! Starts the server from the entry that `init` wrote, as each client would: in its working
//! folder, with its environment, and with only the variables that it expands.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{desktop_config, jsonc, path_with_taskrig, project};
use crate::harness::{Client, Scratch, finish};

/// Registers from a subfolder, then moves the project, as a clone on another machine would be.
fn registered(client: &str, file: &str) -> (Scratch, String) {
    let mut scratch = project();
    scratch.write("src/deep/file", "");
    finish(scratch.command(&["init", "--client", client]).current_dir(scratch.path("src/deep")))
        .ok();
    let moved = scratch.base.join("cloned elsewhere, é");
    fs::rename(&scratch.root, &moved).unwrap();
    scratch.root = moved;
    let text = scratch.read(file);
    assert!(!text.contains("\"/"), "an absolute path in a committed file: {text}");
    (scratch, text)
}

fn launch(scratch: &Scratch, entry: &Value, variable: Option<&str>, folder: &Path) -> Command {
    let expand = |text: &Value| {
        let text = text.as_str().unwrap();
        variable.map_or(text.into(), |name| text.replace(name, scratch.root.to_str().unwrap()))
    };
    let mut command = Command::new(expand(&entry["command"]));
    command.args(entry["args"].as_array().unwrap().iter().map(expand)).current_dir(folder);
    command.env_clear().env("HOME", &scratch.home).env("PATH", path_with_taskrig());
    command.envs(
        entry["env"].as_object().into_iter().flatten().map(|(name, value)| (name, expand(value))),
    );
    command
}

#[track_caller]
fn assert_serves(scratch: &Scratch, command: &mut Command) {
    let result = Client::start(command).ok("hello", json!({}));
    assert_eq!(result["status"], "passed", "{result}");
    assert_eq!(result["stdout"].as_str().unwrap().trim_end(), scratch.root.to_str().unwrap());
}

#[test]
fn cursor_starts_it_in_the_home_folder() {
    let (scratch, text) = registered("cursor", ".cursor/mcp.json");
    let entry = &jsonc(&text)["mcpServers"]["taskrig"];
    assert_serves(
        &scratch,
        &mut launch(&scratch, entry, Some("${workspaceFolder}"), &scratch.home),
    );
}

#[test]
fn vscode_starts_it_in_the_workspace_or_the_home_folder() {
    let (scratch, text) = registered("vscode", ".vscode/mcp.json");
    let entry = &jsonc(&text)["servers"]["taskrig"];
    assert_eq!(entry["type"], "stdio");
    for folder in [&scratch.root, &scratch.home] {
        assert_serves(&scratch, &mut launch(&scratch, entry, Some("${workspaceFolder}"), folder));
    }
}

#[test]
fn claude_code_names_the_project_in_the_environment() {
    let (scratch, text) = registered("claude-code", ".mcp.json");
    // It reads plain JSON only.
    let entry = &serde_json::from_str::<Value>(&text).unwrap()["mcpServers"]["taskrig"];
    let mut command = launch(&scratch, entry, None, &scratch.home);
    assert_serves(&scratch, command.env("CLAUDE_PROJECT_DIR", &scratch.root));
}

#[test]
fn claude_desktop_starts_it_in_the_top_folder_with_a_bare_path() {
    let scratch = Scratch::new(json!([
        {"label": "hello", "type": "process", "command": "my-pwd", "args": ["-c", "pwd -P"], "options": {"mcp": {"tool": "hello"}}},
    ]));
    let tools = scratch.home.join("my tools");
    fs::create_dir(&tools).unwrap();
    std::os::unix::fs::symlink("/bin/bash", tools.join("my-pwd")).unwrap();
    let path = format!("{0}:.:/usr/bin:{0}:/bin", tools.display());
    finish(scratch.command(&["init", "--client", "claude-desktop"]).env("PATH", path)).ok();

    let config: Value = serde_json::from_str(&scratch.read(desktop_config(&scratch))).unwrap();
    let entry = &config["mcpServers"]["taskrig"];
    assert_eq!(entry["env"], json!({"PATH": format!("{}:/usr/bin:/bin", tools.display())}));
    assert_serves(&scratch, &mut launch(&scratch, entry, None, Path::new("/")));
}

#[test]
fn codex_starts_it_where_the_user_stands_with_a_cleared_environment() {
    let (scratch, text) = registered("codex", ".codex/config.toml");
    let config: toml_edit::DocumentMut = text.parse().unwrap();
    let table = &config["mcp_servers"]["taskrig"];
    let args: Vec<_> = table["args"].as_array().unwrap().iter().map(|arg| arg.as_str()).collect();
    let entry = json!({"command": table["command"].as_str(), "args": args});
    assert_serves(&scratch, &mut launch(&scratch, &entry, None, &scratch.path("src/deep")));
}

#[test]
fn gemini_starts_it_in_the_project() {
    let (scratch, text) = registered("gemini", ".gemini/settings.json");
    let entry = &jsonc(&text)["mcpServers"]["taskrig"];
    assert_serves(&scratch, &mut launch(&scratch, entry, None, &scratch.root));
}

#[test]
fn zed_starts_it_in_the_project_through_a_shell() {
    let (scratch, text) = registered("zed", ".zed/settings.json");
    let entry = &jsonc(&text)["context_servers"]["taskrig"];
    let words = [&entry["command"]].into_iter().chain(entry["args"].as_array().unwrap());
    let line = words.map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" ");
    let entry = json!({"command": "/bin/sh", "args": ["-c", format!("exec {line}")]});
    assert_serves(&scratch, &mut launch(&scratch, &entry, None, &scratch.root));
}

#[test]
fn a_dev_container_needs_either_its_variable_or_the_workspace_as_the_folder() {
    let (scratch, text) = registered("devcontainer", ".devcontainer/devcontainer.json");
    let entry = &jsonc(&text)["customizations"]["vscode"]["mcp"]["servers"]["taskrig"];
    let variable = Some("${containerWorkspaceFolder}");
    assert_serves(&scratch, &mut launch(&scratch, entry, variable, &scratch.home));
    assert_serves(&scratch, &mut launch(&scratch, entry, None, &scratch.root));
}
