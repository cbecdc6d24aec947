//! Follows a watcher through its cycles of work, by its matchers' `background` patterns.

use crate::pattern::Pattern;
use crate::tasks_json::Background;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Watch {
    /// How many have finished.
    pub cycles: u64,
    pub is_busy: bool,
    /// It has printed since its latest cycle, and its `beginsPattern` matches any line.
    pub may_be_busy: bool,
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
    has_ended: bool,
}

impl Signals {
    pub fn new(matcher: usize, background: &Background) -> Result<Self, String> {
        let (mut begins, ends) =
            (Pattern::new(&background.begins)?, Pattern::new(&background.ends)?);
        let begins_anywhere = ["qz", "0 ?"].iter().all(|line| begins.is_match(line));
        Ok(Self {
            matcher,
            begins,
            ends,
            is_active: background.active_on_start,
            begins_anywhere,
            has_ended: false,
        })
    }

    fn is_guessing(&self) -> bool {
        self.begins_anywhere && self.has_ended
    }
}

pub(super) enum Turn {
    /// These matchers start a cycle. Unless that is a guess, the line is nothing else.
    Begin { matchers: Vec<usize>, is_guess: bool },
    /// The line ended some matcher's cycle, and perhaps the whole watcher's.
    End { is_complete: bool },
}

pub(super) fn turn(all: &mut [Signals], watch: &mut Watch, line: &str) -> Option<Turn> {
    let (mut matchers, mut is_guess) = (Vec::new(), true);
    for signals in all.iter_mut() {
        if signals.begins.is_match(line) {
            watch.has_begun = true;
            if !std::mem::replace(&mut signals.is_active, true) {
                matchers.push(signals.matcher);
                is_guess &= signals.is_guessing();
            }
        }
    }
    let mut has_ended = false;
    for signals in all.iter_mut().filter(|signals| matchers.is_empty() && signals.is_active) {
        if signals.ends.is_match(line) {
            (signals.is_active, signals.has_ended, has_ended) = (false, true, true);
        }
    }
    watch.is_busy = all.iter().any(|signals| signals.is_active && !signals.is_guessing());
    watch.may_be_busy = all.iter().any(|signals| signals.is_active && signals.is_guessing());
    if has_ended {
        watch.cycles += u64::from(!watch.is_busy);
        return Some(Turn::End { is_complete: !watch.is_busy });
    }
    (!matchers.is_empty()).then_some(Turn::Begin { matchers, is_guess })
}
