//! `.mcp-tasks.edn`.
