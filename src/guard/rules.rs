//! What may happen to a session. Each rule checks a caller's arguments, logs the change and gives
//! the ids that it made.

use serde_json::{Value, json};

use super::globs::Globs;
use super::input::*;
use super::limits::*;
use super::session::*;
use super::*;
use crate::error::{Code, Front, INVALID_ARGUMENT, Result, TOO_LARGE};
use crate::store::{Db, Event, Tx, Uid};
use crate::text::{json_len, shorten};
use crate::tracker::{self, TASK_TERMINAL, Task};

/// The kind of the remark that a reset leaves in a task's history.
const RESET: &str = "session_reset";

/// The item `id`, which must be this session's.
fn own<'a, T>(
    session: &Session,
    (items, id_of): (&'a [T], fn(&T) -> &String),
    id: &str,
    unknown: Code,
) -> Result<&'a T> {
    items.iter().find(|item| id_of(item) == id).ok_or_else(|| {
        let noun = unknown.name.trim_end_matches("_not_found");
        unknown
            .error(format!("{} has no {noun} `{}`", session.id, shorten(id, 100)))
            .hint(format!("taskguard_get_status(sessionId=\"{}\") lists its ids.", session.id))
    })
}

fn signed(db: &Db) -> Signed {
    Signed { by: db.caller.actor.clone(), at: db.now }
}

/// A goal that has been checked, and is not stored yet.
pub struct Goal {
    contract: Contract,
    criteria: Vec<Criterion>,
}

impl Goal {
    /// `bind` finds the task that a criterion names as its check.
    pub fn new(
        given: &DefineGoal,
        bind: impl Fn(&str, &serde_json::Map<String, Value>) -> Result<Binding>,
    ) -> Result<Self> {
        let contract = Contract {
            title: required("title", &given.title, LINE)?,
            goal: required("goal", &given.goal, TEXT)?,
            non_goals: lines("nonGoals", &given.non_goals)?,
            paths: lines("paths", &given.paths)?,
        };
        at_most("doneCriteria", given.done_criteria.len())?;
        if json_len(&contract) > MAX_CHANGE_BYTES {
            return Err(TOO_LARGE.error(format!("A goal takes at most {MAX_CHANGE_BYTES} bytes")));
        }
        Globs::new(contract.paths.iter().map(String::as_str)).map_err(|e| e.at("`paths`"))?;
        let criterion = |new: &NewCriterion| {
            let arguments = new.check_arguments.clone().unwrap_or_default();
            let check = optional("check", new.check.as_ref(), LINE)?;
            if check.is_none() && !arguments.is_empty() {
                return Err(INVALID_CHECK.error("`checkArguments` needs a `check`"));
            }
            Ok(Criterion {
                id: new_id("criterion"),
                description: required("description", &new.description, LINE)?,
                required: new.required.unwrap_or(true),
                status: CriterionStatus::Pending,
                check: check.map(|name| bind(name.trim(), &arguments)).transpose()?,
                note: None,
                evidence: Vec::new(),
            })
        };
        let criteria = given.done_criteria.iter().enumerate().map(|(index, new)| {
            criterion(new).map_err(|error| error.at(format_args!("doneCriteria[{index}]")))
        });
        Ok(Self { contract, criteria: criteria.collect::<Result<_>>()? })
    }

    pub fn define(&self, tx: &Tx, task: Option<&Task>) -> Result<(Session, Value)> {
        if let Some(task) = task.filter(|task| task.state.is_finished()) {
            return Err(TASK_TERMINAL
                .error(format!("{} is {}, so a goal would gate nothing", task.name(tx), task.state))
                .hint("Reopen it first, or leave `task` out."));
        }
        if task.is_none()
            && let Some(held) = rows::task_in_hand(tx)?
        {
            let name = Task::at(tx, held)?.name(tx);
            tx.warn(format!(
                "This session does not gate {name}, which you hold. If it should, call \
                 taskguard_reset_session and define the goal again with task=\"{name}\""
            ));
        }
        let id = new_id("session");
        let (contract, criteria) = (self.contract.clone(), self.criteria.clone());
        let defined =
            Change::Defined { id: id.clone(), contract, task: task.map(|t| t.uid), criteria };
        tx.emit(&SESSIONS, Uid::random(), small(&[defined])?)?;
        let made = |criterion: &Criterion| {
            let Criterion { id, description, required, status, .. } = criterion;
            let description = shorten(description, 200);
            let mut made = json!({"id": id, "description": description, "required": required, "status": status});
            if let Some(check) = &criterion.check {
                made["check"] = check.tool.as_str().into();
            }
            made
        };
        let criteria = echo(self.criteria.iter().map(made).collect());
        Ok((Session::named(tx, &id)?, json!({"sessionId": id, "doneCriteria": criteria})))
    }
}

