//! The commands that set a project up.

use std::process::ExitCode;

use clap_complete::CompletionCandidate;

use super::output::Output;
use crate::app::Options;
use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(command: Command, _options: Options, _output: &Output) -> Result<ExitCode> {
    match command {}
}

/// Answers the shell and exits, if it was the shell's completion that started us.
pub fn complete_if_asked(_command: fn() -> clap::Command) {}

pub fn task_labels() -> Vec<CompletionCandidate> {
    Vec::new()
}
