//! Mutated and random lines in the task files. Seeded and quick here; `PROPTEST_CASES` and
//! `PROPTEST_RNG_SEED` make a long search of them.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use taskrig::sync::{Line, records};

use super::files::inherited;
use super::*;

const FILES: [&str; 2] = [".mcp-tasks/tasks.ednl", ".mcp-tasks/complete.ednl"];

#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "{", "}", "[", "]", "(", ")", "#{", "#_", "#", "#:a", "#t ", "##Inf", "\"", "\"s\"", "\\", "\\u", "\\u0022",
    "\\ud83d", "\\f", "\\a", "\\space", ";", ",", " ", " ", " ", "\r", "\t", "\0", "\u{a0}", "\u{2028}", "é", "🚀",
    ":", ":k", "/", "a", "'", "^", "nil", "true", "0", "1", "-", "+", ".", "1.0", "1e999", "1/2", "0x", "2r", "N",
    "-9223372036854775808",
];

/// Values that keep a line readable, and change what it means.
#[rustfmt::skip]
const FIELDS: &[(&str, &[&str])] = &[
    (":id", &["0", "1", "4", "8", "14", "15", "1125899906842624", "nil"]),
    (":title", &["\"\"", "\"New\"", "\"!!!\""]),
    (":description", &["\"\"", "\"Other\""]),
    (":status", &[":open", ":in-progress", ":blocked", ":done", ":closed", ":deleted"]),
    (":parent-id", &["1", "4", "9", "14", "15", "99", "nil"]),
    (":relations", &[
        "[]", "[{:relates-to 4 :as-type :blocked-by}]", "[{:relates-to 14 :as-type :blocked-by}]",
        "[{:relates-to 15 :as-type :related} {:relates-to 1 :as-type :odd}]",
    ]),
];

fn tokens() -> impl Strategy<Value = String> {
    prop::collection::vec(select(TOKENS), 0..6).prop_map(|tokens| tokens.concat())
}

fn mutated() -> impl Strategy<Value = String> {
    let queue = std::fs::read_to_string(sample("tasks.ednl")).unwrap();
    let lines: Vec<Vec<char>> = queue.lines().map(|line| line.chars().collect()).collect();
    (select(lines), any::<Index>(), 0..4_usize, tokens()).prop_map(|(mut line, at, cut, new)| {
        let at = at.index(line.len());
        line.splice(at..(at + cut).min(line.len()), new.chars());
        line.into_iter().collect()
    })
}

fn line() -> impl Strategy<Value = String> {
    let field = |(key, values): &(&'static str, &'static [&str])| {
        let key = *key;
        select(*values).prop_map(move |value| format!("{key} {value} "))
    };
    let fields: Vec<_> = FIELDS.iter().map(field).collect();
    prop_oneof![
        2 => mutated(),
        2 => fields.prop_map(|fields| format!("{{{}}}", fields.concat())),
        1 => (select(&[":x [", ":meta {:m ["][..]), tokens()).prop_map(|(key, value)| {
            format!("{{:title \"t\" {key}{value}]{}}}", if key.contains('{') { "}" } else { "" })
        }),
    ]
}

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(config(3000))]

    #[test]
    fn a_line_that_parses_means_the_same_when_written(text in prop_oneof![9 => line(), 1 => tokens()]) {
        for (_, record) in records(&text) {
            let Ok(Some(line)) = Line::parse(record) else { continue };
            let written = line.write(record);
            let again = records(&written).map(|(_, record)| Line::parse(record).map(|line| line.map(|line| line.print())));
            prop_assert_eq!(again.collect::<Vec<_>>(), [Ok(Some(line.print()))], "{}", written);
        }
    }
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn no_edit_loses_or_changes_an_untouched_record(
        edits in prop::collection::vec((any::<Index>(), any::<bool>(), line()), 1..4),
    ) {
        let scratch = inherited();
        scratch.cli(&["brief"]).ok();
        let read = || FILES.map(|name| scratch.read(name)).join("\n");
        let (before, queue) = (read(), scratch.read(FILES[0]));
        let mut lines: Vec<_> = queue.lines().collect();
        for (at, replaces, line) in &edits {
            let at = at.index(lines.len());
            lines.splice(at..at + usize::from(*replaces), [line.as_str()]);
        }
        scratch.write(FILES[0], lines.join("\n"));
        let edited = read();
        let written = scratch.json(&["task", "comment", "1", "A write"]);
        if written.get("error").is_some() {
            prop_assert_eq!((code(&written), read()), ("invalid_task_file", edited));
            return Ok(());
        }

        let number = |text: &str| Line::parse(text).ok()??.number;
        let touched: Vec<_> = edits.iter().flat_map(|edit| records(&edit.2)).filter_map(|(_, text)| number(text)).collect();
        let after = read();
        for line in before.lines().filter(|line| !touched.contains(&number(line).unwrap())) {
            prop_assert!(after.lines().any(|kept| kept == line), "{} is not in\n{}", line, after);
        }
        let numbers: BTreeSet<_> = after.lines().filter_map(number).collect();
        prop_assert!(numbers.len() == after.lines().count() && (1..=13).all(|id| numbers.contains(&id)), "{}", after);
        prop_assert_eq!(problems(&scratch.json(&["doctor"])).join(" "), "");

        // The files alone say the same again.
        std::fs::remove_dir_all(scratch.path(".git/taskrig")).unwrap();
        scratch.cli(&["fact", "add", "A write"]).ok();
        prop_assert_eq!(read(), after);
    }
}
