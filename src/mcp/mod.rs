//! The MCP front: parses a request, calls one operation, renders the result. Holds no rules.

pub mod builtin;
pub mod guard;
mod server;
pub mod work;

pub use server::{Server, ServerOptions};
