//! Shell completion. The shell's script calls us back on each tab, so labels are never stale.

use std::io;

use clap::builder::PossibleValuesParser;
use clap_complete::{CompleteEnv, CompletionCandidate};

use super::shells::{SHELLS, typed_words};
use crate::app::Options;
use crate::error::Front;
use crate::tasks_json::{Catalog, Os};

const PROGRAM: &str = "taskrig";
const VARIABLE: &str = "TASKRIG_COMPLETE";

#[derive(clap::Args)]
pub struct Args {
    /// For bash, put `eval "$(taskrig completions bash)"` in ~/.bashrc
    #[arg(value_parser = PossibleValuesParser::new(SHELLS.names()))]
    shell: String,
}

pub fn print_script(args: &Args) {
    if let Some(shell) = SHELLS.completer(&args.shell) {
        let _ = shell.write_registration(VARIABLE, PROGRAM, PROGRAM, PROGRAM, &mut io::stdout());
    }
}

/// Answers the shell and exits, if it was the shell's completion that started us.
pub fn complete_if_asked(command: fn() -> clap::Command) {
    CompleteEnv::with_factory(command).var(VARIABLE).shells(SHELLS).complete();
}

pub fn task_labels() -> Vec<CompletionCandidate> {
    let words = typed_words();
    let flag = words.windows(2).find(|pair| matches!(&*pair[0], "-p" | "--project-root"));
    let project_root = flag.map(|pair| (&pair[1]).into());
    let project_root = project_root.or(std::env::var_os("TASKRIG_PROJECT_ROOT").map(Into::into));
    let Ok(Some(project)) = Options { project_root, ..Options::default() }.find_project(Front::Cli)
    else {
        return Vec::new();
    };
    let catalog = Catalog::load(&project.root, &project.root, Os::current(), None);
    let labels = catalog.definitions.iter().map(|task| task.title.as_str());
    let names: indexmap::IndexSet<_> =
        labels.chain(catalog.tools(false).map(|(name, _)| name)).collect();
    // A line is a candidate to every shell.
    names.into_iter().filter(|name| !name.contains(char::is_control)).map(Into::into).collect()
}
