//! The folder of logs: the server's, each tool's latest, and one for each recent run. Nothing that
//! goes wrong here fails a task.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::text::one_line;

const SERVER_LOG: &str = "mcp_server.log";
const MAX_RUNS: usize = 80;
const MAX_RUNS_BYTES: u64 = 256 << 20;
const MAX_SERVER_LOG_BYTES: u64 = 2 << 20;

#[derive(Clone, Debug)]
pub struct LogFolder {
    root: PathBuf,
    pub path: PathBuf,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LogEntry {
    pub run_id: String,
    pub tool: String,
    #[serde(serialize_with = "crate::text::lossy_path")]
    pub log_file: PathBuf,
}

impl LogFolder {
    /// `chosen` is relative to the project's `root`.
    pub fn new(root: &Path, chosen: Option<&Path>) -> Self {
        // Not under `build/`: a folder of that name makes `make build` do nothing.
        let path = root.join(chosen.unwrap_or(&Path::new(".mcp-tasks").join("logs")));
        Self { root: root.to_owned(), path }
    }

    pub fn server_log(&self) -> PathBuf {
        self.path.join(SERVER_LOG)
    }

    pub(super) fn run_path(&self, run_id: &str, tool: &str) -> PathBuf {
        self.path.join("runs").join(format!("{run_id}.{tool}.log"))
    }

    /// Opens `path`, making the folders first if they are gone.
    pub(super) fn open(&self, path: &Path, options: &OpenOptions) -> io::Result<File> {
        match options.open(path) {
            // A project that was deleted stays deleted.
            Err(error) if error.kind() == io::ErrorKind::NotFound && self.root.exists() => {
                let is_ours =
                    fs::read_dir(&self.path).map_or(true, |mut entries| entries.next().is_none());
                fs::create_dir_all(self.path.join("runs"))?;
                // A folder that holds other things too must not hide them from git.
                let hidden = if is_ours { self.path.clone() } else { self.path.join("runs") };
                let _ = File::create_new(hidden.join(".gitignore"))
                    .and_then(|mut file| file.write_all(b"*\n"));
                options.open(path)
            }
            other => other,
        }
    }

    /// Adds a line to the server's log.
    pub fn note(&self, message: &str) {
        let path = self.server_log();
        // Moving a link aside keeps a checkout from aiming our writes at another file.
        if fs::symlink_metadata(&path)
            .is_ok_and(|file| !file.is_file() || file.len() > MAX_SERVER_LOG_BYTES)
        {
            let _ = fs::rename(&path, path.with_extension("log.1"));
        }
        let line = format!(
            "{:.3} [{}] {}\n",
            jiff::Timestamp::now(),
            std::process::id(),
            one_line(message)
        );
        let _ = self
            .open(&path, File::options().append(true).create(true))
            .and_then(|mut file| file.write_all(line.as_bytes()));
    }

    /// Makes `<tool>.log` another name for the log of a run.
    pub(super) fn link_latest(&self, run_log: &Path, tool: &str) -> io::Result<()> {
        let latest = self.latest(tool);
        let _ = fs::remove_file(&latest);
        fs::hard_link(run_log, latest)
    }

    pub fn latest(&self, tool: &str) -> PathBuf {
        self.path.join(format!("{tool}.log"))
    }

    /// The newest first.
    pub fn runs(&self) -> Vec<LogEntry> {
        let entry = |file: fs::DirEntry| {
            let name = file.file_name().into_string().ok()?;
            let (run_id, tool) =
                name.strip_suffix(".log")?.split_once('.').filter(|(id, _)| is_run_id(id))?;
            Some(LogEntry { run_id: run_id.into(), tool: tool.into(), log_file: file.path() })
        };
        let mut runs: Vec<_> = fs::read_dir(self.path.join("runs"))
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(entry)
            .collect();
        runs.sort_unstable_by(|a, b| b.run_id.cmp(&a.run_id));
        runs
    }

    /// Deletes the oldest logs beyond the limit on their number and, if asked, on their size.
    pub(super) fn prune(&self, by_size: bool) {
        let mut bytes = 0;
        for (count, run) in self.runs().into_iter().enumerate() {
            bytes += if by_size { run.log_file.metadata().map_or(0, |file| file.len()) } else { 0 };
            // A run that is still going, in any process, holds a lock on its log.
            let is_finished = || {
                File::open(&run.log_file)
                    .is_ok_and(|file| !matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)))
            };
            if (count >= MAX_RUNS || bytes > MAX_RUNS_BYTES) && is_finished() {
                let size = |path: &Path| path.metadata().map_or(0, |file| file.len());
                // Its other name would keep a large log on the disk.
                if size(&run.log_file) > super::log::LARGE_BYTES
                    && size(&run.log_file) == size(&self.latest(&run.tool))
                {
                    let _ = fs::remove_file(self.latest(&run.tool));
                }
                let _ = fs::remove_file(run.log_file);
            }
        }
    }
}

const ID_DIGITS: usize = 14;

/// Sorts by time: the microsecond, in hexadecimal, and a random digit.
pub(super) fn new_run_id() -> String {
    format!("{:013x}{:x}", jiff::Timestamp::now().as_microsecond(), fastrand::u8(..16))
}

fn is_run_id(text: &str) -> bool {
    text.len() == ID_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
