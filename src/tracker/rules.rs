//! What may happen to a task: adding, claiming, editing, moving between states, purging.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::error::{Code, Error, Result};
use crate::store::{Tx, Uid};

/// Sees every start and every move to done, inside the transaction. Its error undoes the call.
pub trait Watcher {
    /// The tracker's own rules have allowed it, and it has not happened yet.
    fn finishing(&self, tx: &Tx, task: &mut Task) -> Result<()>;
    /// The caller now holds the task, in progress.
    fn started(&self, tx: &Tx, task: &mut Task, before: &Task) -> Result<()>;
}

/// Checked values for a task's fields. `None` leaves a field as it is.
#[derive(Clone, Debug, Default)]
pub struct Edit {
    pub title: Option<String>,
    pub description: Option<String>,
    pub kind: Option<TaskType>,
    pub priority: Option<Priority>,
    pub category: Option<Option<String>>,
    pub design: Option<String>,
    pub meta: Option<BTreeMap<String, String>>,
    pub labels: Option<BTreeSet<String>>,
    pub parent: Option<Option<Name>>,
    pub blocked_by: Option<Vec<Name>>,
    pub state: Option<State>,
    /// Written before the move.
    pub comment: Option<String>,
    /// Takes over another actor's claim.
    pub force: bool,
}

impl Edit {
    pub fn moving_to(state: State) -> Self {
        Self { state: Some(state), ..Self::default() }
    }

    /// The changes that need the claim. Labels, links and comments are open to all.
    pub fn field_changes(&self, task: &Task) -> Vec<Change> {
        fn new<T: Clone + PartialEq>(wanted: &Option<T>, now: &T) -> Option<T> {
            wanted.as_ref().filter(|wanted| *wanted != now).cloned()
        }
        let changes = [
            new(&self.title, &task.title).map(Change::Title),
            new(&self.description, &task.description).map(Change::Description),
            new(&self.kind, &task.kind).map(Change::Type),
            new(&self.priority, &task.priority).map(Change::Priority),
            new(&self.category, &task.category).map(Change::Category),
            new(&self.design, &task.design).map(Change::Design),
            new(&self.meta, &task.meta).map(Change::Meta),
        ];
        changes.into_iter().flatten().collect()
    }

    fn relate(&self, tx: &Tx, task: &mut Task) -> Result<()> {
        if let Some(labels) = &self.labels {
            relabel(tx, task, labels, &(&task.labels - labels))?;
        }
        if let Some(parent) = self.parent {
            links::set(tx, parent.as_slice(), Relation::ParentOf, task)?;
        }
        if let Some(blockers) = &self.blocked_by {
            links::set(tx, blockers, Relation::Blocks, task)?;
        }
        Ok(())
    }
}

/// With a `key` that was used before, gives that task and changes nothing.
pub fn add(tx: &Tx, fields: &Edit, key: Option<&str>) -> Result<Task> {
    let title = fields.title.clone().unwrap_or_default();
    if key.is_some()
        && let Some(id) = tx.value("SELECT id FROM tasks WHERE key = ? ORDER BY id", [key])?
    {
        let task = Task::at(tx, id)?;
        if task.title != title {
            let name = task.name(tx);
            tx.warn(format!(
                "Nothing was added: the key belongs to {name}, which has another title"
            ));
        }
        return Ok(task);
    }
    let task = Task {
        number: Namespace::Task.next_number(tx)?,
        title,
        description: fields.description.clone().unwrap_or_default(),
        kind: fields.kind.unwrap_or_default(),
        priority: fields.priority.unwrap_or_default(),
        category: fields.category.clone().flatten(),
        key: key.map(str::to_owned),
        created_at: tx.now,
        updated_at: tx.now,
        ..Task::default()
    };
    let uid = Uid::random();
    let id = tx.emit(&TASKS, uid, &[Change::Created(Box::new(task.clone()))])?;
    let mut task = Task { id, uid, ..task };
    fields.relate(tx, &mut task)?;
    Ok(task)
}

