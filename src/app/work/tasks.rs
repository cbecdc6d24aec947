//! The operations that change tasks. Each is one transaction, all or nothing.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Noted;
use super::keeper::Keeper;
use super::lists::Wanted;
use crate::app::App;
use crate::app::guard::gate;
use crate::error::{INVALID_ARGUMENT, Result};
use crate::store::{Scope, Tx};
use crate::tracker::input::{self, MAX_LINKS};
use crate::tracker::names::{Ref, in_one_scope};
use crate::tracker::rules::{self, Edit};
use crate::tracker::view::TaskView;
use crate::tracker::words::Scopes;
use crate::tracker::*;

pub type Session = Option<String>;
pub type Changed = Result<Noted<Vec<TaskView>>>;

#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct NewTask {
    pub title: String,
    // A tool requires it: a model's task is read by others. A person may leave it out.
    #[schemars(with = "String")]
    pub description: Option<String>,
    // The aliases are the keys of a batch file.
    #[serde(alias = "type")]
    #[schemars(with = "Option<TaskType>")]
    pub task_type: Option<String>,
    #[schemars(with = "Option<Priority>")]
    pub priority: Option<String>,
    pub parent: Option<Ref>,
    pub blocked_by: Option<Vec<Ref>>,
    #[serde(alias = "label")]
    pub labels: Option<Vec<String>>,
    pub category: Option<String>,
    pub key: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct Update {
    pub refs: Vec<Ref>,
    pub title: Option<String>,
    pub description: Option<String>,
    #[schemars(with = "Option<TaskType>")]
    pub task_type: Option<String>,
    #[schemars(with = "Option<Priority>")]
    pub priority: Option<String>,
    #[schemars(with = "Option<State>")]
    pub state: Option<String>,
    #[serde(default)]
    pub cascade: bool,
    pub parent: Option<Ref>,
    pub blocked_by: Option<Vec<Ref>>,
    pub labels: Option<Vec<String>>,
    pub category: Option<String>,
    pub design: Option<String>,
    pub meta: Option<Map<String, Value>>,
    pub session_id: Session,
    /// Written before the change of state.
    #[serde(skip)]
    pub comment: Option<String>,
    /// This and the next are a person's to set: no tool's arguments can reach them.
    #[serde(skip)]
    pub force: bool,
    #[serde(skip)]
    pub override_gate: bool,
}

impl Update {
    pub fn moving(refs: Vec<Ref>, state: State, session_id: Session) -> Self {
        Self { refs, state: Some(state.to_string()), session_id, ..Self::default() }
    }

    fn checked(&self) -> Result<Edit> {
        let required = |text: &input::Text, given: &Option<String>| {
            given.clone().map(|given| text.required(given)).transpose()
        };
        let optional = |text: &input::Text, given: &Option<String>| {
            given.clone().map(|given| text.optional(Some(given))).transpose()
        };
        let blockers = |refs: &Vec<Ref>| {
            input::at_most(MAX_LINKS, refs, "blockers")?;
            refs.iter().map(Ref::task).collect::<Result<_>>()
        };
        Ok(Edit {
            title: required(&input::TITLE, &self.title)?,
            description: required(&input::DESCRIPTION, &self.description)?,
            kind: TaskType::parse_if(&self.task_type)?,
            priority: Priority::parse_if(&self.priority)?,
            state: State::parse_if(&self.state)?,
            category: optional(&input::CATEGORY, &self.category)?,
            design: optional(&input::DESIGN, &self.design)?.map(Option::unwrap_or_default),
            meta: self.meta.clone().map(input::meta).transpose()?,
            labels: self.labels.as_deref().map(input::labels).transpose()?,
            parent: self.parent.as_ref().map(Ref::task_or_none).transpose()?,
            blocked_by: self.blocked_by.as_ref().map(blockers).transpose()?,
            comment: required(&input::COMMENT, &self.comment)?,
            force: self.force,
        })
    }
}

impl NewTask {
    fn checked(self) -> Result<(Edit, Option<String>)> {
        let Self { task_type, priority, parent, blocked_by, labels, category, .. } = self;
        let (title, description) = (Some(self.title), self.description);
        #[rustfmt::skip]
        let fields = Update {
            title, description, task_type, priority, parent, blocked_by, labels, category,
            ..Update::default()
        };
        Ok((fields.checked()?, input::KEY.optional(self.key)?))
    }
}

