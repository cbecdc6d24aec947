//! The problems found so far, without repeats and in bounded memory.

use std::sync::Arc;

use super::{Problem, Watch};
use crate::tasks_json::Severity;

/// Of errors, and again of the others. Far more than a result has room for.
const MAX_KEPT: usize = 200;

#[derive(Clone, Debug)]
pub(super) struct Found {
    pub problem: Problem,
    pub matcher: usize,
}

/// Cheap to clone.
#[derive(Clone, Debug, Default)]
pub(super) struct List {
    found: Arc<Vec<Found>>,
    errors: usize,
    /// Those that were only counted, repeats and all.
    pub beyond: usize,
}

impl List {
    pub fn is_full_of(&self, severity: Severity) -> bool {
        (if severity == Severity::Error { self.errors } else { self.found.len() - self.errors })
            >= MAX_KEPT
    }

    pub fn add(&mut self, new: Found) {
        if !self.found.iter().any(|known| known.problem == new.problem) {
            self.errors += usize::from(new.problem.severity == Severity::Error);
            Arc::make_mut(&mut self.found).push(new);
        }
    }

    pub fn len(&self) -> usize {
        self.found.len()
    }

    /// With those of `other` that are `wanted`, given each with its place.
    pub fn with(mut self, other: &Self, wanted: impl Fn(usize, &Found) -> bool) -> Self {
        for (_, found) in
            other.found.iter().enumerate().filter(|(place, found)| wanted(*place, found))
        {
            self.add(found.clone());
        }
        self
    }
}

/// What a step's matchers have made of its output so far.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub watch: Watch,
    pub warnings: Vec<String>,
    /// Found since the latest cycle finished, or since the start.
    pub(super) current: List,
    /// Those of the latest finished cycle.
    pub(super) previous: List,
}

impl Findings {
    /// The problems to report, and how many more were only counted. While a watcher that
    /// `is_running` is in the middle of a cycle, those of its latest finished one.
    pub fn problems(&self, is_running: bool) -> (impl Iterator<Item = &Problem>, usize) {
        let is_mid_cycle = self.watch.is_busy && self.watch.cycles > 0;
        let previous = (!is_mid_cycle || is_running).then_some(&self.previous);
        let current = (!is_mid_cycle || !is_running).then_some(&self.current);
        let lists = [previous, current].into_iter().flatten();
        let beyond = lists.clone().map(|list| list.beyond).sum();
        (lists.flat_map(|list| list.found.iter().map(|found| &found.problem)), beyond)
    }
}