pub fn update(tx: &Tx, watcher: &dyn Watcher, task: &mut Task, edit: &Edit) -> Result<()> {
    let mut changes = edit.field_changes(task);
    let asks_for_claim = !changes.is_empty() || edit.state.is_some();
    if asks_for_claim && !edit.force {
        refuse_others_claim(tx, task, "claim")?;
    }
    let moves_to = edit.state.filter(|state| *state != task.state);
    if let Some(state) = moves_to {
        check_transition(tx, task, state)?;
    }
    edit.relate(tx, task)?;

    let is_mine = task.holder() == Some(&tx.caller.actor);
    let starts = edit.state == Some(State::InProgress);
    // Taking over a task in progress is a start too. Resuming one's own is not.
    if let Some(state) = moves_to.or(edit.state.filter(|_| starts && !is_mine)) {
        refuse_if_waiting(tx, task, state)?;
    }
    if moves_to == Some(State::Done) {
        watcher.finishing(tx, task)?;
    }
    if task.state.is_finished() && moves_to.is_some() {
        warn_of_finished_parent(tx, task)?;
    }

    task.change(tx, edit.comment.clone().map(Change::Comment).as_slice())?;
    changes.extend(moves_to.map(Change::State));
    if task.claim.is_none() && !starts {
        if !changes.is_empty() {
            changes.insert(0, Change::Borrowed);
            changes.push(Change::Returned);
        }
    } else if asks_for_claim {
        changes.insert(0, if is_mine { Change::Renewed } else { Change::Claimed });
        if moves_to.is_some_and(State::is_finished) {
            changes.push(Change::Released(tx.caller.actor.clone()));
        }
    }
    let before = starts.then(|| task.clone());
    task.change(tx, &changes)?;
    before.map_or(Ok(()), |before| watcher.started(tx, task, &before))
}

/// Refuses a move to `state` that must wait for the task's children or blockers.
pub fn refuse_if_waiting(tx: &Tx, task: &Task, state: State) -> Result<()> {
    if state.is_finished() {
        refuse_waiting(tx, task, OPEN_CHILDREN, "children", links::open_children(tx, task)?)?;
    }
    if matches!(state, State::InProgress | State::Done) {
        refuse_waiting(tx, task, BLOCKED_BY_OPEN, "blockers", links::open_blockers(tx, task)?)?;
    }
    Ok(())
}

/// Cancels the unfinished tasks below `task`, and gives them with parents first.
pub fn cancel_below(tx: &Tx, watcher: &dyn Watcher, task: &Task, force: bool) -> Result<Vec<Task>> {
    let edit = Edit { force, ..Edit::moving_to(State::Cancelled) };
    let mut cancelled = Vec::new();
    for (_, id) in links::descendants(tx, task)?.into_iter().rev() {
        let mut task = Task::at(tx, id)?;
        if !task.state.is_finished() {
            update(tx, watcher, &mut task, &edit)?;
            cancelled.push(task);
        }
    }
    cancelled.reverse();
    Ok(cancelled)
}

pub fn claim(tx: &Tx, task: &mut Task, force: bool) -> Result<()> {
    if task.state.is_finished() {
        let name = task.name(tx);
        return Err(TASK_TERMINAL
            .error(format!("{name} is {}, and a finished task cannot be claimed", task.state))
            .with("task_id", name)
            .with("state", task.state));
    }
    if !force {
        refuse_others_claim(tx, task, "claim")?;
    }
    let is_mine = task.holder() == Some(&tx.caller.actor);
    task.change(tx, &[if is_mine { Change::Renewed } else { Change::Claimed }])
}

pub fn unclaim(tx: &Tx, task: &mut Task, force: bool) -> Result<()> {
    if !force {
        refuse_others_claim(tx, task, "unclaim")?;
    }
    let release = task.holder().map(|holder| Change::Released(holder.to_owned()));
    task.change(tx, release.as_slice())
}

