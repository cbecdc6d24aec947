//! Takes a snapshot: looks at every listed file, and reads those that may have changed.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant, UNIX_EPOCH};

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64, xxh3_128};

use super::listing::{Lister, MAX_FILES, Paths, too_many};
use super::{Entry, Extent};
use crate::error::{Error, Result};
use crate::mutex::lock;
use crate::os;

/// A larger file is known by its size and times, so that a disk image can't hold up a run.
const MAX_READ_BYTES: u64 = 1 << 30;
const MAX_THREADS: usize = 8;
const BATCH: usize = 256;

/// A file that changed this recently could change again and keep its times. The second is for file
/// systems that count whole seconds, or two as FAT does.
const FINE_TICK: Duration = Duration::from_millis(100);
const COARSE_TICK: Duration = Duration::from_secs(3);

enum Found {
    Nothing,
    Folder,
    /// Time ran out before it could be read.
    Unread,
    File {
        content: u128,
        stamp: u64,
    },
}

#[derive(Clone, Copy)]
struct Clock {
    /// Since 1970.
    began: Duration,
    deadline: Option<Instant>,
}

pub struct Scan {
    /// In the order of their paths.
    pub entries: Vec<Entry>,
    /// Whether they differ from those that were known.
    pub is_news: bool,
    /// How many files are missing from them for lack of time.
    pub unread: usize,
}

/// `known` gives the entries of an earlier snapshot, while the files are being listed.
pub fn take(
    extent: &Extent,
    deadline: Option<Instant>,
    known: impl FnOnce() -> Vec<Entry> + Send,
) -> Result<Scan> {
    let root = &extent.root;
    fs::read_dir(root).map_err(|cause| Error::io("list the files of", root, cause))?;
    let lister = Lister::new(extent);
    let (listed, known) = thread::scope(|scope| {
        let known = scope.spawn(known);
        (lister.workspace(), known.join().unwrap_or_default())
    });
    let clock = Clock { began: UNIX_EPOCH.elapsed().unwrap_or_default(), deadline };
    let (mut pending, mut entries, mut unread) = (listed?, Vec::new(), 0);
    while !pending.is_empty() {
        if entries.len() + pending.len() > MAX_FILES {
            return Err(too_many(root));
        }
        pending.retain(|path| !lister.is_own(path));
        pending.sort();
        let found = look_at_all(root, &pending, &known, clock);
        for (path, found) in std::mem::take(&mut pending).into_iter().zip(found) {
            match found {
                Found::Nothing => {}
                Found::Unread => unread += 1,
                Found::Folder => pending.extend(lister.nested(&path)?),
                Found::File { content, stamp } => entries.push(Entry { path, content, stamp }),
            }
        }
    }
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    entries.dedup_by(|a, b| a.path == b.path);
    Ok(Scan { is_news: entries != known, entries, unread })
}

/// `paths` and `known` are both in order.
fn look_at_all(root: &Path, paths: &Paths, known: &[Entry], clock: Clock) -> Vec<Found> {
    let mut found: Vec<_> = paths.iter().map(|_| Found::Nothing).collect();
    let batches = Mutex::new(paths.chunks(BATCH).zip(found.chunks_mut(BATCH)));
    let work = || {
        let (mut buffer, mut file) = (vec![0; 64 << 10], root.to_owned());
        while let Some((paths, found)) = { lock(&batches).next() } {
            let start = known.partition_point(|entry| entry.path < paths[0]);
            let mut known = known[start..].iter().peekable();
            for (path, found) in paths.iter().zip(found) {
                while known.next_if(|entry| entry.path < *path).is_some() {}
                root.clone_into(&mut file);
                file.push(os::path_from_bytes(path));
                *found =
                    look(&file, known.next_if(|entry| entry.path == *path), clock, &mut buffer);
            }
        }
    };
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    thread::scope(|scope| {
        for _ in 1..threads.min(paths.len().div_ceil(BATCH)) {
            scope.spawn(work);
        }
        work();
    });
    found
}

fn look(file: &Path, known: Option<&Entry>, clock: Clock, buffer: &mut [u8]) -> Found {
    let is_gone =
        |e: &io::Error| matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
    let metadata = match fs::symlink_metadata(file) {
        Ok(metadata) if metadata.is_dir() => return Found::Folder,
        Ok(metadata) if metadata.is_file() || metadata.is_symlink() => metadata,
        // git holds no pipes or sockets, and opening one could wait for ever.
        Ok(_) => return Found::Nothing,
        Err(cause) if is_gone(&cause) => return Found::Nothing,
        Err(_) => return Found::File { content: xxh3_128(b"out of reach"), stamp: 0 },
    };
    let (numbers, changed) = os::file_stamp(&metadata);
    let numbers = numbers.map(u64::to_le_bytes);
    let stamp = xxh3_64(numbers.as_flattened()).max(1);
    if let Some(known) = known.filter(|known| known.stamp == stamp) {
        return Found::File { content: known.content, stamp };
    }
    if clock.deadline.is_some_and(|deadline| deadline < Instant::now()) {
        return Found::Unread;
    }
    match content(file, &metadata, buffer) {
        Ok(content) => {
            let tick = if changed.subsec_nanos() == 0 { COARSE_TICK } else { FINE_TICK };
            let is_settled = changed.saturating_add(tick) < clock.began;
            Found::File { content, stamp: if is_settled { stamp } else { 0 } }
        }
        Err(cause) if is_gone(&cause) => Found::Nothing,
        // Its content is unknown, so any sign of a change counts as one.
        Err(_) => Found::File { content: xxh3_128(numbers.as_flattened()), stamp: 0 },
    }
}

fn content(file: &Path, metadata: &Metadata, buffer: &mut [u8]) -> io::Result<u128> {
    let mut hash = Xxh3Default::new();
    if metadata.is_symlink() {
        hash.update(b"l");
        hash.update(fs::read_link(file)?.as_os_str().as_encoded_bytes());
        return Ok(hash.digest128());
    }
    if metadata.len() > MAX_READ_BYTES {
        return Err(ErrorKind::FileTooLarge.into());
    }
    hash.update(if os::is_executable(metadata) { b"x" } else { b"f" });
    let mut file = File::open(file)?.take(MAX_READ_BYTES);
    loop {
        match file.read(buffer) {
            Ok(0) => return Ok(hash.digest128()),
            Ok(read) => hash.update(&buffer[..read]),
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
}
