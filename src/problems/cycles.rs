//! Follows a watcher through its cycles of work, by its matchers' `background` patterns.

use crate::pattern::Pattern;
use crate::tasks_json::Background;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Watch {
    /// How many have finished.
    pub cycles: u64,
    pub is_busy: bool,
    /// A `beginsPattern` has matched.
    pub has_begun: bool,
}

impl Watch {
    pub fn is_ready(self) -> bool {
        self.cycles > 0 && !self.is_busy
    }
}

pub(super) struct Signals {
    pub matcher: usize,
    pub begins: Pattern,
    pub ends: Pattern,
    is_active: bool,
    /// `"beginsPattern": "."` is how people say "I only care for the end". Taken at its word, a
    /// dev server would be busy for good after it logs one request.
    begins_anywhere: bool,
    ends_anywhere: bool,
    /// Whether a `beginsPattern` that means something has ever matched.
    announces: bool,
    has_ended: bool,
    took_part: bool,
}

impl Signals {
    pub fn new(matcher: usize, background: &Background) -> Result<Self, String> {
        let (mut begins, mut ends) =
            (Pattern::new(&background.begins)?, Pattern::new(&background.ends)?);
        let matches_anything =
            |pattern: &mut Pattern| ["qz", "0 ?"].iter().all(|line| pattern.is_match(line));
        let (begins_anywhere, ends_anywhere) =
            (matches_anything(&mut begins), matches_anything(&mut ends));
        Ok(Self {
            matcher,
            begins,
            ends,
            is_active: background.active_on_start,
            begins_anywhere,
            ends_anywhere,
            announces: false,
            has_ended: false,
            took_part: false,
        })
    }
}

pub(super) enum Turn {
    /// These matchers start a cycle.
    Begin(Vec<usize>),
    /// Some matcher's cycle ended, while another's goes on.
    Partial,
    /// The watcher's cycle ended, with these matchers having taken part in it.
    End { matchers: Vec<usize>, was_announced: bool },
}

/// `may_end_unannounced` lets an end count with no beginning before it, for a watcher that has
/// never printed one: by default webpack only says when it is done.
pub(super) fn turn(
    all: &mut [Signals],
    watch: &mut Watch,
    line: &str,
    may_end_unannounced: bool,
) -> Option<Turn> {
    let mut begun = Vec::new();
    for signals in all.iter_mut().filter(|signals| !(signals.begins_anywhere && signals.has_ended))
    {
        if signals.begins.is_match(line) {
            (watch.has_begun, signals.announces) = (true, !signals.begins_anywhere);
            begun.extend(
                (!std::mem::replace(&mut signals.is_active, true)).then_some(signals.matcher),
            );
        }
    }
    if !begun.is_empty() {
        watch.is_busy = true;
        return Some(Turn::Begin(begun));
    }
    let (mut has_ended, mut was_announced) = (false, false);
    for signals in all.iter_mut() {
        let may_end = signals.is_active
            || may_end_unannounced
                && signals.has_ended
                && !signals.announces
                && !signals.ends_anywhere;
        if may_end && signals.ends.is_match(line) {
            was_announced |= signals.is_active;
            (signals.is_active, signals.has_ended, signals.took_part, has_ended) =
                (false, true, true, true);
        }
    }
    watch.is_busy = all.iter().any(|signals| signals.is_active);
    if !has_ended || watch.is_busy {
        return has_ended.then_some(Turn::Partial);
    }
    watch.cycles += 1;
    let matchers = all
        .iter_mut()
        .filter_map(|signals| std::mem::take(&mut signals.took_part).then_some(signals.matcher));
    Some(Turn::End { matchers: matchers.collect(), was_announced })
}
