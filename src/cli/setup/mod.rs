//! The commands that set a project up.

mod completions;
mod expose;
mod init;
mod shells;
mod tool_count;

use std::io::{IsTerminal, stderr, stdin};
use std::process::ExitCode;

pub use completions::{complete_if_asked, task_labels};

use super::output::{Output, say};
use crate::app::Options;
use crate::error::{Error, MISSING_ARGUMENT, Result};
use crate::setup::schema;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Register the server with an editor or agent, and propose a tasks.json if there is none
    Init(init::Args),
    /// Make tasks into tools, by adding options.mcp to them in tasks.json
    Expose(expose::Args),
    /// Print the script that makes a shell complete commands and task labels
    #[command(alias = "completion")]
    Completions(completions::Args),
    /// Print the JSON Schema of options.mcp
    Schema {
        /// As a schema for a whole tasks.json, which is what an editor needs
        #[arg(long)]
        tasks_json: bool,
    },
}

pub fn run(command: Command, options: Options, output: &Output) -> Result<ExitCode> {
    match command {
        Command::Init(args) => init::run(args, options, output)?,
        Command::Expose(args) => expose::run(args, &options, output)?,
        Command::Completions(args) => completions::print_script(&args),
        Command::Schema { tasks_json } => {
            say(format!(
                "{:#}",
                if tasks_json { schema::tasks_json() } else { schema::options_mcp() }
            ));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn can_ask(output: &Output) -> bool {
    !output.json && stdin().is_terminal() && stderr().is_terminal()
}

/// The places of the `items` that the user leaves ticked. Each comes with whether it starts so.
fn pick(question: &str, items: impl IntoIterator<Item = (String, bool)>) -> Result<Vec<usize>> {
    // The library hides the cursor, and after Ctrl-C it would stay hidden.
    const SHOW_CURSOR: &str = "\x1b[?25h";
    let prompt = format!("{question} (space ticks, enter accepts){SHOW_CURSOR}");
    let list = dialoguer::MultiSelect::new().with_prompt(prompt).items_checked(items).report(false);
    Ok(list.interact_opt().map_err(no_answer)?.unwrap_or_default())
}

fn agrees(question: &str) -> Result<bool> {
    let line = dialoguer::Input::<String>::new().with_prompt(format!("{question} [Y/n]"));
    let answer = line.allow_empty(true).interact_text().map_err(no_answer)?;
    Ok("yes".starts_with(&answer.trim().to_lowercase()))
}

fn no_answer(cause: dialoguer::Error) -> Error {
    MISSING_ARGUMENT.error(format!("No answer, so nothing was changed: {cause}"))
}
