//! taskrig runs a project's `.vscode/tasks.json` for coding agents, keeps their task list, and
//! refuses "done" without proof. The public contract is the binary's: the library has no stable
//! interface. `docs/architecture.md` is the map.

pub mod app;
pub mod cli;
pub mod error;
pub mod git;
pub mod guard;
pub mod mcp;
pub mod mutex;
pub mod os;
pub mod pattern;
pub mod plan;
pub mod problems;
pub mod project;
pub mod run;
pub mod setup;
pub mod store;
pub mod sync;
pub mod tasks_json;
pub mod text;
pub mod tracker;
