//! Operations on tracked tasks and facts.

use std::path::PathBuf;

use super::{App, Options};
use crate::error::{Front, Result};
use crate::project::Project;

pub struct Work;

impl Work {
    /// On the path of every command and of the server's start: keep it cheap, and write nothing.
    pub fn open(_options: &Options, _front: Front, _project: Option<&Project>) -> Result<Self> {
        Ok(Self)
    }
}

impl App {
    /// The project's root inside the worktree of the task that this server holds, if there is one.
    /// Called before every run, on the server's only async thread: it must not wait.
    pub fn worktree(&self) -> Option<PathBuf> {
        None
    }
}
