//! The `guard` toolset, with its resources and prompts.

mod prompts;
mod resources;
mod tools;

pub use prompts::{prompt, prompts};
pub use resources::{resource, resource_templates, resources};
pub use tools::tools;

/// The guard's lines in the server's `instructions`.
pub const INSTRUCTIONS: &str = "\
Before work of several steps call taskguard_define_goal, and give a criterion a `check` where one \
of this project's task tools decides it. Call taskguard_verify_done before you say \"done\". A check \
counts only if it was run as a tool, or by `taskrig run`, after your last edit.";
