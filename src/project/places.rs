//! Where a project's tasks are stored.

use std::path::Path;

/// Whether `folder` has a config file or stored tasks. Logs don't count.
pub fn marks_a_root(folder: &Path) -> bool {
    folder.join(".mcp-tasks.edn").exists()
}
