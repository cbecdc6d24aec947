//! `taskrig init`: what it writes, what it leaves alone, and what it says.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::{assert_refused, desktop_config, jsonc, path_with_taskrig, project, with_file};
use crate::harness::{Scratch, assert_has, finish};

const ALL: &str = "cursor,vscode,claude-code,claude-desktop,codex,gemini,zed,devcontainer";
const CURSOR: &str = ".cursor/mcp.json";
const CODEX: &str = ".codex/config.toml";

fn files(scratch: &Scratch) -> String {
    finish(scratch.program("find").arg(&scratch.base)).ok()
}

#[test]
fn it_keeps_other_servers_comments_and_layout() {
    let before = "// Mine.\n{\n\t\"mcpServers\": {\n\n\t\t\"other\": {\"command\": \"x\"} // Keep.\n\t},\n\t\"n\": 1.0e3\n}";
    let scratch = with_file(CURSOR, before);
    scratch.cli(&["init", "--client", "cursor"]).ok();
    let entry = "\t\t\"taskrig\": {\n\t\t\t\"command\": \"taskrig\",\n\t\t\t\"args\": [\"serve\", \"--project-root\", \"${workspaceFolder}\"]\n\t\t}";
    assert_eq!(
        scratch.read(CURSOR),
        before.replace("} // Keep.", &format!("}}, // Keep.\n{entry}"))
    );
}

#[test]
fn it_keeps_a_toml_file_as_it_was() {
    for before in [
        "# Mine.\nmodel = 'x'  # Keep.\n\n[mcp_servers.other]\ncommand = \"x\"\n",
        "\u{FEFF}# Windows.\r\nmodel = '''a\r\nb'''\r\n",
        "mcp_servers.other.command = 'x'\n",
        "[mcp_servers.a]\ncommand = 'x'\n# args = []\n\n[tui]\n# theme = 'x'\n",
    ] {
        let scratch = with_file(CODEX, before);
        scratch.cli(&["init", "--client", "codex"]).ok();
        let table = "\n[mcp_servers.taskrig]\ncommand = \"taskrig\"\nargs = [\"serve\"]\n";
        let table = if before.contains('\r') { table.replace('\n', "\r\n") } else { table.into() };
        assert_eq!(scratch.read(CODEX), format!("{before}{table}"));
    }
    let scratch = with_file(CODEX, "mcp_servers = { other = { command = 'x' } }\n");
    scratch.cli(&["init", "--client", "codex"]).ok();
    let config: toml_edit::DocumentMut = scratch.read(CODEX).parse().unwrap();
    assert_eq!(config["mcp_servers"]["other"]["command"].as_str(), Some("x"));
    assert_eq!(config["mcp_servers"]["taskrig"]["command"].as_str(), Some("taskrig"));
}

#[test]
fn the_second_time_no_file_is_even_rewritten() {
    let scratch = project();
    let first = scratch.json(&["init", "--client", ALL]);
    let files = first["clients"].as_array().unwrap().iter().map(|c| c["file"].as_str().unwrap());
    let inodes = || {
        files.clone().map(|file| scratch.path(file).metadata().unwrap().ino()).collect::<Vec<_>>()
    };
    let before = inodes();
    let second = scratch.json(&["init", "--client", ALL]);
    assert_eq!((before.len(), inodes()), (8, before));
    assert!(
        second["clients"].as_array().unwrap().iter().all(|c| c["status"] == "unchanged"),
        "{second}"
    );
}

#[test]
fn an_entry_of_the_users_keeps_what_they_added() {
    let before = r#"{"mcpServers": {"taskrig": {"command": "mise", "env": {"A": "1"},
        "args": ["x", "-p", "dev", "--", "taskrig", "serve", /* few */ "--toolsets", "run", "-p", "${workspaceFolder}/app"]}}}"#;
    let scratch = with_file(CURSOR, before);
    assert_eq!(scratch.json(&["init", "--client", "cursor"])["clients"][0]["tools"], 4);
    assert_eq!(scratch.read(CURSOR), before);
    scratch.cli(&["init", "--client", "cursor", "--toolsets", "run,guard"]).ok();
    assert_eq!(scratch.read(CURSOR), before.replace("\"run\"", "\"run,guard\""));

    let before = "[mcp_servers.taskrig]\ncommand = 'taskrig' # Mine.\nargs = ['serve'] # Too.\ntool_timeout_sec = 9\n";
    scratch.write(CODEX, before);
    scratch.cli(&["init", "--client", "codex", "--all-tasks"]).ok();
    assert_eq!(scratch.read(CODEX), before.replace("['serve']", "['serve', \"--all-tasks\"]"));
}

