//! A definition and its arguments to a graph of argv, cwd and env. Starts nothing, and takes the
//! target system from its definitions, so that every system's rules can be tested on any.

mod arguments;
mod command;
mod graph;
mod host;
mod literal;
mod paths;
mod planner;
mod shell;
mod template;
mod text;
mod variables;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

pub use arguments::{Argument, Source};
pub use host::Host;
pub use planner::{Planner, Signature};

use crate::tasks_json::{Definition, Env, Matcher};

crate::codes! {
    UNSAFE_INPUT = "unsafe_input", Invalid;
    OUTSIDE_WORKSPACE = "outside_workspace", Invalid;
    UNRESOLVED_VARIABLE = "unresolved_variable", Environment;
    DEPENDENCY_CYCLE = "dependency_cycle", Environment;
}

/// Stands for a password wherever one would be shown.
pub const MASK: &str = "***";

#[derive(Clone, Debug)]
pub struct Plan {
    /// Each comes after those that it depends on, so the task that was asked for is the last.
    pub steps: Vec<Step>,
    /// The project's root, or its counterpart in a worktree.
    pub workspace: PathBuf,
    /// The caller's arguments that differ from their defaults, with passwords masked.
    pub arguments: BTreeMap<String, String>,
    pub secrets: Vec<String>,
    pub warnings: Vec<String>,
}

impl Plan {
    pub fn root(&self) -> &Step {
        &self.steps[self.steps.len() - 1]
    }
}

#[derive(Clone, Debug)]
pub struct Step {
    pub definition: Arc<Definition>,
    /// `None` if it only has dependencies.
    pub process: Option<Process>,
    /// Places in [`Plan::steps`], in the author's order.
    pub depends_on: Vec<usize>,
    /// The definition's, with their folders expanded.
    pub matchers: Vec<Matcher>,
    /// The inputs that `TASKRIG_INPUT_*` answered otherwise than by their default, passwords aside.
    pub presets: BTreeMap<String, String>,
    /// Equal for two steps that run the same processes, their dependencies' included.
    pub identity: u128,
}

impl Step {
    /// Its command for people to read; empty if it has none.
    pub fn shown(&self) -> &str {
        self.process.as_ref().map_or("", |process| &process.shown)
    }
}

#[derive(Clone, Debug, Hash)]
pub struct Process {
    pub program: String,
    pub args: Vec<String>,
    /// On Windows, `args` are already quoted for the program and are joined as they are.
    pub verbatim_args: bool,
    pub cwd: PathBuf,
    /// Changes to our own environment. Later entries win.
    pub env: Env,
    /// Made before it starts.
    pub output_folder: Option<PathBuf>,
    pub through_shell: bool,
    /// The command for people to read: no password, and no value of `${env:X}`.
    pub shown: String,
}
