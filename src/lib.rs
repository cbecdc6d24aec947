//! taskrig runs a project's `.vscode/tasks.json` for coding agents, keeps their task list, and
//! refuses "done" without proof. The public contract is the binary's: the library has no stable
//! interface. `docs/architecture.md` is the map.

pub mod app;
pub mod cli;
pub mod error;
pub mod git;
pub mod guard;
pub mod mcp;
pub mod os;
pub mod project;
pub mod setup;
pub mod store;
pub mod sync;
pub mod text;
pub mod tracker;
