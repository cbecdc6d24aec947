//! Takes one run through its plan: the queue, the dependencies, each step's process, the end.

mod background;
mod process;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, join_all};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::state::{Delegate, GRACE};
use super::{Ending, LogFolder, Outcome, Run, Status, Supervisor, Witness};
use crate::error::Result;
use crate::mutex::lock;
use crate::os::Attachment;
use crate::plan::Step;

/// Keeps a wide graph within the usual limit on open files.
const MAX_PROCESSES: usize = 64;

pub struct Execution {
    supervisor: Arc<Supervisor>,
    run: Arc<Run>,
    logs: LogFolder,
    attachment: Attachment,
    /// Each step runs once, however many wait for it.
    outcomes: Vec<OnceLock<Shared<BoxFuture<'static, Outcome>>>>,
    processes: Semaphore,
    /// Those that have yet to be told.
    endings: Mutex<HashMap<usize, Ending>>,
}

impl Execution {
    pub fn new(
        supervisor: Arc<Supervisor>,
        run: Arc<Run>,
        logs: LogFolder,
        attachment: Attachment,
    ) -> Arc<Self> {
        let outcomes = run.plan.steps.iter().map(|_| OnceLock::new()).collect();
        Arc::new(Self {
            supervisor,
            run,
            logs,
            attachment,
            outcomes,
            processes: Semaphore::new(MAX_PROCESSES),
            endings: Mutex::default(),
        })
    }

    fn root(&self) -> usize {
        self.outcomes.len() - 1
    }

