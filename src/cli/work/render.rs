//! Tasks and facts as text for people.

use std::fmt::{Display, Write};

use anstyle::Style;
use serde_json::json;

use super::args::cell;
use crate::app::work::lists::Brief;
use crate::cli::output::{BAD, BOLD, DIM, GOOD, PLAIN, WARN, clip, paint, table};
use crate::store::{Span, Time};
use crate::text::{one_line, printable};
use crate::tracker::history::Entry;
use crate::tracker::query::ClaimCount;
use crate::tracker::view::{FactDetails, FactView, TaskDetails, TaskView};
use crate::tracker::{FactStatus, Priority, State};

/// A row shows this much of a text, also where no terminal limits it.
const ROW_TEXT: usize = 120;

/// An open task that waits for another shows as `blocked*`.
pub fn state(task: &TaskView) -> (Style, String) {
    let style = match task.state {
        State::Open if !task.blocked_by.is_empty() => return (WARN, "blocked*".into()),
        State::Open => PLAIN,
        State::InProgress | State::Review => BOLD,
        State::Blocked => WARN,
        State::Done => GOOD,
        State::Cancelled => DIM,
    };
    (style, task.state.to_string())
}

pub fn priority_style(priority: Priority) -> Style {
    match priority {
        Priority::Low => DIM,
        Priority::Medium => PLAIN,
        Priority::High => WARN,
        Priority::Critical => BAD,
    }
}

fn plain(value: impl Display) -> (Style, String) {
    (PLAIN, clip(&value.to_string(), ROW_TEXT))
}

fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn ago(time: Time) -> String {
    format!("{} ago", Span(Time::now().0 - time.0))
}

pub fn tasks<'a>(tasks: impl IntoIterator<Item = &'a TaskView>, wide: bool) -> String {
    let row = |task: &TaskView| {
        let priority = (priority_style(task.priority), task.priority.to_string());
        let holder = plain(task.claimed_by.as_deref().unwrap_or("-"));
        let mut row = vec![plain(task.id), state(task), priority, plain(task.kind), holder];
        if wide {
            row.push(plain(task.assigned_to.as_deref().unwrap_or("-")));
            row.extend(
                [
                    joined(task.labels.iter().flatten()),
                    joined(&task.blocked_by),
                    ago(task.updated_at),
                ]
                .map(plain),
            );
        }
        row.push(plain(&task.title));
        row
    };
    let more: &[&str] = if wide { &["ASSIGNED", "LABELS", "BLOCKED BY", "UPDATED"] } else { &[] };
    let header = [&["ID", "STATE", "PRIORITY", "TYPE", "CLAIMED BY"], more, &["TITLE"]].concat();
    let rows: Vec<_> = tasks.into_iter().map(row).collect();
    if rows.is_empty() { "No tasks.\n".into() } else { table(&header, rows) }
}

pub fn facts(facts: &[FactView], wide: bool) -> String {
    let row = |fact: &FactView| {
        let style = if fact.status == FactStatus::Verified { GOOD } else { DIM };
        let by = plain(fact.verified_by.as_deref().unwrap_or("-"));
        let mut row = vec![plain(fact.id), (style, fact.status.to_string()), by];
        row.extend(wide.then(|| plain(fact.proof.as_deref().unwrap_or("-"))));
        row.push(plain(&fact.claim));
        row
    };
    let more: &[&str] = if wide { &["PROOF"] } else { &[] };
    let header = [&["ID", "STATUS", "VERIFIED BY"], more, &["CLAIM"]].concat();
    if facts.is_empty() { "No facts.\n".into() } else { table(&header, facts.iter().map(row)) }
}

pub fn claims(claims: &[ClaimCount]) -> String {
    let row = |c: &ClaimCount| {
        [c.actor.clone(), cell(&json!(c.scope)), c.count.to_string(), ago(c.oldest_claimed_at)]
            .map(plain)
            .into()
    };
    table(&["ACTOR", "SCOPE", "TASKS", "OLDEST"], claims.iter().map(row))
}

pub fn brief(brief: &Brief) -> String {
    let mut text = String::new();
    let mut section = |title: &str, body: String, omitted: usize| {
        let more = if omitted > 0 { format!("and {omitted} more\n") } else { String::new() };
        let _ = writeln!(text, "{}\n{body}{more}", paint(BOLD, title));
    };
    let mut mine = tasks(brief.mine.iter().map(|one| &one.task), false);
    for one in &brief.mine {
        if let Some(comment) = &one.last_comment {
            let note = format!("{}, {}: {}", one.task.id, comment.actor, comment.body);
            let _ = writeln!(mine, "{}", paint(DIM, clip(&note, ROW_TEXT)));
        }
    }
    section(&format!("Yours ({})", brief.actor), mine, brief.mine_omitted);
    section("Ready", tasks(&brief.ready, false), 0);
    if !brief.stale.is_empty() {
        section("Stale claims", tasks(&brief.stale, false), brief.stale_omitted);
    }
    if !brief.labels.is_empty() {
        let labels = brief
            .labels
            .iter()
            .map(|label| format!("{} ({})", one_line(&label.name), label.task_count));
        section("Labels", joined(labels) + "\n", brief.labels_omitted);
    }
    text.trim_end().to_owned()
}