impl App {
    /// A later task may name an earlier one of the same batch.
    pub fn add_tasks(&self, tasks: Vec<NewTask>, scope: Scope, session: &Session) -> Changed {
        let is_batch = tasks.len() > 1;
        let placed = |index: usize| {
            move |error: crate::error::Error| match is_batch {
                true => error.at(format_args!("Item {}", index + 1)),
                false => error,
            }
        };
        let checked =
            tasks.into_iter().enumerate().map(|(i, task)| task.checked().map_err(placed(i)));
        let checked = checked.collect::<Result<Vec<_>>>()?;
        let demands = gate::Demands::of_project(self, scope);
        self.write(scope, session.as_deref(), |tx| {
            let add = |(index, (fields, key)): (usize, &(Edit, Option<String>))| {
                let first_warning = tx.warning_count();
                let task = rules::add(tx, fields, key.as_deref()).map_err(placed(index))?;
                demands.added(tx, &task)?;
                Ok(TaskView {
                    warnings: tx.warnings_from(first_warning),
                    ..TaskView::of(tx, task)?
                })
            };
            checked.iter().enumerate().map(add).collect()
        })
    }

    /// With `cascade`, the tasks that were cancelled below each follow it in the result.
    pub fn update_tasks(&self, update: Update) -> Changed {
        let (scope, names) = in_one_scope(&update.refs)?;
        let edit = update.checked()?;
        input::TITLE.refuse_cut(&edit.title)?;
        input::DESCRIPTION.refuse_cut(&edit.description)?;
        input::DESIGN.refuse_cut(&edit.design)?;
        input::META.refuse_cut(edit.meta.iter().flat_map(|meta| meta.values()))?;
        let keeper = match edit.state {
            Some(State::Done) => Keeper::for_finishing(self, scope, &names, update.override_gate)?,
            Some(State::InProgress) => Keeper::for_starting(self, scope)?,
            _ => Keeper::new(self),
        };
        let cascades = update.cascade && edit.state == Some(State::Cancelled);
        let changed = self.change_each(&update.refs, &update.session_id, |tx, task| {
            let below = match cascades {
                true => rules::cancel_below(tx, &keeper, task, edit.force)?,
                false => Vec::new(),
            };
            rules::update(tx, &keeper, task, &edit).map(|()| below)
        });
        let mut changed = keeper.conclude(changed, &update.session_id)?;
        if scope == Scope::Local && edit.state.is_some_and(State::is_finished) {
            self.leave_branches(&mut changed);
        }
        // mcp-tasks' line, for the prompts that its users have written.
        if let ([task], Some(State::Done), Scope::Local) = (&changed.value[..], edit.state, scope)
            && self.places().is_ok_and(|places| places.has_files)
        {
            let text = task
                .description
                .lines()
                .find(|line| !line.trim().is_empty())
                .unwrap_or(&task.title);
            changed.notes.message =
                Some(format!("Task completed: {}", crate::text::shorten(text, 200)));
        }
        Ok(changed)
    }

    /// Claims and starts the best ready task, as `brief` orders them across the stores.
    pub fn start_next(&self, wanted: Wanted, scope: &Option<String>, session: &Session) -> Changed {
        let mut filter = wanted.checked()?;
        (filter.ready, filter.not_state) = (Some(true), Some(State::Review));
        let mut scopes = match filter.linked.first() {
            Some((_, parent)) => vec![parent.scope],
            None => self.scopes(Scopes::parse_if(scope)?.unwrap_or_default()).to_vec(),
        };
        if scopes.len() > 1 && self.has_store(Scope::Global)? {
            let best =
                |scope| Ok(self.read(scope, |db| filter.best(db))?.value.map(|(place, _)| place));
            let [local, global]: [Result<_>; 2] = [Scope::Local, Scope::Global].map(best);
            // With no local task in sight, the local write still goes first: its pull may bring one.
            if let (Some(local), Some(global)) = (local?, global?)
                && global > local
            {
                scopes.reverse();
            }
        }
        let none = || {
            NO_READY_TASK.error("No task is ready").hints(
                "Call task_list to see what is claimed, blocked or in review.",
                "`taskrig task board` shows what is claimed, blocked or in review.",
            )
        };
        for scope in scopes {
            if !self.has_store(scope)? {
                continue;
            }
            let keeper = Keeper::for_starting(self, scope)?;
            let started = self.write(scope, session.as_deref(), |tx| {
                let mut task = Task::at(tx, filter.best(tx)?.ok_or_else(none)?.1)?;
                rules::update(tx, &keeper, &mut task, &Edit::moving_to(State::InProgress))?;
                Ok(vec![TaskView::of(tx, task)?])
            });
            if !started.as_ref().is_err_and(|error| error.code() == NO_READY_TASK) {
                return keeper.conclude(started, session);
            }
        }
        Err(none())
    }

