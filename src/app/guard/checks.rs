//! Tasks of tasks.json as checks: which one a name means, and what makes two runs the same check.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use path_clean::PathClean;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_128;

use crate::app::App;
use crate::error::{Error, MISSING_ARGUMENT, Result};
use crate::guard::INVALID_CHECK;
use crate::guard::fingerprint::Digest;
use crate::guard::proof::{Arguments, Subject};
use crate::guard::session::Binding;
use crate::plan::{Plan, Step};
use crate::tasks_json::json::Object;
use crate::tasks_json::{Catalog, Definition};
use crate::text::{closest, shorten};

/// The tasks of one workspace.
#[derive(Default)]
pub struct Checks {
    /// Where runs happen. Empty without a project.
    pub root: PathBuf,
    /// In the order in which a run looks for its task.
    pub catalogs: Vec<Arc<Catalog>>,
}

pub type Located<'a> = (&'a Catalog, &'a Arc<Definition>);

impl Checks {
    /// Of `worktree`, or else of the project itself.
    pub fn at(app: &App, worktree: Option<PathBuf>) -> Self {
        let catalogs = app.catalogs_in(worktree).unwrap_or_default();
        let root = catalogs.first().map(|catalog| catalog.root.clone()).unwrap_or_default();
        Self { root, catalogs }
    }

    /// A task keeps its place as a check when either its label or its tool's name changes.
    pub fn find(&self, label: &str, tool: &str) -> Option<Located<'_>> {
        let likeness = |d: &&Arc<Definition>| (d.title == label, d.tool_name() == Some(tool));
        self.catalogs.iter().find_map(|catalog| {
            let best = catalog.definitions.iter().max_by_key(likeness)?;
            (likeness(&best) != (false, false)).then_some((&**catalog, best))
        })
    }

    pub fn done_checks(&self) -> impl Iterator<Item = &Arc<Definition>> {
        let mut seen = BTreeSet::new();
        let all = self.catalogs.iter().flat_map(|catalog| &catalog.definitions);
        all.filter(move |d| d.mcp.done_check && seen.insert((&d.title, d.tool_name())))
    }

    /// The doneChecks as they are now, to be compared with them later.
    pub fn bind_done_checks(&self, app: &App) -> Vec<Binding> {
        let bind = |definition: &Arc<Definition>| {
            let (label, tool) = (&definition.title, definition.tool_name().unwrap_or_default());
            let plan = self.find(label, tool).map(|found| rehearse(app, found, &Object::new()));
            let plan = plan.and_then(Result::ok);
            let definition =
                plan.map(|plan| recipe(&plan, plan.steps.len() - 1)).unwrap_or_default();
            Binding {
                tool: tool.into(),
                label: label.clone(),
                arguments: Arguments::new(),
                definition,
            }
        };
        self.done_checks().map(bind).collect()
    }

    /// Only a task that the caller is offered can be bound, since a hook may later run it.
    pub fn bind(&self, app: &App, name: &str, given: &Object, all_tasks: bool) -> Result<Binding> {
        app.project()?;
        let tools = || {
            let catalogs = self.catalogs.iter();
            catalogs.flat_map(|c| c.tools(all_tasks).map(move |(tool, d)| (tool, (&**c, d))))
        };
        let by_label = || tools().find(|(_, (_, definition))| definition.title == name);
        let Some((tool, found)) = tools().find(|(tool, _)| *tool == name).or_else(by_label) else {
            if let Some(error) = self.catalogs.iter().find_map(|c| c.broken_files.first()) {
                return Err(error.1.clone());
            }
            let names: BTreeSet<_> = tools().map(|(tool, _)| tool).collect();
            let hint = match closest(name, names.iter().copied().take(1000)) {
                Some(guess) => format!("Did you mean {guess}?"),
                None if names.is_empty() => "This project has none. Leave `check` out.".into(),
                None => format!("They are: {}.", Vec::from_iter(names).join(", ")),
            };
            let message =
                format!("`{}` is not one of this project's task tools", shorten(name, 100));
            return Err(INVALID_CHECK.error(message).hint(hint));
        };
        let plan = rehearse(app, found, given).map_err(|error| match error.code() {
            MISSING_ARGUMENT => error.hint("Give that in the criterion's `checkArguments`."),
            _ => error,
        })?;
        Ok(Binding {
            tool: tool.into(),
            label: found.1.title.clone(),
            arguments: plain_arguments(app, found, &plan)?,
            definition: recipe(&plan, plan.steps.len() - 1),
        })
    }
}

