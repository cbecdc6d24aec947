//! Operations on sessions and proof.

mod proof;

#[derive(Default)]
pub struct Guard {}
