//! Every test drives the real binary in a scratch project. See `harness.rs`.

#![cfg(unix)]

mod guard;
pub mod harness;
mod runner;
mod setup;
mod work;
