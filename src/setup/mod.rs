//! Sets a project up: registers the server with a client, proposes a tasks.json, and makes tasks
//! into tools. Asks nothing and prints nothing.

mod clients;
mod edit;
mod entry;
pub mod expose;
mod proposal;
mod registration;
pub mod schema;

use std::env;
use std::path::PathBuf;

pub use clients::{CLIENTS, Client};
pub use edit::Outcome;
pub use entry::Offer;
pub use proposal::Proposal;
pub use registration::Registration;

use crate::error::{Error, NO_PROJECT, Result};
use crate::project::Project;

crate::codes! {
    INVALID_CONFIG = "invalid_config", Environment;
    ENTRY_EXISTS = "entry_exists", Conflict;
    FILE_CHANGED = "file_changed", Conflict;
}

/// The folder to set up: the project's, or the working folder if it is in no project yet.
pub fn root(project: Option<Project>) -> Result<PathBuf> {
    if let Some(project) = project {
        return Ok(project.root);
    }
    let here = env::current_dir().map_err(|e| Error::io("use", ".".as_ref(), e))?;
    let here = Project::at(&here)?.root;
    // A client's file in the home folder would apply to every project.
    let home = etcetera::home_dir().ok().and_then(|home| dunce::canonicalize(home).ok());
    if home.as_ref() == Some(&here) || here.parent().is_none() || crate::os::is_shared_folder(&here)
    {
        return Err(NO_PROJECT
            .error(format!("{} is not a project's folder", here.display()))
            .hint("Change to the project's folder or pass --project-root DIR."));
    }
    Ok(here)
}
