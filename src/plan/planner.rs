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

/// What a task and all that it depends on need and run.
#[derive(Default)]
struct Survey {
    uses: Vec<Argument>,
    /// The last to run first, each with its task's key, for as long as there is room.
    commands: Vec<(u64, Arc<str>)>,
    size: usize,
}

impl Survey {
    fn absorb(&mut self, earlier: &Survey) {
        self.uses = arguments::distinct(self.uses.drain(..).chain(earlier.uses.iter().cloned()));
        for (key, command) in &earlier.commands {
            if self.size <= MAX_COMMAND_BYTES && self.commands.iter().all(|(known, _)| known != key)
            {
                self.size += command.len() + 2;
                self.commands.push((*key, command.clone()));
            }
        }
    }
}

pub struct Planner<'a> {
    catalog: &'a Catalog,
    host: &'a Host,
    /// A task that many depend on is looked at once, unless one of them has a say in its inputs.
    surveys: HashMap<(u64, Option<u64>), Survey>,
}

impl<'a> Planner<'a> {
    pub fn new(catalog: &'a Catalog, host: &'a Host) -> Self {
        Self { catalog, host, surveys: HashMap::new() }
    }

    /// Fails if no arguments could make the task run.
    pub fn signature(&mut self, root: &Arc<Definition>) -> Result<Signature> {
        let has_say = !(root.mcp.values.is_empty() && root.mcp.inputs.is_empty());
        let key =
            |definition: &Definition| (graph::key(definition), has_say.then(|| graph::key(root)));
        let nodes = graph::order_until(self.catalog, root, |definition| {
            self.surveys.contains_key(&key(definition))
        })?;
        for Node { definition, depends_on } in &nodes {
            if !self.surveys.contains_key(&key(definition)) {
                let mut survey =
                    self.survey(definition, root).map_err(|error| error.at(definition.place()))?;
                depends_on.iter().rev().for_each(|&other| {
                    survey.absorb(&self.surveys[&key(&nodes[other].definition)])
                });
                self.surveys.insert(key(definition), survey);
            }
        }
        let survey = &self.surveys[&key(root)];
        let mut room = MAX_COMMAND_BYTES;
        let cut = |(_, command): &(u64, Arc<str>)| {
            let text = shorten(command, room).into_owned();
            room = room.saturating_sub(text.len() + 2);
            text
        };
        let mut commands: Vec<_> = survey.commands.iter().map(cut).collect();
        commands.reverse();
        Ok(Signature {
            arguments: arguments::named(survey.uses.clone()),
            commands: commands.join("; "),
        })
    }

    /// What keeps this task itself from running, whatever its dependencies do.
    pub fn own_fault(&self, definition: &Definition) -> Option<crate::error::Error> {
        self.survey(definition, definition).err()
    }

    /// Of `definition` alone.
    fn survey(&self, definition: &Definition, root: &Definition) -> Result<Survey> {
        let mut expander = Expander::new(self.catalog, self.host, definition, root, None);
        let mut survey = Survey::default();
        if let Some(command) = definition.command()? {
            command::expand(&mut expander, &command)?;
            let written = command.as_written();
            survey.size = written.len() + 2;
            survey.commands.push((graph::key(definition), written.into()));
        }
        command::matchers(&mut expander)?;
        Ok(Survey { uses: arguments::distinct(expander.uses), ..survey })
    }

    pub fn plan(&mut self, root: &Arc<Definition>, given: &Object) -> Result<Plan> {
        let nodes = graph::order(self.catalog, root)?;
        if let Some(error) = nodes.iter().find_map(|node| node.definition.outdated.as_ref()) {
            return Err(error.clone());
        }
        let arguments = self.signature(root)?.arguments;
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
