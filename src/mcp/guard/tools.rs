//! The `guard` toolset, as a table.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::app::App;
use crate::app::guard::Scrutiny;
use crate::app::work::bounded::{fit, part};
use crate::error::{MISSING_ARGUMENT, Result};
use crate::guard::input::*;
use crate::guard::rules;
use crate::mcp::builtin::Effect::{Destroys, Reads, Writes};
use crate::mcp::builtin::{Builtin, Effect, Toolset};
use crate::text::{shorten, within};

const MORE: &str = "taskguard_get_status(sessionId, part, offset) gives any field in full";
const SESSIONS_LISTED: usize = 50;
const MAX_LIST_BYTES: usize = 14_000;

fn tool<A: DeserializeOwned + JsonSchema, R: Serialize>(
    name: &'static str,
    effect: Effect,
    description: &'static str,
    call: impl Fn(&App, A) -> Result<R> + Send + Sync + 'static,
) -> Builtin {
    let bounded = move |app: &App, arguments| Ok(fit(&call(app, arguments)?, MORE));
    Builtin::new(name, Toolset::Guard, effect, description, bounded)
}

#[rustfmt::skip]
pub fn tools(all_tasks: bool) -> Vec<Builtin> {
    vec![
        tool("taskguard_define_goal", Writes, "Open a session before you begin: the goal, what is out of scope, and what done means.",
            move |app, a: DefineGoal| app.define_goal(a, all_tasks)),
        tool("taskguard_add_checkpoint", Writes, "Add measurable steps to a session.",
            |app, a: AddCheckpoints| app.change_session(&a.session_id, |tx, s| rules::add_checkpoints(tx, s, &a))),
        tool("taskguard_update_checkpoint", Writes, "Set a step's status, with what you saw.",
            |app, a: UpdateCheckpoint| app.change_session(&a.session_id, |tx, s| rules::update_checkpoint(tx, s, &a))),
        tool("taskguard_check_scope_drift", Reads, "Before adjacent or broad work, ask whether it is in scope. Gives advice with reasons.",
            |app, a: CheckDrift| app.check_drift(&a)),
        tool("taskguard_add_evidence", Writes, "Record what you saw and link it to criteria. It is marked as claimed, and runs nothing. Keep keys and personal data out.",
            |app, a: AddEvidence| app.change_session(&a.session_id, |tx, s| rules::add_evidence(tx, s, &a))),
        tool("taskguard_update_criterion", Writes, "Set a criterion's status. One with a check can't be set to met: call its tool.",
            |app, a: UpdateCriterion| app.change_session(&a.session_id, |tx, s| rules::update_criterion(tx, s, &a))),
        tool("taskguard_add_blocker", Writes, "Record what keeps the work from being done.",
            |app, a: AddBlocker| app.change_session(&a.session_id, |tx, s| rules::add_blocker(tx, s, &a))),
        tool("taskguard_update_blocker", Writes, "Resolve or waive a blocker.",
            |app, a: UpdateBlocker| app.change_session(&a.session_id, |tx, s| rules::update_blocker(tx, s, &a))),
        tool("taskguard_record_decision", Writes, "Record a choice and why, for the done report.",
            |app, a: RecordDecision| app.change_session(&a.session_id, |tx, s| rules::record_decision(tx, s, &a))),
        tool("taskguard_verify_done", Reads, "Call before you say done, commit or hand over. Runs nothing. If not ready, follow each `next`.",
            verify_done),
        Builtin::new("taskguard_get_status", Toolset::Guard, Reads, "A session's whole ledger, or without sessionId the list of sessions.",
            get_status),
        tool("taskguard_reset_session", Destroys, "Archive (the default) or delete a session. Refused while it gates an unfinished task.",
            |app, a: ResetSession| app.reset_session(&a)),
    ]
}

fn verify_done(app: &App, given: VerifyDone) -> Result<Value> {
    let case =
        app.case(&given.session_id, Scrutiny::Now { strict: given.strict.unwrap_or(true) })?;
    let mut result = Value::Object(case.verdict.bounded());
    if case.verdict.ready {
        result["report"] = super::resources::report_uri(&given.session_id).into();
    }
    Ok(result)
}

fn get_status(app: &App, given: GetStatus) -> Result<Value> {
    let offset = given.offset.unwrap_or(0);
    match (given.session_id.filter(|id| !id.is_empty()), given.part.filter(|name| !name.is_empty()))
    {
        (None, None) => list(app, offset),
        (None, Some(_)) => Err(MISSING_ARGUMENT.error("`part` needs a `sessionId`")),
        (Some(id), None) => ledger(app, &id),
        (Some(id), Some(name)) => {
            part(&app.case(&id, Scrutiny::Now { strict: true })?.ledger(), &name, offset)
        }
    }
}

pub fn ledger(app: &App, id: &str) -> Result<Value> {
    Ok(fit(&app.case(id, Scrutiny::Now { strict: true })?.ledger(), MORE))
}

pub fn list(app: &App, offset: usize) -> Result<Value> {
    let (sessions, beyond) = app.sessions(offset, SESSIONS_LISTED)?;
    let after_offset = sessions.len() + beyond;
    let short = |mut session: Value| {
        session["title"] = shorten(session["title"].as_str().unwrap_or_default(), 200).into();
        session
    };
    let sessions = within(sessions.into_iter().map(short), MAX_LIST_BYTES);
    let mut result = json!({"sessions": sessions, "omitted": after_offset - sessions.len()});
    if after_offset > sessions.len() {
        result["next"] = format!("taskguard_get_status(offset={})", offset + sessions.len()).into();
    }
    Ok(result)
}
