//! The operations that the two fronts call, and the state that they share. Knows nothing of MCP
//! or of a terminal.

pub mod guard;
mod options;
pub mod work;

pub use options::Options;

use crate::error::{Front, Result};
use crate::project::{self, Project};

pub struct App {
    pub options: Options,
    pub front: Front,
    /// `None` in global-only mode.
    pub project: Option<Project>,
    pub work: work::Work,
    pub guard: guard::Guard,
}

impl App {
    /// Writes nothing. A config file that cannot be used is an error here.
    pub fn open(options: Options, front: Front, project: Option<Project>) -> Result<Self> {
        let work = work::Work::open(&options, front, project.as_ref())?;
        Ok(Self { options, front, project, work, guard: guard::Guard::default() })
    }

    pub fn project(&self) -> Result<&Project> {
        self.project.as_ref().ok_or_else(project::no_project)
    }
}
