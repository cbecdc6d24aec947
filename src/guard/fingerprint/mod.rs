//! The content of a workspace at one moment: every file that git would not ignore. Knows nothing of
//! commits or of the index, so neither changes a fingerprint.

mod listing;
mod scan;
mod shelf;

use std::cmp::Ordering;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

pub use shelf::Shelf;

/// Which files count.
#[derive(Clone, Debug)]
pub struct Extent {
    /// Paths are relative to it. If it lies in a git checkout, all of that checkout counts.
    pub root: PathBuf,
    /// The other folders of a multi-root workspace.
    pub folders: Vec<PathBuf>,
    /// The files and folders that taskrig itself writes.
    pub own: Vec<PathBuf>,
    /// The folder of logs, which may hold other things too.
    pub logs: PathBuf,
}

/// A 128-bit hash, in hex. It tells accidents apart, and is no defence against forgery.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest(pub String);

impl From<u128> for Digest {
    fn from(hash: u128) -> Self {
        Self(format!("{hash:032x}"))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Entry {
    /// With `/` between its parts, and in whatever encoding the system has it.
    path: Vec<u8>,
    /// Of its kind and its bytes.
    content: u128,
    /// While the file's metadata give this again it need not be read. 0 if they cannot be trusted.
    stamp: u64,
}

#[derive(Debug, Default)]
pub struct Snapshot {
    /// In the order of their paths.
    entries: Vec<Entry>,
    pub fingerprint: Digest,
}

impl Snapshot {
    fn new(entries: Vec<Entry>) -> Self {
        let mut hash = Xxh3Default::new();
        for entry in &entries {
            hash.update(&entry.path);
            hash.update(&[0]);
            hash.update(&entry.content.to_le_bytes());
        }
        Self { entries, fingerprint: hash.digest128().into() }
    }

    /// The files that were added, changed or deleted since `earlier`, in order.
    pub fn changes_since(&self, earlier: &Self) -> Vec<String> {
        let (mut old, mut new) =
            (earlier.entries.iter().peekable(), self.entries.iter().peekable());
        let mut changed = Vec::new();
        loop {
            let order = match (old.peek(), new.peek()) {
                (None, None) => return changed,
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (Some(old), Some(new)) => old.path.cmp(&new.path),
            };
            let (was, is) = (old.next_if(|_| order.is_le()), new.next_if(|_| order.is_ge()));
            if was.map(|entry| entry.content) != is.map(|entry| entry.content) {
                changed.extend(is.or(was).map(|entry| String::from_utf8_lossy(&entry.path).into()));
            }
        }
    }
}

/// The first of some files, and how many more there are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Files {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed_files: Vec<String>,
    #[serde(skip_serializing_if = "is_zero")]
    pub more_changed_files: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Files {
    pub fn first(most: usize, mut all: Vec<String>) -> Self {
        let more_changed_files = all.len().saturating_sub(most);
        all.truncate(most);
        Self { changed_files: all, more_changed_files }
    }

    pub fn count(&self) -> usize {
        self.changed_files.len() + self.more_changed_files
    }
}

/// For a sentence: `a, b, c and 4 more`.
impl fmt::Display for Files {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = self.changed_files.iter().take(3).map(|file| crate::text::shorten(file, 120));
        let named: Vec<_> = named.collect();
        f.write_str(&named.join(", "))?;
        match self.count() - named.len() {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}
