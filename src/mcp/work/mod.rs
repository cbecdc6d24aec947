//! The `tracker` and `edit` toolsets, and the workflow prompts.

mod args;
mod edit;
mod tracker;

use rmcp::model::{JsonObject, Prompt, PromptArgument};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::builtin::Builtin;
use crate::app::App;
use crate::app::work::Noted;
use crate::app::work::bounded::fit;
use crate::app::work::prompts::PromptInfo;
use crate::app::work::tasks::Changed;
use crate::error::{MISSING_ARGUMENT, Result};
use crate::tracker::names::Ref;
use crate::tracker::view::{FactView, TaskView};

/// The tracker's lines in the server's `instructions`.
pub const INSTRUCTIONS: &str = "\
Tracked tasks outlive this conversation and are shared with other agents. Call brief first. \
Take work with task_next or task_start, note progress with task_comment, and end with task_done, \
task_review or task_block. Never work on a task that another actor has claimed. File what else you \
find with task_add, and what you have learned with fact_add. A ref is an id such as TASK-7.";

pub fn tools(app: &App) -> Vec<Builtin> {
    // The default name is a slot, which must be taken before another server can exit and free its own.
    app.work.actor();

    tracker::tools()
        .into_iter()
        .chain(app.work.has_worktrees.then(tracker::worktree_remove))
        .chain(edit::tools())
        .collect()
}

pub fn prompts(app: &App) -> Result<Vec<Prompt>> {
    let task = || {
        PromptArgument::new("task")
            .with_description("Its id, or words from its title")
            .with_required(false)
    };
    let prompt = |one: PromptInfo| {
        Prompt::new(one.name, Some(one.description), one.takes_task.then(|| vec![task()]))
    };
    Ok(app.work_prompts().into_iter().map(prompt).collect())
}

/// The text of the prompt `name`, if it is one of [`prompts`].
pub fn prompt(app: &App, name: &str, arguments: &JsonObject) -> Result<Option<String>> {
    let task = arguments.get("task").and_then(|task| Ref::deserialize(task).ok());
    app.work_prompt(name, task.as_ref().map(|task| task.0.as_str()))
}

const MORE_OF_TASK: &str = "task_show(ref, part, offset) gives any field in full";
const MORE_OF_FACT: &str = "fact_show(ref, part, offset) gives any field in full";

fn one_task(changed: Changed) -> Result<Value> {
    // Its warnings are the call's, which stand beside it.
    let alone =
        |mut tasks: Vec<_>| tasks.pop().map(|task| TaskView { warnings: Vec::new(), ..task });
    Ok(fit(&changed?.map(alone), MORE_OF_TASK))
}

fn tasks(changed: Changed) -> Result<Value> {
    Ok(fit(&changed?.map(|tasks| json!({"result": tasks})), MORE_OF_TASK))
}

fn fact(changed: Result<Noted<FactView>>) -> Result<Value> {
    Ok(fit(&changed?, MORE_OF_FACT))
}

/// The whole record, or with `part` one page of one field.
fn shown(record: Noted<impl Serialize>, part: args::Part, more: &str) -> Result<Value> {
    match part.part {
        Some(name) => crate::app::work::bounded::part(&record, &name, part.offset.unwrap_or(0)),
        None if part.offset.is_some_and(|offset| offset > 0) => {
            Err(MISSING_ARGUMENT
                .error("`offset` needs `part`, the name of the field to page through"))
        }
        None => Ok(fit(&record, more)),
    }
}
