//! Runs a step's matchers over its lines.
//!
//! A buffer is searched in bulk for text that some matcher's last pattern needs. Only a line that
//! has it is tried, and the earlier lines of a multi-line problem are found by looking back.

use std::borrow::Cow;
use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64;

use super::cycles::{self, Signals, Turn};
use super::fields::Fields;
use super::list::{Found, List};
use super::{Findings, Locator, Stream, line_around};
use crate::pattern::{Needles, Pattern};
use crate::tasks_json::{Matcher, Severity};

/// Matchers see only this much of a line.
const MAX_LINE_BYTES: usize = 16 << 10;
const MAX_REMEMBERED_LINES: usize = 4096;

struct Compiled {
    /// Its place in the task's list.
    index: usize,
    matcher: Matcher,
    patterns: Vec<Pattern>,
}

#[derive(Default)]
struct Position {
    /// The last lines of earlier buffers that no problem has taken, oldest first.
    earlier: Vec<Vec<u8>>,
    /// The matcher whose last pattern is looping, and what its other patterns caught.
    looping: Option<(usize, Fields)>,
    /// How many more lines are tried whatever they hold.
    ahead: usize,
    is_mid_line: bool,
}

pub struct Scanner {
    /// Those with more lines first, as VS Code tries them.
    matchers: Vec<Compiled>,
    signals: Vec<Signals>,
    needles: Option<Needles>,
    look_back: usize,
    look_ahead: usize,
    locator: Locator,
    positions: [Position; 2],
    /// Hashes of lines that were a problem on their own, to pass over their repeats cheaply.
    seen: HashSet<u64>,
    /// How many problems there were before this batch's standard output.
    settled: usize,
    /// Two ends in one batch are two parts of one build, and the second must not erase the first.
    has_just_ended: bool,
    pub findings: Findings,
}

impl Scanner {
    pub fn new(matchers: &[Matcher], is_background: bool, locator: Locator) -> Self {
        let mut findings = Findings::default();
        let mut skip = |why: String| {
            findings
                .warnings
                .push(format!("A problem matcher's pattern is not valid and is skipped: {why}"))
        };
        let (mut compiled, mut signals) = (Vec::new(), Vec::new());
        for (index, matcher) in matchers.iter().enumerate() {
            match matcher
                .patterns
                .iter()
                .map(|line| Pattern::new(&line.regexp))
                .collect::<Result<Vec<_>, _>>()
            {
                Ok(patterns) if patterns.is_empty() => {}
                Ok(patterns) => {
                    compiled.push(Compiled { index, matcher: matcher.clone(), patterns })
                }
                Err(why) => skip(why),
            }
            let background = matcher.background.as_ref().filter(|_| is_background);
            signals
                .extend(background.and_then(|background| {
                    Signals::new(index, background).map_err(&mut skip).ok()
                }));
        }
        compiled.sort_by_key(|one| std::cmp::Reverse(one.patterns.len()));
        // Where any line could be a problem's last, its first is searched for instead.
        let is_vague =
            |one: &&Compiled| one.patterns.last().is_some_and(|last| last.needles.is_none());
        let triggers = compiled.iter().filter_map(|one| {
            if is_vague(&one) { one.patterns.first() } else { one.patterns.last() }
        });
        let triggers =
            triggers.chain(signals.iter().flat_map(|signals| [&signals.begins, &signals.ends]));
        let needles = triggers.map(|pattern| pattern.needles.clone()).collect::<Option<Vec<_>>>();
        Self {
            needles: needles.and_then(|all| Needles::new(&all.concat())),
            look_back: compiled.iter().map(Compiled::reach).max().unwrap_or(0),
            look_ahead: compiled.iter().filter(is_vague).map(Compiled::reach).max().unwrap_or(0),
            matchers: compiled,
            signals,
            locator,
            positions: Default::default(),
            seen: HashSet::new(),
            settled: 0,
            has_just_ended: false,
            findings,
        }
    }

    /// Says that what follows was read at one time. The order between its two streams is not known.
    pub fn begin_batch(&mut self) {
        self.has_just_ended = false;
        self.settled = self.findings.current.len();
    }

