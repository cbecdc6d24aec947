//! A judged session, shown three ways: as a ledger in JSON, as a summary, and as the done report
//! that can be pasted into a pull request.

use serde_json::{Value, json};

use super::markdown::Page;
use super::proof::{Ending, Proof};
use super::session::*;
use super::verdict::{Findings, Standing, Verdict};
use crate::store::Time;
use crate::tracker::Name;

pub struct Case {
    pub session: Session,
    pub task: Option<Name>,
    pub findings: Findings,
    pub verdict: Verdict,
    /// Set if the findings are those with which the gate let its task through.
    pub accepted: Option<Signed>,
}

impl Session {
    /// Its line in a list. Judges nothing.
    pub fn heading(&self, task: Option<Name>) -> Value {
        json!({
            "id": self.id,
            "sessionId": self.id,
            "title": self.contract.title,
            "status": if self.archived.is_some() { "archived" } else { "active" },
            "task": task,
            "createdBy": self.created.by,
            "createdAt": self.created.at,
            "updatedAt": self.updated_at,
        })
    }
}

impl Case {
    pub fn ledger(&self) -> Value {
        let Self { session, findings, verdict, .. } = self;
        let criterion = |criterion: &Criterion| {
            let Criterion { id, description, required, note, evidence, check, .. } = criterion;
            let mut shown = json!({
                "id": id, "description": description, "required": required,
                "status": findings.status_of(criterion), "evidenceIds": evidence,
            });
            if let Some(check) = check {
                shown["check"] = check.tool.as_str().into();
                shown["checkArguments"] = json!(check.arguments);
            }
            if let Some(note) = note {
                shown["note"] = note.as_str().into();
            }
            shown
        };
        let claimed = session.evidence.iter().map(|evidence| {
            let supported = session.criteria.iter().filter(|c| c.evidence.contains(&evidence.id));
            let mut shown = json!(evidence);
            shown["source"] = "claimed".into();
            shown["doneCriterionIds"] = supported.map(|c| c.id.as_str()).collect();
            shown
        });
        let of_criteria = findings.checks.iter().map(|(id, standing)| (Some(id), standing));
        let runs = of_criteria.chain(findings.done_checks.iter().map(|standing| (None, standing)));
        let observed = runs.filter_map(|(criterion, standing)| {
            let run = standing.run.as_ref()?;
            Some(json!({
                "source": "observed", "kind": "run", "check": standing.check, "runId": run.run_id,
                "status": run.status, "holds": standing.shortfall.is_none(), "command": run.command,
                "exitCode": run.exit_code, "durationMs": run.duration_ms, "by": run.by,
                "at": run.started_at, "doneCriterionIds": Vec::from_iter(criterion),
            }))
        });
        let rest = [
            ("goal", json!(session.contract.goal)),
            ("nonGoals", json!(session.contract.non_goals)),
            ("paths", json!(session.contract.paths)),
            ("ready", json!(verdict.ready)),
            ("remaining", json!(verdict.remaining)),
            ("warnings", json!(verdict.warnings)),
            ("doneCriteria", session.criteria.iter().map(criterion).collect()),
            ("checkpoints", json!(session.checkpoints)),
            ("evidence", claimed.chain(observed).collect()),
            ("blockers", json!(session.blockers)),
            ("decisions", json!(session.decisions)),
        ];
        let mut ledger = session.heading(self.task);
        for (name, value) in rest {
            ledger[name] = value;
        }
        ledger
    }

    pub fn summary(&self) -> String {
        Page::bounded("Cut to fit. taskguard_get_status gives the rest.", |page| {
            self.head(page);
            let contract = &self.session.contract;
            page.list("Non-goals", &contract.non_goals, |page, text| vec![page.plain(text)]);
            page.list("Paths in scope", &contract.paths, |page, glob| vec![page.code(glob)]);
            page.list("Criteria", &self.session.criteria, |page, criterion| {
                let status = word(self.findings.status_of(criterion));
                vec![format!(
                    "{status}: {} ({})",
                    page.plain(&criterion.description),
                    page.code(&criterion.id)
                )]
            });
            page.list(
                "Checkpoints",
                &self.session.checkpoints,
                |page, Checkpoint { id, label, status, .. }| {
                    vec![format!("{}: {} ({})", word(status), page.plain(label), page.code(id))]
                },
            );
            page.list("Remaining", &self.verdict.remaining, |page, remaining| {
                vec![
                    page.plain(&remaining.shortfall.message),
                    page.plain(&remaining.shortfall.next),
                ]
            });
        })
    }

    pub fn report(&self) -> String {
        Page::whole(|page| self.write_report(page))
    }

    pub fn bounded_report(&self) -> String {
        let rest =
            format!("Cut to fit. `taskrig guard report {}` prints all of it.", self.session.id);
        Page::bounded(&rest, |page| self.write_report(page))
    }

    fn head(&self, page: &mut Page) {
        let Self { session, verdict, .. } = self;
        let task = self.task.map(|task| format!(" ({task})")).unwrap_or_default();
        page.block(format!("## {}{task}", page.plain(&session.contract.title)));
        page.block(page.plain(&session.contract.goal));
        page.block(match (&self.accepted, &session.archived, verdict.ready) {
            (Some(accepted), _, true) => {
                format!("**Ready.** Accepted as done at {}.", moment(accepted.at))
            }
            (_, Some(archived), _) => format!("**Archived** at {}.", moment(archived.at)),
            (None, None, true) => "**Ready.**".into(),
            (_, None, false) => format!("**Not ready:** {} remaining.", verdict.remaining.len()),
        });
    }

