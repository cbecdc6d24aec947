//! Whether work is ready: what remains, with the call to make next, and what is worth a warning.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::fingerprint::Files;
use super::proof::{Arguments, Proof};
use super::session::{BlockerStatus, CheckpointStatus, Criterion, CriterionStatus, Session};
use crate::text::{fit, shorten, within};

/// Of a user's text where it only has to be recognized.
const QUOTED_BYTES: usize = 200;
/// What a bounded verdict spends on one text, and on each of its lists.
const TEXT_BYTES: usize = 1500;
const REMAINING_BYTES: usize = 9000;
const WARNINGS_BYTES: usize = 5000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    NotRun,
    Failed,
    Stale,
    // The check cannot be run or judged.
    Unavailable,
    // It was a doneCheck of the task, and is not now.
    Removed,
    // The checkout is on another task's branch.
    OtherBranch,
    Pending,
    NotMet,
    NoEvidence,
    OpenBlocker,
    Archived,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shortfall {
    pub reason: Reason,
    pub message: String,
    pub next: String,
    #[serde(flatten)]
    pub files: Files,
}

impl Shortfall {
    pub fn new(reason: Reason, message: impl Into<String>, next: impl Into<String>) -> Self {
        Self { reason, message: message.into(), next: next.into(), files: Files::default() }
    }
}

/// How one check stands.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Standing {
    pub check: String,
    pub label: String,
    pub arguments: Arguments,
    /// `None` if it holds.
    pub shortfall: Option<Shortfall>,
    pub run: Option<Proof>,
    /// It runs something else than when the goal was set or the task started.
    pub is_redefined: bool,
}

/// What the runs and the files say about a session.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Findings {
    /// By the criterion's id.
    pub checks: BTreeMap<String, Standing>,
    pub done_checks: Vec<Standing>,
    /// Since the goal was defined, if that is known.
    pub files: Option<Files>,
    pub beyond_paths: Option<String>,
}

