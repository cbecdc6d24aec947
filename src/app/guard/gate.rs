//! The gate on "done". Every move to that state comes through here, and so does every start.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::judge::Judge;
use crate::app::App;
use crate::error::{Error, Result};
use crate::guard::session::{Binding, Change, Session};
use crate::guard::verdict::{Findings, Verdict};
use crate::guard::{NOT_VERIFIED, expected, rules};
use crate::store::{Db, Scope, Tx, Uid};
use crate::text::{shorten, within};
use crate::tracker::{Name, Task};

/// Of the warnings of a task that is let through.
const MAX_WARNING_BYTES: usize = 8000;

/// A judge for each worktree, which has seen the files before the write transaction began.
pub struct Gate(HashMap<Option<PathBuf>, Judge>);

impl Gate {
    /// The place for slow work. It may read the stores but not write them, because for a task file
    /// that was edited by hand it runs inside the transaction.
    pub fn prepare(app: &App, scope: Scope, tasks: &[Task]) -> Result<Self> {
        let mut judges = HashMap::new();
        app.read(scope, |db| {
            tasks.iter().try_for_each(|task| {
                let judge = judges.entry(app.worktree_of(task));
                let judge = judge.or_insert_with_key(|place| Judge::new(app, scope, place.clone()));
                verdict_on(app, db, judge, task).map(drop)
            })
        })?;
        Ok(Self(judges))
    }

    /// An error refuses the move. Sessions and proof are read anew, as the transaction sees them.
    pub fn check(&self, app: &App, tx: &Tx, task: &Task) -> Result<()> {
        let worktree = app.worktree_of(task);
        let judge = match self.0.get(&worktree) {
            Some(judge) => judge,
            None => &Judge::new(app, tx.scope, worktree),
        };
        let (verdict, sessions) = verdict_on(app, tx, judge, task)?;
        if !verdict.ready {
            // These stay if a person overrides the refusal, or if a task file asked for the move.
            Demands::on(app, tx.scope, task).remember(tx, task)?;
            withdraw_acceptance(tx, sessions.iter().map(|(session, _)| session))?;
            return Err(refusal(task.name(tx), &verdict));
        }
        let warnings = within(verdict.warnings.iter(), MAX_WARNING_BYTES);
        warnings.iter().for_each(|warning| tx.warn(*warning));
        if warnings.len() < verdict.warnings.len() {
            tx.warn(format!(
                "The done report has {} more",
                verdict.warnings.len() - warnings.len()
            ));
        }
        for (session, findings) in sessions {
            session.change(tx, &[Change::Accepted(findings)])?;
        }
        Ok(())
    }
}

/// What the gate would say now, and what it found for each of the task's sessions.
pub(super) fn verdict_on(
    app: &App,
    db: &Db,
    judge: &Judge,
    task: &Task,
) -> Result<(Verdict, Vec<(Session, Findings)>)> {
    let done_checks = judge.done_checks(app, db, &expected::of(db, task.id)?)?;
    let (all, mut sessions) = (Session::of_task(db, task.uid)?, Vec::new());
    let has_checks =
        !done_checks.is_empty() || all.iter().flat_map(Session::checked_criteria).next().is_some();
    let mut verdict = if has_checks { judge.on_branch(app, db, task)? } else { Verdict::default() };
    for session in all {
        let findings = judge.findings(app, db, &session, true)?;
        verdict.add_session(&session, &findings, true);
        sessions.push((session, Findings { done_checks: done_checks.clone(), ..findings }));
    }
    verdict.add_done_checks(&done_checks, true);
    verdict.warnings.extend(rules::resets(db, task)?);
    Ok((verdict, sessions))
}

fn refusal(task: Name, verdict: &Verdict) -> Error {
    const NAMED: usize = 5;
    let shortfalls = || verdict.remaining.iter().map(|remaining| &remaining.shortfall);
    let mut reasons: Vec<_> = shortfalls().take(NAMED).map(|s| shorten(&s.message, 350)).collect();
    reasons.extend(
        shortfalls()
            .nth(NAMED)
            .map(|_| format!("and {} more", shortfalls().count() - NAMED).into()),
    );
    let error = NOT_VERIFIED
        .error(format!("{task} is not done: {}", reasons.join("; ")))
        .hint(shortfalls().next().map_or("", |first| &first.next))
        .with("task_id", task);
    let lists = verdict
        .bounded()
        .into_iter()
        .filter(|(name, _)| matches!(&**name, "remaining" | "omitted"));
    lists.fold(error, |error, (name, value)| error.with(&name, value))
}

