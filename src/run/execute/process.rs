//! One step's process, from its turn in the queue to its exit.

use std::io::IsTerminal;
use std::time::Instant;

use super::Execution;
use crate::mutex::lock;
use crate::os::{Attachment, Input};
use crate::plan::Process;
use crate::run::capture::Capture;
use crate::run::{Event, Outcome, Status, pump, spawn};

impl Execution {
    /// `None` if the run was stopped before the process could start.
    pub(super) async fn process(&self, index: usize, process: &Process) -> Option<Outcome> {
        let (run, is_root) = (&self.run, index == self.root());
        let _turn = if is_root { None } else { Some(self.turn(index).await?) };
        let _place = self.unless_stopped(self.processes.acquire()).await?;
        let label = &run.plan.steps[index].definition.title;
        let started = Instant::now();
        run.emit(Event::Started { label, command: &process.shown });
        let spawned = spawn::start(&run.processes, process, self.attachment_for(index));
        // The log is opened while the process loads.
        lock(&run.log).remark(Some(index), &format!("[{label}] $ {}", process.shown));
        run.update(|state| state.steps[index].started = Some(started));

        let capture = Capture::new(run.clone(), index, &process.cwd);
        let is_shells_code = process.through_shell && spawned.is_ok();
        let exit_code = match spawned {
            Ok((child, pipes)) => {
                let mut pumping = std::pin::pin!(pump::until_exit(child, pipes, capture));
                tokio::select! {
                    code = &mut pumping => code,
                    () = self.time_out(index), if !is_root => pumping.await,
                }
            }
            Err(failure) => {
                capture.say(&failure.message);
                Some(failure.exit_code)
            }
        };
        if is_shells_code && exit_code == Some(spawn::NOT_FOUND) {
            self.warn(format!(
                "Exit code 127 means that the shell did not find a program. {}",
                spawn::searched(process)
            ));
        }
        let stopped_as = run.state().stopped_as;
        let status = stopped_as.unwrap_or(if exit_code == Some(0) {
            Status::Passed
        } else {
            Status::Failed
        });
        if status == Status::Passed
            && is_root
            && run.has_ready_signal()
            && run.state().root().findings.watch.cycles == 0
        {
            self.warn(format!(
                "The background task '{label}' ended without ever saying that it was ready"
            ));
        }
        let outcome =
            Outcome { status, exit_code: exit_code.filter(|_| stopped_as.is_none()), step: index };
        let code = exit_code.map_or_else(|| "unknown".into(), |code| code.to_string());
        lock(&run.log).remark(None, &format!("[{label}] exit code {code}"));
        run.emit(Event::Ended { label, outcome, after: started.elapsed() });
        Some(outcome)
    }

    fn attachment_for(&self, step: usize) -> Attachment {
        let has_keyboard =
            || self.attachment.input == Input::Ours && std::io::stdin().is_terminal();
        if self.run.plan.steps[step].definition.is_background && !has_keyboard() {
            return Attachment { input: Input::Silent, ..self.attachment };
        }
        self.attachment
    }
}
