//! Shows a run to a person: its output as it comes, and a line for each step on standard error.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::output::{BAD, BOLD, DIM, GOOD, Output, WARN, note, paint, warn};
use crate::plan::Plan;
use crate::problems::{Lines, Stream};
use crate::run::{Event, Observer, Report, Run, Status};
use crate::tasks_json::Severity;
use crate::text::printable;

const PROBLEMS_SHOWN: usize = 10;

/// Cancels `unread` when the output's reader has gone, as `head` does.
pub fn observer(unread: CancellationToken) -> Observer {
    let is_mid_line = AtomicBool::new(false);
    Arc::new(move |event| {
        let line = match event {
            Event::Output(stream, bytes) => {
                let write =
                    |sink: &mut dyn Write| sink.write_all(bytes).and_then(|()| sink.flush());
                let written = if stream == Stream::Stdout {
                    write(&mut std::io::stdout())
                } else {
                    write(&mut std::io::stderr())
                };
                if written.is_err_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
                    unread.cancel();
                }
                return is_mid_line.store(!bytes.ends_with(b"\n"), Ordering::Relaxed);
            }
            Event::Started { label, command } => format!(
                "{} {DIM}$ {}{DIM:#}",
                paint(BOLD, format!("> {label}")),
                printable(command)
            ),
            Event::Ready { label, after } => verdict(label, Status::Ready, None, after),
            Event::Ended { label, outcome, after } => {
                verdict(label, outcome.status, outcome.exit_code, after)
            }
        };
        note(format!(
            "{}{line}",
            if is_mid_line.swap(false, Ordering::Relaxed) { "\n" } else { "" }
        ));
    })
}

fn verdict(label: &str, status: Status, exit_code: Option<i32>, after: Duration) -> String {
    let (style, mark) = match status {
        _ if status.is_ok() => (GOOD, '✓'),
        Status::Cancelled => (DIM, '-'),
        _ => (BAD, '✗'),
    };
    let code = exit_code
        .filter(|code| *code != 0)
        .map(|code| format!(" with exit code {code}"))
        .unwrap_or_default();
    let time = if after.as_secs() == 0 {
        format!("{} ms", after.as_millis())
    } else {
        format!("{:.1} s", after.as_secs_f64())
    };
    format!(
        "{} {}",
        paint(style, format!("{mark} {label} {}{code}", status.name().replace('_', " "))),
        paint(DIM, format!("({time})"))
    )
}

/// What the lines for the steps have not said.
pub fn conclude(run: &Run, report: &Report) {
    for problem in report.problems.iter().take(PROBLEMS_SHOWN) {
        let severity = if problem.severity == Severity::Error {
            paint(BAD, "error")
        } else {
            paint(WARN, problem.severity.name())
        };
        let place = paint(BOLD, format!("{}:{}:{}:", problem.file, problem.line, problem.column));
        note(format!(
            "  {place} {severity}: {}",
            printable(problem.message.lines().next().unwrap_or_default())
        ));
    }
    let more =
        report.problems.len().saturating_sub(PROBLEMS_SHOWN) as u64 + report.omitted.problems;
    if more > 0 {
        note(paint(DIM, format!("  and {more} more")));
    }
    report.warnings.iter().for_each(|warning| warn(warning));
    let root = run.plan.root();
    if run.plan.steps.len() > 1
        && (root.process.is_none() || !report.status.is_ok() && report.command != root.shown())
    {
        note(verdict(
            &root.definition.title,
            report.status,
            report.exit_code,
            Duration::from_millis(report.duration_ms),
        ));
    }
}

pub fn show_plan(plan: &Plan, output: &Output) {
    let secrets = Lines::masking(&plan.secrets);
    let label = |step: usize| &plan.steps[step].definition.title;
    let cwd = |step: &crate::plan::Step| {
        step.process.as_ref().map(|process| secrets.mask(&process.cwd.to_string_lossy()))
    };
    let steps = plan.steps.iter().map(|step| {
        let depends_on: Vec<_> = step.depends_on.iter().map(|&other| label(other)).collect();
        let order = if step.definition.in_sequence { "sequence" } else { "parallel" };
        json!({"label": step.definition.title, "command": step.shown(), "cwd": cwd(step), "dependsOn": depends_on, "dependsOrder": order})
    });
    let root = plan.root();
    let described = json!({"dryRun": true, "command": root.shown(), "cwd": cwd(root), "steps": steps.collect::<Vec<_>>(), "warnings": plan.warnings});
    output.result(&described, || {
        plan.warnings.iter().for_each(|warning| warn(warning));
        let lines = plan.steps.iter().filter_map(|step| {
            let place = paint(DIM, format!("in {}", cwd(step)?));
            Some(format!(
                "{} {place}\n  {}\n",
                paint(BOLD, &step.definition.title),
                printable(step.shown())
            ))
        });
        lines.collect()
    });
}
