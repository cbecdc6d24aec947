//! The two questions that planning answers: what does a task need, and what would it run?

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3Default;

use super::arguments::{self, Answers, Argument};
use super::graph::{self, Node};
use super::variables::Expander;
use super::{Host, Plan, Step, command};
use crate::error::Result;
use crate::tasks_json::json::Object;
use crate::tasks_json::{Catalog, Definition};
use crate::text::shorten;

const MAX_COMMAND_BYTES: usize = 500;

#[derive(Debug)]
pub struct Signature {
    pub arguments: Vec<Argument>,
    /// What it runs, as written: its dependencies' commands, then its own.
    pub commands: String,
}

/// What one task needs and runs, its dependencies aside.
#[derive(Clone)]
struct Survey {
    uses: Vec<Argument>,
    command: Option<String>,
}

pub struct Planner<'a> {
    catalog: &'a Catalog,
    host: &'a Host,
    /// A task that many depend on is looked at once.
    surveys: HashMap<(u64, Option<u64>), Result<Survey>>,
}

impl<'a> Planner<'a> {
    pub fn new(catalog: &'a Catalog, host: &'a Host) -> Self {
        Self { catalog, host, surveys: HashMap::new() }
    }

    /// Fails if no arguments could make the task run.
    pub fn signature(&mut self, root: &Arc<Definition>) -> Result<Signature> {
        self.signature_of(&graph::order(self.catalog, root)?, root)
    }

    /// What keeps this task itself from running, whatever its dependencies do.
    pub fn own_fault(&self, definition: &Definition) -> Option<crate::error::Error> {
        survey(Expander::new(self.catalog, self.host, definition, definition, None)).err()
    }

    fn signature_of(&mut self, nodes: &[Node], root: &Definition) -> Result<Signature> {
        let has_say = !(root.mcp.values.is_empty() && root.mcp.inputs.is_empty());
        let (catalog, host) = (self.catalog, self.host);
        let mut uses = Vec::new();
        let mut commands = Vec::new();
        let mut room = MAX_COMMAND_BYTES;
        // The task's own command is the last to run and the first to deserve the room.
        for Node { definition, .. } in nodes.iter().rev() {
            let key = (graph::key(definition), has_say.then(|| graph::key(root)));
            let survey = self
                .surveys
                .entry(key)
                .or_insert_with(|| survey(Expander::new(catalog, host, definition, root, None)));
            let survey = survey.as_ref().map_err(|error| error.clone().at(definition.place()))?;
            uses.extend(survey.uses.iter().cloned());
            if let Some(command) = survey.command.as_ref().filter(|_| room > 0) {
                commands.push(shorten(command, room).into_owned());
                room = if command.len() > room { 0 } else { (room - command.len()).max(1) };
            }
        }
        commands.reverse();
        Ok(Signature { arguments: arguments::gather(uses), commands: commands.join("; ") })
    }

    pub fn plan(&mut self, root: &Arc<Definition>, given: &Object) -> Result<Plan> {
        let nodes = graph::order(self.catalog, root)?;
        if let Some(error) = nodes.iter().find_map(|node| node.definition.outdated.as_ref()) {
            return Err(error.clone());
        }
        let arguments = self.signature_of(&nodes, root)?.arguments;
        let answers = Answers::check(&arguments, given).map_err(|error| error.at(root.place()))?;
        let mut plan = Plan {
            steps: Vec::new(),
            workspace: self.catalog.root.clone(),
            arguments: answers.beyond_defaults(&arguments),
            secrets: Vec::new(),
            warnings: Vec::from_iter(
                root.scope.settings.error().map(|error| format!("Settings are not used. {error}")),
            ),
        };
        for Node { definition, depends_on } in nodes {
            let mut expander =
                Expander::new(self.catalog, self.host, &definition, root, Some(&answers));
            let process = definition.command().and_then(|command| {
                let Some(command) = command else { return Ok(None) };
                let expanded = command::expand(&mut expander, &command)?;
                command::process(&expander, &command, expanded).map(Some)
            });
            let process = process.map_err(|error| error.at(definition.place()))?;
            let matchers =
                command::matchers(&mut expander).map_err(|error| error.at(definition.place()))?;
            plan.secrets.append(&mut expander.secrets);
            plan.warnings.extend(
                definition
                    .warnings
                    .iter()
                    .map(|warning| format!("{}: {warning}", definition.place())),
            );

            let mut identity = Xxh3Default::new();
            (&definition.scope.folder.path, &definition.title, &process).hash(&mut identity);
            depends_on.iter().for_each(|&step| plan.steps[step].identity.hash(&mut identity));
            let (presets, identity) = (expander.presets, identity.digest128());
            plan.steps.push(Step { definition, process, depends_on, matchers, presets, identity });
        }
        Ok(plan)
    }
}

fn survey(mut expander: Expander) -> Result<Survey> {
    let command = expander.definition.command()?;
    if let Some(command) = &command {
        command::expand(&mut expander, command)?;
    }
    command::matchers(&mut expander)?;
    Ok(Survey { uses: expander.uses, command: command.map(|command| command.as_written()) })
}
