//! How a run and each of its steps stand at this moment.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde::Serialize;

use super::excerpt::Excerpt;
use super::{Outcome, Run, Status};
use crate::mutex::lock;
use crate::problems::Findings;
use crate::text::shorten;

/// A line in a list of runs.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub run_id: String,
    pub label: String,
    pub status: Status,
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
}

/// One step at this moment, wherever it runs.
pub(super) struct Snapshot {
    pub status: Status,
    pub exit_code: Option<i32>,
    pub started: Option<Instant>,
    pub is_queued: bool,
    pub output: Arc<Mutex<[Excerpt; 2]>>,
    pub findings: Findings,
    pub delegate: Option<Arc<Run>>,
}

impl Snapshot {
    pub fn is_live(&self) -> bool {
        matches!(self.status, Status::Running | Status::Ready)
    }
}

impl Run {
    pub fn summary(&self) -> Summary {
        let state = self.state();
        let is_ready = state.root().findings.watch.is_ready()
            && state.root().outcome.is_none()
            && state.stopped_as.is_none();
        let (status, exit_code, duration) = match state.ended {
            Some((outcome, duration)) => (outcome.status, outcome.exit_code, duration),
            None => (
                if is_ready { Status::Ready } else { Status::Running },
                None,
                self.created.elapsed(),
            ),
        };
        let label = shorten(&self.plan.root().definition.title, 80).into_owned();
        Summary {
            run_id: self.id.clone(),
            label,
            status,
            exit_code,
            duration_ms: duration.as_millis() as u64,
        }
    }

    /// What it is doing, in a line.
    pub fn progress(&self) -> String {
        let steps = self.snapshots();
        let shown = shown_step(&steps, None);
        let output = lock(&steps[shown].output);
        let line = output.iter().map(Excerpt::last_line).find(|line| !line.is_empty());
        let doing = line.unwrap_or_else(|| {
            if steps[shown].started.is_some() { "running" } else { "queued" }.into()
        });
        shorten(&format!("{}: {}", self.plan.steps[shown].definition.title, doing.trim()), 160)
            .into_owned()
    }

    pub(super) fn snapshots(&self) -> Vec<Snapshot> {
        (0..self.plan.steps.len()).map(|index| self.snapshot(index)).collect()
    }

    fn snapshot(&self, index: usize) -> Snapshot {
        let state = self.state();
        let step = &state.steps[index];
        let (outcome, started) = (step.outcome, step.started);
        if let Some(run) = step.delegate.as_ref().map(|delegate| delegate.run.clone()) {
            drop(state);
            let there = run.snapshot(run.plan.steps.len() - 1);
            let failure = outcome.filter(|outcome| outcome.status == Status::Failed);
            let (status, exit_code) =
                failure.map_or((there.status, there.exit_code), |f| (f.status, f.exit_code));
            return Snapshot { status, exit_code, started, delegate: Some(run), ..there };
        }
        let status = match (outcome, state.ended, started) {
            (Some(outcome), ..) => outcome.status,
            (None, Some((run, _)), Some(_)) => run.status,
            (None, Some(_), None) => Status::Skipped,
            (None, None, Some(_)) if step.findings.watch.is_ready() => Status::Ready,
            (None, None, Some(_)) => Status::Running,
            (None, None, None) => Status::Waiting,
        };
        let (output, findings) = (step.output.clone(), step.findings.clone());
        let exit_code = outcome.and_then(|outcome| outcome.exit_code);
        Snapshot {
            status,
            exit_code,
            started,
            is_queued: step.is_queued,
            output,
            findings,
            delegate: None,
        }
    }
}

/// The step that failed, or else the one that started last.
pub(super) fn shown_step(steps: &[Snapshot], ended: Option<Outcome>) -> usize {
    let failed = ended.filter(|outcome| !outcome.status.is_ok()).map(|outcome| outcome.step);
    let started = (0..steps.len()).filter(|&index| steps[index].started.is_some());
    let latest = || {
        started.max_by_key(|&index| {
            (ended.is_none() && steps[index].status == Status::Running, steps[index].started)
        })
    };
    failed
        .filter(|&index| steps[index].started.is_some())
        .or_else(latest)
        .unwrap_or(steps.len() - 1)
}
