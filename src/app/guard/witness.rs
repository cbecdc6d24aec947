//! Records runs as proof. A check counts whether it was asked for or ran as another task's dependency.

use std::sync::Arc;
use std::time::Duration;

use super::checks::{self, Checks};
use crate::app::App;
use crate::error::Result;
use crate::guard::fingerprint::{Files, Snapshot};
use crate::guard::proof::{Arguments, Ending, FILES_NAMED, Proof, Record, Subject};
use crate::guard::rows;
use crate::plan::Plan;
use crate::run::{Outcome, Run, Status, Witness};
use crate::store::{Scope, Time};
use crate::text::shorten;

const MAX_COMMAND_BYTES: usize = 1000;

impl App {
    /// A witness for this run, if it could be somebody's check. Called before every run, on the
    /// server's only async thread: it must be quick, and leave slow work to the witness.
    pub fn witness(self: &Arc<Self>, plan: &Plan) -> Option<Box<dyn Witness>> {
        let could_be = plan.steps.iter().any(|step| step.definition.mcp.done_check)
            || self.has_store(Scope::Local).unwrap_or(false);
        could_be.then(|| Box::new(Recorder { app: self.clone(), watch: None }) as _)
    }
}

struct Recorder {
    app: Arc<App>,
    /// `None` while the run is nobody's check.
    watch: Option<Watch>,
}

struct Watch {
    run: Arc<Run>,
    checks: Checks,
    steps: Vec<WatchedStep>,
    /// In microseconds, to tell which of two runs began later.
    began: i64,
    before: Result<Snapshot>,
}

/// A step that is a check.
struct WatchedStep {
    index: usize,
    subject: Subject,
    proof: Proof,
    /// The record that this run replaced, which stands again if the step is never reached.
    earlier: Option<Record>,
}

impl Recorder {
    /// The steps whose runs somebody waits for. The others lose what records they have.
    fn watched_steps(&self, plan: &Plan) -> Result<Vec<usize>> {
        let app = &self.app;
        // The project's own tasks.json may make a doneCheck of a task that the worktree's doesn't.
        let project = (plan.workspace != app.project()?.root).then(|| app.catalog()).transpose()?;
        let of_project = project.iter().flat_map(|catalog| &catalog.definitions);
        let of_project: Vec<_> = of_project.filter(|other| other.mcp.done_check).collect();
        let (mut watched, mut outdated) = (Vec::new(), Vec::new());
        app.read_unshared(Scope::Local, |db| {
            for (index, step) in plan.steps.iter().enumerate() {
                let definition = &step.definition;
                let (label, tool) = (&definition.title, definition.tool_name());
                let any_run =
                    Subject::new(&plan.workspace, checks::identity(definition), Arguments::new());
                if definition.mcp.done_check
                    || of_project
                        .iter()
                        .any(|d| d.title == *label || tool.is_some() && d.tool_name() == tool)
                    || rows::is_watched(db, label, tool.unwrap_or(label))?
                {
                    watched.push(index);
                } else if any_run.has_any(db)? {
                    outdated.push(any_run);
                }
            }
            Ok(())
        })?;
        if !outdated.is_empty() {
            app.write_unshared(Scope::Local, |tx| {
                outdated.iter().try_for_each(|s| s.forget_all(tx))
            })?;
        }
        Ok(watched)
    }
}

impl Witness for Recorder {
    fn begin(&mut self, run_id: &str) -> Result<()> {
        let (app, run) = (&self.app, self.app.find_run(run_id)?);
        let plan = &run.plan;
        let watched = self.watched_steps(plan)?;
        if watched.is_empty() {
            return Ok(());
        }
        let checks = Checks::at(app, Some(plan.workspace.clone()));
        let mut steps = Vec::new();
        for index in watched {
            let definition = &plan.steps[index].definition;
            let found = checks.find(&definition.title, definition.tool_name().unwrap_or_default());
            let arguments = found.and_then(|found| checks::plain_arguments(app, found, plan).ok());
            let subject =
                checks::subject(plan, index, arguments.unwrap_or_else(|| plan.arguments.clone()));
            steps.push(WatchedStep {
                index,
                subject,
                proof: unfinished(app, &run, index),
                earlier: None,
            });
        }
        // First of all, so that whatever goes wrong from here on, an earlier pass no longer counts.
        let began = jiff::Timestamp::now().as_microsecond();
        // A server or a watcher may never end, and must not hold up the checks that it depends on.
        if !run.is_background() {
            app.write_unshared(Scope::Local, |tx| {
                for step in &mut steps {
                    step.earlier = step.subject.begin(tx, &step.proof, began)?;
                }
                Ok(())
            })?;
        }
        let before = app.snapshot(&checks, None).map(|(snapshot, _)| snapshot);
        self.watch = Some(Watch { run, checks, steps, began, before });
        Ok(())
    }

