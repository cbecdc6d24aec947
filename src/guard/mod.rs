//! The rules of contracts and proof, on one store.

use crate::store::Kind;

/// The guard's part of the first migration.
pub const TABLES: &str = include_str!("tables.sql");

/// The guard's records. They have no rows of their own: a session is read by replaying its events.
pub const SESSIONS: Kind = Kind { name: "session", apply: |_, _, _| Ok(()), clear: |_, _| Ok(()) };
