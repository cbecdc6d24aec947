//! Recognises the lines of any program's output that say what went wrong.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};

use crate::pattern::Needles;
use crate::problems::line_around;

pub const RANKS: usize = 4;
/// The first ranks are equally sure: one says why something failed, the other what did. A test
/// runner prints many of the second before any of the first.
pub const SURE_RANKS: usize = 2;

/// For each rank, whether it is looked for.
pub type Wanted = [bool; RANKS];

/// From the surest sign to the weakest: the pattern, and the texts that a line is tried for.
/// With more than 64 of those in all, the search would lose its vector instructions.
const SIGNS: [(&str, &[&str]); RANKS] = [
    (
        concat!(
            r"rror(?: ?\[\w+\]| [A-Z]+\d+| #\d+)?:|rror  +\S|: error |xception:|Exception in thread",
            r"|anicked at|panic: |Traceback \(most|atal: |undefined reference",
            r"|ssertion.{0,200}failed|Segmentation fault|\(core dumped|^  ● (?:.{8}|[^C])|^E {3,}\S",
        ),
        &[
            "ror:", "ror[", "ror ", "xcep", "anic", "ceback", "tal:", "ed ref", "ssertion", "Segm",
            "(core d", "● ", "E   ",
        ],
    ),
    (
        r"FAIL(?:ED|URE|[: \t])|not ok \d|(?:✘|✖|✗|✕) |^ +\d+\) ",
        &["FAIL", "t ok", "✘ ", "✖ ", "✗ ", "✕ "],
    ),
    (
        concat!(
            r"ERROR|FATAL|ERR!|npm error|\*\*\* |(?::|command) not found|No such file|Permission denied",
            r"|\bKilled\b|[Cc]annot find|\.(?:go|py):\d+:\d+: |^e: file:|[1-9]\d* fail(?:ed|ing)",
        ),
        &[
            "ERRO", "FATA", "ERR!", "*** ", "t found", "No such", "denied", "t find", ".go:",
            ".py:", "e: file", "npm e", "Killed", " fail",
        ],
    ),
    (r"rror\b|ail(?:ed|ure)\b|xception\b", &["rror", "ailed", "ailure"]),
];

/// A line that has this before its sign reports no failure.
const HARMLESS_BEFORE: &str = r"(?i)\b(?:warning|note)(?:\[[^\]]*\]| \w*\d)?:|rror::|XFAIL";
/// Nor does a line about a test that passed, whatever the test is called, or one that quotes source.
const PASSED_TEST: &str = r"\.\.\. (?:ok|ignored)$| PASSED\b *(?:\[.*)?$|^\s*(?:ok |PASS|--- PASS|=== RUN|# Subtest|✓|✔|\d+ \| )";
/// The weakest signs are everyday words, so more is held against them.
const HARMLESS_WORDS: &str = r"(?i)\b(?:0|no|without) (?:errors?|fail)|(?:errors?|fail\w*)[:=] ?0\b|^\s*(?:Compiling|Checking|Download\w*) +\S+ v\d|-W(?:no-)?error|\bwarning\b";

/// Enough of a line to judge it by, on each side of the sign.
const REACH: usize = 300;
/// Output that has this many false alarms of the weakest rank is no longer searched for it.
const MAX_FALSE_ALARMS: usize = 2000;

pub struct ErrorLine {
    /// The line, or of a long one the part around the sign.
    pub range: Range<usize>,
    pub rank: usize,
}

#[derive(Clone, Default)]
pub struct ErrorSearch {
    false_alarms: usize,
}

impl ErrorSearch {
    /// The first line from `start` on that reports an error with a sign that is `wanted`.
    pub fn find(&mut self, text: &[u8], mut start: usize, mut wanted: Wanted) -> Option<ErrorLine> {
        loop {
            wanted[RANKS - 1] &= self.false_alarms < MAX_FALSE_ALARMS;
            let found = needles(wanted)?.find(text, start)?;
            let window = found.saturating_sub(REACH)..text.len().min(found + REACH);
            let line = line_around(&text[window.clone()], found - window.start);
            let range = window.start + line.start..window.start + line.end;
            if let Some(rank) = rank_of(&text[range.clone()], wanted) {
                return Some(ErrorLine { range, rank });
            }
            self.false_alarms += 1;
            // In a long line, a sign that the window cut in two gets a window of its own.
            start = if line.end == window.len() { found + 1 + REACH / 2 } else { range.end };
        }
    }
}

fn rank_of(line: &[u8], wanted: Wanted) -> Option<usize> {
    static PATTERNS: [OnceLock<Option<Regex>>; RANKS] = [const { OnceLock::new() }; RANKS];
    static HARMLESS: LazyLock<[Option<Regex>; 3]> =
        LazyLock::new(|| [HARMLESS_BEFORE, PASSED_TEST, HARMLESS_WORDS].map(compile));
    let sign = |rank: usize| {
        Some((rank, PATTERNS[rank].get_or_init(|| compile(SIGNS[rank].0)).as_ref()?.find(line)?))
    };
    // Of two sure signs the first counts, since the name of a failed test may hold anything.
    let sure = (0..SURE_RANKS).filter_map(sign).min_by_key(|(_, sign)| sign.start());
    let weak = || (SURE_RANKS..RANKS).filter(|&rank| wanted[rank]).find_map(sign);
    let (rank, sign) = sure.or_else(weak).filter(|&(rank, _)| wanted[rank])?;
    // What follows a sign is its message, which may say anything.
    let judged =
        [&line[..line.len().min(sign.end() + 2)], line, if rank == RANKS - 1 { line } else { b"" }];
    (!HARMLESS.iter().flatten().zip(judged).any(|(harmless, text)| harmless.is_match(text)))
        .then_some(rank)
}

fn compile(pattern: &str) -> Option<Regex> {
    RegexBuilder::new(pattern).unicode(false).build().ok()
}

/// `None` if nothing is `wanted`.
fn needles(wanted: Wanted) -> Option<&'static Needles> {
    static BUILT: [OnceLock<Option<Needles>>; 1 << RANKS] = [const { OnceLock::new() }; 1 << RANKS];
    let ranks = || (0..RANKS).filter(|&rank| wanted[rank]);
    let texts = || Vec::from_iter(ranks().flat_map(|rank| SIGNS[rank].1));
    let set = ranks().map(|rank| 1usize << rank).reduce(|a, b| a | b)?;
    BUILT[set].get_or_init(|| Needles::new(&texts())).as_ref()
}
