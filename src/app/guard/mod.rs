//! Operations on sessions and proof.

pub mod gate;
mod proof;

#[derive(Default)]
pub struct Guard {}
