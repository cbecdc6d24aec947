//! Names the files of a workspace. In a repository git names them, since only git knows all of its
//! ignore rules and which files are tracked in spite of them.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use super::Extent;
use crate::error::{Error, Result, TOO_LARGE};
use crate::os;
use crate::project::GitLayout;

pub const MAX_FILES: usize = 2_000_000;
const MAX_LISTING_BYTES: u64 = 512 << 20;
const GIT_PATIENCE: Duration = Duration::from_secs(60);

/// git sets these for a hook, and they would aim every call at the hook's repository.
const REPOSITORY_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_LITERAL_PATHSPECS",
];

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
        // A repository that ignores the whole project has no say in it.
        let tracked = self.git.as_ref().map_or(Ok(None), |_| ask_git(root, ":/"))?;
        let mut paths = match tracked {
            Some(paths) if paths.iter().any(|path| !path.starts_with(b"../")) => paths,
            _ => walk(root)?,
        };
        for folder in self.extent.folders.iter().filter(|folder| *folder != root) {
            let Some(prefix) = relative(folder, root) else { continue };
            if folder.is_dir() && !paths.iter().any(|path| below(path, &prefix).is_some()) {
                let tracked = GitLayout::find(folder).map_or(Ok(None), |_| ask_git(folder, "."))?;
                let inner = tracked.filter(|paths| !paths.is_empty());
                paths.extend(under(&prefix, inner.map_or_else(|| walk(folder), Ok)?));
            }
        }
        Ok(paths)
    }

    /// What a submodule or a nested repository holds. Another worktree of ours holds nothing.
    pub fn nested(&self, path: &[u8]) -> Result<Paths> {
        let folder = self.extent.root.join(os::path_from_bytes(path));
        let tracked = match (GitLayout::at(&folder), &self.git) {
            (Some(inner), Some(outer)) if inner.common_dir == outer.common_dir => Some(Vec::new()),
            (Some(_), _) => ask_git(&folder, ".")?,
            (None, _) => None,
        };
        Ok(under(path, tracked.map_or_else(|| walk(&folder), Ok)?))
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

/// `None` where git is not installed.
fn ask_git(folder: &Path, pathspec: &str) -> Result<Option<Paths>> {
    let cannot = |cause: &dyn std::fmt::Display| Error::io("list the files of", folder, cause);
    let mut command = Command::new("git");
    command.arg("-C").arg(folder).args(["-c", "core.fsmonitor=false", "ls-files", "-z"]);
    command.args(["--cached", "--others", "--exclude-standard", "--", pathspec]);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    for variable in REPOSITORY_VARIABLES {
        command.env_remove(variable);
    }
    os::detach(&mut command);
    let mut child = match command.spawn() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        spawned => spawned.map_err(|cause| cannot(&format_args!("git: {cause}")))?,
    };
    let (listing, complaint) = (drain(child.stdout.take()), drain(child.stderr.take()));
    let Ok(Ok(listing)) = listing.recv_timeout(GIT_PATIENCE) else {
        os::kill_detached(&mut child);
        return Err(cannot(&format_args!("git gave no answer in {} s", GIT_PATIENCE.as_secs())));
    };
    if listing.len() as u64 == MAX_LISTING_BYTES {
        os::kill_detached(&mut child);
        return Err(too_many(folder));
    }
    if !child.wait().map_err(|cause| cannot(&cause))?.success() {
        let complaint = complaint.recv_timeout(GIT_PATIENCE).ok().and_then(io::Result::ok);
        let complaint = String::from_utf8_lossy(complaint.as_deref().unwrap_or_default());
        return Err(cannot(&format_args!("git says: {}", complaint.trim())));
    }
    let paths =
        listing.split(|byte| *byte == 0).map(|path| path.strip_suffix(b"/").unwrap_or(path));
    // In a folder that git takes for one entry, it lists that folder as `./`.
    Ok(Some(paths.filter(|path| !matches!(*path, b"" | b".")).map(<[u8]>::to_vec).collect()))
}

fn drain(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let read = pipe.map_or(Ok(0), |pipe| pipe.take(MAX_LISTING_BYTES).read_to_end(&mut bytes));
        sender.send(read.map(|_| bytes))
    });
    receiver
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
