//! Moves a process's output from its pipes to its [`Capture`], until the process has ended and
//! what it wrote has been read. The work on it is done on another thread, so that a flood holds
//! up no other call.

use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout_at};

use super::capture::{Batch, Capture};
use crate::os::{Child, Pipe};

const FIRST_READ_BYTES: usize = 8 << 10;
/// What a pipe holds until it is widened, so a larger batch would seldom fill.
const PIPE_BYTES: usize = 64 << 10;
const BATCH_BYTES: usize = 512 << 10;
/// How long after the exit the pipes may stay open: enough for a `tee` beside the task to finish.
const LINGER: Duration = Duration::from_millis(200);
/// More than a pipe holds, so that nothing the task itself wrote is lost to a noisy child.
const BATCHES_AFTER_LINGER: usize = 16;

/// The exit code, if the system gave one.
pub async fn until_exit(
    mut child: Child,
    pipes: [Option<Pipe>; 2],
    capture: Capture,
) -> Option<i32> {
    let worker = Worker::Idle(Box::new(capture));
    let mut pump = Pump { pipes, batch: Batch::default(), rooms: [FIRST_READ_BYTES; 2], worker };
    let exit_code = loop {
        tokio::select! {
            exit_code = child.wait() => break exit_code.ok(),
            () = pump.read(), if pump.is_open() => pump.deliver(false).await,
        }
    };
    let deadline = Instant::now() + LINGER;
    let mut late_batches = 0;
    while pump.is_open() && late_batches < BATCHES_AFTER_LINGER {
        let at_least = Instant::now() + Duration::from_millis(10);
        if timeout_at(deadline.max(at_least), pump.read()).await.is_err() {
            break;
        }
        pump.deliver(false).await;
        late_batches += usize::from(Instant::now() > deadline);
    }
    pump.deliver(true).await;
    pump.worker.finish().await;
    // A child that lives on would be ended by a pipe that nobody reads.
    for mut pipe in pump.pipes.into_iter().flatten() {
        tokio::spawn(async move {
            let mut unwanted = Vec::with_capacity(FIRST_READ_BYTES);
            while pipe.read(&mut unwanted).await > 0 {
                unwanted.clear();
            }
        });
    }
    exit_code
}

struct Pump {
    /// `None` once it has ended.
    pipes: [Option<Pipe>; 2],
    batch: Batch,
    /// How much to read from each at a time. It grows only for a stream that needs it.
    rooms: [usize; 2],
    worker: Worker,
}

/// Works on one batch while the next is read.
enum Worker {
    Idle(Box<Capture>),
    Busy(JoinHandle<(Box<Capture>, Batch)>),
    Gone,
}

impl Worker {
    /// The capture, and a batch to read into.
    async fn finish(&mut self) -> Option<(Box<Capture>, Batch)> {
        match std::mem::replace(self, Self::Gone) {
            Self::Idle(capture) => Some((capture, Batch::default())),
            Self::Busy(work) => work.await.ok(),
            Self::Gone => None,
        }
    }
}

impl Pump {
    fn is_open(&self) -> bool {
        self.pipes.iter().any(Option::is_some)
    }

    /// Waits for either pipe, then takes what both have. Can be cancelled without loss.
    async fn read(&mut self) {
        let ([stdout, stderr], [out, err]) = (&mut self.pipes, &mut self.batch);
        tokio::select! {
            biased;
            _ = read_some(stdout, out, self.rooms[0]) => {}
            _ = read_some(stderr, err, self.rooms[1]) => {}
        }
        for stream in 0..2 {
            let (pipe, raw, room) =
                (&mut self.pipes[stream], &mut self.batch[stream], &mut self.rooms[stream]);
            let full = *room;
            while raw.len() < full
                && read_some(pipe, raw, full - raw.len()).now_or_never().is_some()
            {}
            if raw.len() >= full && *room < BATCH_BYTES {
                *room *= 2;
                pipe.iter().filter(|_| *room == PIPE_BYTES).for_each(Pipe::widen);
            }
        }
    }

    async fn deliver(&mut self, is_last: bool) {
        let Some((mut capture, spare)) = self.worker.finish().await else {
            return self.batch.iter_mut().for_each(Vec::clear);
        };
        if self.batch.iter().all(Vec::is_empty) && !(is_last && capture.is_mid_line()) {
            return self.worker = Worker::Idle(capture);
        }
        let mut batch = std::mem::replace(&mut self.batch, spare);
        self.worker = Worker::Busy(tokio::task::spawn_blocking(move || {
            capture.take(&batch, is_last);
            batch.iter_mut().for_each(Vec::clear);
            (capture, batch)
        }));
    }
}

/// Never returns for a pipe that has ended before.
async fn read_some(pipe: &mut Option<Pipe>, raw: &mut Vec<u8>, room: usize) {
    let Some(open) = pipe else { return std::future::pending().await };
    raw.reserve_exact(room);
    if open.read(raw).await == 0 {
        *pipe = None;
    }
}
