//! The command-line front: parses the arguments, calls one operation, prints. Holds no rules.

pub mod output;
mod serve;
mod work;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::app::{App, Options};
use crate::error::{Front, Result, USAGE};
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
enum Command {
    /// Serve the project's tasks and the tracker to an MCP client
    Serve(serve::Args),
    #[command(flatten)]
    Work(work::Command),
}

pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && std::env::args_os().any(|arg| arg == "--json") => {
            let text = error.to_string();
            let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            return Output { json: true }.fail(&USAGE.error(cause));
        }
        Err(error) => error.exit(),
    };
    let output = Output { json: cli.json };
    dispatch(cli.command, cli.options.with_fallbacks(), &output)
        .unwrap_or_else(|error| output.fail(&error))
}

fn dispatch(command: Command, options: Options, output: &Output) -> Result<ExitCode> {
    match command {
        Command::Serve(args) => serve::run(args, open(options, Front::Mcp)?),
        Command::Work(command) => work::run(command, &open(options, Front::Cli)?, output),
    }
}

fn open(options: Options, front: Front) -> Result<App> {
    let project = options.find_project(front)?;
    App::open(options, front, project)
}
