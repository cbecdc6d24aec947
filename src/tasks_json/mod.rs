//! Text to checked task definitions. Expands no variable and starts nothing.

mod catalog;
mod definition;
mod exposure;
mod inputs;
pub mod json;
mod matcher;
mod named_matchers;
mod providers;
mod reader;
mod scope;
mod settings;
mod sources;
mod workspace;

pub use catalog::{Catalog, Fault};
pub use definition::*;
pub use exposure::{InputRule, MAX_TOOL_NAME, McpOptions, RESERVED_TOOL_NAMES, tool_name_for};
pub use inputs::{Input, InputKind};
pub use matcher::{Background, FileLocation, Groups, LinePattern, Matcher, Severity};
pub use scope::{Folder, Scope};
pub use settings::Settings;

crate::codes! {
    INVALID_TASKS_JSON = "invalid_tasks_json", Environment;
    INVALID_SETTINGS = "invalid_settings", Environment;
    NO_TASKS_JSON = "no_tasks_json", Environment;
    INVALID_TASK = "invalid_task", Environment;
    UNSUPPORTED_TYPE = "unsupported_type", Environment;
    UNKNOWN_TASK = "unknown_task", NotFound;
    MISSING_DEPENDENCY = "missing_dependency", Environment;
}
