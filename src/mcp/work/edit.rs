//! The `edit` toolset, as a table.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::args::*;
use super::tracker::mover;
use super::{fact, tasks};
use crate::app::App;
use crate::error::Result;
use crate::mcp::builtin::{Builtin, Effect, Toolset};
use crate::tracker::State;

/// None of these loses anything: the history keeps what was there.
fn tool<A: DeserializeOwned + JsonSchema + 'static>(
    name: &'static str,
    description: &'static str,
    call: fn(&App, A) -> Result<Value>,
) -> Builtin {
    Builtin::new(name, Toolset::Edit, Effect::Writes, description, call)
}

#[rustfmt::skip]
pub fn tools() -> Vec<Builtin> {
    vec![
        mover("task_reopen", Toolset::Edit, State::Open, "Move a task back to open."),
        tool("task_label", "Add a label to tasks.",
            |app, a: Label| tasks(app.relabel(&a.refs, &[a.label], &[], &a.session_id))),
        tool("task_unlabel", "Remove a label from tasks.",
            |app, a: Label| tasks(app.relabel(&a.refs, &[], &[a.label], &a.session_id))),
        tool("task_link", "Link two tasks. It reads: source, relation, target.",
            |app, a: Link| tasks(app.link([&a.source_ref, &a.target_ref], &a.relation, true, &a.session_id))),
        tool("task_unlink", "Remove a link between two tasks.",
            |app, a: Link| tasks(app.link([&a.source_ref, &a.target_ref], &a.relation, false, &a.session_id))),
        tool("task_assign", "Suggest which actor should take these tasks. It is no claim.",
            |app, a: Assign| tasks(app.assign(&a.refs, Some(a.target), &a.session_id))),
        tool("task_unassign", "Remove the assignment of tasks.",
            |app, a: Many| tasks(app.assign(&a.refs, None, &a.session_id))),
        tool("fact_revise", "Correct a fact's text, which makes it unverified.",
            |app, a: FactRevise| fact(app.revise_fact(&a.r#ref, a.new_claim, &a.session_id))),
        tool("fact_retract", "Withdraw a fact that is false.",
            |app, a: FactRetract| fact(app.retract_fact(&a.r#ref, a.reason, &a.session_id))),
        tool("fact_unverify", "Mark a fact as in doubt.",
            |app, a: FactUnverify| fact(app.unverify_fact(&a.r#ref, a.note, &a.session_id))),
    ]
}
