//! One run, as it goes on and afterwards: what is known of it, and how to wait for it or stop it.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::excerpt::Excerpt;
use super::log::Log;
use super::log_folder::new_run_id;
use super::{Event, LogFolder, Observer, Outcome, Status};
use crate::mutex::lock;
use crate::os::{Processes, Signal};
use crate::plan::Plan;
use crate::problems::Findings;

/// How long a background task with no ready signal is watched for an early failure.
const UNSIGNALLED_WAIT: Duration = Duration::from_secs(2);
/// A server prints its address just after it says that it is ready.
const AFTER_READY: Duration = Duration::from_millis(100);
/// Between TERM and KILL.
pub const GRACE: Duration = Duration::from_secs(2);

pub struct Run {
    pub id: String,
    /// Names its log.
    pub tool: String,
    pub plan: Plan,
    /// Whether it runs in a task's worktree, which each report then says.
    pub(super) in_worktree: bool,
    pub(super) created: Instant,
    pub(super) log: Mutex<Log>,
    pub(super) processes: Processes,
    pub(super) stopping: CancellationToken,
    pub(super) observer: Option<Observer>,
    state: Mutex<State>,
    changed: watch::Sender<()>,
}

#[derive(Default)]
pub(super) struct State {
    pub steps: Vec<StepState>,
    /// `Cancelled` or `TimedOut`, once it has been told to stop.
    pub stopped_as: Option<Status>,
    pub ended: Option<(Outcome, Duration)>,
    pub warnings: Vec<String>,
    /// Whether someone other than its starter relies on this background run.
    pub is_shared: bool,
}

#[derive(Default)]
pub(super) struct StepState {
    pub is_queued: bool,
    pub started: Option<Instant>,
    pub outcome: Option<Outcome>,
    /// Standard output and standard error.
    pub output: Arc<Mutex<[Excerpt; 2]>>,
    pub findings: Findings,
    /// A background dependency is a run of its own, since it outlives this one.
    pub delegate: Option<Delegate>,
}

#[derive(Clone)]
pub(super) struct Delegate {
    pub run: Arc<Run>,
    /// It was started for us, not found running.
    pub is_ours: bool,
}

/// What a caller waits for, short of the run's end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    /// A background task's first ready signal. One that has none gets a moment.
    FirstReady,
    /// The same, but also the end of the cycle that it is in.
    Idle,
    End,
}

impl Run {
    pub(super) fn new(
        plan: Plan,
        tool: String,
        in_worktree: bool,
        logs: &LogFolder,
        observer: Option<Observer>,
    ) -> Arc<Self> {
        let id = new_run_id();
        let steps = plan.steps.iter().map(|_| StepState::default()).collect();
        Arc::new(Self {
            log: Mutex::new(Log::new(logs, &id, &tool)),
            processes: Processes::new(&id),
            state: Mutex::new(State { steps, ..State::default() }),
            created: Instant::now(),
            stopping: CancellationToken::new(),
            changed: watch::Sender::new(()),
            id,
            tool,
            plan,
            in_worktree,
            observer,
        })
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub(super) fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state());
        self.changed.send_replace(());
    }

    pub(super) fn emit(&self, event: Event) {
        if let Some(observer) = &self.observer {
            observer(event);
        }
    }

    pub(super) async fn until<T>(&self, answer: impl Fn(&State) -> Option<T>) -> T {
        let mut changes = self.changed.subscribe();
        loop {
            if let Some(answer) = answer(&self.state()) {
                return answer;
            }
            let _ = changes.changed().await;
        }
    }

    pub fn is_background(&self) -> bool {
        self.plan.root().definition.is_background && self.plan.root().process.is_some()
    }

    pub fn has_ready_signal(&self) -> bool {
        self.is_background()
            && self.plan.root().matchers.iter().any(|matcher| matcher.background.is_some())
    }

    pub fn restore_log(&self) {
        lock(&self.log).restore();
    }

    pub fn has_ended(&self) -> bool {
        self.state().ended.is_some()
    }

    pub async fn wait(&self, patience: Patience) {
        let is_enough = |state: &State| {
            let watch = state.root().findings.watch;
            let is_ready = match patience {
                Patience::FirstReady => watch.cycles > 0,
                Patience::Idle => watch.is_ready(),
                Patience::End => false,
            };
            (state.ended.is_some() || is_ready && state.stopped_as.is_none()).then_some(())
        };
        let has_had_its_moment = async {
            let since = self
                .until(|state| {
                    state.root().started.or(state.root().is_queued.then_some(self.created))
                })
                .await;
            tokio::time::sleep_until((since + UNSIGNALLED_WAIT).into()).await;
        };
        let is_unsignalled =
            patience != Patience::End && self.is_background() && !self.has_ready_signal();
        tokio::select! {
            () = self.until(is_enough) => {}
            () = has_had_its_moment, if is_unsignalled => {}
        }
        if patience == Patience::FirstReady && self.has_ready_signal() {
            let _ = tokio::time::timeout(AFTER_READY, self.until(|state| state.ended)).await;
        }
    }

    pub fn background_dependencies(&self) -> Vec<Arc<Run>> {
        self.delegates().into_iter().map(|delegate| delegate.run).collect()
    }

    fn delegates(&self) -> Vec<Delegate> {
        self.state().steps.iter().filter_map(|step| step.delegate.clone()).collect()
    }

    /// Settles how the run will be reported, and lets it start nothing more. Its processes go on
    /// until [`Self::stop`].
    pub fn mark_cancelled(&self) {
        self.mark(Status::Cancelled);
    }

    pub(super) fn mark(&self, status: Status) {
        self.update(|state| {
            if state.ended.is_none() {
                state.stopped_as.get_or_insert(status);
            }
        });
    }

    /// Passes a signal on to its processes.
    pub async fn signal(self: &Arc<Self>, signal: Signal) {
        let run = self.clone();
        let _ = tokio::task::spawn_blocking(move || run.processes.signal(signal)).await;
    }

    /// Ends it and all that it started. Of a run that has ended, ends what it left.
    pub async fn stop(self: &Arc<Self>) {
        self.mark_cancelled();
        self.stopping.cancel();
        if self.has_ended() {
            self.end_processes().await;
        }
        self.wait(Patience::End).await;
    }

    pub(super) async fn end_processes(self: &Arc<Self>) {
        let ours = self
            .delegates()
            .into_iter()
            .filter(|delegate| delegate.is_ours && !delegate.run.state().is_shared);
        let dependencies: Vec<_> = ours.map(|delegate| delegate.run).collect();
        for dependency in &dependencies {
            dependency.mark_cancelled();
            dependency.stopping.cancel();
        }
        let run = self.clone();
        let _ = tokio::task::spawn_blocking(move || run.processes.end(GRACE)).await;
        crate::os::collect_orphans();
        for dependency in dependencies {
            dependency.wait(Patience::End).await;
        }
    }
}

impl State {
    pub fn root(&self) -> &StepState {
        &self.steps[self.steps.len() - 1]
    }
}
