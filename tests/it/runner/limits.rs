//! Input past a stated limit is refused, and input within it works.

use serde_json::json;

use super::*;
use crate::harness::*;

fn chain(length: usize) -> Scratch {
    let link = |n: usize| json!({"label": format!("s{n}"), "dependsOn": format!("s{}", n + 1)});
    Scratch::new(
        (0..length - 1).map(link).chain([tool(&format!("s{}", length - 1), "echo end")]).collect(),
    )
}

#[test]
fn a_long_chain_of_dependencies() {
    assert_eq!(chain(5000).json(&["run", "s0"])["stdout"], "end\n");
    assert_refused(&chain(5001).json(&["run", "s0"]), "too_large", "5000");
}

#[test]
fn a_huge_or_deeply_nested_file() {
    let scratch = Scratch::empty();
    scratch.write(".vscode/tasks.json", " ".repeat(17 << 20));
    assert_refused(&scratch.json(&["list"]), "too_large", "16 MiB");
    scratch.write(".vscode/tasks.json", "{a:[".repeat(100_000));
    assert_refused(&scratch.json(&["list"]), "invalid_tasks_json", "depth");
}

#[test]
fn variables_that_never_end() {
    let scratch = one("echo ${config:a0}", json!({}));
    scratch.write(".vscode/settings.json", r#"{"a0": "${config:a0}"}"#);
    assert_refused(&scratch.json(&["run", "t"]), "too_large", "names itself");
    let doubling =
        (0..30).map(|n| (format!("a{n}"), json!(format!("${{config:a{}}}", n + 1).repeat(4))));
    scratch.write(
        ".vscode/settings.json",
        with(Value::Object(doubling.collect()), json!({"a30": ""})).to_string(),
    );
    assert_refused(&scratch.json(&["run", "t"]), "too_large", "100000 variables");
    let nested = one(&("${a".repeat(50_000) + &"}".repeat(50_000)), json!({}));
    assert_refused(&nested.json(&["run", "t"]), "too_large", "32 deep");
}

#[test]
fn a_huge_argument() {
    let scratch = Scratch::new(
        json!({"inputs": [prompt("v")], "tasks": [tool("t", "echo ${input:v} | wc -c")]}),
    );
    let mut client = scratch.serve(&[]);
    assert_has(&client.ok("t", json!({"v": "x".repeat(100_000)}))["stdout"], "100001");
    assert_refused(&client.call("t", json!({"v": "x".repeat(200_000)})), "too_large", "100 KiB");
    assert_refused(&client.call("t", json!({"v": "a\0b"})), "invalid_argument", "NUL");
}
