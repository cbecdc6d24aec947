//! Operations on sessions and proof.

#[derive(Default)]
pub struct Guard {}
