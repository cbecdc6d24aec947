//! JavaScript's regular expressions, matched in bounded time.
//!
//! Most translate to the `regex` crate, which is linear. Those with look-around or back-references
//! go to a backtracking engine with a limit, and only for text that could match without them.

mod needles;
mod translate;

use std::time::{Duration, Instant};

use regex::{CaptureLocations, Regex};

const MAX_PATTERN_BYTES: usize = 16 << 10;
const MAX_BACKTRACKS: usize = 200_000;
/// A line that takes longer counts against [`PATIENCE`].
const SLOW_LINE: Duration = Duration::from_micros(500);
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Pattern {
    /// The pattern itself, or where there is an `exact` one, a looser one.
    linear: Regex,
    locations: CaptureLocations,
    exact: Option<fancy_regex::Regex>,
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
        let linear = Regex::new(&translated.loose).map_err(|e| cause(&e))?;
        let exact = translated.exact.map(|exact| {
            fancy_regex::RegexBuilder::new(&exact)
                .backtrack_limit(MAX_BACKTRACKS)
                .build()
                .map_err(|e| cause(&e))
        });
        let locations = linear.capture_locations();
        Ok(Self {
            linear,
            locations,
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

    /// Texts of which every match holds at least one, if there are a few worth searching for.
    pub fn needles(&self) -> Option<Vec<Vec<u8>>> {
        needles::of(self.linear.as_str())
    }

    pub fn is_match(&mut self, text: &str) -> bool {
        if self.exact.is_some() {
            self.captures(text).is_some()
        } else {
            self.linear.is_match(text)
        }
    }

    pub fn captures<'t>(&mut self, text: &'t str) -> Option<Captures<'t>> {
        let Some(exact) = &self.exact else {
            self.linear.captures_read(&mut self.locations, text)?;
            let group = |index| self.locations.get(index).map(|(start, end)| &text[start..end]);
            return Some((0..self.locations.len()).map(group).collect());
        };
        if !self.linear.is_match(text) {
            return None;
        }
        if self.time_on_slow_lines > PATIENCE {
            self.gave_up = true;
            return None;
        }
        let start = Instant::now();
        let found = exact.captures(text);
        self.time_on_slow_lines +=
            Some(start.elapsed()).filter(|time| *time > SLOW_LINE).unwrap_or_default();
        self.gave_up |= found.is_err();
        Some(found.ok()??.iter().map(|group| group.map(|group| group.as_str())).collect())
    }
}
