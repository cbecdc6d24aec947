//! What a result keeps of the output.

use serde_json::json;

use super::*;
use crate::harness::*;

fn bounded(command: &str, extra: Value) -> Value {
    let result = one(command, extra).json(&["run", "t"]);
    assert!(result.to_string().len() <= 8192, "{} bytes", result.to_string().len());
    result
}

#[test]
fn colours_and_overwritten_progress_are_gone() {
    let command = r"printf '\033[31mred\033[0m\r\n10%%\r50%% and more\rdone\n1/2\033[2K\033[1G2/2\nab\bc\a\n\377ok'";
    assert_eq!(bounded(command, json!({}))["stdout"], "red\ndone\n2/2\nac\n\u{fffd}ok");
}

#[test]
fn output_that_fits_is_whole() {
    let result = bounded("seq 1200", json!({}));
    assert_eq!(result["stdout"], (1..=1200).map(|n| format!("{n}\n")).collect::<String>());
    assert_eq!(result.get("omitted"), None);
}

#[test]
fn the_start_the_end_and_the_first_real_error_are_kept() {
    let noise = "for n in $(seq 300); do echo 'Compiling thiserror'; echo 'cc -Werror error.c'; echo \"test error::case_$n ... ok\"; \
        echo '0 errors, 0 failed'; echo 'a.c:1:1: warning: error: in a warning'; echo 'ERROR expected by a test'; done";
    let errors = [
        "src/x.c:3:1: error: boom",
        "error[E0308]: mismatched types",
        "a.ts(1,1): error TS2304: no such name",
        "thread 'main' panicked at src/main.rs:2:5:",
        "ValueError: bad value",
        "--- FAIL: TestSum (0.00s)",
        "FAILED tests/test_a.py::test_sum",
        "main.o: undefined reference to sum",
        "src/warning.c:3:1: error: boom",
        "Download failed: error: 404",
        "sh: line 1: 7 Aborted (core dumped) ./app",
        "  ✕ adds two numbers (3 ms)",
    ];
    for error in errors {
        let command = format!(
            "echo start; {noise}; echo before; echo \"{error}\"; echo after; {noise}; seq 50000; exit 1"
        );
        let result = bounded(&command, json!({}));
        let stdout = result["stdout"].as_str().unwrap();
        assert!(stdout.starts_with("start\n") && stdout.ends_with("\n50000\n"), "{stdout}");
        assert!(stdout.contains(&format!("before\n{error}\nafter\n")), "{stdout}");
        assert!(result["omitted"]["stdoutBytes"].as_u64().unwrap() > 300_000);
        assert_has(&result["next"], "taskrig logs");
    }
}

#[test]
fn an_error_is_kept_when_both_streams_only_just_overflow() {
    let result = bounded(
        "both() { seq 800; echo \"error: $1\"; seq 800; }; both out; both err >&2",
        json!({}),
    );
    assert_has(&result["stdout"], "error: out");
    assert_has(&result["stderr"], "error: err");
}

#[test]
fn text_that_grows_as_json_is_bounded_too() {
    for flood in [r#"yes '"\"\\'"#, "yes 日本語", "cat /dev/urandom", "cat /dev/zero"] {
        let command = format!(
            "{flood} | head -c 300000; {flood} | head -c 300000 >&2 # {}",
            "\"".repeat(5000)
        );
        assert_eq!(
            bounded(&command, json!({"label": "t", "problemMatcher": "$gcc"}))["status"],
            "passed"
        );
    }
}

#[test]
fn an_error_after_a_flood_of_warnings_comes_first() {
    let command = "seq 50000 | sed 's/.*/a.c:&:1: warning: unused/'; echo 'b.c:7:2: error: real'";
    let result = bounded(command, json!({"problemMatcher": "$gcc"}));
    assert_eq!(
        result["problems"][0],
        json!({"file": "b.c", "line": 7, "column": 2, "severity": "error", "message": "real"})
    );
    assert_eq!(
        result["problems"].as_array().unwrap().len() as u64
            + result["omitted"]["problems"].as_u64().unwrap(),
        50_001
    );
}

