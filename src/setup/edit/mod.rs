//! Changes files that belong to the user. All that a change doesn't name stays as it was.

mod encoding;
mod file;
pub mod json;
pub mod toml;

pub use file::{Draft, Outcome, changed};