impl Findings {
    /// As it really is: a check decides, unless someone waived it or says that it isn't met.
    pub fn status_of(&self, criterion: &Criterion) -> CriterionStatus {
        if criterion.check.is_none()
            || matches!(criterion.status, CriterionStatus::Waived | CriterionStatus::NotMet)
        {
            return criterion.status;
        }
        match self.checks.get(&criterion.id).map(|check| check.shortfall.as_ref().map(|s| s.reason))
        {
            Some(None) => CriterionStatus::Met,
            Some(Some(Reason::Failed)) => CriterionStatus::NotMet,
            _ => CriterionStatus::Pending,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Remaining {
    /// Of a criterion, a blocker, a session or a task; or a doneCheck's name.
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    #[serde(flatten)]
    pub shortfall: Shortfall,
    /// What a run would have to be of: the task's label and its arguments.
    #[serde(skip)]
    pub wanted_run: Option<(String, Arguments)>,
}

impl Remaining {
    pub fn new(id: &str, description: Option<&str>, shortfall: Shortfall) -> Self {
        let description = description.map(|text| shorten(text, QUOTED_BYTES).into());
        Self { id: id.into(), description, check: None, shortfall, wanted_run: None }
    }

    fn bounded(&self) -> Self {
        let Shortfall { reason, message, next, files } = &self.shortfall;
        let changed_files = within(files.changed_files.iter().cloned(), TEXT_BYTES);
        let files =
            Files { more_changed_files: files.count() - changed_files.len(), changed_files };
        let (message, next) = (fit(message, TEXT_BYTES), fit(next, TEXT_BYTES));
        let name = |text: &String| fit(text, QUOTED_BYTES);
        let shortfall = Shortfall { reason: *reason, message, next, files };
        Self { id: name(&self.id), check: self.check.as_ref().map(name), shortfall, ..self.clone() }
    }

    fn of_check(id: &str, description: Option<&str>, standing: &Standing) -> Option<Self> {
        Some(Self {
            check: Some(standing.check.clone()),
            wanted_run: Some((standing.label.clone(), standing.arguments.clone())),
            ..Self::new(id, description, standing.shortfall.clone()?)
        })
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    pub ready: bool,
    pub remaining: Vec<Remaining>,
    pub warnings: Vec<String>,
}

impl Default for Verdict {
    fn default() -> Self {
        Self { ready: true, remaining: Vec::new(), warnings: Vec::new() }
    }
}

impl Verdict {
    pub fn lacks(&mut self, remaining: Remaining) {
        self.ready = false;
        self.remaining.push(remaining);
    }

    fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// For a model: whole items as far as they fit, with a count of the others.
    pub fn bounded(&self) -> Map<String, Value> {
        let remaining = within(self.remaining.iter().map(Remaining::bounded), REMAINING_BYTES);
        let warnings =
            within(self.warnings.iter().map(|text| fit(text, TEXT_BYTES)), WARNINGS_BYTES);
        let omitted = [
            ("omitted", self.remaining.len() - remaining.len()),
            ("warningsOmitted", self.warnings.len() - warnings.len()),
        ];
        let omitted = omitted
            .into_iter()
            .filter(|(_, count)| *count > 0)
            .map(|(name, count)| (name, count.into()));
        let shown = [
            ("ready", self.ready.into()),
            ("remaining", json!(remaining)),
            ("warnings", warnings.into()),
        ];
        shown.into_iter().chain(omitted).map(|(name, value)| (name.into(), value)).collect()
    }

    /// All but its doneChecks. When `strict`, a criterion that was met by hand needs evidence.
    pub fn add_session(&mut self, session: &Session, findings: &Findings, strict: bool) {
        let id = &session.id;
        if session.archived.is_some() {
            let next = "Call taskguard_define_goal for new work.";
            let shortfall = Shortfall::new(Reason::Archived, format!("{id} is archived"), next);
            return self.lacks(Remaining::new(id, Some(&session.contract.title), shortfall));
        }
        for criterion in &session.criteria {
            let (what, standing) =
                (quoted(&criterion.description), findings.checks.get(&criterion.id));
            if criterion.status == CriterionStatus::Waived {
                let check =
                    criterion.check.as_ref().map(|check| format!(" (check {})", check.tool));
                self.warn(format!(
                    "{what}{} was waived{}",
                    check.unwrap_or_default(),
                    why(&criterion.note)
                ));
            }
            if let Some(Standing { check, .. }) = standing.filter(|standing| standing.is_redefined)
            {
                self.warn(format!("The definition of {check} changed since the goal was set"));
            }
            match unmet(id, criterion, standing, strict) {
                Some(remaining) if criterion.required => self.lacks(remaining),
                Some(remaining) => self.warn(format!("Optional: {}", remaining.shortfall.message)),
                None if unmet(id, criterion, standing, true).is_some() => {
                    self.warn(format!("{what} is met without evidence"))
                }
                None => {}
            }
        }
        for blocker in &session.blockers {
            let what = quoted(&blocker.description);
            if blocker.status == BlockerStatus::Waived {
                self.warn(format!("The blocker {what} was waived{}", why(&blocker.note)));
            } else if blocker.status == BlockerStatus::Open {
                let next = format!(
                    "Once it is out of the way, call taskguard_update_blocker(sessionId=\"{id}\", \
                     blockerId=\"{}\", status=\"resolved\").",
                    blocker.id
                );
                let shortfall = Shortfall::new(
                    Reason::OpenBlocker,
                    format!("The blocker {what} is open"),
                    next,
                );
                self.lacks(Remaining::new(&blocker.id, Some(&blocker.description), shortfall));
            }
        }
        for checkpoint in &session.checkpoints {
            if matches!(checkpoint.status, CheckpointStatus::Pending | CheckpointStatus::InProgress)
            {
                self.warn(format!("The checkpoint {} is unfinished", quoted(&checkpoint.label)));
            }
        }
        if session.criteria.is_empty() {
            self.warn(format!("{id} has no done criteria"));
        }
        if let Some(outside) = &findings.beyond_paths {
            self.warn(outside.clone());
        }
    }

    /// With `are_binding` false, as for work that is no tracked task, they are only warnings.
    pub fn add_done_checks(&mut self, checks: &[Standing], are_binding: bool) {
        for standing in checks {
            let name = &standing.check;
            if standing.is_redefined {
                self.warn(format!("The definition of {name} changed since the task was started"));
            }
            let Some(remaining) = Remaining::of_check(name, None, standing) else { continue };
            let Shortfall { message, next, .. } = &remaining.shortfall;
            // One call settles both it and a criterion with the same check.
            if self
                .remaining
                .iter()
                .any(|other| other.shortfall.next == *next && other.check == remaining.check)
            {
                continue;
            }
            match are_binding {
                true => self.lacks(remaining),
                false => {
                    self.warn(format!("No tracked task could be finished now: {message}. {next}"))
                }
            }
        }
    }
}

fn unmet(
    session: &str,
    criterion: &Criterion,
    check: Option<&Standing>,
    strict: bool,
) -> Option<Remaining> {
    let Criterion { id, description, .. } = criterion;
    let what = quoted(description);
    let set = |status: &str| {
        format!(
            "taskguard_update_criterion(sessionId=\"{session}\", criterionId=\"{id}\", status=\"{status}\")"
        )
    };
    let prove = format!(
        "taskguard_add_evidence(sessionId=\"{session}\", kind, summary, doneCriterionIds=[\"{id}\"])"
    );
    let meet = || match (&criterion.check, criterion.evidence.is_empty() && strict) {
        (Some(_), _) => format!("Call {} to let its check decide.", set("pending")),
        (None, true) => format!("Once it is true, call {prove}, then {}.", set("met")),
        (None, false) => format!("Once it is true, call {}.", set("met")),
    };
    let shortfall = match (criterion.status, &criterion.check, check) {
        (CriterionStatus::Waived, ..) => return None,
        (CriterionStatus::NotMet, ..) => {
            Shortfall::new(Reason::NotMet, format!("{what} is marked not met"), meet())
        }
        (_, Some(_), Some(standing)) => {
            return Remaining::of_check(id, Some(description), standing);
        }
        (CriterionStatus::Met, None, _) if !strict || !criterion.evidence.is_empty() => {
            return None;
        }
        (CriterionStatus::Met, None, _) => Shortfall::new(
            Reason::NoEvidence,
            format!("{what} is met without evidence"),
            format!("Call {prove}."),
        ),
        _ => Shortfall::new(Reason::Pending, format!("{what} is pending"), meet()),
    };
    Some(Remaining::new(id, Some(description), shortfall))
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", shorten(text, QUOTED_BYTES))
}

fn why(note: &Option<String>) -> String {
    note.as_ref().map(|note| format!(": {}", shorten(note, 500))).unwrap_or_default()
}
