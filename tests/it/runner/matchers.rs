//! Problem matchers that VS Code leaves to extensions, and real compilers.

use serde_json::json;

use super::*;
use crate::harness::*;

fn rows(result: &Value) -> Vec<String> {
    let row = |p: &Value| {
        let text = |key: &str| p[key].as_str().unwrap_or("-").to_owned();
        format!(
            "{}:{}:{} {} {} {}",
            text("file"),
            p["line"],
            p["column"],
            text("severity"),
            text("code"),
            text("message")
        )
    };
    result["problems"].as_array().unwrap().iter().map(row).collect()
}

fn found(matcher: Value, output: &str) -> Vec<String> {
    let scratch = one("cat out", json!({ "problemMatcher": matcher }));
    scratch.write("out", output.replace("@WS@", scratch.root.to_str().unwrap()));
    rows(&scratch.json(&["run", "t"]))
}

#[test]
fn real_gcc() {
    let scratch = one(
        "gcc -fdiagnostics-color=always -fsyntax-only ../src/bad.c",
        json!({"problemMatcher": "$gcc", "options": {"cwd": "build"}}),
    );
    scratch.write("build/.keep", "");
    scratch.write("src/bad.c", "int main(void) {\n  return missing;\n}\n");
    let rows = rows(&scratch.json(&["run", "t"]));
    assert!(
        rows.len() == 1
            && rows[0].starts_with("src/bad.c:2:10 error - ")
            && rows[0].contains("missing"),
        "{rows:?}"
    );
}

#[test]
fn real_rustc() {
    let rustc = std::path::Path::new(env!("CARGO")).with_file_name("rustc");
    let scratch = one(
        &format!("{} --color always src/main.rs", rustc.display()),
        json!({"problemMatcher": "$rustc"}),
    );
    scratch.write("src/main.rs", "fn main() {\n    let n: u8 = \"one\";\n}\n");
    assert_eq!(
        rows(&scratch.json(&["run", "t"])),
        ["src/main.rs:2:17 error E0308 mismatched types"]
    );
}

#[test]
fn the_formats_of_other_tools() {
    let cases = [
        (
            "$gcc",
            "In file included from a.c:1:\na.h:2: fatal error: x.h: No such file\n",
            "a.h:2:1 error - x.h: No such file",
        ),
        ("$swiftc", "@WS@/A.swift:3:9: note: did you mean\n", "A.swift:3:9 info - did you mean"),
        (
            "$tsc",
            "src/a.ts:3:7 - error TS2322: Wrong type.\n",
            "src/a.ts:3:7 error 2322 Wrong type.",
        ),
        (
            "$esbuild",
            "✘ [ERROR] Expected \";\"\n\n    src/a.ts:4:11:\n      4 │ x y\n",
            "src/a.ts:4:11 error - Expected \";\"",
        ),
        ("$esbuild", "▲ [WARNING] Odd\n\tsrc/a.ts:1:2:\n", "src/a.ts:1:2 warning - Odd"),
        (
            "$ts-webpack",
            "[tsl] ERROR in @WS@/src/a.ts(5,3)\n      TS2304: No name.\n",
            "src/a.ts:5:3 error 2304 No name.",
        ),
        (
            "$ts-checker-webpack",
            "ERROR in ./src/a.ts:5:3\nTS2304: No name.\n",
            "src/a.ts:5:3 error 2304 No name.",
        ),
        (
            "$ts-checker-eslint-webpack",
            "WARNING in src/a.ts:1:7\n@typescript-eslint/no-any: No.\n",
            "src/a.ts:1:7 warning @typescript-eslint/no-any No.",
        ),
        (
            "$deno",
            "error: TS2304 [ERROR]: No name.\nx;\n^\n    at file://@WS@/a.ts:1:1\n",
            "a.ts:1:1 error TS2304 No name.",
        ),
        (
            "$dart-build_runner",
            "x\n[SEVERE] json on lib/a.dart:\n\nNo code.\nmore\n",
            "lib/a.dart:1:1 error - No code.",
        ),
        (
            "$msCompile",
            "1>@WS@/a.cpp(3): fatal error C1083: Cannot open\n",
            "a.cpp:3:1 error C1083 Cannot open",
        ),
    ];
    for (matcher, output, expected) in cases {
        assert_eq!(found(json!(matcher), output), [expected], "{matcher}");
    }
}

#[test]
fn the_ready_signals_of_other_tools() {
    let cases = [
        ("$rustc-watch", "[Running 'cargo check']\n[Finished running. Exit status: 0]"),
        ("$esbuild-watch", "[watch] build finished, watching for changes..."),
        ("$ts-webpack-watch", "webpack 5.90.0 compiled successfully in 812 ms"),
        ("$ts-checker-webpack-watch", "webpack 5.90.0 compiled with 2 errors in 812 ms"),
        ("$func-node-watch", "[2026-01-01T00:00:00Z] Worker process started and initialized."),
    ];
    for (matcher, output) in cases {
        let scratch =
            one("cat out; sleep 1000", json!({"isBackground": true, "problemMatcher": matcher}));
        scratch.write("out", format!("{output}\n"));
        assert_eq!(scratch.json(&["run", "t"])["status"], "ready", "{matcher}");
    }
}

#[test]
fn two_messages_at_one_place_are_both_kept() {
    assert_eq!(
        found(json!("$gcc"), "a.c:1:1: error: x\na.c:1:1: error: y\n"),
        ["a.c:1:1 error - x", "a.c:1:1 error - y"]
    );
}

#[test]
fn a_problem_may_come_in_pieces_with_the_other_stream_between() {
    let command = "printf 'error: bro' >&2; sleep 0.05; echo ken >&2; sleep 0.05; echo noise; sleep 0.05; printf ' --> a.rs:1:2' >&2";
    assert_eq!(
        rows(&one(command, json!({"problemMatcher": "$rustc"})).json(&["run", "t"])),
        ["a.rs:1:2 error - broken"]
    );
}

#[test]
fn a_pattern_that_backtracks_badly_costs_only_its_own_lines() {
    let matchers = json!([{"pattern": {"regexp": r"^(a+)+\1(?=c)", "kind": "file"}}, {"pattern": {"regexp": "^(a+)+$"}}, "$gcc"]);
    let command = format!("yes {}b | head -n 20000; echo 'z.c:1:1: error: after'", "a".repeat(60));
    let result = one(&command, json!({ "problemMatcher": matchers })).json(&["run", "t"]);
    assert_eq!(rows(&result), ["z.c:1:1 error - after"]);
    assert_has(&result["warnings"][0], "backtracks");
}

#[test]
fn a_compiler_that_ran_in_another_folder() {
    let scratch = one("cd lib/deep && gcc -fsyntax-only x.c", json!({"problemMatcher": "$gcc"}));
    scratch.write("lib/deep/x.c", "int x = y;\n");
    assert_eq!(scratch.json(&["run", "t"])["problems"][0]["file"], "lib/deep/x.c");
}
