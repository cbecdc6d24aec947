//! Finds the project: its root, its place in git, its config and where its tasks are stored.
//! Starts no program and writes nothing.

pub mod config;
pub mod edn;
mod files;
mod layout;
pub mod places;
mod root;

use std::path::{Path, PathBuf};

pub use files::{behind_links, decode, read_bytes, read_text, take_turn};
pub use layout::GitLayout;
pub use root::{MAX_PARENTS, TASKS_JSON, workspace_file};

use crate::error::{Error, NO_PROJECT, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    /// Absolute, with symlinks resolved.
    pub root: PathBuf,
    pub git: Option<GitLayout>,
}

impl Project {
    /// The project whose root the user named.
    pub fn at(root: &Path) -> Result<Self> {
        let refuse = |why: &str| {
            let error = NO_PROJECT.error(format!("The project root {} {why}", root.display()));
            if root.to_string_lossy().contains("${") {
                error.hint("The client did not expand this variable. Give a real path.")
            } else {
                error
            }
        };
        let real = dunce::canonicalize(root).map_err(|e| refuse(&format!("is unusable: {e}")))?;
        if !real.is_dir() {
            return Err(refuse("is not a folder"));
        }
        Ok(Self::rooted(real))
    }

    /// The project that `start` lies in, if any.
    pub fn find(start: &Path) -> Option<Self> {
        root::find(&dunce::canonicalize(start).ok()?).map(Self::rooted)
    }

    fn rooted(root: PathBuf) -> Self {
        Self { git: GitLayout::find(&root), root }
    }
}

pub fn no_project() -> Error {
    NO_PROJECT
        .error("No project was found: no .vscode/tasks.json or git repository is at or above the working folder")
        .hints(
            "Ask the user to start the server with --project-root DIR.",
            "Change to the project's folder or pass --project-root DIR.",
        )
}
