//! The operations that the two fronts call, and the state that they share. Knows nothing of MCP
//! or of a terminal.

mod catalogs;
pub mod check;
pub mod guard;
pub mod listing;
mod options;
pub mod runs;
pub mod work;

use std::sync::Arc;

pub use options::Options;

use crate::error::{Front, Result};
use crate::project::{self, Project};
use crate::run::Supervisor;

pub struct App {
    pub options: Options,
    pub front: Front,
    /// `None` in global-only mode.
    pub project: Option<Project>,
    catalogs: catalogs::Catalogs,
    pub runs: Arc<Supervisor>,
    pub work: work::Work,
}

impl App {
    /// Writes nothing. A config file that cannot be used is an error here.
    pub fn open(options: Options, front: Front, project: Option<Project>) -> Result<Self> {
        let work = work::Work::open(&options, front, project.as_ref())?;
        let (catalogs, runs) = Default::default();
        Ok(Self { options, front, project, catalogs, runs, work })
    }

    pub fn project(&self) -> Result<&Project> {
        self.project.as_ref().ok_or_else(project::no_project)
    }
}