/// The session `id`, if it can still be changed.
pub fn open(db: &Db, id: &str) -> Result<Session> {
    let session = Session::named(db, id)?;
    if session.archived.is_some() {
        return Err(SESSION_ARCHIVED
            .error(format!("{id} is archived, and can only be read"))
            .hint("Call taskguard_define_goal for new work."));
    }
    Ok(session)
}

pub fn add_checkpoints(tx: &Tx, session: &Session, given: &AddCheckpoints) -> Result<Value> {
    if given.checkpoints.is_empty() {
        return Err(INVALID_ARGUMENT.error("`checkpoints` must hold at least one {label}"));
    }
    at_most("checkpoints", session.checkpoints.len() + given.checkpoints.len())?;
    let (mut changes, mut made) = (Vec::new(), Vec::new());
    for new in &given.checkpoints {
        let (id, status) = (new_id("checkpoint"), CheckpointStatus::Pending);
        let label = required("label", &new.label, LINE)?;
        made.push(json!({"id": id, "label": shorten(&label, 200), "status": status}));
        changes.push(Change::CheckpointAdded(Checkpoint {
            id,
            label,
            status,
            evidence_ids: vec![],
        }));
    }
    session.change(tx, small(&changes)?)?;
    Ok(json!({"checkpoints": echo(made)}))
}

pub fn update_checkpoint(tx: &Tx, session: &Session, given: &UpdateCheckpoint) -> Result<Value> {
    let (id, status) = (given.checkpoint_id.clone(), given.status);
    own(session, (&session.checkpoints, |c| &c.id), &id, CHECKPOINT_NOT_FOUND)?;
    let mut result = json!({"checkpointId": id, "status": status});
    if let Some(NewEvidence { kind, summary, command }) = &given.evidence {
        let evidence = claim(tx, session, [kind, summary], command, std::slice::from_ref(&id))?;
        result["evidenceId"] = evidence.into();
    }
    session.change(tx, &[Change::CheckpointSet { id, status }])?;
    Ok(result)
}

pub fn add_evidence(tx: &Tx, session: &Session, given: &AddEvidence) -> Result<Value> {
    let AddEvidence { kind, summary, command, done_criterion_ids: criteria, .. } = given;
    at_most("doneCriterionIds", criteria.len())?;
    for id in criteria {
        let criterion = own(session, (&session.criteria, |c| &c.id), id, CRITERION_NOT_FOUND)?;
        if let Some(Binding { tool, .. }) = &criterion.check {
            tx.warn(format!("A claim cannot meet {id}. Only a passing run of {tool} does"));
        }
    }
    let id = claim(tx, session, [kind, summary], command, criteria)?;
    Ok(json!({"evidenceId": id, "source": "claimed", "doneCriterionIds": criteria}))
}

/// Adds evidence, linked to `targets`, and gives its id.
fn claim(
    tx: &Tx,
    session: &Session,
    [kind, summary]: [&String; 2],
    command: &Option<String>,
    targets: &[String],
) -> Result<String> {
    at_most("evidence", session.evidence.len() + 1)?;
    let id = new_id("evidence");
    let added = Change::EvidenceAdded(Evidence {
        id: id.clone(),
        kind: required("kind", kind, WORD)?,
        summary: required("summary", summary, TEXT)?,
        command: optional("command", command.as_ref(), LINE)?,
        signed: signed(tx),
    });
    let links = targets.iter().map(|to| Change::Linked { evidence: id.clone(), to: to.clone() });
    session.change(tx, &[added].into_iter().chain(links).collect::<Vec<_>>())?;
    Ok(id)
}

