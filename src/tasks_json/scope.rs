//! What the tasks of one file share: their folder, settings and inputs.

use std::collections::HashMap;
use std::path::PathBuf;

use super::{Input, Os, Settings};
use crate::error::Result;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folder {
    /// As `${workspaceFolder:name}` calls it.
    pub name: String,
    pub path: PathBuf,
}

#[derive(Debug)]
pub struct Scope {
    /// The file, relative to the project's root.
    pub file: String,
    pub is_workspace_file: bool,
    pub folder: Folder,
    pub os: Os,
    pub settings: Settings,
    /// A broken input costs only the tasks that use it.
    pub inputs: HashMap<String, Result<Input>>,
}
