//! `taskrig guard`.

use std::process::ExitCode;

use super::output::Output;
use crate::app::App;
use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(command: Command, _app: App, _output: &Output) -> Result<ExitCode> {
    match command {}
}
