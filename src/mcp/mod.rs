//! The MCP front: parses a request, calls one operation, renders the result. Holds no rules.

pub mod builtin;
pub mod guard;
mod handler;
pub mod http;
mod run_tools;
mod server;
pub mod stdio;
mod task_list;
mod task_tools;
pub mod work;

pub use server::{Server, ServerOptions};
