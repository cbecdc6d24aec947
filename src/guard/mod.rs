//! The `guard` module.
