//! What a caller is told of a run, in at most 8 KiB of JSON.

use std::collections::HashSet;

use serde::Serialize;

use super::excerpt::Excerpt;
use super::snapshot::{Snapshot, shown_step};
use super::{Run, Status};
use crate::error::Front;
use crate::mutex::lock;
use crate::problems::{Lines, Problem};
use crate::text::{fit, json_len, within};

pub const MAX_BYTES: usize = 8000;
const MAX_COMMAND_BYTES: usize = 900;
const MAX_PATH_BYTES: usize = 500;
const MAX_STEPS_BYTES: usize = 1800;
const MAX_WARNINGS_BYTES: usize = 1200;
const MAX_MESSAGE_BYTES: usize = 400;
/// For `omitted`, and for the `next` that goes with it.
const RESERVE: usize = 260;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub status: Status,
    pub exit_code: Option<i32>,
    pub problems: Vec<Problem>,
    pub stdout: String,
    pub stderr: String,
    pub command: String,
    pub cwd: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    pub log_file: Option<String>,
    pub run_id: String,
    pub duration_ms: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<StepReport>,
    #[serde(skip_serializing_if = "Omitted::is_nothing")]
    pub omitted: Omitted,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StepReport {
    pub label: String,
    pub status: Status,
    pub exit_code: Option<i32>,
    /// Of a background dependency.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
}

#[derive(Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Omitted {
    #[serde(skip_serializing_if = "is_zero")]
    pub stdout_bytes: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub stderr_bytes: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub problems: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub steps: u64,
}