pub fn relabel(
    tx: &Tx,
    task: &mut Task,
    add: &BTreeSet<String>,
    remove: &BTreeSet<String>,
) -> Result<()> {
    let added = (add - &task.labels).into_iter().map(Change::Labelled);
    let removed = (remove & &task.labels).into_iter().map(Change::Unlabelled);
    task.change(tx, &added.chain(removed).collect::<Vec<_>>())
}

pub fn assign(tx: &Tx, task: &mut Task, to: Option<&str>) -> Result<()> {
    if task.assigned_to.as_deref() == to {
        return Ok(());
    }
    task.change(tx, &[Change::AssignedTo(to.map(str::to_owned))])
}

pub fn purge(tx: &Tx, task: &Task) -> Result<()> {
    let name = task.name(tx);
    if task.state != State::Cancelled {
        return Err(TASK_NOT_CANCELLED
            .error(format!("{name} is {}, and only a cancelled task can be purged", task.state))
            .with("task_id", name)
            .with("state", task.state));
    }
    if tx.any("SELECT 1 FROM links WHERE source = ?1 OR target = ?1", [task.id])? {
        return Err(TASK_HAS_LINKS
            .error(format!("{name} is linked to other tasks"))
            .hint("Remove its links with `taskrig task unlink` first.")
            .with("task_id", name));
    }
    tx.emit(&TASKS, task.uid, &[Change::Purged(task.number)]).map(drop)
}

/// `verb` is the call that could override the claim.
fn refuse_others_claim(tx: &Tx, task: &Task, verb: &str) -> Result<()> {
    let Some(holder) = task.holder().filter(|holder| *holder != tx.caller.actor) else {
        return Ok(());
    };
    let name = task.name(tx);
    let only_if = "Pick another task. Only if its holder has stopped,";
    Err(CLAIM_CONFLICT
        .error(format!("{name} is claimed by {holder}"))
        .hints(
            format!("{only_if} call task_{verb}(force=true)."),
            format!("{only_if} run `taskrig task {verb} {name} --force`."),
        )
        .with("claimed_by", holder)
        .with("task_id", name))
}

fn check_transition(tx: &Tx, task: &Task, to: State) -> Result<()> {
    let (from, allowed) = (task.state, task.state.next());
    if allowed.contains(&to) {
        return Ok(());
    }
    let words: Vec<_> = allowed.iter().map(|state| state.word()).collect();
    let (name, words) = (task.name(tx), words.join(", "));
    Err(INVALID_TRANSITION
        .error(format!("{name} cannot move from {from} to {to}, only to {words}"))
        .with("current_state", from)
        .with("target_state", to)
        .with("allowed_states", allowed))
}

fn refuse_waiting(tx: &Tx, task: &Task, code: Code, what: &str, open: Vec<Name>) -> Result<()> {
    const MOST_NAMED: usize = 100;
    if open.is_empty() {
        return Ok(());
    }
    let named = &open[..open.len().min(MOST_NAMED)];
    let list: Vec<_> = named.iter().take(10).map(Name::to_string).collect();
    let more = if open.len() > list.len() {
        format!(", … ({} in all)", open.len())
    } else {
        String::new()
    };
    let message = format!("{} has unfinished {what}: {}{more}", task.name(tx), list.join(", "));
    let error: Error = code.error(message).hint("Finish or cancel them first.");
    Err(error.with("task_id", task.name(tx)).with("blocking_ids", named))
}

fn warn_of_finished_parent(tx: &Tx, task: &Task) -> Result<()> {
    let parent = task.parent().map_or(Ok(None), |uid| Task::with_uid(tx, uid))?;
    if let Some(parent) = parent.filter(|parent| parent.state.is_finished()) {
        let (name, above) = (task.name(tx), parent.name(tx));
        tx.warn(format!("{name} is unfinished again, but its parent {above} is {}", parent.state));
    }
    Ok(())
}