pub fn tree(tree: &[(usize, TaskView)]) -> String {
    const DEEPEST_INDENT: usize = 40;
    // From the end: whether more siblings follow at each depth.
    let (mut lines, mut follows) = (Vec::new(), Vec::new());
    for (depth, task) in tree.iter().rev() {
        follows.resize(depth + 1, false);
        let stem = |level: usize| match (level == *depth, follows[level]) {
            (true, true) => "├─ ",
            (true, false) => "└─ ",
            (false, true) => "│  ",
            (false, false) => "   ",
        };
        let indent: String =
            (depth.saturating_sub(DEEPEST_INDENT) + 1..=*depth).map(stem).collect();
        let (style, state) = state(task);
        lines.push(format!(
            "{indent}{} {} {}\n",
            task.id,
            paint(style, state),
            clip(&task.title, ROW_TEXT)
        ));
        follows[*depth] = true;
    }
    lines.into_iter().rev().collect()
}

/// A heading, and under it the fields that have a value.
fn record(heading: String, fields: impl IntoIterator<Item = (String, String)>) -> String {
    let mut text = paint(BOLD, heading) + "\n";
    for (name, value) in fields.into_iter().filter(|(_, value)| !value.is_empty()) {
        let _ = writeln!(text, "  {} {}", paint(DIM, format!("{name:<12}")), one_line(&value));
    }
    text
}

fn paragraph(text: &mut String, title: &str, body: &str) {
    if !body.is_empty() {
        let _ = writeln!(text, "\n{}", paint(BOLD, title));
        text.extend(body.lines().map(|line| format!("  {}\n", printable(line))));
    }
}

pub fn details(details: &TaskDetails) -> String {
    let task = &details.task;
    let claim =
        task.claimed_by.as_ref().zip(task.claimed_at).map(|(by, at)| format!("{by}, {}", ago(at)));
    let fields = [
        ("state", state(task).1),
        ("type", task.kind.to_string()),
        ("priority", task.priority.to_string()),
        ("claimed by", joined(claim)),
        ("assigned to", joined(&task.assigned_to)),
        ("labels", joined(task.labels.iter().flatten())),
        ("category", joined(&task.category)),
        ("branch", joined(&task.branch)),
        ("waits for", joined(&task.blocked_by)),
        ("mentions", joined(details.referenced.iter().flatten())),
        ("created", task.created_at.to_string()),
        ("updated", task.updated_at.to_string()),
    ];
    let fields = (fields.into_iter().map(|(name, value)| (name.to_owned(), value)))
        .chain(task.meta.clone())
        .chain(details.extra.iter().map(|(name, value)| (name.clone(), cell(value))));
    let mut text = record(format!("{} {}", task.id, task.title), fields);
    paragraph(&mut text, "Description", &task.description);
    paragraph(&mut text, "Design", &task.design);
    let links = details.links.iter().map(|link| {
        let ends = [task.id, link.task_id];
        let [source, target] = if link.direction == "outgoing" { ends } else { [ends[1], ends[0]] };
        format!("{source} {} {target}\n", link.relation)
    });
    paragraph(&mut text, "Links", &links.collect::<String>());
    paragraph(&mut text, "History", &details.events.iter().map(entry).collect::<String>());
    text
}

fn entry(entry: &Entry) -> String {
    let what = match (&entry.field, &entry.body) {
        (Some(field), _) => format!("{field}: {}", change(&entry.old_value, &entry.new_value)),
        (None, Some(body)) => format!("{}: {}", entry.kind, body.replace('\n', "\n    ")),
        (None, None) => entry.kind.clone(),
    };
    format!("{}  {}  {what}\n", entry.created_at, one_line(&entry.actor))
}

fn change(old: &Option<String>, new: &Option<String>) -> String {
    let [old, new] = [old, new].map(|value| clip(value.as_deref().unwrap_or("-"), ROW_TEXT / 2));
    format!("{old} → {new}")
}

pub fn fact_details(FactDetails { fact, events }: &FactDetails) -> String {
    let fields = [
        ("verified by", joined(&fact.verified_by)),
        ("verified at", joined(fact.verified_at)),
        ("created", fact.created_at.to_string()),
    ];
    let mut text = record(
        format!("{} {}", fact.id, fact.status),
        fields.map(|(name, value)| (name.to_owned(), value)),
    );
    paragraph(&mut text, "Claim", &fact.claim);
    paragraph(&mut text, "Proof", fact.proof.as_deref().unwrap_or_default());
    let history = events.iter().map(|event| {
        let changed = event.old_value.is_some().then(|| change(&event.old_value, &event.new_value));
        let said = changed.as_ref().or(event.proof.as_ref()).or(event.note.as_ref());
        let said = said.map(|said| format!(": {}", clip(said, ROW_TEXT))).unwrap_or_default();
        format!("{}  {}  {}{said}\n", event.created_at, one_line(&event.actor), event.kind)
    });
    paragraph(&mut text, "History", &history.collect::<String>());
    text
}
