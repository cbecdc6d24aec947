//! The log of one run: its commands, their cleaned output in the order it came, and exit codes.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use super::LogFolder;

/// At this size the middle is dropped: the start and the end are what explain a run.
const MAX_BYTES: u64 = 128 << 20;
const KEPT_START: u64 = 4 << 20;
const KEPT_END: u64 = 28 << 20;
/// Logs up to this size are pruned by their number alone.
pub const LARGE_BYTES: u64 = 1 << 20;

pub struct Log {
    folder: LogFolder,
    tool: String,
    pub path: PathBuf,
    /// Opened by the first write, so that a process can start first.
    file: Option<File>,
    pub failure: Option<String>,
    is_closed: bool,
    is_linked: bool,
    size: u64,
    dropped: u64,
    ends_line: bool,
    /// The step that wrote last.
    writer: Option<usize>,
}

impl Log {
    pub fn new(folder: &LogFolder, run_id: &str, tool: &str) -> Self {
        Self {
            folder: folder.clone(),
            tool: tool.to_owned(),
            path: folder.run_path(run_id, tool),
            file: None,
            failure: None,
            is_closed: false,
            is_linked: false,
            size: 0,
            dropped: 0,
            ends_line: true,
            writer: None,
        }
    }

    pub fn exists(&self) -> bool {
        self.size > 0
    }

    /// A line of our own, about `step`.
    pub fn remark(&mut self, step: Option<usize>, text: &str) {
        self.writer = step;
        self.write(format!("{}{text}\n", if self.ends_line { "" } else { "\n" }).as_bytes());
    }

    pub fn output(&mut self, step: usize, label: &str, text: &[u8]) {
        if self.writer != Some(step) {
            self.remark(Some(step), &format!("[{label}]"));
        }
        self.write(text);
    }

    fn write(&mut self, bytes: &[u8]) {
        if self.failure.is_none() && !self.is_closed {
            self.failure = self
                .try_write(bytes)
                .err()
                .map(|e| format!("Cannot write the log {}: {e}", self.path.display()));
        }
    }

    fn try_write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut file = match self.file.take() {
            Some(file) => file,
            None => self.create()?,
        };
        if self.size + bytes.len() as u64 > MAX_BYTES {
            self.drop_middle(&mut file)?;
        }
        self.file.insert(file).write_all(bytes)?;
        self.size += bytes.len() as u64;
        self.ends_line = bytes.ends_with(b"\n");
        Ok(())
    }

    fn create(&mut self) -> io::Result<File> {
        let file = self
            .folder
            .open(&self.path, File::options().read(true).write(true).create_new(true))?;
        crate::os::mark_in_use(&file);
        self.is_linked = self.folder.link_latest(&self.path, &self.tool).is_ok();
        // Listing the folder costs a quarter of a short run, so it is not done for each.
        if fastrand::u8(..8) == 0 {
            self.folder.prune(false);
        }
        Ok(file)
    }

    fn drop_middle(&mut self, file: &mut File) -> io::Result<()> {
        let mut from = self.size - KEPT_END;
        self.dropped += from - KEPT_START;
        let mark = format!(
            "\n[… about {} MiB of output dropped here, to keep this log within {} MiB …]\n",
            self.dropped >> 20,
            MAX_BYTES >> 20
        );
        file.seek(SeekFrom::Start(KEPT_START))?;
        file.write_all(mark.as_bytes())?;
        let mut to = KEPT_START + mark.len() as u64;
        let mut buffer = vec![0; 256 << 10];
        while from < self.size {
            file.seek(SeekFrom::Start(from))?;
            let length = buffer.len().min((self.size - from) as usize);
            file.read_exact(&mut buffer[..length])?;
            file.seek(SeekFrom::Start(to))?;
            file.write_all(&buffer[..length])?;
            (from, to) = (from + length as u64, to + length as u64);
        }
        self.size = to;
        file.set_len(to)
    }

    /// Whether [`Self::close`] has enough to do to belong on another thread.
    pub fn is_large(&self) -> bool {
        self.size > LARGE_BYTES
    }

    /// Puts the log back if it is gone: a task such as `git clean -xfd` deletes the folder under us.
    pub fn restore(&mut self) {
        let Some(mut old) = self.file.take_if(|_| !self.path.exists()) else { return };
        let copy =
            |mut new: File| old.rewind().and_then(|()| io::copy(&mut old, &mut new)).map(|_| new);
        match self.create().and_then(copy) {
            Ok(new) => self.file = Some(new),
            Err(error) => {
                (self.size, self.failure) =
                    (0, Some(format!("The log {} was deleted: {error}", self.path.display())))
            }
        }
    }

    pub fn close(&mut self) {
        self.restore();
        self.is_closed = true;
        if self.file.take().is_none() {
            return;
        }
        // Some file systems have no hard links.
        if !self.is_linked && !self.folder.latest(&self.tool).exists() {
            let _ = fs::copy(&self.path, self.folder.latest(&self.tool));
        }
        if self.is_large() {
            self.folder.prune(true);
        }
    }
}
