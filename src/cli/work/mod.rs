//! The tracker's commands.

mod args;
mod board;
mod fact;
mod git;
mod render;
mod store;
mod task;
mod task_args;

use std::process::ExitCode;

use super::output::Output;
use crate::app::App;
use crate::app::work::bounded::fit;
use crate::error::Result;
use args::{Format, Printer};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show your tasks, what is ready, and stale claims
    Brief {
        /// local, global or all [default: all]
        #[arg(long, short = 's')]
        scope: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Add, find, claim and finish tracked tasks
    Task {
        #[command(subcommand)]
        command: Box<task_args::Command>,
        #[command(flatten)]
        format: Format,
    },
    /// Record and check what is known about the project
    Fact {
        #[command(subcommand)]
        command: Box<fact::Command>,
        #[command(flatten)]
        format: Format,
    },
    /// Write all tasks, facts and sessions, with their history, as JSON
    Export(store::Export),
    /// Fill an empty store from an export of taskrig's or corvee's
    Import(store::Import),
    /// Check the task store for damage, cycles and stale claims
    Doctor(store::Doctor),
    /// Set up git mode, which keeps the tasks in a repository of their own
    #[command(subcommand)]
    Git(git::Git),
    /// Pull and push the tasks, in git mode
    Sync,
    /// Manage the worktrees of tasks
    #[command(subcommand)]
    Worktree(git::Worktree),
}

pub fn run(command: Command, app: &App, output: &Output) -> Result<ExitCode> {
    match command {
        Command::Brief { scope, format } => format.apply(output, |printer| {
            let brief = app.brief(&scope)?;
            let bounded = fit(&brief, "`taskrig task list` and `taskrig task show` give the rest");
            printer.print(&bounded, &brief.notes, || render::brief(&brief.value))
        }),
        Command::Task { command, format } => format.apply(output, |p| task::run(*command, app, p)),
        Command::Fact { command, format } => format.apply(output, |p| fact::run(*command, app, p)),
        Command::Export(args) => store::export(args, app, output),
        Command::Import(args) => store::import(args, app, output),
        Command::Doctor(args) => store::doctor(args, app, output),
        Command::Git(command) => git::git(command, app, &Printer::new(output)),
        Command::Sync => git::sync(app, &Printer::new(output)),
        Command::Worktree(command) => git::worktree(command, app, &Printer::new(output)),
    }
}
