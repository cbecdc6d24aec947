//! The prompts that lead an agent through a session: plan, review on the way, review at the end.

use rmcp::model::{JsonObject, Prompt, PromptArgument};
use serde_json::Value;

use crate::app::App;
use crate::app::guard::Scrutiny;
use crate::error::Result;
use crate::text::{fit, within};

/// Of what is added to a prompt's own text.
const MAX_CONTEXT_BYTES: usize = 14_000;

struct Template {
    name: &'static str,
    description: &'static str,
    /// Its one optional argument, and what that is.
    argument: (&'static str, &'static str),
    text: &'static str,
    /// What follows the text.
    context: fn(&App, Option<&str>) -> Result<String>,
}

const SESSION: (&str, &str) = ("sessionId", "The session to review");

const TEMPLATES: [Template; 3] = [
    Template {
        name: "taskguard_plan_task",
        description: "Turn a request into a goal, its limits and what done means",
        argument: ("request", "What is to be done"),
        text: "\
Agree on what done means before you change anything.

1. Call taskguard_define_goal. Put the request in `goal`, in the user's own terms, and what must be \
left alone in `nonGoals`. Give `paths` if you know which files are in scope, and `task` if this is a \
tracked task.
2. Make each of `doneCriteria` something that another person could confirm. Where a task tool decides \
one, name that tool as its `check`.
3. Call taskguard_add_checkpoint with the steps, each small enough to have a visible result.
4. As you work, update each checkpoint, and call taskguard_check_scope_drift before anything adjacent \
or broad.
5. Call taskguard_verify_done before you say that you are done.",
        context: plan_context,
    },
    Template {
        name: "taskguard_checkpoint_review",
        description: "Compare the work so far with the goal, and record progress",
        argument: SESSION,
        text: "\
Stop and compare your work with its goal.

1. Call taskguard_update_checkpoint for each step that has moved, with what you saw as evidence.
2. Call taskguard_check_scope_drift with your next action. It looks at the files that really changed. \
Undo what is out of scope, or ask the user.
3. Record what is in your way with taskguard_add_blocker, and each choice that a reviewer would ask \
about with taskguard_record_decision.
4. Say in two or three sentences what is finished and what comes next.",
        context: session_context,
    },
    Template {
        name: "taskguard_done_review",
        description: "Prove that the work is done, or say what remains",
        argument: SESSION,
        text: "\
Find out whether the work is done before you say so.

1. Finish your edits first: any later edit makes a check's run stale.
2. Call taskguard_verify_done, and make the call in `next` for each item that remains. Run a check by \
calling its tool. For any other criterion record only what you saw yourself.
3. Waive a criterion only if the user agreed, and say why in `note`.
4. When it is ready, call task_done if it is a tracked task, and give the user the done report, \
taskguard://sessions/{sessionId}/done-report, with every warning. If it cannot be made ready, tell the \
user what remains, and don't call it done.",
        context: session_context,
    },
];

pub fn prompts() -> Result<Vec<Prompt>> {
    let prompt = |Template { name, description, argument, .. }: &Template| {
        let argument = PromptArgument::new(argument.0).with_description(argument.1);
        Prompt::new(*name, Some(*description), Some(vec![argument.with_required(false)]))
    };
    Ok(TEMPLATES.iter().map(prompt).collect())
}

/// The text of the prompt `name`, if it is one of [`prompts`].
pub fn prompt(app: &App, name: &str, arguments: &JsonObject) -> Result<Option<String>> {
    let Some(template) = TEMPLATES.iter().find(|template| template.name == name) else {
        return Ok(None);
    };
    let given = arguments.get(template.argument.0).and_then(Value::as_str).map(str::trim);
    let context = (template.context)(app, given.filter(|text| !text.is_empty()))?;
    Ok(Some(format!("{}\n\n{}", template.text, fit(&context, MAX_CONTEXT_BYTES))))
}

fn plan_context(app: &App, request: Option<&str>) -> Result<String> {
    let catalog = app.catalog().ok();
    let tools = catalog.iter().flat_map(|catalog| catalog.tools(false));
    let checks = within(tools.filter(|(_, task)| !task.is_background).map(|(name, _)| name), 1000);
    let checks = (!checks.is_empty())
        .then(|| format!("This project's task tools: {}.\n\n", checks.join(", ")));
    let request = request.unwrap_or("what the user last asked for.");
    Ok(format!("{}The request: {request}", checks.unwrap_or_default()))
}

fn session_context(app: &App, id: Option<&str>) -> Result<String> {
    Ok(match id {
        Some(id) => format!(
            "The session is {id}.\n\n{}",
            app.case(id, Scrutiny::Now { strict: true })?.summary()
        ),
        None => "taskguard_get_status() lists the sessions. Use the one for this work.".into(),
    })
}