    pub fn claim_tasks(&self, refs: &[Ref], force: bool, session: &Session) -> Changed {
        self.change(refs, session, |tx, task| {
            rules::claim(tx, task, force)?;
            gate::Demands::on(self, tx.scope, task).remember(tx, task)
        })
    }

    pub fn unclaim_tasks(&self, refs: &[Ref], force: bool, session: &Session) -> Changed {
        let mut changed = self.change(refs, session, |tx, task| rules::unclaim(tx, task, force))?;
        self.leave_branches(&mut changed);
        Ok(changed)
    }

    pub fn comment(&self, task: Ref, text: String, session: &Session) -> Changed {
        let comment = [Change::Comment(input::COMMENT.required(text)?)];
        self.change(&[task], session, |tx, task| task.change(tx, &comment))
    }

    pub fn relabel(
        &self,
        refs: &[Ref],
        add: &[String],
        remove: &[String],
        session: &Session,
    ) -> Changed {
        let (add, remove) = (input::labels(add)?, input::labels(remove)?);
        if add.is_empty() && remove.is_empty() {
            return Err(INVALID_ARGUMENT.error("Name a label to add or to remove"));
        }
        self.change(refs, session, |tx, task| rules::relabel(tx, task, &add, &remove))
    }

    pub fn assign(&self, refs: &[Ref], to: Option<String>, session: &Session) -> Changed {
        let to = to.map(|to| input::TARGET.required(to)).transpose()?;
        self.change(refs, session, |tx, task| rules::assign(tx, task, to.as_deref()))
    }

    /// Makes the link, or with `wanted` false removes it.
    pub fn link(
        &self,
        ends: [&Ref; 2],
        relation: &str,
        wanted: bool,
        session: &Session,
    ) -> Changed {
        let (source, target) = (ends[0].task()?, ends[1].task()?);
        let relation = Relation::parse(relation)?;
        links::same_scope(source.scope, target.scope)?;
        self.write_named(source, session, |tx| {
            let (source, mut target) = (Task::named(tx, source)?, Task::named(tx, target)?);
            let first_warning = tx.warning_count();
            (if wanted { links::link } else { links::unlink })(tx, &source, relation, &mut target)?;
            let warnings = tx.warnings_from(first_warning);
            let view = |id| Ok(TaskView { warnings: warnings.clone(), ..TaskView::at(tx, id)? });
            [source.id, target.id].into_iter().map(view).collect()
        })
    }

    /// Gives the tasks as they were.
    pub fn purge_tasks(&self, refs: &[Ref]) -> Changed {
        let (_, names) = in_one_scope(refs)?;
        self.write_named(names[0], &None, |tx| {
            let purge = |name: &Name| {
                let task = Task::named(tx, *name)?;
                let view = TaskView::of(tx, task.clone())?;
                rules::purge(tx, &task).map(|()| view)
            };
            names.iter().map(purge).collect()
        })
    }

    /// A write about a record that must exist, which is no reason to create a database.
    pub(super) fn write_named<T>(
        &self,
        name: Name,
        session: &Session,
        change: impl FnMut(&Tx) -> Result<T>,
    ) -> Result<Noted<T>> {
        if !self.has_store(name.scope)? {
            return Err(name.not_found());
        }
        self.write(name.scope, session.as_deref(), change)
    }

    fn change(
        &self,
        refs: &[Ref],
        session: &Session,
        one: impl Fn(&Tx, &mut Task) -> Result<()>,
    ) -> Changed {
        self.change_each(refs, session, |tx, task| one(tx, task).map(|()| Vec::new()))
    }

    /// `one` gives the other tasks that it changed.
    fn change_each(
        &self,
        refs: &[Ref],
        session: &Session,
        one: impl Fn(&Tx, &mut Task) -> Result<Vec<Task>>,
    ) -> Changed {
        let (_, names) = in_one_scope(refs)?;
        self.write_named(names[0], session, |tx| {
            let mut changed = indexmap::IndexMap::new();
            for name in &names {
                let (mut task, first_warning) = (Task::named(tx, *name)?, tx.warning_count());
                let others = one(tx, &mut task)?;
                changed.insert(task.id, tx.warnings_from(first_warning));
                changed.extend(others.into_iter().map(|other| (other.id, Vec::new())));
            }
            // Only now: a later task's change may have unblocked an earlier one.
            let view = |(id, warnings)| Ok(TaskView { warnings, ..TaskView::at(tx, id)? });
            changed.into_iter().map(view).collect()
        })
    }
}
