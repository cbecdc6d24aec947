//! Lists the project's tasks, and says why any cannot run.

use serde::Serialize;

use super::App;
use crate::error::Result;
use crate::tasks_json::{Catalog, INVALID_TASK};
use crate::text::{fit, within};

#[derive(Debug, Serialize)]
pub struct Listed {
    pub label: String,
    pub tool: Option<String>,
    pub command: String,
    pub runnable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<String>,
    /// Why it is no tool, though it has `options.mcp`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Unavailable {
    pub label: String,
    pub reason: String,
}

impl App {
    pub fn list_tasks(&self) -> Result<Vec<Listed>> {
        let catalog = self.catalog()?;
        match catalog.error() {
            Some(error) if catalog.definitions.is_empty() => Err(error),
            _ => Ok(self.listed(&catalog)),
        }
    }

    fn listed(&self, catalog: &Catalog) -> Vec<Listed> {
        let mut planner = self.planner(catalog);
        let listed = catalog.definitions.iter().map(|definition| {
            let signature = planner.signature(definition).and_then(|signature| {
                if definition.tool_name().is_none() && catalog.is_shadowed(definition) {
                    let error = INVALID_TASK
                        .error("a later task has the same label")
                        .hint("Rename one of them.");
                    return Err(error.at(definition.place()));
                }
                Ok(signature)
            });
            let own = definition.command().ok().flatten().map(|command| command.as_written());
            let name_error = definition.tool.as_ref().and_then(|tool| tool.as_ref().err());
            Listed {
                label: definition.title.clone(),
                tool: definition.tool_name().map(str::to_owned),
                command: own
                    .or_else(|| Some(signature.as_ref().ok()?.commands.clone()))
                    .unwrap_or_default(),
                runnable: signature.is_ok(),
                reason: signature.as_ref().err().map(|error| error.reason(self.front)),
                arguments: signature
                    .into_iter()
                    .flat_map(|s| s.arguments)
                    .map(|argument| argument.name)
                    .collect(),
                warning: name_error
                    .map(|error| error.clone().at(definition.place()).reason(self.front)),
            }
        });
        listed.collect()
    }

    /// What cannot be offered as a tool, within `budget` bytes of JSON, and how much more there is.
    /// Tasks that ask to be tools come first.
    pub fn unavailable_tasks(&self, budget: usize) -> (Vec<Unavailable>, usize) {
        let file = |error: crate::error::Error| {
            (crate::project::TASKS_JSON.to_owned(), error.reason(self.front))
        };
        let all: Vec<_> = match self.catalog() {
            Err(error) => vec![file(error)],
            Ok(catalog) => {
                let mut listed = self.listed(&catalog);
                listed.sort_by_key(|task| task.tool.is_none() && task.warning.is_none());
                let tasks = listed
                    .into_iter()
                    .filter_map(|task| Some((task.label, task.reason.or(task.warning)?)));
                let nameless = catalog.faults.iter().map(|fault| {
                    (format!("{}, line {}", fault.file, fault.line), fault.message.clone())
                });
                catalog.error().map(file).into_iter().chain(tasks).chain(nameless).collect()
            }
        };
        let brief = all.iter().map(|(label, reason)| Unavailable {
            label: fit(label, 100),
            reason: fit(reason, 500),
        });
        let kept = within(brief, budget);
        let omitted = all.len() - kept.len();
        (kept, omitted)
    }
}