    fn write_report(&self, page: &mut Page) {
        let Self { session, findings, verdict, .. } = self;
        self.head(page);
        page.list("Criteria", &session.criteria, |page, criterion| self.criterion(page, criterion));
        page.list("Project checks", &findings.done_checks, |page, standing| {
            let line =
                format!("{} {}", tick(standing.shortfall.is_none()), page.code(&standing.check));
            [vec![line], observed(page, standing)].concat()
        });
        let waived = session.criteria.iter().filter(|c| c.status == CriterionStatus::Waived);
        page.list("Waivers", waived, |page, c| {
            vec![page.plain(&c.description) + &noted(page, &c.note)]
        });
        page.list(
            "Blockers",
            &session.blockers,
            |page, Blocker { description, status, note, .. }| {
                vec![format!(
                    "**{}** {}{}",
                    word(status),
                    page.plain(description),
                    noted(page, note)
                )]
            },
        );
        page.list("Decisions", &session.decisions, |page, decision| {
            let why = decision.rationale.iter().map(|text| format!("Why: {}", page.plain(text)));
            let others = decision
                .alternatives
                .iter()
                .map(|text| format!("Instead of: {}", page.plain(text)));
            [page.plain(&decision.decision)].into_iter().chain(why).chain(others).collect()
        });
        let is_loose = |e: &&Evidence| !session.criteria.iter().any(|c| c.evidence.contains(&e.id));
        page.list("Other evidence", session.evidence.iter().filter(is_loose), |page, e| {
            vec![claimed(page, e)]
        });
        page.list("Non-goals", &session.contract.non_goals, |page, text| vec![page.plain(text)]);
        page.list("Warnings", &verdict.warnings, |page, text| vec![page.plain(text)]);
        match &findings.files {
            Some(files) if files.count() > 0 => {
                let heading = format!("Files changed ({})", files.count());
                page.list(&heading, &files.changed_files, |page, file| vec![page.code(file)]);
                if files.more_changed_files > 0 {
                    page.block(format!("And {} more.", files.more_changed_files));
                }
            }
            Some(_) => page.block("No file changed since the goal was defined."),
            None => page.block("Which files changed is not known here."),
        }
    }

    fn criterion(&self, page: &Page, criterion: &Criterion) -> Vec<String> {
        let status = self.findings.status_of(criterion);
        let remark = match (status, &criterion.check) {
            (CriterionStatus::Met, Some(_)) => "met, observed".into(),
            (CriterionStatus::Met, None) if criterion.evidence.is_empty() => {
                "claimed without evidence".into()
            }
            (CriterionStatus::Met, None) => "met, claimed".into(),
            _ => word(status).replace('_', " "),
        };
        let optional = if criterion.required { "" } else { ", optional" };
        let (tick, text) =
            (tick(status == CriterionStatus::Met), page.plain(&criterion.description));
        let mut lines = vec![format!("{tick} {text} (**{remark}**{optional})")];
        lines.extend(
            self.findings.checks.get(&criterion.id).into_iter().flat_map(|s| observed(page, s)),
        );
        let evidence = self.session.evidence.iter().filter(|e| criterion.evidence.contains(&e.id));
        lines.extend(evidence.map(|evidence| claimed(page, evidence)));
        let note = criterion.note.iter().filter(|_| status != CriterionStatus::Waived);
        lines.extend(note.map(|note| format!("Note: {}", page.plain(note))));
        lines
    }
}

fn observed(page: &Page, standing: &Standing) -> Vec<String> {
    let ran = |run: &Proof| {
        let code = run.exit_code.map(|code| format!(", exit code {code}")).unwrap_or_default();
        let took = run.duration_ms.map(|ms| match ms {
            ..1000 => format!(" in {ms} ms"),
            _ => format!(" in {:.1} s", ms as f64 / 1000.0),
        });
        let (command, status) = (page.code(&run.command), word(run.status).replace('_', " "));
        format!(
            "observed: {command} {status}{code},{} at {}",
            took.unwrap_or_default(),
            moment(run.started_at)
        )
    };
    let run = standing.run.iter().filter(|run| run.status != Ending::Unfinished).map(ran);
    let shortfall = standing
        .shortfall
        .iter()
        .map(|s| format!("{}: {}", word(s.reason), page.plain(&s.message)));
    run.chain(shortfall).collect()
}

fn claimed(page: &Page, evidence: &Evidence) -> String {
    let Evidence { kind, summary, command, signed, .. } = evidence;
    let command = command.as_ref().map(|text| format!(", {}", page.code(text))).unwrap_or_default();
    format!(
        "claimed: {} ({}{command}) at {}",
        page.plain(summary),
        page.plain(kind),
        moment(signed.at)
    )
}

fn noted(page: &Page, note: &Option<String>) -> String {
    note.as_ref().map(|note| format!(": {}", page.plain(note))).unwrap_or_default()
}

fn tick(is_ticked: bool) -> &'static str {
    if is_ticked { "[x]" } else { "[ ]" }
}

fn moment(time: Time) -> String {
    format!("{:.0}", jiff::Timestamp::from_millisecond(time.0).unwrap_or_default())
}
