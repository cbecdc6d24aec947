//! The arguments of the operations on sessions. Each struct gives a tool's schema, so a doc comment
//! on a field is paid for in every agent's context.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::session::{BlockerStatus, CheckpointStatus, CriterionStatus};
use crate::tracker::names::Ref;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DefineGoal {
    pub title: String,
    pub goal: String,
    #[serde(default)]
    pub non_goals: Vec<String>,
    #[serde(default)]
    pub done_criteria: Vec<NewCriterion>,
    /// The tracked task, such as TASK-7, that can't be done until this is ready
    pub task: Option<Ref>,
    /// Globs of the files in scope
    #[serde(default)]
    pub paths: Vec<String>,
}

// A misspelled `check` must not leave a criterion that can be met by hand.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "an object with `description`")]
pub struct NewCriterion {
    pub description: String,
    /// Default true
    pub required: Option<bool>,
    /// One of this project's task tools. Only its passing run then meets the criterion
    pub check: Option<String>,
    pub check_arguments: Option<Map<String, Value>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AddCheckpoints {
    pub session_id: String,
    pub checkpoints: Vec<NewCheckpoint>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `label`")]
pub struct NewCheckpoint {
    pub label: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UpdateCheckpoint {
    pub session_id: String,
    pub checkpoint_id: String,
    pub status: CheckpointStatus,
    pub evidence: Option<NewEvidence>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `kind` and `summary`")]
pub struct NewEvidence {
    pub kind: String,
    pub summary: String,
    pub command: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CheckDrift {
    pub session_id: String,
    pub proposed_action: Option<String>,
    /// Default: the files that really changed since the goal was defined
    #[serde(default)]
    pub changed_files: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AddEvidence {
    pub session_id: String,
    /// A word, such as test, file or note
    pub kind: String,
    pub summary: String,
    pub command: Option<String>,
    #[serde(default)]
    pub done_criterion_ids: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UpdateCriterion {
    pub session_id: String,
    pub criterion_id: String,
    pub status: CriterionStatus,
    #[serde(default)]
    pub evidence_ids: Vec<String>,
    /// Why. Needed to waive a check
    pub note: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AddBlocker {
    pub session_id: String,
    pub description: String,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UpdateBlocker {
    pub session_id: String,
    pub blocker_id: String,
    pub status: BlockerStatus,
    pub note: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecordDecision {
    pub session_id: String,
    pub decision: String,
    pub rationale: Option<String>,
    #[serde(default)]
    pub alternatives: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VerifyDone {
    pub session_id: String,
    /// Default true: a met criterion needs linked evidence
    pub strict: Option<bool>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GetStatus {
    pub session_id: Option<String>,
    /// A field to read in full
    pub part: Option<String>,
    pub offset: Option<usize>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResetSession {
    pub session_id: String,
    #[serde(default)]
    pub mode: ResetMode,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResetMode {
    #[default]
    Archive,
    Delete,
}