#[test]
fn an_entry_behind_a_wrapper_gets_no_path_of_this_machine() {
    for root in [&["-p", "/workspaces/app"][..], &[]] {
        let args = [&["exec", "-i", "box", "taskrig", "serve"], root].concat();
        let entry = json!({"command": "/gone/docker", "args": args});
        let before = json!({"mcpServers": {"taskrig": entry}}).to_string();
        let scratch = with_file(CURSOR, &before);
        scratch.write(desktop_config(&scratch), &before);
        let result = scratch.json(&["init", "--client", "cursor,claude-desktop"]);
        assert_has(&result["warnings"][0], "through `/gone/docker`");
        assert_eq!(scratch.read(CURSOR), before);
        assert_eq!(scratch.read(desktop_config(&scratch)), before);
    }
}

#[test]
fn an_unfinished_or_empty_config_is_completed() {
    let args = ["serve", "--project-root", "${workspaceFolder}"];
    for before in [
        r#"{"mcpServers": {"taskrig": {"command": "taskrig"}}}"#,
        r#"{"mcpServers": {"taskrig": {"command": "taskrig", "args": []}}}"#,
        r#"{"mcpServers": {"taskrig": {"command": "/gone/taskrig-0.1", "args": ["serve"]}}}"#,
        r#"{"mcpServers": null}"#,
        "\u{FEFF}\r\n",
        "",
    ] {
        let scratch = with_file(CURSOR, before);
        scratch.cli(&["init", "--client", "cursor"]).ok();
        let after = jsonc(scratch.read(CURSOR).trim_start_matches('\u{FEFF}'));
        assert_eq!(after["mcpServers"]["taskrig"], json!({"command": "taskrig", "args": args}));
    }
}

#[test]
fn a_project_named_like_the_program_is_still_read_as_the_root() {
    let entry = json!({"command": "taskrig", "args": ["-p", "/gone/taskrig", "serve"]});
    let scratch = with_file(".mcp.json", json!({"mcpServers": {"taskrig": entry}}).to_string());
    scratch.cli(&["init", "--client", "claude-code"]).ok();
    assert_eq!(
        jsonc(&scratch.read(".mcp.json"))["mcpServers"]["taskrig"]["args"],
        json!(["serve"])
    );
}

#[test]
fn paths_from_another_machine_are_mended() {
    let entry = json!({"command": "/gone/taskrig", "args": ["serve", "--project-root=/gone"], "env": {"A": "1"}});
    let scratch = with_file(".mcp.json", json!({"mcpServers": {"taskrig": entry}}).to_string());
    scratch.cli(&["init", "--client", "claude-code"]).ok();
    let mended = json!({"command": "taskrig", "args": ["serve"], "env": {"A": "1"}});
    assert_eq!(jsonc(&scratch.read(".mcp.json"))["mcpServers"]["taskrig"], mended);
}

#[test]
fn a_root_that_only_another_client_understands_is_mended() {
    let variable = ["serve", "--project-root", "${workspaceFolder}"];
    let here = ["serve", "--project-root", "."];
    for (client, file, before, after) in [
        ("claude-code", ".mcp.json", variable, &variable[..1]),
        ("cursor", CURSOR, here, &variable),
    ] {
        let config = |args: &[&str]| json!({"mcpServers": {"taskrig": {"command": "taskrig", "args": args}}});
        let scratch = with_file(file, config(&before).to_string());
        scratch.cli(&["init", "--client", client]).ok();
        assert_eq!(jsonc(&scratch.read(file)), config(after));
    }
}

#[test]
fn comments_among_the_arguments_outlive_a_change() {
    let json = "{\"mcpServers\": {\"taskrig\": {\"command\": \"taskrig\", \"args\": [\n\"serve\", // a, b\n\"-p\", \"/gone\" // c\n]}}}";
    let scratch = with_file(".mcp.json", json);
    let toml = "[mcp_servers.taskrig]\ncommand = 'taskrig'\nargs = [\n'serve', # a\n'-p', '/gone' # c\n]\n";
    scratch.write(CODEX, toml);
    scratch.cli(&["init", "--client", "claude-code,codex"]).ok();
    assert_eq!(
        scratch.read(".mcp.json"),
        json.replace(", // a, b\n\"-p\", \"/gone\"", " // a, b\n")
    );
    assert_eq!(scratch.read(CODEX), toml.replace(", # a\n'-p', '/gone'", " # a\n "));
    scratch.cli(&["init", "--client", "codex", "--all-tasks"]).ok();
    let config = scratch.read(CODEX);
    assert!(["# a", "# c", "--all-tasks"].iter().all(|part| config.contains(part)), "{config}");
    assert_eq!(scratch.json(&["init", "--client", "codex"])["clients"][0]["status"], "unchanged");
}

