//! Records runs as proof. A check counts whether it was asked for or ran as another task's dependency.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::checks::{self, Checks};
use crate::app::App;
use crate::error::Result;
use crate::guard::fingerprint::{Files, Snapshot};
use crate::guard::proof::{Arguments, Ending, FILES_NAMED, Proof, Record, Subject};
use crate::guard::rows;
use crate::plan::Plan;
use crate::run::{self, Outcome, Run, Status, Witness};
use crate::store::{Scope, Time};
use crate::text::shorten;

const MAX_COMMAND_BYTES: usize = 1000;

/// A run with checks among its steps.
struct Watch {
    app: Arc<App>,
    run: Arc<Run>,
    checks: Checks,
    /// In microseconds, to tell which of two runs began later.
    began: i64,
    /// Before the whole run, since a check's own dependencies may run early for another step.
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

impl App {
    /// A witness for this run, if it could be somebody's check. Called before every run, on the
    /// server's only async thread: it must be quick, and leave slow work to the witness.
    pub fn witness(self: &Arc<Self>, plan: &Plan) -> Option<Witness> {
        let could_be = plan.steps.iter().any(|step| step.definition.mcp.done_check)
            || self.has_store(Scope::Local).unwrap_or(false);
        let app = self.clone();
        could_be.then(|| Box::new(|run| app.watch(run)) as _)
    }

    fn watch(self: Arc<Self>, run: Arc<Run>) -> Result<HashMap<usize, run::Ending>> {
        let plan = &run.plan;
        let watched = self.watched_steps(plan)?;
        if watched.is_empty() {
            return Ok(HashMap::new());
        }
        let checks = Checks::at(&self, Some(plan.workspace.clone()));
        let step = |index: usize| {
            let definition = &plan.steps[index].definition;
            let found = checks.find(&definition.title, definition.tool_name().unwrap_or_default());
            let arguments =
                found.and_then(|found| checks::plain_arguments(&self, found, plan).ok());
            let subject =
                checks::subject(plan, index, arguments.unwrap_or_else(|| plan.arguments.clone()));
            WatchedStep { index, subject, proof: unfinished(&self, &run, index), earlier: None }
        };
        let mut steps: Vec<_> = watched.into_iter().map(step).collect();
        // First of all, so that whatever goes wrong from here on, an earlier pass no longer counts.
        let began = jiff::Timestamp::now().as_microsecond();
        self.write_unshared(Scope::Local, |tx| {
            for step in &mut steps {
                step.earlier = step.subject.begin(tx, &step.proof, began)?;
            }
            Ok(())
        })?;
        let before = self.snapshot(&checks, None).map(|(snapshot, _)| snapshot);
        let watch = Arc::new(Watch { app: self, run, checks, began, before });
        let ending = |step: WatchedStep| {
            let watch = watch.clone();
            (step.index, Box::new(move |outcome, took| watch.end(step, outcome, took)) as _)
        };
        Ok(steps.into_iter().map(ending).collect())
    }

    /// The steps whose runs somebody waits for. The others lose what records they have.
    fn watched_steps(&self, plan: &Plan) -> Result<Vec<usize>> {
        // The project's own tasks.json may make a doneCheck of a task that the worktree's doesn't.
        let in_worktree = plan.workspace != self.project()?.root || self.origin().is_some();
        let catalogs = in_worktree.then(|| self.catalogs_in(Some(plan.workspace.clone())));
        let project = catalogs.transpose()?.and_then(|mut catalogs| catalogs.pop());
        let of_project = project.iter().flat_map(|catalog| &catalog.definitions);
        let of_project: Vec<_> = of_project.filter(|other| other.mcp.done_check).collect();
        let (mut watched, mut outdated) = (Vec::new(), Vec::new());
        self.read_unshared(Scope::Local, |db| {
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
            self.write_unshared(Scope::Local, |tx| {
                outdated.iter().try_for_each(|s| s.forget_all(tx))
            })?;
        }
        Ok(watched)
    }
}

impl Watch {
    fn end(&self, step: WatchedStep, outcome: Outcome, took: Duration) -> Result<()> {
        let (app, WatchedStep { index, subject, proof, earlier }) = (&self.app, step);
        let Some(status) = ending(&self.run.plan, index, outcome.status) else {
            return app
                .write_unshared(Scope::Local, |tx| subject.take_back(tx, &self.run.id, earlier));
        };
        let (exit_code, duration_ms) = (outcome.exit_code, Some(took.as_millis() as u64));
        let mut proof = Proof { status, exit_code, duration_ms, ..proof };
        let compared = if status == Ending::Passed { self.compare(&mut proof) } else { Ok(()) };
        app.write_unshared(Scope::Local, |tx| subject.end(tx, &proof, self.began)).and(compared)
    }

    /// Gives a pass its fingerprint, or the files that changed under it.
    fn compare(&self, proof: &mut Proof) -> Result<()> {
        let before = self.before.as_ref().map_err(Clone::clone)?;
        let (after, shelf) = self.app.snapshot(&self.checks, None)?;
        proof.changed_meanwhile = Files::first(FILES_NAMED, after.changes_since(before));
        if proof.changed_meanwhile.count() == 0 {
            shelf.keep(&after);
            proof.fingerprint = Some(after.fingerprint);
        }
        self.app.discard_snapshots(&shelf);
        Ok(())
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

/// `None` if this run says nothing about the step.
fn ending(plan: &Plan, index: usize, status: Status) -> Option<Ending> {
    // A task with `values` or `inputs` of its own changes what its dependencies run.
    let asker = &plan.root().definition.mcp;
    let is_as_defined =
        index == plan.steps.len() - 1 || asker.values.is_empty() && asker.inputs.is_empty();
    match status {
        Status::Failed => Some(Ending::Failed),
        Status::TimedOut => Some(Ending::TimedOut),
        Status::Passed if is_as_defined => Some(Ending::Passed),
        Status::Cancelled if is_as_defined => Some(Ending::Cancelled),
        _ => None,
    }
}
