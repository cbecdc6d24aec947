//! The task types of extensions that have no recording from VS Code.

use serde_json::json;

use super::*;
use crate::harness::*;

fn planned(task: Value, files: &[(&str, &str)]) -> Value {
    let scratch = Scratch::new(json!([with(json!({"label": "t"}), task)]));
    files.iter().for_each(|(name, text)| scratch.write(name, text));
    let plan = scratch.cli(&["run", "t", "--dry-run", "--json"]).stdout;
    serde_json::from_str(&plan.replace(scratch.root.to_str().unwrap(), "WS")).unwrap()
}

#[test]
fn each_comes_to_its_command() {
    let cases = [
        (
            json!({"type": "cargo", "command": "build", "args": ["--release"]}),
            "cargo build --release",
        ),
        (json!({"type": "cargo", "subcommand": "test"}), "cargo test"),
        (json!({"type": "grunt", "task": "lint", "args": ["--fix"]}), "grunt lint --fix"),
        (
            json!({"type": "func", "command": "host start", "args": ["--verbose"]}),
            "func host start --verbose",
        ),
        (json!({"type": "dart", "command": "dart", "args": ["pub", "get"]}), "dart pub get"),
        (
            json!({"type": "flutter", "command": "flutter", "args": ["build", "apk"]}),
            "flutter build apk",
        ),
        (json!({"type": "deno", "command": "test", "args": ["-A"]}), "deno test -A"),
        (json!({"type": "go", "command": "vet", "args": ["./..."]}), "go vet ./..."),
        (json!({"type": "swift", "args": ["build"], "windows": {"args": ["x"]}}), "swift build"),
        (json!({"type": "npm", "script": "test:*"}), "npm run 'test:*'"),
    ];
    for (task, command) in cases {
        assert_eq!(planned(task, &[])["command"], command);
    }
}

#[test]
fn the_projects_files_choose_the_program() {
    let flutter = [("app/pubspec.yaml", "dependencies:\n  flutter:\n    sdk: flutter\n")];
    let plan = planned(
        json!({"type": "dart", "command": "dart", "args": ["pub", "get"], "cwd": "app"}),
        &flutter,
    );
    assert_eq!([&plan["command"], &plan["cwd"]], ["flutter pub get", "WS/app"]);
    let plan = planned(
        json!({"type": "typescript", "tsconfig": "web/tsconfig.json"}),
        &[("web/node_modules/.bin/tsc", "")],
    );
    assert_eq!(plan["command"], "WS/web/node_modules/.bin/tsc -p WS/web/tsconfig.json");
    let plan = planned(
        json!({"type": "npm", "script": "install"}),
        &[(".vscode/settings.json", r#"{"npm.packageManager": "pnpm"}"#)],
    );
    assert_eq!(plan["command"], "pnpm install");
}

#[test]
fn a_dependency_may_be_one_that_an_extension_detects() {
    let files = [("Cargo.toml", ""), ("web/package.json", r#"{"scripts": {"build": "x"}}"#)];
    let plan = planned(
        json!({"dependsOn": ["rust: cargo build", "npm: build - web", "func: extensions install"]}),
        &files,
    );
    let commands =
        Vec::from_iter(plan["steps"].as_array().unwrap().iter().map(|step| &step["command"]));
    assert_eq!(commands, ["cargo build", "npm run build", "func extensions install", ""]);
    assert_refused(
        &planned(json!({"dependsOn": "npm: gone - web"}), &files),
        "missing_dependency",
        "npm: gone",
    );
}

#[test]
fn cppbuild_makes_the_output_folder_and_reads_the_compiler() {
    let args =
        json!(["-Wall", "${file}", "-o", "${workspaceFolder}/out/${fileBasenameNoExtension}"]);
    let scratch =
        Scratch::new(json!([{"label": "t", "type": "cppbuild", "command": "gcc", "args": args}]));
    scratch.write("my main.c", "int main(void) { int unused; return 0; }\n");
    let result = scratch.json(&["run", "t", "--file", "my main.c"]);
    assert_eq!([&result["status"], &result["problems"][0]["file"]], ["passed", "my main.c"]);
    assert!(scratch.path("out/my main").exists());
}

#[test]
fn both_kinds_of_env_reach_a_providers_task() {
    let options = json!({"env": {"B": "options", "PATH": "${workspaceFolder}"}});
    let scratch = Scratch::new(
        json!([{"type": "cargo", "command": "run", "env": {"A": "own", "B": "own"}, "options": options}]),
    );
    script(&scratch, "cargo", "echo $1 $A $B\n");
    assert_eq!(scratch.json(&["run", "rust: cargo run"])["stdout"], "run own options\n");
}

#[test]
fn another_type_is_listed_with_the_reason() {
    let listed =
        Scratch::new(json!([{"type": "gradle", "script": "build"}])).json(&["list"])["tasks"][0]
            .take();
    assert_eq!((&listed["label"], &listed["runnable"]), (&json!("gradle: build"), &json!(false)));
    assert_has(&listed["reason"], "its type 'gradle' needs an editor extension");
}
