//! `taskrig expose`.

use std::path::Path;

use clap_complete::ArgValueCandidates;
use serde_json::json;

use crate::app::{App, Options};
use crate::cli::output::{BOLD, DIM, GOOD, Output, PLAIN, table, warn};
use crate::error::{Front, Result, USAGE};
use crate::project::no_project;
use crate::setup::expose::{Settings, candidates, expose};
use crate::text::{one_line, shorten};

#[derive(clap::Args)]
pub struct Args {
    /// The tasks' labels [default: choose from a list]
    #[arg(value_name = "LABEL", add = ArgValueCandidates::new(super::task_labels))]
    labels: Vec<String>,
    /// Every task that can run here
    #[arg(long, conflicts_with = "labels")]
    all: bool,
    #[command(flatten)]
    settings: Settings,
}

pub fn run(Args { labels, all, settings }: Args, options: &Options, output: &Output) -> Result<()> {
    let project = options.find_project(Front::Cli)?.ok_or_else(no_project)?;
    let root = project.root.clone();
    let labels = if labels.is_empty() { choose(&root, all, output)? } else { labels };
    if labels.len() > 1 && (settings.tool.is_some() || settings.description.is_some()) {
        return Err(USAGE.error("--tool and --description are for one task at a time"));
    }
    let exposed = expose(&root, &labels, &settings)?;
    output.result(&json!({ "tasks": exposed }), || {
        let rows = exposed.iter().map(|task| {
            let change =
                if task.changed { (PLAIN, task.file.clone()) } else { (DIM, "unchanged".into()) };
            vec![(BOLD, task.label.clone()), (GOOD, task.tool.clone()), change]
        });
        if exposed.is_empty() {
            "Nothing was changed.".into()
        } else {
            table(&["LABEL", "TOOL", "WRITTEN TO"], rows)
        }
    });
    for reason in exposed.iter().filter_map(|task| task.warning.as_ref()) {
        warn(&format!("The tool is not offered until its task can run. {reason}"));
    }
    if settings.done_check {
        let app = App::open(options.clone(), Front::Cli, Some(project))?;
        let catalog = app.catalog()?;
        for task in &catalog.definitions {
            if let Some(fault) = app.fault_as_done_check(&catalog, task) {
                warn(&fault.at(task.place()).reason(Front::Cli));
            }
        }
    }
    Ok(())
}

fn choose(root: &Path, all: bool, output: &Output) -> Result<Vec<String>> {
    let labels: Vec<_> = candidates(root)?.iter().map(|task| task.title.clone()).collect();
    if all || labels.is_empty() {
        return Ok(labels);
    }
    if !super::can_ask(output) {
        let quoted: Vec<_> = labels.iter().map(|label| format!("'{label}'")).collect();
        return Err(USAGE
            .error("Name the tasks to expose, or pass --all")
            .hint(format!("These are no tools yet: {}", shorten(&quoted.join(", "), 1000))));
    }
    let items = labels.iter().map(|label| (one_line(&shorten(label, 200)).into_owned(), false));
    let picked = super::pick("Which tasks may agents run?", items)?;
    Ok(picked.into_iter().map(|index| labels[index].clone()).collect())
}