impl App {
    /// Why a doneCheck that can run could still never hold, and so would keep the gate shut.
    pub fn fault_as_done_check(
        &self,
        catalog: &Catalog,
        definition: &Arc<Definition>,
    ) -> Option<Error> {
        if !definition.mcp.done_check {
            return None;
        }
        let why = match rehearse(self, (catalog, definition), &Object::new()).err()?.code() {
            INVALID_CHECK => "it runs in the background, and only a run that ends can pass",
            MISSING_ARGUMENT => "it needs an argument that has no default",
            _ => return None,
        };
        let error = INVALID_CHECK
            .error(format!("no task can be finished while this is a doneCheck: {why}"));
        Some(error.hint("Change that, or take `doneCheck` out."))
    }
}

/// The plan of a check, for judging and never for running: it has a stand-in for each password.
pub fn rehearse(app: &App, (catalog, definition): Located, given: &Object) -> Result<Plan> {
    if definition.is_background {
        return Err(INVALID_CHECK
            .error(format!(
                "'{}' runs in the background, and only a run that ends can pass",
                definition.title
            ))
            .hint("Name a task that ends."));
    }
    let (mut planner, mut given) = (app.planner(catalog), given.clone());
    for argument in planner.signature(definition)?.arguments {
        if argument.is_password && argument.is_required {
            given.entry(argument.name).or_insert("password".into());
        }
    }
    planner.plan(definition, &given)
}

pub fn as_given(arguments: &Arguments) -> Object {
    arguments.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect()
}

/// Those of the plan's arguments that this task takes, spelled the same from either front.
pub fn plain_arguments(
    app: &App,
    (catalog, definition): Located,
    plan: &Plan,
) -> Result<Arguments> {
    let mut arguments = plan.arguments.clone();
    if !arguments.is_empty() {
        let own = app.planner(catalog).signature(definition)?.arguments;
        arguments.retain(|name, _| own.iter().any(|one| one.name == *name && !one.is_password));
    }
    if let Some(file) = arguments.get_mut("file")
        && let Ok(inside) = plan.workspace.join(&file).clean().strip_prefix(&plan.workspace)
        && inside != Path::new("")
    {
        *file = inside.to_string_lossy().into_owned();
    }
    Ok(arguments)
}

/// What the step `top` of `plan` is a run of. Inputs from the environment count as arguments.
pub fn subject(plan: &Plan, top: usize, mut arguments: Arguments) -> Subject {
    let presets: BTreeSet<_> = below(plan, top).flat_map(|step| &step.presets).collect();
    if !presets.is_empty() {
        arguments.insert("$presets".into(), digest(&json!(presets)).0);
    }
    Subject::new(&plan.workspace, identity(&plan.steps[top].definition), arguments)
}

pub fn identity(definition: &Definition) -> String {
    format!("{}\n{}", definition.title, definition.tool_name().unwrap_or_default())
}

/// Of all that the author wrote that decides what the step `top` runs. The same in any worktree.
pub fn recipe(plan: &Plan, top: usize) -> Digest {
    let written = |step: &Step| {
        let definition = &step.definition;
        let command = definition.command().ok().flatten().map(|command| {
            let (options, args) = (&command.options, command.args.iter().map(|arg| &arg.text));
            let shell = (&options.shell_executable, &options.shell_args);
            json!([command.program.text, Vec::from_iter(args), options.cwd, options.env, shell])
        });
        let text = json!([command, definition.mcp.values, definition.is_background]).to_string();
        let inputs = definition
            .scope
            .inputs
            .iter()
            .filter(|(id, _)| text.contains(&format!("input:{id}}}")));
        let defaults: BTreeSet<_> = inputs
            .filter_map(|(id, input)| {
                Some((id, &input.as_ref().ok().filter(|i| !i.is_password)?.default))
            })
            .collect();
        json!([text, defaults]).to_string()
    };
    digest(&json!(below(plan, top).map(written).collect::<BTreeSet<_>>()))
}

/// The step `top` and all that it depends on, in the plan's order.
pub fn below(plan: &Plan, top: usize) -> impl Iterator<Item = &Step> {
    let mut needed = BTreeSet::from([top]);
    for index in (0..=top).rev() {
        if needed.contains(&index) {
            needed.extend(&plan.steps[index].depends_on);
        }
    }
    needed.into_iter().map(|index| &plan.steps[index])
}

fn digest(value: &Value) -> Digest {
    xxh3_128(value.to_string().as_bytes()).into()
}
