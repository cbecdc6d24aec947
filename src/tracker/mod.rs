//! The rules of tasks and facts, on one store. Knows nothing of files, git or proof.

pub mod corvee;
pub mod fact;
pub mod history;
pub mod input;
pub mod links;
pub mod merge;
pub mod names;
pub mod query;
mod rows;
pub mod rules;
mod search;
pub mod task;
pub mod view;
pub mod words;

pub use fact::{FACTS, Fact};
pub use names::{Name, Namespace};
pub use rows::{LABELS, TASKS};
pub use task::{Change, Link, Task};
pub use words::{FactStatus, Priority, Relation, State, TaskType};

pub const TABLES: &str = include_str!("tables.sql");

crate::codes! {
    INVALID_TITLE = "invalid_title", Invalid;
    INVALID_DESCRIPTION = "invalid_description", Invalid;
    INVALID_TYPE = "invalid_type", Invalid;
    INVALID_PRIORITY = "invalid_priority", Invalid;
    INVALID_STATE = "invalid_state", Invalid;
    INVALID_STATUS = "invalid_status", Invalid;
    INVALID_RELATION = "invalid_relation", Invalid;
    INVALID_TARGET = "invalid_target", Invalid;
    INVALID_CLAIM = "invalid_claim", Invalid;
    INVALID_PROOF = "invalid_proof", Invalid;
    INVALID_LIMIT = "invalid_limit", Invalid;
    INVALID_SCOPE = "invalid_scope", Invalid;
    INVALID_LABEL = "invalid_label", Invalid;
    INVALID_TASK_ID = "invalid_task_id", Invalid;
    INVALID_FACT_ID = "invalid_fact_id", Invalid;
    WRONG_ID_NAMESPACE = "wrong_id_namespace", Invalid;
    COMMENT_REQUIRED = "comment_required", Invalid;
    MIXED_SCOPE = "mixed_scope", Invalid;
    INVALID_IMPORT_JSON = "invalid_import_json", Invalid;
    INVALID_DUMP_COLUMN = "invalid_dump_column", Invalid;
    TASK_NOT_FOUND = "task_not_found", NotFound;
    FACT_NOT_FOUND = "fact_not_found", NotFound;
    NO_READY_TASK = "no_ready_task", NotFound;
    CLAIM_CONFLICT = "claim_conflict", Conflict;
    TASK_RENAMED = "task_renamed", Conflict;
    FACT_RENAMED = "fact_renamed", Conflict;
    INVALID_TRANSITION = "invalid_transition", Refused;
    TASK_TERMINAL = "task_terminal", Refused;
    OPEN_CHILDREN = "open_children", Refused;
    BLOCKED_BY_OPEN = "blocked_by_open", Refused;
    SELF_LINK = "self_link", Refused;
    LINK_CYCLE = "link_cycle", Refused;
    ALREADY_HAS_PARENT = "already_has_parent", Refused;
    CROSS_SCOPE_LINK = "cross_scope_link", Refused;
    TASK_NOT_CANCELLED = "task_not_cancelled", Refused;
    TASK_HAS_LINKS = "task_has_links", Refused;
    FACT_NOT_RETRACTED = "fact_not_retracted", Refused;
}