#[test]
fn a_file_in_the_place_of_a_folder_stops_it_before_any_write() {
    let scratch = with_file(".codex", "");
    assert_refused(
        &scratch.json(&["init", "-c", "cursor,codex"]),
        "io_error",
        ".codex is not a folder",
    );
    assert!(!scratch.path(CURSOR).exists());
}

#[test]
fn it_names_the_project_and_says_where_tasks_go() {
    let scratch = Scratch::empty().with_git();
    scratch.write("app/file", "");
    let said =
        finish(scratch.command(&["init", "-c", "zed"]).current_dir(scratch.path("app"))).ok();
    assert!(said.starts_with(&format!("Project: {}\n", scratch.root.display())), "{said}");
    assert!(said.contains("no tasks yet") && !said.contains("expose"), "{said}");
}

#[test]
fn another_kind_of_entry_is_replaced_only_by_force() {
    let before = r#"{"mcpServers": {"taskrig": {"url": "http://localhost:1/mcp"}, "b": {}}}"#;
    let scratch = with_file(CURSOR, before);
    assert_refused(&scratch.json(&["init", "--client", "cursor"]), "entry_exists", "--force");
    assert_eq!(scratch.read(CURSOR), before);
    scratch.cli(&["init", "--client", "cursor", "--force"]).ok();
    let entry =
        json!({"command": "taskrig", "args": ["serve", "--project-root", "${workspaceFolder}"]});
    assert_eq!(jsonc(&scratch.read(CURSOR))["mcpServers"], json!({"taskrig": entry, "b": {}}));
}

#[test]
fn a_desktop_app_is_turned_to_the_new_project_with_a_warning() {
    let scratch = project();
    scratch.cli(&["init", "--client", "claude-desktop"]).ok();
    scratch.write("../second/.vscode/tasks.json", "{}");
    let result = scratch.json(&["init", "--client", "claude-desktop", "-p", "../second"]);
    assert_has(&result["warnings"][0], &format!("instead of {}", scratch.root.display()));
    let config = jsonc(&scratch.read(desktop_config(&scratch)));
    let args = json!(["serve", "--project-root", scratch.base.join("second")]);
    assert_eq!(config["mcpServers"]["taskrig"]["args"], args);
}

#[test]
fn a_file_that_is_not_understood_stops_it_before_any_write() {
    for (client, file, content, place) in [
        ("zed", ".zed/settings.json", "{\n  \"a\": 1\n  \"b\": 2\n}", "line 2"),
        ("zed", ".zed/settings.json", "[]", "line 1"),
        (
            "zed",
            ".zed/settings.json",
            "{\n\"context_servers\": []}",
            "line 2: `context_servers` must be an object",
        ),
        ("codex", CODEX, "a = 1\n[mcp_servers\n", "line 2"),
        ("codex", CODEX, "mcp_servers = 3\n", "must be a table"),
    ] {
        let scratch = with_file(file, content);
        let before = files(&scratch);
        assert_refused(
            &scratch.json(&["init", "-c", "cursor", "-c", client]),
            "invalid_config",
            place,
        );
        assert_eq!((scratch.read(file), files(&scratch)), (content.into(), before));
    }
}

#[test]
fn print_shows_the_entry_alone_and_writes_nothing() {
    let scratch = Scratch::empty();
    scratch.write("Cargo.toml", "");
    scratch.write(CURSOR, "broken, and with a secret");
    let before = files(&scratch);
    let printed = scratch.cli(&["init", "--client", "cursor", "--print", "--toolsets", "run"]).ok();
    let args = ["serve", "--project-root", "${workspaceFolder}", "--toolsets", "run"];
    let expected = json!({"mcpServers": {"taskrig": {"command": "taskrig", "args": args}}});
    assert_eq!(serde_json::from_str::<serde_json::Value>(&printed).unwrap(), expected);
    scratch.cli(&["init", "--client", ALL, "--print"]).ok();
    assert_eq!(files(&scratch), before);
}