    /// Gives the place in `text` where a watcher last began a new cycle, if it did.
    pub fn scan(&mut self, stream: Stream, text: &[u8]) -> Option<usize> {
        let mut position = std::mem::take(&mut self.positions[stream as usize]);
        let mut unordered =
            (stream == Stream::Stderr).then(|| self.settled..self.findings.current.len());
        let mut next = if position.is_mid_line { line_around(text, 0).end + 1 } else { 0 };
        // Lines before this belong to a problem or to an earlier cycle.
        let mut floor = next;
        let mut new_cycle = None;
        while next < text.len() {
            let found = match &self.needles {
                Some(needles) if position.looping.is_none() && position.ahead == 0 => {
                    needles.find(text, next)
                }
                _ => Some(next),
            };
            let Some(found) = found else { break };
            let range = line_around(text, found);
            let line = decode(&text[range.clone()]);
            next = range.end + 1;
            let has_needle = || {
                self.needles
                    .as_ref()
                    .is_some_and(|needles| needles.find(&text[range.clone()], 0).is_some())
            };
            position.ahead = if self.look_ahead > 0 && has_needle() {
                self.look_ahead
            } else {
                position.ahead.saturating_sub(1)
            };
            let turn = cycles::turn(
                &mut self.signals,
                &mut self.findings.watch,
                &line,
                !self.has_just_ended,
            );
            match &turn {
                Some(Turn::Begin(matchers)) => {
                    self.begin_cycle(matchers, unordered.take().unwrap_or_default());
                    new_cycle = Some(range.start).filter(|_| self.findings.watch.cycles > 0);
                }
                Some(Turn::End { matchers, was_announced }) => {
                    self.end_cycle(matchers);
                    new_cycle = new_cycle.or((!was_announced).then_some(0));
                    self.has_just_ended = true;
                }
                Some(Turn::Partial) | None => {}
            }
            let is_taken = turn.is_some();
            let before = || {
                lines_backwards(&text[floor.min(range.start)..range.start])
                    .chain(position.earlier.iter().rev().map(Vec::as_slice))
            };
            if is_taken || self.try_line(&line, before(), &mut position.looping) {
                position.earlier.clear();
                floor = next;
            }
        }
        let rest = lines_backwards(&text[floor.min(text.len())..]).take(self.look_back);
        let rest: Vec<_> =
            rest.map(|line| line[..line.len().min(MAX_LINE_BYTES)].to_vec()).collect();
        position.earlier.extend(rest.into_iter().rev());
        position.earlier.drain(..position.earlier.len().saturating_sub(self.look_back));
        position.is_mid_line = !text.ends_with(b"\n");
        self.positions[stream as usize] = position;
        self.warn_of_giving_up();
        new_cycle
    }

    /// Whether `matcher` has cycles of its own, and is not among `others`.
    fn is_apart(&self, matcher: usize, others: &[usize]) -> bool {
        !others.contains(&matcher) && self.signals.iter().any(|signals| signals.matcher == matcher)
    }

    /// Drops the problems that a new cycle of `matchers` will find again if they are still there.
    /// The `unordered` ones came on the other stream, and may be the new cycle's already.
    fn begin_cycle(&mut self, matchers: &[usize], unordered: std::ops::Range<usize>) {
        let stays = |place, found: &Found| {
            unordered.contains(&place) || self.is_apart(found.matcher, matchers)
        };
        self.findings.current = List::default().with(&self.findings.current, stays);
        self.settled = self.findings.current.len();
        self.seen.clear();
    }

    fn end_cycle(&mut self, matchers: &[usize]) {
        let current = std::mem::take(&mut self.findings.current);
        self.findings.previous = current
            .with(&self.findings.previous, |_, found| self.is_apart(found.matcher, matchers));
        self.settled = 0;
        self.seen.clear();
    }

