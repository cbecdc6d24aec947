//! Recognises the lines of any program's output that say what went wrong.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};

use crate::problems::line_around;

/// From the surest sign to the weakest. Each alternative starts with literal text, which lets the
/// engine search in bulk.
const SIGNS: [&str; RANKS] = [
    concat!(
        r"rror(?:\[\w+\]| [A-Z]+\d+| #\d+)?:|xception:|Exception in thread|rror  +\S|: error ",
        r"|anicked at|panic: |Traceback \(most|atal: |FAILED|FAILURE|FAIL[: \t]|not ok \d",
        r"|undefined reference|ssertion.{0,200}failed|Segmentation fault|✘|✖|✗|● .* › ",
    ),
    r"ERROR|FATAL|ERR!|npm error|\*\*\* |command not found|No such file|Permission denied",
    r"rror\b|ail(?:ed|ure)\b|xception\b",
];

pub const RANKS: usize = 3;

/// Lines that have such a word and report no failure.
const HARMLESS: &str = concat!(
    r"(?i)\bwarning\b.{0,20}:|\bnote:|\b(?:0|no|without) (?:errors?|fail)|(?:errors?|fail\w*)[:=] ?0\b",
    r"|\.\.\. (?:ok|ignored)$|\bPASS(?:ED)?\b[: ]*(?:\[.*)?$|^\s*(?:ok |PASS|--- PASS|=== RUN|✓|✔|Compiling|Checking|Download)",
    r"|-W(?:no-)?error|rror::|\bXFAIL",
);

/// Enough of a line to judge it by, on each side of the sign.
const REACH: usize = 300;

pub struct ErrorLine {
    /// The line, or of a long one the part around the sign.
    pub range: Range<usize>,
    pub rank: usize,
}

fn compile(pattern: &str) -> Option<Regex> {
    RegexBuilder::new(pattern).unicode(false).build().ok()
}

/// Matches a sign of rank `weakest` or surer.
fn signs(weakest: usize) -> Option<&'static Regex> {
    static COMPILED: [OnceLock<Option<Regex>>; RANKS] = [const { OnceLock::new() }; RANKS];
    COMPILED[weakest].get_or_init(|| compile(&SIGNS[..=weakest].join("|"))).as_ref()
}

/// The first line from `start` on that reports an error with a sign of rank `weakest` or surer.
pub fn find(text: &[u8], mut start: usize, weakest: usize) -> Option<ErrorLine> {
    static IS_HARMLESS: LazyLock<Option<Regex>> = LazyLock::new(|| compile(HARMLESS));
    loop {
        let sign = signs(weakest)?.find_at(text, start.min(text.len()))?;
        let window = sign.start().saturating_sub(REACH)..text.len().min(sign.end() + REACH);
        let line = line_around(&text[window.clone()], sign.start() - window.start);
        let range = window.start + line.start..window.start + line.end;
        let line = &text[range.clone()];
        let rank = (0..weakest)
            .find(|&rank| signs(rank).is_some_and(|surer| surer.is_match(line)))
            .unwrap_or(weakest);
        // What follows a sure sign is its message, which may say anything.
        let judged = if rank == 0 {
            &line
                [..signs(0)?.find(line).map_or(line.len(), |found| line.len().min(found.end() + 2))]
        } else {
            line
        };
        let is_passed_test = line.ends_with(b"... ok");
        if !is_passed_test && !IS_HARMLESS.as_ref()?.is_match(judged) {
            return Some(ErrorLine { range, rank });
        }
        start = range.end;
    }
}
