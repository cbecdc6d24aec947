//! Names the files of a workspace. In a repository git names them, since only git knows all of its
//! ignore rules and which files are tracked in spite of them.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use super::Extent;
use crate::error::{Error, Result, TOO_LARGE};
use crate::git::Git;
use crate::os;
use crate::project::GitLayout;

pub const MAX_FILES: usize = 2_000_000;
const GIT_PATIENCE: Duration = Duration::from_secs(40);

/// Paths from the root. One may name a folder that git doesn't look into, or a file that is gone.
pub type Paths = Vec<Vec<u8>>;

pub struct Lister<'a> {
    extent: &'a Extent,
    git: Option<GitLayout>,
    own: Paths,
    logs: Option<Vec<u8>>,
}

impl<'a> Lister<'a> {
    pub fn new(extent: &'a Extent) -> Self {
        let from_root = |path: &PathBuf| relative(path, &extent.root);
        Self {
            extent,
            git: GitLayout::find(&extent.root),
            own: extent.own.iter().filter_map(from_root).collect(),
            logs: from_root(&extent.logs),
        }
    }

    pub fn workspace(&self) -> Result<Paths> {
        let root = &self.extent.root;
        let mut paths = list(root, self.git.as_ref())?;
        for folder in self.extent.folders.iter().filter(|folder| *folder != root) {
            let Some(prefix) = relative(folder, root) else { continue };
            if folder.is_dir() && !paths.iter().any(|path| below(path, &prefix).is_some()) {
                let mut inner = list(folder, GitLayout::find(folder).as_ref())?;
                inner.retain(|path| is_inside(path));
                paths.extend(under(&prefix, inner));
            }
        }
        Ok(paths)
    }

    /// What a submodule or a nested repository holds. Another worktree of ours holds nothing.
    pub fn nested(&self, path: &[u8]) -> Result<Paths> {
        let folder = self.extent.root.join(os::path_from_bytes(path));
        match (GitLayout::at(&folder), &self.git) {
            (Some(inner), Some(outer)) if inner.common_dir == outer.common_dir => Ok(Vec::new()),
            (inner, _) => Ok(under(path, list(&folder, inner.as_ref())?)),
        }
    }

    /// Whether taskrig wrote it.
    pub fn is_own(&self, path: &[u8]) -> bool {
        let is_log = |name: &[u8]| {
            name.starts_with(b"runs/")
                || !name.contains(&b'/') && (name.ends_with(b".log") || name.ends_with(b".log.1"))
        };
        self.own.iter().any(|own| path == own || below(path, own).is_some())
            || self.logs.as_ref().and_then(|logs| below(path, logs)).is_some_and(is_log)
    }
}

pub fn too_many(folder: &Path) -> Error {
    TOO_LARGE
        .error(format!("{} has more than {MAX_FILES} files that are not ignored", folder.display()))
        .hint("Put what is built or downloaded in .gitignore.")
}

/// The files of the checkout that `folder` lies in, from `folder`. If there is none, or it ignores
/// all of `folder`, or git is not installed, those of the folder itself.
fn list(folder: &Path, checkout: Option<&GitLayout>) -> Result<Paths> {
    let Some(GitLayout { top, .. }) = checkout.filter(|_| which::which("git").is_ok()) else {
        return walk(folder);
    };
    let command = "-c core.fsmonitor=false ls-files -z --cached --others --exclude-standard";
    let listing = Git::at(top).within(GIT_PATIENCE).bytes(&Vec::from_iter(command.split(' ')))?;
    let inner = relative(folder, top).unwrap_or_default();
    let from_folder = |path: &[u8]| match below(path, &inner) {
        Some(rest) => Some(rest.to_vec()),
        None => relative(&top.join(os::path_from_bytes(path)), folder),
    };
    let paths = listing.split(|byte| *byte == 0).filter(|path| !path.is_empty());
    let paths = paths.filter_map(|path| from_folder(path.strip_suffix(b"/").unwrap_or(path)));
    let paths: Paths = paths.collect();
    if paths.iter().any(|path| is_inside(path)) { Ok(paths) } else { walk(folder) }
}

fn is_inside(path: &[u8]) -> bool {
    !path.is_empty() && path != b".." && !path.starts_with(b"../")
}

/// As git would list `folder` after `git init`.
fn walk(folder: &Path) -> Result<Paths> {
    let (found_repository, repositories) = mpsc::channel();
    let mut builder = ignore::WalkBuilder::new(folder);
    builder.hidden(false).ignore(false).parents(false).require_git(false).current_dir(folder);
    builder.filter_entry(move |entry| {
        let is_repository = entry.file_type().is_some_and(|kind| kind.is_dir())
            && GitLayout::at(entry.path()).is_some();
        if is_repository {
            let _ = found_repository.send(entry.path().to_owned());
        }
        !is_repository && entry.file_name() != ".git"
    });
    let mut paths = Paths::new();
    for entry in builder.build() {
        match entry {
            Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => {}
            Ok(entry) => paths.extend(relative(entry.path(), folder)),
            // What we may not read, no check can; git passes over it too, and over a bad rule.
            Err(error) => {
                use io::ErrorKind::{NotFound, PermissionDenied};
                if error
                    .io_error()
                    .is_some_and(|e| !matches!(e.kind(), NotFound | PermissionDenied))
                {
                    return Err(Error::io("list the files of", folder, error));
                }
            }
        }
        if paths.len() > MAX_FILES {
            return Err(too_many(folder));
        }
    }
    paths.extend(repositories.try_iter().filter_map(|path| relative(&path, folder)));
    Ok(paths)
}

/// `path` from `base`, as git would print it.
fn relative(path: &Path, base: &Path) -> Option<Vec<u8>> {
    let inside = path.strip_prefix(base).ok().map(Path::to_owned);
    let path = inside.or_else(|| pathdiff::diff_paths(path, base))?;
    Some(path.iter().map(|part| part.as_encoded_bytes()).collect::<Vec<_>>().join(&b'/'))
}

/// The rest of `path`, if it lies in `folder`.
fn below<'a>(path: &'a [u8], folder: &[u8]) -> Option<&'a [u8]> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() { Some(rest) } else { rest.strip_prefix(b"/") }
}

fn under(folder: &[u8], paths: Paths) -> Paths {
    paths.into_iter().map(|path| [folder, b"/", &path].concat()).collect()
}
