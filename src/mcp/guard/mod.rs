//! The `guard` toolset, with its resources and prompts.

use rmcp::model::{JsonObject, Prompt, Resource, ResourceContents, ResourceTemplate};

use super::builtin::Builtin;
use crate::app::App;
use crate::error::Result;

/// The guard's lines in the server's `instructions`.
pub const INSTRUCTIONS: &str = "";

pub fn tools(_all_tasks: bool) -> Vec<Builtin> {
    Vec::new()
}

pub fn prompts(_app: &App) -> Result<Vec<Prompt>> {
    Ok(Vec::new())
}

/// The text of the prompt `name`, if it is one of [`prompts`].
pub fn prompt(_app: &App, _name: &str, _arguments: &JsonObject) -> Result<Option<String>> {
    Ok(None)
}

pub fn resources() -> Vec<Resource> {
    Vec::new()
}

pub fn resource_templates() -> Vec<ResourceTemplate> {
    Vec::new()
}

/// The content at `uri`, if it is one of the guard's.
pub fn resource(_app: &App, _uri: &str) -> Result<Option<ResourceContents>> {
    Ok(None)
}
