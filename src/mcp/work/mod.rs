//! The `tracker` and `edit` toolsets, and the workflow prompts.

use rmcp::model::{JsonObject, Prompt};

use super::builtin::Builtin;
use crate::app::App;
use crate::error::Result;

/// The tracker's lines in the server's `instructions`.
pub const INSTRUCTIONS: &str = "";

pub fn tools(_app: &App) -> Vec<Builtin> {
    Vec::new()
}

pub fn prompts(_app: &App) -> Result<Vec<Prompt>> {
    Ok(Vec::new())
}

/// The text of the prompt `name`, if it is one of [`prompts`].
pub fn prompt(_app: &App, _name: &str, _arguments: &JsonObject) -> Result<Option<String>> {
    Ok(None)
}
