//! All the runs of one process: starts them, queues them, finds them again and ends them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::Semaphore;

use super::execute::Execution;
use super::{LogFolder, Observer, Patience, Run, Witness};
use crate::mutex::lock;
use crate::os::{self, Attachment};
use crate::plan::{Plan, Step};

/// How many runs that have ended can still be asked for their report.
const REMEMBERED_RUNS: usize = 50;

pub struct Request {
    pub plan: Plan,
    /// Names its log.
    pub tool: String,
    pub logs: LogFolder,
    pub in_worktree: bool,
    pub attachment: Attachment,
    pub observer: Option<Observer>,
    pub witness: Option<Witness>,
}

pub struct Started {
    pub run: Arc<Run>,
    /// The same background task was running already.
    pub is_reused: bool,
}

/// A task's folder, label, namesakes and `instanceLimit`: what stays the same over a reload.
type QueueKey = (std::path::PathBuf, String, usize, usize);

#[derive(Default)]
pub struct Supervisor {
    /// The oldest first.
    runs: Mutex<Vec<Arc<Run>>>,
    /// A queue for each task that is running.
    queues: Mutex<HashMap<QueueKey, Weak<Semaphore>>>,
    is_shut: AtomicBool,
}

impl Supervisor {
    pub fn start(self: &Arc<Self>, request: Request) -> Started {
        if let Some(run) = self.reuse(request.plan.root()) {
            return Started { run, is_reused: true };
        }
        let Request { plan, tool, logs, in_worktree, attachment, observer, witness } = request;
        let run = Run::new(plan, tool, in_worktree, &logs, observer);
        if self.is_shut.load(Ordering::Relaxed) {
            run.mark_cancelled();
        }
        let mut runs = lock(&self.runs);
        let mut surplus =
            runs.iter().filter(|run| run.has_ended()).count().saturating_sub(REMEMBERED_RUNS);
        runs.retain(|run| {
            let is_forgotten = surplus > 0 && run.has_ended();
            surplus -= usize::from(is_forgotten);
            !is_forgotten
        });
        runs.push(run.clone());
        tokio::spawn(Execution::new(self.clone(), run.clone(), logs, attachment).drive(witness));
        Started { run, is_reused: false }
    }

    /// The run that is doing what `step` would do, if it is a background task.
    pub(super) fn reuse(&self, step: &Step) -> Option<Arc<Run>> {
        if !step.definition.is_background {
            return None;
        }
        let is_live = |run: &Run| !run.has_ended() && run.state().stopped_as.is_none();
        let runs = lock(&self.runs);
        let run = runs.iter().find(|run| {
            run.is_background() && run.plan.root().identity == step.identity && is_live(run)
        })?;
        run.state().is_shared = true;
        Some(run.clone())
    }

    pub(super) fn queue(&self, step: &Step) -> Arc<Semaphore> {
        let definition = &step.definition;
        let key = (
            definition.scope.folder.path.clone(),
            definition.label.clone(),
            definition.namesakes,
            definition.instance_limit,
        );
        let mut queues = lock(&self.queues);
        queues.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            queues.retain(|_, queue| queue.strong_count() > 0);
            let queue = Arc::new(Semaphore::new(definition.instance_limit));
            queues.insert(key, Arc::downgrade(&queue));
            queue
        })
    }

    pub fn find(&self, id: &str) -> Option<Arc<Run>> {
        lock(&self.runs).iter().find(|run| run.id == id).cloned()
    }

    /// Those that are still going, then the others; each the newest first.
    pub fn runs(&self) -> Vec<Arc<Run>> {
        let mut runs: Vec<_> = lock(&self.runs).iter().rev().cloned().collect();
        runs.sort_by_key(|run| run.has_ended());
        runs
    }

    /// Stops the runs that are still going. What a finished task set apart on purpose goes on.
    pub async fn stop_runs(&self) {
        let live: Vec<_> = self.runs().into_iter().filter(|run| !run.has_ended()).collect();
        futures_util::future::join_all(live.iter().map(Run::stop)).await;
    }

    /// Ends everything that any run started, quickly: a client waits only two seconds for us.
    pub async fn shut_down(&self) {
        self.is_shut.store(true, Ordering::Relaxed);
        let live: Vec<_> = self.runs().into_iter().filter(|run| !run.has_ended()).collect();
        live.iter().for_each(|run| run.mark_cancelled());
        let _ = tokio::task::spawn_blocking(os::end_all_processes).await;
        // A moment for their logs and records to say how they ended.
        let ended = futures_util::future::join_all(live.iter().map(|run| run.wait(Patience::End)));
        let _ = tokio::time::timeout(Duration::from_millis(400), ended).await;
    }
}
