//! The questions about readiness: of one session, of one task, or of all the work in a checkout.

use std::path::PathBuf;

use super::checks;
use super::gate::verdict_on;
use super::sessions::task_of;
use crate::app::App;
use crate::error::Result;
use crate::guard::report::Case;
use crate::guard::session::Session;
use crate::guard::verdict::{Reason, Remaining, Verdict};
use crate::guard::{SESSION_NOT_FOUND, expected};
use crate::plan::Plan;
use crate::store::Scope;
use crate::text::shorten;
use crate::tracker::{Name, State, Task};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scrutiny {
    /// Against the files as they are now.
    Now { strict: bool },
    /// For the report: with the files that changed, and as the gate found it if its task is done.
    Report,
}

impl App {
    pub fn case(&self, id: &str, scrutiny: Scrutiny) -> Result<Case> {
        let case = self.read(self.scope_of_session(id)?, |db| {
            let mut session = Session::named(db, id)?;
            let task = task_of(db, &session)?;
            let is_done = task.as_ref().is_some_and(|task| task.state == State::Done);
            let mut verdict = Verdict::default();
            let (accepted, findings) = match session.accepted.take() {
                Some((signed, findings)) if is_done && scrutiny == Scrutiny::Report => {
                    session.archived = None;
                    (Some(signed), findings)
                }
                _ => {
                    let judge = self.judge_of(db.scope, task.as_ref());
                    let expected = task.as_ref().map(|task| expected::of(db, task.id));
                    let mut findings =
                        judge.findings(self, db, &session, scrutiny == Scrutiny::Report)?;
                    findings.done_checks =
                        judge.done_checks(self, db, &expected.unwrap_or(Ok(Vec::new()))?)?;
                    let has_checks = findings.checks.len() + findings.done_checks.len() > 0;
                    if let Some(task) = task.as_ref().filter(|_| has_checks) {
                        verdict = judge.on_branch(self, db, task)?;
                    }
                    (None, findings)
                }
            };
            verdict.add_session(&session, &findings, scrutiny != Scrutiny::Now { strict: false });
            verdict.add_done_checks(&findings.done_checks, task.is_some());
            Ok(Case { task: task.map(|task| task.name(db)), session, findings, verdict, accepted })
        });
        Ok(case?.value)
    }

    /// The ids of the sessions that are tied to the task and not archived.
    pub fn sessions_of(&self, name: Name) -> Result<Vec<String>> {
        let sessions =
            self.read(name.scope, |db| Session::of_task(db, Task::named(db, name)?.uid))?;
        if sessions.value.is_empty() {
            return Err(SESSION_NOT_FOUND
                .error(format!("No session is tied to {name}"))
                .hint("An agent opens one with taskguard_define_goal."));
        }
        Ok(sessions.value.into_iter().map(|session| session.id).collect())
    }

    /// What the gate would say.
    pub fn verify_task(&self, name: Name) -> Result<Verdict> {
        let verdict = self.read(name.scope, |db| {
            let task = Task::named(db, name)?;
            verdict_on(self, db, &self.judge_of(db.scope, Some(&task)), &task)
        });
        Ok(verdict?.value.0)
    }

    /// Every doneCheck, and every session whose work goes on, unless it belongs to another checkout.
    pub fn verify_all(&self) -> Result<Verdict> {
        let is_shared = self.places()?.git_mode;
        let verdict = self.read(Scope::Local, |db| {
            let (judge, mut verdict) = (self.judge_of(db.scope, None), Verdict::default());
            let is_here = |task: Option<Task>, recorded: Option<PathBuf>| {
                match task.and_then(|task| self.worktree_of(&task)).or(recorded) {
                    Some(place) => place == judge.checks.root || !place.exists(),
                    // Nobody worked on it on this machine: it is another clone's, or was imported.
                    None => !is_shared,
                }
            };
            let (mut is_empty, mut elsewhere) = (true, 0);
            for session in Session::live(db)? {
                if !is_here(task_of(db, &session)?, session.baseline(db)?.map(|(place, _)| place)) {
                    elsewhere += 1;
                    continue;
                }
                let before = verdict.remaining.len();
                verdict.add_session(&session, &judge.findings(self, db, &session, false)?, true);
                if verdict.remaining.len() > before {
                    verdict.warnings.push(format!(
                        "\"{}\" is not ready. If that work was given up, run `taskrig guard reset {}`",
                        shorten(&session.contract.title, 200),
                        session.id
                    ));
                }
                is_empty = false;
            }
            if elsewhere > 0 {
                verdict.warnings.push(format!("Sessions of other checkouts were not judged: {elsewhere}"));
            }
            let mut demanded = Vec::new();
            for (task, place) in expected::workplaces(db)? {
                if is_here(Task::find(db, task)?, Some(place)) {
                    let mut checks = expected::of(db, task)?;
                    checks.retain(|check| !demanded.contains(check));
                    demanded.extend(checks);
                }
            }
            let done_checks = judge.done_checks(self, db, &demanded)?;
            verdict.add_done_checks(&done_checks, true);
            if is_empty && done_checks.is_empty() {
                verdict.warnings.push(
                    "Nothing was verified: no session is open here and no task has doneCheck".into(),
                );
            }
            Ok(verdict)
        });
        Ok(verdict?.value)
    }

    /// The runs that would settle the checks that remain, each once.
    pub fn plans_to_settle(
        &self,
        verdict: &Verdict,
        task: Option<Name>,
    ) -> Result<Vec<Result<Plan>>> {
        let task =
            task.map(|name| self.read(name.scope, |db| Task::named(db, name))).transpose()?;
        let checks = self.judge_of(Scope::Local, task.map(|task| task.value).as_ref()).checks;
        let can_pass = |remaining: &&Remaining| {
            matches!(remaining.shortfall.reason, Reason::NotRun | Reason::Failed | Reason::Stale)
        };
        let wanted = verdict.remaining.iter().filter(can_pass);
        let wanted: indexmap::IndexSet<_> =
            wanted.filter_map(|one| one.check.as_ref().zip(one.wanted_run.as_ref())).collect();
        let plan = |(tool, (label, arguments)): (&String, &(String, _))| {
            let (catalog, definition) = checks.find(label, tool)?;
            Some(self.planner(catalog).plan(definition, &checks::as_given(arguments)))
        };
        Ok(wanted.into_iter().filter_map(plan).collect())
    }
}
