//! Hands a step's output to all that want it: the observer, the log, the matchers and the excerpt.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::excerpt::Excerpt;
use super::{Event, Run};
use crate::mutex::lock;
use crate::problems::{Lines, Locator, Scanner, Stream};

/// What was read at one time from standard output and from standard error.
pub type Batch = [Vec<u8>; 2];

pub struct Capture {
    run: Arc<Run>,
    step: usize,
    cwd: PathBuf,
    started: Instant,
    lines: [Lines; 2],
    /// With passwords, the observer gets cleaned text: this much of each unfinished line so far.
    echoed: [Vec<u8>; 2],
    /// Made with the first output, since compiling patterns takes longer than a short task.
    scanner: Option<Scanner>,
    output: Arc<Mutex<[Excerpt; 2]>>,
}

impl Capture {
    pub fn new(run: Arc<Run>, step: usize, cwd: &Path) -> Self {
        let (lines, output) = (
            Stream::BOTH.map(|_| Lines::masking(&run.plan.secrets)),
            run.state().steps[step].output.clone(),
        );
        Self {
            run,
            step,
            cwd: cwd.to_owned(),
            started: Instant::now(),
            lines,
            echoed: Default::default(),
            scanner: None,
            output,
        }
    }

    /// Says why the process could not start, where its own complaints would have gone.
    pub fn say(mut self, message: &str) {
        self.take(&[Vec::new(), format!("{message}\n").into()], true);
    }

    /// Whether the end of the output would complete a line.
    pub fn is_mid_line(&self) -> bool {
        self.lines.iter().any(Lines::is_mid_line)
    }

    /// Blocks.
    pub fn take(&mut self, batch: &Batch, is_last: bool) {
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

        // A watcher's standard output in this batch, which may belong to a cycle that standard error begins.
        let mut unordered = Excerpt::default();
        for (stream, raw) in Stream::BOTH.into_iter().zip(batch) {
            let (lines, echoed) =
                (&mut self.lines[stream as usize], &mut self.echoed[stream as usize]);
            let has_secrets = lines.has_secrets();
            let echo =
                |text: &[u8]| (!text.is_empty()).then(|| run.emit(Event::Output(stream, text)));
            echo(if has_secrets { &[] } else { raw });
            let mut receive = |text: &[u8]| {
                if has_secrets {
                    echo(text.strip_prefix(&std::mem::take(echoed)[..]).unwrap_or(text));
                }
                lock(&run.log).output(self.step, label, text);
                let new_cycle = scanner.as_mut().and_then(|scanner| scanner.scan(stream, text));
                let text = &text[new_cycle.unwrap_or(0)..];
                let mut output = lock(&self.output);
                // An error from a cycle that is past would send the reader after a fault already fixed.
                if new_cycle.is_some() {
                    *output = Default::default();
                    if stream == Stream::Stderr {
                        output[Stream::Stdout as usize] = std::mem::take(&mut unordered);
                    }
                }
                output[stream as usize].push(text);
                if stream == Stream::Stdout && step.definition.is_background {
                    unordered.push(text);
                }
            };
            lines.take(raw, &mut receive);
            if is_last {
                lines.finish(receive);
            }
            let unfinished = lines.unfinished();
            if let Some(new) = unfinished.strip_prefix(&echoed[..]).filter(|_| has_secrets) {
                echo(new);
                echoed.clone_from(&unfinished);
            }
            lock(&self.output)[stream as usize].unfinished = unfinished;
        }

        let Some(scanner) = scanner else { return };
        let cycles_before = run.state().steps[self.step].findings.watch.cycles;
        if cycles_before == 0 && scanner.findings.watch.cycles > 0 {
            run.emit(Event::Ready { label, after: self.started.elapsed() });
        }
        run.update(|state| state.steps[self.step].findings = scanner.findings.clone());
    }
}
