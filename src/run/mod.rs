//! Supervises a plan's processes, writes their logs, emits events and builds the report.

mod capture;
mod errors;
mod excerpt;
mod execute;
mod log;
mod log_folder;
mod log_page;
mod pump;
mod report;
mod snapshot;
mod spawn;
mod state;
mod supervisor;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

pub use log_folder::{LogEntry, LogFolder};
pub use log_page::{LogPage, PageRequest, read_page};
pub use report::Report;
pub use snapshot::Summary;
pub use state::{Patience, Run};
pub use supervisor::{Request, Started, Supervisor};

use crate::error::Result;
use crate::problems::Stream;

crate::codes! {
    UNKNOWN_RUN = "unknown_run", NotFound;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Failed,
    Running,
    /// A background task signalled it.
    Ready,
    Cancelled,
    TimedOut,
    /// Of a step: it was not run.
    Skipped,
    /// Of a step: it has yet to start.
    Waiting,
}

impl Status {
    pub fn is_ok(self) -> bool {
        matches!(self, Self::Passed | Self::Running | Self::Ready)
    }

    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }
}

/// How a run or a step ended.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub status: Status,
    pub exit_code: Option<i32>,
    /// The step that decided it.
    step: usize,
}

pub enum Event<'a> {
    Started {
        label: &'a str,
        command: &'a str,
    },
    /// As the task wrote it, or if it has a password, as cleaned lines.
    Output(Stream, &'a [u8]),
    Ready {
        label: &'a str,
        after: Duration,
    },
    Ended {
        label: &'a str,
        outcome: Outcome,
        after: Duration,
    },
}

/// Called from any thread. While it blocks, the task's output waits.
pub type Observer = Arc<dyn Fn(Event) + Send + Sync>;

/// Stands by a run, so that it can vouch for it later. Called when the run has left the queue, before
/// its first process starts; gives an [`Ending`] for each step that it watches. Both may block, and an
/// error from either is a warning in the report.
pub type Witness = Box<dyn FnOnce(Arc<Run>) -> Result<HashMap<usize, Ending>> + Send>;

/// Called when its step has ended, before anything follows from that; or at the run's end, as skipped.
pub type Ending = Box<dyn FnOnce(Outcome, Duration) -> Result<()> + Send>;
