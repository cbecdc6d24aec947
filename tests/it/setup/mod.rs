//! Tests of `setup`.
