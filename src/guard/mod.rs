//! The rules of contracts and proof, on one store. Knows nothing of tasks.json and starts no task.

pub mod drift;
pub mod expected;
pub mod fingerprint;
mod globs;
pub mod input;
pub mod inquiry;
mod limits;
mod markdown;
pub mod proof;
pub mod report;
pub mod rows;
pub mod rules;
pub mod session;
pub mod verdict;

pub use rows::SESSIONS;

/// The guard's part of the first migration.
pub const TABLES: &str = include_str!("tables.sql");

crate::codes! {
    INVALID_CHECK = "invalid_check", Invalid;
    NOTE_REQUIRED = "note_required", Invalid;
    SESSION_NOT_FOUND = "session_not_found", NotFound;
    CRITERION_NOT_FOUND = "criterion_not_found", NotFound;
    CHECKPOINT_NOT_FOUND = "checkpoint_not_found", NotFound;
    EVIDENCE_NOT_FOUND = "evidence_not_found", NotFound;
    BLOCKER_NOT_FOUND = "blocker_not_found", NotFound;
    NOT_VERIFIED = "not_verified", Refused;
    PROOF_REQUIRED = "proof_required", Refused;
    SESSION_ARCHIVED = "session_archived", Refused;
    SESSION_GATES_TASK = "session_gates_task", Refused;
}
