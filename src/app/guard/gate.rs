//! The gate on "done". Every move to that state comes through here, and so does every start.

use crate::app::App;
use crate::error::Result;
use crate::store::{Scope, Tx};
use crate::tracker::Task;

/// What was worked out before the write transaction began.
pub struct Gate {}

impl Gate {
    /// The place for slow work. It may read the stores but not write them, because for a task file
    /// that was edited by hand it runs inside the transaction.
    pub fn prepare(_app: &App, _scope: Scope, _tasks: &[Task]) -> Result<Self> {
        Ok(Self {})
    }

    /// An error refuses the move, and `tx.warn` adds to the result's warnings.
    pub fn check(&self, _app: &App, _tx: &Tx, _task: &Task) -> Result<()> {
        Ok(())
    }
}

/// The caller has just started or resumed `task`. An error leaves it unstarted.
pub fn started(_app: &App, _tx: &Tx, _task: &Task) -> Result<()> {
    Ok(())
}
