//! Joins the tracker's rules to what lies outside them: the gate on "done", and branches.

use std::cell::{OnceCell, RefCell};

use super::tasks::{Changed, Session};
use crate::app::App;
use crate::app::guard::gate::{self, Gate};
use crate::error::Result;
use crate::project::places::Places;
use crate::store::{Scope, Tx};
use crate::tracker::rules::Watcher;
use crate::tracker::{Change, Name, State, Task};

pub struct Keeper<'a> {
    app: &'a App,
    /// The tasks that the gate was prepared for, and the outcome.
    prepared: Option<(Vec<Task>, Result<Gate>)>,
    /// For all other tasks, so that a save which closes many lines reads the workspace once.
    late: OnceCell<Gate>,
    /// A person's decision to finish whatever the gate says.
    overriding: bool,
    /// Set if a task that is started gets a branch.
    branching: Option<Places>,
    /// Those tasks, as they were before.
    started: RefCell<Vec<Task>>,
}

impl<'a> Keeper<'a> {
    pub fn new(app: &'a App) -> Self {
        Self {
            app,
            prepared: None,
            late: OnceCell::new(),
            overriding: false,
            branching: None,
            started: RefCell::default(),
        }
    }

    pub fn for_starting(app: &'a App, scope: Scope) -> Result<Self> {
        let places = (scope == Scope::Local).then(|| app.places()).transpose()?;
        Ok(Self { branching: places.filter(|places| places.config.branches), ..Self::new(app) })
    }

    /// Follows the write with what must happen outside it.
    pub fn conclude(self, changed: Changed, session: &Session) -> Changed {
        self.app.enter_branches(changed, self.started.take(), session)
    }

    /// Does the gate's slow work now, so that other writers need not wait for it.
    pub fn for_finishing(
        app: &'a App,
        scope: Scope,
        names: &[Name],
        overriding: bool,
    ) -> Result<Self> {
        // A name that leads nowhere is reported by the write, which may pull the task in first.
        let known = app.read(scope, |db| {
            let tasks = names.iter().filter_map(|name| Task::named(db, *name).ok());
            Ok(tasks.filter(|task| task.state.next().contains(&State::Done)).collect::<Vec<_>>())
        })?;
        let tasks = Some(known.value).filter(|tasks| !tasks.is_empty());
        let prepared = tasks.map(|tasks| {
            gate::attempted(app, scope, &tasks);
            let gate = Gate::prepare(app, scope, &tasks);
            (tasks, gate)
        });
        Ok(Self { prepared, overriding, ..Self::new(app) })
    }
}

impl Watcher for Keeper<'_> {
    fn finishing(&self, tx: &Tx, task: &mut Task) -> Result<()> {
        let check = |gate: &Gate| gate.check(self.app, tx, task);
        let verdict = match &self.prepared {
            Some((tasks, gate)) if tasks.iter().any(|known| known.uid == task.uid) => {
                gate.as_ref().map_err(Clone::clone).and_then(check)
            }
            _ => match self.late.get() {
                Some(gate) => check(gate),
                None => Gate::prepare(self.app, tx.scope, std::slice::from_ref(task))
                    .and_then(|gate| check(self.late.get_or_init(|| gate))),
            },
        };
        match verdict {
            Err(refusal) if self.overriding => {
                let text = format!("The gate was overridden. It said: {refusal}");
                tx.warn(&text);
                task.change(tx, &[Change::Remark { kind: "gate_overridden".into(), text }])
            }
            verdict => verdict,
        }
    }

    fn started(&self, tx: &Tx, task: &mut Task, before: &Task) -> Result<()> {
        gate::started(self.app, tx, task)?;
        let Some(places) = &self.branching else { return Ok(()) };
        self.started.borrow_mut().push(before.clone());
        self.app.plan_branch(tx, places, task)
    }
}
