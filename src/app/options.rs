//! The settings that every command and the server take, each from a flag or a variable.

use std::env;
use std::path::{Path, PathBuf};

use crate::error::{Front, Result};
use crate::project::Project;
use crate::text::non_blank;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Options {
    /// The project's folder [default: the nearest with .vscode/tasks.json]
    #[arg(long, short = 'p', global = true, env = "TASKRIG_PROJECT_ROOT", value_name = "DIR")]
    pub project_root: Option<PathBuf>,
    /// The name under which tasks are claimed and changes recorded
    #[arg(long, short = 'a', global = true, env = "TASKRIG_ACTOR", value_name = "NAME")]
    pub actor: Option<String>,
    /// Stamped on every recorded change
    #[arg(long, short = 's', global = true, env = "TASKRIG_SESSION_ID", value_name = "ID")]
    pub session_id: Option<String>,
    /// Where tracked tasks are stored
    #[arg(long, global = true, env = "TASKRIG_TASKS_DIR", value_name = "DIR")]
    pub tasks_dir: Option<PathBuf>,
    /// Where logs go, from the project's folder [default: .mcp-tasks/logs]
    #[arg(long, global = true, env = "TASKRIG_LOG_DIR", value_name = "DIR")]
    pub log_dir: Option<PathBuf>,
}

impl Options {
    /// Fills what is unset from the variables of the tools that taskrig replaces.
    pub fn with_fallbacks(self) -> Self {
        let state_file_folder =
            || Some(Path::new(&variable("TASKGUARD_STATE_FILE")?).parent()?.join("."));
        Self {
            actor: non_blank(self.actor).or_else(|| variable("CORVEE_ACTOR")),
            session_id: non_blank(self.session_id).or_else(|| variable("CORVEE_SESSION_ID")),
            tasks_dir: (self.tasks_dir)
                .or_else(state_file_folder)
                .or_else(|| variable("TASKGUARD_STATE_DIR").map(PathBuf::from)),
            ..self
        }
    }

    pub fn find_project(&self, front: Front) -> Result<Option<Project>> {
        if let Some(root) = &self.project_root {
            return Project::at(root).map(Some);
        }
        // A client's variable says where its server belongs. A command belongs where it is typed.
        let named = match front {
            Front::Mcp => client_folder(),
            Front::Cli => None,
        };
        Ok(named.or_else(|| env::current_dir().ok()).and_then(|start| Project::find(&start)))
    }
}

fn client_folder() -> Option<PathBuf> {
    ["CLAUDE_PROJECT_DIR", "WORKSPACE_FOLDER_PATHS"].into_iter().filter_map(variable).find_map(
        |list| {
            std::iter::once(list.as_str())
                .chain(list.split(','))
                .map(PathBuf::from)
                .find(|path| path.is_dir())
        },
    )
}

fn variable(name: &str) -> Option<String> {
    non_blank(env::var(name).ok())
}