    pub fn drive(self: Arc<Self>, witness: Option<Witness>) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let run = &self.run;
            // The whole call queues, so that its dependencies don't run under an earlier call.
            let turn = self.turn(self.root()).await;
            if let Some(witness) = witness.filter(|_| turn.is_some()) {
                let run = run.clone();
                let endings = self.tell(move || witness(run)).await;
                *lock(&self.endings) = endings.unwrap_or_default();
            }
            let started = Instant::now();
            let outcome = self.supervise().await;
            let duration = started.elapsed();
            run.processes.hang_up(self.attachment).await;
            self.tell_end(self.root(), outcome, duration).await;
            for step in 0..self.root() {
                self.tell_end(step, self.skipped(step), Duration::ZERO).await;
            }
            self.close_log(outcome, duration).await;
            run.update(|state| state.ended = Some((outcome, duration)));
            drop(turn);
        })
    }

    async fn supervise(self: &Arc<Self>) -> Outcome {
        let run = &self.run;
        let mut work = std::pin::pin!(self.step(self.root()));
        let finished = tokio::select! {
            biased;
            outcome = &mut work => Some(outcome),
            () = run.stopping.cancelled() => None,
            () = self.time_out(self.root()) => None,
        };
        let Some(status) = run.state().stopped_as else {
            return finished.unwrap_or(self.skipped(self.root()));
        };
        // Output is read while the processes end. One that even KILL cannot end is left behind.
        let drained = async {
            match finished {
                Some(outcome) => Some(outcome),
                None => tokio::time::timeout(GRACE * 2, work).await.ok(),
            }
        };
        let (outcome, ()) = tokio::join!(drained, run.end_processes());
        Outcome {
            status,
            exit_code: None,
            step: outcome.map_or(self.root(), |outcome| outcome.step),
        }
    }

    /// Stops the run when `step` has taken its `timeout`, and only then returns.
    async fn time_out(&self, step: usize) {
        let definition = &self.run.plan.steps[step].definition;
        let Some(limit) = definition.mcp.time_limit() else { return std::future::pending().await };
        tokio::time::sleep(limit).await;
        self.warn(format!(
            "'{}' was stopped at its timeout of {} s",
            definition.title,
            limit.as_secs_f64()
        ));
        self.run.mark(Status::TimedOut);
        self.run.stopping.cancel();
    }

    fn warn(&self, warning: String) {
        self.run.state().warnings.push(warning);
    }

    async fn tell<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Option<T> {
        let told = tokio::task::spawn_blocking(call).await.ok()?;
        told.map_err(|error| self.warn(format!("This run is not recorded as proof. {error}"))).ok()
    }

    async fn tell_end(&self, step: usize, outcome: Outcome, duration: Duration) {
        let Some(ending) = lock(&self.endings).remove(&step) else { return };
        self.tell(move || ending(outcome, duration)).await;
    }

    async fn close_log(&self, outcome: Outcome, duration: Duration) {
        let (run, logs) = (self.run.clone(), self.logs.clone());
        let close = move || {
            let summary = format!("{} in {:.3} s", outcome.status.name(), duration.as_secs_f64());
            let mut log = lock(&run.log);
            log.remark(None, &format!("[{}: {summary}]", run.plan.root().definition.title));
            log.close();
            logs.note(&format!("run {} of {}: {summary}", run.id, run.tool));
        };
        let is_large = self.run.log.try_lock().map_or(true, |log| log.is_large());
        if is_large { _ = tokio::task::spawn_blocking(close).await } else { close() }
    }

    /// Waits until fewer than `instanceLimit` runs are at this step. `None` if stopped meanwhile.
    async fn turn(&self, step: usize) -> Option<OwnedSemaphorePermit> {
        let queue = self.supervisor.queue(&self.run.plan.steps[step]);
        if let Ok(turn) = queue.clone().try_acquire_owned() {
            return Some(turn);
        }
        self.run.update(|state| state.steps[step].is_queued = true);
        let turn = self.unless_stopped(queue.acquire_owned()).await;
        self.run.update(|state| state.steps[step].is_queued = false);
        turn?.ok()
    }

    async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.run.until(|state| state.stopped_as.map(drop)) => None,
            done = work => Some(done),
        }
    }

    fn skipped(&self, step: usize) -> Outcome {
        Outcome { status: Status::Skipped, exit_code: None, step }
    }

    /// The outcome of a dependency, which is started if it has not been.
    fn need(self: &Arc<Self>, step: usize) -> Shared<BoxFuture<'static, Outcome>> {
        let start = || {
            let this = self.clone();
            // A task of its own, so that a long chain is no deep stack.
            let task = tokio::spawn(async move {
                let started = Instant::now();
                let outcome = this.step(step).await;
                this.tell_end(step, outcome, started.elapsed()).await;
                outcome
            });
            task.map(move |outcome| {
                outcome.unwrap_or(Outcome { status: Status::Failed, exit_code: None, step })
            })
            .boxed()
            .shared()
        };
        self.outcomes[step].get_or_init(start).clone()
    }

    async fn step(self: &Arc<Self>, index: usize) -> Outcome {
        let step = &self.run.plan.steps[index];
        let is_delegated =
            index != self.root() && step.definition.is_background && step.process.is_some();
        let outcome = match is_delegated.then(|| self.supervisor.reuse(step)).flatten() {
            Some(run) => self.await_background(index, Delegate { run, is_ours: false }).await,
            None => match (self.dependencies(step).await, &step.process) {
                (Some(failure), _) => {
                    // A task that only groups others has their result; one with a command never ran.
                    let own = if step.process.is_none() { failure } else { self.skipped(index) };
                    self.run.update(|state| state.steps[index].outcome = Some(own));
                    return failure;
                }
                (None, None) => Outcome { status: Status::Passed, exit_code: Some(0), step: index },
                (None, Some(_)) if is_delegated => self.start_background(index).await,
                (None, Some(process)) => {
                    self.process(index, process).await.unwrap_or(self.skipped(index))
                }
            },
        };
        self.run.update(|state| state.steps[index].outcome = Some(outcome));
        outcome
    }

    /// The first failure in the author's order, if any.
    async fn dependencies(self: &Arc<Self>, step: &Step) -> Option<Outcome> {
        let is_failure = |outcome: &Outcome| !outcome.status.is_ok();
        if !step.definition.in_sequence {
            return join_all(step.depends_on.iter().map(|&other| self.need(other)))
                .await
                .into_iter()
                .find(is_failure);
        }
        for &other in &step.depends_on {
            if let Some(failure) = Some(self.need(other).await).filter(is_failure) {
                return Some(failure);
            }
        }
        None
    }
}
