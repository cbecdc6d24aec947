//! Random text for the parsers that we wrote. Seeded and quick here; `PROPTEST_CASES` and
//! `PROPTEST_RNG_SEED` make a long search of them.

use std::process::Stdio;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use taskrig::plan::{Host, Plan, Planner};
use taskrig::problems::Lines;
use taskrig::tasks_json::{Catalog, Os};

use super::{prompt, tool, with};
use crate::harness::Scratch;

fn joined(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

fn plan(scratch: &Scratch, task: Value, value: &str) -> taskrig::error::Result<Plan> {
    scratch.set_tasks(json!({"inputs": [prompt("v")], "tasks": [task]}));
    let catalog = Catalog::load(&scratch.root, &scratch.root, Os::Linux, None);
    let host = Host::new(Os::Linux, None, [("SECRET".into(), "hidden".into())]);
    Planner::new(&catalog, &host)
        .plan(&catalog.find("t")?, json!({ "v": value }).as_object().unwrap())
}

/// Shell syntax in pieces, harmless in any order. `@` is the input.
#[rustfmt::skip]
const SYNTAX: &[&str] = &[
    "@", "@", "@", " ", " ", " ", "echo ", "echo ", "cat ", ": ", "x", "1", "'", "\"", "\\", "`", "$", "#", "\n", ";", "|", "&&", "=",
    "(", ")", "{ ", "; }", "[", "]", "$(", "${", "}", "$((", "))", "((", "$'", "$\"", "<(", "[[ ", " ]]", " -eq ", "<", ">", ">&", "<<<",
    "<<E\n", "<<'E'\n", "<<-E ", "\nE\n", "E", "\\\n", "x=", "x+=", "$x", "${x", ":-", ":", "!", "$1", "case x in x) ", ";; esac",
    "for x in ", "; do ", "; done", "if ", "; then ", "; fi", "f() { eval $1; }; ", "f() { echo $1; }; ", "f ", "eval ", "sh -c ", "sh", "let ", "export ", "read x ", "set -- ",
];

/// Each makes the file `pwned` if any part of it is read as shell code, in whatever quotes.
const ATTACKS: &[&str] = &[
    "a[$(>pwned)]",
    "';>pwned;'",
    "\";>pwned;\"",
    "\n>pwned\n",
    "\nE\n>pwned\n",
    "`>pwned`",
    "\\';>pwned;#",
    "(>pwned)",
    ");>pwned;(",
    "};>pwned;#",
    "touch pwned",
];

#[rustfmt::skip]
const TEMPLATE: &[&str] = &[
    "${", "${", "}", "}", "{", "$", ":", "é", " ", "env", "env:", "config:", "input:", "file", "/", "workspaceFolder", "SECRET", "v", "${input:v}",
];

#[rustfmt::skip]
const TERMINAL: &[&str] = &[
    "\n", "\n", "\r", "\x1b", "[", "]", "0", ";", "m", "K", "G", "\x07", "\x08", "\\", "é", "a", "sec", "ret", "secret", "\0",
];

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_shell_line_runs_a_callers_text(
        (before, after) in (joined(SYNTAX, 7), joined(SYNTAX, 7)),
        shell in prop::sample::select(&["bash", "dash"][..]),
    ) {
        let scratch = Scratch::empty();
        let line = format!("{before}@{after}").replace('@', "${input:v}");
        let task = with(tool("t", &line), json!({"options": {"shell": {"executable": shell, "args": ["-c"]}}}));
        for attack in ATTACKS {
            let Some(process) = plan(&scratch, task.clone(), attack).ok().and_then(|plan| plan.root().process.clone()) else { continue };
            // In case a line never ends.
            let mut command = scratch.program("perl");
            command.args(["-e", "alarm 2; exec @ARGV", &process.program]).args(&process.args);
            command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
            prop_assert!(!scratch.path("pwned").exists(), "{} ran {:?}", shell, process.args);
        }
    }

    #[test]
    fn a_callers_text_is_never_searched_for_variables(template in joined(TEMPLATE, 10), value in joined(TEMPLATE, 5)) {
        let task = json!({"label": "t", "command": "x", "args": [template, "<${input:v}>"]});
        if let Ok(plan) = plan(&Scratch::empty(), task, &value) {
            let process = plan.root().process.as_ref().unwrap();
            prop_assert_eq!(&process.args[1], &format!("<{value}>"));
            prop_assert!(template.contains("env") || !process.args[0].contains("hidden"));
            prop_assert!(!process.shown.contains("hidden"));
        }
    }

    #[test]
    fn output_is_cleaned_the_same_however_it_is_cut(text in joined(TERMINAL, 30), size in 1..8usize) {
        let clean = |size| {
            let (mut lines, mut all) = (Lines::masking(&["secret".into()]), Vec::new());
            text.as_bytes().chunks(size).for_each(|chunk| lines.take(chunk, |part| all.extend_from_slice(part)));
            lines.finish(|part| all.extend_from_slice(part));
            String::from_utf8_lossy(&all).into_owned()
        };
        prop_assert_eq!(clean(size), clean(1000));
        prop_assert!(!clean(size).contains("secret") && !clean(size).contains(['\x1b', '\r']));
    }
}
