//! `taskrig task`: from flags to operations.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::ExitCode;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::args::{self, Printer, span, text, text_if};
use super::task_args::{self, Add, Command, Fields, Filters, Move, Search};
use super::{board, render};
use crate::app::App;
use crate::app::work::Noted;
use crate::app::work::lists::Wanted;
use crate::app::work::tasks::{NewTask, Update};
use crate::cli::output::{self, PLAIN, table};
use crate::error::{INVALID_ARGUMENT, Result};
use crate::store::Scope;
use crate::text::shorten;
use crate::tracker::names::Ref;
use crate::tracker::query::{Linked, TaskFilter};
use crate::tracker::view::{MyTask, TaskDetails, TaskView};
use crate::tracker::words::Scopes;
use crate::tracker::{Priority, Relation, State, TaskType, input};

crate::codes! {
    INVALID_BATCH_FILE = "invalid_batch_file", Invalid;
}

#[rustfmt::skip]
const FIELDS: &[&str] = &[
    "id", "title", "description", "type", "priority", "state", "claimed_by", "claimed_at",
    "assigned_to", "created_at", "updated_at", "scope", "blocked_by", "parent", "labels", "category",
    "design", "meta", "branch", "last_comment",
];

pub fn run(command: Command, app: &App, printer: &Printer) -> Result<ExitCode> {
    let rows = |tasks: &[TaskView]| render::tasks(tasks, printer.wide);
    let list = |filter: TaskFilter, flags: &Filters| {
        printer.list(
            app.find_tasks(&filter, &flags.list.paging(printer))?,
            &flags.list,
            FIELDS,
            rows,
        )
    };
    let changed = match command {
        Command::List(flags) => return list(filter(&flags)?, &flags),
        Command::Ready(flags) => {
            return list(TaskFilter { ready: Some(true), ..filter(&flags)? }, &flags);
        }
        Command::Search(Search { text, include_comments: in_comments, filters }) => {
            return list(
                TaskFilter { text: Some(text), in_comments, ..filter(&filters)? },
                &filters,
            );
        }
        Command::Mine(flags) => {
            let rows =
                |mine: &[MyTask]| render::tasks(mine.iter().map(|one| &one.task), printer.wide);
            return printer.list(app.my_tasks(&flags.paging(printer))?, &flags, FIELDS, rows);
        }
        Command::Board(flags) => return board::show(app, filter(&flags)?, &flags.list, printer),
        Command::Show { ids, since, no_events } => {
            return show(app, &ids, since, no_events, printer);
        }
        Command::Tree { id } => return tree(app, &id, printer),
        Command::Labels(scope) => {
            return printer.records(app.labels(scope.get())?, |labels| {
                let rows = labels
                    .iter()
                    .map(|l| vec![(PLAIN, l.name.clone()), (PLAIN, l.task_count.to_string())]);
                table(&["LABEL", "TASKS"], rows)
            });
        }
        Command::Claims { scope } => {
            return printer.records(app.claims(Scopes::parse(&scope)?)?, render::claims);
        }

        Command::Add(flags) => {
            let scope = Scope::global_if(flags.global);
            app.add_tasks(new_tasks(flags)?, scope, &None)
        }
        Command::Update(flags) => app.update_tasks(update(flags)?),
        Command::Next { label, parent, category, scope } => {
            app.start_next(Wanted { state: None, label, parent, category }, &scope, &None)
        }
        Command::Claim(flags) => app.claim_tasks(&flags.ids, flags.force, &None),
        Command::Unclaim(flags) => app.unclaim_tasks(&flags.ids, flags.force, &None),
        Command::Start(tasks) => app.update_tasks(moving(tasks, State::InProgress)?),
        Command::Review(tasks) => app.update_tasks(moving(tasks, State::Review)?),
        Command::Reopen(tasks) => app.update_tasks(moving(tasks, State::Open)?),
        Command::Block(mut tasks) => {
            tasks.comment.get_or_insert_default();
            app.update_tasks(moving(tasks, State::Blocked)?).map_err(|error| match error.code() {
                crate::tracker::COMMENT_REQUIRED => error.hint("Say why with --comment."),
                _ => error,
            })
        }
        Command::Done { tasks, override_gate } => {
            app.update_tasks(Update { override_gate, ..moving(tasks, State::Done)? })
        }
        Command::Cancel { tasks, cascade } => {
            app.update_tasks(Update { cascade, ..moving(tasks, State::Cancelled)? })
        }
        Command::Comment { id, text: comment } => app.comment(id, text(comment)?, &None),
        Command::Label { ids, add, remove } => app.relabel(&ids, &add, &remove, &None),
        Command::Link(link) => app.link([&link.source, &link.target], &link.relation, true, &None),
        Command::Unlink(link) => {
            app.link([&link.source, &link.target], &link.relation, false, &None)
        }
        Command::Assign { ids, to } => app.assign(&ids, Some(to), &None),
        Command::Unassign { ids } => app.assign(&ids, None, &None),
        Command::Purge { ids } => app.purge_tasks(&ids),
    };
    printer.records(changed?, rows)
}

