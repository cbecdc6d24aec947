//! JavaScript's regular expressions, matched in bounded time.
//!
//! Most translate for the engine of the `regex` crate, which is linear. Those with look-around or back-references
//! go to a backtracking engine with a limit, and only for text that could match without them.

mod needles;
mod translate;

use std::time::{Duration, Instant};

use regex_automata::Input;
use regex_automata::meta::{Cache, Regex};
use regex_automata::util::captures;

pub use needles::Needles;

const MAX_PATTERN_BYTES: usize = 16 << 10;
const MAX_BACKTRACKS: usize = 200_000;
/// A line that takes longer counts against [`PATIENCE`].
const SLOW_LINE: Duration = Duration::from_micros(500);
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Pattern {
    /// The pattern itself, or where there is an `exact` one, a looser one.
    linear: Regex,
    /// Our own, since a shared one is slow for all but the first thread that used it.
    cache: Cache,
    groups: captures::Captures,
    exact: Option<fancy_regex::Regex>,
    /// Texts of which every match holds at least one, if there are a few worth searching for.
    pub needles: Option<Vec<Vec<u8>>>,
    time_on_slow_lines: Duration,
    /// Whether some text was passed over as too costly.
    pub gave_up: bool,
}

/// The text of each group.
pub type Captures<'t> = Vec<Option<&'t str>>;

impl Pattern {
    /// The error says what is wrong with `source`.
    pub fn new(source: &str) -> Result<Self, String> {
        if source.len() > MAX_PATTERN_BYTES {
            return Err(format!("it is over the limit of {MAX_PATTERN_BYTES} bytes"));
        }
        let translated = translate::translate(source)?;
        // The library's message draws the translated pattern, which the author never saw.
        let cause = |error: &dyn std::error::Error| {
            error
                .to_string()
                .lines()
                .last()
                .unwrap_or_default()
                .trim_start_matches("error: ")
                .to_owned()
        };
        let syntax = regex_syntax::parse(&translated.loose).map_err(|e| cause(&e))?;
        let linear = Regex::builder().build_from_hir(&syntax).map_err(|e| cause(&e))?;
        let exact = translated.exact.map(|exact| {
            fancy_regex::RegexBuilder::new(&exact)
                .backtrack_limit(MAX_BACKTRACKS)
                .build()
                .map_err(|e| cause(&e))
        });
        let (cache, groups) = (linear.create_cache(), linear.create_captures());
        Ok(Self {
            linear,
            cache,
            groups,
            needles: needles::required(&syntax),
            exact: exact.transpose()?,
            time_on_slow_lines: Duration::ZERO,
            gave_up: false,
        })
    }

    /// A pattern that must match all of a text.
    pub fn whole(source: &str) -> Result<Self, String> {
        // Alone first, so that a stray `)` cannot close the group around it.
        translate::translate(source)?;
        Self::new(&format!("^(?:{source})$"))
    }

    fn matches_loosely(&mut self, text: &str) -> bool {
        self.linear.search_half_with(&mut self.cache, &Input::new(text).earliest(true)).is_some()
    }

    pub fn is_match(&mut self, text: &str) -> bool {
        if self.exact.is_some() {
            self.captures(text).is_some()
        } else {
            self.matches_loosely(text)
        }
    }

    pub fn captures<'t>(&mut self, text: &'t str) -> Option<Captures<'t>> {
        if self.exact.is_none() {
            self.linear.search_captures_with(&mut self.cache, &Input::new(text), &mut self.groups);
            let groups = self.groups.iter().map(|group| text.get(group?.range()));
            return self.groups.is_match().then(|| groups.collect());
        }
        if !self.matches_loosely(text) {
            return None;
        }
        if self.time_on_slow_lines > PATIENCE {
            self.gave_up = true;
            return None;
        }
        let start = Instant::now();
        let found = self.exact.as_ref()?.captures(text);
        self.time_on_slow_lines +=
            Some(start.elapsed()).filter(|time| *time > SLOW_LINE).unwrap_or_default();
        self.gave_up |= found.is_err();
        Some(found.ok()??.iter().map(|group| group.map(|group| group.as_str())).collect())
    }
}