#[test]
fn of_many_steps_the_failure_is_listed() {
    let mut tasks: Vec<_> = (0..300)
        .map(|n| tool(&format!("s{n}"), if n == 250 { "exit 4" } else { "true" }))
        .collect();
    tasks.push(
        json!({"label": "t", "dependsOn": Vec::from_iter((0..300).map(|n| format!("s{n}")))}),
    );
    let result = Scratch::new(json!(tasks)).json(&["run", "t"]);
    assert!(result.to_string().len() <= 8192);
    assert!(
        result["steps"]
            .as_array()
            .unwrap()
            .contains(&json!({"label": "s250", "status": "failed", "exitCode": 4}))
    );
    assert_eq!(
        result["steps"].as_array().unwrap().len() as u64
            + result["omitted"]["steps"].as_u64().unwrap(),
        301
    );
}

/// The memory that is the program's own data. Its code is mapped too, and a debug build has a lot.
#[cfg(target_os = "linux")]
fn peak_data_kib(pid: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let field = |name| {
        status
            .split(name)
            .nth(1)
            .unwrap()
            .split_whitespace()
            .next()
            .unwrap()
            .parse::<u64>()
            .unwrap()
    };
    field("VmHWM:").saturating_sub(field("RssFile:"))
}

#[test]
#[cfg(target_os = "linux")]
fn a_gigabyte_and_a_huge_line_cost_little_memory_and_a_capped_log() {
    let line = "gcc -O2 -c src/some/module/file.c -o build/some/module/file.o";
    let floods = [
        format!("yes '{line}' | head -c 1000000000"),
        "head -c 300000000 /dev/zero | tr '\\0' x".into(),
    ];
    for flood in floods {
        let scratch = one(
            &format!("{flood}; echo; echo 'z.c:1:1: error: last'"),
            json!({"problemMatcher": "$gcc"}),
        );
        let mut client = scratch.serve(&["--wait", "110"]);
        let result = client.ok("t", json!({}));
        assert!(result.to_string().len() <= 8192);
        assert_eq!(result["problems"][0]["message"], "last");
        assert!(
            peak_data_kib(client.child.id()) < 10_000,
            "{} KiB",
            peak_data_kib(client.child.id())
        );
        assert!(
            scratch.path(result["logFile"].as_str().unwrap()).metadata().unwrap().len()
                <= 128 << 20
        );
        assert_has(
            &client.ok("run_log", json!({"runId": result["runId"], "offset": -3}))["text"],
            "error: last",
        );
    }
}

#[test]
fn an_error_that_does_not_say_so_is_kept_too() {
    let errors = [
        "./main.go:5:2: undefined: foo",
        "/usr/bin/ld: cannot find -lfoo",
        "sh: 1: foo: not found",
        "a.py:1:8: F401 unused",
        "Checking foo... ERROR: bad",
        "Tests: 10 failed, 5 passed",
    ];
    for error in errors {
        assert_has(
            &bounded(&format!("seq 9000; echo '{error}'; seq 9000"), json!({}))["stdout"],
            error,
        );
    }
}

#[test]
fn of_many_failed_tests_the_first_is_named_and_explained() {
    let source =
        (0..60).map(|n| format!("#[test] fn t{n:02}() {{ assert_eq!({n}, 100 + {n}); }}\n"));
    let scratch = one("seq 3000; rustc --test a.rs && ./a --test-threads 1; seq 3000", json!({}));
    scratch.write("a.rs", source.collect::<String>());
    let toolchain = ["HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];
    let toolchain = toolchain.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    let result = finish(scratch.command(&["run", "t", "--json"]).envs(toolchain)).json();
    assert_has(&result["stdout"], "test t00 ... FAILED");
    assert_has(&result["stdout"], "left: 0\n right: 100\n");
}

#[test]
fn the_first_failure_is_not_crowded_out_by_lines_that_only_look_like_one() {
    let cases = [
        ("   12 | puts(\"error: x\");", "a.c:4:8: error: no such name"),
        ("# Subtest: throws Error: bad", "not ok 7 - sums"),
        ("java.lang.IllegalStateException: expected", "[ERROR] a.U.sum <<< FAILURE!"),
        ("  ✕ throws Error: bad (1 ms)", "  ● adds two numbers"),
        ("  1) throws Error: bad", "     AssertionError [ERR_ASSERTION]: 1 == 2"),
        ("a.py::test_a FAILED", "E       assert 1 == 2"),
    ];
    for (decoy, failure) in cases {
        let command = format!("yes '{decoy}' | head -400; seq 900; echo '{failure}'; seq 9000");
        assert_has(&bounded(&command, json!({}))["stdout"], failure);
    }
}