impl Omitted {
    fn is_nothing(&self) -> bool {
        *self == Self::default()
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Run {
    pub fn report(&self, front: Front) -> Report {
        // A watcher's status and its problems must be of the same moment.
        let (mut summary, steps) = (self.summary(), self.snapshots());
        if matches!(summary.status, Status::Running | Status::Ready) {
            summary.status = steps
                .last()
                .map(|root| root.status)
                .filter(|status| *status == Status::Ready)
                .unwrap_or(Status::Running);
        }
        let ended = self.state().ended.map(|(outcome, _)| outcome);
        let shown = shown_step(&steps, ended);
        let process = self.plan.steps[shown].process.as_ref();
        let logged =
            steps[shown].delegate.as_deref().filter(|_| !summary.status.is_ok()).unwrap_or(self);
        let (log_file, log_failure) = {
            let mut log = lock(&logged.log);
            log.restore();
            (log.exists().then(|| log.path.to_string_lossy().into_owned()), log.failure.clone())
        };
        let secrets = Lines::masking(&self.plan.secrets);
        let path =
            |path: &std::path::Path| fit(&secrets.mask(&path.to_string_lossy()), MAX_PATH_BYTES);

        let mut warnings = self.state().warnings.clone();
        warnings.extend(
            self.cycle_warnings(&steps)
                .chain(log_failure)
                .chain(self.plan.warnings.iter().cloned()),
        );
        warnings.extend(steps.iter().flat_map(|step| step.findings.warnings.iter().cloned()));
        let warnings =
            warnings.iter().map(|warning| fit(&secrets.mask(warning), MAX_WARNINGS_BYTES - 300));
        let mut report = Report {
            status: summary.status,
            exit_code: summary.exit_code,
            problems: Vec::new(),
            stdout: String::new(),
            stderr: String::new(),
            command: fit(&secrets.mask(self.plan.steps[shown].shown()), MAX_COMMAND_BYTES),
            cwd: path(process.map_or(&self.plan.workspace, |process| &process.cwd)),
            worktree: self.in_worktree.then(|| path(&self.plan.workspace)),
            log_file: log_file.filter(|path| json_len(path) <= MAX_PATH_BYTES * 2),
            run_id: summary.run_id,
            duration_ms: summary.duration_ms,
            steps: Vec::new(),
            omitted: Omitted::default(),
            warnings: within(warnings, MAX_WARNINGS_BYTES),
            next: self.next_call(summary.status, &steps).filter(|_| front == Front::Mcp),
        };
        self.add_steps(&mut report, &steps);
        add_output(&mut report, &steps, &lock(&steps[shown].output));
        if report.next.is_none() && report.log_file.is_some() && !report.omitted.is_nothing() {
            report.next = Some(match front {
                Front::Mcp => {
                    format!("run_log(runId: \"{}\", grep: ...) reads what was omitted.", logged.id)
                }
                Front::Cli => format!("`taskrig logs {}` prints what was omitted.", logged.id),
            });
        }
        report
    }

    fn cycle_warnings(&self, steps: &[Snapshot]) -> impl Iterator<Item = String> {
        let is_mid_cycle = |step: &Snapshot| {
            step.is_live() && step.findings.watch.is_busy && step.findings.watch.cycles > 0
        };
        self.plan.steps.iter().zip(steps).filter(move |(_, step)| is_mid_cycle(step)).map(
            |(step, _)| {
                format!(
                    "'{}' is in the middle of a cycle: its problems are those of the one before",
                    step.definition.title
                )
            },
        )
    }

    fn next_call(&self, status: Status, steps: &[Snapshot]) -> Option<String> {
        let id = &self.id;
        let (follow, stop) =
            (format!("run_status(runId: \"{id}\")"), format!("run_stop(runId: \"{id}\") ends it."));
        Some(match status {
            Status::Running if steps.iter().any(|step| step.is_queued) => {
                format!(
                    "It is queued behind another run of the task, which run_status() lists. {follow} waits for it; {stop}"
                )
            }
            Status::Running | Status::Ready if self.is_background() => {
                format!("It goes on in the background. {follow} gives its latest state; {stop}")
            }
            Status::Running => format!("It is still going. {follow} waits for it; {stop}"),
            _ if steps.iter().any(|step| step.delegate.is_some() && step.is_live()) => {
                "Its background steps go on; run_status and run_stop take their runId.".into()
            }
            _ => return None,
        })
    }

    /// If not all fit, those that say most are kept: failures, then those still going.
    fn add_steps(&self, report: &mut Report, steps: &[Snapshot]) {
        if steps.len() == 1 {
            return;
        }
        let line = |index: usize| StepReport {
            label: fit(&self.plan.steps[index].definition.title, 120),
            status: steps[index].status,
            exit_code: steps[index].exit_code,
            run_id: steps[index].delegate.as_ref().map(|run| run.id.clone()),
        };
        let mut order: Vec<_> = (0..steps.len()).collect();
        order.sort_by_key(|&index| match steps[index].status {
            Status::Failed | Status::TimedOut | Status::Cancelled => 0,
            Status::Running | Status::Ready => 1,
            _ => 2,
        });
        order.truncate(within(order.iter().map(|&index| line(index)), MAX_STEPS_BYTES).len());
        order.sort_unstable();
        report.omitted.steps = (steps.len() - order.len()) as u64;
        report.steps = order.into_iter().map(line).collect();
    }
}

/// Shares the room that is left between the problems and the two streams.
fn add_output(report: &mut Report, steps: &[Snapshot], [stdout, stderr]: &[Excerpt; 2]) {
    let room = MAX_BYTES.saturating_sub(json_len(report) + RESERVE);
    let (out_demand, err_demand) = (stdout.demand(), stderr.demand());

    let mut problems = Vec::new();
    let mut seen = HashSet::new();
    // A failing step's come before those of steps that passed.
    let (failed, others): (Vec<_>, Vec<_>) =
        steps.iter().partition(|step| step.status == Status::Failed);
    for step in failed.into_iter().chain(others) {
        let (found, beyond) =
            step.findings.problems(step.is_live() || step.status == Status::Cancelled);
        problems.extend(found.filter(|problem| seen.insert(*problem)));
        report.omitted.problems += beyond as u64;
    }
    problems.sort_by_key(|problem| problem.severity);
    let brief = problems.iter().map(|&problem| Problem {
        message: fit(&problem.message, MAX_MESSAGE_BYTES),
        ..problem.clone()
    });
    report.problems = within(brief, room - (out_demand + err_demand).min(room * 2 / 5));
    report.omitted.problems += (problems.len() - report.problems.len()) as u64;

    let room = room.saturating_sub(json_len(&report.problems));
    (report.stderr, report.omitted.stderr_bytes) = stderr.render(room - out_demand.min(room / 2));
    (report.stdout, report.omitted.stdout_bytes) =
        stdout.render(room.saturating_sub(json_len(&report.stderr)));
}
