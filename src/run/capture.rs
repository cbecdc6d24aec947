//! Hands a step's output to all that want it: the observer, the log, the matchers and the excerpt.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::excerpt::Excerpt;
use super::{Event, Run};
use crate::mutex::lock;
use crate::problems::{Lines, Locator, Scanner, Stream};

const MAX_UNFINISHED_BYTES: usize = 1000;

/// Output that has been read and not yet taken.
#[derive(Default)]
pub struct Batch {
    /// Standard output and standard error.
    pub raw: [Vec<u8>; 2],
    /// How much of each was there the last time: the start of a line that had not ended.
    pub seen: [usize; 2],
    pub is_last: bool,
}

impl Batch {
    pub fn has_news(&self) -> bool {
        self.raw
            .iter()
            .zip(self.seen)
            .any(|(raw, seen)| raw.len() > if self.is_last { 0 } else { seen })
    }
}

pub struct Capture {
    run: Arc<Run>,
    step: usize,
    cwd: PathBuf,
    started: Instant,
    lines: Lines,
    /// Made with the first output, since compiling patterns takes longer than a short task.
    scanner: Option<Scanner>,
    output: Arc<Mutex<[Excerpt; 2]>>,
}

impl Capture {
    pub fn new(run: Arc<Run>, step: usize, cwd: &Path) -> Self {
        let (lines, output) =
            (Lines::masking(&run.plan.secrets), run.state().steps[step].output.clone());
        Self {
            run,
            step,
            cwd: cwd.to_owned(),
            started: Instant::now(),
            lines,
            scanner: None,
            output,
        }
    }

    /// Says why the process could not start, where its own complaints would have gone.
    pub fn say(mut self, message: &str) {
        self.take(&mut Batch {
            raw: [Vec::new(), format!("{message}\n").into()],
            seen: [0; 2],
            is_last: true,
        });
    }

    /// Blocks.
    pub fn take(&mut self, batch: &mut Batch) {
        let (run, step) = (&self.run, &self.run.plan.steps[self.step]);
        let label = &step.definition.title;
        let new_scanner = || {
            Scanner::new(
                &step.matchers,
                step.definition.is_background,
                Locator::new(&run.plan.workspace, &self.cwd),
            )
        };
        let mut scanner =
            (!step.matchers.is_empty()).then(|| self.scanner.get_or_insert_with(new_scanner));
        scanner.iter_mut().for_each(|scanner| scanner.begin_batch());
        let has_secrets = self.lines.has_secrets();

        for ((stream, raw), seen) in
            Stream::BOTH.into_iter().zip(&mut batch.raw).zip(&mut batch.seen)
        {
            if !has_secrets && raw.len() > *seen {
                run.emit(Event::Output(stream, &raw[*seen..]));
            }
            self.lines.take(raw, batch.is_last, |text| {
                if has_secrets {
                    run.emit(Event::Output(stream, text));
                }
                lock(&run.log).output(self.step, label, text);
                let new_cycle = scanner.as_mut().and_then(|scanner| scanner.scan(stream, text));
                let mut output = lock(&self.output);
                // An error from a cycle that is past would send the reader after a fault already fixed.
                if new_cycle.is_some() {
                    *output = Default::default();
                }
                output[stream as usize].push(&text[new_cycle.unwrap_or(0)..]);
            });
            *seen = raw.len();
            // Half a password would not be recognised.
            let unfinished = if has_secrets {
                &[]
            } else {
                self.lines.clean(&raw[raw.len().saturating_sub(MAX_UNFINISHED_BYTES)..])
            };
            lock(&self.output)[stream as usize].unfinished = unfinished.to_vec();
        }

        let Some(scanner) = scanner else { return };
        let cycles_before = run.state().steps[self.step].findings.watch.cycles;
        if cycles_before == 0 && scanner.findings.watch.cycles > 0 {
            run.emit(Event::Ready { label, after: self.started.elapsed() });
        }
        run.update(|state| state.steps[self.step].findings = scanner.findings.clone());
    }
}
