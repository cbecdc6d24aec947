//! Sessions and verdicts for people.

use serde_json::Value;

use crate::cli::output::{BAD, BOLD, DIM, GOOD, PLAIN, WARN, paint, table};
use crate::guard::report::Case;
use crate::guard::session::{CheckpointStatus, Criterion, CriterionStatus, word};
use crate::guard::verdict::Verdict;
use crate::text::{one_line, printable};

pub fn sessions(headings: &[Value]) -> String {
    if headings.is_empty() {
        return "No session is open. An agent opens one with taskguard_define_goal.".into();
    }
    let row = |heading: &Value| {
        let cell =
            |(style, field): (_, &str)| (style, heading[field].as_str().unwrap_or("-").to_owned());
        [(BOLD, "sessionId"), (PLAIN, "task"), (DIM, "updatedAt"), (PLAIN, "title")]
            .map(cell)
            .into()
    };
    table(&["SESSION", "TASK", "UPDATED", "TITLE"], headings.iter().map(row))
}

pub fn case(case: &Case) -> String {
    let Case { session, findings, .. } = case;
    let task = case.task.map(|task| format!(", gates {task}")).unwrap_or_default();
    let title = paint(BOLD, &session.contract.title);
    let head = format!(
        "{title} {}\n{}\n",
        paint(DIM, format!("({}{task})", session.id)),
        printable(&session.contract.goal)
    );
    let criterion = |criterion: &Criterion| {
        let status = findings.status_of(criterion);
        let style = match status {
            CriterionStatus::Met => GOOD,
            CriterionStatus::NotMet => BAD,
            CriterionStatus::Pending | CriterionStatus::Waived => WARN,
        };
        let proof = match (&criterion.check, criterion.evidence.len()) {
            (Some(check), _) => format!("run of {}", check.tool),
            (None, 0) => "-".into(),
            (None, _) => "claimed".into(),
        };
        let optional = if criterion.required { "" } else { " (optional)" };
        vec![(style, word(status)), (DIM, proof), (PLAIN, criterion.description.clone() + optional)]
    };
    let criteria = table(&["STATUS", "PROOF", "CRITERION"], session.criteria.iter().map(criterion));
    let checkpoints = session.checkpoints.iter().map(|checkpoint| {
        let style = if checkpoint.status == CheckpointStatus::Completed { GOOD } else { PLAIN };
        vec![(style, word(checkpoint.status)), (PLAIN, checkpoint.label.clone())]
    });
    let parts = [
        Some(head),
        (!session.criteria.is_empty()).then_some(criteria),
        (!session.checkpoints.is_empty()).then(|| table(&["STATUS", "CHECKPOINT"], checkpoints)),
        Some(verdict(&case.verdict)),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

pub fn verdict(verdict: &Verdict) -> String {
    let remaining = verdict.remaining.iter().map(|remaining| {
        let shortfall = &remaining.shortfall;
        let (reason, message) =
            (paint(BAD, format!("✗ {}:", word(shortfall.reason))), one_line(&shortfall.message));
        format!("{reason} {message}\n  {}\n", one_line(&shortfall.next))
    });
    let warnings = verdict
        .warnings
        .iter()
        .map(|text| format!("{} {}\n", paint(WARN, "warning:"), one_line(text)));
    let last = match verdict.remaining.len() {
        0 => paint(GOOD, "✓ ready"),
        count => paint(BAD, format!("not ready: {count} remaining")),
    };
    warnings.chain(remaining).chain([last, "\n".into()]).collect()
}
