//! Joins the tracker's rules to what lies outside them: the gate on "done".

use crate::app::App;
use crate::app::guard::gate::{self, Gate};
use crate::error::Result;
use crate::store::{Scope, Tx};
use crate::tracker::rules::Watcher;
use crate::tracker::{Change, Name, State, Task};

pub struct Keeper<'a> {
    app: &'a App,
    /// The tasks that the gate was prepared for, and the outcome.
    prepared: Option<(Vec<Task>, Result<Gate>)>,
    /// A person's decision to finish whatever the gate says.
    overriding: bool,
}

impl<'a> Keeper<'a> {
    pub fn new(app: &'a App) -> Self {
        Self { app, prepared: None, overriding: false }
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
            let gate = Gate::prepare(app, scope, &tasks);
            (tasks, gate)
        });
        Ok(Self { app, prepared, overriding })
    }
}

impl Watcher for Keeper<'_> {
    fn finishing(&self, tx: &Tx, task: &mut Task) -> Result<()> {
        let check = |gate: &Gate| gate.check(self.app, tx, task);
        let verdict = match &self.prepared {
            Some((tasks, gate)) if tasks.iter().any(|known| known.uid == task.uid) => {
                gate.as_ref().map_err(Clone::clone).and_then(check)
            }
            _ => Gate::prepare(self.app, tx.scope, std::slice::from_ref(task))
                .and_then(|g| check(&g)),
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

    fn started(&self, tx: &Tx, task: &mut Task) -> Result<()> {
        gate::started(self.app, tx, task)
    }
}