pub fn update_criterion(tx: &Tx, session: &Session, given: &UpdateCriterion) -> Result<Value> {
    let (id, status) = (&given.criterion_id, given.status);
    let criterion = own(session, (&session.criteria, |c| &c.id), id, CRITERION_NOT_FOUND)?;
    let note = optional("note", given.note.as_ref(), TEXT)?;
    match (&criterion.check, status, &note) {
        (Some(check), CriterionStatus::Met, _) => {
            return Err(PROOF_REQUIRED
                .error(format!(
                    "{id} cannot be marked met: only a passing run of {} meets it",
                    check.tool
                ))
                .hint(format!(
                    "{}, then taskguard_verify_done.",
                    check.call().phrase(Front::Mcp)
                )));
        }
        (Some(check), CriterionStatus::Waived, None) => {
            return Err(NOTE_REQUIRED
                .error(format!("Waiving the check {} needs a `note` that says why", check.tool))
                .hint("The done report will show the note to the user."));
        }
        _ => {}
    }
    at_most("evidenceIds", given.evidence_ids.len())?;
    let mut changes = vec![Change::CriterionSet { id: id.clone(), status, note }];
    for evidence in &given.evidence_ids {
        own(session, (&session.evidence, |e| &e.id), evidence, EVIDENCE_NOT_FOUND)?;
        changes.push(Change::Linked { evidence: evidence.clone(), to: id.clone() });
    }
    session.change(tx, &changes)?;
    let linked: indexmap::IndexSet<_> =
        criterion.evidence.iter().chain(&given.evidence_ids).collect();
    Ok(json!({"criterionId": id, "status": status, "evidenceIds": Vec::from_iter(linked)}))
}

pub fn add_blocker(tx: &Tx, session: &Session, given: &AddBlocker) -> Result<Value> {
    at_most("blockers", session.blockers.len() + 1)?;
    let (id, status) = (new_id("blocker"), BlockerStatus::Open);
    let result = json!({"blockerId": id, "status": status});
    let description = required("description", &given.description, TEXT)?;
    session.change(tx, &[Change::BlockerAdded(Blocker { id, description, status, note: None })])?;
    Ok(result)
}

pub fn update_blocker(tx: &Tx, session: &Session, given: &UpdateBlocker) -> Result<Value> {
    let (id, status) = (&given.blocker_id, given.status);
    own(session, (&session.blockers, |b| &b.id), id, BLOCKER_NOT_FOUND)?;
    let note = optional("note", given.note.as_ref(), TEXT)?;
    session.change(tx, &[Change::BlockerSet { id: id.clone(), status, note }])?;
    Ok(json!({"blockerId": id, "status": status}))
}

pub fn record_decision(tx: &Tx, session: &Session, given: &RecordDecision) -> Result<Value> {
    at_most("decisions", session.decisions.len() + 1)?;
    let id = new_id("decision");
    let decided = Change::Decided(Decision {
        id: id.clone(),
        decision: required("decision", &given.decision, TEXT)?,
        rationale: optional("rationale", given.rationale.as_ref(), TEXT)?,
        alternatives: lines("alternatives", &given.alternatives)?,
        signed: signed(tx),
    });
    session.change(tx, small(&[decided])?)?;
    Ok(json!({"decisionId": id}))
}

/// Resetting a session that gates a task would open the gate, so that is for a person to do.
pub fn reset(tx: &Tx, given: &ResetSession, front: Front) -> Result<Value> {
    let session = Session::named(tx, &given.session_id)?;
    let (id, is_archived) = (&session.id, session.archived.is_some());
    let (change, done) = match given.mode {
        ResetMode::Archive => (Change::Archived, "archived"),
        ResetMode::Delete => (Change::Deleted, "deleted"),
    };
    let task =
        session.task.filter(|_| !is_archived).map_or(Ok(None), |uid| Task::with_uid(tx, uid))?;
    if let Some(mut task) = task {
        let name = task.name(tx);
        let is_gating = !task.state.is_finished();
        if is_gating && front == Front::Mcp {
            return Err(SESSION_GATES_TASK
                .error(format!("{id} gates {name}, which is not finished"))
                .hint(format!(
                    "Call taskguard_verify_done(sessionId=\"{id}\") and finish the work. If the goal \
                     no longer applies, ask the user to run `taskrig guard reset {id}`."
                ))
                .with("task_id", name));
        }
        // A cancelled task can be reopened, and its history must then show what is missing.
        if task.state != tracker::State::Done {
            let text = format!("{id} (\"{}\") was {done}", shorten(&session.contract.title, 200));
            task.change(tx, &[tracker::Change::Remark { kind: RESET.into(), text }])?;
        }
        if is_gating {
            tx.warn(format!("{name} is no longer gated by this session, and its history says so"));
        }
    }
    if !is_archived || given.mode == ResetMode::Delete {
        session.change(tx, &[change])?;
    }
    Ok(json!({"sessionId": id, "status": done}))
}

/// A warning for each session that would gate the task had it not been reset.
pub fn resets(db: &Db, task: &Task) -> Result<Vec<String>> {
    let warning = |event: &Event| match event.read() {
        Ok(tracker::Change::Remark { kind, text }) if kind == RESET => {
            Some(format!("{text} by {}, so its criteria were not judged", event.actor))
        }
        _ => None,
    };
    Ok(db.events_of(task.id)?.iter().filter_map(warning).collect())
}