/// The caller has just started or resumed `task`. An error leaves it unstarted.
pub fn started(app: &App, tx: &Tx, task: &Task) -> Result<()> {
    let sessions = Session::of_task(tx, task.uid)?;
    if tx.scope == Scope::Local {
        let demands = Demands::on(app, tx.scope, task);
        demands.remember(tx, task)?;
        for session in &sessions {
            // A goal from another clone is this checkout's work from now on.
            if session.baseline(tx)?.is_none() {
                session.set_baseline(tx, &demands.workspace, None)?;
            }
        }
    }
    withdraw_acceptance(tx, sessions.iter())
}

/// What the gate once found must not be reported for work that has gone on since.
fn withdraw_acceptance<'a>(tx: &Tx, sessions: impl Iterator<Item = &'a Session>) -> Result<()> {
    let mut accepted = sessions.filter(|session| session.accepted.is_some());
    accepted.try_for_each(|session| session.change(tx, &[Change::Resumed]))
}

/// The doneChecks that a task is under now, and that must still be there when it is finished.
pub struct Demands {
    workspace: PathBuf,
    checks: Vec<Binding>,
}

impl Demands {
    pub fn of_project(app: &App, scope: Scope) -> Self {
        Self::at(app, scope, None)
    }

    pub fn on(app: &App, scope: Scope, task: &Task) -> Self {
        // Until it has a branch, runs may be in another task's worktree, whose doneChecks are not its own.
        Self::at(app, scope, task.branch.as_ref().and_then(|_| app.worktree_of(task)))
    }

    fn at(app: &App, scope: Scope, worktree: Option<PathBuf>) -> Self {
        let checks = Judge::new(app, scope, worktree).checks;
        Self { checks: checks.bind_done_checks(app), workspace: checks.root }
    }

    /// A retried `task_add` gives an old task, which this leaves alone.
    pub fn added(&self, tx: &Tx, task: &Task) -> Result<()> {
        if task.created_at != tx.now {
            return Ok(());
        }
        expected::when_added(tx, task, &self.checks)
    }

    pub fn remember(&self, tx: &Tx, task: &Task) -> Result<()> {
        expected::when_worked_on(tx, task, &self.workspace, &self.checks)
    }
}

/// Someone is about to finish `tasks`, outside any transaction. A refusal undoes all that its own
/// transaction wrote, and the doneCheck that refused must not then be one that can be removed.
pub fn attempted(app: &App, scope: Scope, tasks: &[Task]) {
    let all: Vec<_> = tasks.iter().map(|task| (task, Demands::on(app, scope, task))).collect();
    if all.iter().any(|(_, demands)| !demands.checks.is_empty()) {
        // If the store cannot be written, the move itself fails and says why. In git mode the next
        // change takes these events along, so that a refusal makes no commit.
        let _ = app.write_unshared(scope, |tx| {
            all.iter().try_for_each(|(task, demands)| demands.remember(tx, task))
        });
    }
}

/// The work on `task` goes on in the worktree `root`, outside any transaction. A goal that was
/// defined elsewhere counts its changed files from here, or else from where it was.
pub fn moved(app: &App, task: Uid, root: &Path) {
    let follow = || {
        let sessions = app.read(Scope::Local, |db| {
            let mut elsewhere = Vec::new();
            for session in Session::of_task(db, task)? {
                if session.baseline(db)?.is_some_and(|(workspace, _)| workspace != root) {
                    elsewhere.push(session);
                }
            }
            Ok(elsewhere)
        })?;
        let judge = Judge::new(app, Scope::Local, Some(root.to_owned()));
        sessions.value.iter().try_for_each(|session| {
            let (now, shelf) = judge.now(app)?;
            shelf.keep(now);
            app.write_unshared(Scope::Local, |tx| {
                session.set_baseline(tx, root, Some(&now.fingerprint))
            })
        })
    };
    let _: Result<()> = follow();
}
