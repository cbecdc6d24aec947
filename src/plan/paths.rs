//! Keeps a path that a caller supplied inside the workspace.

use std::path::{Component, Path, PathBuf};

use path_clean::PathClean;

use super::OUTSIDE_WORKSPACE;
use crate::error::Result;
use crate::tasks_json::Folder;

const MAX_LINKS: usize = 40;

/// `path` without `.` and `..`, if it lies in one of `folders`. It need not exist. `what` names it
/// in the error.
pub fn inside(path: &Path, folders: &[Folder], what: &str) -> Result<PathBuf> {
    let clean = path.clean();
    let is_inside = |path: &Path| {
        let Some(real) = resolve(path, &mut 0) else { return false };
        folders
            .iter()
            .filter_map(|folder| resolve(&folder.path, &mut 0))
            .any(|folder| real.starts_with(folder))
    };
    // After a link, `..` means one thing to the system and another to the eye. Both must stay inside.
    if is_inside(path) && is_inside(&clean) {
        // One that reaches the workspace through a link is given by its name inside it.
        let is_direct = folders.iter().any(|folder| clean.starts_with(&folder.path));
        return Ok(resolve(&clean, &mut 0).filter(|_| !is_direct).unwrap_or(clean));
    }
    Err(OUTSIDE_WORKSPACE
        .error(format!("{what} lies outside the workspace"))
        .hint("Give a path inside the project."))
}

/// Follows links as far as the path exists, including one whose target doesn't.
fn resolve(path: &Path, links: &mut usize) -> Option<PathBuf> {
    let mut real = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = real.pop(),
            name => real.push(name),
        }
        if let Ok(target) = real.read_link() {
            *links = Some(*links + 1).filter(|links| *links <= MAX_LINKS)?;
            real.pop();
            real = resolve(&real.join(dunce::simplified(&target)), links)?;
        }
    }
    Some(real)
}
