//! Schemas, and the check of what a caller sends.

use serde_json::json;

use super::*;
use crate::harness::*;

fn pick(id: &str, options: &[&str]) -> Value {
    json!({"id": id, "type": "pickString", "description": format!("Which {id}?"), "options": options})
}

fn project(inputs: Value, command: &str, extra: Value) -> Scratch {
    Scratch::new(json!({"inputs": inputs, "tasks": [with(tool("t", command), extra)]}))
}

#[test]
fn picks_become_required_enums_and_the_call_runs_the_command() {
    let scratch = project(
        json!([pick("platform", &["ios", "android"]), pick("flavor", &["dev", "prod"])]),
        "echo",
        json!({
            "label": "build",
            "args": ["--${input:platform}", "--flavor=${input:flavor}"],
            "options": {"mcp": {"tool": "app_build", "description": "Builds the app", "readOnly": true}},
        }),
    );
    let mut client = scratch.serve(&[]);
    assert_eq!(
        client.tools()[0],
        json!({
            "name": "app_build",
            "title": "build",
            "description": "Builds the app\nRuns: echo --${input:platform} --flavor=${input:flavor}",
            "inputSchema": {
                "type": "object",
                "properties": {
                    "platform": {"type": "string", "description": "Which platform?", "enum": ["ios", "android"]},
                    "flavor": {"type": "string", "description": "Which flavor?", "enum": ["dev", "prod"]},
                },
                "required": ["platform", "flavor"],
            },
            "annotations": {"readOnlyHint": true},
        })
    );
    let result = client.ok("app_build", json!({"platform": "ios", "flavor": "dev"}));
    assert_eq!(result["status"], "passed");
    assert_eq!(result["exitCode"], 0);
    assert_eq!(result["stdout"], "--ios --flavor=dev\n");
    assert_eq!(result["stderr"], "");
    assert_eq!(result["command"], "echo --ios --flavor=dev");
    assert!(scratch.read(result["logFile"].as_str().unwrap()).contains("--ios --flavor=dev\n"));
}

#[test]
fn bad_arguments_are_refused_before_a_dependency_starts() {
    let tasks = [
        tool("first", "touch ran"),
        with(tool("t", "echo ${input:mode}"), json!({"dependsOn": "first"})),
    ];
    let scratch = Scratch::new(json!({"inputs": [pick("mode", &["a", "b"])], "tasks": tasks}));
    let mut client = scratch.serve(&[]);
    assert_refused(&client.call("t", json!({})), "missing_argument", "`mode` (a|b)");
    assert_refused(&client.call("t", json!({"mode": "c"})), "invalid_argument", "'a', 'b'");
    assert_refused(
        &client.call("t", json!({"mode": ["a"]})),
        "invalid_argument",
        "must be a string",
    );
    assert_refused(
        &client.call("t", json!({"mode": "a", "mod": 1})),
        "unknown_argument",
        "Did you mean `mode`?",
    );
    assert!(!scratch.path("ran").exists());
}

#[test]
fn arguments_are_gathered_from_dependencies_and_the_editor_variables() {
    let inputs = json!([
        with(prompt("name"), json!({"default": "world"})),
        prompt("odd id/x"),
        prompt("file")
    ]);
    let first = json!({"label": "first", "command": "echo", "args": ["${input:name}", "${input:odd id/x}", "${input:file}"]});
    let own = with(
        tool("t", "echo ${relativeFile}:${lineNumber} ${selectedText}"),
        json!({"dependsOn": "first"}),
    );
    let scratch = Scratch::new(json!({"inputs": inputs, "tasks": [first, own]}));
    let mut client = scratch.serve(&[]);
    let schema = client.tools()[0]["inputSchema"].take();
    assert_eq!(
        schema["required"],
        json!(["file", "lineNumber", "selectedText", "odd_id_x", "file_2"])
    );
    assert_eq!(
        schema["properties"]["name"],
        json!({"type": "string", "description": "Default: \"world\"."})
    );
    let arguments = json!({"file": "a b.c", "lineNumber": 7, "selectedText": "x; y", "odd_id_x": "1", "file_2": "2"});
    assert_eq!(client.ok("t", arguments)["stdout"], "a b.c:7 x; y\n");
}

#[test]
fn a_variable_of_the_server_answers_an_input_and_is_hidden_from_the_task() {
    let command =
        "echo ${input:api-key} \"[$TASKRIG_INPUT_API_KEY$TASKRIG_TOKEN${env:TASKRIG_TOKEN}]\"";
    let scratch = project(json!([prompt("api-key")]), command, json!({}));
    let mut client = Client::start(
        scratch
            .command(&["serve"])
            .envs([("TASKRIG_INPUT_API_KEY", "a$b"), ("TASKRIG_TOKEN", "x")]),
    );
    assert_eq!(client.tools()[0]["inputSchema"]["properties"], json!({}));
    assert_eq!(client.ok("t", json!({}))["stdout"], "a$b []\n");
}

