//! Records runs as proof.

use std::sync::Arc;

use crate::app::App;
use crate::plan::Plan;
use crate::run::Witness;

impl App {
    /// A witness for this run of `tool`, if it is somebody's check. Called before every run, on the
    /// server's only async thread: it must be quick, and leave slow work to the witness.
    pub fn witness(self: &Arc<Self>, _tool: &str, _plan: &Plan) -> Option<Box<dyn Witness>> {
        None
    }
}
