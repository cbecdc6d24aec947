//! The tasks.json that `init` proposes.

use serde_json::{Value, json};

use super::{TASKS, project};
use crate::harness::{Scratch, assert_has};

/// The label and tool of each task that `init` leaves, all of which must be free of faults.
fn proposed(files: &[(&str, &str)]) -> (Scratch, Value) {
    let scratch = Scratch::empty();
    files.iter().for_each(|(name, content)| scratch.write(name, content));
    scratch.cli(&["init", "--client", "zed"]).ok();
    assert_eq!(scratch.json(&["check"])["faults"], json!([]));
    let listed = scratch.json(&["list"])["tasks"].take();
    let tasks = listed
        .as_array()
        .unwrap()
        .iter()
        .map(|task| json!([task["label"], task["tool"]]))
        .collect();
    (scratch, tasks)
}

#[test]
fn cargo_gets_build_test_and_lint() {
    let (scratch, tasks) = proposed(&[("Cargo.toml", "[package]")]);
    assert_eq!(
        tasks,
        json!([["cargo build", "build"], ["cargo test", "test"], ["cargo clippy", "lint"]])
    );
    assert_eq!(scratch.json(&["list"])["tasks"][1]["command"], "cargo test --workspace");
}

#[test]
fn only_harmless_scripts_become_tools_and_the_lockfile_picks_the_runner() {
    let package = r#"{"scripts": {"deploy": "x", "prebuild": "x", "build": "tsc", "preview": "x", "postinstall": "x",
        "test": "echo \"Error: no test specified\" && exit 1", "${env:X}": "x", "--flag": "x"}}"#;
    let (scratch, tasks) = proposed(&[("package.json", package), ("pnpm-lock.yaml", "")]);
    assert_eq!(
        tasks,
        json!([["npm: build", "build"], ["npm: deploy", null], ["npm: preview", null]])
    );
    assert_eq!(scratch.json(&["list"])["tasks"][0]["command"], "pnpm run build");
}

#[test]
fn a_makefile_is_read_and_not_run() {
    let makefile = "URL := http://x\nX = $(shell touch ran)\nY ::= $(X)\n.PHONY: test\n# note: no\n\
        define T\nhidden:\nendef\n%.o: %.c\n\techo in: recipe\n\
        Z = a \\\n b: c\nclean test: # x = y\n\t@echo made $@\nvar: A = 1\n";
    let (scratch, tasks) = proposed(&[("Makefile", makefile)]);
    assert_eq!(tasks, json!([["make test", "test"], ["make clean", null]]));
    assert!(!scratch.path("ran").exists());
    assert_eq!(scratch.serve(&[]).ok("test", json!({}))["stdout"], "made test\n");
    assert_eq!(
        proposed(&[("Makefile", "a.out: a.c\r\n\tcc a.c\r\n")]).1,
        json!([["make", "build"]])
    );
}

#[test]
fn references_and_directives_neither_hide_nor_make_targets() {
    let makefile = "vpath %.c src:lib\nifeq \"$(A)\" \"a:b\"\nendif\n$(info note: x)\n\
        $(call f, hidden ) check: x\nbuild: $(SOURCES:.c=.o)\n";
    let (_, tasks) = proposed(&[("Makefile", makefile)]);
    assert_eq!(tasks, json!([["make check", "check"], ["make build", "build"]]));
}

#[test]
fn a_blank_tasks_json_is_filled() {
    assert_eq!(proposed(&[(TASKS, "\n"), ("Makefile", "test:")]).1, json!([["make test", "test"]]));
    assert_eq!(proposed(&[(TASKS, "")]).1, json!([]));
}

#[test]
fn several_build_files_get_names_of_their_own() {
    let (_, tasks) =
        proposed(&[("package.json", r#"{"scripts": {"test": "x"}}"#), ("Makefile", "test:")]);
    assert_eq!(tasks, json!([["npm: test", "test"], ["make test", "make_test"]]));
}

#[test]
fn a_bare_folder_gets_an_empty_file_so_that_the_server_finds_it() {
    let (scratch, tasks) = proposed(&[]);
    assert_eq!(tasks, json!([]));
    assert_has(&scratch.serve(&[]).info["instructions"], scratch.root.to_str().unwrap());
}

#[test]
fn nothing_is_proposed_over_a_file_or_against_the_users_word() {
    let scratch = project();
    scratch.write("Cargo.toml", "");
    scratch.write(TASKS, "{ broken");
    let result = scratch.json(&["init", "--client", "zed"]);
    assert_eq!(scratch.read(TASKS), "{ broken");
    assert!(result["warnings"].to_string().contains("tasks.json, line 1"), "{result}");

    let scratch = Scratch::empty().with_git();
    scratch.write("package.json", "{ broken");
    assert!(scratch.cli(&["init"]).stderr.contains("package.json, line 1"));
    assert_has(&scratch.json(&["init", "--client", "zed"])["warnings"][0], "package.json, line 1");
    scratch.write("Cargo.toml", "");
    scratch.cli(&["init", "--client", "zed", "--no-tasks"]).ok();
    assert!(scratch.cli(&["init"]).ok().contains("cargo test"));
    assert!(!scratch.path(TASKS).exists());
}
