//! A background dependency: started as a run of its own or found running, and awaited until ready.

use std::time::Instant;

use super::Execution;
use crate::mutex::lock;
use crate::os::{Attachment, Input};
use crate::plan::{Plan, Step};
use crate::run::state::Delegate;
use crate::run::{Outcome, Request, Status};

impl Execution {
    pub(super) async fn start_background(&self, index: usize) -> Outcome {
        if self.run.state().stopped_as.is_some() {
            return self.skipped(index);
        }
        let (plan, step) = (&self.run.plan, &self.run.plan.steps[index]);
        let started = self.supervisor.start(Request {
            plan: Plan {
                steps: vec![Step { depends_on: Vec::new(), ..step.clone() }],
                workspace: plan.workspace.clone(),
                arguments: plan.arguments.clone(),
                secrets: plan.secrets.clone(),
                warnings: Vec::new(),
            },
            tool: step.definition.log_name(),
            logs: self.logs.clone(),
            in_worktree: self.run.in_worktree,
            attachment: Attachment { input: Input::Silent, ..self.attachment },
            observer: self.run.observer.clone(),
            witness: None,
        });
        self.await_background(index, Delegate { run: started.run, is_ours: !started.is_reused })
            .await
    }

    pub(super) async fn await_background(&self, index: usize, delegate: Delegate) -> Outcome {
        let Delegate { run: other, is_ours } = delegate.clone();
        let title = &other.plan.root().definition.title;
        self.run.update(|state| {
            (state.steps[index].delegate, state.steps[index].started) =
                (Some(delegate), Some(Instant::now()))
        });
        lock(&self.run.log)
            .remark(None, &format!("[{title}: in the background as run {}]", other.id));
        let settled = other.until(|state| {
            let watch = state.root().findings.watch;
            match state.ended {
                Some((outcome, _))
                    if watch.has_begun && watch.cycles == 0 && state.stopped_as.is_none() =>
                {
                    Some((Status::Failed, outcome.exit_code, true))
                }
                // That it was stopped is no reason to call this run stopped.
                Some((outcome, _)) => Some((
                    if outcome.status.is_ok() { Status::Passed } else { Status::Failed },
                    outcome.exit_code,
                    false,
                )),
                None => (watch.is_ready() || is_ours && watch.cycles > 0).then_some((
                    Status::Ready,
                    None,
                    false,
                )),
            }
        });
        let Some((status, exit_code, is_early)) = self.unless_stopped(settled).await else {
            return self.skipped(index);
        };
        if is_early {
            self.warn(format!("The background task '{title}' ended before it was ready"));
        }
        Outcome {
            status,
            exit_code: exit_code.filter(|code| *code != 0 || status.is_ok()),
            step: index,
        }
    }
}
