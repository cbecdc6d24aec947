//! The `tracker` module.
