//! A session, its changes, and what each does to it. No rule is checked here: after a merge any
//! change can meet any session.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fingerprint::Digest;
use super::proof::Arguments;
use super::verdict::Findings;
use crate::store::{Event, RecordId, Time, Uid};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Session {
    #[serde(skip)]
    pub record: RecordId,
    #[serde(skip)]
    pub uid: Uid,
    pub id: String,
    pub contract: Contract,
    /// The tracked task that it gates.
    pub task: Option<Uid>,
    pub criteria: Vec<Criterion>,
    pub checkpoints: Vec<Checkpoint>,
    pub evidence: Vec<Evidence>,
    pub blockers: Vec<Blocker>,
    pub decisions: Vec<Decision>,
    pub created: Signed,
    pub updated_at: Time,
    pub archived: Option<Signed>,
    /// What the gate found when it let the task through.
    pub accepted: Option<(Signed, Findings)>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Contract {
    pub title: String,
    pub goal: String,
    pub non_goals: Vec<String>,
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Signed {
    pub by: String,
    pub at: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Criterion {
    pub id: String,
    pub description: String,
    pub required: bool,
    /// As set by hand. With a check, it is never `Met`.
    pub status: CriterionStatus,
    pub check: Option<Binding>,
    pub note: Option<String>,
    pub evidence: Vec<String>,
}

/// The task that decides a criterion.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    pub tool: String,
    pub label: String,
    pub arguments: Arguments,
    /// Of what the task ran when it was bound.
    pub definition: Digest,
}

impl Binding {
    pub fn has_names_of(&self, other: &Self) -> bool {
        (&self.label, &self.tool) == (&other.label, &other.tool)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CriterionStatus {
    Pending,
    Met,
    NotMet,
    Waived,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Checkpoint {
    pub id: String,
    pub label: String,
    pub status: CheckpointStatus,
    pub evidence_ids: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckpointStatus {
    Pending,
    InProgress,
    Completed,
    Skipped,
}

/// What an agent says that it saw.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evidence {
    pub id: String,
    pub kind: String,
    pub summary: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(flatten)]
    pub signed: Signed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blocker {
    pub id: String,
    pub description: String,
    pub status: BlockerStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BlockerStatus {
    Open,
    Resolved,
    Waived,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    pub id: String,
    pub decision: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rationale: Option<String>,
    pub alternatives: Vec<String>,
    #[serde(flatten)]
    pub signed: Signed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Defined {
        id: String,
        contract: Contract,
        task: Option<Uid>,
        criteria: Vec<Criterion>,
    },
    CheckpointAdded(Checkpoint),
    CheckpointSet {
        id: String,
        status: CheckpointStatus,
    },
    EvidenceAdded(Evidence),
    /// `to` is a criterion or a checkpoint.
    Linked {
        evidence: String,
        to: String,
    },
    CriterionSet {
        id: String,
        status: CriterionStatus,
        note: Option<String>,
    },
    BlockerAdded(Blocker),
    BlockerSet {
        id: String,
        status: BlockerStatus,
        note: Option<String>,
    },
    Decided(Decision),
    Accepted(Findings),
    /// Its task was started again, or finished against the gate.
    Resumed,
    Archived,
    Deleted,
}

/// A name such as `criterion_3f9a1c07b2de`.
pub fn new_id(kind: &str) -> String {
    format!("{kind}_{}", &Uid::random().to_string()[..12])
}

/// The word that JSON has for a status.
pub fn word(status: impl Serialize) -> String {
    serde_json::json!(status).as_str().unwrap_or_default().to_owned()
}

impl Session {
    /// The session after `change`, given the one before.
    pub fn after(session: Option<Self>, change: Change, event: &Event) -> Option<Self> {
        let signed = || Signed { by: event.actor.clone(), at: event.at };
        let mut this = match (session, change) {
            (None, Change::Defined { id, contract, task, criteria }) => {
                Self { id, contract, task, criteria, created: signed(), ..Self::default() }
            }
            (None, _) | (_, Change::Deleted) => return None,
            (Some(mut this), change) => {
                this.apply(change, signed);
                this
            }
        };
        this.updated_at = event.at;
        Some(this)
    }

    fn apply(&mut self, change: Change, signed: impl Fn() -> Signed) {
        match change {
            Change::Defined { .. } | Change::Deleted => {}
            Change::CheckpointAdded(checkpoint) => self.checkpoints.push(checkpoint),
            Change::CheckpointSet { id, status } => {
                self.checkpoints.iter_mut().filter(|c| c.id == id).for_each(|c| c.status = status);
            }
            Change::EvidenceAdded(evidence) => self.evidence.push(evidence),
            Change::Linked { evidence, to } => {
                let criteria = self.criteria.iter_mut().map(|c| (&c.id, &mut c.evidence));
                let checkpoints = self.checkpoints.iter_mut().map(|c| (&c.id, &mut c.evidence_ids));
                if let Some((_, linked)) = criteria.chain(checkpoints).find(|(id, _)| **id == to)
                    && !linked.contains(&evidence)
                {
                    linked.push(evidence);
                }
            }
            Change::CriterionSet { id, status, note } => {
                if let Some(criterion) = self.criteria.iter_mut().find(|c| c.id == id) {
                    (criterion.status, criterion.note) = (status, note);
                }
            }
            Change::BlockerAdded(blocker) => self.blockers.push(blocker),
            Change::BlockerSet { id, status, note } => {
                if let Some(blocker) = self.blockers.iter_mut().find(|b| b.id == id) {
                    (blocker.status, blocker.note) = (status, note);
                }
            }
            Change::Decided(decision) => self.decisions.push(decision),
            Change::Accepted(findings) => self.accepted = Some((signed(), findings)),
            Change::Resumed => self.accepted = None,
            Change::Archived => self.archived = Some(signed()),
        }
    }

    /// The criteria that a run decides.
    pub fn checked_criteria(&self) -> impl Iterator<Item = (&Criterion, &Binding)> {
        let open = self.criteria.iter().filter(|c| c.status != CriterionStatus::Waived);
        open.filter_map(|criterion| Some((criterion, criterion.check.as_ref()?)))
    }
}