#[test]
fn it_counts_the_tools_that_the_server_lists() {
    let scratch = Scratch::new(json!([
        {"label": "a", "command": "true", "options": {"mcp": {"tool": "a"}}},
        {"label": "cannot run", "options": {"mcp": {"tool": "b"}}},
        {"label": "c", "command": "true"},
    ]));
    let (all, few) =
        (scratch.serve(&[]).tools().len(), scratch.serve(&["--toolsets", "run"]).tools().len());
    let said = scratch.cli(&["init", "--client", "zed"]).ok();
    assert!(said.contains(&format!("Zed will see {all} tools: 1 from tasks")), "{said}");
    assert!(said.contains(&format!("`--toolsets run` trims that to {few}")), "{said}");
    let result = scratch.json(&["init", "--client", "zed", "--all-tasks", "--toolsets", "all"]);
    assert_eq!(
        result["clients"][0]["tools"],
        scratch.serve(&["--all-tasks", "--toolsets", "all"]).tools().len()
    );
}

#[test]
fn it_warns_of_what_would_keep_the_entry_from_working() {
    let scratch = project();
    let warnings = |path: &std::ffi::OsStr, flags: &[&str]| {
        let mut command = scratch.command(&["init", "--client", "cursor", "--json"]);
        finish(command.args(flags).env("PATH", path)).json()["warnings"].take()
    };
    assert_eq!(warnings(&path_with_taskrig(), &[]), json!([]));
    assert_has(&warnings("/nowhere".as_ref(), &[])[0], "not on the PATH");
    scratch
        .set_tasks((0..41).map(|n| json!({"label": format!("t{n}"), "command": "true"})).collect());
    assert_has(&warnings(&path_with_taskrig(), &["--all-tasks"])[0], "only 40 tools");
}

#[test]
fn with_nobody_to_ask_it_lists_the_clients_in_use_and_waits_for_yes() {
    let scratch = with_file("CLAUDE.md", "");
    scratch.write(".cursorrules", "");
    let before = files(&scratch);
    let said = scratch.cli(&["init"]).ok();
    assert!(said.contains("--client cursor") && said.contains("--client claude-code"), "{said}");
    assert!(!said.contains("zed") && files(&scratch) == before, "{said}");
    scratch.write(".vscode/settings.json", "{}");
    let result = scratch.json(&["init", "--yes"]);
    let clients: Vec<_> =
        result["clients"].as_array().unwrap().iter().map(|c| &c["client"]).collect();
    assert_eq!(clients, ["cursor", "vscode", "claude-code"]);
    assert_refused(&Scratch::empty().json(&["init", "--yes"]), "usage_error", "--client");
}

#[test]
fn its_own_tasks_json_does_not_bring_in_another_client() {
    let scratch = Scratch::empty();
    scratch.write("Cargo.toml", "");
    scratch.write(".cursorrules", "");
    scratch.cli(&["init", "--yes"]).ok();
    let before = files(&scratch);
    scratch.cli(&["init", "--yes"]).ok();
    assert_eq!(files(&scratch), before);
    assert_eq!(project().json(&["init", "--yes"])["clients"][0]["client"], "vscode");
}

#[test]
fn print_has_an_entry_for_a_project_with_no_sign_of_a_client() {
    let printed = jsonc(&Scratch::empty().cli(&["init", "--print"]).ok());
    assert_eq!(printed["mcpServers"]["taskrig"]["args"], json!(["serve"]));
}

#[test]
fn every_dev_container_of_the_project_gets_the_entry() {
    let scratch =
        with_file(".devcontainer.json", r#"{"customizations": {"vscode": {"extensions": ["a"]}}}"#);
    scratch.write(".devcontainer/gpu/devcontainer.json", "// Soon.");
    scratch.cli(&["init", "--client", "devcontainer"]).ok();
    let vscode = |file| jsonc(&scratch.read(file))["customizations"]["vscode"].take();
    assert_eq!(vscode(".devcontainer.json")["extensions"], json!(["a"]));
    for file in [".devcontainer.json", ".devcontainer/gpu/devcontainer.json"] {
        assert_eq!(vscode(file)["mcp"]["servers"]["taskrig"]["command"], "taskrig");
    }
    assert!(!scratch.path(".devcontainer/devcontainer.json").exists());
}

#[test]
fn the_home_folder_is_no_project() {
    let scratch = Scratch::empty();
    let result =
        finish(scratch.command(&["init", "-c", "cursor", "--json"]).current_dir(&scratch.home));
    assert_refused(&result.json(), "no_project", "not a project's folder");
    assert_eq!(fs::read_dir(&scratch.home).unwrap().count(), 1);
}
