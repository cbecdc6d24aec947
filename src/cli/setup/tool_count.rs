//! How many tools a client will see. Asks a real server, with the flags that the client gives it.

use std::path::Path;

use clap::{Args, FromArgMatches};
use serde::Serialize;

use crate::app::{App, Options};
use crate::error::{Front, Result, USAGE};
use crate::mcp::builtin::Toolset;
use crate::mcp::{Server, ServerOptions};
use crate::project::Project;
use crate::setup::{Client, Offer};

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCount {
    tools: usize,
    task_tools: usize,
    /// With `--toolsets run`.
    #[serde(skip)]
    trimmed: usize,
    #[serde(skip)]
    has_tasks: bool,
}

impl ToolCount {
    /// `None`, with a warning, if the server would not start.
    pub fn of(
        client: &Client,
        offer: &Offer,
        root: &Path,
        options: &Options,
        warnings: &mut Vec<String>,
    ) -> Option<Self> {
        let open = || App::open(options.clone(), Front::Cli, Some(Project::at(root)?));
        let mut count = || {
            let catalog = open()?.catalog()?;
            warnings.extend(catalog.broken_files.iter().map(|(_, error)| error.reason(Front::Cli)));
            let given = server_options(offer)?;
            let with = |toolsets: &[Toolset]| {
                let options = ServerOptions { toolsets: toolsets.into(), ..given.clone() };
                open().map(|app| Server::new(app, options).tools().len())
            };
            Result::<_>::Ok(Self {
                tools: with(&given.toolsets)?,
                task_tools: with(&[])?,
                trimmed: with(&[Toolset::Run])?,
                has_tasks: !catalog.definitions.is_empty(),
            })
        };
        let count = count()
            .map_err(|error| warnings.push(format!("The server will not start. {error}")))
            .ok()?;
        if let Some(limit) = client.tool_limit.filter(|limit| count.tools > *limit) {
            warnings.push(format!(
                "{} may take only {limit} tools from all its servers together.",
                client.title
            ));
        }
        Some(count)
    }

    pub fn describe(self, client: &Client) -> String {
        let Self { tools, task_tools, trimmed, has_tasks } = self;
        let (title, built_in) = (client.title, tools.saturating_sub(task_tools));
        let mut text = format!(
            "  {title} will see {tools} tools: {task_tools} from tasks and {built_in} built in.\n"
        );
        text += &if trimmed < tools {
            format!(
                "  `--toolsets run` trims that to {trimmed}, without the tracker and the guard.\n"
            )
        } else {
            "  `--toolsets run,tracker,guard` adds the tracker and the guard.\n".into()
        };
        if !has_tasks {
            text += "  The project has no tasks yet: they go in .vscode/tasks.json.\n";
        } else if task_tools == 0 {
            text += "  No task is a tool yet: `taskrig expose` lets you choose some.\n";
        }
        text
    }
}

fn server_options(offer: &Offer) -> Result<ServerOptions> {
    let toolsets = offer.toolsets.iter().map(|list| format!("--toolsets={list}"));
    let flags = toolsets.chain(offer.all_tasks.then(|| "--all-tasks".into()));
    // Our environment is not the client's.
    let command =
        ServerOptions::augment_args(clap::Command::new("serve")).mut_args(|arg| arg.env(None));
    let matches = command.no_binary_name(true).try_get_matches_from(flags);
    matches.and_then(|matches| ServerOptions::from_arg_matches(&matches)).map_err(|error| {
        USAGE.error(
            error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: "),
        )
    })
}
