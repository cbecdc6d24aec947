//! The `tracker` toolset, as a table.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::args::*;
use super::{MORE_OF_FACT, MORE_OF_TASK, fact, one_task, shown, tasks};
use crate::app::App;
use crate::app::work::bounded::fit;
use crate::app::work::tasks::Update;
use crate::error::{MISSING_ARGUMENT, Result};
use crate::mcp::builtin::Effect::{Destroys, Reads, Writes};
use crate::mcp::builtin::{Builtin, Effect, Toolset};
use crate::store::Scope;
use crate::tracker::State;
use crate::tracker::query::{FactFilter, TaskFilter};

const MORE_TASKS: &str =
    "Pass the last id as `after` for more; task_show gives a task's whole text";
const MORE_FACTS: &str =
    "Pass the last id as `after` for more; fact_show gives a fact's whole text";

fn tool<A: DeserializeOwned + JsonSchema + 'static>(
    name: &'static str,
    effect: Effect,
    description: &'static str,
    call: fn(&App, A) -> Result<Value>,
) -> Builtin {
    Builtin::new(name, Toolset::Tracker, effect, description, call)
}

/// A tool that moves one task. It ignores `force`: only `task_claim` takes over a claim.
pub fn mover(
    name: &'static str,
    toolset: Toolset,
    to: State,
    description: &'static str,
) -> Builtin {
    let call = move |app: &App, a: One| {
        one_task(app.update_tasks(Update::moving(vec![a.r#ref], to, a.session_id)))
    };
    Builtin::new(name, toolset, Writes, description, call).also_accepts(&["force"])
}

#[rustfmt::skip]
pub fn tools() -> Vec<Builtin> {
    let moves = |name, to, description| mover(name, Toolset::Tracker, to, description);
    vec![
        tool("brief", Reads, "Call first: your tasks, what is ready, stale claims.",
            |app, a: Brief| Ok(fit(&app.brief(&a.scope)?, "task_list and task_show give the rest"))),
        tool("task_list", Reads, "List tasks, best first; unfinished ones by default. Page with after=last id.",
            |app, a: TaskList| {
                let filter = TaskFilter { ready: a.ready, ..a.wanted.checked()? };
                Ok(fit(&app.find_tasks(&filter, &bounded(a.paging))?, MORE_TASKS))
            }),
        tool("task_search", Reads, "Find tasks with all these words. Search before adding one.",
            |app, a: TaskSearch| {
                let (text, finished_too, in_comments) = (Some(a.text), a.include_all, a.include_comments);
                let filter = TaskFilter { text, finished_too, in_comments, ..TaskFilter::default() };
                Ok(fit(&app.find_tasks(&filter, &bounded(a.paging))?, MORE_TASKS))
            }),
        tool("task_show", Reads, "A task with links and history (since: e.g. 2d). part and offset page a field that was cut.",
            |app, a: TaskShow| shown(app.show_task(&a.r#ref, a.since.as_deref())?, a.part, MORE_OF_TASK)),
        tool("task_add", Writes, "File work for later or for others. A retry with the same key adds nothing.",
            |app, a: TaskAdd| {
                a.task.description.as_ref().ok_or_else(|| MISSING_ARGUMENT.error("The argument `description` is required"))?;
                one_task(app.add_tasks(vec![a.task], Scope::global_if(a.is_global), &a.session_id))
            }),
        tool("task_next", Writes, "Claim and start the best ready task.",
            |app, a: TaskNext| one_task(app.start_next(a.wanted, &a.scope, &a.session_id))).also_accepts(&["ready"]),
        tool("task_update", Writes, "Edit tasks. Lists and meta replace the old; parent \"\" clears it. cascade also cancels subtasks.",
            |app, update: Update| tasks(app.update_tasks(update))),
        tool("task_claim", Destroys, "Reserve a task without starting it. force takes another's claim.",
            |app, a: Claim| one_task(app.claim_tasks(&[a.r#ref], a.force, &a.session_id))),
        tool("task_unclaim", Destroys, "Hand a task back. force clears another's claim.",
            |app, a: Claim| one_task(app.unclaim_tasks(&[a.r#ref], a.force, &a.session_id))),
        tool("task_comment", Writes, "Note progress for whoever continues.",
            |app, a: Comment| one_task(app.comment(a.r#ref, a.text, &a.session_id))),
        moves("task_start", State::InProgress, "Claim and start a task, or resume yours."),
        moves("task_review", State::Review, "Hand finished work over for review."),
        tool("task_block", Writes, "Mark a task blocked, saying why.",
            |app, a: Block| {
                let update = Update::moving(vec![a.r#ref], State::Blocked, a.session_id);
                one_task(app.update_tasks(Update { comment: Some(a.comment), ..update }))
            }).also_accepts(&["force"]),
        moves("task_done", State::Done, "Finish a task. Refused until its checks pass."),
        moves("task_cancel", State::Cancelled, "Drop a task that is not needed."),
        tool("fact_search", Reads, "Find what is known, before working it out again.",
            |app, a: FactSearch| {
                let (text, retracted_too, in_proof) = (Some(a.text), a.include_retracted, a.include_proof);
                let filter = FactFilter { text, retracted_too, in_proof, verified_by: a.verified_by, ..FactFilter::default() };
                Ok(fit(&app.find_facts(&filter, &bounded(a.paging))?, MORE_FACTS))
            }),
        tool("fact_show", Reads, "A fact with its history.",
            |app, a: FactShow| shown(app.show_fact(&a.r#ref)?, a.part, MORE_OF_FACT)),
        tool("fact_add", Writes, "Record something learned. With proof it is verified.",
            |app, a: FactAdd| fact(app.add_fact(a.claim, a.proof, Scope::global_if(a.is_global), &a.session_id))),
        tool("fact_verify", Writes, "Confirm a fact you checked, saying how.",
            |app, a: FactVerify| fact(app.verify_fact(&a.r#ref, a.proof, &a.session_id))),
    ]
}

/// Listed only where tasks get worktrees.
pub fn worktree_remove() -> Builtin {
    let description = "Remove a task's worktree, only once the user has agreed. Its branch stays.";
    tool("worktree_remove", Destroys, description, |app, a: Named| {
        Ok(fit(&app.remove_worktree(&a.r#ref)?, ""))
    })
}