fn filter(flags: &Filters) -> Result<TaskFilter> {
    let links = [
        (Linked::TargetsOf(Relation::ParentOf), &flags.parent),
        (Linked::TargetsOf(Relation::Blocks), &flags.blocks),
        (Linked::SourcesOf(Relation::Blocks), &flags.blocked_by),
        (Linked::EitherWay(Relation::RelatesTo), &flags.relates_to),
    ];
    let linked =
        links.into_iter().filter_map(|(how, id)| Some(id.as_ref()?.task().map(|name| (how, name))));
    Ok(TaskFilter {
        finished_too: flags.all,
        state: State::parse_if(&flags.state)?,
        kind: TaskType::parse_if(&flags.task_type)?,
        priority: Priority::parse_if(&flags.priority)?,
        labels: input::labels(&flags.labels)?,
        category: flags.category.clone(),
        claimed_by: flags.claimed_by.clone(),
        unclaimed: flags.unclaimed,
        assigned_to: flags.assigned_to.clone(),
        stale: span(&flags.stale)?,
        since: span(&flags.since)?,
        linked: linked.collect::<Result<_>>()?,
        ..TaskFilter::default()
    })
}

fn moving(tasks: Move, state: State) -> Result<Update> {
    let (comment, force) = (text_if(tasks.comment)?, tasks.claim.force);
    Ok(Update { comment, force, ..Update::moving(tasks.claim.ids, state, None) })
}

fn blockers(given: Option<Vec<Ref>>) -> Option<Vec<Ref>> {
    given.map(|ids| ids.into_iter().filter(|id| !matches!(id.task_or_none(), Ok(None))).collect())
}

fn update(flags: task_args::Update) -> Result<Update> {
    let task_args::Update { tasks, title, state, fields, design, meta, cascade, override_gate } =
        flags;
    let Fields { description, task_type, priority, labels, parent, blocked_by, category } = fields;
    let meta = meta.map(|json| serde_json::from_str(&json)).transpose();
    Ok(Update {
        title: text_if(title)?,
        description: text_if(description)?,
        design: text_if(design)?,
        meta: meta.map_err(|cause| {
            INVALID_ARGUMENT.error(format!("--meta needs a JSON object: {cause}"))
        })?,
        blocked_by: blockers(blocked_by),
        task_type,
        priority,
        state,
        labels,
        parent,
        category,
        cascade,
        override_gate,
        ..moving(tasks, State::Open)?
    })
}

fn new_tasks(flags: Add) -> Result<Vec<NewTask>> {
    if let Some(path) = &flags.from_file {
        return batch(path);
    }
    let Fields { description, task_type, priority, labels, parent, blocked_by, category } =
        flags.fields;
    let (title, description) = (text(flags.title.unwrap_or_default())?, text_if(description)?);
    let (blocked_by, key) = (blockers(blocked_by), flags.key);
    Ok(vec![NewTask {
        title,
        description,
        task_type,
        priority,
        parent,
        blocked_by,
        labels,
        category,
        key,
    }])
}

#[derive(Deserialize)]
struct BatchItem {
    #[serde(flatten)]
    task: NewTask,
    #[serde(flatten)]
    unknown: BTreeMap<String, IgnoredAny>,
}

fn batch(path: &Path) -> Result<Vec<NewTask>> {
    let items: Vec<BatchItem> = serde_json::from_str(&args::file(path)?).map_err(|cause| {
        INVALID_BATCH_FILE
            .error(format!("{}: {cause}", path.display()))
            .hint(r#"It must be a JSON array such as [{"title": "...", "description": "..."}]."#)
    })?;
    let unknown: BTreeSet<_> = items.iter().flat_map(|item| item.unknown.keys()).collect();
    if !unknown.is_empty() {
        let keys: Vec<_> = unknown.into_iter().map(String::as_str).collect();
        let keys = keys.join(", ");
        output::warn(&format!(
            "{}: these keys are ignored: {}",
            path.display(),
            shorten(&keys, 500)
        ));
    }
    Ok(items.into_iter().map(|item| item.task).collect())
}

fn show(
    app: &App,
    ids: &[Ref],
    since: Option<String>,
    no_events: bool,
    printer: &Printer,
) -> Result<ExitCode> {
    let all = Noted::gather(ids.iter().map(|id| {
        let mut shown = app.show_task(id, since.as_deref())?;
        let TaskDetails { task, events, events_omitted, referenced, .. } = &mut shown.value;
        let past =
            events.iter().flat_map(|entry| [&entry.body, &entry.old_value, &entry.new_value]);
        let texts = [&task.title, &task.description].into_iter().chain(past.flatten());
        *referenced = Some(app.referenced(task.id, texts)?);
        if no_events {
            *events_omitted += std::mem::take(events).len();
        }
        Ok(shown)
    }))?;
    printer.records(all, |all| all.iter().map(render::details).collect::<Vec<_>>().join("\n"))
}

fn tree(app: &App, id: &Ref, printer: &Printer) -> Result<ExitCode> {
    let tree = app.task_tree(id)?;
    // Written as text, because a nested value of any depth would need a stack of any depth.
    let mut json = String::new();
    for (index, (depth, task)) in tree.value.iter().enumerate() {
        let object = serde_json::json!(task).to_string();
        json += object.strip_suffix('}').unwrap_or_default();
        json += r#","children":["#;
        let next = tree.value.get(index + 1).map(|(depth, _)| *depth);
        let closed = (depth + 1).saturating_sub(next.unwrap_or(0));
        json += &"]}".repeat(closed);
        json += if closed > 0 && next.is_some() { "," } else { "" };
    }
    printer.print(&RawValue::from_string(json).ok(), &tree.notes, || render::tree(&tree.value))
}
