//! Starts runs, and finds them and their logs again.

use std::path::PathBuf;
use std::sync::Arc;

use super::App;
use crate::error::{Error, Result};
use crate::os::Attachment;
use crate::plan::Plan;
use crate::run::{LogFolder, Observer, Request, Run, Started, UNKNOWN_RUN};
use crate::text::shorten;

impl App {
    pub fn logs(&self) -> Result<LogFolder> {
        Ok(LogFolder::new(&self.project()?.root, self.options.log_dir.as_deref()))
    }

    /// Every run starts here, from either front, so that none escapes being recorded as proof.
    pub fn start_run(
        self: &Arc<Self>,
        plan: Plan,
        tool: Option<&str>,
        attachment: Attachment,
        observer: Option<Observer>,
    ) -> Result<Started> {
        let tool = tool.map_or_else(|| plan.root().definition.log_name(), str::to_owned);
        let (logs, in_worktree) = (self.logs()?, plan.workspace != self.project()?.root);
        let witness = self.witness(&plan);
        Ok(self.runs.start(Request {
            plan,
            tool,
            logs,
            in_worktree,
            attachment,
            observer,
            witness,
        }))
    }

    pub fn find_run(&self, id: &str) -> Result<Arc<Run>> {
        self.runs.find(id).ok_or_else(|| match self.log_of_run(id) {
            Ok(_) => UNKNOWN_RUN
                .error(format!("The run {id} is old, or another process made it"))
                .hints("run_log still reads its log.", "`taskrig logs` still prints its log."),
            Err(_) => unknown_run(id),
        })
    }

    /// Runs of earlier servers and of the CLI have logs too.
    pub fn log_of_run(&self, id: &str) -> Result<PathBuf> {
        self.runs.find(id).inspect(|run| run.restore_log());
        self.logs()?
            .runs()
            .into_iter()
            .find(|run| run.run_id == id)
            .map(|run| run.log_file)
            .ok_or_else(|| match self.runs.find(id) {
                Some(_) => UNKNOWN_RUN.error(format!(
                    "The run {id} has no log: it is still queued, or the log is gone"
                )),
                None => unknown_run(id),
            })
    }

    /// The log that a person means by `name`: a run's id, a tool, a label, or `server`.
    pub fn find_log(&self, name: &str) -> Result<PathBuf> {
        let logs = self.logs()?;
        let task = self.catalog()?.find(name);
        let of_task = task.iter().map(|task| task.log_name());
        let tools = of_task.chain((!name.contains(['/', '\\'])).then(|| name.to_owned()));
        let latest = tools
            .map(|tool| logs.latest(&tool))
            .chain((name == "server").then(|| logs.server_log()));
        latest.into_iter().find(|path| path.is_file()).map_or_else(
            || match task {
                Ok(task) => {
                    Err(UNKNOWN_RUN.error(format!("'{}' has not been run yet", task.title)))
                }
                Err(_) => self.log_of_run(name),
            },
            Ok,
        )
    }
}

fn unknown_run(id: &str) -> Error {
    UNKNOWN_RUN
        .error(format!("There is no run '{}'", shorten(id, 100)))
        .hints("run_status() lists the recent ones.", "`taskrig logs` lists the recent ones.")
}
