//! Output bytes to diagnostics and ready signals. Starts nothing.

mod cycles;
mod fields;
mod lines;
mod list;
mod locate;
mod scanner;

use serde::Serialize;

pub use cycles::Watch;
pub use lines::{Lines, line_around};
pub use list::Findings;
pub use locate::Locator;
pub use scanner::Scanner;

use crate::tasks_json::Severity;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Problem {
    /// Relative to the workspace when inside it.
    pub file: String,
    pub line: u64,
    pub column: u64,
    pub severity: Severity,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    pub const BOTH: [Self; 2] = [Self::Stdout, Self::Stderr];
}
