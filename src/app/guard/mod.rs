//! Operations on sessions and proof: where the guard's rules meet tasks.json, runs and the tracker.

mod checks;
pub mod gate;
mod judge;
mod sessions;
mod verify;
mod witness;

pub use verify::Scrutiny;