    /// Whether `line` ends a problem. `before` are the lines before it, the nearest first.
    fn try_line<'a>(
        &mut self,
        line: &str,
        before: impl Iterator<Item = &'a [u8]> + Clone,
        looping: &mut Option<(usize, Fields)>,
    ) -> bool {
        if let Some((place, common)) = looping.take() {
            let last = self.matchers[place].patterns.len() - 1;
            if self.matchers[place].patterns[last].is_match(line) {
                self.record(place, line, common.clone());
                *looping = Some((place, common));
                return true;
            }
        }
        for place in 0..self.matchers.len() {
            let one = &mut self.matchers[place];
            if !one.patterns.last_mut().is_some_and(|last| last.is_match(line)) {
                continue;
            }
            let Some(common) = one.earlier_fields(before.clone()) else { continue };
            if one.matcher.loops {
                *looping = Some((place, common.clone()));
            }
            self.record(place, line, common);
            return true;
        }
        false
    }

    fn record(&mut self, place: usize, line: &str, mut fields: Fields) -> Option<()> {
        let Compiled { index, matcher, patterns } = &mut self.matchers[place];
        let (groups, list) = (&matcher.patterns.last()?.groups, &mut self.findings.current);
        if patterns.len() == 1 {
            let hash = xxh3_64(line.as_bytes());
            if self.seen.contains(&hash) {
                return None;
            }
            self.seen.extend((self.seen.len() < MAX_REMEMBERED_LINES).then_some(hash));
        }
        // Reading the groups costs ten times the match, so a flood is only counted.
        let is_warning = || groups.severity.is_some() && is_plainly_a_warning(line);
        if list.is_full_of(Severity::Warning) && (list.is_full_of(Severity::Error) || is_warning())
        {
            list.beyond += 1;
            return None;
        }
        fields.fill(groups, &patterns.last_mut()?.captures(line)?);
        let mut problem = fields.into_problem(matcher.severity)?;
        if list.is_full_of(problem.severity) {
            list.beyond += 1;
            return None;
        }
        problem.file = self.locator.locate(&problem.file, &matcher.location);
        list.add(Found { problem, matcher: *index });
        Some(())
    }

    fn warn_of_giving_up(&mut self) {
        const WARNING: &str = "A problem matcher's pattern backtracks too much, so some lines were not matched against it";
        let signals = self.signals.iter().flat_map(|signals| [&signals.begins, &signals.ends]);
        let gave_up = self
            .matchers
            .iter()
            .flat_map(|one| &one.patterns)
            .chain(signals)
            .any(|pattern| pattern.gave_up);
        if gave_up && !self.findings.warnings.iter().any(|warning| warning == WARNING) {
            self.findings.warnings.push(WARNING.into());
        }
    }
}

impl Compiled {
    /// How far a problem's first line can be from its last.
    fn reach(&self) -> usize {
        self.patterns.len() - 1 + self.matcher.gap
    }

    /// What the patterns before the last catch in the lines `before`, if they all match.
    fn earlier_fields<'a>(&mut self, before: impl Iterator<Item = &'a [u8]>) -> Option<Fields> {
        let mut fields = Fields::default();
        let count = self.patterns.len() - 1;
        if count == 0 {
            return Some(fields);
        }
        let mut lines: Vec<_> = before.take(count + self.matcher.gap).map(decode).collect();
        let gap = lines
            .iter()
            .take(self.matcher.gap + 1)
            .position(|line| self.patterns[count - 1].is_match(line))?;
        let lines = lines.get_mut(gap..gap + count)?;
        lines.reverse();
        for ((pattern, written), line) in
            self.patterns.iter_mut().zip(&self.matcher.patterns).zip(lines)
        {
            fields.fill(&written.groups, &pattern.captures(line)?);
        }
        Some(fields)
    }
}

fn is_plainly_a_warning(line: &str) -> bool {
    line.contains("arning") && !line.contains("rror")
}

fn decode(line: &[u8]) -> Cow<'_, str> {
    let line = &line[..line.len().min(MAX_LINE_BYTES)];
    str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed)
}

fn lines_backwards(text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    let lines = text.strip_suffix(b"\n").unwrap_or(text).rsplit(|byte| *byte == b'\n');
    lines.take(if text.is_empty() { 0 } else { usize::MAX })
}
