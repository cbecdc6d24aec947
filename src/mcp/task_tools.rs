//! The project's tasks as tools.

use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::model::{CallToolResult, JsonObject, Tool, ToolAnnotations};
use rmcp::service::RequestContext;
use serde_json::{Value, json};

use super::builtin::Toolset;
use super::{ServerOptions, run_tools};
use crate::app::App;
use crate::error::Result;
use crate::os::Attachment;
use crate::plan::{Argument, Signature};
use crate::run::{Patience, Started};
use crate::tasks_json::{Catalog, Definition};
use crate::text::shorten;

/// Claude Code cuts a description at 2 KB, and the command at its end must survive that.
const MAX_DESCRIPTION_BYTES: usize = 1400;

/// A task that cannot run is left out. One whose file is broken for now stays.
pub fn describe(app: &App, catalog: &Catalog, all: bool) -> Vec<Tool> {
    let mut planner = app.planner(catalog);
    catalog
        .tools(all)
        .filter_map(|(name, definition)| {
            Some(tool(name, definition, &planner.signature(definition).ok()?))
        })
        .collect()
}

fn tool(name: &str, definition: &Definition, signature: &Signature) -> Tool {
    let options = &definition.mcp;
    let purpose = [&options.description, &definition.detail]
        .into_iter()
        .flatten()
        .find(|text| !text.trim().is_empty());
    let purpose = shorten(purpose.unwrap_or(&definition.title), MAX_DESCRIPTION_BYTES);
    let manner = if definition.is_background { "Runs in the background" } else { "Runs" };

    let properties =
        signature.arguments.iter().map(|argument| (argument.name.clone(), property(argument)));
    let mut schema = JsonObject::from_iter([
        ("type".into(), "object".into()),
        ("properties".into(), Value::Object(properties.collect())),
    ]);
    let required: Vec<_> = signature
        .arguments
        .iter()
        .filter(|argument| argument.is_required)
        .map(|argument| &argument.name)
        .collect();
    if !required.is_empty() {
        schema.insert("required".into(), json!(required));
    }
    let description = format!("{purpose}\n{manner}: {}", signature.commands);
    let mut tool = Tool::new(name.to_owned(), description, Arc::new(schema))
        .with_title(shorten(&definition.title, 500));
    tool.annotations = (options.read_only.is_some() || options.destructive.is_some()).then(|| {
        ToolAnnotations::from_raw(None, options.read_only, options.destructive, None, None)
    });
    tool
}

/// Several clients drop `default` and `pattern` from a schema, so those are said in words.
fn property(argument: &Argument) -> Value {
    let labelled = argument.choices.iter().filter_map(|(value, label)| {
        Some(format!("{value:?} is {}.", label.as_ref().filter(|l| *l != value)?))
    });
    let default = argument
        .default
        .as_ref()
        .filter(|_| !argument.is_password)
        .map(|default| format!("Default: {default:?}."));
    let pattern = argument.rule.pattern.as_ref().map(|pattern| format!("Must match {pattern}"));
    let split = argument.rule.split.then(|| "Split into words as by a shell.".to_owned());
    let notes: Vec<_> = labelled.chain(default).chain(split).chain(pattern).collect();
    let description = match (argument.description.as_deref(), &notes[..]) {
        (Some(own), [_, ..]) => format!("{own} ({})", notes.join(" ")),
        (own, _) => own.map_or_else(|| notes.join(" "), str::to_owned),
    };

    let mut property = json!({"type": if argument.is_number() { "integer" } else { "string" }});
    if !description.is_empty() {
        property["description"] = shorten(&description, MAX_DESCRIPTION_BYTES).into();
    }
    if !argument.choices.is_empty() {
        let values: indexmap::IndexSet<_> =
            argument.choices.iter().map(|(value, _)| value.as_str()).collect();
        property["enum"] = values.into_iter().collect();
    }
    property
}

/// `None` if no task is the tool `name`.
pub async fn call(
    app: &Arc<App>,
    name: &str,
    arguments: &JsonObject,
    options: &ServerOptions,
    context: &RequestContext<RoleServer>,
) -> Result<Option<CallToolResult>> {
    let Some((catalog, definition)) = app.find_tool(name, options.all_tasks)? else {
        return Ok(None);
    };
    let plan = app.planner(&catalog).plan(&definition, arguments)?;
    let Started { run, is_reused } =
        app.start_run(plan, Some(name), Attachment::default(), None)?;
    let patience = if is_reused { Patience::Idle } else { Patience::FirstReady };
    // Without `run_status`, nobody could come back for the result.
    let limit = if options.offers(Toolset::Run) || run.is_background() {
        options.wait
    } else {
        std::time::Duration::MAX
    };
    run_tools::attend(&run, patience, limit, context).await;
    if context.ct.is_cancelled() && !is_reused {
        run.stop().await;
    }
    Ok(Some(run_tools::result(&run)))
}
