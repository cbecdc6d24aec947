//! The command-line front: parses the arguments, calls one operation, prints. Holds no rules.

mod ask;
mod guard;
mod inspect;
pub mod output;
mod progress;
mod run;
mod serve;
mod setup;
mod work;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::app::{App, Options};
use crate::error::{Error, Front, INTERNAL, Result, USAGE};
use crate::os::{self, Signals};
use output::Output;

/// Runs .vscode/tasks.json for coding agents, keeps their task list, and refuses "done" without proof
#[derive(Parser)]
#[command(version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result, or the error, as JSON
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// List the project's tasks, and why any cannot run
    List,
    /// Run a task, and exit with its exit code
    Run(run::Args),
    /// Report every fault in tasks.json, with its line
    Check,
    /// List recent runs, or print a log
    Logs(inspect::LogsArgs),
    /// Serve the project's tasks and the tracker to an MCP client
    Serve(serve::Args),
    #[command(flatten)]
    Setup(setup::Command),
    #[command(flatten)]
    Work(work::Command),
    #[command(flatten)]
    Guard(guard::Command),
    /// End the processes of a taskrig that was killed. Its watchdog calls this.
    #[command(hide = true)]
    Sweep { mark: String, leaders: Vec<i32> },
}

pub fn main() -> ExitCode {
    drop_empty_variables();
    os::reset_inherited();
    setup::complete_if_asked(Cli::command);
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && (is_given("--json") || says_output_json()) => {
            let text = error.to_string();
            let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            return fail(&Output { json: is_given("--json") }, &USAGE.error(cause));
        }
        Err(error) => error.exit(),
    };
    let output = Output { json: cli.json };
    dispatch(cli.command, cli.options.with_fallbacks(), &output)
        .unwrap_or_else(|error| fail(&output, &error))
}

fn is_given(word: &str) -> bool {
    std::env::args_os().any(|arg| arg == word)
}

/// Read from the words, since these may not parse.
fn says_output_json() -> bool {
    let mut pairs = std::env::args_os().zip(std::env::args_os().skip(1));
    is_given("-ojson")
        || is_given("--output=json")
        || pairs.any(|(flag, value)| (flag == "-o" || flag == "--output") && value == "json")
}

/// The scripts that say `-o json` look for the error's object on stderr.
fn fail(output: &Output, error: &Error) -> ExitCode {
    if output.json || !says_output_json() {
        return output.fail(error);
    }
    output::note(error.to_json(Front::Cli).to_string());
    ExitCode::from(error.code().exit as u8)
}

/// Config files set a variable to nothing when they mean to leave it unset, as a dev container's
/// `${localEnv:X}` does. An input's value may really be empty.
#[expect(unsafe_code)]
fn drop_empty_variables() {
    for (name, _) in std::env::vars_os().filter(|(_, value)| value.is_empty()) {
        if name
            .to_str()
            .is_some_and(|name| name.starts_with("TASKRIG_") && !name.starts_with("TASKRIG_INPUT_"))
        {
            // SAFETY: this is the first thing that the program does, so there is no other thread.
            unsafe { std::env::remove_var(name) };
        }
    }
}

fn dispatch(command: Command, options: Options, output: &Output) -> Result<ExitCode> {
    match command {
        Command::List => inspect::list(&open(options, Front::Cli)?, output),
        Command::Run(args) => run::run(args, open(options, Front::Cli)?, output),
        Command::Check => inspect::check(&open(options, Front::Cli)?, output),
        Command::Logs(args) => inspect::logs(args, &open(options, Front::Cli)?, output),
        Command::Setup(command) => setup::run(command, options, output),
        Command::Guard(command) => guard::run(command, open(options, Front::Cli)?, output),
        Command::Sweep { mark, leaders } => {
            os::sweep_after_parent(&mark, &leaders);
            Ok(ExitCode::SUCCESS)
        }
        Command::Serve(args) => serve::run(args, open(options, Front::Mcp)?),
        Command::Work(command) => work::run(command, &open(options, Front::Cli)?, output),
    }
}

fn open(options: Options, front: Front) -> Result<App> {
    let project = options.find_project(front)?;
    App::open(options, front, project)
}

/// For a command that starts processes, and so must see to them when it is told to end.
fn block_on<T>(work: impl AsyncFnOnce(Signals) -> Result<T>) -> Result<T> {
    let cannot = |cause: std::io::Error| INTERNAL.error(format!("Cannot start: {cause}"));
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(cannot)?;
    let result = runtime.block_on(async { work(Signals::listen().map_err(cannot)?).await });
    os::stand_down();
    // A read of standard input cannot be cancelled, and would be waited for.
    runtime.shutdown_background();
    result
}
