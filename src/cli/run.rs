//! `taskrig run`.

use std::io::{IsTerminal, stderr, stdin, stdout};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap_complete::ArgValueCandidates;
use futures_util::future::join_all;
use tokio_util::sync::CancellationToken;

use super::output::Output;
use super::{ask, progress};
use crate::app::App;
use crate::error::{Front, Result};
use crate::os::{self, Attachment, Input, Signal, Signals};
use crate::plan::Plan;
use crate::run::{Patience, Report, Run, Status};
use crate::tasks_json::json::Object;

/// How long a task may take to clean up after Ctrl-C, before it is stopped.
const CLEANUP: Duration = Duration::from_secs(5);
/// As `timeout` has it.
const TIMED_OUT: u8 = 124;

#[derive(clap::Args)]
pub struct Args {
    /// The task's label, or its tool's name
    #[arg(value_name = "LABEL|TOOL", add = ArgValueCandidates::new(super::setup::task_labels))]
    task: String,
    /// The answer to one of the task's inputs
    #[arg(long, short, value_name = "ID=VALUE", value_parser = id_and_value)]
    input: Vec<(String, String)>,
    /// The file for ${file} and its kin
    #[arg(long, short, value_name = "PATH")]
    file: Option<PathBuf>,
    /// Show what would run, and run nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
}

fn id_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(id, value)| (id.into(), value.into())).ok_or("it must be ID=VALUE")
}

pub fn run(args: Args, app: App, output: &Output) -> Result<ExitCode> {
    let app = Arc::new(app);
    let (catalog, definition) = app.find_task(&args.task)?;
    let mut planner = app.planner(&catalog);
    let mut given: Object = args.input.into_iter().map(|(id, value)| (id, value.into())).collect();
    if let Some(file) = args.file {
        // As typed in a folder of the project; from elsewhere, as the project sees it.
        let here = std::env::current_dir()
            .ok()
            .filter(|here| catalog.folders.iter().any(|folder| here.starts_with(&folder.path)));
        given.insert("file".into(), here.unwrap_or_default().join(file).to_string_lossy().into());
    }
    if !output.json && stdin().is_terminal() && stderr().is_terminal() {
        ask::for_missing(&planner.signature(&definition)?.arguments, &mut given)?;
    }
    let plan = planner.plan(&definition, &given)?;
    if args.dry_run {
        progress::show_plan(&plan, output);
        return Ok(ExitCode::SUCCESS);
    }
    let report = to_the_end(&app, plan, output, |run, report| {
        if output.json {
            output.result(report, String::new)
        } else {
            progress::conclude(run, report)
        }
    })?;
    Ok(exit_code(&report))
}

/// Runs `plan` attached to our terminal, and has `show` present the report. After a signal it
/// cleans up and doesn't return.
pub(super) fn to_the_end(
    app: &Arc<App>,
    plan: Plan,
    output: &Output,
    show: impl FnOnce(&Run, &Report),
) -> Result<Report> {
    let terminal_output = !output.json && stdout().is_terminal() && stderr().is_terminal();
    let attachment = Attachment {
        input: Input::Ours,
        foreground: os::has_terminal(),
        terminal_output,
        is_one_off: true,
    };
    super::block_on(async |mut signals| {
        let unread = CancellationToken::new();
        let observer = (!output.json).then(|| progress::observer(unread.clone()));
        let mut run = app.start_run(plan, None, attachment, observer)?.run;
        let interruption = tokio::select! {
            biased;
            signal = signals.next() => Some(signal),
            () = unread.cancelled() => Some(Signal::BrokenPipe),
            failed = attend(&run, output.json) => {
                run = failed.unwrap_or(run);
                None
            }
        };
        if let Some(signal) = interruption {
            interrupt(app, &run, signal, attachment, &mut signals).await;
        }
        let report = run.report(Front::Cli);
        app.runs.stop_runs().await;
        show(&run, &report);
        if let Some(signal) = interruption {
            os::stand_down();
            os::die_by(signal);
        }
        Ok(report)
    })
}

/// A script gets its answer when an agent would. A person who starts a watcher wants it to go on.
/// Gives the watcher that was waited for and failed, if one did.
async fn attend(run: &Run, is_for_script: bool) -> Option<Arc<Run>> {
    run.wait(if is_for_script { Patience::FirstReady } else { Patience::End }).await;
    if is_for_script
        || run.summary().status != Status::Passed
        || !ends_in_background(run, run.plan.steps.len() - 1)
    {
        return None;
    }
    let watchers = run.background_dependencies();
    join_all(watchers.iter().map(|watcher| watcher.wait(Patience::End))).await;
    watchers.into_iter().find(|watcher| !watcher.summary().status.is_ok())
}

/// Whether the last thing that `step` does is to start a background task.
fn ends_in_background(run: &Run, step: usize) -> bool {
    let mut pending = std::collections::BTreeSet::from([step]);
    while let Some(step) = pending.pop_last().map(|step| &run.plan.steps[step]) {
        match step.process {
            Some(_) if step.definition.is_background => return true,
            Some(_) => {}
            None if step.definition.in_sequence => pending.extend(step.depends_on.last()),
            None => pending.extend(&step.depends_on),
        }
    }
    false
}

/// As make does: the tasks get the signal and time to act on it, and nothing more is started.
async fn interrupt(
    app: &App,
    run: &Arc<Run>,
    signal: Signal,
    attachment: Attachment,
    signals: &mut Signals,
) {
    let runs = app.runs.runs();
    runs.iter().for_each(|run| run.mark_cancelled());
    if signal == Signal::Interrupt {
        // A terminal has sent Ctrl-C to all of its foreground already.
        for run in runs.iter().filter(|_| !attachment.foreground) {
            run.signal(signal).await;
        }
        tokio::select! {
            _ = tokio::time::timeout(CLEANUP, run.wait(Patience::End)) => {}
            _ = signals.next() => {}
        }
    }
    join_all(runs.iter().map(Run::stop)).await;
}

fn exit_code(report: &Report) -> ExitCode {
    ExitCode::from(match report.status {
        status if status.is_ok() => 0,
        Status::TimedOut => TIMED_OUT,
        _ => report.exit_code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1).max(1),
    })
}
