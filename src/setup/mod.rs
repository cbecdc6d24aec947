//! The `setup` module.
