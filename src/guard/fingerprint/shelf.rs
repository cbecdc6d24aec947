//! Snapshots on disk: each workspace's latest, which spares the next one its reading, and those
//! that will be asked which files changed. Losing one costs time or a list of files, never a verdict.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::scan::{self, Scan};
use super::{Digest, Entry, Extent, Snapshot};
use crate::error::{Error, Result};
use crate::store::ignore_in_git;

const LATEST: &str = "latest-";
/// Covers the moment between keeping a snapshot and recording who needs it.
const GRACE: Duration = Duration::from_secs(60);
/// After this, a workspace is taken to be gone.
const LATEST_LIFE: Duration = Duration::from_secs(14 * 24 * 3600);

pub struct Shelf(PathBuf);

impl Shelf {
    pub fn in_store(store_dir: &Path) -> Self {
        Self(store_dir.join("snapshots"))
    }

    /// The workspace as it is now. If `patience` runs out, what was read so far is not read again.
    pub fn take(&self, extent: &Extent, patience: Option<Duration>) -> Result<Snapshot> {
        let name = format!("{LATEST}{:016x}", xxh3_64(extent.root.as_os_str().as_encoded_bytes()));
        let deadline = patience.map(|patience| Instant::now() + patience);
        let Scan { entries, is_news, unread } =
            scan::take(extent, deadline, || self.read(&name).unwrap_or_default())?;
        if is_news {
            let _ = self.write(&name, &entries);
        }
        if unread > 0 {
            let cause = format_args!(
                "{unread} were still unread when time ran out; a second try goes on from there"
            );
            return Err(Error::io("read all the files of", &extent.root, cause));
        }
        Ok(Snapshot::new(entries))
    }

    pub fn keep(&self, snapshot: &Snapshot) {
        let name = &snapshot.fingerprint.0;
        let kept = File::options().write(true).open(self.0.join(name));
        if kept.and_then(|file| file.set_modified(SystemTime::now())).is_err() {
            let _ = self.write(name, &snapshot.entries);
        }
    }

    pub fn find(&self, fingerprint: &Digest) -> Option<Snapshot> {
        self.read(&fingerprint.0).map(Snapshot::new)
    }

    pub fn discard_all_but(&self, needed: &HashSet<String>) {
        for file in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            let name = file.file_name().to_string_lossy().into_owned();
            let life = if name.starts_with(LATEST) { LATEST_LIFE } else { GRACE };
            let age = || file.metadata().ok()?.modified().ok()?.elapsed().ok();
            if name != ".gitignore" && !needed.contains(&name) && age() > Some(life) {
                let _ = fs::remove_file(file.path());
            }
        }
    }

    fn read(&self, name: &str) -> Option<Vec<Entry>> {
        let bytes = fs::read(self.0.join(name)).ok()?;
        let (mut rest, checksum) = bytes.split_last_chunk()?;
        if xxh3_128(rest) != u128::from_le_bytes(*checksum) {
            return None;
        }
        let mut entries = Vec::new();
        while let Some((content, after)) = rest.split_first_chunk() {
            let (stamp, after) = after.split_first_chunk()?;
            let (path, after) = after.split_at(memchr::memchr(0, after)?);
            let (content, stamp) = (u128::from_le_bytes(*content), u64::from_le_bytes(*stamp));
            entries.push(Entry { path: path.to_vec(), content, stamp });
            rest = &after[1..];
        }
        Some(entries)
    }

    fn write(&self, name: &str, entries: &[Entry]) -> io::Result<()> {
        let mut bytes = Vec::new();
        for Entry { path, content, stamp } in entries {
            bytes.extend(content.to_le_bytes());
            bytes.extend(stamp.to_le_bytes());
            bytes.extend(path);
            bytes.push(0);
        }
        bytes.extend(xxh3_128(&bytes).to_le_bytes());
        fs::create_dir_all(&self.0)?;
        ignore_in_git(&self.0).map_err(io::Error::other)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
        file.write_all(&bytes)?;
        file.persist(self.0.join(name))?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapshot_that_ran_out_of_time_is_an_error_and_spoils_no_later_one() {
        let (store, project) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (root, shelf) = (project.path().to_owned(), Shelf::in_store(store.path()));
        fs::write(root.join("a"), "one").unwrap();
        let extent = Extent { logs: root.join("logs"), root, folders: Vec::new(), own: Vec::new() };
        let error = shelf.take(&extent, Some(Duration::ZERO)).unwrap_err();
        assert!(error.message().contains("1 were still unread"), "{error}");
        assert_eq!(shelf.take(&extent, None).unwrap().changes_since(&Snapshot::default()), ["a"]);
    }
}
