//! The files that a catalog was read from, so that a change to any of them is noticed.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use super::json::MAX_FILE_BYTES;
use crate::error::Result;
use crate::mutex::lock;
use crate::project::{self, decode, read_bytes};

#[derive(Debug)]
pub struct Sources {
    root: PathBuf,
    /// Where the files that would be under `root` are really read.
    origin: PathBuf,
    workspace_file: Option<PathBuf>,
    /// The origin's time of change when it was last listed.
    listed: Mutex<Option<SystemTime>>,
    /// Contents, not times: an edit within the clock's tick must count too.
    files: Vec<(PathBuf, Content)>,
}

/// The outer `None` is a file that cannot be read, the inner one a file that isn't there.
type Content = Option<Option<Vec<u8>>>;

impl Sources {
    pub fn new(root: &Path, origin: &Path) -> Self {
        let (listed, workspace_file) =
            (Mutex::new(modified(origin)), project::workspace_file(origin));
        Self {
            root: root.to_owned(),
            origin: origin.to_owned(),
            listed,
            workspace_file,
            files: Vec::new(),
        }
    }

    pub fn workspace_file(&self) -> Option<PathBuf> {
        Some(self.root.join(self.workspace_file.as_ref()?.file_name()?))
    }

    pub fn read(&mut self, path: &Path) -> Result<Option<String>> {
        let path = path
            .strip_prefix(&self.root)
            .map_or_else(|_| path.to_owned(), |inside| self.origin.join(inside));
        let bytes = read_bytes(&path, MAX_FILE_BYTES);
        let text = bytes
            .as_ref()
            .map(|bytes| bytes.as_deref().map(|bytes| decode(bytes).into_owned()))
            .map_err(Clone::clone);
        self.files.push((path, bytes.ok()));
        text
    }

    pub fn are_unchanged(&self) -> bool {
        let (mut listed, now) = (lock(&self.listed), modified(&self.origin));
        if *listed != now && project::workspace_file(&self.origin) != self.workspace_file {
            return false;
        }
        *listed = now;
        self.files.iter().all(|(path, content)| read_bytes(path, MAX_FILE_BYTES).ok() == *content)
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}