#[test]
fn values_supply_what_only_an_editor_could() {
    let command = "echo ${command:python.interpreterPath} ${config:my.key} ${input:picked}";
    let inputs = json!([{"id": "picked", "type": "command", "command": "ext.pick"}]);
    let without = project(inputs.clone(), command, json!({}));
    let mut client = without.serve(&[]);
    assert_eq!(client.tool_names()[0], "run_status");
    assert_has(
        &client.ok("run_status", json!({}))["unavailable"][0]["reason"],
        "\"values\": {\"command:python.interpreterPath\"",
    );
    assert_refused(&client.call("t", json!({})), "unresolved_variable", "only an editor");

    let values = json!({"command:python.interpreterPath": "${workspaceFolderBasename}/py", "config:my.key": 3, "input:picked": "p"});
    let given = project(inputs, command, json!({"options": {"mcp": {"values": values}}}));
    assert_eq!(given.json(&["run", "t"])["stdout"], "project/py 3 p\n");
}

#[test]
fn a_password_is_masked_everywhere() {
    let inputs = json!([
        with(prompt("key"), json!({"password": true})),
        with(prompt("old"), json!({"password": true, "default": "hunter2"}))
    ]);
    // In two writes, in colour, and at every offset across the point where a long line is cut.
    let command = "echo ${input:key} ${input:old} >&2; printf 's3c'; sleep 0.1; printf 'r\\033[1met!\\n'; \
        for i in $(seq 40000); do printf %s ${input:key}; done; exit 1";
    let scratch = project(inputs, command, json!({}));
    let mut client = scratch.serve(&[]);
    let result = client.call("t", json!({"key": "s3cret!"}));
    assert_eq!(result["stderr"], "*** ***\n");
    assert_has(&result["command"], "echo *** ***");
    let log = scratch.read(".mcp-tasks/logs/t.log");
    assert_eq!(log.matches("***").count(), 40_000 + 6);
    let printed = scratch.cli(&["run", "t", "--input", "key=s3cret!"]);
    let planned = scratch.cli(&["run", "t", "--input", "key=s3cret!", "--dry-run"]).ok();
    for text in [
        result.to_string(),
        json!(client.tools()).to_string(),
        log,
        printed.stdout,
        printed.stderr,
        planned,
    ] {
        assert!(!text.contains("cret") && !text.contains("hunter"), "{}", &text[..300]);
    }
}

#[test]
fn the_command_shown_keeps_environment_variables_unexpanded() {
    let scratch = one("test", json!({"args": ["${env:KEY}", "=", "two words"]}));
    let result = finish(scratch.command(&["run", "t", "--json"]).env("KEY", "two words")).json();
    assert_eq!(result["status"], "passed");
    assert_eq!(result["command"], "test '${env:KEY}' = 'two words'");
}

#[test]
fn a_path_must_stay_inside_the_workspace() {
    let tasks = [
        tool("show", "cat ${file}"),
        with(tool("enter", "pwd"), json!({"options": {"cwd": "packages/${input:name}"}})),
    ];
    let scratch = Scratch::new(json!({"inputs": [prompt("name")], "tasks": tasks}));
    scratch.write("../project-secrets/key", "secret");
    scratch.write("packages/a/own", "mine");
    std::os::unix::fs::symlink(scratch.base.join("project-secrets"), scratch.path("packages/link"))
        .unwrap();
    std::os::unix::fs::symlink(scratch.base.join("not-yet"), scratch.path("dangling")).unwrap();
    let mut client = scratch.serve(&[]);
    for file in [
        "../project-secrets/key",
        "/etc/passwd",
        "packages/link/key",
        "packages/link/../x",
        "dangling",
        "no/../../x",
    ] {
        assert_refused(
            &client.call("show", json!({ "file": file })),
            "outside_workspace",
            "outside",
        );
    }
    for name in ["../..", "link"] {
        assert_refused(
            &client.call("enter", json!({ "name": name })),
            "outside_workspace",
            "`name`",
        );
    }
    assert_eq!(
        client.ok("show", json!({"file": scratch.path("packages/a/../a/own")}))["stdout"],
        "mine"
    );
    assert_has(&client.ok("enter", json!({"name": "a"}))["stdout"], "project/packages/a\n");
}

#[test]
fn a_password_is_masked_as_programs_respell_it() {
    let command = "set -x; true ${input:key}; python3 -c 'import sys; print(sys.argv)' ${input:key}; printf %s ${input:key} | iconv -t UTF-16LE";
    let scratch =
        project(json!([with(prompt("key"), json!({"password": true}))]), command, json!({}));
    let result = scratch.json(&["run", "t", "--input", r"key=it's\secret"]);
    assert_eq!(result["stdout"], "['-c', \"***\"]\n***");
    assert!(!result.to_string().contains("secret"), "{result}");
}
