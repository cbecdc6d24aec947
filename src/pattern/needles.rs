//! Finds the literal texts that a pattern cannot match without, so that output can be searched
//! for those in bulk and the pattern tried only on the lines that have one.

use regex_automata::util::prefilter::Prefilter;
use regex_automata::{MatchKind, Span};
use regex_syntax::hir::literal::Extractor;
use regex_syntax::hir::{Hir, HirKind};

type Texts = Vec<Vec<u8>>;

const MOST: usize = 16;
const SHORTEST: usize = 2;
/// Beyond this, a longer needle is no rarer.
const LONG_ENOUGH: usize = 6;

/// Finds any of a few texts, with vector instructions where the machine has them.
pub struct Needles(Prefilter);

impl Needles {
    pub fn new(texts: &[impl AsRef<[u8]>]) -> Option<Self> {
        // The search goes by four bytes. Those that end `error:` are far rarer than those that start it.
        let sharpest = |text: &[u8]| {
            let word = text.trim_ascii_end();
            let ends_in_mark = word.last().is_some_and(u8::is_ascii_punctuation);
            let start = if ends_in_mark { word.len().saturating_sub(4) } else { 0 };
            text[start..].to_vec()
        };
        let texts: Vec<_> = texts.iter().map(|text| sharpest(text.as_ref())).collect();
        Prefilter::new(MatchKind::LeftmostFirst, &texts).map(Self)
    }

    /// The first place from `start` on that may be inside one of the texts.
    pub fn find(&self, text: &[u8], start: usize) -> Option<usize> {
        self.0
            .find(text, Span { start: start.min(text.len()), end: text.len() })
            .map(|found| found.start)
    }
}

pub(super) fn required(hir: &Hir) -> Option<Texts> {
    if let HirKind::Alternation(branches) = hir.kind() {
        return Some(branches.iter().map(required).collect::<Option<Vec<_>>>()?.concat());
    }
    let mut parts = Vec::new();
    flatten(hir, &mut parts);
    // A match holds a prefix of every run of its parts.
    let runs = (0..parts.len()).map(|start| {
        Hir::concat(parts[start..].iter().take(4).map(|&part| part.clone()).collect())
    });
    runs.filter_map(|run| prefixes(&run)).max_by_key(|needles| {
        let shortest = needles.iter().map(Vec::len).min().unwrap_or(0);
        (shortest.min(LONG_ENOUGH), std::cmp::Reverse(needles.len()))
    })
}

fn flatten<'a>(hir: &'a Hir, parts: &mut Vec<&'a Hir>) {
    match hir.kind() {
        HirKind::Capture(group) => flatten(&group.sub, parts),
        HirKind::Concat(items) => items.iter().for_each(|item| flatten(item, parts)),
        _ => parts.push(hir),
    }
}

fn prefixes(hir: &Hir) -> Option<Texts> {
    let found = Extractor::new().limit_class(3).limit_total(MOST).extract(hir);
    let needles: Texts =
        found.literals()?.iter().map(|literal| literal.as_bytes().to_vec()).collect();
    let is_useful =
        |needle: &Vec<u8>| needle.len() >= SHORTEST && !needle.iter().all(u8::is_ascii_whitespace);
    (!needles.is_empty() && needles.iter().all(is_useful)).then_some(needles)
}
