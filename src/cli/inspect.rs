//! `taskrig list`, `check` and `logs`: the commands that only look.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::ExitCode;

use serde_json::json;

use super::output::{BAD, BOLD, DIM, GOOD, Output, PLAIN, WARN, paint, table, warn};
use crate::app::App;
use crate::error::{Error, Front, Result};
use crate::run::{PageRequest, read_page};
use crate::tasks_json::Severity;
use crate::text::printable;

pub fn list(app: &App, output: &Output) -> Result<ExitCode> {
    let tasks = app.list_tasks()?;
    let catalog = app.catalog()?;
    catalog.broken_files.iter().for_each(|(_, error)| warn(&error.reason(Front::Cli)));
    catalog
        .faults
        .iter()
        .for_each(|fault| warn(&format!("{}, line {}: {}", fault.file, fault.line, fault.message)));
    output.result(&json!({ "tasks": tasks }), || {
        let rows = tasks.iter().map(|task| {
            let command = if task.runnable {
                (PLAIN, task.command.clone())
            } else {
                (WARN, "unavailable".into())
            };
            vec![
                (BOLD, task.label.clone()),
                task.tool.clone().map_or((DIM, "-".into()), |tool| (GOOD, tool)),
                command,
            ]
        });
        let reasons = tasks
            .iter()
            .flat_map(|task| [&task.reason, &task.warning])
            .flatten()
            .map(|reason| format!("\n{}", printable(reason)));
        let tip = tasks
            .iter()
            .all(|task| task.tool.is_none())
            .then_some("\nNo task is a tool yet: `taskrig expose LABEL` makes it one.");
        table(&["LABEL", "TOOL", "COMMAND"], rows)
            + &reasons.collect::<String>()
            + tip.unwrap_or_default()
    });
    Ok(ExitCode::SUCCESS)
}

pub fn check(app: &App, output: &Output) -> Result<ExitCode> {
    let faults = app.check()?;
    let errors = faults.iter().filter(|fault| fault.severity == Severity::Error).count();
    let tasks = app.catalog()?.definitions.len();
    output.result(&json!({"ok": errors == 0, "tasks": tasks, "faults": faults}), || {
        let lines = faults.iter().map(|fault| {
            let severity = paint(
                if fault.severity == Severity::Error { BAD } else { WARN },
                fault.severity.name(),
            );
            let label =
                fault.label.as_ref().map(|label| format!("'{label}': ")).unwrap_or_default();
            let place = paint(BOLD, format!("{}:{}:", fault.file, fault.line));
            format!("{place} {severity}: {}\n", printable(&(label + &fault.message)))
        });
        let count = |count: usize, what: &str| {
            format!("{count} {what}{}", if count == 1 { "" } else { "s" })
        };
        let total =
            [count(tasks, "task"), count(errors, "error"), count(faults.len() - errors, "warning")]
                .join(", ");
        lines.collect::<String>() + &total
    });
    Ok(ExitCode::from(u8::from(errors > 0)))
}

#[derive(clap::Args)]
pub struct LogsArgs {
    /// A run's id, a task's label or tool (for its latest run), or `server` [default: list the runs]
    #[arg(value_name = "RUN|LABEL|TOOL", add = clap_complete::ArgValueCandidates::new(super::setup::task_labels))]
    name: Option<String>,
    /// Lines to skip; a negative number counts from the end
    #[arg(long, allow_negative_numbers = true, value_name = "N", requires = "name")]
    offset: Option<i64>,
    /// The most lines to print
    #[arg(long, value_name = "N", requires = "name")]
    limit: Option<u64>,
    /// Only the lines that match, with their numbers
    #[arg(long, value_name = "REGEX", requires = "name")]
    grep: Option<String>,
}

pub fn logs(
    LogsArgs { name, offset, limit, grep }: LogsArgs,
    app: &App,
    output: &Output,
) -> Result<ExitCode> {
    let Some(name) = name else {
        let logs = app.logs()?;
        let runs = logs.runs();
        output.result(
            &json!({"runs": runs, "serverLog": logs.server_log().to_string_lossy()}),
            || {
                let rows = runs.iter().take(20).map(|run| {
                    vec![
                        (PLAIN, run.run_id.clone()),
                        (BOLD, run.tool.clone()),
                        (PLAIN, last_line(&run.log_file)),
                    ]
                });
                if runs.is_empty() {
                    "Nothing has been run yet.".into()
                } else {
                    table(&["RUN", "TOOL", "LAST LINE"], rows)
                }
            },
        );
        return Ok(ExitCode::SUCCESS);
    };
    let path = app.find_log(&name)?;
    if output.json || offset.is_some() || limit.is_some() || grep.is_some() {
        let max_bytes = (!output.json).then_some(usize::MAX);
        let page = read_page(
            &path,
            &PageRequest {
                offset,
                limit: limit.or(max_bytes.map(|_| u64::MAX)),
                grep,
                column: None,
                max_bytes,
            },
        )?;
        output.result(&page, || page.text.clone());
    } else {
        let mut log = File::open(&path).map_err(|cause| Error::io("read", &path, cause))?;
        // A closed pipe is how `head` says that it has enough.
        let _ = io::copy(&mut log, &mut io::stdout());
    }
    Ok(ExitCode::SUCCESS)
}

/// Of a run that has ended, how it did.
fn last_line(path: &Path) -> String {
    let read = || {
        let mut file = File::open(path)?;
        let start = file.metadata()?.len().saturating_sub(300);
        let mut end = Vec::new();
        io::Seek::seek(&mut file, io::SeekFrom::Start(start))
            .and_then(|_| file.read_to_end(&mut end))?;
        io::Result::Ok(
            String::from_utf8_lossy(&end).lines().next_back().unwrap_or_default().to_owned(),
        )
    };
    read().unwrap_or_default()
}
