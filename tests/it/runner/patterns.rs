//! Our translation of JavaScript's patterns, against an engine that implements them directly.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use taskrig::pattern::Pattern;

#[rustfmt::skip]
const SYNTAX: &[&str] = &[
    "a", "b", "ab", "1", "é", " ", "-", ".", "^", "$", "|", "*", "+", "?", "*?", "{2}", "{1,2}", "{,1}", "{", "}", "]",
    "(a)", "(b|1)", "(?:ab)", "(?<n>a+)", "(?=a)", "(?!b)", "(?<=a)", "(?<!ab)", "(", ")", "[a-b]", "[^a]", "[^]", "[]", "[[]",
    r"[\w-.]", r"[\s-]", r"[\b]", r"[a\]]", "[a&&b]", "[+--]", r"[^\W]", r"\d", r"\D", r"\w", r"\W", r"\s", r"\S", r"\b",
    r"\B", r"\1", r"\8", r"\141", r"\x61", r"\xg", r"\u0061", r"\cI", r"\c", r"\<", r"\-", r"\/", r"\p", r"\A", r"\z", "#",
];

#[test]
fn an_empty_group_may_be_repeated_beside_a_look_around() {
    assert_eq!(Pattern::new("(?<!a)(?:)*b").unwrap().captures("ab b"), Some(vec![Some("b")]));
}

proptest! {
    #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_pattern_means_what_it_does_in_javascript(
        pieces in prop::collection::vec(prop::sample::select(SYNTAX), 1..6),
        lines in prop::collection::vec(r"[aaabb1é \t.<{}\[\]&pAz8\\-]{0,6}", 12),
    ) {
        let source = pieces.concat();
        let Ok(reference) = regress::Regex::new(&source) else { return Ok(()) };
        // It lets an assertion be repeated, which JavaScript doesn't.
        let is_repeated = |pair: &[&str]| matches!(pair[0], r"\b" | r"\B") && pair[1].starts_with(['*', '+', '?', '{']);
        prop_assume!(!pieces.windows(2).any(is_repeated));
        let mut pattern = Pattern::new(&source).map_err(|why| TestCaseError::fail(format!("{source}: {why}")))?;
        let needles = pattern.needles.clone();
        for line in &lines {
            let expected = reference.find(line).map(|found| found.groups().map(|group| Some(&line[group?])).collect::<Vec<_>>());
            prop_assert_eq!(pattern.captures(line), expected.clone(), "{} on {:?}", source, line);
            let holds = |needle: &Vec<u8>| line.as_bytes().windows(needle.len()).any(|part| part == needle);
            prop_assert!(expected.is_none() || needles.as_ref().is_none_or(|all| all.iter().any(holds)), "{}", source);
        }
    }

    #[test]
    fn no_text_makes_the_translation_panic(source in r"[()\[\]{}?*+|^$\\<>=!:kuxc0-9a,é-]{0,12}") {
        if let Ok(mut pattern) = Pattern::whole(&source) {
            prop_assert_eq!(pattern.is_match("a"), pattern.captures("a").is_some());
        }
    }
}