    fn end(&mut self, outcome: Outcome, duration: Duration) -> Result<()> {
        let (app, Some(watch)) = (&self.app, self.watch.take()) else { return Ok(()) };
        let Watch { run, checks, steps, began, before } = watch;
        let (mut ended, mut unreached) = (Vec::new(), Vec::new());
        for WatchedStep { index, subject, proof, earlier } in steps {
            if let Some((status, exit_code)) = ending(&run, index, outcome) {
                let is_whole_run = index == run.plan.steps.len() - 1;
                let duration_ms = is_whole_run.then_some(duration.as_millis() as u64);
                ended.push((subject, Proof { status, exit_code, duration_ms, ..proof }));
            } else {
                unreached.push((subject, earlier));
            }
        }
        let has_passed = |proof: &Proof| proof.status == Ending::Passed;
        let files = ended.iter().any(|(_, proof)| has_passed(proof)).then(|| {
            let (before, (after, shelf)) = (before?, app.snapshot(&checks, None)?);
            let changed = Files::first(FILES_NAMED, after.changes_since(&before));
            let unchanged = (changed.count() == 0).then(|| after.fingerprint.clone());
            unchanged.iter().for_each(|_| shelf.keep(&after));
            app.discard_snapshots(&shelf);
            Result::Ok((unchanged, changed))
        });
        app.write_unshared(Scope::Local, |tx| {
            for (subject, earlier) in unreached {
                subject.take_back(tx, &run.id, earlier)?;
            }
            for (subject, mut proof) in ended {
                if has_passed(&proof) {
                    let Some(Ok(files)) = &files else { continue };
                    (proof.fingerprint, proof.changed_meanwhile) = files.clone();
                }
                subject.end(tx, &proof, began)?;
            }
            Ok(())
        })?;
        files.transpose().map(drop)
    }
}

fn unfinished(app: &App, run: &Run, index: usize) -> Proof {
    let commands = checks::below(&run.plan, index).map(|step| step.shown());
    let command = match run.plan.steps[index].shown() {
        "" => commands.filter(|command| !command.is_empty()).collect::<Vec<_>>().join("; "),
        own => own.to_owned(),
    };
    Proof {
        run_id: run.id.clone(),
        status: Ending::Unfinished,
        exit_code: None,
        command: shorten(&command, MAX_COMMAND_BYTES).into(),
        started_at: Time::now(),
        duration_ms: None,
        by: app.work.actor().into(),
        definition: checks::recipe(&run.plan, index),
        fingerprint: None,
        changed_meanwhile: Files::default(),
    }
}

/// How the step ended, or `None` if this run says nothing about it.
fn ending(run: &Run, index: usize, of_run: Outcome) -> Option<(Ending, Option<i32>)> {
    let plan = &run.plan;
    let outcome = if index == plan.steps.len() - 1 {
        of_run
    } else {
        let outcomes = run.step_outcomes();
        let mut needed =
            checks::steps_below(plan, index).into_iter().filter_map(|step| outcomes[step]);
        // A task with `values` or `inputs` of its own changes what its dependencies run.
        let asker = &plan.root().definition.mcp;
        let is_as_defined = asker.values.is_empty() && asker.inputs.is_empty();
        let own = outcomes[index].filter(|own| {
            is_as_defined && matches!(own.status, Status::Passed | Status::Cancelled)
        });
        needed.find(|step| matches!(step.status, Status::Failed | Status::TimedOut)).or(own)?
    };
    let status = match outcome.status {
        Status::Passed => Ending::Passed,
        Status::Failed => Ending::Failed,
        Status::TimedOut => Ending::TimedOut,
        _ => Ending::Cancelled,
    };
    Some((status, outcome.exit_code))
}
