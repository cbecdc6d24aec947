//! The walk from a starting folder up to the project's root.

use std::fs;
use std::path::{Path, PathBuf};

use super::{GitLayout, places};

pub const TASKS_JSON: &str = ".vscode/tasks.json";
pub const MAX_PARENTS: usize = 10;

pub fn find(start: &Path) -> Option<PathBuf> {
    let mut near = Vec::new();
    for folder in ancestors(start).take(MAX_PARENTS + 1) {
        if folder.join(TASKS_JSON).exists() {
            return Some(folder.to_owned());
        }
        near.push(folder);
        if GitLayout::at(folder).is_some_and(|git| git.is_linked_worktree()) {
            break;
        }
    }
    let git = GitLayout::find(start);
    near.into_iter()
        .find(|folder| {
            places::marks_a_root(folder, git.as_ref()) || workspace_file(folder).is_some()
        })
        .map(Path::to_owned)
        .or_else(|| git.map(|git| git.top).filter(|top| !is_off_limits(top)))
}

/// `start` and the folders above it, up to but without the home folder or a shared temp folder:
/// what lies there belongs to no project, and in the second case perhaps to another user.
pub(super) fn ancestors(start: &Path) -> impl Iterator<Item = &Path> {
    start.ancestors().take_while(move |folder| *folder == start || !is_off_limits(folder))
}

fn is_off_limits(folder: &Path) -> bool {
    let home = etcetera::home_dir().ok().and_then(|home| dunce::canonicalize(home).ok());
    home.as_deref() == Some(folder) || crate::os::is_shared_folder(folder)
}

/// The folder's `*.code-workspace` file, if it has exactly one.
pub fn workspace_file(folder: &Path) -> Option<PathBuf> {
    let mut found = fs::read_dir(folder)
        .ok()?
        .flatten()
        .filter(|entry| entry.file_name().as_encoded_bytes().ends_with(b".code-workspace"));
    let first = found.next()?;
    found.next().is_none().then(|| first.path())
}
