//! Where git keeps a checkout, read from its files: starting `git` would cost more than all the
//! rest of start-up.

use std::fs;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitLayout {
    /// The top folder of this checkout.
    pub top: PathBuf,
    /// This checkout's own git directory.
    pub git_dir: PathBuf,
    /// The git directory that all worktrees of the repository share.
    pub common_dir: PathBuf,
}

impl GitLayout {
    /// The nearest checkout at or above `start`.
    pub fn find(start: &Path) -> Option<Self> {
        super::root::ancestors(start).find_map(Self::at)
    }

    /// The checkout whose top is exactly `top`.
    pub fn at(top: &Path) -> Option<Self> {
        let dot_git = top.join(".git");
        let git_dir = if fs::metadata(&dot_git).ok()?.is_dir() {
            dot_git
        } else {
            follow(top, fs::read_to_string(&dot_git).ok()?.strip_prefix("gitdir:")?)?
        };
        let common_dir = match fs::read_to_string(git_dir.join("commondir")) {
            Ok(path) => follow(&git_dir, &path)?,
            Err(_) => git_dir.clone(),
        };
        git_dir.join("HEAD").exists().then(|| Self { top: top.to_owned(), git_dir, common_dir })
    }

    pub fn is_linked_worktree(&self) -> bool {
        self.git_dir != self.common_dir
    }

    /// The top of the main worktree. A bare repository has none.
    pub fn main_top(&self) -> Option<&Path> {
        if !self.is_linked_worktree() {
            return Some(&self.top);
        }
        self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git"))
    }
}

fn follow(base: &Path, path: &str) -> Option<PathBuf> {
    dunce::canonicalize(base.join(path.trim())).ok()
}
